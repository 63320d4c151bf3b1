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

const hookTimeout = 10 * time.Minute

// A hook is a call that an item makes for the import as a whole. Its failure fails the import.
type hook struct {
	name     string
	attempts int
	backoff  time.Duration
	timeout  time.Duration
	call     func(context.Context) error
}

func newHook(name string, call func(context.Context) error) hook {
	return hook{name: name, attempts: plan.DefaultAttempts, backoff: plan.DefaultBackoff, timeout: hookTimeout, call: call}
}

// errNotCalled is a hook's answer when it was asked to stop before it had begun.
var errNotCalled = errors.New("the call was not made")

// A finalError fails the import at once, and stores these outcomes.
type finalError struct {
	reason   string
	segments []outcome.Segment
}

func (e *finalError) Error() string { return e.reason }

// callHook gives a hook the care that a record gets: attempts, halts, a timeout, and
// an end if it kills its worker. Unless it reports success, the item has been dealt with.
func (li *leasedItem) callHook(ctx context.Context, h hook) bool {
	if li.lease.Crashes >= poisonAfter {
		li.fail(ctx, tracker.Ending{}, h.name+" kills its worker")
		return false
	}
	if li.suspect() {
		if _, err := li.lease.Renew(ctx, true); err != nil {
			li.release(0, nil)
			return false
		}
	}
	err := callWithin(ctx, h.timeout, h.call)
	if err == nil {
		return true
	}
	halt, halted := errors.AsType[*plan.Halt](err)
	final, isFinal := errors.AsType[*finalError](err)
	cause := wording.FirstLine(err.Error())
	switch {
	case ctx.Err() != nil || errors.Is(err, errNotCalled):
		li.release(0, nil)
	case halted:
		li.release(0, li.halt(ctx, halt))
	case isFinal:
		li.fail(ctx, tracker.Ending{Segments: final.segments}, h.name+" failed: "+cause)
	case li.lease.Attempt >= h.attempts:
		times := wording.Count(li.lease.Attempt, "time")
		li.fail(ctx, tracker.Ending{}, h.name+" failed "+times+": "+cause)
	default:
		li.log(ctx, slog.LevelWarn, h.name+" erred and will be tried again", "error", err)
		li.tryAgain(backoff(h.backoff, li.lease.Attempt), h.name+" will be tried again: "+cause)
	}
	return false
}

// tryAgain gives the item back for a later attempt.
func (li *leasedItem) tryAgain(after time.Duration, reason string) {
	why := &tracker.Halt{Kind: tracker.Hold, Reason: clip(reason)}
	li.persist(func(ctx context.Context) (tracker.Effects, error) { return li.lease.Release(ctx, after, true, why) })
}

// callWithin returns when fn does, or at the timeout even if fn ignores it.
func callWithin(ctx context.Context, timeout time.Duration, fn func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timed out after %s", timeout))
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- plan.Recover(func() error { return fn(ctx) }) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
