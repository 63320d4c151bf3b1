package worker

import (
	"context"
	"slices"
	"sync"

	"github.com/rowstep/rowstep/internal/engine/barrier"
	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
)

// A portion is some of an item's records, by rising index, with what is known of each.
// The slices run in parallel.
type portion struct {
	calls    []plan.Call
	tracks   []outcome.Track
	outcomes []outcome.Outcome
}

func (p portion) slice(from, to int) portion {
	return portion{p.calls[from:to], p.tracks[from:to], p.outcomes[from:to]}
}

// take splits off the n records that run first: in a revert, the last.
func (p portion) take(n int, undo bool) (first, rest portion) {
	all := len(p.calls)
	if undo {
		return p.slice(all-n, all), p.slice(0, all-n)
	}
	return p.slice(0, n), p.slice(n, all)
}

// fill gives o to the records that have no outcome.
func (p portion) fill(o outcome.Outcome) {
	for i := range p.outcomes {
		if p.outcomes[i].State == outcome.None {
			p.outcomes[i] = o
		}
	}
}

// unsettled returns how many records have no outcome.
func (p portion) unsettled() int {
	n := 0
	for i := range p.outcomes {
		if p.outcomes[i].State == outcome.None {
			n++
		}
	}
	return n
}

// sparePortions has the memory of finished items of quick steps, which would otherwise spend much
// of their time on getting it. Other steps run the user's code, which might hold on to a call.
var sparePortions sync.Pool

// takePortion returns memory for load.
func (li *leasedItem) takePortion() portion {
	if li.step.Quick {
		if p, ok := sparePortions.Get().(*portion); ok {
			return *p
		}
	}
	return portion{}
}

// passOn leaves the memory of a portion that nothing uses any more to a later item.
func (li *leasedItem) passOn(p portion) {
	if li.step.Quick && li.imp.Plan.AroundSave == nil {
		clear(p.calls)
		clear(p.tracks)
		sparePortions.Put(&p)
	}
}

// A loader turns an item's ranges into portions.
type loader struct {
	*leasedItem
	planItem *plan.Item
	reader   *pageReader
	rounds   *barrier.Rounds // nil unless the step is ordered

	// outcomes has the pages of the latest portion.
	outcomes map[int]*outcome.Page
	// Of all portions so far.
	records, bytes int
}

func (li *leasedItem) newLoader(ctx context.Context, item *plan.Item, ranges tracker.Ranges) (*loader, error) {
	rounds, err := li.rounds(ctx)
	l := &loader{leasedItem: li, planItem: item, reader: li.newPageReader(ranges), rounds: rounds}
	item.History = func(c *plan.Call) []*outcome.Event {
		return li.eventsOfStep(l.outcomes[c.Record.Index/record.PageSize], c.Record.Index)
	}
	return l, err
}

// load replaces p, in its own memory, with the next of those records on which the batch
// has work. It returns the records that it has not looked at.
func (l *loader) load(ctx context.Context, ranges tracker.Ranges, p *portion) (rest tracker.Ranges, err error) {
	expected := min(ranges.Len(), max(l.lease.Size, firstItemSize), l.byteBudget()/callBytes)
	if l.paged() {
		expected = min(expected, record.PageSize)
	}
	p.calls = slices.Grow(p.calls[:0], expected)
	p.tracks = slices.Grow(p.tracks[:0], expected)
	l.outcomes = map[int]*outcome.Page{}

	undo := l.undo()
	var page loadedPage
	var bytes, pageBytes, last int
	for index := range ranges.Indexes(!undo) {
		newPage := page.outcomes == nil || index/record.PageSize != last/record.PageSize
		if len(p.calls) > 0 && !l.sameBlock(index, last) && l.full(len(p.calls), bytes, pageBytes, newPage) {
			rest = ranges.Beyond(last, !undo)
			break
		}
		last = index
		if newPage {
			page = loadedPage{}
			page.outcomes, err = l.reader.outcomesOf(ctx, index/record.PageSize)
			if err != nil {
				return nil, err
			}
		}
		if l.rounds != nil && !l.rounds.Has(l.envelope.Body.Round, undo, index) {
			continue
		}
		track := page.outcomes.Track(index)
		if !barrier.Due(l.spec, l.stepIndex, undo, track) {
			continue
		}
		if page.records == nil {
			page.recordsPage, err = l.reader.recordsOf(ctx, index/record.PageSize)
			if err != nil {
				return nil, err
			}
			pageBytes += page.bytes
			l.outcomes[index/record.PageSize] = page.outcomes
		}
		bytes += callBytes + (page.bytes+page.shared)/len(page.records)
		l.add(p, &page, index, track)
	}
	if undo {
		slices.Reverse(p.calls)
		slices.Reverse(p.tracks)
	}
	p.outcomes = append(p.outcomes[:0], make([]outcome.Outcome, len(p.calls))...)
	l.records += len(p.calls)
	l.bytes += bytes
	l.planItem.RecordBytes = l.bytesEach() - callBytes
	return rest, nil
}

// bytesEach returns the memory that a record has taken, with its call.
func (l *loader) bytesEach() int { return max(l.bytes/max(l.records, 1), callBytes) }

type loadedPage struct {
	recordsPage // once one of its records is due
	outcomes    *outcome.Page
}

func (l *loader) add(p *portion, page *loadedPage, index int, track outcome.Track) {
	p.tracks = append(p.tracks, track)
	p.calls = append(p.calls, plan.Call{})
	call := &p.calls[len(p.calls)-1] // filled in place, as it is large
	call.Item = l.planItem
	call.Record = &page.records[index%record.PageSize]
	call.Applied = track.Applied(l.stepIndex)
	call.Earlier = l.earlier(track, l.undo())
	call.Rejections = page.outcomes.Rejections(index, l.stepIndex, l.undo())
}

// full reports whether a portion of that many records should take no more. They hold
// that many bytes, and keep pages of that many alive.
func (l *loader) full(records, bytes, pageBytes int, newPage bool) bool {
	// The tracker sizes items by what it has seen so far, so the budgets have some slack here.
	budget := l.byteBudget()
	return bytes > 2*budget || newPage && (l.paged() || pageBytes > 4*budget) ||
		l.step.ItemSize > 0 && records >= l.step.ItemSize
}

func (li *leasedItem) sameBlock(a, b int) bool {
	return li.step.BulkSize > 0 && a/li.step.BulkSize == b/li.step.BulkSize
}

// earlier returns what the steps before this one left for a record; an undo gets the step's own too.
func (li *leasedItem) earlier(track outcome.Track, undo bool) *outcome.Outcome {
	if undo {
		return track.Earlier(li.stepIndex + 1)
	}
	return track.Earlier(li.stepIndex)
}

func (li *leasedItem) eventsOfStep(page *outcome.Page, index int) []*outcome.Event {
	return slices.DeleteFunc(page.History(index), func(e *outcome.Event) bool { return e.Step != li.stepIndex })
}
