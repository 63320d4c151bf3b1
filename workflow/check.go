package workflow

import (
	"context"
	"io"
	"iter"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/intake"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/report"
)

// CheckOptions are the [SubmitOptions] that bear on reading a file.
type CheckOptions struct {
	File   string
	Read   ReadOptions
	Tenant string
	Params map[string]string
}

// Report is what [Check] found. Close it to remove its temporary files.
type Report struct {
	Importer string `json:"importer"`
	File     string `json:"file"`
	Sheet    string `json:"sheet,omitempty"` // the worksheet that was read

	Rows   int `json:"rows"`
	Valid  int `json:"valid"`
	Failed int `json:"failed"`
	// References counts the named keys that are in the file, and
	// OutsideReferences those that are not, which are left to the steps.
	References        int `json:"references"`
	OutsideReferences int `json:"outside_references"`

	Headers  []Header `json:"headers"`
	Warnings []string `json:"warnings,omitempty"`

	sheet  *intake.Sheet
	source *report.Source
}

// Header is one of a file's headers, and the column that it matched, if any.
type Header struct {
	Header string `json:"header"`
	Column string `json:"column,omitempty"`
}

// Check reads and validates a sheet exactly as [Client.Submit] does. It runs no
// step, and needs neither Redis nor a database.
func Check(ctx context.Context, imp *importer.Importer, file io.Reader, opts CheckOptions) (*Report, error) {
	p := plan.Of(imp)
	sheet, err := read(ctx, &plan.Import{Plan: p, File: opts.File, Tenant: opts.Tenant, Params: opts.Params}, file, opts.Read)
	if err != nil {
		return nil, err
	}
	r := &Report{
		Importer: p.Name, File: opts.File, Sheet: sheet.Layout.Sheet, Rows: sheet.Rows, Warnings: sheet.Warnings,
		References: len(sheet.Links), OutsideReferences: sheet.OutsideReferences, sheet: sheet,
		source: report.OfSheet(p.Name, opts.File, sheet),
	}
	for _, invalid := range sheet.Invalid {
		r.Failed += invalid.Rows
	}
	r.Valid = r.Rows - r.Failed
	for _, header := range sheet.Layout.Headers {
		r.Headers = append(r.Headers, Header{Header: header})
	}
	for _, column := range sheet.Layout.Columns {
		if column.Cell >= 0 {
			r.Headers[column.Cell].Column = column.Name
		}
	}
	return r, nil
}

// Results yields the rows in sheet order, each [RowValid] or [RowFailed].
func (r *Report) Results(opts RowsOptions) iter.Seq2[Row, error] {
	return fallible(func(yield func(Row) bool) error { return eachRow(r.source, opts, yield) })
}

// Failures groups the failed rows by cause, as [Client.Failures] does.
func (r *Report) Failures() ([]FailureGroup, error) { return failures(r.source) }

// WriteResults writes the rows with their problems, as [Client.WriteResults] does.
func (r *Report) WriteResults(w io.Writer, opts ResultsOptions) error {
	return writeResults(r.source, w, opts, "checked", report.CheckCounts(r.Valid, r.Failed))
}

// Close removes the report's temporary files.
func (r *Report) Close() error { return r.sheet.Close() }
