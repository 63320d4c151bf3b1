//go:build unix

package cmd

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rowstep/rowstep/workflow"
)

// slowLog has two steps that write each row once more each time that they run for it.
const slowLog = `name: log
database: sqlite:log.db
setup: CREATE TABLE IF NOT EXISTS log (line TEXT)
export: SELECT line FROM log
columns: [{name: line}]
workflow:
  - name: one
    rate: 100/s
    sql: INSERT INTO log VALUES ('one' || :line)
    undo: DELETE FROM log WHERE line = 'one' || :line
  - name: two
    rate: 100/s
    sql: INSERT INTO log VALUES ('two' || :line)
    undo: DELETE FROM log WHERE line = 'two' || :line
`

func (s *site) list() []workflow.Status {
	s.Helper()
	var imports []workflow.Status
	out, err := s.command("list", "--json").Output()
	must(s.T, errors.Join(err, json.Unmarshal(out, &imports)))
	return imports
}

// written counts the lines in the table of slowLog.
func (s *site) written() map[string]int {
	s.Helper()
	out, err := s.command("export", "log.yaml", "-o", "-").Output()
	must(s.T, err)
	counts := map[string]int{}
	for _, line := range strings.Fields(string(out))[1:] {
		counts[line]++
	}
	return counts
}

func TestAKilledRunIsResumedOrReverted(t *testing.T) {
	t.Parallel()
	const rows = 40
	random := rand.New(rand.NewPCG(1, 1))
	for _, next := range []string{"resume", "revert"} {
		delay := time.Duration(random.IntN(400)) * time.Millisecond
		t.Run(next, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, "")
			s.write("log.yaml", slowLog)
			sheet := "line\n"
			for row := range rows {
				sheet += fmt.Sprintln(row)
			}
			s.write("lines.csv", sheet)
			run := s.start("run", "log.yaml", "lines.csv")
			s.await("the first step", func() bool {
				imports := s.list()
				return len(imports) > 0 && imports[0].Steps[0].State != workflow.StepPending
			})
			time.Sleep(delay)
			run.Kill()

			killed := s.list()[0]
			if !killed.Interrupted && killed.State != workflow.Completed {
				t.Fatalf("after the kill: %+v", killed)
			}
			if next == "resume" && killed.Interrupted {
				s.status("resume", killed.ID)
			}
			want := 2 * rows
			if next == "revert" {
				s.status("revert", killed.ID)
				want = 0
			}
			wantEachOnce(t, s.written(), want)
		})
	}
}

func wantEachOnce(t *testing.T, written map[string]int, lines int) {
	t.Helper()
	for line, times := range written {
		if times != 1 {
			t.Errorf("%s was written %d times", line, times)
		}
	}
	if len(written) != lines {
		t.Errorf("%d lines are in the table, want %d", len(written), lines)
	}
}

func TestAFullDiskCostsOnlyTheHistory(t *testing.T) {
	t.Parallel()
	s := newSite(t, "", "JOURNAL=")
	s.write("small.csv", "SKU\nP-1\n")
	earlier := s.status("run", "parts", "small.csv")
	random, sheet := rand.New(rand.NewPCG(1, 1)), "SKU\n"
	for range 1000 {
		sheet += fmt.Sprintln("P", random.Uint64(), random.Uint64())
	}
	s.write("large.csv", sheet)
	withSmallFiles := func(flags string) (string, error) {
		c := exec.CommandContext(t.Context(), "sh", "-c", "ulimit -f 16; depot run parts large.csv "+flags)
		c.Dir = s.dir
		c.Env = s.env
		out, err := c.CombinedOutput()
		return string(out), err
	}

	if out, err := withSmallFiles(""); err != nil || !strings.Contains(out, "imports are not kept") {
		t.Errorf("at the default place: %v\n%s", err, out)
	}
	out, err := withSmallFiles("--store state/rowstep-depot")
	if err == nil || !strings.Contains(out, "cannot write the store") || strings.Contains(out, "succeeded") {
		t.Errorf("in a store that was asked for: %v\n%s", err, out)
	}
	if imports := s.list(); len(imports) != 1 || imports[0].ID != earlier.ID || imports[0].Succeeded != 1 {
		t.Errorf("the store has %+v", imports)
	}
	folders, err := os.ReadDir(filepath.Join(s.dir, "state", "rowstep-depot", "imports"))
	if err != nil || len(folders) != 1 {
		t.Errorf("the folders are %v, %v", folders, err)
	}
}

func TestServeGoesOnAfterARestart(t *testing.T) {
	t.Parallel()
	site := newSite(t, "")
	site.write("parts.csv", "SKU\nP-1\n")
	earlier := site.status("run", "parts", "parts.csv")
	s := site.startServe("--no-token", "--shutdown-timeout", "10ms")
	s.want(http.StatusOK, earlier.ID, "/api/imports", "")
	id := s.post("SKU,Does\nP-1,hang\n").ID
	s.await("the call that hangs", func() bool { return s.exists("hanging") })
	s.process.Signal(syscall.SIGTERM)
	must(t, s.process.Wait())

	s.write("mended", "")
	s = site.startServe("--no-token")
	s.want(http.StatusOK, `"state":"completed"`, "/api/imports/"+id+"/events", "")
	// The server has let go of it, so another process can revert it, and the server sees that.
	s.status("revert", id, "--force")
	s.want(http.StatusOK, `"state":"reverted"`, "/api/imports/"+id, "")
}
