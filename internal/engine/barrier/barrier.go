// Package barrier works out, from an import's outcomes, what happens between its
// batches: which records the next batch runs, which are blocked, whether there
// are too many errors, and what a new pass takes back. It runs while no other
// item of the import is out, so what it reads cannot change under it.
package barrier

import (
	"context"
	"slices"

	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/outcome"
)

// Due reports whether the batch of a step, or of its undo, has work on a record.
func Due(spec *tracker.Spec, step int, undo bool, t outcome.Track) bool {
	if undo {
		return t.UndoDue(step, spec.Steps[step].Ledger && spec.Steps[step].Undo)
	}
	return t.Due(step)
}

// An Opening is the barrier before a step, once the import's outcomes have been read.
type Opening struct {
	// Batch has the counts and the blocked records, but nothing to do yet. Rows that
	// the step passes over are counted at once.
	Batch *tracker.Batch

	snapshot *tracker.Snapshot
	step     int
	due      []bool // by record; nil if all are
}

// Open works out on which records a step has work.
func Open(ctx context.Context, t *tracker.Tracker, s *tracker.Snapshot, step int, limit Threshold) (*Opening, error) {
	spec := s.Spec
	batch := &tracker.Batch{Counts: tracker.NewCounts(len(spec.Steps))}
	opening := &Opening{Batch: batch, snapshot: s, step: step}
	if allDue(s) {
		return opening, nil
	}

	found, err := survey(ctx, t, s, step)
	if err != nil {
		return nil, err
	}
	opening.due = found.due
	if !s.Undo {
		if err := block(ctx, t, s, step, found, batch); err != nil {
			return nil, err
		}
		batch.ErrorsSeen = s.Errors() + batch.Counts.Blocked
		if reason := limit.Check(batch.ErrorsSeen, spec.Rows); reason != "" {
			batch.Fail = reason + ", so step " + spec.Steps[step].Name + " was not started"
			return opening, nil
		}
	}
	batch.Counts.Steps[step].Done = found.passedOver + batch.Counts.Blocked - s.Counts.Steps[step].Done
	return opening, nil
}

// allDue reports whether the counts alone show that no record is to be passed over.
func allDue(s *tracker.Snapshot) bool { return s.Pass == 1 && s.Errors() == 0 }

func (o *Opening) isDue(index int) bool { return o.due == nil || o.due[index] }

// HasWork reports whether any record is due.
func (o *Opening) HasWork() bool {
	return o.due == nil && o.snapshot.Spec.Records > 0 || slices.Contains(o.due, true)
}

// TakeAll gives the batch all the due records.
func (o *Opening) TakeAll() {
	var due tracker.Ranges
	for index := range o.snapshot.Spec.Records {
		if o.isDue(index) {
			due.Add(index)
		}
	}
	o.Batch.Due = due.Len()
	o.Batch.Todo = coarsen(due, maxRanges)
}

type findings struct {
	due        []bool  // by record
	passedOver int     // rows of the records that are not due
	stopped    []int32 // records whose failure blocks those that name them
}

func survey(ctx context.Context, t *tracker.Tracker, s *tracker.Snapshot, step int) (*findings, error) {
	found := &findings{due: make([]bool, s.Spec.Records)}
	// A record with no outcome yet does not tell its number of rows. Such
	// records are either all due or all not, so one of the two sums is whole.
	dueRows, dueKnown := 0, true
	err := t.EachTrack(ctx, s.Spec, func(index int, track outcome.Track) {
		if Due(s.Spec, step, s.Undo, track) {
			found.due[index] = true
			dueRows += track.Rows()
			dueKnown = dueKnown && track.Rows() > 0
			return
		}
		found.passedOver += track.Rows()
		if blocksOthers(s.Spec, step, track) {
			found.stopped = append(found.stopped, int32(index))
		}
	})
	if dueKnown {
		found.passedOver = s.Spec.Rows - dueRows
	}
	return found, err
}

// blocksOthers reports whether a record has failed in a way that keeps the records
// that name it out of a step.
func blocksOthers(spec *tracker.Spec, step int, track outcome.Track) bool {
	_, stop := track.Standing()
	if stop == nil || stop.State == outcome.Blocked {
		return false
	}
	return stop.State == outcome.Invalid || stop.Step < step || stop.Step == step && spec.Steps[step].Ordered
}

// maxRanges keeps the script that stores a batch short.
const maxRanges = 2000

// coarsen returns no more than that many ranges that cover the due records. It bridges
// the smallest gaps, in the memory of its argument; workers pass over what is not due.
func coarsen(ranges tracker.Ranges, most int) tracker.Ranges {
	for gap := 1; len(ranges) > most; gap *= 2 {
		merged := ranges[:1]
		for _, next := range ranges[1:] {
			if last := &merged[len(merged)-1]; next[0]-last[1] <= gap {
				last[1] = next[1]
			} else {
				merged = append(merged, next)
			}
		}
		ranges = merged
	}
	return ranges
}
