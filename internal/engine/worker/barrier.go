package worker

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/rowstep/rowstep/internal/engine"
	"github.com/rowstep/rowstep/internal/engine/barrier"
	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
)

// atBarrier reads the import for an item that runs between batches.
func (li *leasedItem) atBarrier(ctx context.Context) (*tracker.Snapshot, barrier.Threshold, error) {
	s, err := li.tracker().Snapshot(ctx, li.spec.ID)
	if err != nil {
		return nil, barrier.Threshold{}, err
	}
	if s.Damaged {
		return nil, barrier.Threshold{}, tracker.ErrEvicted
	}
	limit, err := barrier.ParseThreshold(li.lease.MaxErrors)
	return s, limit, err
}

// open passes the barrier before a step, or before its next round.
func (li *leasedItem) open(ctx context.Context) error {
	s, limit, err := li.atBarrier(ctx)
	if err != nil {
		return err
	}
	rounds, err := li.rounds(ctx)
	if err != nil {
		return err
	}
	if round := li.envelope.Body.Round; round > 0 {
		batch, err := rounds.Open(ctx, li.tracker(), s, li.stepIndex, round, li.lease.ErrorsSeen)
		if err == nil {
			li.start(ctx, s, batch)
		}
		return err
	}

	opening, err := barrier.Open(ctx, li.tracker(), s, li.stepIndex, limit)
	if err != nil {
		return err
	}
	switch {
	case opening.Batch.Fail != "":
	case !s.Undo && opening.HasWork() && !li.setUp(ctx):
		return nil
	case li.step.Once:
		return li.runOnce(ctx, s, opening)
	case rounds != nil:
		opening.TakeFirstRound(rounds)
	default:
		opening.TakeAll()
	}
	li.start(ctx, s, opening.Batch)
	return nil
}

// rounds returns the order of the item's step, or nil if it has none.
func (li *leasedItem) rounds(ctx context.Context) (*barrier.Rounds, error) {
	if !li.spec.Steps[li.stepIndex].Ordered {
		return nil, nil
	}
	return li.worker.rounds.get(li.spec.ID, func() (*barrier.Rounds, int, error) {
		rounds, err := barrier.ReadRounds(ctx, li.tracker(), li.spec)
		return rounds, 8*li.spec.Records + 12*li.spec.Links, err
	})
}

// setUp runs the importer's setup unless it has run. It reports whether the item may go on.
func (li *leasedItem) setUp(ctx context.Context) bool {
	setup := li.imp.Plan.Setup
	if setup == nil || li.lease.Prepared {
		return true
	}
	if !li.callHook(ctx, newHook("setup", func(ctx context.Context) error { return setup(ctx, li.imp) })) {
		return false
	}
	return li.persist(func(ctx context.Context) (tracker.Effects, error) {
		return li.lease.Prepare(ctx, li.imp.SetupChangedRows)
	})
}

// start ends an open item with its batch.
func (li *leasedItem) start(ctx context.Context, s *tracker.Snapshot, batch *tracker.Batch) {
	li.shape(batch)
	batch.Extra = engine.WithTrace(ctx, li.envelope.Metadata.Extra)
	if !li.persist(func(ctx context.Context) (tracker.Effects, error) { return li.lease.Open(ctx, batch) }) {
		return
	}
	li.worker.metrics.count(li, "blocked", batch.Counts.Blocked)
	switch {
	case batch.Fail != "":
		li.log(ctx, slog.LevelError, "import failed", "reason", batch.Fail)
		li.nudge()
	case !batch.Continues:
		li.log(ctx, slog.LevelInfo, "step opened", "pass", s.Pass, "undo", s.Undo)
	}
}

