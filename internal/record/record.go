// Package record holds a sheet after it has been read: its layout, its records
// and the pages in which they are stored.
package record

import "github.com/rowstep/rowstep/internal/wording"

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

// A Problem is one reason why a row is invalid or excluded. Every row of an
// invalid record has at least one.
type Problem struct {
	Cell    int    // index into Row.Cells, or -1 if no one cell is at fault
	Message string // column C (Price): "12,5O" is not a number
	Cause   string // the same for every problem of its kind: Price is not a number
	Facts   wording.Facts
	// OfForm means that the fault is in how the file holds the row, as with a
	// short line or a struck cell. The same texts in a results file would not show it.
	OfForm bool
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
	// Present is true if the file or the uploader supplies the column, or it is worked out.
	Present bool `json:"present"`
	// Set is true if the uploader gave the column one value for all rows.
	Set bool `json:"set,omitempty"`
	// Blank is true if the column is present, but no row has a value in it.
	Blank bool `json:"blank,omitempty"`

	// Computed means that the column has no header of its own. If it is also
	// Derived, its values come from other columns rather than from cells.
	Computed bool `json:"computed,omitempty"`
	Derived  bool `json:"derived,omitempty"`
	// Occurrence means that the column numbers the rows whose keys are otherwise equal.
	Occurrence bool `json:"occurrence,omitempty"`
	// Rewritten means that a value is not just its parsed cell, so results must
	// show the cell. That is in canonical form if it parsed.
	Rewritten bool `json:"rewritten,omitempty"`
	// Elements is for a list that is spread over several headers. It has each
	// element that the file has headers for, with only the fields that they give.
	Elements []string `json:"elements,omitempty"`
	// Fields names the fields of such a list's elements, in the order in which they are stored.
	Fields []string `json:"fields,omitempty"`
}
