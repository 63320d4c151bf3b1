package workflow

import (
	"context"
	"errors"
	"fmt"

	"github.com/rowstep/rowstep/internal/engine/tracker"
)

// Pause stops an import from starting further rows. Calls under way return
// first, and their outcomes count.
func (c *Client) Pause(ctx context.Context, id string) (*Status, error) {
	return c.control(ctx, id, tracker.ActionPause, "")
}

// Resume lets a paused import go on. One that is waiting out an outage tries
// again at once.
func (c *Client) Resume(ctx context.Context, id string) (*Status, error) {
	return c.control(ctx, id, tracker.ActionResume, "")
}

// Cancel ends an import. Calls under way return first, and their outcomes count;
// [Client.Wait] waits for that. Other rows stay pending, for [Client.Retry].
func (c *Client) Cancel(ctx context.Context, id string) (*Status, error) {
	return c.control(ctx, id, tracker.ActionCancel, "")
}

func (c *Client) control(ctx context.Context, id string, action tracker.Action, reason string) (*Status, error) {
	if err := c.mayChange(ctx); err != nil {
		return nil, err
	}
	s, err := c.snapshotAsItIs(ctx, id)
	if err != nil {
		return nil, err
	}
	effects, err := c.tracker.Control(ctx, s.Spec.ID, action, reason)
	err = explain(s.Spec.ID, err)
	if errors.Is(err, ErrConflict) {
		return nil, errorf(ErrConflict, "cannot %s: %w", action, err)
	} else if err != nil {
		return nil, err
	}
	c.store.Apply(ctx, s.Spec, effects)
	return c.Status(ctx, s.Spec.ID)
}

// Delete removes a finished import with its rows, results and dead letters. What
// its steps did stays, and can no longer be reverted. If it ran one at a time, the
// rows that older imports have yet to run fail as superseded from then on.
func (c *Client) Delete(ctx context.Context, id string) error {
	if err := c.mayChange(ctx); err != nil {
		return err
	}
	s, err := c.snapshotAsItIs(ctx, id)
	if err == nil {
		err = needFinished(s)
	}
	if err != nil {
		return err
	}
	standing, err := c.tracker.Standing(ctx, s.Spec.ID)
	if err != nil {
		return explain(s.Spec.ID, err)
	}
	if !standing.Outdates || c.store.OutdateEarlier(ctx, s.Spec) == nil {
		return c.remove(ctx, s)
	}
	// A store that is full has room for the notes only afterwards.
	if err := c.remove(ctx, s); err != nil {
		return err
	}
	if err := c.store.OutdateEarlier(ctx, s.Spec); err != nil {
		return fmt.Errorf("import %s is deleted, but a retry of an older one could now overwrite it: %w", s.Spec.ID, err)
	}
	return nil
}

func (c *Client) remove(ctx context.Context, s *tracker.Snapshot) error {
	effects, err := c.tracker.Control(ctx, s.Spec.ID, tracker.ActionDelete, "")
	if gone(err) {
		return c.store.Forget(ctx, s.Spec.ID)
	} else if err != nil {
		return explain(s.Spec.ID, err)
	}
	c.store.Apply(ctx, s.Spec, effects)
	return c.tracker.SetDue(ctx, s.Spec.ID, 0)
}

// finished returns an import if it has finished.
func (c *Client) finished(ctx context.Context, id string) (*tracker.Snapshot, error) {
	s, err := c.snapshot(ctx, id)
	if err != nil {
		return nil, err
	}
	return s, needFinished(s)
}

func needFinished(s *tracker.Snapshot) error {
	switch {
	case !s.FinishedAt.IsZero():
		return nil
	case s.State == tracker.Canceled:
		return errorf(ErrConflict,
			"import %s is canceled, but its last calls have not returned; try again in a moment", s.Spec.ID)
	}
	return errorf(ErrConflict, "import %s is %s; wait until it has finished, or cancel it", s.Spec.ID, stateOf(s))
}
