package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
)

// longestPause is the most that a call sleeps for a rate limit. For more, the
// import waits and the worker does other things.
const longestPause = 500 * time.Millisecond

// call gives the step's runner all of k at once.
func (j *job) call(ctx context.Context, it *plan.Item, k work) *plan.Halt {
	if j.stopped(ctx) {
		return nil
	}
	runner := j.step.Run
	it.Calls, it.Outcomes = k.calls, k.outcomes
	if it.Undo {
		runner = j.undo(k)
	}
	if len(k.calls) == 0 {
		return nil
	}
	returned := false
	err := plan.Recover(func() error {
		err := runner(ctx, it)
		returned = true
		return err
	})
	if !returned {
		clear(k.outcomes) // they were provisional
	}
	halt, halted := errors.AsType[*plan.Halt](err)
	if err != nil && !halted && ctx.Err() == nil {
		k.fill(outcome.Outcome{State: outcome.Erred, Message: err.Error()})
	}
	return halt
}

// undo returns a runner that passes over the records that the step had skipped.
func (j *job) undo(k work) plan.Runner {
	return func(ctx context.Context, it *plan.Item) error {
		var places []int
		it.Calls = nil
		for i, track := range k.tracks {
			if e := track.Forward[j.index]; e != nil && e.State == outcome.Skipped {
				k.outcomes[i].State = outcome.Skipped
			} else {
				places, it.Calls = append(places, i), append(it.Calls, k.calls[i])
			}
		}
		if it.Outcomes = make([]outcome.Outcome, len(places)); len(places) == 0 {
			return nil
		}
		err := j.step.Undo(ctx, it)
		for n, i := range places {
			k.outcomes[i] = it.Outcomes[n]
		}
		return err
	}
}

// callOne calls a single record, when the step's rate limit allows.
func (j *job) callOne(ctx context.Context, it *plan.Item, one work) *plan.Halt {
	if !j.step.SelfPaced {
		if err := j.pace(ctx, true); err != nil {
			halt, _ := errors.AsType[*plan.Halt](err)
			return halt
		}
	}
	return j.call(ctx, it, one)
}

// callPaced calls one record at a time, until the item's budget is spent.
func (j *job) callPaced(ctx context.Context, it *plan.Item, k work) *plan.Halt {
	defer func() { it.Worked = 0 }() // the pauses are part of the step's speed
	for i, started := 0, time.Now(); i < len(k.calls) && !j.stopped(ctx); i++ {
		if halt := j.callOne(ctx, it, k.slice(i, i+1)); halt != nil || it.Budget > 0 && time.Since(started) > it.Budget {
			return halt
		}
	}
	return nil
}

// pace is plan.Item.Pace.
func (j *job) pace(ctx context.Context, first bool) error {
	limit := j.step.Rate
	if limit.Count == 0 {
		return nil
	}
	longest := longestPause
	if !first {
		longest = 24 * time.Hour // to wait as an import would repeat the record's requests
	}
	wait, err := j.w.store.Tracker.Pace(ctx, j.spec.Importer, j.step.Name, limit.Per/time.Duration(limit.Count), longest)
	switch {
	case err != nil:
		return &plan.Halt{Kind: plan.RateLimited, Err: fmt.Errorf("asking Redis for the rate limit: %w", err), After: longestPause}
	case wait > longest:
		return &plan.Halt{Kind: plan.RateLimited, Err: fmt.Errorf("step %s is at its rate limit", j.step.Name), After: wait - longestPause/2}
	}
	return sleep(ctx, wait)
}

// callSuspects finds the record that kills workers, if there is one. It notes each
// record before the call and commits it after, and returns the records left.
func (j *job) callSuspects(ctx context.Context, it *plan.Item, k work) (work, *plan.Halt) {
	j.log(ctx, slog.LevelWarn, "an item has lost its worker twice; running it alone, a record at a time", "records", len(k.calls))
	ranges := tracker.Ranges(j.envelope.Body.Ranges)
	for crashes := j.lease.Crashes; len(k.calls) > 0 && !j.stopped(ctx); crashes = 0 {
		c, one := j.newCommit(), k.slice(0, 1)
		if crashes >= poisonAfter {
			c.deadReason = "poison"
			one.fill(outcome.Outcome{State: outcome.Dead, Message: fmt.Sprintf("the worker died %d times while it ran this row alone", crashes)})
		} else if stop, err := j.lease.Renew(ctx, true); stop || err != nil {
			break
		} else if halt := j.callOne(ctx, it, one); halt != nil || one.outcomes[0].State == outcome.None {
			return k, halt
		}
		c.Settled = ranges.Through(one.calls[0].Record.Index)
		c.add(ctx, one)
		if k = k.slice(1, len(k.calls)); !c.store() {
			break
		}
	}
	return k, nil
}
