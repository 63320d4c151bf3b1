// Package sheet turns a file into rows of typed cells: CSV, JSON Lines, or a
// workbook in xlsx, ods or xls. It knows nothing of importers.
//
// Errors say where in the file the fault is and what to do about it, and carry
// [wording.Facts]. They leave it to the caller to name the file.
package sheet

import (
	"bytes"
	"cmp"
	"io"
	"iter"
)

// Options settle what a CSV file leaves open. JSON Lines heeds Encoding.
type Options struct {
	Delimiter string // one character, or tab, comma, semicolon or pipe; "" finds it from the content
	Encoding  string // a name such as windows-1252; "" is UTF-8. A byte order mark overrules it
	Quote     string // double, single or none; "" is double, and refuses a quote that seems to join rows
	Escape    string // backslash or none; "" is none, and refuses a backslash that seems to escape a quote

	// Scratch takes the cells of an .ods file, and the texts of a workbook that has
	// too many for memory. It must be empty, and outlive the use of the file. Without
	// it they stay in memory.
	Scratch Scratch
}

// Scratch is temporary storage. It is written first, and then read concurrently.
type Scratch interface {
	io.Writer
	io.ReaderAt
}

// Validate reports what is wrong with the options, if anything.
func (o Options) Validate() error {
	_, dialectErr := parseDialect(o)
	_, encodingErr := findEncoding(o.Encoding)
	return cmp.Or(dialectErr, encodingErr)
}

// A File is an opened file. It holds nothing that needs closing, and is not
// safe for concurrent use.
type File struct {
	// Sheets has a workbook's worksheets in order, without chart sheets, or the
	// one sheet of a text file. It is never empty.
	Sheets []*Sheet
}

// A Sheet is one table of a file.
type Sheet struct {
	Name   string // "" for a text file
	Hidden bool
	// Delimiter separates the fields of a CSV file; it is 0 for other formats.
	Delimiter rune
	// Keyed is set for JSON Lines. The first row is then the header, made of the
	// keys, and has the number 0.
	Keyed bool

	Merged   []Range  // always empty
	Warnings []string // always empty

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

// Open opens a file of the given size. Its content decides the format. A file
// that may be a gzip or zip archive goes through [Unpack] first.
func Open(r io.ReaderAt, size int64, opts Options) (*File, error) {
	if err := cmp.Or(opts.Validate(), CheckSize(size)); err != nil {
		return nil, err
	}
	if size == 0 {
		return nil, CodeEmptyFile.With().Errorf("the file is empty")
	}
	head, err := readSignature(r, size)
	switch {
	case err != nil:
		return nil, err
	case isZip(head):
		return openZipped(r, size, opts.Scratch)
	case string(head) == compoundSignature:
		file, err := openXLS(r, size, opts.Scratch)
		return file, damaged(err)
	case isBareBIFF(head):
		return nil, oldXLS()
	case isGzip(head):
		return nil, nestedArchive()
	case bytes.HasPrefix(head, []byte("%PDF-")):
		return nil, foreign("pdf", "a PDF document")
	}
	return openText(r, size, opts)
}

func readSignature(r io.ReaderAt, size int64) ([]byte, error) {
	head := make([]byte, min(size, int64(len(compoundSignature))))
	_, err := io.ReadFull(io.NewSectionReader(r, 0, size), head)
	return head, err
}

// openZipped opens the formats that are zip archives.
func openZipped(r io.ReaderAt, size int64, scratch Scratch) (*File, error) {
	a, err := openArchive(r, size)
	if err != nil {
		return nil, damaged(err)
	}
	open := openXLSX
	if isOpenDocument(a) {
		open = openODS
	}
	file, err := open(a, scratch)
	return file, damaged(err)
}
