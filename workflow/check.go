package workflow

import (
	"context"
	"errors"
	"io"
	"iter"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/engine/barrier"
	"github.com/rowstep/rowstep/internal/intake"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/report"
	"github.com/rowstep/rowstep/internal/wording"
)

// CheckOptions are the [SubmitOptions] that bear on reading a file.
type CheckOptions struct {
	File      string
	Read      ReadOptions
	Tenant    string
	Params    map[string]string
	MaxErrors string
}

// Report is what [Check] found. Close it to remove its temporary files.
type Report struct {
	Importer string   `json:"importer"`
	File     string   `json:"file"`
	Sheet    string   `json:"sheet,omitempty"`  // the worksheet that was read
	Sheets   []string `json:"sheets,omitempty"` // all that are visible
	Source   string   `json:"source,omitempty"` // the importer's source whose options were used

	// Rows are those that would be imported. Each is valid, or has failed, or is
	// blocked because it names a row that has.
	Rows    int `json:"rows"`
	Valid   int `json:"valid"`
	Failed  int `json:"failed"`
	Blocked int `json:"blocked"`
	// Excluded rows are not among Rows. Of them, Repeated are rows of a results
	// file that had succeeded and were not edited.
	Excluded int `json:"excluded"`
	Repeated int `json:"repeated"`
	// Reason, if set, says why MaxErrors would fail the import before any step runs.
	Reason string `json:"reason,omitempty"`

	// References counts the named keys that are in the file, and
	// OutsideReferences those that are not, which are left to the steps.
	References        int `json:"references"`
	OutsideReferences int `json:"outside_references"`

	Headers  []Header `json:"headers"`
	Warnings []string `json:"warnings,omitempty"`

	sheet   *intake.Sheet
	results *report.Source
}

// Header is one of a file's headers, and the column that it matched, if any.
type Header struct {
	Header string `json:"header"`
	Column string `json:"column,omitempty"`
}

// Check reads and validates a sheet exactly as [Client.Submit] does. It runs no
// step, and needs neither Redis nor a database.
func Check(ctx context.Context, imp *importer.Importer, file io.Reader, opts CheckOptions) (*Report, error) {
	limit, err := barrier.ParseThreshold(opts.MaxErrors)
	if err != nil {
		return nil, errorf(ErrInvalidOption, "%s: %w", wording.Option("max_errors", ""), err)
	}
	upload := &plan.Import{Plan: plan.Of(imp), File: opts.File, Tenant: opts.Tenant, Params: opts.Params}
	sheet, err := read(ctx, upload, file, opts.Read)
	if err != nil {
		return nil, err
	}
	results, err := report.OfSheet(upload, sheet)
	if err != nil {
		return nil, errors.Join(err, sheet.Close())
	}
	r := &Report{
		Importer: imp.Name(), File: opts.File, Sheet: sheet.Layout.Sheet, Sheets: sheet.Sheets, Source: sheet.Source,
		Rows: sheet.Rows, Excluded: sheet.Excluded, Repeated: sheet.Repeated,
		Valid: results.Counts[report.Valid], Failed: results.Counts[report.Failed], Blocked: results.Counts[report.Blocked],
		References: len(sheet.Links), OutsideReferences: sheet.OutsideReferences,
		Headers: headers(upload.Plan, sheet.Layout), Warnings: sheet.Warnings, sheet: sheet, results: results,
	}
	r.Reason = limit.Check(r.Failed+r.Blocked, r.Rows)
	return r, nil
}

func headers(p *plan.Plan, layout *record.Layout) (all []Header) {
	for i, column := range report.ColumnsByHeader(p, layout) {
		all = append(all, Header{Header: layout.Headers[i], Column: column})
	}
	return all
}

// Results yields the rows in sheet order, each [RowValid], [RowFailed], [RowBlocked] or [RowExcluded].
func (r *Report) Results(opts RowsOptions) iter.Seq2[Row, error] {
	return fallible(func(yield func(Row) bool) error { return eachRow(r.results, opts, yield) })
}

// Failures groups the failed and blocked rows by cause, as [Client.Failures] does.
func (r *Report) Failures() ([]FailureGroup, error) { return failures(r.results) }

// WriteResults writes the rows with their problems, as [Client.WriteResults] does.
func (r *Report) WriteResults(w io.Writer, opts ResultsOptions) error {
	return r.WriteResultsContext(context.Background(), w, opts)
}

// WriteResultsContext is [Report.WriteResults], but stops when ctx ends.
func (r *Report) WriteResultsContext(ctx context.Context, w io.Writer, opts ResultsOptions) error {
	return writeResults(ctx, r.results, w, opts, "checked")
}

// Close removes the report's temporary files.
func (r *Report) Close() error { return r.sheet.Close() }
