package workflow

import (
	"container/heap"
	"context"
	"iter"
	"slices"
	"sort"

	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/record"
)

// source is rows with their outcomes: those of an import, or of a checked sheet.
type source struct {
	spec    *tracker.Spec
	records func(page int, detail record.Detail) ([]record.Record, error)
	// outcomes is nil for a checked sheet, where invalid lists the failed records.
	outcomes func(page int) (*outcome.Page, error)
	invalid  []int
}

func (c *Client) source(ctx context.Context, spec *tracker.Spec) *source {
	return &source{
		spec: spec,
		records: func(page int, detail record.Detail) ([]record.Record, error) {
			records, err := c.tracker.Records(ctx, spec, page, detail)
			return records, explain(spec.ID, err)
		},
		outcomes: func(page int) (*outcome.Page, error) {
			pages, err := c.tracker.Outcomes(ctx, spec, page, page+1)
			if err != nil {
				return nil, err
			}
			return pages[0], nil
		},
	}
}

// located is one row of a source.
type located struct {
	row    *record.Row
	record int
	state  RowState
	page   *outcome.Page // nil for a checked sheet
}

func (s *source) state(page *outcome.Page, index int) RowState {
	if page != nil {
		standing, _ := page.Track(index).Standing()
		return RowState(standing)
	}
	if _, failed := slices.BinarySearch(s.invalid, index); failed {
		return RowFailed
	}
	return RowValid
}

// rows yields the selected rows in sheet order.
func (s *source) rows(opts RowsOptions) iter.Seq2[located, error] {
	return fallible(func(yield func(located) bool) error {
		first, err := s.firstPage(opts.After)
		// Records are in order of their first rows, so the later rows of a group
		// are held back until the records have passed them.
		var held rowHeap
		for n := first; n < record.Pages(s.spec.Records) && err == nil; n++ {
			var rows []located
			rows, err = s.page(n, opts)
			for i, l := range rows {
				if i > 0 && rows[i-1].record == l.record {
					heap.Push(&held, l)
				} else if !held.drain(l.row.Number, yield) || opts.After < l.row.Number && !yield(l) {
					return nil
				}
			}
		}
		if err == nil {
			held.drain(0, yield)
		}
		return err
	})
}

// page returns the rows of a page's selected records. A record's first row is
// there even if it is before opts.After, since it tells the record's place.
func (s *source) page(n int, opts RowsOptions) (rows []located, err error) {
	var outcomes *outcome.Page
	if s.outcomes != nil {
		if outcomes, err = s.outcomes(n); err != nil {
			return nil, err
		}
	}
	var records []record.Record
	for index := n * record.PageSize; index < min((n+1)*record.PageSize, s.spec.Records); index++ {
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
				rows = append(rows, located{&r.Rows[i], index, state, outcomes})
			}
		}
	}
	return rows, nil
}

// firstPage returns a page before which there is no row past after.
func (s *source) firstPage(after int) (page int, err error) {
	if after <= 0 || s.spec.Rows != s.spec.Records { // a group's rows may be anywhere
		return 0, nil
	}
	page = sort.Search(max(0, record.Pages(s.spec.Records)-1), func(n int) bool {
		records, readErr := s.records(n, record.ValuesOnly)
		if readErr != nil {
			err = readErr
			return true
		}
		return records[len(records)-1].Rows[0].Number > after
	})
	return page, err
}

// row returns the row with that number.
func (s *source) row(number int) (located, error) {
	for l, err := range s.rows(RowsOptions{After: number - 1}) {
		if err != nil || l.row.Number == number {
			return l, err
		}
		break
	}
	return located{}, errorf(ErrNotFound, "import %s has no row %d", s.spec.ID, number)
}

type rowHeap []located

func (h *rowHeap) Len() int           { return len(*h) }
func (h *rowHeap) Less(i, j int) bool { return (*h)[i].row.Number < (*h)[j].row.Number }
func (h *rowHeap) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *rowHeap) Push(l any)         { *h = append(*h, l.(located)) }
func (h *rowHeap) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}

// drain yields the rows before a number, or all for 0, and reports whether to go on.
func (h *rowHeap) drain(before int, yield func(located) bool) bool {
	for len(*h) > 0 && (before == 0 || (*h)[0].row.Number < before) {
		next := (*h)[0]
		if heap.Pop(h); !yield(next) {
			return false
		}
	}
	return true
}
