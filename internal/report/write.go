package report

import (
	"context"
	"io"

	"github.com/rowstep/rowstep/internal/report/workbook"
	"github.com/rowstep/rowstep/internal/wording"
)

// ResultsFile describes a results file.
type ResultsFile struct {
	Format workbook.Format
	// FailedOnly keeps the rows that did not succeed, or not yet.
	FailedOnly bool
	// ImportState is shown in the summary.
	ImportState string
	// SpellOption, if set, respells the options that messages name; see [wording.Respell].
	SpellOption func(name, value string) string
}

// WriteResults writes the rows with what became of each.
func (s *Source) WriteResults(ctx context.Context, w io.Writer, file ResultsFile) error {
	selection := Selection{receipts: file.Format != workbook.JSONL}
	if file.FailedOnly {
		selection.States = []State{Failed, Blocked, Dead, Pending}
	}
	summary, err := s.summary(file, selection)
	if err != nil {
		return err
	}
	results := func(yield func(workbook.Result, error) bool) {
		for entry, err := range s.Entries(selection) {
			var result workbook.Result
			if err == nil {
				result = file.respelled(s.Result(entry))
			}
			if !yield(result, err) {
				return
			}
		}
	}
	return workbook.WriteResults(ctx, w, file.Format, s.Spec.Layout, summary, results)
}

func (s *Source) summary(file ResultsFile, selection Selection) (workbook.Summary, error) {
	summary := workbook.Summary{
		ID: s.Spec.ID, Importer: s.Spec.Importer, File: s.Spec.File, State: file.ImportState, DryRun: s.Spec.DryRun,
	}
	for _, state := range States {
		if n := s.Counts[state]; n > 0 {
			summary.Counts = append(summary.Counts, workbook.Count{Label: string(state), N: n})
		}
		if selection.takes(state) {
			summary.Listed += s.Counts[state]
		}
	}
	if file.Format != workbook.XLSX {
		return summary, nil
	}
	failures, err := s.Failures()
	for _, failure := range failures {
		summary.Causes = append(summary.Causes, workbook.Count{Label: file.respell(failure.Text), N: failure.Rows})
	}
	return summary, err
}

func (file ResultsFile) respelled(r workbook.Result) workbook.Result {
	r.Message = file.respell(r.Message)
	for i := range r.Problems {
		r.Problems[i].Message = file.respell(r.Problems[i].Message)
	}
	return r
}

func (file ResultsFile) respell(message string) string {
	if file.SpellOption == nil || message == "" {
		return message
	}
	return wording.Respell(message, file.SpellOption)
}
