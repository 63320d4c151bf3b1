//go:build linux

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rowstep/rowstep/internal/dev/testserver"
	"github.com/rowstep/rowstep/workflow"
)

var ctx = context.Background()

// lab is what the scenarios share: a directory, a Redis and the two binaries.
type lab struct {
	runs  int
	dir   string
	redis *testserver.RedisServer
	stock string // cmd/rowstep
	own   string // this binary, acting as a program with Go importers
}

func newLab(runs int) *lab {
	l := &lab{runs: runs, dir: must(os.MkdirTemp("", "rowstep-bench")), own: must(os.Executable())}
	check(os.Chmod(l.dir, 0o755)) // PostgreSQL may run as another user
	l.stock = filepath.Join(l.dir, "rowstep")
	build := exec.Command("go", "build", "-o", l.stock, "github.com/rowstep/rowstep/cmd/rowstep")
	build.Stderr = os.Stderr
	check(build.Run())
	l.redis = must(testserver.StartRedis(l.dir))
	return l
}

func (l *lab) close() {
	l.redis.Close()
	_ = os.RemoveAll(l.dir)
}

// inTurn runs each contender once, then each again, and so on, and returns the
// median of each one's figures.
func (l *lab) inTurn(contenders ...func() float64) []float64 {
	figures := make([][]float64, len(contenders))
	for range l.runs {
		for i, contender := range contenders {
			figures[i] = append(figures[i], contender())
		}
	}
	medians := make([]float64, len(contenders))
	for i := range figures {
		slices.Sort(figures[i])
		medians[i] = figures[i][l.runs/2]
	}
	return medians
}

// often is the lab with five times the runs, for short work and small differences.
func (l *lab) often() *lab {
	more := *l
	more.runs *= 5
	return &more
}

func seconds(work func()) float64 {
	start := time.Now()
	work()
	return time.Since(start).Seconds()
}

func (l *lab) command(binary string, args ...string) *exec.Cmd {
	cmd := exec.Command(binary, args...)
	cmd.Dir = l.dir
	cmd.Env = append(os.Environ(), actAsProgram+"=1", "ROWSTEP_REDIS="+l.redis.URL(), "ROWSTEP_STORE=none")
	return cmd
}

// finish runs a command that ends with a status, and returns its time. The import
// must have completed with that many failed rows.
func finish(cmd *exec.Cmd, failed int) float64 {
	var out []byte
	var stderr strings.Builder
	cmd.Args, cmd.Stderr = append(cmd.Args, "--json"), &stderr
	took := seconds(func() { out, _ = cmd.Output() }) // the status tells more than the exit
	var s workflow.Status
	err := json.Unmarshal(out, &s)
	if err != nil || s.State != workflow.Completed || s.Done != s.Total || s.Rows-s.Succeeded != failed {
		check(fmt.Errorf("%s gave\n%s%s", cmd, out, &stderr))
	}
	return took
}

// startWorkers returns n worker processes, once they know of each other.
func (l *lab) startWorkers(n int, binary string, args ...string) (workers []*testserver.Process, stop func()) {
	l.flush()
	for range n {
		workers = append(workers, must(testserver.StartProcess(l.command(binary, append([]string{"worker"}, args...)...))))
	}
	for client := workflow.NewClient(l.redis.Client(), workflow.ClientOptions{}); len(must(client.Workers(ctx))) < n; {
		time.Sleep(20 * time.Millisecond)
	}
	time.Sleep(1100 * time.Millisecond) // a heartbeat
	return workers, func() {
		for _, w := range workers {
			w.Kill()
		}
	}
}

func (l *lab) flush() { check(l.redis.Client().FlushAll(ctx).Err()) }

// info returns the sum of some numbers in a section of Redis's INFO.
func (l *lab) info(section string, names ...string) (sum float64) {
	cmd := redis.NewInfoCmd(ctx, "info", section)
	check(l.redis.Client().Process(ctx, cmd))
	for _, name := range names {
		value, _, _ := strings.Cut(strings.TrimPrefix(cmd.Item(section, name), "calls="), ",")
		sum += must(strconv.ParseFloat(value, 64))
	}
	return sum
}

func (l *lab) redisCPU() float64 { return l.info("CPU", "used_cpu_sys", "used_cpu_user") }

func (l *lab) redisTraffic() float64 {
	return l.info("Stats", "total_net_input_bytes", "total_net_output_bytes")
}
