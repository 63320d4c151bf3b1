//go:build unix

package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/rowstep/rowstep/internal/dev/chaos/subject"
)

// target is what a schedule's steps write to.
type target string

const (
	noDatabase target = "go"
	postgres   target = "postgres"
	sqlite     target = "sqlite"
)

// A schedule is an import and what happens to it. The seed decides all of it;
// how the processes interleave is up to the machine.
type schedule struct {
	seed        uint64
	target      target
	jobVersion  int
	workers     int
	concurrency int
	itemSize    int // 0 adapts
	rows        []subject.Row

	strikes       []strike
	revertStrikes []strike // if there are any, the import is then reverted
}

// A strike is one fault at one point of a pass.
type strike struct {
	fault
	at       float64 // the share of the pass that is done
	worker   int
	duration time.Duration
	variant  int
}

func newSchedule(seed uint64) schedule {
	random := rand.New(rand.NewPCG(seed, 0))
	s := schedule{
		seed:        seed,
		target:      []target{noDatabase, postgres, sqlite}[seed%3],
		jobVersion:  int(seed % 2),
		workers:     2 + random.IntN(2),
		concurrency: 1 + random.IntN(3),
		itemSize:    []int{0, 0, 0, 3, 20}[random.IntN(5)],
		rows:        make([]subject.Row, 120+random.IntN(120)),
	}
	for i := range s.rows {
		s.rows[i] = subject.Row{Fate: subject.OK}
	}
	fates := []subject.Fate{subject.Skip, subject.Reject, subject.Flaky, subject.Broken}
	for range random.IntN(12) {
		s.doom(random, fates[random.IntN(len(fates))])
	}
	if random.IntN(5) == 0 {
		s.doom(random, subject.Poison)
	}
	s.strikes = s.draw(random, 3+random.IntN(4))
	if s.target != noDatabase && random.IntN(3) == 0 {
		s.revertStrikes = s.draw(random, 2)
	}
	return s
}

// calm is a schedule in which nothing goes wrong.
func calm() schedule {
	return schedule{target: noDatabase, jobVersion: 1, workers: 2, concurrency: 2, rows: slices.Repeat([]subject.Row{{Fate: subject.OK}}, 50)}
}

func (s *schedule) doom(random *rand.Rand, fate subject.Fate) {
	row := subject.Row{Fate: fate, At: random.IntN(len(subject.Steps))}
	if s.target != noDatabase && row.At == subject.DeclaredStep && fate != subject.Reject {
		row.At = 0
	}
	s.rows[random.IntN(len(s.rows))] = row
}

func (s *schedule) draw(random *rand.Rand, n int) []strike {
	possible := slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return f.only != "" && f.only != s.target })
	strikes := make([]strike, n)
	for i := range strikes {
		strikes[i] = strike{
			fault:    possible[random.IntN(len(possible))],
			at:       0.8 * random.Float64(),
			worker:   random.IntN(s.workers),
			duration: time.Duration(100+random.IntN(700)) * time.Millisecond,
			variant:  random.IntN(1000),
		}
	}
	return strikes
}

// sheet is the rows as CSV.
func (s *schedule) sheet() *bytes.Buffer {
	sheet := bytes.NewBufferString("fate,at\n")
	for _, row := range s.rows {
		fmt.Fprintf(sheet, "%s,%d\n", row.Fate, row.At)
	}
	return sheet
}

// firstRow is the sheet's number for rows[0].
const firstRow = 2

func (s *schedule) String() string {
	return fmt.Sprintf("seed %d: %s, job version %d, %d rows, item size %d, %d workers of concurrency %d",
		s.seed, s.target, s.jobVersion, len(s.rows), s.itemSize, s.workers, s.concurrency)
}
