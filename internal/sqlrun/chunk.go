package sqlrun

import (
	"context"
	"math"
	"slices"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/ledger"
)

const (
	maxChunk = 512
	// chunkCost is what a chunk's savepoint and round trip cost, in records.
	chunkCost = 5
)

// chunk runs a program for some of a job's records at a time, under one savepoint
// and without waiting for replies. If one fails, the chunk is taken back and runs
// again without it. Where the fault may be another record's, those before the
// suspect run first, and then the suspect alone.
type chunk struct {
	*job
	program    *program
	keepImages bool
	// lookFirst means that a key was taken, so upserts no longer assume that it is not.
	lookFirst bool
	targets   []*target // by action

	tasks   []task
	origins []origin // by a statement's owner
	inserts inserts
	args    []dialect.Value // reused
	image   []byte          // reused
}

// task is a record in a chunk.
type task struct {
	index   int // in job.Calls
	call    *plan.Call
	skip    bool // the step's condition does not hold
	ran     bool
	changes []ledger.Change
	// lead is the effect of the action that leads, and rest that of the others.
	lead, rest outcome.Effect
}

// origin is what a statement was sent for.
type origin struct {
	task      *task
	at        scope.At
	action    *action
	statement *statement        // if it is the user's
	columns   []*dialect.Column // otherwise, those of its parameters
	removes   bool              // it is a DELETE of ours
}

// A refusal is a record's failure that the database did not raise.
type refusal struct {
	task *task
	err  error
}

func (r *refusal) Error() string { return r.err.Error() }

func (p *program) work(ctx context.Context, j *job) error {
	c := &chunk{job: j, program: p, keepImages: p.undoable && j.Import.DryRun == nil, targets: make([]*target, len(p.actions))}
	todo := j.todo()
	size, suspect, settled, failed := maxChunk, -1, 0, 0
	for len(todo) > 0 && (settled == 0 || !j.overdue()) {
		n := min(size, len(todo))
		if at := slices.Index(todo[:n], suspect); at >= 0 {
			n = max(at, 1)
		}
		err := c.try(ctx, todo[:n])
		if err == nil {
			todo, settled, size = todo[n:], settled+n, min(2*size, bestSize(settled+n, failed), maxChunk)
			continue
		}
		culprit, err := c.isolate(ctx, err, suspect)
		switch {
		case err != nil:
			return err
		case culprit < 0:
			size = max(n/4, 1)
		case j.Outcomes[culprit].State == outcome.None:
			suspect = culprit
		default:
			todo, settled, failed = slices.DeleteFunc(todo, func(i int) bool { return i == culprit }), settled+1, failed+1
			size = min(size, bestSize(settled, failed))
		}
	}
	return nil
}

// bestSize weighs the cost of a chunk against the work that a failure wastes.
func bestSize(settled, failed int) int {
	if failed == 0 {
		return maxChunk
	}
	return int(math.Sqrt(float64(2 * chunkCost * settled / failed)))
}

// try runs the calls, and gives them their outcomes if none fails.
func (c *chunk) try(ctx context.Context, calls []int) error {
	c.tasks, c.origins, c.inserts.rows = slices.Grow(c.tasks[:0], len(calls)), slices.Grow(c.origins[:0], len(calls)), 0
	for _, i := range calls {
		c.Calls[i].Draft = outcome.Outcome{}
		c.tasks = append(c.tasks, task{index: i, call: &c.Calls[i]})
	}
	c.tx.Mark(ctx)
	run, step := c.run, 1
	if c.Undo {
		run = c.undo
	}
	if c.program.inSets {
		step = len(c.tasks)
	}
	for i := 0; i < len(c.tasks) && !c.tx.Failed(); i += step {
		if err := run(ctx, c.tasks[i:i+step]); err != nil {
			return err
		}
	}
	c.tx.CheckDeferred(ctx)
	if err := c.tx.Flush(ctx); err != nil {
		return err
	}
	return c.settle()
}

func (c *chunk) run(ctx context.Context, tasks []task) error {
	for i := range tasks {
		holds, err := c.program.when.Holds(scope.Record(tasks[i].call))
		if tasks[i].skip = !holds; err != nil {
			return &refusal{&tasks[i], err}
		}
	}
	for _, a := range c.program.actions {
		var err error
		if a.waits {
			err = c.tx.Flush(ctx)
		}
		switch column := a.lacks(c.Import); {
		case err != nil:
		case column >= 0:
			a.skip(tasks, "the file has no column "+c.Import.Plan.Columns[column].Title)
		case a.unrehearsed != "" && c.Import.DryRun != nil:
			a.skip(tasks, "a dry run has no output "+a.unrehearsed)
		case a.kind == upserting:
			err = c.upsert(ctx, a, tasks)
		case a.kind == syncing:
			err = c.sync(ctx, a, tasks)
		default:
			err = c.state(ctx, a, tasks)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// skip reports an action that cannot run.
func (a *action) skip(tasks []task, why string) {
	what := "a look-up was skipped"
	if a.subject != "" {
		what = "a write to " + a.subject + " was skipped"
	}
	note := what + ": " + why
	for i := range tasks {
		if !tasks[i].skip {
			tasks[i].note(note)
		}
	}
}

func (c *chunk) settle() error {
	for i := range c.tasks {
		t := &c.tasks[i]
		var err error
		if t.call.Draft.Effect = t.lead.Then(t.rest); !t.ran && !c.Undo {
			err = plan.ErrSkip
		}
		o := t.call.Outcome(err)
		if c.Outcomes[t.index] = o; !o.State.Passed() { // its outputs are too large
			for _, t := range c.tasks {
				c.Outcomes[t.index] = outcome.Outcome{}
			}
			return &refusal{t, &plan.Rejection{Message: o.Message}}
		}
		if !c.Undo && len(t.changes) > 0 {
			c.image = ledger.AppendImage(c.image[:0], t.changes)
			c.images[t.index] = slices.Clone(c.image)
		}
	}
	return nil
}

// own returns the owner for a statement that is about to be sent.
func (c *chunk) own(from origin) int {
	c.origins = append(c.origins, from)
	return len(c.origins) - 1
}

// lacks returns a column without which the action cannot run on this file, or -1.
func (a *action) lacks(imp *plan.Import) int {
	if column := lacking(imp, a.needs); column >= 0 || a.kind != syncing {
		return column
	}
	// Children that the file does not describe at all must not replace those stored.
	column := -1
	for _, m := range a.columns {
		if absent := lacking(imp, m.needs); absent >= 0 {
			column = absent
		} else if m.ref.Column >= 0 || m.ref.Kind == scope.Output {
			return -1
		}
	}
	return column
}

// places calls fn wherever the action runs for the task.
func (a *action) places(t *task, fn func(scope.At) error) error {
	if t.skip {
		return nil
	}
	for at := range a.scope.Each(t.call) {
		holds, err := a.when.Holds(at)
		if err != nil {
			return &refusal{t, err}
		}
		if holds {
			if err := fn(at); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *task) note(note string) {
	if notes := &t.call.Draft.Notes; !slices.Contains(*notes, note) {
		*notes = append(*notes, note)
	}
}

func (t *task) report(a *action, effect outcome.Effect) {
	t.ran = true
	to := &t.rest
	if a.leads {
		to = &t.lead
	}
	*to = to.Then(effect)
}
