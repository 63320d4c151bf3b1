package sqlrun

import (
	"sync"
	"unsafe"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// scratch is the memory in which a chunk lays out its records. Items hand it on
// to each other, which spares the garbage collector much of its work.
// Nothing in it may be used once the next chunk has begun.
type scratch struct {
	members  slab[member]
	rows     slab[row]
	cells    slab[cell]
	values   slab[dialect.Value]
	lists    slab[[]dialect.Value]
	slots    slab[slot]
	steps    slab[upsertStep]
	families slab[family]
	writes   slab[rowWrite]
}

var scratches = sync.Pool{New: func() any { return &scratch{} }}

func (s *scratch) reset() {
	s.members.reset()
	s.rows.reset()
	s.cells.reset()
	s.values.reset()
	s.lists.reset()
	s.slots.reset()
	s.steps.reset()
	s.families.reset()
	s.writes.reset()
}

// valuesOf returns the values of some cells.
func (s *scratch) valuesOf(cells []cell) []dialect.Value {
	return appendValues(s.values.room(len(cells)), cells)
}

// A slab gives out parts of one array, which it makes as large as the last chunk needed.
type slab[T any] struct {
	array []T
	taken int // may be more than the array has
}

// take returns n zero values.
func (s *slab[T]) take(n int) []T {
	if s.taken == 0 && n > len(s.array) {
		s.array = make([]T, n)
	}
	from := s.taken
	s.taken += n
	if s.taken > len(s.array) {
		return make([]T, n)
	}
	return s.array[from:s.taken:s.taken]
}

// room returns an empty slice with the capacity n.
func (s *slab[T]) room(n int) []T { return s.take(n)[:0] }

func (s *slab[T]) reset() {
	const mostBytes = 8 << 20
	var one T
	if most := mostBytes / int(unsafe.Sizeof(one)); min(s.taken, most) > len(s.array) {
		s.array = make([]T, min(s.taken+s.taken/8, most))
	} else {
		clear(s.array[:min(s.taken, len(s.array))])
	}
	s.taken = 0
}
