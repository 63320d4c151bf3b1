package barrier

import (
	"context"
	"fmt"
	"slices"

	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/record"
)

// roundRanges bounds the ranges of one round. The records of a round tend to lie all
// over the sheet, and a worker passes over others more cheaply than a script cuts them.
const roundRanges = 64

// Rounds is the order of an ordered step: one round for each depth among the references,
// and in a revert the deepest first. It does not change, so a worker keeps it.
type Rounds struct {
	depths  []int32
	byDepth [][]int32     // the records at each depth, rising
	links   []record.Link // by target
}

// ReadRounds returns the rounds of an import.
func ReadRounds(ctx context.Context, t *tracker.Tracker, spec *tracker.Spec) (*Rounds, error) {
	r := &Rounds{depths: make([]int32, spec.Records), byDepth: make([][]int32, 1)}
	if spec.Links > 0 {
		depths, err := t.Depths(ctx, spec)
		if err != nil {
			return nil, err
		}
		links, err := t.Links(ctx, spec)
		if err != nil {
			return nil, err
		}
		if len(depths) != spec.Records {
			return nil, fmt.Errorf("%w: it lacks the order of its records", tracker.ErrDamaged)
		}
		r.depths = depths
		r.links = byTarget(links)
	}
	for index, depth := range r.depths {
		for int(depth) >= len(r.byDepth) {
			r.byDepth = append(r.byDepth, nil)
		}
		r.byDepth[depth] = append(r.byDepth[depth], int32(index))
	}
	return r, nil
}

// depth returns the depth of a round's records.
func (r *Rounds) depth(round int, undo bool) int {
	if undo {
		return len(r.byDepth) - 1 - round
	}
	return round
}

// Has reports whether a record belongs to a round.
func (r *Rounds) Has(round int, undo bool, index int) bool {
	return int(r.depths[index]) == r.depth(round, undo)
}

// fill gives the batch the due records of the first round, from that one on, that has any.
func (r *Rounds) fill(batch *tracker.Batch, round int, undo bool, isDue func(index int) bool) {
	for ; round < len(r.byDepth) && batch.Due == 0; round++ {
		var due tracker.Ranges
		for _, index := range r.byDepth[r.depth(round, undo)] {
			if isDue(int(index)) {
				due.Add(int(index))
			}
		}
		batch.Round = round
		batch.Due = due.Len()
		batch.Todo = coarsen(due, roundRanges)
	}
	batch.MoreRounds = round < len(r.byDepth)
}

// TakeFirstRound gives the batch the first round that has work.
func (o *Opening) TakeFirstRound(r *Rounds) { r.fill(o.Batch, 0, o.snapshot.Undo, o.isDue) }

// Open returns the batch of a step's next round that has work, from that one on. It blocks
// the dependants of what has failed in the round before, and reads only the pages of
// the records concerned. errorsSeen is that of the batch before.
func (r *Rounds) Open(
	ctx context.Context, t *tracker.Tracker, s *tracker.Snapshot, step, round, errorsSeen int,
) (*tracker.Batch, error) {
	batch := &tracker.Batch{Counts: tracker.NewCounts(len(s.Spec.Steps)), Continues: true}
	if allDue(s) {
		r.fill(batch, round, false, func(int) bool { return true })
		return batch, nil
	}

	tracks := &trackReader{pages: map[int]*outcome.Page{}, read: func(page int) ([]*outcome.Page, error) {
		return t.OutcomesOf(ctx, s.Spec, page)
	}}
	blocked := map[int]bool{}
	isDue := func(index int) bool {
		track, ok := tracks.of(index)
		return ok && !blocked[index] && Due(s.Spec, step, s.Undo, track)
	}
	if !s.Undo && s.Errors() != errorsSeen {
		stopped := slices.DeleteFunc(slices.Clone(r.byDepth[round-1]), func(index int32) bool {
			track, ok := tracks.of(int(index))
			return !ok || !blocksOthers(s.Spec, step, track)
		})
		// Beyond a record that is not due, all is blocked already.
		blockages := spread(r.links, stopped, func(index int32) bool { return isDue(int(index)) })
		entries, err := explain(blockages, s.Spec.Layout, pagesOf(ctx, t, s.Spec))
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			blocked[entry.Record] = true
		}
		addBlocked(batch, s, step, entries)
		batch.Counts.Steps[step].Done = batch.Counts.Blocked
	}
	batch.ErrorsSeen = s.Errors() + batch.Counts.Blocked
	r.fill(batch, round, s.Undo, isDue)
	return batch, tracks.err
}

// trackReader reads the pages of outcomes as their records are asked for.
type trackReader struct {
	read  func(page int) ([]*outcome.Page, error)
	pages map[int]*outcome.Page
	err   error // the first; nothing is read after it
}

func (r *trackReader) of(index int) (track outcome.Track, ok bool) {
	number := index / record.PageSize
	if r.pages[number] == nil && r.err == nil {
		var pages []*outcome.Page
		pages, r.err = r.read(number)
		if r.err == nil {
			r.pages[number] = pages[0]
		}
	}
	if r.err != nil {
		return outcome.Track{}, false
	}
	return r.pages[number].Track(index), true
}
