package sheet

import (
	"strconv"
	"strings"
)

// Kind says what a cell holds, and so how its text is spelled.
type Kind uint8

// The kinds. A CSV file has only Blank and Text.
const (
	Blank    Kind = iota // ""
	Text                 // as typed, not trimmed; never ""
	Number               // -1234.5: no exponent or float noise, whatever the number format
	Bool                 // TRUE or FALSE
	Date                 // 2026-03-25
	Datetime             // 2026-03-25T11:30:00, never midnight; ends in a zone only if the file states one
	Time                 // 11:30:00 or 255:10:10: a time of day or a duration

	// The kinds from here on have no usable value; see [Cell.Fault].

	Error        // #N/A
	Uncalculated // =A1*2: a formula that was saved without its result
	BadDate      // 60: the serial of a date that no calendar has
)

// A Cell is one cell of a row.
type Cell struct {
	// Text is the value, spelled as Kind says. It shares memory with its
	// neighbours: clone it to keep it for long.
	Text   string
	Kind   Kind
	format *numberFormat // of a Number, if it is one that makes codes
}

// The words that start the faults of an [Uncalculated] cell and of a ruined identifier.
const (
	NoResult   = "holds a formula with no saved result"
	LostDigits = "has lost digits"
)

// Fault says why the cell has no usable value, in words that read on from the
// column's name. It is "" for a sound cell.
func (c Cell) Fault() string {
	switch c.Kind {
	case Error:
		return "holds the spreadsheet error " + c.Text
	case Uncalculated:
		return NoResult + "; open the file in a spreadsheet program and save it again"
	case BadDate:
		return "holds a date that does not exist (serial " + c.Text + ")"
	default:
		return ""
	}
}

// Shown returns the cell as a text column should take it. That is Text, except
// for a whole number whose format makes a code of it: 6791 under 00000 is 06791.
func (c Cell) Shown() string {
	if c.format == nil || strings.ContainsAny(c.Text, "-.") || c.Rounded() {
		return c.Text
	}
	return c.format.render(c.Text)
}

// Rounded reports whether the cell is a whole number too long for a spreadsheet
// to have kept every digit, which ruins an identifier.
func (c Cell) Rounded() bool {
	return c.Kind == Number && len(c.Text) > Precision &&
		len(strings.TrimPrefix(c.Text, "-")) > Precision && !strings.Contains(c.Text, ".")
}

// Precision is the number of significant digits that a spreadsheet keeps.
const Precision = 15

// A Row is a row with at least one cell that is not blank.
type Row struct {
	Number int    // as the user sees it, from 1
	Cells  []Cell // from column A to the last that is not blank; valid until the next row
	Fields int    // of a CSV line, trailing empty ones too; 0 for a worksheet
}

// A Range is a rectangle of cells, bounds included. Rows count from 1, as
// Row.Number does; columns are indexes into Row.Cells.
type Range struct{ FirstRow, LastRow, FirstColumn, LastColumn int }

// String returns the range as a spreadsheet writes it: A2:A4.
func (r Range) String() string {
	return CellName(r.FirstColumn, r.FirstRow) + ":" + CellName(r.LastColumn, r.LastRow)
}

// ColumnName returns the letters of the column with that index: A for 0.
func ColumnName(column int) string {
	letter := string(rune('A' + column%26))
	if column < 26 {
		return letter
	}
	return ColumnName(column/26-1) + letter
}

// CellName returns the name of a cell: C14 for column 2 of row 14.
func CellName(column, row int) string { return ColumnName(column) + strconv.Itoa(row) }
