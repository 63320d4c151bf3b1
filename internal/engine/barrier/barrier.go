// Package barrier works out, from an import's outcomes, what happens between its
// batches: which records the next batch runs, which are blocked, whether there
// are too many errors, and what a new pass takes back. It runs while no other
// item of the import is out, so what it reads cannot change under it.
package barrier

import (
	"context"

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

// Open returns the batch of a step, with its records, counts and blocked records.
// Rows that the batch passes over are counted at once.
func Open(ctx context.Context, t *tracker.Tracker, s *tracker.Snapshot, step int, limit Threshold) (*tracker.Batch, error) {
	spec := s.Spec
	batch := &tracker.Batch{Counts: tracker.NewCounts(len(spec.Steps))}
	errors := s.Counts.Failed + s.Counts.Blocked + s.Counts.Dead
	if s.Pass == 1 && errors == 0 {
		if spec.Records > 0 {
			batch.Todo = tracker.Ranges{{0, spec.Records}}
		}
		return batch, nil
	}

	found, err := survey(ctx, t, s, step)
	if err != nil {
		return nil, err
	}
	if !s.Undo {
		if err := block(ctx, t, s, step, found, batch); err != nil {
			return nil, err
		}
		if batch.Fail = limit.Check(errors+batch.Counts.Blocked, spec.Rows); batch.Fail != "" {
			batch.Fail += ", so step " + spec.Steps[step].Name + " was not started"
			return batch, nil
		}
	}
	batch.Counts.Steps[step].Done = found.passedOver + batch.Counts.Blocked - s.Counts.Steps[step].Done
	batch.Todo = coarsen(found.due)
	return batch, nil
}

type findings struct {
	due        []bool  // by record
	passedOver int     // rows of the records that are not due
	stopped    []int32 // records that failed or died before this step
}

func survey(ctx context.Context, t *tracker.Tracker, s *tracker.Snapshot, step int) (*findings, error) {
	found := &findings{due: make([]bool, s.Spec.Records)}
	// A record with no outcome yet does not tell its number of rows. Such
	// records are either all due or all not, so one of the two sums is whole.
	dueRows, dueKnown := 0, true
	err := t.EachTrack(ctx, s.Spec, func(index int, track outcome.Track) {
		if found.due[index] = Due(s.Spec, step, s.Undo, track); found.due[index] {
			dueRows, dueKnown = dueRows+track.Rows(), dueKnown && track.Rows() > 0
			return
		}
		found.passedOver += track.Rows()
		if _, stop := track.Standing(); stop != nil && stop.State != outcome.Blocked && (stop.Step < step || stop.State == outcome.Invalid) {
			found.stopped = append(found.stopped, int32(index))
		}
	})
	if dueKnown {
		found.passedOver = s.Spec.Rows - dueRows
	}
	return found, err
}

// maxRanges keeps the script that stores a batch short.
const maxRanges = 2000

// coarsen returns ranges that cover the due records. To stay within maxRanges it
// bridges the smallest gaps; workers pass over what is not due.
func coarsen(due []bool) tracker.Ranges {
	var ranges tracker.Ranges
	for index, isDue := range due {
		if isDue {
			ranges.Add(index)
		}
	}
	for gap := 1; len(ranges) > maxRanges; gap *= 2 {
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
