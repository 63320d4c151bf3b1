package workflow

import (
	"context"
	"errors"

	"github.com/rowstep/rowstep/internal/engine/barrier"
	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/report"
)

// RetryOptions configures [Client.Retry].
type RetryOptions struct {
	// MaxErrors replaces the upload's threshold, which would otherwise still apply.
	MaxErrors string
	// AllowMissing replaces that of the upload; see [SubmitOptions].
	AllowMissing int
}

// Retry starts a new pass over a finished import's failed, blocked, dead and
// pending rows, each from the step where it stopped, in step order. Rows that
// were invalid in the file stay failed: correct them and upload them again.
func (c *Client) Retry(ctx context.Context, id string, opts RetryOptions) (*Status, error) {
	if err := checkLimits(opts.MaxErrors, opts.AllowMissing); err != nil {
		return nil, err
	}
	s, err := c.finished(ctx, id)
	if err != nil {
		return nil, err
	}
	id = s.Spec.ID
	switch {
	case s.Undo && canRevert(s):
		return nil, errorf(ErrConflict, "import %s has been reverted in part; revert it again to take back the rest", id)
	case s.Undo:
		return nil, errorf(ErrConflict, "import %s has been reverted, so its steps cannot run again", id)
	}
	a, redone, err := barrier.Amend(ctx, c.tracker, s, barrier.Retry(false))
	switch {
	case err != nil:
		return nil, explain(id, err)
	case redone > 0 || s.State != tracker.Completed:
	case s.Counts.Failed > 0:
		return nil, errorf(ErrConflict, "import %s has nothing to retry: its failed rows are invalid in the file, "+
			"so correct them in its results and upload those", id)
	default:
		return nil, errorf(ErrConflict, "import %s has nothing to retry: every row succeeded", id)
	}
	a.MaxErrors = opts.MaxErrors
	a.AllowMissing = opts.AllowMissing
	return c.amend(ctx, s.Spec, a)
}

// RevertOptions configures [Client.Revert].
type RevertOptions struct {
	// Force reverts although some steps have no undo. What those did stays.
	Force bool
	// Cascade lets SQL steps delete rows although the database then deletes or changes
	// rows of other tables with them. Without it, those rows stay and their records fail.
	Cascade bool
}

// Revert runs the undo of a finished import's steps, last step first, for every
// row that a step was applied to, also rows that failed later. A row whose undo
// fails keeps its earlier steps; reverting again tries those rows once more.
// Without Force, steps that have no undo give a [*NoUndoError], and so does a setup
// that has changed rows. An import that was interrupted is canceled first.
func (c *Client) Revert(ctx context.Context, id string, opts RevertOptions) (*Status, error) {
	s, err := c.snapshot(ctx, id)
	if err == nil && !s.Interrupted() {
		err = needFinished(s)
	}
	if err == nil && !opts.Force && !s.Undo {
		err = needUndo(s)
	}
	if err == nil && s.Interrupted() {
		s, err = c.cancelToRevert(ctx, s.Spec.ID)
	}
	if err != nil {
		return nil, err
	}
	a, redone, err := barrier.Amend(ctx, c.tracker, s, barrier.Retry(true))
	if err != nil {
		return nil, explain(s.Spec.ID, err)
	}
	if redone == 0 && s.State == tracker.Reverted {
		return nil, errorf(ErrConflict, "import %s is already reverted", s.Spec.ID)
	}
	a.Cascade = opts.Cascade
	return c.amend(ctx, s.Spec, a)
}

// cancelToRevert ends an interrupted import, but leaves one as it is that could not then be reverted.
func (c *Client) cancelToRevert(ctx context.Context, id string) (*tracker.Snapshot, error) {
	if err := c.tracker.MayStart(ctx, id); err != nil {
		return nil, err
	}
	if _, err := c.Cancel(ctx, id); err != nil {
		return nil, err
	}
	return c.finished(ctx, id)
}

