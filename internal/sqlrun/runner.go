package sqlrun

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/ledger"
)

// maxTries bounds the transactions that an item starts without getting further.
const maxTries = 4

// errStartOver says that a record's failure took the transaction with it. The
// failure stands, and the other records run again.
var errStartOver = errors.New("a row's failure ended the transaction")

// runner is a step's, or its undo's, [plan.Runner].
type runner struct {
	db *DB
	// work gives outcomes to the calls that have none, in the order of job.todo.
	// It leaves no write of a call that did not succeed.
	work func(context.Context, *job) error
	// turn is set if the step's transactions must run one after another.
	turn string
	// deadlocked makes them do so from the first deadlock on, since each costs
	// PostgreSQL a second to notice.
	deadlocked atomic.Bool
	// stretch is how many times the usual time an item may take on top of it.
	stretch atomic.Int64
}

func (r *runner) run(ctx context.Context, it *plan.Item) error {
	j := &job{Item: it}
	defer func(budget time.Duration) { it.Budget = budget }(it.Budget)
	it.Budget += it.Budget * time.Duration(r.stretch.Load())
	transact := r.commit
	if it.Import.DryRun != nil {
		transact = r.rehearse
	}
	for tries := 1; ; {
		err := transact(ctx, j)
		if err == nil {
			r.pace(j)
			return j.halt
		}
		if errors.Is(err, errStartOver) && ctx.Err() == nil {
			j.forget(outcome.State.Passed)
			continue
		}
		clear(it.Outcomes)
		class := dialect.Classify(err).Class
		if class == dialect.Deadlocked {
			r.deadlocked.Store(true)
		}
		again := class == dialect.Deadlocked || class == dialect.Stale || errors.Is(err, ledger.ErrOvertaken)
		switch tries++; {
		case errors.Is(err, dialect.ErrStopped):
			return nil
		case !again || tries > maxTries || ctx.Err() != nil:
			return halt(err)
		}
	}
}

func (j *job) begin(tx *dialect.Tx) {
	j.halt, j.working = nil, 0
	j.tx, j.started, j.images, j.tables = tx, time.Now(), make([][]byte, len(j.Calls)), map[string]*dialect.Table{}
}

// pace tells the engine of less work than was done, the more a transaction itself
// costs. Otherwise a distant database, or a slow disk, would get ever smaller
// items that are all overhead.
func (r *runner) pace(j *job) {
	const cheap, most = 10 * time.Millisecond, 9
	stretch := min((time.Since(j.started)-j.working)/cheap, most)
	r.stretch.Store(int64(stretch))
	j.Worked = max(j.working/(1+stretch), time.Microsecond)
}

// commit runs the item in one transaction with its ledger entries.
func (r *runner) commit(ctx context.Context, j *job) error {
	opts := dialect.Options{Lease: j.Lease, Timeout: j.Step.Timeout, Turn: r.turn, Stop: j.Stop}
	if opts.Turn == "" && r.deadlocked.Load() {
		opts.Turn = j.Import.Plan.Name + " " + j.Step.Name
	}
	records := make([]int, len(j.Calls))
	for i := range j.Calls {
		records[i] = j.Calls[i].Record.Index
	}
	return r.db.withLedger(ctx, opts, func(tx *dialect.Tx) error {
		j.begin(tx)
		book, err := r.db.openBook(ctx, tx, j.Import, j.Step.Name, j.Pass, records)
		if err != nil {
			return err
		}
		if err := r.workThrough(ctx, j, book); err != nil {
			return err
		}
		if err := book.Lock(ctx); err != nil {
			return err
		}
		// Whoever has the item after this moment needs the lock, so sees our entries.
		if err := j.held(ctx); err != nil {
			return err
		}
		return j.enter(ctx, book)
	})
}

func (j *job) held(ctx context.Context) error {
	if err := j.Held(ctx); err != nil {
		return &plan.Halt{Kind: plan.Unavailable, Err: fmt.Errorf("the worker could not confirm its lease: %w", err)}
	}
	return nil
}

// recall settles the calls that the ledger shows to need no work, and readies the
// others for an undo.
func (j *job) recall(ctx context.Context, book *ledger.Book) error {
	entries, err := book.Entries(ctx)
	if err != nil {
		return err
	}
	for i := range j.Calls {
		c := &j.Calls[i]
		switch state := book.State(c.Record.Index); {
		case !j.Undo && state == ledger.Applied:
			j.Outcomes[i] = entries[c.Record.Index].Outcome
		case !j.Undo:
		case state == ledger.Undone:
			j.Outcomes[i] = outcome.Outcome{State: outcome.Succeeded}
		case state == ledger.Absent && c.Applied:
			j.Outcomes[i] = outcome.Outcome{State: outcome.Rejected, Message: "the database's ledger has no entry for this row; it was pruned, or this is another database"}
		case state == ledger.Absent:
			j.Outcomes[i] = outcome.Outcome{State: outcome.Skipped}
		case j.Outcomes[i].State == outcome.None: // the tracker may never have heard of these outputs
			entry := entries[c.Record.Index]
			j.images[i], c.Draft = entry.Image, entry.Outcome
			earlier := outcome.Outcome{RecordID: c.RecordID(), Outputs: entry.Outcome.Outputs}
			if c.Earlier != nil {
				earlier.Outputs = slices.Concat(c.Earlier.Outputs, earlier.Outputs)
			}
			c.Earlier = &earlier
		}
	}
	return nil
}

// workThrough does what the ledger leaves to do. It repeats the rejected undos
// while that helps, since what stood in their way may have been another record.
func (r *runner) workThrough(ctx context.Context, j *job, book *ledger.Book) error {
	for before := len(j.Calls); ; {
		if err := j.recall(ctx, book); err != nil {
			return err
		}
		if err := j.time(ctx, r.work); err != nil || !j.Undo {
			return err
		}
		rejected := len(j.inState(outcome.Rejected))
		if rejected == 0 || rejected >= before || j.overdue() || j.halt != nil {
			return nil
		}
		before = rejected
		j.forget(func(s outcome.State) bool { return s == outcome.Rejected })
	}
}

// enter writes the successes into the ledger.
func (j *job) enter(ctx context.Context, book *ledger.Book) error {
	for i := range j.Calls {
		index := j.Calls[i].Record.Index
		switch applied := book.State(index) == ledger.Applied; {
		case j.Undo && applied && j.Outcomes[i].State.Passed():
			book.Undo(index)
		case !j.Undo && !applied && j.Outcomes[i].State == outcome.Succeeded:
			book.Apply(index, &j.Outcomes[i], j.images[i])
		}
	}
	if j.Undo {
		book.Forget(ctx, setupStep)
		if err := j.awaitOthers(ctx, book); err != nil {
			return err
		}
	}
	book.Write(ctx)
	return nil
}

// awaitOthers has rejected undos tried again while other items of the step are
// still being undone, for the reason that workThrough has.
func (j *job) awaitOthers(ctx context.Context, book *ledger.Book) error {
	rejected := j.inState(outcome.Rejected)
	if len(rejected) == 0 || j.Attempt >= j.Step.Attempts {
		return nil
	}
	// The wait before this attempt was at most this long.
	waited := j.Step.Backoff << min(max(j.Attempt-2, 0), 10) * 5 / 4
	applied, moved, err := book.Progress(ctx, time.Now().Add(-waited))
	if applied > len(rejected) && (moved || j.Attempt == 1) {
		for _, i := range rejected {
			j.Outcomes[i].State = outcome.Erred
		}
	}
	return err
}
