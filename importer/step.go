package importer

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/rowstep/rowstep/internal/plan"
)

// Step is one step of a workflow. It needs one of Run, RunRows and Action.
type Step[T any] struct {
	// Name is unique in the workflow. Imports under way know their steps by
	// name, so keep a renamed step's old name until they have finished.
	Name string

	// Run is called for every record that has not failed, and decides for
	// itself whether the record concerns it. It returns nil, [ErrSkip], a
	// [Reject]ion, [Unavailable], [Misconfigured], or any other error to be
	// tried again.
	//
	// It is called at least once: after a crash, again for records whose
	// outcome was not yet stored. ctx is canceled when Timeout passes, the
	// worker loses its claim or a shutdown can wait no longer; whatever the
	// call returns after that is ignored.
	Run func(ctx context.Context, row *Row[T]) error
	// Undo takes back what Run did, when the import is reverted. It sees the
	// outputs that Run set. At Concurrency 1, first attempts run last row first.
	Undo func(ctx context.Context, row *Row[T]) error
	// RunRows, in place of Run, gets up to RowsPerCall records at once, for one
	// call to a search index or a bulk API. It returns nil results if all
	// succeeded, or else a result for each row, which means what Run's error does.
	// Its own error stands for every row, so a plain one tries the call again. A
	// panic is narrowed down to its row by calling again with halves.
	//
	// A call that is repeated after a crash has the same rows. Timeout and Rate
	// apply to each call.
	RunRows func(ctx context.Context, rows []*Row[T]) (results []error, err error)
	// UndoRows is to Undo what RunRows is to Run, and needs RunRows.
	UndoRows func(ctx context.Context, rows []*Row[T]) (results []error, err error)
	// RowsPerCall is the most records in a call of RunRows. The default is 100.
	RowsPerCall int
	// Action, in place of Run, is a step from package sqlstep or httpstep.
	Action Action
	// Once calls the step one time for the whole import, with a row that has no
	// cells, and again in each retry. If it fails, the import fails.
	Once bool
	// Order says in which order the step's records may run. By default, in any.
	Order Order
	// DryRun declares that Run honours [Import.DryRun]. Without it a dry run
	// skips the step.
	DryRun bool

	// Attempts is how often a record is tried before it becomes a dead letter.
	// The default is 5.
	Attempts int
	// Backoff is the wait before the second attempt. It doubles with each
	// further one, up to five minutes, with jitter. The default is one second.
	Backoff time.Duration
	// Timeout bounds one call. The default is one minute.
	Timeout time.Duration
	// Concurrency limits one import's calls at a time, over all workers. At 1,
	// first attempts run in file order. Zero is no limit.
	Concurrency int
	// Rate limits calls over all workers and imports: "20/s", "100/m", "5/10s".
	Rate string
	// ItemSize fixes the number of records in one task. Zero lets it follow
	// the step's speed.
	ItemSize int
}

// Order is an order of a step's records.
type Order string

// ByReferences runs a record after those that it names, in a column with References,
// have succeeded in this step: parents before children, to any depth.
const ByReferences Order = "references"

// Action is the work of a step, as made by package sqlstep or httpstep.
type Action plan.Action

const (
	// maxItemSize keeps an item's records and outcomes small in a worker's memory.
	maxItemSize        = 100_000
	defaultRowsPerCall = 100
)

func compileWorkflow[T any](p *plan.Plan, config Config[T], fields fields) error {
	steps := config.Workflow
	switch single := config.Run != nil || plan.BinderOf(config.Action) != nil; {
	case single && len(steps) > 0:
		return wrong("workflow", "give either a Workflow, or Run or Action for the one step build")
	case single:
		steps = []Step[T]{{Name: "build", Run: config.Run, Action: config.Action}}
	case len(steps) == 0:
		return wrong("workflow", "needs at least one step")
	}
	for i, step := range steps {
		if step.Name == "" {
			return wrong("workflow", "step %d has no name", i+1)
		}
		compiled, err := compileStep(p, step, fields)
		if err != nil {
			declared, ok := errors.AsType[*plan.DeclarationError](err)
			if !ok {
				declared = &plan.DeclarationError{Err: err}
			}
			declared.Step = step.Name
			return declared
		}
		p.Steps = append(p.Steps, compiled)
	}
	return nil
}

