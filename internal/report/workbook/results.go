package workbook

import (
	"cmp"
	"context"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
)

const (
	resultsSheet  = "Results"
	excludedState = "excluded"
)

// WriteResults writes the user's rows with what became of each. Rows that a
// workbook cannot hold give an error that wraps [sheet.ErrTooLarge].
func WriteResults(
	ctx context.Context, w io.Writer, f Format, layout *record.Layout, s Summary, rows iter.Seq2[Result, error],
) error {
	if f == JSONL {
		return writeLines(ctx, w, layout, rows)
	}
	users, added := userColumns(layout), addedColumns(layout, s)
	var columns []column
	for _, c := range users {
		columns = append(columns, c.column)
	}
	for _, c := range added {
		columns = append(columns, c.column)
	}
	fill := func(add table) error {
		cells := make([]cell, len(columns))
		for r, err := range rows {
			if err := cmp.Or(context.Cause(ctx), err); err != nil {
				return err
			}
			for i := range users {
				cells[i] = users[i].cellOf(&r)
			}
			for i := range added {
				cells[len(users)+i] = added[i].cell(&r)
			}
			if err := add(cells); err != nil {
				return err
			}
		}
		return nil
	}
	if f == CSV {
		return writeCSV(w, columns, fill)
	}
	if s.Listed >= sheet.MaxWorksheetRows {
		return errTooManyRows
	}
	return writeXLSX(ctx, w, s.Importer, func(x *xlsxWriter) error {
		ws, err := x.addWorksheet(resultsSheet, true)
		if err != nil {
			return err
		}
		t := &sheetTable{worksheet: ws, columns: columns, minWidth: 10}
		x.check(t.fill(fill))
		if err := t.end(); err != nil {
			return err
		}
		return writeSummary(x, s, t.rows-t.headerRow)
	})
}

// An addedColumn tells what became of a row.
type addedColumn struct {
	column
	cell func(*Result) cell
}

// addedColumns stand right of the user's own, whose letters the messages name.
func addedColumns(layout *record.Layout, s Summary) (columns []addedColumn) {
	add := func(header string, wraps bool, cell func(*Result) cell) {
		folded := plan.FoldHeader(header)
		if slices.ContainsFunc(layout.Columns, func(c record.Column) bool {
			return plan.FoldHeader(c.Title) == folded || plan.FoldHeader(c.Name) == folded
		}) {
			header += sheet.IgnoredSuffix // the importer has a column of that name
		}
		columns = append(columns, addedColumn{column{header: header, role: addedHeader, wraps: wraps}, cell})
	}
	add(sheet.StateHeader, false, func(r *Result) cell { return stateCell(r.State) })
	add(sheet.MessageHeader, true, messageCell)
	if s.ID != "" {
		add(sheet.StepHeader, false, func(r *Result) cell { return remark(r.Step) })
		add(sheet.AppliedHeader, false, func(r *Result) cell { return remark(strings.Join(r.Applied, ", ")) })
		add(sheet.RecordIDHeader, false, func(r *Result) cell { return remark(r.RecordID) })
		add(sheet.EffectHeader, false, func(r *Result) cell { return remark(r.Effect) })
	}
	if s.DryRun {
		add(sheet.ChangesHeader, true, func(r *Result) cell { return remark(spellChanges(r.Changes)) })
	}
	earlier := slices.IndexFunc(layout.Headers, isReceiptHeader)
	add(sheet.ReceiptHeader, false, func(r *Result) cell {
		return cell{text: receipt(layout, r, typed(r.Row, earlier)), role: muted}
	})
	// Last because it is never blank: a stray comma in a corrected CSV line
	// pushes it past the header, and the reader notices.
	add(sheet.RowHeader, false, func(r *Result) cell { return countCell(r.Row.Number) })
	return columns
}

func isReceiptHeader(header string) bool {
	return strings.TrimSuffix(header, sheet.IgnoredSuffix) == sheet.ReceiptHeader
}

// receipt returns what tells the next import how to treat the row if it is unedited.
// earlier is the receipt that the row had in the file.
func receipt(layout *record.Layout, r *Result, earlier string) string {
	switch {
	case r.State != excludedState:
		return cmp.Or(r.Receipt, record.FaultReceipt(layout, r.Row))
	case record.IsReceipt(earlier):
		return earlier
	}
	return ""
}

func stateCell(state string) cell {
	c := cell{text: state, role: attention}
	switch state {
	case "succeeded", "valid":
		c.role = good
	case "failed", "dead":
		c.role = bad
	case "reverted", excludedState:
		c.role = muted
	}
	return c
}

// messageCell has the row's problems, and then its warnings.
func messageCell(r *Result) cell {
	if len(r.Warnings) == 0 {
		return remark(r.Message)
	}
	var parts []string
	if r.Message != "" {
		parts = append(parts, r.Message)
	}
	for _, warning := range r.Warnings {
		parts = append(parts, "warning: "+warning)
	}
	c := remark(strings.Join(parts, "\n"))
	c.role = attention
	return c
}

// remark is a cell of our own words, which unlike the user's may be shortened.
func remark(text string) cell {
	const most = 4000 // bytes: few enough for a cell even if each needs an escape
	if len(text) > most {
		text = strings.ToValidUTF8(text[:most], "") + "… (shortened; the .jsonl results have it all)"
	}
	return cell{text: text}
}

func spellChanges(changes []outcome.Change) string {
	orBlank := func(value string) string {
		if value == "" {
			return "(blank)"
		}
		return value
	}
	spelled := make([]string, len(changes))
	for i, c := range changes {
		spelled[i] = c.Field + ": " + orBlank(c.Old) + " → " + orBlank(c.New)
	}
	return strings.Join(spelled, "\n")
}
