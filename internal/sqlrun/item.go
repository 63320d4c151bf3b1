package sqlrun

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/ledger"
)

// itemRun is an item on its way through a runner.
type itemRun struct {
	*plan.Item
	db     *DB
	passed *importFlag // the step has succeeded for some record
	// open has the calls, by their places in the item, that no transaction has committed.
	open []int
	// rowByRow means that a statement serves one row, so that its failure names the record.
	rowByRow bool
	// lookFirst means that upserts no longer take keys to be new without a look.
	lookFirst bool
	// violations counts the writes that the database has refused. After one, more is checked beforehand.
	violations int
	// recordsSeen is how many records the file is known to have, if that was needed.
	recordsSeen int

	started   time.Time
	roundTrip time.Duration
	working   time.Duration // in runner.work
	scanning  time.Duration // of that, in reading whole tables or waiting for a turn
	closing   time.Duration // from the end of the work to the last commit

	// The rest belongs to the current transaction.
	tx               *dialect.Tx
	crowded          bool     // the work stopped for lack of savepoints
	halt             error    // to return after the commit
	images           [][]byte // for each call, what its undo needs
	createdByLookups []ledger.Change
}

func newItemRun(r *runner, it *plan.Item) *itemRun {
	run := &itemRun{Item: it, db: r.db, passed: &r.passed}
	run.open = make([]int, len(it.Calls))
	run.images = make([][]byte, len(it.Calls))
	for i := range run.open {
		run.open[i] = i
	}
	return run
}

func (run *itemRun) begin(tx *dialect.Tx) {
	if run.started.IsZero() {
		run.started = time.Now()
	}
	run.tx = tx
	run.crowded, run.halt, run.createdByLookups = false, nil, nil
}

// openRecords returns the indexes in the import of the open calls.
func (run *itemRun) openRecords() []int {
	records := make([]int, len(run.open))
	for n, i := range run.open {
		records[n] = run.Calls[i].Record.Index
	}
	return records
}

// keepOutcomes makes the outcomes so far final, after a commit.
func (run *itemRun) keepOutcomes() { run.open = run.inState(outcome.None) }

// todo returns the calls without an outcome, for an undo last first.
func (run *itemRun) todo() []int {
	calls := run.inState(outcome.None)
	if run.Undo {
		slices.Reverse(calls)
	}
	return calls
}

// inState returns those of the open calls that are in the state.
func (run *itemRun) inState(state outcome.State) []int {
	var calls []int
	for n, i := range run.open {
		if run.Outcomes[i].State != state {
			continue
		}
		if calls == nil {
			calls = make([]int, 0, len(run.open)-n)
		}
		calls = append(calls, i)
	}
	return calls
}

// forget takes back outcomes of open calls.
func (run *itemRun) forget(which func(outcome.State) bool) {
	for _, i := range run.open {
		if which(run.Outcomes[i].State) {
			run.Outcomes[i] = outcome.Outcome{}
		}
	}
}

// overdue reports whether no further record should be started.
func (run *itemRun) overdue() bool {
	const firstTrips = 16 // about as many as the first chunk of an import takes
	return run.stopped() || run.Budget > 0 && time.Since(run.started)-run.scanning > run.Budget+firstTrips*run.roundTrip
}

func (run *itemRun) stopped() bool {
	select {
	case <-run.Stop:
		return true
	default:
		return false
	}
}

func (run *itemRun) timed(ctx context.Context, work func(context.Context, *itemRun) error) error {
	started := time.Now()
	err := work(ctx, run)
	run.working += time.Since(started)
	return err
}

// countAsScan notes work that would have taken as long for any number of records.
func (run *itemRun) countAsScan(started time.Time) { run.scanning += time.Since(started) }

// countAsOnce notes work, or the wait for it, that no later item will have.
func (run *itemRun) countAsOnce(started time.Time) {
	took := time.Since(started)
	run.working -= took
	run.started = run.started.Add(took)
}

func (run *itemRun) confirmLease(ctx context.Context) error {
	if err := run.Held(ctx); err != nil {
		return &plan.Halt{Kind: plan.Unavailable, Err: fmt.Errorf("the worker could not confirm its lease: %w", err)}
	}
	return nil
}

// ownVerdict returns what the program's own code makes of a database's error, or nil.
func (run *itemRun) ownVerdict(err error) error {
	if run.db.Reject == nil {
		return nil
	}
	return run.db.Reject(err)
}

// importFlag is something that this process has seen in the latest import to show it.
type importFlag struct{ id atomic.Pointer[string] }

func (f *importFlag) note(imp *plan.Import) {
	if !f.in(imp) {
		f.id.Store(new(imp.ID))
	}
}

func (f *importFlag) in(imp *plan.Import) bool {
	id := f.id.Load()
	return id != nil && *id == imp.ID
}
