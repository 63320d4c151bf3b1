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
	Message  string // complete: an invalid row's Problems are already in it
	RecordID string
	Effect   string
	Column   string   // the name of the column that a step's rejection blames, or ""
	Applied  []string // the steps already applied
	Changes  []outcome.Change
}

// Summary describes an import as a whole. A checked file has no ID.
type Summary struct {
	ID, Importer, File, State string
	DryRun                    bool
	Listed                    int     // the rows that the file will have, if known: too many are then refused at once
	Counts                    []Count // of rows, by state
	Causes                    []Count // of rows that did not succeed, by cause
}

// A Count is a number of rows.
type Count struct {
	Label string
	N     int
}
