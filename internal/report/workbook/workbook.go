// Package workbook writes the files that people get back: templates, exports
// and results, as xlsx, CSV or JSON lines. What it writes as xlsx or CSV can be
// imported as it is.
package workbook

import (
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/record"
)

// Format is a file format, spelled as its extension.
type Format string

// The formats.
const (
	XLSX  Format = "xlsx"
	CSV   Format = "csv"
	JSONL Format = "jsonl"
)

// Result is what became of one row of the sheet.
type Result struct {
	Row      *record.Row // decoded with its cells
	State    string
	Step     string
	Message  string    // those of the Problems together
	Problems []Problem // why the row did not succeed, or is excluded
	Warnings []string
	RecordID string
	Effect   string
	Applied  []string // the steps already applied
	Changes  []outcome.Change
	// Receipt lets a later import of the results file recognise that the row is unedited.
	Receipt string
}

// A Problem is one reason why a row was not imported.
type Problem struct {
	Code    string            `json:"code"`
	Column  string            `json:"column,omitempty"` // the name of the column at fault
	Message string            `json:"message"`
	Values  map[string]string `json:"values,omitempty"`
}

// Summary describes an import as a whole. A checked file has no ID.
type Summary struct {
	ID, Importer, File, State string
	DryRun                    bool
	Counts                    []Count // of rows, by state
	Causes                    []Count // of rows that did not succeed, by cause
	// Listed is the number of rows that the file will have, if known: too many are then refused at once.
	Listed int
}

// A Count is a number of rows.
type Count struct {
	Label string
	N     int
}
