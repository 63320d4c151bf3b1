//go:build unix

package cmd

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rowstep/rowstep/internal/dev/testserver"
	"github.com/rowstep/rowstep/workflow"
)

var partSteps = []string{"build", "link", "publish"}

// A site is a directory and an environment in which depot processes run.
type site struct {
	*testing.T
	dir string
	env []string
}

func newSite(t *testing.T, redisURL string, env ...string) *site {
	s := &site{T: t, dir: t.TempDir()}
	s.write("journal", "")
	s.env = append([]string{
		redisVariable + "=" + redisURL, "XDG_STATE_HOME=" + filepath.Join(s.dir, "state"),
		"JOURNAL=" + filepath.Join(s.dir, "journal"), "PATH=" + os.Getenv("PATH"),
	}, env...)
	return s
}

func (s *site) write(name, content string) {
	s.Helper()
	if err := os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o600); err != nil {
		s.Fatal(err)
	}
}

func (s *site) exists(name string) bool {
	_, err := os.Stat(filepath.Join(s.dir, name))
	return err == nil
}

func (s *site) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(s.Context(), patience)
	s.Cleanup(cancel)
	c := exec.CommandContext(ctx, "depot", args...)
	c.Dir = s.dir
	c.Env = s.env
	c.Stderr = s.Output()
	return c
}

func (s *site) startWorker(args ...string) *testserver.Process {
	s.Helper()
	return s.start(append([]string{"worker"}, args...)...)
}

func (s *site) start(args ...string) *testserver.Process {
	s.Helper()
	process, err := testserver.StartProcess(s.command(args...))
	if err != nil {
		s.Fatal(err)
	}
	s.Cleanup(process.Kill)
	return process
}

// status runs a command that must succeed and print a status.
func (s *site) status(args ...string) *workflow.Status {
	s.Helper()
	var status workflow.Status
	out, err := s.command(append(args, "--json")...).Output()
	if err == nil {
		err = json.Unmarshal(out, &status)
	}
	if err != nil {
		s.Fatalf("%v: %v\n%s", args, err, out)
	}
	return &status
}

func (s *site) upload(rows int, flags ...string) *workflow.Status {
	s.Helper()
	var sheet strings.Builder
	sheet.WriteString("SKU,Stock\n")
	for i := range rows {
		fmt.Fprintf(&sheet, "P-%d,1\n", i)
	}
	s.write("parts.csv", sheet.String())
	return s.status(append([]string{"upload", "parts", "parts.csv"}, flags...)...)
}

func (s *site) wantComplete(status *workflow.Status, rows int) {
	s.Helper()
	total := len(partSteps) * rows
	if status.State != workflow.Completed || status.Done != total || status.Total != total || status.Succeeded != rows {
		s.Fatalf("want %d rows completed, got %+v", rows, status)
	}
}

func (s *site) await(what string, met func() bool) {
	s.Helper()
	if !eventually(met) {
		s.Fatalf("gave up waiting for %s", what)
	}
}

type call struct {
	event, step string
	row, pid    int
}

func (s *site) journal() []call {
	s.Helper()
	text, err := os.ReadFile(filepath.Join(s.dir, "journal"))
	if err != nil {
		s.Fatal(err)
	}
	var calls []call
	for line := range strings.Lines(string(text)) {
		var c call
		if _, err := fmt.Sscan(line, &c.event, &c.step, &c.row, &c.pid); err == nil {
			calls = append(calls, c)
		}
	}
	return calls
}

func TestThreeWorkersKeepTheBarrier(t *testing.T) {
	t.Parallel()
	const rows, workers = 600, 3
	server := testserver.Redis(t)
	s := newSite(t, server.URL())
	for range workers {
		s.startWorker("--concurrency", "2", "--lease", "2m")
	}
	client := workflow.NewClient(server.Client(), workflow.ClientOptions{})
	s.await("the workers", func() bool { live, _ := client.Workers(t.Context()); return len(live) == workers })

	s.wantComplete(s.upload(rows, "--wait"), rows)

	// The journal is in the order of events, so each step's lines must be one block.
	calls, pids := s.journal(), map[int]bool{}
	if len(calls) != 2*rows*len(partSteps) {
		t.Fatalf("%d beginnings and ends, want one of each for %d rows in each step", len(calls), rows)
	}
	for i, c := range calls {
		pids[c.pid] = true
		if want := partSteps[i/(2*rows)]; c.step != want {
			t.Fatalf("event %d is %+v, while step %s has not ended", i, c, want)
		}
	}
	if len(pids) != workers {
		t.Errorf("%d processes did the work, want %d", len(pids), workers)
	}
}

func TestWorkerServesMetrics(t *testing.T) {
	t.Parallel()
	s := newSite(t, testserver.Redis(t).URL())
	addr := reservePort(t).Addr()
	s.startWorker("--metrics-listen", addr)
	s.wantComplete(s.upload(7, "--wait"), 7)
	want := []byte(`rowstep_row_outcomes_total{importer="parts",outcome="succeeded",step="build"} 7`)
	s.await(string(want), func() bool {
		reply, err := http.Get("http://" + addr + "/metrics")
		if err != nil {
			t.Fatal(err)
		}
		defer reply.Body.Close()
		body, _ := io.ReadAll(reply.Body)
		return bytes.Contains(body, append(want, '\n'))
	})
}

func reservePort(t *testing.T) *testserver.Port {
	t.Helper()
	port, err := testserver.ReservePort()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(port.Release)
	return port
}
