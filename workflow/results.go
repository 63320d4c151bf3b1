package workflow

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/report"
	"github.com/rowstep/rowstep/internal/report/workbook"
)

// Format is a file format, spelled as its extension. The zero value means XLSX.
type Format string

// The formats.
const (
	XLSX  Format = "xlsx"
	CSV   Format = "csv"
	JSONL Format = "jsonl" // results only: a [Row] on each line
)

func (f Format) among(allowed ...Format) (workbook.Format, error) {
	f = cmp.Or(f, XLSX)
	if !slices.Contains(allowed, f) {
		return "", errorf(ErrInvalidOption, "format: %q is not one of %v", f, allowed)
	}
	return workbook.Format(f), nil
}

// ResultsOptions configures a results file.
type ResultsOptions struct {
	Format Format
	// Failed keeps only the records that did not succeed, groups whole.
	Failed bool
	// SpellOption, if set, words the upload options that messages name, such as
	// ("date_order", "dmy"), in the way of the caller's own front end.
	SpellOption func(name, value string) string
}

// WriteResults writes the user's own rows with what became of each. As XLSX or
// CSV, the file can be corrected and submitted again as it is: rows that had
// succeeded and were not edited are then left out.
func (c *Client) WriteResults(ctx context.Context, id string, w io.Writer, opts ResultsOptions) error {
	s, err := c.snapshot(ctx, id)
	if err != nil {
		return err
	}
	return writeResults(ctx, c.rowsOf(ctx, s), w, opts, string(newStatus(s, nil).State))
}

func writeResults(ctx context.Context, results *report.Source, w io.Writer, opts ResultsOptions, state string) error {
	format, err := opts.Format.among(XLSX, CSV, JSONL)
	if err != nil {
		return err
	}
	file := report.ResultsFile{Format: format, FailedOnly: opts.Failed, ImportState: state, SpellOption: opts.SpellOption}
	return explain(results.Spec.ID, tooLarge(results.WriteResults(ctx, w, file)))
}

// WriteTemplate writes a blank sheet for an importer, as XLSX or CSV.
func WriteTemplate(w io.Writer, imp *importer.Importer, format Format) error {
	f, err := format.among(XLSX, CSV)
	if err != nil {
		return err
	}
	return tooLarge(workbook.WriteTemplate(context.Background(), w, f, plan.Of(imp), nil))
}

// ExportOptions configures [Export]. The importer's export sees Tenant and Params.
type ExportOptions struct {
	Format Format // XLSX or CSV
	Tenant string
	Params map[string]string
}

// Export writes the importer's template, filled with the stored records.
func Export(ctx context.Context, w io.Writer, imp *importer.Importer, opts ExportOptions) error {
	p := plan.Of(imp)
	if p.Export == nil {
		return errorf(ErrInvalidOption,
			"importer %q declares no export; give it `export: SELECT …` in YAML, or Config.Export in Go", p.Name)
	}
	f, err := opts.Format.among(XLSX, CSV)
	if err != nil {
		return err
	}
	return tooLarge(workbook.WriteTemplate(ctx, w, f, p, func(emit func([]string) error) error {
		return p.Export(ctx, &plan.Import{Plan: p, Tenant: opts.Tenant, Params: opts.Params}, emit)
	}))
}