// finish passes the barrier after the last step.
func (li *leasedItem) finish(ctx context.Context) error {
	s, limit, err := li.atBarrier(ctx)
	if err != nil {
		return err
	}
	if li.lease.Requeues > 0 {
		return li.requeue(ctx, s)
	}
	ending := tracker.Ending{Counts: tracker.NewCounts(len(li.spec.Steps))}
	if li.spec.Format == 1 { // the release that began the pass counted effects otherwise
		recount, _, err := barrier.Amend(ctx, li.tracker(), s, barrier.Change{})
		if err != nil {
			return err
		}
		ending.Counts = recount.Counts
	}
	counts := countsOf(s)
	if s.Undo {
		if !li.afterRevert(ctx, &ending.Counts) {
			return nil
		}
	} else if reason := limit.Check(s.Errors(), counts.Rows); reason != "" {
		li.fail(ctx, ending, reason)
		return nil
	} else if finish := li.imp.Plan.Finish; finish != nil && !li.spec.DryRun {
		call := func(ctx context.Context) error { return finish(ctx, li.imp, counts) }
		if !li.callHook(ctx, newHook("the finish hook", call)) {
			return nil
		}
	}
	if li.endPass(ending) {
		li.log(ctx, slog.LevelInfo, "import finished", "rows", counts.Rows, "succeeded", counts.Succeeded,
			"failed", counts.Failed, "blocked", counts.Blocked, "dead", counts.Dead, "reverted", s.Counts.Reverted)
	}
	return nil
}

func countsOf(s *tracker.Snapshot) plan.Counts {
	n := &s.Counts
	return plan.Counts{Rows: s.Spec.Rows, Succeeded: n.Succeeded, Failed: n.Failed, Blocked: n.Blocked, Dead: n.Dead}
}

// requeue ends the pass with a new one, over the dead letters that were requeued while it ran.
func (li *leasedItem) requeue(ctx context.Context, s *tracker.Snapshot) error {
	records, err := li.tracker().Requeued(ctx, li.spec.ID)
	if err != nil {
		return err
	}
	amendment, _, err := barrier.Amend(ctx, li.tracker(), s, barrier.Requeue(s.Undo, records))
	if err != nil {
		return err
	}
	li.endPass(tracker.Ending{Segments: amendment.Segments, Counts: amendment.Counts, Restart: true})
	return nil
}

// afterRevert has the steps, last first, remove what belongs to the import as a whole.
// It reports whether the item may go on.
func (li *leasedItem) afterRevert(ctx context.Context, counts *tracker.Counts) bool {
	for i, stored := range slices.Backward(li.spec.Steps) {
		step := li.imp.Plan.Step(stored.Name)
		if step == nil || step.AfterRevert == nil {
			continue
		}
		var amounts []outcome.Amount
		call := func(ctx context.Context) (err error) {
			if err := li.imp.Bind(li.spec.Layout); err != nil {
				return err
			}
			amounts, err = step.AfterRevert(ctx, li.imp, li.envelope.Body.Pass)
			return err
		}
		if !li.callHook(ctx, newHook("the clean-up after step "+step.Name, call)) {
			return false
		}
		counts.Steps[i].AddAmounts(amounts)
	}
	return true
}

// purge removes a deleted or expired import from its steps' ledgers, then from Redis.
func (li *leasedItem) purge(ctx context.Context) {
	call := func(ctx context.Context) error {
		if err := li.outdateEarlier(ctx); err != nil {
			return err
		}
		if err := PurgeLedgers(ctx, li.imp); err != nil {
			return errors.New(err.Error()) // not a halt: an import that is gone cannot wait or pause
		}
		return nil
	}
	if li.callHook(ctx, newHook("purging the ledger", call)) {
		li.endPass(tracker.Ending{})
		li.worker.report(ctx, "update the index", li.worker.store.Forget(ctx, li.spec.ID))
	}
}

// PurgeLedgers removes what the steps keep about an import outside the store.
func PurgeLedgers(ctx context.Context, imp *plan.Import) error {
	for _, step := range imp.Plan.Steps {
		if step.Purge == nil {
			continue
		}
		if err := step.Purge(ctx, imp); err != nil {
			return err
		}
	}
	return nil
}

func (li *leasedItem) endPass(ending tracker.Ending) bool {
	defer li.nudge()
	return li.persist(func(ctx context.Context) (tracker.Effects, error) { return li.lease.Finish(ctx, ending) })
}

func (li *leasedItem) fail(ctx context.Context, ending tracker.Ending, reason string) {
	li.log(ctx, slog.LevelError, "import failed", "reason", reason)
	ending.Fail = clip(reason)
	li.endPass(ending)
}
