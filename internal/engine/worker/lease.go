package worker

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/plan"
)

func lost(err error) bool {
	return errors.Is(err, tracker.ErrLost) || errors.Is(err, tracker.ErrGone) || errors.Is(err, tracker.ErrElsewhere)
}

// keepLease renews the lease until release is called. The context is for the
// item's calls: it ends if the lease is lost, or must be presumed lost.
func (li *leasedItem) keepLease() (ctx context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(li.life.calling)
	stopping, stop := context.WithCancel(li.life.accepting)
	keeping, released := context.WithCancel(li.life.committing)
	li.stop = stopping.Done()
	// Most items end before their first renewal, and never start this.
	timer := time.AfterFunc(li.worker.beat(), func() {
		presumed := time.AfterFunc(li.worker.opts.Lease-li.worker.beat(), func() { cancel(tracker.ErrLost) })
		defer presumed.Stop()
		for {
			halted, err := li.lease.Renew(keeping, false)
			if lost(err) {
				cancel(tracker.ErrLost)
				return
			}
			if err == nil {
				presumed.Reset(li.worker.opts.Lease)
			}
			if halted {
				stop()
			}
			if sleep(keeping, li.worker.beat()) != nil {
				return
			}
		}
	})
	return ctx, func() {
		timer.Stop()
		released()
		stop()
		cancel(nil)
	}
}

func (li *leasedItem) stopped(ctx context.Context) bool {
	select {
	case <-li.stop:
		return true
	default:
		return ctx.Err() != nil
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

// persist makes one of the lease's calls until Redis answers, so that an outage does
// not repeat finished work. It reports whether the call took effect.
func (li *leasedItem) persist(call func(context.Context) (tracker.Effects, error)) bool {
	ctx := li.life.committing
	for wait := 20 * time.Millisecond; ; wait = min(2*wait, time.Second) {
		effects, err := call(ctx)
		if err == nil {
			li.apply(effects)
			return true
		}
		if lost(err) {
			li.log(ctx, slog.LevelDebug, "the item is no longer this worker's")
			return false
		}
		if !tracker.Transient(err) {
			li.pauseFor(ctx, err)
			return false
		}
		li.worker.report(ctx, "store outcomes", err)
		if sleep(ctx, wait) != nil {
			return false
		}
	}
}

// pauseFor pauses the import for an error of the store that no repetition will mend.
// If the store refuses that too, the lease runs out.
func (li *leasedItem) pauseFor(ctx context.Context, refusal error) {
	reason := clip("the store refused to record the work: " + refusal.Error())
	li.log(ctx, slog.LevelError, "import paused", "reason", reason)
	effects, err := li.lease.Release(ctx, 0, false, &tracker.Halt{Kind: tracker.Pause, Reason: reason})
	if err != nil {
		effects, _ = li.tracker().Control(ctx, li.spec.ID, tracker.ActionPause, reason)
	}
	li.apply(effects)
	li.nudge()
}

func (li *leasedItem) apply(effects tracker.Effects) {
	wake := li.worker.store.Apply(li.life.committing, li.spec, effects)
	if len(effects.Tasks) > 0 || effects.Line != "" {
		li.worker.receiver.Wake()
	}
	li.worker.wakeAfter(li.life.accepting, li.spec.ID, wake)
}

// release gives the item back without spending an attempt.
func (li *leasedItem) release(delay time.Duration, halt *tracker.Halt) {
	li.persist(func(ctx context.Context) (tracker.Effects, error) { return li.lease.Release(ctx, delay, false, halt) })
	li.nudge()
}

// nudge tells Client.Run that its import may have finished or paused.
func (li *leasedItem) nudge() {
	select {
	case li.worker.halted <- struct{}{}:
	default:
	}
}

// halt logs a step's report of trouble, and returns the tracker's form of it.
func (li *leasedItem) halt(ctx context.Context, h *plan.Halt) *tracker.Halt {
	if h == nil {
		return nil
	}
	halt := &tracker.Halt{Kind: tracker.Hold, Reason: clip(h.Error()), After: min(h.After, 24*time.Hour)}
	level, message := slog.LevelError, "import paused"
	switch h.Kind {
	case plan.Misconfigured:
		halt.Kind = tracker.Pause
	case plan.Unavailable:
		halt.Kind = tracker.Outage
		level, message = slog.LevelWarn, "import waits for its target"
	case plan.RateLimited:
		return halt
	}
	// All the items that are out meet the same trouble at once.
	li.worker.halts.PeekOrAdd(li.spec.ID, &rate.Sometimes{Interval: time.Second})
	if once, ok := li.worker.halts.Get(li.spec.ID); ok {
		once.Do(func() { li.log(ctx, level, message, "reason", halt.Reason) })
	}
	return halt
}
