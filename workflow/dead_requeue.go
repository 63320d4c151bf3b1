package workflow

import (
	"context"
	"slices"

	"github.com/rowstep/rowstep/internal/engine/barrier"
	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/report"
)

// RequeueDead starts a new pass over the given dead rows of a finished import, or
// over all of them, and over the rows that they blocked.
func (c *Client) RequeueDead(ctx context.Context, id string, rows ...int) (*Status, error) {
	s, chosen, err := c.chooseDead(ctx, id, rows)
	if err != nil {
		return nil, err
	}
	if state := State(s.State); state != Completed && state != Reverted {
		return nil, errorf(ErrConflict, "import %s is %s and may have pending rows; retry it, which takes up its dead letters too", s.Spec.ID, state)
	}
	a, replaced, err := barrier.Amend(ctx, c.tracker, s, barrier.Change{Restart: true, Undo: s.Undo,
		Replace: func(index int, stop *outcome.Event) outcome.State {
			// A row that has still reason to be is blocked again at its step's barrier.
			if stop.Undo == s.Undo && (chosen(index, stop) || stop.State == outcome.Blocked) {
				return outcome.Cleared
			}
			return outcome.None
		}})
	if err != nil {
		return nil, err
	} else if replaced == 0 {
		return nil, errorf(ErrConflict, "import %s has been reverted, so its steps cannot run again", s.Spec.ID)
	}
	return c.amend(ctx, s.Spec, a)
}

// DropDead gives up the given dead rows of a finished import, or all of them.
// They become failed rows with their last error.
func (c *Client) DropDead(ctx context.Context, id string, rows ...int) (*Status, error) {
	s, chosen, err := c.chooseDead(ctx, id, rows)
	if err != nil {
		return nil, err
	}
	a, _, err := barrier.Amend(ctx, c.tracker, s, barrier.Change{Replace: func(index int, stop *outcome.Event) outcome.State {
		if chosen(index, stop) {
			return outcome.Dropped
		}
		return outcome.None
	}})
	if err != nil {
		return nil, err
	}
	return c.amend(ctx, s.Spec, a)
}

// chooseDead returns a finished import, and a test for the dead records that have
// one of the rows.
func (c *Client) chooseDead(ctx context.Context, id string, rows []int) (*tracker.Snapshot, func(int, *outcome.Event) bool, error) {
	s, err := c.finished(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	if s.Counts.Dead == 0 {
		return nil, nil, errorf(ErrNotFound, "import %s has no dead letters", s.Spec.ID)
	}
	var records []int
	for _, number := range rows {
		l, err := c.source(ctx, s.Spec).Row(number)
		if err != nil {
			return nil, nil, explain(s.Spec.ID, err)
		}
		if l.State != report.Dead {
			return nil, nil, errorf(ErrNotFound, "row %d of import %s is %s, not a dead letter", number, s.Spec.ID, l.State)
		}
		records = append(records, l.Record)
	}
	return s, func(index int, stop *outcome.Event) bool {
		return stop.State == outcome.Dead && (len(rows) == 0 || slices.Contains(records, index))
	}, nil
}
