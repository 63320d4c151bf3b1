//go:build unix

package cmd

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/rowstep/rowstep/internal/testserver"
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
			worker, crashes = s.startWorker("--lease", "1s"), crashes+1
		default:
		}
		return s.status("status", id).Finished()
	})

	if got := s.status("status", id); got.State != workflow.Completed || got.Done != got.Total || got.Succeeded != rows-1 || got.Dead != 1 {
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
