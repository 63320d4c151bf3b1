package sqlrun

import (
	"context"
	"database/sql"
	"errors"
	"sync"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// Func is a Go function that writes one record in a transaction.
type Func func(ctx context.Context, tx *sql.Tx, c *plan.Call) error

// BindFunc makes s run a Go function. undo may be nil.
func (db *DB) BindFunc(s *plan.Step, run, undo Func) {
	s.Run, s.Purge, s.Serial, s.AnyOutputs = (&runner{db: db, work: run.work}).run, db.purge, db.serial, true
	if undo != nil {
		s.Undo = (&runner{db: db, work: undo.work}).run
	}
}

// caller calls a Func for the records of a job, each under a savepoint.
type caller struct {
	fn  Func
	job *job
	tx  *dialect.Tx

	mu      sync.Mutex // guards tx and the rest against a call that was abandoned
	over    bool
	trouble error // why the transaction cannot go on
}

func (fn Func) work(ctx context.Context, j *job) error {
	j.tx.Mark(ctx)
	if err := j.tx.Flush(ctx); err != nil {
		return err
	}
	k := &caller{fn: fn, job: j, tx: j.tx}
	err := j.Each(ctx, k.call)
	k.mu.Lock()
	defer k.mu.Unlock()
	switch k.over = true; {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, plan.ErrAbandoned):
		return errStartOver
	case k.trouble != nil:
		return k.trouble
	}
	j.halt = err // the function's own, so what it has finished stands
	return nil
}

func (k *caller) call(ctx context.Context, c *plan.Call) error {
	if k.broken() {
		return &plan.Halt{}
	}
	err := plan.Recover(func() error { return k.fn(ctx, k.tx.SQL, c) })
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.over || ctx.Err() != nil {
		return plan.ErrAbandoned
	}
	ctx = context.WithoutCancel(ctx) // a savepoint is quick, and must not be cut short
	if err == nil && c.Outcome(nil).State == outcome.Succeeded {
		k.tx.CheckDeferred(ctx)
		k.tx.Mark(ctx)
		if err = k.tx.Flush(ctx); err == nil {
			return nil
		}
	}
	return k.takeBack(ctx, err)
}

func (k *caller) broken() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.trouble != nil
}

// takeBack removes a call's writes, and returns the error that decides its outcome.
func (k *caller) takeBack(ctx context.Context, err error) error {
	if k.tx.EndedByUser(ctx) {
		k.trouble = misconfigured("step %s committed or rolled back its transaction, which it must leave open", k.job.Step.Name)
		return &plan.Halt{}
	}
	e := &dialect.Error{}
	if _, rejected := errors.AsType[*plan.Rejection](err); err != nil && !rejected {
		e = dialect.Classify(err)
	}
	lost := k.tx.Rewind(ctx)
	switch {
	case e.Class == dialect.Violated:
		if lost != nil {
			k.trouble = errStartOver
		}
		return explain(e.Violation, nil, nil)
	case lost != nil:
		k.trouble = lost
	case e.Class == dialect.Unknown, e.Class == dialect.TimedOut:
		return err
	default:
		k.trouble = e
	}
	return &plan.Halt{} // ends the calls; work returns the trouble
}
