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

// A schedule is an import and what happens to it. The seed decides all of it;
// how the processes interleave is up to the machine.
type schedule struct {
	seed        uint64
	target      target
	jobVersion  int
	workers     int
	concurrency int
	itemSize    int // 0 adapts

	rows    []subject.Row // the import, unless it is a catalog
	catalog *catalog
	local   bool // it has the local store, and no Redis
	// revertsUnfinished means that the local import is reverted as its last death left it.
	revertsUnfinished bool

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

// largeImport is the number of rows in one schedule of 25.
const largeImport = 20_000

// newSchedule gives two seeds of five to the rows with fates, two to a catalog on Redis
// and one to a catalog on the local store.
func newSchedule(seed uint64) schedule {
	random := rand.New(rand.NewPCG(seed, 0))
	s := schedule{
		seed:        seed,
		jobVersion:  int(seed % 2),
		workers:     2 + random.IntN(2),
		concurrency: 1 + random.IntN(3),
		itemSize:    []int{0, 0, 0, 3, 20}[random.IntN(5)],
	}
	if seed%5 < 2 {
		s.target = []target{noDatabase, postgres, sqlite, mariaDB}[seed%4]
		s.drawFates(random)
		return s
	}
	s.target = []target{postgres, sqlite, mariaDB}[seed%3]
	s.local = seed%5 == 4
	size := 120 + random.IntN(120)
	if seed%50 == 22 || seed%100 == 43 || seed%100 == 49 {
		size, s.itemSize = largeImport, 0
	}
	s.catalog = newCatalog(random, size)
	s.strikes = s.draw(random, 3+random.IntN(4))
	if random.IntN(3) > 0 {
		s.revertStrikes = s.draw(random, 2)
		s.revertsUnfinished = s.local && random.IntN(2) == 0
	}
	if s.revertsUnfinished {
		s.strikes = s.strikes[:1]
	}
	return s
}

func (s *schedule) drawFates(random *rand.Rand) {
	s.rows = make([]subject.Row, 120+random.IntN(120))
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
}

// calm is a schedule in which nothing goes wrong.
func calm() schedule {
	rows := slices.Repeat([]subject.Row{{Fate: subject.OK}}, 50)
	return schedule{target: noDatabase, jobVersion: 1, workers: 2, concurrency: 2, rows: rows}
}

func (s *schedule) doom(random *rand.Rand, fate subject.Fate) {
	row := subject.Row{Fate: fate, At: random.IntN(len(subject.Steps))}
	if s.target != noDatabase && row.At == subject.DeclaredStep && fate != subject.Reject {
		row.At = 0
	}
	s.rows[random.IntN(len(s.rows))] = row
}

func (s *schedule) draw(random *rand.Rand, n int) []strike {
	hasServer := s.target == postgres || s.target == mariaDB
	possible := slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return f.needsServer && !hasServer })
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
	work := fmt.Sprintf("%d rows with fates", len(s.rows))
	if s.catalog != nil {
		work = fmt.Sprintf("a catalog of %d rows", s.catalog.size())
	}
	store := fmt.Sprintf("job version %d, %d workers of concurrency %d", s.jobVersion, s.workers, s.concurrency)
	if s.local {
		store = "the local store"
	}
	return fmt.Sprintf("seed %d: %s, %s, item size %d, %s", s.seed, s.target, work, s.itemSize, store)
}