// check finds the mistakes that need no look at the step's action.
func (step *Step[T]) check(p *plan.Plan) error {
	if err := checkName(step.Name); err != nil {
		return wrong("name", "%w", err)
	}
	hasReferences := slices.ContainsFunc(p.Columns, func(c plan.Column) bool { return c.References })
	switch {
	case p.Step(step.Name) != nil:
		return wrong("name", "is used by an earlier step")
	case count(step.Run != nil, step.RunRows != nil, plan.BinderOf(step.Action) != nil) != 1:
		return wrong("", "needs either Run or Action, or else RunRows")
	case step.RunRows == nil && (step.UndoRows != nil || step.RowsPerCall != 0):
		return wrong("", "UndoRows and RowsPerCall need RunRows")
	case step.Undo != nil && step.UndoRows != nil:
		return wrong("undo", "give either Undo or UndoRows")
	case step.RowsPerCall < 0 || step.RowsPerCall > maxItemSize:
		return wrong("", "RowsPerCall must be from 1 to %d", maxItemSize)
	case step.RunRows != nil && p.AroundSave != nil:
		return wrong("", "AroundSave wraps the save of one row, so it cannot wrap RunRows")
	case step.Attempts < 0:
		return wrong("attempts", "must not be negative")
	case step.Backoff < 0:
		return wrong("backoff", "must not be negative")
	case step.Timeout < 0:
		return wrong("timeout", "must not be negative")
	case step.Concurrency < 0:
		return wrong("concurrency", "must not be negative")
	case step.ItemSize < 0 || step.ItemSize > maxItemSize:
		return wrong("item_size", "must be from 1 to %d", maxItemSize)
	case step.Order != "" && step.Order != ByReferences:
		return wrong("order", "%q is not references", step.Order)
	case step.Order != "" && !hasReferences:
		return wrong("order", "no column says which records a record names; give one references")
	}
	return nil
}

func compileStep[T any](p *plan.Plan, step Step[T], fields fields) (*plan.Step, error) {
	if err := step.check(p); err != nil {
		return nil, err
	}
	rate, err := plan.ParseRate(step.Rate)
	if err != nil {
		return nil, wrong("rate", "%w", err)
	}
	s := &plan.Step{
		Name: step.Name, Rate: rate, DryRun: step.DryRun, Concurrency: step.Concurrency, ItemSize: step.ItemSize,
		Once: step.Once, Ordered: step.Order == ByReferences,
		Attempts: cmp.Or(step.Attempts, plan.DefaultAttempts),
		Backoff:  cmp.Or(step.Backoff, plan.DefaultBackoff),
		Timeout:  cmp.Or(step.Timeout, plan.DefaultTimeout),
	}
	if err := step.bind(p, s, fields); err != nil {
		return nil, err
	}
	switch {
	case s.Once && s.Ordered:
		return nil, wrong("order", "a step that runs once has no records to put in order")
	case s.Once && s.BulkSize > 0:
		return nil, wrong("once", "a step that runs once has no records to send in bulk")
	}
	return s, nil
}

// bind gives s its runners.
func (step *Step[T]) bind(p *plan.Plan, s *plan.Step, fields fields) error {
	switch {
	case step.Run != nil:
		s.Run = perRecord(step.Run, fields)
		s.AnyOutputs = true
	case step.RunRows != nil:
		s.BulkSize = cmp.Or(step.RowsPerCall, defaultRowsPerCall)
		s.Run = inBulk(s.BulkSize, step.RunRows, fields)
		s.SelfPaced, s.AnyOutputs = true, true
	default:
		if err := plan.BinderOf(step.Action)(p, s); err != nil {
			return err
		}
	}
	switch {
	case step.UndoRows != nil:
		s.Undo = inBulk(s.BulkSize, step.UndoRows, fields)
	case step.Undo == nil:
	case s.Undo != nil || s.Purge != nil:
		return wrong("undo", "give the undo to the Action, so that it runs the way the Action does")
	case s.SelfPaced:
		s.Undo = inBulk(1, func(ctx context.Context, rows []*Row[T]) ([]error, error) {
			return nil, step.Undo(ctx, rows[0])
		}, fields)
	default:
		s.Undo = perRecord(step.Undo, fields)
	}
	return nil
}

func perRecord[T any](fn func(context.Context, *Row[T]) error, fields fields) plan.Runner {
	return plan.PerRecord(func(ctx context.Context, c *plan.Call) error { return fn(ctx, newRow[T](fields, c, 0)) })
}

func inBulk[T any](size int, fn func(context.Context, []*Row[T]) ([]error, error), fields fields) plan.Runner {
	return plan.InBulk(size, func(ctx context.Context, calls []*plan.Call) ([]error, error) {
		rows := make([]*Row[T], len(calls))
		for i, c := range calls {
			rows[i] = newRow[T](fields, c, 0)
		}
		return fn(ctx, rows)
	})
}

// count returns how many of the conditions hold.
func count(conditions ...bool) (n int) {
	for _, holds := range conditions {
		if holds {
			n++
		}
	}
	return n
}
