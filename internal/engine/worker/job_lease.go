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

func lost(err error) bool { return errors.Is(err, tracker.ErrLost) || errors.Is(err, tracker.ErrGone) }

// keepLease renews the lease until release is called. The context is for the
// item's calls: it ends if the lease is lost, or must be presumed lost.
func (j *job) keepLease() (ctx context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(j.life.calling)
	stopping, stop := context.WithCancel(j.life.accepting)
	keeping, released := context.WithCancel(j.life.committing)
	j.stop = stopping.Done()
	// Most items end before their first renewal, and never start this.
	timer := time.AfterFunc(j.w.beat(), func() {
		presumed := time.AfterFunc(j.w.opts.Lease-j.w.beat(), func() { cancel(tracker.ErrLost) })
		defer presumed.Stop()
		for {
			halted, err := j.lease.Renew(keeping, false)
			if lost(err) {
				cancel(tracker.ErrLost)
				return
			}
			if err == nil {
				presumed.Reset(j.w.opts.Lease)
			}
			if halted {
				stop()
			}
			if sleep(keeping, j.w.beat()) != nil {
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

func (j *job) stopped(ctx context.Context) bool {
	select {
	case <-j.stop:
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

// end calls one of the lease's endings until Redis answers, so that an outage does
// not repeat finished work. It reports whether the lease was still held.
func (j *job) end(ending func(context.Context) (tracker.Effects, error)) bool {
	ctx := j.life.committing
	for wait := 20 * time.Millisecond; ; wait = min(2*wait, time.Second) {
		effects, err := ending(ctx)
		if err == nil {
			j.apply(effects)
			return true
		}
		if lost(err) {
			j.log(ctx, slog.LevelDebug, "the item is no longer this worker's")
			return false
		}
		if j.w.report(ctx, "store outcomes", err); sleep(ctx, wait) != nil {
			return false
		}
	}
}

func (j *job) apply(effects tracker.Effects) {
	j.w.store.Send(j.life.committing, j.spec, effects)
	if len(effects.Tasks) > 0 {
		j.w.receiver.Wake()
	}
	j.w.wakeAfter(j.life.accepting, j.spec.ID, effects.Wake)
}

// release gives the item back without spending an attempt.
func (j *job) release(delay time.Duration, halt *tracker.Halt) {
	j.end(func(ctx context.Context) (tracker.Effects, error) { return j.lease.Release(ctx, delay, false, halt) })
	j.nudge()
}

// nudge tells Client.Run that its import may have finished or paused.
func (j *job) nudge() {
	select {
	case j.w.halted <- struct{}{}:
	default:
	}
}

// halt logs a step's report of trouble, and returns the tracker's form of it.
func (j *job) halt(ctx context.Context, h *plan.Halt) *tracker.Halt {
	if h == nil {
		return nil
	}
	halt := &tracker.Halt{Kind: tracker.Hold, Reason: clip(h.Error()), After: min(h.After, 24*time.Hour)}
	level, message := slog.LevelError, "import paused"
	switch h.Kind {
	case plan.Misconfigured:
		halt.Kind = tracker.Pause
	case plan.Unavailable:
		halt.Kind, level, message = tracker.Outage, slog.LevelWarn, "import waits for its target"
	case plan.RateLimited:
		return halt
	}
	// All the items that are out meet the same trouble at once.
	j.w.halts.PeekOrAdd(j.spec.ID, &rate.Sometimes{Interval: time.Second})
	if once, ok := j.w.halts.Get(j.spec.ID); ok {
		once.Do(func() { j.log(ctx, level, message, "reason", halt.Reason) })
	}
	return halt
}
