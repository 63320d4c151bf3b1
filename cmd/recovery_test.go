//go:build unix

package cmd

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/rowstep/rowstep/internal/dev/testserver"
	"github.com/rowstep/rowstep/workflow"
)

func TestAPoisonRowDiesAlone(t *testing.T) {
	t.Parallel()
	const rows, poisonRow = 40, 19
	s := newSite(t, testserver.Redis(t).URL())
	sheet := "SKU,Does\n"
	for row := 2; row < 2+rows; row++ {
		sheet += fmt.Sprintf("P-%d,\n", row)
	}
	s.write("parts.csv", strings.Replace(sheet, fmt.Sprintf("P-%d,", poisonRow), "P-0,crash", 1))
	id := s.status("upload", "parts", "parts.csv").ID

	// The worker is started again when it dies, as by a service manager.
	worker, crashes := s.startWorker("--lease", "1s"), 0
	s.await("the import", func() bool {
		select {
		case <-worker.Exited():
			if exit, _ := errors.AsType[*exec.ExitError](worker.Wait()); exit == nil || exit.ExitCode() != crashStatus {
				t.Fatalf("the worker ended with %v", worker.Wait())
			}
			worker = s.startWorker("--lease", "1s")
			crashes++
		default:
		}
		return s.status("status", id).Finished()
	})

	got := s.status("status", id)
	if got.State != workflow.Completed || got.Done != got.Total || got.Succeeded != rows-1 || got.Dead != 1 {
		t.Errorf("after %d crashes: %+v", crashes, got)
	}
	var letters []workflow.DeadLetter
	out, err := s.command("dead", "list", "--json").Output()
	must(t, errors.Join(err, json.Unmarshal(out, &letters)))
	if len(letters) != 1 || letters[0].Row != poisonRow || !strings.Contains(strings.Join(letters[0].Errors, ""), "died") {
		t.Errorf("dead letters: %s", out)
	}
}

func TestWorkersTakeOverAKilledRun(t *testing.T) {
	t.Parallel()
	s := newSite(t, testserver.Redis(t).URL())
	s.write("parts.csv", "SKU,Does\nA-1,\nA-2,hang\n")
	run := s.start("run", "parts", "parts.csv", "--lease", "1s")
	s.await("the call that hangs", func() bool { return s.exists("hanging") })
	run.Kill()

	s.write("mended", "")
	s.startWorker()
	var imports []workflow.Status
	out, err := s.command("list", "--json").Output()
	must(t, errors.Join(err, json.Unmarshal(out, &imports)))
	s.wantComplete(s.status("watch", imports[0].ID), 2)
}

func TestSIGTERMRepeatsNothing(t *testing.T) {
	t.Parallel()
	const rows = 300
	s := newSite(t, testserver.Redis(t).URL())
	id := s.upload(rows).ID
	first := s.startWorker("--concurrency", "2", "--lease", "2m")
	s.await("some calls", func() bool { return len(s.journal()) > 100 })
	first.Signal(syscall.SIGTERM)
	if err := first.Wait(); err != nil {
		t.Fatalf("the worker ended with %v", err)
	}
	if done, called := s.status("status", id).Done, len(s.journal())/2; done != called || done == rows*len(partSteps) {
		t.Fatalf("%d outcomes are stored of %d calls, in an import that should be part done", done, called)
	}

	s.startWorker("--lease", "2m")
	s.wantComplete(s.status("watch", id), rows)
	if called := len(s.journal()) / 2; called != rows*len(partSteps) {
		t.Errorf("%d calls, want %d", called, rows*len(partSteps))
	}
}

func TestARunTellsThatRedisHasGone(t *testing.T) {
	t.Parallel()
	server := testserver.Redis(t)
	s := newSite(t, server.URL())
	s.write("parts.csv", "SKU,Does\nA-1,hang\n")
	log, err := os.Create(filepath.Join(s.dir, "log"))
	must(t, err)
	defer log.Close()
	logged := func(text string) func() bool {
		return func() bool { all, _ := os.ReadFile(log.Name()); return strings.Contains(string(all), text) }
	}
	command := s.command("run", "parts", "parts.csv", "--shutdown-timeout", "10ms")
	command.Stderr = log
	run, err := testserver.StartProcess(command)
	must(t, err)
	s.await("the first status", logged("through parts"))

	server.Kill()
	s.await("the notice", logged("waiting: Redis does not answer"))
	run.Signal(syscall.SIGINT)
	exit, _ := errors.AsType[*exec.ExitError](run.Wait())
	if exit == nil || exit.ExitCode() != int(exitFailed) || !logged("this follows them: depot watch ")() {
		t.Errorf("the run ended with %v, and no advice", run.Wait())
	}
}
