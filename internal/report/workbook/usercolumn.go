package workbook

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/record"
)

// An ownColumn is one of the user's columns in a results file, written so that
// it needs none of the options with which it was read.
type ownColumn struct {
	column
	from    int            // index into Row.Cells, or -1 for a column that --set gave
	known   *record.Column // nil if the importer does not take it
	value   int            // with known: index into Row.Values
	numeric bool           // without known: it may have had cells that were numbers or dates
}

func ownColumns(layout *record.Layout) (columns []ownColumn) {
	for from, text := range layout.Headers {
		c := ownColumn{column: column{header: text, tint: header}, from: from, numeric: layout.Sheet != ""}
		if c.value = slices.IndexFunc(layout.Columns, func(c record.Column) bool { return c.Cell == from }); c.value >= 0 {
			c.known = &layout.Columns[c.value]
			c.typ, c.tint = c.known.Type, strongHeader
		}
		switch steered := slices.Contains(layout.Steered, from); {
		case c.known == nil && sheet.IsAddedHeader(text):
			continue // the file was a results file itself
		case steered && c.known != nil:
			c.header = c.known.Title
		case steered && !sheet.IsResultHeader(text):
			c.header = cmp.Or(text, "Column "+sheet.ColumnName(from)) + sheet.IgnoredSuffix
		}
		columns = append(columns, c)
	}
	for i := range layout.Columns {
		if c := &layout.Columns[i]; c.Present && c.Cell < 0 {
			columns = append(columns, ownColumn{column: column{header: c.Title, typ: c.Type, tint: strongHeader}, from: -1, known: c, value: i})
		}
	}
	return columns
}

// typed returns what the user typed in a cell, or "" if the row has no such cell.
func typed(row *record.Row, cell int) string {
	if cell < 0 || cell >= len(row.Cells) {
		return ""
	}
	return row.Cells[cell]
}

func (o *ownColumn) cell(r *Result) cell {
	c := o.content(r.Row)
	for _, p := range r.Row.Problems {
		if p.Cell == o.from && o.from >= 0 {
			c.text, c.tint = stillRuined(c.text, p.Cause), bad
		}
	}
	if o.known != nil && o.known.Name == r.Column {
		c.tint = bad
	}
	return c
}

var (
	plainNumber = regexp.MustCompile(`^(0|-?[1-9]\d{0,10}|-?(0|[1-9]\d{0,10})\.\d*[1-9])$`)
	plainDate   = regexp.MustCompile(`^\d{4}-\d\d-\d\d$`)
)

func (o *ownColumn) content(row *record.Row) cell {
	text := typed(row, o.from)
	if o.known == nil {
		switch {
		case o.numeric && plainNumber.MatchString(text):
			return cell{text: text, typ: anyNumber}
		case o.numeric && plainDate.MatchString(text):
			return cell{text: text, typ: record.Date}
		}
		return cell{text: text}
	}
	switch value := row.Values[o.value]; {
	case value == "", o.from >= 0 && (o.typ == record.Text || o.typ == record.List || o.typ == record.Boolean):
		return cell{text: text}
	case o.typ == record.Datetime && (value == text+"Z" || value == text+"T00:00:00Z"):
		return cell{text: value, typ: o.typ} // it had no zone, and was read without one
	default:
		return valueCell(o.typ, o.known.Separator, value)
	}
}

// stillRuined respells a cell whose fault was in how the workbook stored it. As
// plain text it would pass the next time, uncorrected.
func stillRuined(text, cause string) string {
	switch {
	case strings.Contains(cause, sheet.NoResult):
		return "#N/A"
	case strings.Contains(cause, sheet.LostDigits):
		if n, err := strconv.ParseFloat(text, 64); err == nil && !strings.ContainsAny(text, "eE") {
			return strconv.FormatFloat(n, 'E', sheet.Precision-1, 64)
		}
	}
	return text
}
