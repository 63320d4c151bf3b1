package worker

import (
	"context"
	"slices"

	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/record"
)

// The budgets of a worker's caches, in bytes.
const (
	recordsBudget  = 32 << 20
	outcomesBudget = 8 << 20
	orderBudget    = 16 << 20 // for rounds, and again for the keys of later imports
)

// readAhead is how many of an item's pages are asked for in one round trip.
const readAhead = 8

type recordsKey struct {
	id   string
	page int
}

// outcomesKey names a page's outcomes as one batch sees them. Those that it depends
// on are from before its barrier, so they do not change while the key holds.
type outcomesKey struct {
	recordsKey
	pass, step, epoch int
}

type recordsPage struct {
	records []record.Record
	bytes   int
	shared  int // bytes that it saves by holding a long text once, and that a step does not save
}

func newRecordsPage(records []record.Record) recordsPage {
	page := recordsPage{records: records}
	page.bytes, page.shared = record.Footprint(records)
	return page
}

// A pageReader reads the pages of one item, in the order in which it runs. Pages that
// other items want too go through the worker's caches.
type pageReader struct {
	item     *leasedItem
	ranges   tracker.Ranges
	upcoming []int // the item's pages that are not behind it

	// What has been read ahead, by page.
	outcomes map[int]*outcome.Page
	stored   map[int][]byte
}

func (li *leasedItem) newPageReader(ranges tracker.Ranges) *pageReader {
	r := &pageReader{item: li, ranges: ranges, upcoming: ranges.Pages()}
	if li.undo() {
		slices.Reverse(r.upcoming)
	}
	return r
}

// shared reports whether other items have work on a page too.
func (r *pageReader) shared(page int) bool {
	spec := r.item.spec
	first, end := page*record.PageSize, min((page+1)*record.PageSize, spec.Records)
	return spec.Steps[r.item.stepIndex].Ordered || r.ranges.Through(end-1)-r.ranges.Through(first-1) < end-first
}

// ahead returns a page, and those of the next few that are wanted.
func (r *pageReader) ahead(page int, wanted func(page int) bool) []int {
	r.upcoming = r.upcoming[slices.Index(r.upcoming, page):]
	pages := []int{page}
	for _, next := range r.upcoming[1:min(readAhead, len(r.upcoming))] {
		if wanted(next) {
			pages = append(pages, next)
		}
	}
	return pages
}

func (r *pageReader) outcomesOf(ctx context.Context, page int) (*outcome.Page, error) {
	li := r.item
	key := func(page int) outcomesKey {
		return outcomesKey{recordsKey{li.spec.ID, page}, li.envelope.Body.Pass, li.stepIndex, li.lease.Epoch}
	}
	// A later attempt needs the history of the earlier ones.
	cached := func(page int) bool { return li.lease.Attempt == 1 && r.shared(page) }
	read := func() (*outcome.Page, int, error) {
		if r.outcomes[page] == nil {
			numbers := r.ahead(page, func(next int) bool { return !cached(next) || !li.worker.outcomes.has(key(next)) })
			pages, err := li.tracker().OutcomesOf(ctx, li.spec, numbers...)
			if err != nil {
				return nil, 0, err
			}
			r.outcomes = map[int]*outcome.Page{}
			for i, number := range numbers {
				r.outcomes[number] = pages[i]
			}
		}
		return r.outcomes[page], r.outcomes[page].Footprint(), nil
	}
	if cached(page) {
		return li.worker.outcomes.get(key(page), read)
	}
	outcomes, _, err := read()
	return outcomes, err
}

func (r *pageReader) recordsOf(ctx context.Context, page int) (recordsPage, error) {
	li := r.item
	if r.shared(page) {
		return li.worker.records.get(recordsKey{li.spec.ID, page}, func() (recordsPage, int, error) {
			records, err := li.tracker().Records(ctx, li.spec, page, record.ValuesOnly)
			read := newRecordsPage(records)
			return read, read.bytes, err
		})
	}
	if r.stored[page] == nil {
		// A later pass has work on few pages, so it reads none ahead.
		numbers := r.ahead(page, func(next int) bool { return (li.envelope.Body.Pass == 1 || li.undo()) && !r.shared(next) })
		stored, err := li.tracker().Pages(ctx, li.spec, numbers...)
		if err != nil {
			return recordsPage{}, err
		}
		r.stored = map[int][]byte{}
		for i, number := range numbers {
			r.stored[number] = stored[i]
		}
	}
	records, err := record.DecodePage(r.stored[page], page, li.spec.Layout, record.ValuesOnly)
	return newRecordsPage(records), err
}
