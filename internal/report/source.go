// Package report joins an import's rows with their outcomes, and tells what became of each.
package report

import (
	"container/heap"
	"context"
	"fmt"
	"iter"
	"slices"
	"sort"

	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/intake"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/record"
)

// Source is rows with their outcomes: those of an import, or of a checked sheet.
type Source struct {
	Spec    *tracker.Spec
	records func(page int, detail record.Detail) ([]record.Record, error)
	// outcomes is nil for a checked sheet, where invalid lists the failed records.
	outcomes func(page int) (*outcome.Page, error)
	invalid  []int
}

// OfImport returns the rows of a stored import. Reading them ends when ctx does.
func OfImport(ctx context.Context, t *tracker.Tracker, spec *tracker.Spec) *Source {
	return &Source{
		Spec: spec,
		records: func(page int, detail record.Detail) ([]record.Record, error) {
			return t.Records(ctx, spec, page, detail)
		},
		outcomes: func(page int) (*outcome.Page, error) {
			pages, err := t.Outcomes(ctx, spec, page, page+1)
			if err != nil {
				return nil, err
			}
			return pages[0], nil
		},
	}
}

// OfSheet returns the rows of a sheet that has been read but not submitted.
func OfSheet(importer, file string, sheet *intake.Sheet) *Source {
	s := &Source{
		Spec:    &tracker.Spec{Importer: importer, File: file, Rows: sheet.Rows, Records: sheet.Records, Layout: sheet.Layout},
		records: sheet.Decode,
	}
	for _, invalid := range sheet.Invalid {
		s.invalid = append(s.invalid, invalid.Record)
	}
	return s
}

// Selection picks rows. Zero fields pick all.
type Selection struct {
	States []State
	After  int // a row number: only later rows
}

// Entry is one row of a source.
type Entry struct {
	Row    *record.Row
	Record int
	State  State
	page   *outcome.Page // nil for a checked sheet
}

func (s *Source) state(page *outcome.Page, index int) State {
	if page != nil {
		standing, _ := page.Track(index).Standing()
		return State(standing)
	}
	if _, failed := slices.BinarySearch(s.invalid, index); failed {
		return Failed
	}
	return Valid
}

// Entries yields the selected rows in sheet order.
func (s *Source) Entries(opts Selection) iter.Seq2[Entry, error] {
	return func(emit func(Entry, error) bool) {
		yield := func(l Entry) bool { return emit(l, nil) }
		first, err := s.firstPage(opts.After)
		// Records are in order of their first rows, so the later rows of a group
		// are held back until the records have passed them.
		var held rowHeap
		for n := first; n < record.Pages(s.Spec.Records) && err == nil; n++ {
			var rows []Entry
			rows, err = s.page(n, opts)
			for i, l := range rows {
				if i > 0 && rows[i-1].Record == l.Record {
					heap.Push(&held, l)
				} else if !held.drain(l.Row.Number, yield) || opts.After < l.Row.Number && !yield(l) {
					return
				}
			}
		}
		if err == nil {
			held.drain(0, yield)
		} else {
			emit(Entry{}, err)
		}
	}
}

// page returns the rows of a page's selected records. A record's first row is
// there even if it is before opts.After, since it tells the record's place.
func (s *Source) page(n int, opts Selection) (rows []Entry, err error) {
	var outcomes *outcome.Page
	if s.outcomes != nil {
		if outcomes, err = s.outcomes(n); err != nil {
			return nil, err
		}
	}
	var records []record.Record
	for index := n * record.PageSize; index < min((n+1)*record.PageSize, s.Spec.Records); index++ {
		state := s.state(outcomes, index)
		if len(opts.States) > 0 && !slices.Contains(opts.States, state) {
			continue
		}
		if records == nil {
			if records, err = s.records(n, record.WithCells); err != nil {
				return nil, err
			}
		}
		r := &records[index%record.PageSize]
		for i := range r.Rows {
			if i == 0 || r.Rows[i].Number > opts.After {
				rows = append(rows, Entry{&r.Rows[i], index, state, outcomes})
			}
		}
	}
	return rows, nil
}

// firstPage returns a page before which there is no row past after.
func (s *Source) firstPage(after int) (page int, err error) {
	if after <= 0 || s.Spec.Rows != s.Spec.Records { // a group's rows may be anywhere
		return 0, nil
	}
	page = sort.Search(max(0, record.Pages(s.Spec.Records)-1), func(n int) bool {
		records, readErr := s.records(n, record.ValuesOnly)
		if readErr != nil {
			err = readErr
			return true
		}
		return records[len(records)-1].Rows[0].Number > after
	})
	return page, err
}

// Row returns the row with that number.
func (s *Source) Row(number int) (Entry, error) {
	for l, err := range s.Entries(Selection{After: number - 1}) {
		if err != nil || l.Row.Number == number {
			return l, err
		}
		break
	}
	return Entry{}, &NoRowError{s.Spec.ID, number}
}

// NoRowError says that an import has no row with a number.
type NoRowError struct {
	Import string
	Row    int
}

func (e *NoRowError) Error() string { return fmt.Sprintf("import %s has no row %d", e.Import, e.Row) }

type rowHeap []Entry

func (h *rowHeap) Len() int           { return len(*h) }
func (h *rowHeap) Less(i, j int) bool { return (*h)[i].Row.Number < (*h)[j].Row.Number }
func (h *rowHeap) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *rowHeap) Push(l any)         { *h = append(*h, l.(Entry)) }
func (h *rowHeap) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}

// drain yields the rows before a number, or all for 0, and reports whether to go on.
func (h *rowHeap) drain(before int, yield func(Entry) bool) bool {
	for len(*h) > 0 && (before == 0 || (*h)[0].Row.Number < before) {
		next := (*h)[0]
		if heap.Pop(h); !yield(next) {
			return false
		}
	}
	return true
}
