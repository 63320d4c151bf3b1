package workflow

import (
	"context"
	"encoding/json"
	"iter"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/report/workbook"
)

// RowState is what became of a row.
type RowState string

// The states of a row.
const (
	RowPending   RowState = "pending"   // it has steps, or undos, to go
	RowSucceeded RowState = "succeeded" // it passed every step
	RowFailed    RowState = "failed"    // invalid in the file, or rejected by a step or its undo
	RowBlocked   RowState = "blocked"   // it names a row that did not succeed
	RowDead      RowState = "dead"      // a dead letter
	RowReverted  RowState = "reverted"  // its steps were undone
	RowValid     RowState = "valid"     // from Check: it would enter the first step
)

// unsuccessful are the states of rows that have stopped for good.
var unsuccessful = []RowState{RowFailed, RowBlocked, RowDead}

// Row is one row of the sheet and what became of it. Its JSON is a line of a
// JSONL results file.
type Row struct {
	Number int      `json:"row"` // as the user sees it in the spreadsheet
	State  RowState `json:"state"`
	// Step is where the row stopped or is waiting. It is "" for a row that was
	// invalid in the file.
	Step     string   `json:"step,omitempty"`
	Message  string   `json:"message,omitempty"`
	RecordID string   `json:"record_id,omitempty"`
	Applied  []string `json:"applied,omitempty"` // the steps that did something, and were not undone
	// Effect is "created", "updated" or "unchanged", where the steps report one.
	Effect  string   `json:"effect,omitempty"`
	Changes []Change `json:"changes,omitempty"` // in a dry run
	// Values has the cells by column name: decimals as strings, dates in ISO 8601,
	// blanks as null.
	Values map[string]json.RawMessage `json:"values"`
}

// Change is one stored field that a dry run would change.
type Change struct {
	Field string `json:"field"`
	Old   string `json:"old"`
	New   string `json:"new"`
}

// RowsOptions select rows. Zero fields select all.
type RowsOptions struct {
	States []RowState
	After  int // a row number: only later rows, for the next page
}

// Rows yields an import's rows in sheet order, also while it runs.
func (c *Client) Rows(ctx context.Context, id string, opts RowsOptions) iter.Seq2[Row, error] {
	return fallible(func(yield func(Row) bool) error {
		s, err := c.snapshot(ctx, id)
		if err != nil {
			return err
		}
		return c.source(ctx, s.Spec).eachRow(opts, yield)
	})
}

func (s *source) eachRow(opts RowsOptions, yield func(Row) bool) error {
	states := slices.Concat([]RowState{RowPending, RowSucceeded, RowReverted, RowValid}, unsuccessful)
	for _, state := range opts.States {
		if !slices.Contains(states, state) {
			return errorf(ErrInvalidOption, "state: %q is not one of %v", state, states)
		}
	}
	for l, err := range s.rows(opts) {
		if err != nil || !yield(s.publicRow(l)) {
			return err
		}
	}
	return nil
}

func (s *source) publicRow(l located) Row {
	r := s.result(l)
	row := Row{
		Number: l.row.Number, State: l.state, Step: r.Step, Message: r.Message, RecordID: r.RecordID,
		Applied: r.Applied, Effect: r.Effect, Values: workbook.Values(s.spec.Layout, l.row),
	}
	for _, change := range r.Changes {
		row.Changes = append(row.Changes, Change(change))
	}
	return row
}

// result tells a row's story from its outcomes.
func (s *source) result(l located) workbook.Result {
	r := workbook.Result{Row: l.row, State: string(l.state), Message: problems(l)}
	if l.page == nil {
		return r
	}
	track := l.page.Track(l.record)
	if earlier := track.Earlier(len(track.Forward)); earlier != nil {
		r.RecordID = earlier.RecordID
	}
	for i, step := range s.spec.Steps {
		if track.Applied(i) {
			r.Applied = append(r.Applied, step.Name)
			r.Changes = append(r.Changes, track.Forward[i].Changes...)
		}
		if l.state == RowPending && track.Due(i) {
			r.Step = step.Name
		}
	}
	if l.state == RowSucceeded {
		r.Effect = track.Effect().String()
	}
	if _, stop := track.Standing(); stop != nil && stop.State != outcome.Invalid {
		r.Step, r.Message, r.Column = s.spec.Steps[stop.Step].Name, stopMessage(stop), stop.Column
	}
	return r
}

func problems(l located) string {
	messages := make([]string, len(l.row.Problems))
	for i, problem := range l.row.Problems {
		messages[i] = problem.Message
	}
	return strings.Join(messages, "; ")
}

func stopMessage(stop *outcome.Event) string {
	message := stop.Message
	if stop.State == outcome.Dead || stop.State == outcome.Dropped {
		message = firstLine(message) // the dead letter has the stack
	}
	if stop.Undo {
		return "not reverted: " + message
	}
	return message
}
