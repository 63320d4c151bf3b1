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
	"github.com/rowstep/rowstep/internal/wording"
)

// longestPause is the most that a call sleeps for a rate limit. For more, the
// import waits and the worker does other things.
const longestPause = 500 * time.Millisecond

// callAll has the step settle those records of a portion that have no outcome yet, and returns
// the ones that are yet to be committed. ranges are all that the item has left.
func (li *leasedItem) callAll(
	ctx context.Context, item *plan.Item, p portion, ranges tracker.Ranges, c *commit,
) (portion, *plan.Halt) {
	switch {
	case li.suspect() && p.unsettled() > 0:
		return li.callSuspects(ctx, item, p, ranges, c)
	case li.step.Rate.Count > 0 && !li.step.SelfPaced:
		return p, li.callPaced(ctx, item, p)
	}
	return p, li.call(ctx, item, p)
}

func (li *leasedItem) runner(undo bool) plan.Runner {
	if undo {
		return li.step.Undo
	}
	return li.step.Run
}

// call gives the step's runner, in one call, all records of a portion that have no outcome.
func (li *leasedItem) call(ctx context.Context, item *plan.Item, p portion) *plan.Halt {
	unsettled := p.unsettled()
	if unsettled == 0 || li.stopped(ctx) {
		return nil
	}
	if unsettled < len(p.calls) {
		return li.callUnsettled(ctx, item, p)
	}
	item.Calls = p.calls
	item.Outcomes = p.outcomes
	returned := false
	err := plan.Recover(func() error {
		err := li.runner(item.Undo)(ctx, item)
		returned = true
		return err
	})
	if !returned {
		clear(p.outcomes) // they were provisional
	}
	halt, halted := errors.AsType[*plan.Halt](err)
	if err != nil && !halted && ctx.Err() == nil {
		p.fill(outcome.Outcome{State: outcome.Erred, Message: err.Error(), Facts: wording.FactsOf(err)})
	}
	return halt
}

// callUnsettled calls for a copy of the portion without its settled records.
func (li *leasedItem) callUnsettled(ctx context.Context, item *plan.Item, p portion) *plan.Halt {
	var places []int
	var unsettled portion
	for i := range p.calls {
		if p.outcomes[i].State == outcome.None {
			places = append(places, i)
			unsettled.calls = append(unsettled.calls, p.calls[i])
		}
	}
	unsettled.outcomes = make([]outcome.Outcome, len(places))
	halt := li.call(ctx, item, unsettled)
	for n, place := range places {
		p.outcomes[place] = unsettled.outcomes[n]
	}
	return halt
}

// callWhenAllowed makes one call, when the step's rate limit allows it.
func (li *leasedItem) callWhenAllowed(ctx context.Context, item *plan.Item, p portion) *plan.Halt {
	if !li.step.SelfPaced && p.unsettled() > 0 {
		if err := li.pace(ctx, true); err != nil {
			halt, _ := errors.AsType[*plan.Halt](err)
			return halt
		}
	}
	return li.call(ctx, item, p)
}

// callPaced calls one record at a time, until the item's budget is spent.
func (li *leasedItem) callPaced(ctx context.Context, item *plan.Item, p portion) *plan.Halt {
	defer func() { item.Worked, item.Overhead = 0, 0 }() // the pauses are part of the step's speed
	for began := time.Now(); len(p.calls) > 0 && !li.stopped(ctx); {
		var one portion
		one, p = p.take(1, item.Undo)
		halt := li.callWhenAllowed(ctx, item, one)
		if halt != nil || item.Budget > 0 && time.Since(began) > item.Budget {
			return halt
		}
	}
	return nil
}

// pace is plan.Item.Pace.
func (li *leasedItem) pace(ctx context.Context, first bool) error {
	limit := li.step.Rate
	if limit.Count == 0 {
		return nil
	}
	longest := longestPause
	if !first {
		longest = 24 * time.Hour // to wait as an import would repeat the record's requests
	}
	wait, err := li.tracker().Pace(ctx, li.spec.Importer, li.step.Name, limit.Per/time.Duration(limit.Count), longest)
	switch {
	case err != nil:
		err = fmt.Errorf("asking Redis for the rate limit: %w", err)
		return &plan.Halt{Kind: plan.RateLimited, Err: err, After: longestPause}
	case wait > longest:
		err = fmt.Errorf("step %s is at its rate limit", li.step.Name)
		return &plan.Halt{Kind: plan.RateLimited, Err: err, After: wait - longestPause/2}
	}
	return sleep(ctx, wait)
}

// callSuspects finds the record that kills workers, if there is one. It notes each
// record before the call and commits it after, but leaves the last call to the item's own commit.
func (li *leasedItem) callSuspects(
	ctx context.Context, item *plan.Item, p portion, ranges tracker.Ranges, last *commit,
) (portion, *plan.Halt) {
	li.log(ctx, slog.LevelWarn, "an item has lost its worker twice; running it alone, a record at a time",
		"records", len(p.calls))
	for crashes := li.lease.Crashes; !li.stopped(ctx); crashes = 0 {
		next, others := p.take(li.suspectsAtOnce(p), item.Undo)
		c := li.newCommit()
		if len(others.calls) == 0 {
			c = last
		}
		if crashes >= poisonAfter {
			c.deadReason = string(CodePoison)
			next.fill(outcome.Outcome{
				State: outcome.Dead, Message: fmt.Sprintf("the worker died %d times while it ran this row alone", crashes),
				Facts: CodePoison.With(),
			})
		} else if stop, err := li.lease.Renew(ctx, len(next.calls) == 1); stop || err != nil {
			break
		} else if halt := li.callWhenAllowed(ctx, item, next); halt != nil || next.unsettled() > 0 {
			return p, halt
		}
		if c == last {
			break
		}
		_, farthest := next.take(len(next.calls)-1, item.Undo)
		c.Remaining = ranges.Beyond(farthest.calls[0].Record.Index, !item.Undo)
		c.add(ctx, next)
		p = others
		if !c.store() {
			break
		}
	}
	return p, nil
}

// suspectsAtOnce returns how many of a suspect item's records go into its next call. A bulk call
// that is sent again should have the same records, so blocks are split only as a last resort.
func (li *leasedItem) suspectsAtOnce(p portion) int {
	if li.lease.Losses >= suspectAfter+poisonAfter {
		return 1
	}
	first, _ := p.take(1, li.undo())
	n := 0
	for i := 0; li.step.BulkSize > 0 && i < len(p.calls); i++ {
		if li.sameBlock(p.calls[i].Record.Index, first.calls[0].Record.Index) {
			n++
		}
	}
	return max(1, n)
}
