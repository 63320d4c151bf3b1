package sqlrun

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/ledger"
)

const (
	// maxTries bounds the transactions that an item starts without getting further.
	maxTries = 4
	// turnsAfterDeadlock is how long a step's transactions run one after another once
	// two have deadlocked, which takes a server about a second to notice.
	turnsAfterDeadlock = 30 * time.Second
)

// errStartOver says that a record's failure took the transaction with it. The
// failure stands, and the other records run again.
var errStartOver = errors.New("a row's failure ended the transaction")

// runner is the [plan.Runner] of a step or of its undo.
type runner struct {
	db *DB
	// work gives outcomes to the calls that have none, in the order of itemRun.todo, and
	// may stop early. It leaves no write of a call that did not succeed.
	work func(context.Context, *itemRun) error
	// lends means that the user's code gets the transaction.
	lends bool
	// trips is about how many round trips work takes, however many records it has.
	trips int

	passed         importFlag
	doubted        importFlag   // an error could not be told to be a record's or the statement's
	takeTurnsUntil atomic.Int64 // in Unix nanoseconds
	roundTrip      atomic.Int64 // the shortest seen lately, as a time.Duration
}

func (r *runner) run(ctx context.Context, it *plan.Item) error {
	if it.Step.Once {
		return r.runOnce(ctx, it)
	}
	return r.runRecords(ctx, it)
}

// runRecords works through an item in one transaction, or in several if one would have too many savepoints.
func (r *runner) runRecords(ctx context.Context, it *plan.Item) error {
	run := newItemRun(r, it)
	transact := r.commit
	if it.Import.DryRun != nil {
		transact = r.rehearse
	}
	for tries := 0; ; {
		err := transact(ctx, run)
		switch {
		case err == nil:
			run.keepOutcomes()
			if run.crowded && run.halt == nil && !run.overdue() {
				continue
			}
			r.reportTimes(run)
			return run.halt
		case errors.Is(err, errStartOver) && ctx.Err() == nil:
			run.forget(outcome.State.Passed)
			continue
		}
		run.forget(func(outcome.State) bool { return true })
		if errors.Is(err, dialect.ErrStopped) {
			return nil
		}
		if dialect.Classify(err).Class == dialect.Doubtful && !r.doubted.in(it.Import) {
			r.doubted.note(it.Import) // records of other items may be about to pass the statement
			return &plan.Halt{Kind: plan.Unavailable, Err: err}
		}
		tries++
		if !r.mayStartAgain(err) || tries == maxTries || ctx.Err() != nil {
			return asHalt(err)
		}
	}
}

func (r *runner) mayStartAgain(err error) bool {
	class := dialect.Classify(err).Class
	if class == dialect.Deadlocked {
		r.takeTurnsUntil.Store(time.Now().Add(turnsAfterDeadlock).UnixNano())
	}
	return class == dialect.Deadlocked || class == dialect.Stale || errors.Is(err, ledger.ErrOvertaken)
}

// reportTimes tells the engine the cost of an item from the cost of its records, so that a
// distant database, a slow disk or a table with no index gets large items.
func (r *runner) reportTimes(run *itemRun) {
	trip := time.Duration(r.roundTrip.Load())
	fixed := trip*time.Duration(r.trips) + run.scanning
	run.RoundTrip = trip
	run.Overhead = trip + fixed + run.closing
	run.Worked = run.Overhead + max(run.working-fixed, run.working/16, time.Microsecond)
}

// noteRoundTrip keeps the shortest time, since the others include waiting, but lets it drift up.
func (r *runner) noteRoundTrip(took time.Duration) time.Duration {
	if known := time.Duration(r.roundTrip.Load()); known > 0 {
		took = min(took, known+known/8)
	}
	r.roundTrip.Store(int64(took))
	return took
}

func (r *runner) options(run *itemRun) dialect.Options {
	opts := dialect.Options{
		Lease: run.Lease, Timeout: run.Step.Timeout, Stop: run.Stop, Lend: r.lends, Schema: run.Step.Once,
		Catalog: run.Import.ID + " " + strconv.Itoa(run.Pass),
	}
	if time.Now().UnixNano() < r.takeTurnsUntil.Load() {
		opts.Turns = []string{"step " + run.Import.Plan.Name + " " + run.Step.Name}
	}
	return opts
}

// commit runs one transaction, with its ledger entries.
func (r *runner) commit(ctx context.Context, run *itemRun) error {
	if err := r.db.ensureLedger(ctx, run.Import.Plan, run.Stop); err != nil {
		return err
	}
	var workEnded time.Time
	err := r.db.transact(ctx, run.Import, r.options(run), func(tx *dialect.Tx) error {
		run.begin(tx)
		asked := time.Now()
		view := ledger.Open(ctx, tx, run.Import, run.Step.Name, run.Pass, run.openRecords())
		if err := r.db.awaitLedger(ctx, tx); err != nil {
			return err
		}
		run.roundTrip = r.noteRoundTrip(time.Since(asked))
		if err := r.learnOfPasses(ctx, run, view); err != nil {
			return err
		}
		if err := r.workThrough(ctx, run, view); err != nil {
			return err
		}
		workEnded = time.Now()
		view.Lock(ctx)
		if err := tx.Flush(ctx); err != nil {
			return err
		}
		// Whoever has the item after this moment needs the lock, so sees our entries.
		if err := run.confirmLease(ctx); err != nil {
			return err
		}
		return run.enter(ctx, view)
	})
	run.closing = time.Since(workEnded)
	return err
}

