// Package sheet turns an xlsx or CSV file into rows of typed cells. It knows
// nothing of importers.
//
// Errors say where in the file the fault is and what to do about it. They leave
// it to the caller to name the file.
package sheet

import (
	"errors"
	"io"
	"iter"
)

// Options settle what a CSV file leaves open. A workbook ignores them.
type Options struct {
	Delimiter string // one character, or tab, comma, semicolon or pipe; "" finds it from the content
	Encoding  string // a name such as windows-1252; "" is UTF-8. A byte order mark overrules it
}

// Validate reports what is wrong with the options, if anything.
func (o Options) Validate() error { return nil }

// A File is an opened file. It holds nothing that needs closing, and is not
// safe for concurrent use.
type File struct {
	// Sheets has a workbook's worksheets in order, without chart sheets, or the
	// one sheet of a CSV file. It is never empty.
	Sheets []*Sheet
}

// A Sheet is one table of a file.
type Sheet struct {
	Name   string // "" for CSV
	Hidden bool
	// Delimiter separates the fields of a CSV file; it is 0 for a worksheet.
	Delimiter rune
	// Merged has the merged ranges, whose value is in their first cell. A
	// worksheet lists them last, so they are known once Rows has run to its end.
	Merged []Range
}

// Rows returns the sheet's rows in order, without the blank ones. Each use
// starts from the top, and stopping early is cheap. An error ends the sequence;
// damage may come to light only after the last row.
func (s *Sheet) Rows() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) { yield(Row{}, errors.ErrUnsupported) }
}

// Open opens a file of the given size. Its content decides the format.
func Open(r io.ReaderAt, size int64, opts Options) (*File, error) {
	return nil, errors.ErrUnsupported
}

type numberFormat struct{}

func (*numberFormat) render(digits string) string { return digits }
