// Package sheet turns an xlsx or CSV file into rows of typed cells. It knows
// nothing of importers.
//
// Errors say where in the file the fault is and what to do about it. They leave
// it to the caller to name the file.
package sheet

import (
	"bytes"
	"cmp"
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
func (o Options) Validate() error {
	_, delimiterErr := parseDelimiter(o.Delimiter)
	_, encodingErr := findEncoding(o.Encoding)
	return cmp.Or(delimiterErr, encodingErr)
}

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
	// Warnings has what looked wrong but could be read, known at the same time.
	Warnings []string

	scan func(yield func(Row) bool) error
}

// Rows returns the sheet's rows in order, without the blank ones. Each use
// starts from the top, and stopping early is cheap. An error ends the sequence;
// damage may come to light only after the last row.
func (s *Sheet) Rows() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		if err := s.scan(func(row Row) bool { return yield(row, nil) }); err != nil {
			yield(Row{}, err)
		}
	}
}

// Open opens a file of the given size. Its content decides the format.
func Open(r io.ReaderAt, size int64, opts Options) (*File, error) {
	if err := cmp.Or(opts.Validate(), CheckSize(size)); err != nil {
		return nil, err
	}
	if size == 0 {
		return nil, errors.New("the file is empty")
	}
	head := make([]byte, min(size, 8))
	if _, err := io.ReadFull(io.NewSectionReader(r, 0, size), head); err != nil {
		return nil, err
	}
	switch {
	case bytes.HasPrefix(head, []byte("PK\x03\x04")), bytes.HasPrefix(head, []byte("PK\x05\x06")):
		return openWorkbook(r, size)
	case string(head) == compoundSignature:
		return nil, refuseCompound(r, size)
	}
	if err := refuseBinary(head); err != nil {
		return nil, err
	}
	return openCSV(r, size, opts)
}