// learnOfPasses settles a doubt by the ledger, which also knows the records that other workers have written.
func (r *runner) learnOfPasses(ctx context.Context, run *itemRun, view *ledger.View) error {
	if run.Undo || !r.doubted.in(run.Import) || r.passed.in(run.Import) {
		return nil
	}
	applied, _, err := view.Progress(ctx, time.Now())
	if applied > 0 {
		r.passed.note(run.Import)
	}
	return err
}

// workThrough does what the ledger leaves to do. It repeats the rejected undos
// while that helps, since what stood in their way may have been another record.
func (r *runner) workThrough(ctx context.Context, run *itemRun, view *ledger.View) error {
	for rejectedBefore := len(run.Calls); ; {
		if err := run.recall(ctx, view); err != nil {
			return err
		}
		if err := run.timed(ctx, r.work); err != nil || !run.Undo {
			return err
		}
		rejected := len(run.inState(outcome.Rejected))
		if rejected == 0 || rejected >= rejectedBefore || run.overdue() || run.crowded || run.halt != nil {
			return nil
		}
		rejectedBefore = rejected
		run.forget(func(s outcome.State) bool { return s == outcome.Rejected })
	}
}

// recall settles the calls that the ledger shows to need no work, and readies the
// others for an undo.
func (run *itemRun) recall(ctx context.Context, view *ledger.View) error {
	entries, err := view.Entries(ctx)
	if err != nil {
		return err
	}
	for _, i := range run.open {
		call := &run.Calls[i]
		switch state := view.State(call.Record.Index); {
		case !run.Undo && state == ledger.Applied:
			run.Outcomes[i] = entries[call.Record.Index].Outcome
		case !run.Undo:
		case state == ledger.Undone:
			run.Outcomes[i] = outcome.Outcome{State: outcome.Succeeded}
		case state == ledger.Absent && call.Applied:
			run.Outcomes[i] = call.Outcome(notInLedger())
		case state == ledger.Absent:
			run.Outcomes[i] = outcome.Outcome{State: outcome.Skipped}
		case run.Outcomes[i].State == outcome.None:
			entry := entries[call.Record.Index]
			run.images[i] = entry.Image
			restoreOutputs(call, &entry.Outcome)
		}
	}
	return nil
}

// restoreOutputs gives an undo the outputs of its step, which the tracker may never have heard of.
func restoreOutputs(call *plan.Call, applied *outcome.Outcome) {
	call.Draft = *applied
	earlier := outcome.Outcome{RecordID: call.RecordID(), Outputs: applied.Outputs}
	if call.Earlier != nil {
		earlier.Outputs = slices.Concat(call.Earlier.Outputs, earlier.Outputs)
	}
	call.Earlier = &earlier
}

// enter writes the successes into the ledger.
func (run *itemRun) enter(ctx context.Context, view *ledger.View) error {
	for _, i := range run.open {
		index := run.Calls[i].Record.Index
		switch applied := view.State(index) == ledger.Applied; {
		case run.Undo && applied && run.Outcomes[i].State.Passed():
			view.Undo(index)
		case !run.Undo && !applied && run.Outcomes[i].State == outcome.Succeeded:
			view.Apply(index, &run.Outcomes[i], run.images[i])
		}
	}
	if run.Undo {
		view.Forget(ctx, setupStep)
		if err := run.awaitOtherUndos(ctx, view); err != nil {
			return err
		}
	}
	ledger.AddShared(ctx, run.tx, run.Import, run.Step.Name, run.createdByLookups)
	view.Write(ctx)
	return nil
}

// awaitOtherUndos has rejected undos tried again while other records of the step are
// still being undone, since one of those may be what stood in their way.
func (run *itemRun) awaitOtherUndos(ctx context.Context, view *ledger.View) error {
	rejected := run.inState(outcome.Rejected)
	if len(rejected) == 0 || run.Attempt >= run.Step.Attempts {
		return nil
	}
	longestWait := run.Step.Backoff << min(max(run.Attempt-2, 0), 10) * 5 / 4 // before this attempt
	applied, moved, err := view.Progress(ctx, time.Now().Add(-longestWait))
	if applied > len(rejected) && (moved || run.Attempt == 1) {
		for _, i := range rejected {
			run.Outcomes[i].State = outcome.Erred
		}
	}
	return err
}
