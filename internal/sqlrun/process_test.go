//go:build unix

package sqlrun_test

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/rowstep/rowstep/internal/dev/testserver"
)

const frozenVariable = "SQLRUN_FROZEN_WORKER"

// actAsFrozenWorker does so, and reports true, in the process that freeze starts. That stops
// itself at the worst moment: with its rows written, the ledger locked and its lease confirmed.
func actAsFrozenWorker(t *testing.T) bool {
	url := os.Getenv(frozenVariable)
	if url == "" {
		return false
	}
	it := item(t, (&database{TB: t, url: url}).load(plainInsert), 0, 100)
	it.Lease = 2 * time.Second
	it.Held = func(context.Context) error {
		fmt.Println("freezing")
		err := syscall.Kill(os.Getpid(), syscall.SIGSTOP)
		time.Sleep(100 * time.Millisecond) // other threads may run on until the signal lands
		return err
	}
	if err := deliver(it); (err != nil) != (&database{url: url}).isPostgres() {
		t.Fatalf("after waking: %v", err)
	}
	return true
}

func freeze(t *testing.T, d *database) *testserver.Process {
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), frozenVariable+"="+d.url)
	out, err := cmd.StdoutPipe()
	must(t, err)
	process, err := testserver.StartProcess(cmd)
	must(t, err)
	t.Cleanup(process.Kill)
	if line, _ := bufio.NewReader(out).ReadString('\n'); line != "freezing\n" {
		t.Fatalf("the worker says %q", line)
	}
	return process
}

func TestPostgresEndsAFrozenTransaction(t *testing.T) {
	if actAsFrozenWorker(t) {
		return
	}
	t.Parallel()
	d := postgres(t)
	d.exec(plainTable)
	frozen := freeze(t, d)
	must(t, persist(item(t, d.load(plainInsert), 50, 150)))
	frozen.Signal(syscall.SIGCONT)
	must(t, frozen.Wait())
	d.want("SELECT min(n), count(*), count(DISTINCT n) FROM t", "50 100 100")
}

func TestSQLiteWaitsForAFrozenWriter(t *testing.T) {
	if actAsFrozenWorker(t) {
		return
	}
	for signal, want := range map[syscall.Signal]string{syscall.SIGCONT: "150 150", syscall.SIGKILL: "100 100"} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			d := sqlite(t)
			d.exec(plainTable)
			frozen := freeze(t, d)
			time.AfterFunc(time.Second, func() { frozen.Signal(signal) })
			must(t, persist(item(t, d.load(plainInsert), 50, 150)))
			d.want(counted, want)
		})
	}
}
