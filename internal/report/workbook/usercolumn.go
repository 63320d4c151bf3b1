package workbook

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/record"
)

// A userColumn is one of the user's columns in a results file, written so that
// it needs none of the options with which it was read.
type userColumn struct {
	column
	cell         int            // index into Row.Cells, or -1 for a value that no cell gave
	known        *record.Column // nil unless one of the importer's columns has just this cell
	value        int            // with known: index into Row.Values
	fromWorkbook bool           // without known: its cells may have been numbers or dates
}

func userColumns(layout *record.Layout) []userColumn {
	columns := make([]userColumn, len(layout.Headers))
	for cell, text := range layout.Headers {
		columns[cell] = userColumn{column: column{header: text, role: header}, cell: cell, fromWorkbook: layout.Sheet != ""}
	}
	for i := range layout.Columns {
		c := &layout.Columns[i]
		known := userColumn{
			column: column{header: c.Title, typ: c.Type, role: strongHeader}, cell: c.Cell, known: c, value: i,
		}
		switch {
		case c.Cell >= 0:
			known.header = layout.Headers[c.Cell]
			columns[c.Cell] = known
		case c.Present && (!c.Computed || c.Occurrence): // given by an option, or counted
			columns = append(columns, known)
		}
	}
	for _, cell := range layout.Steered {
		c := &columns[cell]
		if c.known != nil {
			c.header = c.known.Title
		} else if !sheet.IsResultHeader(c.header) {
			c.header = cmp.Or(c.header, "Column "+sheet.ColumnName(cell)) + sheet.IgnoredSuffix
		}
	}
	// If the file was a results file itself, its added columns make way for the new ones.
	return slices.DeleteFunc(columns, func(c userColumn) bool { return c.known == nil && sheet.IsAddedHeader(c.header) })
}

// typed returns what the user typed in a cell, or "" if the row has no such cell.
func typed(row *record.Row, cell int) string {
	if cell < 0 || cell >= len(row.Cells) {
		return ""
	}
	return row.Cells[cell]
}

// cellOf returns the column's cell in a row, in red if it is at fault.
func (u *userColumn) cellOf(r *Result) cell {
	c := u.content(r.Row)
	if r.State == excludedState {
		c.role = muted
		return c
	}
	for _, p := range r.Row.Problems {
		if p.Cell == u.cell && u.cell >= 0 {
			c.role = bad
		}
	}
	for _, p := range r.Problems {
		if u.known != nil && u.known.Name == p.Column {
			c.role = bad
		}
	}
	return c
}

func (u *userColumn) content(row *record.Row) cell {
	text := typed(row, u.cell)
	if u.known == nil {
		return u.unknownContent(text)
	}
	switch value := row.Values[u.value]; {
	case u.cell < 0:
		return valueCell(u.typ, u.known.Separator, value)
	case u.typ == record.Text, u.typ == record.List, u.typ == record.Boolean:
		return cell{text: text}
	case u.known.Rewritten:
		// The next import works the value out again, from the cell.
		if canonical, err := u.typ.Literal(text); err == nil && canonical == text {
			return valueCell(u.typ, "", text)
		}
		return cell{text: text}
	case value == "":
		return cell{text: text}
	case u.typ == record.Datetime && (value == text+"Z" || value == text+"T00:00:00Z"):
		return cell{text: value, typ: u.typ} // it had no zone, and was read without one
	default:
		return valueCell(u.typ, "", value)
	}
}

var (
	plainNumber = regexp.MustCompile(`^(0|-?[1-9]\d{0,10}|-?(0|[1-9]\d{0,10})\.\d*[1-9])$`)
	plainDate   = regexp.MustCompile(`^\d{4}-\d\d-\d\d$`)
)

func (u *userColumn) unknownContent(text string) cell {
	switch {
	case u.fromWorkbook && plainNumber.MatchString(text):
		return cell{text: text, typ: anyNumber}
	case u.fromWorkbook && plainDate.MatchString(text):
		return cell{text: text, typ: record.Date}
	}
	return cell{text: text}
}
