package worker

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/wording"
)

// The codes of dead letters that no error of a step has made.
const (
	CodeExpired wording.Code = "expired"
	CodePoison  wording.Code = "poison"
)

// runRows runs a step, or its undo, for an item's records, and commits them.
func (li *leasedItem) runRows(ctx context.Context) error {
	item, c, began := li.newPlanItem(ctx, li.undo()), li.newCommit(), time.Now()
	_, rest := tracker.Ranges(li.envelope.Body.Ranges).Split(li.lease.Settled)
	loader, err := li.newLoader(ctx, item, rest)
	if err != nil {
		return err
	}
	p := li.takePortion()
	var halt *plan.Halt
	var worked time.Duration
	for more := len(rest) > 0; more; {
		after, err := loader.load(ctx, rest, &p)
		if err == nil {
			err = li.settleUncalled(ctx, p, c)
		}
		if err != nil && c.settled == 0 {
			return err
		} else if err != nil {
			break // the next holder of these records reports it
		}
		callsBegan := time.Now()
		p, halt = li.callAll(ctx, item, p, rest, c)
		worked += time.Since(callsBegan)
		c.add(ctx, p)
		rest = after
		inBudget := item.Budget == 0 || time.Since(began) <= item.Budget
		more = li.paged() && len(rest) > 0 && halt == nil && len(c.Rest) == 0 && inBudget
		if c.failures > 0 {
			p = portion{} // a call that timed out may still be using its memory
		}
	}
	if halt == nil && ctx.Err() == nil {
		li.passOn(p)
	}
	c.CutOff = ctx.Err() != nil && len(c.Rest) > 0
	c.Rest = c.Rest.Join(rest)

	elapsed := time.Since(began)
	li.worker.metrics.stepTime.WithLabelValues(li.spec.Importer, li.step.Name).Observe(elapsed.Seconds())
	if c.settled > 0 && li.lease.Attempt == 1 && !li.suspect() {
		c.Size, c.Least = li.nextSize(measure{
			records: c.settled, bytesEach: loader.bytesEach(),
			worked: cmp.Or(item.Worked, worked), overhead: item.Overhead,
		})
		if item.RoundTrip > 0 {
			li.worker.costs.toTargets.Store(li.imp.Plan, item.RoundTrip)
		}
		c.Limit = li.itemLimit(c.Size, loader.bytesEach())
	}
	c.Halt = li.halt(ctx, halt)
	c.store()
	if halt != nil {
		li.nudge()
	}
	return nil
}

// settleUncalled gives their outcomes to the records that the step must not be called for.
func (li *leasedItem) settleUncalled(ctx context.Context, p portion, c *commit) error {
	if li.undo() {
		for i, track := range p.tracks {
			if done := track.Forward[li.stepIndex]; done != nil && done.State == outcome.Skipped {
				p.outcomes[i].State = outcome.Skipped
			}
		}
	}
	if skipped := li.cannotRun(li.undo()); skipped != nil {
		p.fill(*skipped)
		return nil
	}
	// Expiry keeps stale rows out. Taking rows back is never too late.
	if expiry := li.imp.Plan.Expiry; expiry > 0 && li.lease.Age() > expiry && !li.undo() {
		c.deadReason = string(CodeExpired)
		p.fill(outcome.Outcome{
			State: outcome.Dead, Message: fmt.Sprintf("expired: not done within %s", expiry),
			Facts: CodeExpired.With("expiry", expiry.String()),
		})
		return nil
	}
	return li.failSuperseded(ctx, p)
}

// cannotRun returns the outcome of all records if the step has nothing to call, or else nil.
func (li *leasedItem) cannotRun(undo bool) *outcome.Outcome {
	switch {
	case li.spec.DryRun && !li.step.DryRun:
		return &outcome.Outcome{State: outcome.Skipped, Notes: []string{"not run in a dry run"}}
	case undo && li.step.Undo == nil:
		return &outcome.Outcome{State: outcome.Skipped, Notes: []string{outcome.NoUndo}}
	}
	return nil
}

func (li *leasedItem) newPlanItem(ctx context.Context, undo bool) *plan.Item {
	item := &plan.Item{
		Import: li.imp, Step: li.step, Pass: li.envelope.Body.Pass, Undo: undo, Cascade: li.lease.Cascade,
		Attempt: li.lease.Attempt, Lease: li.worker.opts.Lease, Stop: li.stop, Pace: li.pace,
		File: li.validRecords(ctx),
		Held: func(ctx context.Context) error {
			_, err := li.lease.Renew(ctx, false)
			return err
		},
	}
	if li.step.ItemSize == 0 && !li.spec.DryRun {
		item.Budget = 2 * li.targetWork()
	}
	return item
}
