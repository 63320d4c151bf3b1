package worker

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/rowstep/rowstep/internal/engine/barrier"
	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/tasks"
)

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

// runRows runs a step, or its undo, for an item's records, and commits them.
func (j *job) runRows(ctx context.Context) error {
	it, c, started := j.newItem(), j.newCommit(), time.Now()
	_, rest := tracker.Ranges(j.envelope.Body.Ranges).Split(j.lease.Settled)
	var k work
	var halt *plan.Halt
	settled := 0
	for len(rest) > 0 {
		part, after := rest.Split(j.partSize(rest))
		if err := j.load(ctx, it, part, &k); err != nil && settled == 0 {
			return err
		} else if err != nil {
			break // the next holder of these records reports it
		}
		k, halt = j.settle(ctx, it, k, c)
		n := c.add(ctx, k)
		settled, rest = settled+n, after
		if halt != nil || n < len(k.calls) || it.Budget > 0 && time.Since(started) > it.Budget {
			break
		}
		if c.failures > 0 {
			k = work{} // a call that timed out may still be using its memory
		}
	}
	c.Rest = append(c.Rest, rest...)

	elapsed := time.Since(started)
	j.w.metrics.stepTime.WithLabelValues(j.spec.Importer, j.step.Name).Observe(elapsed.Seconds())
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

// settle gives records their outcomes, and returns those that are yet to be committed.
func (j *job) settle(ctx context.Context, it *plan.Item, k work, c *commit) (work, *plan.Halt) {
	switch expiry := j.imp.Plan.Expiry; {
	case j.spec.DryRun && !j.step.DryRun:
		k.fill(outcome.Outcome{State: outcome.Skipped, Notes: []string{"not run in a dry run"}})
	case it.Undo && j.step.Undo == nil:
		k.fill(outcome.Outcome{State: outcome.Skipped, Notes: []string{"has no undo, so what it did stays"}})
	case expiry > 0 && j.lease.PassAge > expiry:
		c.deadReason = "expired"
		k.fill(outcome.Outcome{State: outcome.Dead, Message: fmt.Sprintf("expired: not done within %s", expiry)})
	case j.suspect():
		return j.callSuspects(ctx, it, k)
	case j.step.Rate.Count > 0 && !j.step.SelfPaced:
		return k, j.callPaced(ctx, it, k)
	default:
		return k, j.call(ctx, it, k)
	}
	return k, nil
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

// load replaces k, in its own memory, with those of the records on which the batch has work.
func (j *job) load(ctx context.Context, it *plan.Item, ranges tracker.Ranges, k *work) error {
	k.calls, k.tracks = slices.Grow(k.calls[:0], ranges.Len()), slices.Grow(k.tracks[:0], ranges.Len())
	earlier := j.index
	if it.Undo {
		earlier++
	}
	shared := tracker.Ranges(j.envelope.Body.Ranges).Len() < min(record.PageSize, j.spec.Records)
	var page *batchPage
	key := pageKey{j.spec.ID, it.Pass, j.index, -1}
	for _, span := range ranges {
		for index := span[0]; index < span[1]; index++ {
			if n := index / record.PageSize; n != key.page {
				key.page = n
				var err error
				if page, err = j.w.cache.page(ctx, j.spec, key, shared); err != nil {
					return err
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
	k.outcomes = append(k.outcomes[:0], make([]outcome.Outcome, len(k.calls))...)
	return nil
}
