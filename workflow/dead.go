package workflow

import (
	"context"
	"encoding/json"
	"iter"
	"slices"
	"time"

	"github.com/rowstep/rowstep/internal/engine/barrier"
	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/report/workbook"
)

// DeadLetter is a row that ran out of attempts, expired, or kills its worker. It
// is kept as long as its import.
type DeadLetter struct {
	Import   string                     `json:"import"`
	Importer string                     `json:"importer"`
	File     string                     `json:"file"`
	Row      int                        `json:"row"`
	Step     string                     `json:"step"`
	Undo     bool                       `json:"undo,omitempty"`
	Attempts int                        `json:"attempts"`
	Errors   []string                   `json:"errors"`         // oldest first
	Meta     map[string]string          `json:"meta,omitempty"` // the envelope's extra
	At       time.Time                  `json:"at"`
	Values   map[string]json.RawMessage `json:"values"`
}

// DeadLetterOptions select dead letters. Zero fields select all.
type DeadLetterOptions struct {
	Import   string
	Importer string
	Tenant   string
	Row      int
}

// DeadLetters yields dead letters, newest import first and then in sheet order.
func (c *Client) DeadLetters(ctx context.Context, opts DeadLetterOptions) iter.Seq2[DeadLetter, error] {
	filter := ListOptions{Importer: opts.Importer, Tenant: opts.Tenant}
	imports := c.snapshots(ctx, filter)
	if opts.Import != "" {
		imports = func(yield func(*tracker.Snapshot, error) bool) { yield(c.snapshot(ctx, opts.Import)) }
	}
	return fallible(func(yield func(DeadLetter) bool) error {
		for s, err := range imports {
			if err != nil {
				return err
			}
			if s.Counts.Dead == 0 || filter.excludes(tracker.Entry{Importer: s.Spec.Importer, Tenant: s.Spec.Tenant}) {
				continue
			}
			if more, err := c.source(ctx, s.Spec).deadLetters(opts.Row, yield); !more {
				return err
			}
		}
		return nil
	})
}

// deadLetters yields those of one import, or just one row's, and reports whether to go on.
func (s *source) deadLetters(row int, yield func(DeadLetter) bool) (bool, error) {
	for l, err := range s.rows(RowsOptions{States: []RowState{RowDead}, After: row - 1}) {
		if err != nil {
			return false, err
		}
		if row > 0 && l.row.Number != row {
			break
		}
		_, last := l.page.Track(l.record).Standing()
		letter := DeadLetter{
			Import: s.spec.ID, Importer: s.spec.Importer, File: s.spec.File, Row: l.row.Number,
			Step: s.spec.Steps[last.Step].Name, Undo: last.Undo, Attempts: last.Attempt, Meta: last.Meta, At: last.At,
			Values: workbook.Values(s.spec.Layout, l.row),
		}
		for _, e := range l.page.History(l.record) {
			if e == last || e.State == outcome.Erred && e.Pass == last.Pass && e.Step == last.Step {
				letter.Errors = append(letter.Errors, e.Message)
			}
		}
		if !yield(letter) {
			return false, nil
		}
	}
	return true, nil
}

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
		l, err := c.source(ctx, s.Spec).row(number)
		if err != nil {
			return nil, nil, err
		}
		if l.state != RowDead {
			return nil, nil, errorf(ErrNotFound, "row %d of import %s is %s, not a dead letter", number, s.Spec.ID, l.state)
		}
		records = append(records, l.record)
	}
	return s, func(index int, stop *outcome.Event) bool {
		return stop.State == outcome.Dead && (len(rows) == 0 || slices.Contains(records, index))
	}, nil
}
