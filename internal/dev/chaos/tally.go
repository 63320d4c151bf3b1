//go:build unix

package main

import (
	"fmt"
	"io"
	"sync"

	"github.com/rowstep/rowstep/internal/dev/chaos/subject"
	"github.com/rowstep/rowstep/internal/wording"
)

// A tally counts what a run has really been through.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(what string, n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[what] += n
}

// What a tally counts besides the faults, in the order in which it is printed.
const (
	importedRows     = "rows imported"
	rejectedRows     = "rows rejected"
	deadRows         = "rows dead-lettered, out of attempts"
	poisonRows       = "rows dead-lettered as poison"
	repeatedCalls    = "calls that were repeated"
	repeatedRequests = "bulk requests that came again, with the same key and records"
	largeImports     = "imports of 20,000 rows"
	reverts          = "imports reverted"
)

var findings = []string{
	importedRows, largeImports, rejectedRows, deadRows, poisonRows, repeatedCalls, repeatedRequests,
	insertsIn(postgres), insertsIn(sqlite), insertsIn(mariaDB),
	upsertsIn(postgres), upsertsIn(sqlite), upsertsIn(mariaDB), reverts,
}

func insertsIn(db target) string { return "INSERTs found exactly once in " + db.String() }
func upsertsIn(db target) string { return "upserts and syncs found exactly once in " + db.String() }

func (t *tally) addImport(s *schedule, journal []subject.Entry) {
	t.add(importedRows, len(s.rows))
	byFate := map[subject.Fate]string{subject.Reject: rejectedRows, subject.Broken: deadRows, subject.Poison: poisonRows}
	for _, row := range s.rows {
		if what, ok := byFate[row.Fate]; ok {
			t.add(what, 1)
		}
	}
	settled := map[place]bool{}
	for _, entry := range journal {
		if at := (place{entry.Step, entry.Row}); entry.Event == subject.Settled {
			if settled[at] {
				t.add(repeatedCalls, 1)
			}
			settled[at] = true
		}
	}
}

// print writes the tables of docs/reliability.md.
func (t *tally) print(w io.Writer) {
	table := func(heading string, names []string) {
		fmt.Fprintf(w, "\n| %s | Count |\n|---|--:|\n", heading)
		for _, name := range names {
			fmt.Fprintf(w, "| %s | %s |\n", name, wording.Number(t.counts[name]))
		}
	}
	var names []string
	for _, f := range faults {
		names = append(names, f.name)
	}
	table("Fault that hit an unfinished import", append(names, killedOwner, interruptedOwner))
	table("In the schedules that passed", findings)
}
