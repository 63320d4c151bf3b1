package workflow

import (
	"context"
	"encoding/json"
	"iter"
	"time"

	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/report"
	"github.com/rowstep/rowstep/internal/report/workbook"
)

// DeadLetter is a row that ran out of attempts, expired, or kills its worker. It
// is kept as long as its import.
type DeadLetter struct {
	Import   string                     `json:"import"`
	Importer string                     `json:"importer"`
	File     string                     `json:"file"`
	Row      int                        `json:"row"`
	Rows     int                        `json:"rows"` // of its group, which are requeued or dropped together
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
			if more, err := deadLetters(c.rowsOf(ctx, s), opts.Row, yield); !more {
				return err
			}
		}
		return nil
	})
}

// deadLetters yields those of one import, or just one row's, and reports whether to go on.
func deadLetters(s *report.Source, row int, yield func(DeadLetter) bool) (bool, error) {
	for entry, err := range s.Entries(report.Selection{States: []report.State{report.Dead}, After: row - 1}) {
		if err != nil {
			return false, explain(s.Spec.ID, err)
		}
		if row > 0 && entry.Row.Number != row {
			break
		}
		last := entry.Stop()
		letter := DeadLetter{
			Import: s.Spec.ID, Importer: s.Spec.Importer, File: s.Spec.File, Row: entry.Row.Number,
			Rows: entry.RecordRows, Step: s.Spec.Steps[last.Step].Name, Undo: last.Undo, Attempts: last.Attempt,
			Meta: last.Meta, At: last.At, Values: workbook.Values(s.Spec.Layout, entry.Row),
		}
		for _, e := range entry.History() {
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
