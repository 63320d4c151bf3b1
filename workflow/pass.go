package workflow

import (
	"context"

	"github.com/rowstep/rowstep/internal/engine/barrier"
	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/outcome"
)

// RetryOptions configures [Client.Retry].
type RetryOptions struct {
	// MaxErrors replaces the upload's threshold, which would otherwise still apply.
	MaxErrors string
}

// Retry starts a new pass over a finished import's failed, blocked, dead and
// pending rows, each from the step where it stopped, in step order. Rows that
// were invalid in the file stay failed: correct them and upload them again.
func (c *Client) Retry(ctx context.Context, id string, opts RetryOptions) (*Status, error) {
	if _, err := barrier.ParseThreshold(opts.MaxErrors); err != nil {
		return nil, errorf(ErrInvalidOption, "max-errors: %w", err)
	}
	s, err := c.finished(ctx, id)
	if err != nil {
		return nil, err
	}
	if s.Undo {
		return nil, errorf(ErrConflict, "import %s has been reverted; revert it again to retry the undo, or upload the file again", s.Spec.ID)
	}
	a, redone, err := barrier.Amend(ctx, c.tracker, s, barrier.Change{Restart: true, Replace: clearStop(false)})
	if err != nil {
		return nil, err
	}
	if redone == 0 && State(s.State) == Completed {
		if s.Counts.Failed > 0 {
			return nil, errorf(ErrConflict, "import %s has nothing to retry: its failed rows are invalid in the file, so correct them and upload them again", s.Spec.ID)
		}
		return nil, errorf(ErrConflict, "import %s has nothing to retry: every row succeeded", s.Spec.ID)
	}
	a.MaxErrors = opts.MaxErrors
	return c.amend(ctx, s.Spec, a)
}

// RevertOptions configures [Client.Revert].
type RevertOptions struct {
	// Force reverts although some steps have no undo. What those did stays.
	Force bool
}

// Revert runs the undo of a finished import's steps, last step first, for every
// row that a step was applied to, also rows that failed later. A row whose undo
// fails keeps its earlier steps; reverting again tries those rows once more.
// Without Force, steps that have no undo give a [*NoUndoError].
func (c *Client) Revert(ctx context.Context, id string, opts RevertOptions) (*Status, error) {
	s, err := c.finished(ctx, id)
	if err != nil {
		return nil, err
	}
	missing := &NoUndoError{}
	for i, step := range s.Spec.Steps {
		if !step.Undo && s.Counts.Steps[i].Done > 0 {
			missing.Steps = append(missing.Steps, step.Name)
		}
	}
	if len(missing.Steps) > 0 && !opts.Force && !s.Undo {
		return nil, missing
	}
	a, redone, err := barrier.Amend(ctx, c.tracker, s, barrier.Change{Restart: true, Undo: true, Replace: clearStop(true)})
	if err != nil {
		return nil, err
	}
	if redone == 0 && State(s.State) == Reverted {
		return nil, errorf(ErrConflict, "import %s is already reverted", s.Spec.ID)
	}
	return c.amend(ctx, s.Spec, a)
}

// clearStop takes back every failure of the steps, or of their undo.
func clearStop(undo bool) func(int, *outcome.Event) outcome.State {
	return func(_ int, stop *outcome.Event) outcome.State {
		if stop.Undo != undo || stop.State == outcome.Invalid {
			return outcome.None
		}
		return outcome.Cleared
	}
}

func (c *Client) amend(ctx context.Context, spec *tracker.Spec, a *tracker.Amendment) (*Status, error) {
	if spec.DryRun {
		return nil, errorf(ErrConflict, "import %s was a dry run", spec.ID)
	}
	effects, err := c.tracker.Amend(ctx, spec.ID, a)
	if err != nil {
		return nil, explain(spec.ID, err)
	}
	ctx = context.WithoutCancel(ctx)
	c.store.Send(ctx, spec, effects)
	if err := c.tracker.SetDue(ctx, spec.ID, 0); err != nil {
		return nil, err
	}
	return c.Status(ctx, spec.ID)
}