// needUndo returns a [*NoUndoError] if something has run in an import that cannot be taken back.
func needUndo(s *tracker.Snapshot) error {
	var names []string
	if s.SetupChanged {
		names = append(names, "setup")
	}
	for i, step := range s.Spec.Steps {
		if !step.Undo && (s.Counts.Steps[i].Done > 0 || step.Name == beyondUndo(s)) {
			names = append(names, step.Name)
		}
	}
	if len(names) > 0 {
		return &NoUndoError{Steps: names}
	}
	if step := beyondUndo(s); step != "" {
		return &NoUndoError{Steps: []string{step}, CutOff: true}
	}
	return nil
}

// beyondUndo names the step that a crash has cut off, unless its undo learns from a ledger what it did.
func beyondUndo(s *tracker.Snapshot) string {
	if step := s.CutOffStep(); step != nil && (!step.Undo || !step.Ledger) {
		return step.Name
	}
	return ""
}

// RequeueDead starts a new pass over the given dead rows, or over all of them, and over
// the rows that they blocked. A row stands for its whole group. If the import is still
// under way, that pass follows the current one, so that no step runs out of order.
func (c *Client) RequeueDead(ctx context.Context, id string, rows ...int) (*Status, error) {
	s, records, err := c.deadRecords(ctx, id, rows)
	if err != nil {
		return nil, err
	}
	id = s.Spec.ID
	if underWay(s) && !s.Spec.DryRun {
		err := c.tracker.Requeue(ctx, id, s.Pass, records)
		if _, passEnded := errors.AsType[*tracker.ConflictError](err); passEnded {
			return c.RequeueDead(ctx, id, rows...)
		} else if err != nil {
			return nil, explain(id, err)
		}
		return c.Status(ctx, id)
	}
	if s.State != tracker.Completed && s.State != tracker.Reverted {
		again := "retry it"
		if s.Undo {
			again = "revert it again"
		}
		return nil, errorf(ErrConflict,
			"import %s is %s and may have pending rows; %s, which takes up its dead letters too", id, s.State, again)
	}
	a, replaced, err := barrier.Amend(ctx, c.tracker, s, barrier.Requeue(s.Undo, records))
	if err != nil {
		return nil, explain(id, err)
	} else if replaced == 0 {
		return nil, errorf(ErrConflict, "import %s has been reverted, so its steps cannot run again", id)
	}
	return c.amend(ctx, s.Spec, a)
}

// DropDead gives up the given dead rows of a finished import, or all of them. A row
// stands for its whole group. They become failed rows with their last error.
func (c *Client) DropDead(ctx context.Context, id string, rows ...int) (*Status, error) {
	s, records, err := c.deadRecords(ctx, id, rows)
	if err == nil {
		err = needFinished(s)
	}
	if err != nil {
		return nil, err
	}
	a, _, err := barrier.Amend(ctx, c.tracker, s, barrier.Drop(records))
	if err != nil {
		return nil, explain(s.Spec.ID, err)
	}
	return c.amend(ctx, s.Spec, a)
}

// deadRecords returns an import that has dead letters, and the records of those of its rows.
func (c *Client) deadRecords(ctx context.Context, id string, rows []int) (*tracker.Snapshot, []int, error) {
	s, err := c.snapshot(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	id = s.Spec.ID
	if s.Counts.Dead == 0 {
		return nil, nil, errorf(ErrNotFound, "import %s has no dead letters", id)
	}
	var records []int
	for _, number := range rows {
		entry, err := c.rowsOf(ctx, s).Row(number)
		if err != nil {
			return nil, nil, explain(id, err)
		}
		if entry.State != report.Dead {
			return nil, nil, errorf(ErrNotFound, "row %d of import %s is %s, not a dead letter", number, id, entry.State)
		}
		records = append(records, entry.Record)
	}
	return s, records, nil
}

func (c *Client) amend(ctx context.Context, spec *tracker.Spec, a *tracker.Amendment) (*Status, error) {
	if spec.DryRun {
		return nil, errorf(ErrConflict, "import %s was a dry run", spec.ID)
	}
	if err := c.mayChange(ctx); err != nil {
		return nil, err
	}
	effects, err := c.tracker.Amend(ctx, spec.ID, a)
	if err != nil {
		return nil, explain(spec.ID, err)
	}
	ctx = context.WithoutCancel(ctx)
	c.store.Apply(ctx, spec, effects)
	if err := c.tracker.SetDue(ctx, spec.ID, 0); err != nil {
		return nil, err
	}
	return c.Status(ctx, spec.ID)
}
