//go:build unix

package main

import (
	"fmt"
	"io"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/rowstep/rowstep/internal/dev/chaos/subject"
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
	importedRows  = "rows imported"
	rejectedRows  = "rows rejected"
	deadRows      = "rows dead-lettered, out of attempts"
	poisonRows    = "rows dead-lettered as poison"
	repeatedCalls = "calls that were repeated"
	reverts       = "imports reverted"
)

var findings = []string{importedRows, rejectedRows, deadRows, poisonRows, repeatedCalls, insertsIn(postgres), insertsIn(sqlite), reverts}

func insertsIn(db target) string {
	return "INSERTs found exactly once in " + map[target]string{postgres: "PostgreSQL", sqlite: "SQLite"}[db]
}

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
			fmt.Fprintf(w, "| %s | %s |\n", name, humanize.Comma(int64(t.counts[name])))
		}
	}
	var names []string
	for _, f := range faults {
		names = append(names, f.name)
	}
	table("Fault that hit an unfinished import", names)
	table("In the schedules that passed", findings)
}
