package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/rowstep/rowstep/internal/engine"
	"github.com/rowstep/rowstep/internal/engine/barrier"
	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/wording"
)

const hookTimeout = 10 * time.Minute

// between reads the import for an item that runs between batches.
func (j *job) between(ctx context.Context) (*tracker.Snapshot, barrier.Threshold, error) {
	s, err := j.w.store.Tracker.Snapshot(ctx, j.spec.ID)
	if err != nil {
		return nil, barrier.Threshold{}, err
	}
	limit, err := barrier.ParseThreshold(j.lease.MaxErrors)
	return s, limit, err
}

// open passes the barrier before a step.
func (j *job) open(ctx context.Context) error {
	s, limit, err := j.between(ctx)
	if err != nil {
		return err
	}
	batch, err := barrier.Open(ctx, j.w.store.Tracker, s, j.index, limit)
	if err != nil {
		return err
	}
	if setup := j.imp.Plan.Setup; setup != nil && !j.lease.Prepared && batch.Fail == "" {
		if !j.hook(ctx, "setup", func(ctx context.Context) error { return setup(ctx, j.imp) }) {
			return nil
		}
	}
	j.shape(batch)
	batch.Extra = engine.WithTrace(ctx, j.envelope.Metadata.Extra)
	if !j.end(func(ctx context.Context) (tracker.Effects, error) { return j.lease.Open(ctx, batch) }) {
		return nil
	}
	j.w.metrics.count(j, "blocked", batch.Counts.Blocked)
	if batch.Fail != "" {
		j.log(ctx, slog.LevelError, "import failed", "reason", batch.Fail)
		j.nudge()
	} else {
		j.log(ctx, slog.LevelInfo, "step opened", "pass", s.Pass, "undo", s.Undo)
	}
	return nil
}

// finish passes the barrier after the last step.
func (j *job) finish(ctx context.Context) error {
	s, limit, err := j.between(ctx)
	if err != nil {
		return err
	}
	n := plan.Counts{Rows: j.spec.Rows, Succeeded: s.Counts.Succeeded, Failed: s.Counts.Failed, Blocked: s.Counts.Blocked, Dead: s.Counts.Dead}
	if reason := limit.Check(n.Failed+n.Blocked+n.Dead, n.Rows); reason != "" && !s.Undo {
		j.fail(ctx, reason)
		return nil
	}
	if finish := j.imp.Plan.Finish; finish != nil && !s.Undo && !j.spec.DryRun {
		if !j.hook(ctx, "the finish hook", func(ctx context.Context) error { return finish(ctx, j.imp, n) }) {
			return nil
		}
	}
	if j.endImport("") {
		j.log(ctx, slog.LevelInfo, "import finished", "rows", n.Rows, "succeeded", n.Succeeded,
			"failed", n.Failed, "blocked", n.Blocked, "dead", n.Dead, "reverted", s.Counts.Reverted)
	}
	return nil
}

// purge removes a deleted or expired import from its steps' ledgers, then from Redis.
func (j *job) purge(ctx context.Context) {
	purged := j.hook(ctx, "purging the ledger", func(ctx context.Context) error {
		for _, step := range j.imp.Plan.Steps {
			if step.Purge == nil {
				continue
			}
			if err := step.Purge(ctx, j.imp); err != nil {
				return errors.New(err.Error()) // not a halt: an import that is gone cannot wait or pause
			}
		}
		return nil
	})
	if purged {
		j.endImport("")
		j.w.report(ctx, "update the index", j.w.store.Forget(ctx, j.spec.ID))
	}
}

func (j *job) endImport(failure string) bool {
	defer j.nudge()
	return j.end(func(ctx context.Context) (tracker.Effects, error) { return j.lease.Finish(ctx, failure) })
}

func (j *job) fail(ctx context.Context, reason string) {
	j.log(ctx, slog.LevelError, "import failed", "reason", reason)
	j.endImport(clip(reason))
}

// hook calls an importer's hook with the care that a record gets: attempts,
// halts, a timeout, and an end if it kills its worker. Unless it reports
// success, the item has been dealt with.
func (j *job) hook(ctx context.Context, name string, fn func(context.Context) error) bool {
	if j.lease.Crashes >= poisonAfter {
		j.fail(ctx, name+" kills its worker")
		return false
	}
	if j.suspect() {
		if _, err := j.lease.Renew(ctx, true); err != nil {
			j.release(0, nil)
			return false
		}
	}
	err := callWithin(ctx, hookTimeout, fn)
	halt, halted := errors.AsType[*plan.Halt](err)
	switch {
	case err == nil:
		return true
	case ctx.Err() != nil:
		j.release(0, nil)
	case halted:
		j.release(0, j.halt(ctx, halt))
	case j.lease.Attempt >= plan.DefaultAttempts:
		j.fail(ctx, fmt.Sprintf("%s failed %d times: %s", name, j.lease.Attempt, wording.FirstLine(err.Error())))
	default:
		j.log(ctx, slog.LevelWarn, name+" erred and will be tried again", "error", err)
		why := &tracker.Halt{Kind: tracker.Hold, Reason: clip(name + " will be tried again: " + wording.FirstLine(err.Error()))}
		j.end(func(ctx context.Context) (tracker.Effects, error) {
			return j.lease.Release(ctx, backoff(plan.DefaultBackoff, j.lease.Attempt), true, why)
		})
	}
	return false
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
