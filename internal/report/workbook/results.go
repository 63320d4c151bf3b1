package workbook

import (
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
)

const resultsSheet = "Results"

// WriteResults writes the user's rows with what became of each. Rows that a
// workbook cannot hold give an error that wraps [sheet.ErrTooLarge].
func WriteResults(w io.Writer, f Format, layout *record.Layout, s Summary, rows iter.Seq2[Result, error]) error {
	if f == JSONL {
		return writeLines(w, layout, rows)
	}
	own, added := ownColumns(layout), addedColumns(layout, s)
	var columns []column
	for _, c := range own {
		columns = append(columns, c.column)
	}
	for _, c := range added {
		columns = append(columns, c.column)
	}
	fill := func(t table) error {
		cells := make([]cell, len(columns))
		for r, err := range rows {
			if err != nil {
				return err
			}
			for i := range own {
				cells[i] = own[i].cell(&r)
			}
			for i := range added {
				cells[len(own)+i] = added[i].cell(&r)
			}
			if err := t.add(cells); err != nil {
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
	return writeBook(w, s.Importer, func(b *book) error {
		p, err := b.addPage(resultsSheet, true)
		if err != nil {
			return err
		}
		g := &grid{page: p, columns: columns, minWidth: 10}
		b.check(g.fill(fill))
		if err := g.end(); err != nil {
			return err
		}
		return writeSummary(b, s, g.rows-g.headerRow)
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
		columns = append(columns, addedColumn{column{header: header, tint: addedHeader, wraps: wraps}, cell})
	}
	add(sheet.StateHeader, false, func(r *Result) cell { return stateCell(r.State) })
	add(sheet.MessageHeader, true, func(r *Result) cell { return remark(r.Message) })
	if s.ID != "" {
		add(sheet.StepHeader, false, func(r *Result) cell { return remark(r.Step) })
		add(sheet.AppliedHeader, false, func(r *Result) cell { return remark(strings.Join(r.Applied, ", ")) })
		add(sheet.RecordIDHeader, false, func(r *Result) cell { return remark(r.RecordID) })
		add(sheet.EffectHeader, false, func(r *Result) cell { return remark(r.Effect) })
	}
	if s.DryRun {
		add(sheet.ChangesHeader, true, func(r *Result) cell { return remark(spellChanges(r.Changes)) })
	}
	// Last because it is never blank: a stray comma in a corrected CSV line
	// pushes it past the header, and the reader notices.
	add(sheet.RowHeader, false, func(r *Result) cell { return countCell(r.Row.Number) })
	return columns
}

func stateCell(state string) cell {
	c := cell{text: state, tint: waiting}
	switch state {
	case "succeeded", "valid":
		c.tint = good
	case "failed", "dead":
		c.tint = bad
	case "reverted":
		c.tint = muted
	}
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
