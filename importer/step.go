package importer

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/rowstep/rowstep/internal/plan"
)

// Step is one step of a workflow. It needs Run or Action.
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

// maxItemSize keeps an item's records and outcomes small in a worker's memory.
const maxItemSize = 100_000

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
	case (plan.BinderOf(step.Action) == nil) == (step.Run == nil):
		return wrong("", "needs either Run or Action")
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
	perRecord := func(fn func(context.Context, *Row[T]) error) plan.Runner {
		return plan.PerRecord(func(ctx context.Context, c *plan.Call) error { return fn(ctx, newRow[T](fields, c, 0)) })
	}
	if step.Run != nil {
		s.Run = perRecord(step.Run)
		s.AnyOutputs = true
	} else if err := plan.BinderOf(step.Action)(p, s); err != nil {
		return nil, err
	}
	if step.Undo != nil {
		if s.Undo != nil || s.Purge != nil {
			return nil, wrong("undo", "give the undo to the Action, so that it runs the way the Action does")
		}
		s.Undo = perRecord(step.Undo)
	}
	switch {
	case s.Once && s.Ordered:
		return nil, wrong("order", "a step that runs once has no records to put in order")
	case s.Once && s.BulkSize > 0:
		return nil, wrong("once", "a step that runs once has no records to send in bulk")
	}
	return s, nil
}
