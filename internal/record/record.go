// Package record holds a sheet after it has been read: its layout, its records
// and the pages in which they are stored.
package record

// PageSize is the number of records in a page. It is part of the stored
// formats: outcomes and the SQL ledger are packed by the same pages.
const PageSize = 1024

// Pages returns how many pages hold n records.
func Pages(n int) int { return (n + PageSize - 1) / PageSize }

// A Record is what a step is called for: one row, or the rows of one group.
type Record struct {
	Index int   // position among the sheet's records, from 0
	Rows  []Row // never empty, in sheet order
}

// A Row is one row of the sheet.
type Row struct {
	// Number is the row number that the user sees in the spreadsheet.
	Number int
	// Values has a value in canonical form (see [Type]) for each of
	// Layout.Columns. It is "" where the cell is blank, absent or not of the
	// column's type. A value that breaks a rule is kept; defaults are not filled in.
	Values []string
	// Cells has the text of the user's cell under each of Layout.Headers, with
	// filled-down values written out. Nil unless the page was decoded [WithCells].
	Cells []string
	// Problems says why the row is invalid. Nil unless decoded [WithCells].
	Problems []Problem
}

// A Problem is one reason why a row is invalid. Every row of an invalid record
// has at least one.
type Problem struct {
	Cell    int    // index into Row.Cells, or -1 if no one cell is at fault
	Message string // column C (Price): "12,5O" is not a number
	Cause   string // the same for every problem of its kind: Price is not a number
}

// A Link says that one record names another of the same file.
type Link struct {
	From, To int32 // record indexes
	Column   int32 // index into Layout.Columns of the column that names it
}

// Layout describes the rows of one import. It is stored with them as JSON, so
// results can be written without the importer, and a worker whose importer has
// changed since the upload finds its columns by name.
type Layout struct {
	Sheet   string   `json:"sheet,omitempty"` // the worksheet's name; "" for CSV
	Headers []string `json:"headers"`         // the file's own, unknown ones too
	Columns []Column `json:"columns"`         // the importer's
	Key     []int    `json:"key,omitempty"`   // indexes of the Columns that name a record
	// Steered has the indexes of the Headers that were matched or ignored because
	// of an option, and would be read differently without it.
	Steered []int `json:"steered,omitempty"`
}

// Column is one of the importer's columns as found in the file.
type Column struct {
	Name      string `json:"name"`
	Title     string `json:"title"`
	Type      Type   `json:"type"`
	Separator string `json:"separator,omitempty"` // between a list's elements in a cell
	Default   string `json:"default,omitempty"`   // in canonical form
	// Cell is the column's index in Headers, or -1 if it takes no cell.
	Cell int `json:"cell"`
	// Present is true if the file or the uploader (--set) supplies the column.
	Present bool `json:"present"`
}
