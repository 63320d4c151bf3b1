package intake

import (
	"strings"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/intake/spelling"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
)

// A field turns the cells under one header into the values of one column.
type field struct {
	*plan.Column
	column, cell int
	label        string           // column C (Price)
	spelling     *spelling.Column // nil for texts and lists
}

// Value returns the canonical form of a cell in a column of that type, or ""
// for a blank. The column's spelling is nil for a text.
func Value(c sheet.Cell, row int, typ record.Type, s *spelling.Column) (string, spelling.Fault) {
	if c.Kind != sheet.Text {
		return typedValue(c, row, typ, s)
	}
	switch text := spelling.Unwrap(spelling.Trim(c.Text)); {
	case text == "":
		return "", ""
	case spelling.IsError(text):
		return "", "is a spreadsheet error"
	case s != nil:
		return s.Read(text, row)
	case spelling.IsShortened(text):
		return "", spelling.Shortened
	case strings.IndexByte(text, 0) >= 0: // which databases refuse
		return "", "contains a NUL character"
	default:
		return text, ""
	}
}

// typedValue reads a cell that a workbook stores as something other than text.
func typedValue(c sheet.Cell, row int, typ record.Type, s *spelling.Column) (string, spelling.Fault) {
	isTime := c.Kind == sheet.Date || c.Kind == sheet.Datetime
	switch {
	case c.Kind == sheet.Blank:
		return "", ""
	case c.Kind >= sheet.Error:
		return "", spelling.Fault(c.Fault())
	case typ != record.Decimal && c.Rounded():
		return "", "has lost digits: a spreadsheet keeps only 15 of a number; format the column as text and enter the value again"
	}
	switch typ {
	case record.Integer, record.Decimal:
		if c.Kind == sheet.Number {
			return c.Text, spelling.CheckNumber(typ, c.Text)
		}
		if isTime {
			return "", "is a date, not a number; check the cell's format"
		}
		return "", spelling.NotNumber
	case record.Date, record.Datetime:
		if c.Kind == sheet.Number && len(c.Text) != len("20260325") {
			return "", "is a number, not a date; check the cell's format"
		}
		return s.Read(c.Text, row)
	case record.Boolean:
		return s.Read(c.Text, row)
	default:
		return c.Text, ""
	}
}

// problem says what is wrong with a value: the rule reads on from it.
func (f *field) problem(value, rule string) record.Problem {
	cause, _, _ := strings.Cut(rule, "; ")
	return record.Problem{Cell: f.cell, Message: f.label + ": " + quote(value) + " " + rule, Cause: f.Title + " " + cause}
}

func (f *field) cellProblem(c sheet.Cell, fault spelling.Fault) record.Problem {
	p := f.problem(spelling.Trim(c.Text), string(fault))
	if c.Kind >= sheet.Error {
		p.Message = f.label + ": " + string(fault)
	}
	return p
}

func (f *field) blankProblem() record.Problem {
	return record.Problem{Cell: f.cell, Message: f.label + ": is required, but is blank", Cause: f.Title + " is blank"}
}
