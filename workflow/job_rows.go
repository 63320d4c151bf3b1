package workflow

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/rowstep/rowstep/internal/barrier"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/tracker"
	"github.com/rowstep/rowstep/tasks"
)

const (
	// itemTarget is the work that an item should hold: long enough that its
	// round trips to Redis vanish, short enough that other imports get a turn.
	itemTarget = 100 * time.Millisecond
	// firstItemSize holds until a step's speed is known. A slow step hands most of
	// such an item back.
	firstItemSize = 32
	// maxItemSize bounds a worker's memory.
	maxItemSize = 2 * record.PageSize

	// Of a serial step, one item works while the next is loaded. They may be that
	// much larger than others, which spares the target most of its commits.
	serialItems = 2
	serialScale = 6
)

func (j *job) serial() bool { return j.step.Serial != nil && j.step.Serial() }

// shape sets how a batch is cut at first.
func (j *job) shape(batch *tracker.Batch) {
	batch.Size, batch.Limit = firstItemSize, j.step.Concurrency
	if j.serial() {
		batch.Size, batch.Limit = firstItemSize*serialScale, min(cmp.Or(batch.Limit, serialItems), serialItems)
	}
	if batch.Fixed = j.step.ItemSize > 0; batch.Fixed {
		batch.Size = j.step.ItemSize
	}
}

// nextSize returns the size of later items, after this many records took that long.
func (j *job) nextSize(records int, took time.Duration) int {
	most := maxItemSize
	if j.serial() {
		most *= serialScale
	}
	return int(min(max(1, int64(records)*int64(itemTarget)/int64(took+1)), int64(16*records), int64(most)))
}

// work is records of an item, with what is known of each. The slices run in parallel.
type work struct {
	calls    []plan.Call
	tracks   []outcome.Track
	outcomes []outcome.Outcome
}

func (k work) slice(from, to int) work {
	return work{k.calls[from:to], k.tracks[from:to], k.outcomes[from:to]}
}

func (k work) fill(o outcome.Outcome) {
	for i := range k.outcomes {
		if k.outcomes[i].State == outcome.None {
			k.outcomes[i] = o
		}
	}
}

// runRows runs a step, or its undo, for an item's records.
func (j *job) runRows(ctx context.Context) error {
	it := j.newItem()
	todo, err := j.load(ctx, it)
	if err != nil {
		return err
	}
	c := j.newCommit()
	started := time.Now()
	var halt *plan.Halt
	switch expiry := j.imp.Plan.Expiry; {
	case j.spec.DryRun && !j.step.DryRun:
		todo.fill(outcome.Outcome{State: outcome.Skipped, Notes: []string{"not run in a dry run"}})
	case it.Undo && j.step.Undo == nil:
		todo.fill(outcome.Outcome{State: outcome.Skipped, Notes: []string{"has no undo, so what it did stays"}})
	case expiry > 0 && j.lease.PassAge > expiry:
		c.deadReason = "expired"
		todo.fill(outcome.Outcome{State: outcome.Dead, Message: fmt.Sprintf("expired: not done within %s", expiry)})
	case j.suspect():
		todo, halt = j.callSuspects(ctx, it, todo)
	case j.step.Rate.Count > 0 && !j.step.SelfPaced:
		halt = j.callPaced(ctx, it, todo)
	default:
		halt = j.call(ctx, it, todo)
	}
	elapsed := time.Since(started)
	j.w.metrics.stepTime.WithLabelValues(j.spec.Importer, j.step.Name).Observe(elapsed.Seconds())

	settled := c.add(ctx, todo)
	if it.Worked > 0 {
		elapsed = it.Worked
	}
	if settled > 0 && j.lease.Attempt == 1 && !j.suspect() {
		c.Size = j.nextSize(settled, elapsed)
	}
	c.Halt = j.halt(ctx, halt)
	if c.store(); halt != nil {
		j.nudge()
	}
	return nil
}

func (j *job) newItem() *plan.Item {
	it := &plan.Item{
		Import: j.imp, Step: j.step, Pass: j.envelope.Body.Pass, Undo: j.key.Kind == tasks.Undo,
		Attempt: j.lease.Attempt, Lease: j.w.opts.Lease, Stop: j.stop, Pace: j.pace,
		Held: func(ctx context.Context) error {
			_, err := j.lease.Renew(ctx, false)
			return err
		},
	}
	if j.step.ItemSize == 0 {
		it.Budget = 2 * itemTarget
	}
	return it
}

// load reads the item's records that are not settled and on which the batch has work.
func (j *job) load(ctx context.Context, it *plan.Item) (work, error) {
	_, ranges := tracker.Ranges(j.envelope.Body.Ranges).Split(j.lease.Settled)
	k := work{calls: make([]plan.Call, 0, ranges.Len()), tracks: make([]outcome.Track, 0, ranges.Len())}
	earlier := j.index
	if it.Undo {
		earlier++
	}
	var page *batchPage
	key := pageKey{j.spec.ID, it.Pass, j.index, -1}
	for _, span := range ranges {
		for index := span[0]; index < span[1]; index++ {
			if n := index / record.PageSize; n != key.page {
				key.page = n
				shared := span[0] > n*record.PageSize || span[1] < min((n+1)*record.PageSize, j.spec.Records)
				var err error
				if page, err = j.w.cache.page(ctx, j.spec, key, shared); err != nil {
					return work{}, err
				}
			}
			if track := page.outcomes.Track(index); barrier.Due(j.spec, j.index, it.Undo, track) {
				k.tracks = append(k.tracks, track)
				k.calls = append(k.calls, plan.Call{
					Item: it, Record: &page.records[index%record.PageSize], Applied: track.Applied(j.index),
					Earlier: track.Earlier(earlier), Rejections: page.outcomes.Rejections(index, j.index, it.Undo),
				})
			}
		}
	}
	k.outcomes = make([]outcome.Outcome, len(k.calls))
	return k, nil
}
