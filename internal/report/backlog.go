package report

import (
	"cmp"
	"container/heap"
	"math"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording"
)

// noRow is past the number of every row.
const noRow = math.MaxInt

// backlogBytes bounds the rows that wait in a backlog. Tests lower it.
var backlogBytes = 48 << 20

// A backlog puts the rows of groups into sheet order. When the waiting rows take
// too much memory it forgets the later half, which then have to be read again.
type backlog struct {
	waiting entryHeap
	bytes   int
	limit   int // rows from this number on are not kept
}

func newBacklog() *backlog { return &backlog{limit: noRow} }

// exchange takes the entries of a page, and returns in order all that have a row
// up to that number.
func (b *backlog) exchange(entries []Entry, upTo int) (due []Entry) {
	for len(b.waiting) > 0 && b.waiting[0].Row.Number <= upTo {
		entry, _ := heap.Pop(&b.waiting).(Entry)
		b.bytes -= footprint(entry.Row)
		due = append(due, entry)
	}
	for _, entry := range entries {
		if entry.Row.Number <= upTo {
			due = append(due, entry)
		} else {
			b.hold(entry)
		}
	}
	slices.SortFunc(due, byRow)
	return slices.DeleteFunc(due, func(entry Entry) bool { return entry.Row.Number >= b.limit })
}

func (b *backlog) hold(entry Entry) {
	if entry.Row.Number >= b.limit {
		return
	}
	entry.Row = detach(entry.Row)
	heap.Push(&b.waiting, entry)
	b.bytes += footprint(entry.Row)
	if b.bytes <= backlogBytes || len(b.waiting) == 1 {
		return
	}
	slices.SortFunc(b.waiting, byRow) // which is also a heap's order
	half := len(b.waiting) / 2
	b.limit = b.waiting[half].Row.Number
	for _, forgotten := range b.waiting[half:] {
		b.bytes -= footprint(forgotten.Row)
	}
	b.waiting = slices.Delete(b.waiting, half, len(b.waiting))
}

func byRow(a, b Entry) int { return cmp.Compare(a.Row.Number, b.Row.Number) }

type entryHeap []Entry

func (h *entryHeap) Len() int           { return len(*h) }
func (h *entryHeap) Less(i, j int) bool { return byRow((*h)[i], (*h)[j]) < 0 }
func (h *entryHeap) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *entryHeap) Push(entry any)     { *h = append(*h, entry.(Entry)) }

func (h *entryHeap) Pop() any {
	last := len(*h) - 1
	entry := (*h)[last]
	*h = slices.Delete(*h, last, last+1)
	return entry
}

// detach returns a copy of a row that does not keep the row's whole page in memory.
func detach(row *record.Row) *record.Row {
	copied := &record.Row{Number: row.Number, Values: cloneTexts(row.Values), Cells: cloneTexts(row.Cells)}
	for _, p := range row.Problems {
		p.Message = strings.Clone(p.Message)
		p.Cause = strings.Clone(p.Cause)
		p.Facts = cloneFacts(p.Facts)
		copied.Problems = append(copied.Problems, p)
	}
	return copied
}

func cloneTexts(texts []string) []string {
	copied := make([]string, len(texts))
	for i, text := range texts {
		copied[i] = strings.Clone(text)
	}
	return copied
}

func cloneFacts(facts wording.Facts) wording.Facts {
	var pairs []string
	for name, value := range facts.Values {
		pairs = append(pairs, name, value)
	}
	return wording.Code(strings.Clone(string(facts.Code))).With(cloneTexts(pairs)...)
}

// footprint estimates the bytes that a detached row takes.
func footprint(row *record.Row) int {
	const perRow, perText, perProblem = 160, 16, 600
	size := perRow + perText*(len(row.Values)+len(row.Cells)) + perProblem*len(row.Problems)
	for _, texts := range [][]string{row.Values, row.Cells} {
		for _, text := range texts {
			size += len(text)
		}
	}
	return size
}
