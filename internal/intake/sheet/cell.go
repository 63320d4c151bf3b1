package sheet

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/rowstep/rowstep/internal/wording"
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
	Datetime             // 2026-03-25T11:30:00 or …:00.125, never midnight; ends in a zone only if the file states one
	Time                 // 11:30:00, 11:30:00.125 or 255:10:10: a time of day or a duration
	List                 // ["a",1]: a JSON array that is not empty

	// The kinds from here on have no usable value; see [Cell.Fault].

	Error        // #N/A
	Uncalculated // =A1*2: a formula that was saved without its result
	BadDate      // 60: the serial of a date that no calendar has
)

// A Cell is one cell of a row.
type Cell struct {
	// Text is the value, spelled as Kind says. It shares memory with its
	// neighbours: clone it to keep it for long.
	Text string
	Kind Kind
	// Struck is set if the text, or a part of it, is struck through.
	Struck bool
	// FromAbove is set if the cell is merged with the one above, whose value it has.
	FromAbove bool
	// Across counts the cells to the right that are merged with this one. They are blank.
	Across uint16

	// A Number from JSON is exact, and was typed with this many zeros after Text's last decimal.
	exact         bool
	trailingZeros uint8
	format        *numberFormat // nil for the general one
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

// FaultCode is the code that goes with [Cell.Fault].
func (c Cell) FaultCode() wording.Code {
	switch c.Kind {
	case Error:
		return CodeSpreadsheetError
	case Uncalculated:
		return CodeUncalculated
	case BadDate:
		return CodeNoSuchDate
	default:
		return ""
	}
}

// Shown returns the cell as a text column should take it. That is Text, except
// for a number that its format shows as a code (06791), with fixed decimals
// (1.10) or in per cent (19%), without hiding a digit.
func (c Cell) Shown() string {
	switch {
	case c.trailingZeros > 0 && strings.Contains(c.Text, "."):
		return c.Text + strings.Repeat("0", int(c.trailingZeros))
	case c.trailingZeros > 0:
		return c.Text + "." + strings.Repeat("0", int(c.trailingZeros))
	case c.Kind != Number || c.format == nil || c.Rounded():
		return c.Text
	default:
		return c.format.sectionFor(c.Text).display(c.Text)
	}
}

// Grouped reports whether the cell is a number that is shown with thousands marks.
func (c Cell) Grouped() bool {
	if c.Kind != Number || c.format == nil {
		return false
	}
	whole, _, _ := strings.Cut(strings.TrimPrefix(c.Text, "-"), ".")
	return len(whole) > 3 && c.format.sectionFor(c.Text).grouped
}

// Percent reports whether the cell is a number that is shown in per cent.
func (c Cell) Percent() bool {
	return c.Kind == Number && c.format != nil && c.format.sectionFor(c.Text).percent
}

// PartialDate reports whether the cell is a date that is shown without its year
// or its day, as a spreadsheet shows a code such as 3-4 that it took for a date.
func (c Cell) PartialDate() bool {
	return c.Kind == Date && c.format != nil && c.format.partialDate
}

// Rounded reports whether the cell is a whole number too long for a spreadsheet
// to have kept every digit, which ruins an identifier.
func (c Cell) Rounded() bool {
	return c.Kind == Number && len(c.Text) > Precision && !c.exact &&
		len(strings.TrimPrefix(c.Text, "-")) > Precision && !strings.Contains(c.Text, ".")
}

// Precision is the number of significant digits that a spreadsheet keeps.
const Precision = 15

// Items returns the elements of a [List] other than null and "": strings as
// their text, and anything else as JSON.
func (c Cell) Items() []string {
	var elements []json.RawMessage
	if c.Kind != List || json.Unmarshal([]byte(c.Text), &elements) != nil {
		return nil
	}
	items := make([]string, 0, len(elements))
	for _, element := range elements {
		var item string
		if json.Unmarshal(element, &item) != nil {
			item = string(element)
		}
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

// A Row is a row with at least one cell that is not blank. Its slices are valid
// until the next row.
type Row struct {
	Number int    // as the user sees it, from 1
	Cells  []Cell // from column A to the last that is not blank
	Fields int    // of a CSV line, trailing empty ones too; 0 in other formats

	Unterminated bool // it is the last line of a CSV file, and has no line end
	Hidden       bool // by hand or by a filter
	Filtered     bool // by a filter

	links []area
}

func withoutBlankEnd(cells []Cell) []Cell {
	for len(cells) > 0 && cells[len(cells)-1].Kind == Blank {
		cells = cells[:len(cells)-1]
	}
	return cells
}

// Link returns the target of a cell's hyperlink, or "".
func (r Row) Link(column int) string {
	for _, link := range r.links {
		if int(link.firstColumn) <= column && column <= int(link.lastColumn) {
			return link.target
		}
	}
	return ""
}

// Clone returns a row that stays valid.
func (r Row) Clone() Row {
	r.Cells = slices.Clone(r.Cells)
	r.links = slices.Clone(r.links)
	return r
}

// A Range is a rectangle of cells.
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
