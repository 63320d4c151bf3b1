package workflow

import (
	"context"
	"encoding/json"
	"iter"
	"slices"

	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/report"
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
	RowExcluded  RowState = "excluded"  // left out, and outside the import's counts; its message says why
)

// Row is one row of the sheet and what became of it. Its JSON is a line of a
// JSONL results file.
type Row struct {
	Number int      `json:"row"` // as the user sees it in the spreadsheet
	State  RowState `json:"state"`
	// Step is where the row stopped or is waiting. It is "" for a row that was
	// invalid in the file.
	Step string `json:"step,omitempty"`
	// Message says why the row did not succeed, or is excluded. Problems has the
	// same for a program, one reason at a time.
	Message  string    `json:"message,omitempty"`
	Problems []Problem `json:"problems,omitempty"`
	Warnings []string  `json:"warnings,omitempty"` // from steps that succeeded all the same
	RecordID string    `json:"record_id,omitempty"`
	Applied  []string  `json:"applied,omitempty"` // the steps that did something, and were not undone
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
	After  int    // a row number: only later rows, for the next page
	Query  string // only rows in which a cell has this text, in any letter case
	Warned bool   // only rows that have warnings
}

// Rows yields an import's rows in sheet order, excluded ones too, also while it runs.
func (c *Client) Rows(ctx context.Context, id string, opts RowsOptions) iter.Seq2[Row, error] {
	return fallible(func(yield func(Row) bool) error {
		s, err := c.snapshot(ctx, id)
		if err != nil {
			return err
		}
		return eachRow(c.rowsOf(ctx, s), opts, yield)
	})
}

func (c *Client) rowsOf(ctx context.Context, s *tracker.Snapshot) *report.Source {
	return report.OfImport(ctx, c.tracker, s)
}

func eachRow(results *report.Source, opts RowsOptions, yield func(Row) bool) error {
	selection := report.Selection{After: opts.After, Query: opts.Query, Warned: opts.Warned}
	for _, state := range opts.States {
		if !slices.Contains(report.States, report.State(state)) {
			return errorf(ErrInvalidOption, "state: %q is not one of %v", state, report.States)
		}
		selection.States = append(selection.States, report.State(state))
	}
	for entry, err := range results.Entries(selection) {
		if err != nil || !yield(newRow(results, results.Result(entry))) {
			return explain(results.Spec.ID, err)
		}
	}
	return nil
}

func newRow(results *report.Source, r workbook.Result) Row {
	row := Row{
		Number: r.Row.Number, State: RowState(r.State), Step: r.Step, Message: r.Message, RecordID: r.RecordID,
		Warnings: r.Warnings, Applied: r.Applied, Effect: r.Effect, Values: workbook.Values(results.Spec.Layout, r.Row),
	}
	for _, problem := range r.Problems {
		row.Problems = append(row.Problems, Problem(problem))
	}
	for _, change := range r.Changes {
		row.Changes = append(row.Changes, Change(change))
	}
	return row
}

// FailureGroup is the rows that did not succeed for one cause.
type FailureGroup struct {
	State    RowState `json:"state"`
	Step     string   `json:"step,omitempty"`
	Cause    string   `json:"cause"`
	Rows     int      `json:"rows"`
	Examples []Row    `json:"examples"` // the first three
}

// Failures groups an import's failed, blocked and dead rows by cause, largest
// group first. A row with several problems counts under its first.
func (c *Client) Failures(ctx context.Context, id string) ([]FailureGroup, error) {
	s, err := c.snapshot(ctx, id)
	if err != nil {
		return nil, err
	}
	return failures(c.rowsOf(ctx, s))
}

func failures(results *report.Source) ([]FailureGroup, error) {
	found, err := results.Failures()
	if err != nil {
		return nil, explain(results.Spec.ID, err)
	}
	groups := make([]FailureGroup, len(found))
	for i, f := range found {
		groups[i] = FailureGroup{State: RowState(f.State), Step: f.Step, Cause: f.Text, Rows: f.Rows}
		for _, example := range f.Examples {
			groups[i].Examples = append(groups[i].Examples, newRow(results, example))
		}
	}
	return groups, nil
}
