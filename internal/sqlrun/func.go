package sqlrun

import (
	"context"
	"errors"
	"sync"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// Func is a Go function that writes one record in a transaction, which is lent to it.
type Func func(ctx context.Context, tx *dialect.Tx, c *plan.Call) error

// BindFunc makes s, a step of p, run a Go function. undo may be nil.
func (db *DB) BindFunc(p *plan.Plan, s *plan.Step, run, undo Func) {
	db.attach(p, s)
	db.declared(p).hasFunc = true
	p.AnyParams = true
	s.AnyOutputs = true
	s.Run = (&runner{db: db, work: run.work, lends: true}).run
	if undo != nil {
		s.Undo = (&runner{db: db, work: undo.work, lends: true}).run
	}
}

// attach gives a step what all steps in a database have.
func (db *DB) attach(p *plan.Plan, s *plan.Step) {
	p.Use(db)
	s.Purge = db.purge
	s.Serial = db.conn.OneWriter
}

// funcCaller calls a Func for the records of a transaction, each under a savepoint.
type funcCaller struct {
	fn  Func
	run *itemRun
	tx  *dialect.Tx

	mu      sync.Mutex // guards tx and the rest against a call that was abandoned
	over    bool
	crowded bool
	trouble error // why the transaction cannot go on
}

// errNoMoreCalls ends [plan.Item.Each] and gives the current call no outcome.
var errNoMoreCalls = &plan.Halt{}

func (fn Func) work(ctx context.Context, run *itemRun) error {
	run.tx.Mark(ctx)
	if err := run.tx.Flush(ctx); err != nil {
		return err
	}
	caller := &funcCaller{fn: fn, run: run, tx: run.tx}
	err := run.Each(ctx, caller.call)
	caller.mu.Lock()
	defer caller.mu.Unlock()
	caller.over = true
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, plan.ErrAbandoned):
		return errStartOver
	case caller.trouble != nil:
		return caller.trouble
	case caller.crowded:
		run.crowded = true
	default:
		run.halt = err // the function's own, so what it has finished stands
	}
	return nil
}

func (f *funcCaller) call(ctx context.Context, c *plan.Call) error {
	if !f.mayCall() {
		return errNoMoreCalls
	}
	err := plan.Recover(func() error { return f.fn(ctx, f.tx, c) })
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.over || ctx.Err() != nil {
		return plan.ErrAbandoned
	}
	ctx = context.WithoutCancel(ctx) // a savepoint is quick, and must not be cut short
	if err == nil && c.Outcome(nil).State == outcome.Succeeded {
		f.tx.CheckDeferred(ctx)
		f.tx.Mark(ctx)
		if err = f.tx.Flush(ctx); err == nil {
			f.run.passed.note(f.run.Import)
			return nil
		}
	}
	return f.takeBack(ctx, err)
}

func (f *funcCaller) mayCall() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.crowded = !f.over && f.tx.Crowded()
	return f.trouble == nil && !f.crowded
}

// takeBack removes a call's writes, and returns the error that decides its outcome.
func (f *funcCaller) takeBack(ctx context.Context, err error) error {
	if f.tx.EndedByUser(ctx) {
		f.trouble = misconfigured("step %s committed or rolled back its transaction, which it must leave open",
			f.run.Step.Name)
		return errNoMoreCalls
	}
	verdict, trouble := f.judge(err)
	lost := f.tx.Rewind(ctx)
	switch {
	case trouble != nil:
		f.trouble = trouble
	case errors.Is(lost, dialect.ErrLost) && !isHalt(verdict):
		f.trouble = errStartOver
		return verdict
	case lost != nil:
		f.trouble = lost
	default:
		return verdict
	}
	return errNoMoreCalls
}

// judge tells a function's error that is its record's from one that is the transaction's.
func (f *funcCaller) judge(err error) (verdict, trouble error) {
	if _, rejected := errors.AsType[*plan.Rejection](err); err == nil || rejected || isHalt(err) {
		return err, nil
	}
	e := f.tx.Classify(err)
	if isTransient(e.Class) {
		return nil, e
	}
	if own := f.run.ownVerdict(err); own != nil && !errors.Is(err, plan.ErrSkip) {
		return own, nil
	}
	switch {
	case e.Class == dialect.Violated, e.Class == dialect.Doubtful && f.run.passed.in(f.run.Import):
		return explain(e.Violation, nil, nil), nil
	case e.Class == dialect.Unknown, e.Class == dialect.TimedOut:
		return err, nil
	default:
		return nil, e
	}
}
