package worker

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/rowstep/rowstep/internal/engine/barrier"
	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
)

// A step that runs once is called on its open item, for a record that stands in for the
// import. That record has a log of outcomes like any other, on a page of its own.

// runOnce makes the call, and ends the open item with its outcome for all rows.
func (li *leasedItem) runOnce(ctx context.Context, s *tracker.Snapshot, opening *barrier.Opening) error {
	pages, err := li.tracker().OutcomesOf(ctx, li.spec, li.spec.StandIn()/record.PageSize)
	if err != nil {
		return err
	}
	item := li.standInItem(ctx, pages[0], s.Undo)
	origin := outcome.Origin{Pass: s.Pass, Step: li.stepIndex, Undo: s.Undo, Attempt: li.lease.Attempt}
	result := &item.Outcomes[0]
	ownLog := func() []outcome.Segment {
		writer := outcome.Writer{Origin: origin}
		writer.Origin.At = time.Now()
		writer.Add(li.spec.StandIn(), 1, result)
		return writer.Segments()
	}

	if skipped := li.skipOnce(item, pages[0].Track(li.spec.StandIn())); skipped != nil {
		*result = *skipped
	} else {
		call := func(ctx context.Context) error {
			if removed := li.lease.OutdatedBy; removed != "" && li.step.Retires && !s.Undo {
				return &finalError{reason: "the later import " + removed + " is no longer kept, so its rows could be retired"}
			}
			if stop, err := li.lease.BeginOnce(ctx); stop || err != nil {
				return errNotCalled
			}
			err := li.runner(s.Undo)(ctx, item)
			switch {
			case result.State.Passed():
				return nil
			case result.State == outcome.Rejected:
				return &finalError{reason: result.Message, segments: ownLog()}
			case result.State == outcome.Erred:
				return errors.New(result.Message)
			}
			return cmp.Or(err, errNotCalled)
		}
		// The runner enforces the step's timeout.
		limits := hook{attempts: li.step.Attempts, backoff: li.step.Backoff, timeout: li.step.Timeout + hookTimeout}
		limits.name = "step " + li.step.Name
		limits.call = call
		if !li.callHook(ctx, limits) {
			return nil
		}
		opening.Batch.Segments = append(opening.Batch.Segments, ownLog()...)
	}
	origin.At = time.Now()
	if err := opening.SettleAll(li.life.committing, li.tracker(), origin, result); err != nil {
		return err
	}
	li.start(ctx, s, opening.Batch)
	return nil
}

func (li *leasedItem) standInItem(ctx context.Context, page *outcome.Page, undo bool) *plan.Item {
	item := li.newPlanItem(ctx, undo)
	item.Budget = 0
	history := li.eventsOfStep(page, li.spec.StandIn())
	item.History = func(*plan.Call) []*outcome.Event { return history }
	if li.step.Retires {
		item.Named = li.namedRecords(ctx, item)
	}
	call := plan.Call{Item: item, Record: li.imp.StandIn(), Earlier: li.earlier(page.Track(li.spec.StandIn()), undo)}
	for _, event := range history {
		call.Applied = call.Applied || !event.Undo && event.State == outcome.Succeeded
		if event.Undo == undo {
			call.Rejections++ // each pass makes a new call, which needs a new idempotency key
		}
	}
	item.Calls = []plan.Call{call}
	item.Outcomes = make([]outcome.Outcome, 1)
	return item
}

// skipOnce returns the outcome of a call that is not to be made, or nil.
func (li *leasedItem) skipOnce(item *plan.Item, track outcome.Track) *outcome.Outcome {
	skipped := &outcome.Outcome{State: outcome.Skipped}
	if !item.Undo {
		// Like setup, it could wipe a table for the sake of a file that brings nothing.
		if li.spec.Rows == li.spec.Invalid && !li.step.Retires {
			return skipped
		}
		return li.cannotRun(false)
	}
	applied := item.Calls[0].Applied
	undone := track.Undo != nil && track.Undo[li.stepIndex] != nil && track.Undo[li.stepIndex].State.Passed()
	if undone || !applied && li.step.Purge == nil {
		return skipped
	}
	return li.cannotRun(true)
}
