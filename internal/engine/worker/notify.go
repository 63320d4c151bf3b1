package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/wording"
)

const (
	noticeTimeout = time.Minute
	// A notice is given up when it is that old, or has lost that many workers.
	noticePatience = 24 * time.Hour
	noticeLosses   = 20
)

// notify tells one listener of one change of state.
func (li *leasedItem) notify(ctx context.Context) {
	defer li.nudge()
	err := li.tell(ctx)
	_, rejected := errors.AsType[*plan.Rejection](err)
	givenUp := ""
	switch {
	case err == nil:
	case ctx.Err() != nil:
		li.release(0, nil)
		return
	case rejected || li.lease.Now.Sub(li.lease.Announced.Now) > noticePatience:
		li.log(ctx, slog.LevelError, "a notification was given up", "error", err)
		givenUp = clip("given up: " + wording.FirstLine(err.Error()))
	default:
		li.log(ctx, slog.LevelWarn, "a notification failed and will be tried again", "error", err)
		wait := backoff(plan.DefaultBackoff, li.lease.Attempt)
		if halt, ok := errors.AsType[*plan.Halt](err); ok {
			wait = max(wait, min(halt.After, time.Hour))
		}
		li.tryAgain(wait, wording.FirstLine(err.Error()))
		return
	}
	li.persist(func(ctx context.Context) (tracker.Effects, error) { return li.lease.Told(ctx, givenUp) })
}

func (li *leasedItem) tell(ctx context.Context) error {
	listeners, s := li.imp.Plan.Listeners, li.lease.Announced
	event := eventOf(s)
	if li.lease.Listener >= len(listeners) || !listeners[li.lease.Listener].Hears(event) {
		return nil
	}
	if li.lease.Fence-li.lease.Attempt >= noticeLosses {
		return &plan.Rejection{Message: "the listener keeps ending its worker"}
	}
	status, reason := li.worker.opts.Describe(s)
	notice := &plan.Notice{
		Event: event, Import: li.imp, Counts: countsOf(s), Reason: reason, Text: noticeText(s, reason), Status: status,
		Key: fmt.Sprintf("%s-%d-%d", li.spec.ID, li.lease.Notice, li.lease.Listener),
	}
	return callWithin(ctx, noticeTimeout, func(ctx context.Context) error {
		return listeners[li.lease.Listener].Tell(ctx, notice)
	})
}

func eventOf(s *tracker.Snapshot) plan.Event {
	if s.State == tracker.Completed && s.Errors() > 0 {
		return plan.RowsFailed
	}
	return plan.Event(s.State)
}

// noticeText says in one line what has become of an import.
func noticeText(s *tracker.Snapshot, reason string) string {
	text := fmt.Sprintf("Import %s (%s)", s.Spec.ID, s.Spec.Importer)
	if s.Spec.File != "" {
		text = fmt.Sprintf("Import %s (%s, %s)", s.Spec.ID, s.Spec.Importer, s.Spec.File)
	}
	if s.Undo && s.State != tracker.Reverted {
		text += ": revert"
	}
	n := &s.Counts
	pending := s.Spec.Rows - n.Succeeded - n.Reverted - s.Errors()
	parts := []string{wording.Count(s.Spec.Rows, "row")}
	for _, count := range []outcome.Amount{
		{Name: "succeeded", N: n.Succeeded}, {Name: "reverted", N: n.Reverted}, {Name: "failed", N: n.Failed},
		{Name: "blocked", N: n.Blocked}, {Name: "dead", N: n.Dead}, {Name: "pending", N: pending},
	} {
		if count.N > 0 {
			parts = append(parts, wording.Number(count.N)+" "+count.Name)
		}
	}
	text += " " + string(s.State) + ": " + strings.Join(parts, ", ")
	if reason != "" {
		text += "; " + reason
	}
	return strings.Join(strings.Fields(text), " ")
}
