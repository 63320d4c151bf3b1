package workflow

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/plan"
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
	if f = cmp.Or(f, XLSX); !slices.Contains(allowed, f) {
		return "", errorf(ErrInvalidOption, "format: %q is not one of %v", f, allowed)
	}
	return workbook.Format(f), nil
}

// ResultsOptions configures a results file.
type ResultsOptions struct {
	Format Format
	// Failed keeps only the records that did not succeed, groups whole.
	Failed bool
}

// WriteResults writes the user's own rows with what became of each. As XLSX or
// CSV, the file can be corrected and submitted again as it is.
func (c *Client) WriteResults(ctx context.Context, id string, w io.Writer, opts ResultsOptions) error {
	s, err := c.snapshot(ctx, id)
	if err != nil {
		return err
	}
	n := &s.Counts
	pending := s.Spec.Rows - n.Succeeded - n.Failed - n.Blocked - n.Dead - n.Reverted
	counts := rowCounts([]RowState{RowSucceeded, RowFailed, RowBlocked, RowDead, RowReverted, RowPending},
		n.Succeeded, n.Failed, n.Blocked, n.Dead, n.Reverted, pending)
	return c.source(ctx, s.Spec).writeResults(w, opts, string(newStatus(s, nil).State), counts)
}

// rowCounts pairs states with their numbers of rows, leaving out those with none.
func rowCounts(states []RowState, rows ...int) []workbook.Count {
	var counts []workbook.Count
	for i, state := range states {
		if rows[i] > 0 {
			counts = append(counts, workbook.Count{Label: string(state), N: rows[i]})
		}
	}
	return counts
}

func (s *source) writeResults(w io.Writer, opts ResultsOptions, state string, counts []workbook.Count) error {
	format, err := opts.Format.among(XLSX, CSV, JSONL)
	if err != nil {
		return err
	}
	summary := workbook.Summary{ID: s.spec.ID, Importer: s.spec.Importer, File: s.spec.File, State: state, DryRun: s.spec.DryRun, Counts: counts}
	var selection RowsOptions
	if opts.Failed {
		selection.States = slices.Concat(unsuccessful, []RowState{RowPending})
	}
	for _, count := range counts {
		if !opts.Failed || slices.Contains(selection.States, RowState(count.Label)) {
			summary.Listed += count.N
		}
	}
	if format == workbook.XLSX {
		groups, err := s.failures()
		if err != nil {
			return err
		}
		for _, group := range groups {
			summary.Causes = append(summary.Causes, workbook.Count{Label: group.Cause, N: group.Rows})
		}
	}
	return tooLarge(workbook.WriteResults(w, format, s.spec.Layout, summary, func(yield func(workbook.Result, error) bool) {
		for l, err := range s.rows(selection) {
			var result workbook.Result
			if err == nil {
				result = s.result(l)
			}
			if !yield(result, err) {
				return
			}
		}
	}))
}

// WriteTemplate writes a blank sheet for an importer, as XLSX or CSV.
func WriteTemplate(w io.Writer, imp *importer.Importer, format Format) error {
	f, err := format.among(XLSX, CSV)
	if err != nil {
		return err
	}
	return workbook.WriteTemplate(w, f, plan.Of(imp), nil)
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
		return errorf(ErrInvalidOption, "importer %q declares no export; give it `export: SELECT …` in YAML, or Config.Export in Go", p.Name)
	}
	f, err := opts.Format.among(XLSX, CSV)
	if err != nil {
		return err
	}
	return tooLarge(workbook.WriteTemplate(w, f, p, func(emit func([]string) error) error {
		return p.Export(ctx, &plan.Import{Plan: p, Tenant: opts.Tenant, Params: opts.Params}, emit)
	}))
}
