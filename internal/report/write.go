package report

import (
	"io"
	"slices"

	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/report/workbook"
)

// ImportCounts returns an import's rows by state.
func ImportCounts(s *tracker.Snapshot) []workbook.Count {
	n := &s.Counts
	pending := s.Spec.Rows - n.Succeeded - n.Failed - n.Blocked - n.Dead - n.Reverted
	return rowCounts([]State{Succeeded, Failed, Blocked, Dead, Reverted, Pending},
		n.Succeeded, n.Failed, n.Blocked, n.Dead, n.Reverted, pending)
}

// CheckCounts returns a checked sheet's rows by state.
func CheckCounts(valid, failed int) []workbook.Count {
	return rowCounts([]State{Valid, Failed}, valid, failed)
}

// rowCounts pairs states with their numbers of rows, leaving out those with none.
func rowCounts(states []State, rows ...int) []workbook.Count {
	var counts []workbook.Count
	for i, state := range states {
		if rows[i] > 0 {
			counts = append(counts, workbook.Count{Label: string(state), N: rows[i]})
		}
	}
	return counts
}

// WriteResults writes the rows, or only those that did not succeed, with what became of each.
func (s *Source) WriteResults(w io.Writer, format workbook.Format, failedOnly bool, state string, counts []workbook.Count) error {
	summary := workbook.Summary{ID: s.Spec.ID, Importer: s.Spec.Importer, File: s.Spec.File, State: state, DryRun: s.Spec.DryRun, Counts: counts}
	var selection Selection
	if failedOnly {
		selection.States = slices.Concat(unsuccessful, []State{Pending})
	}
	for _, count := range counts {
		if !failedOnly || slices.Contains(selection.States, State(count.Label)) {
			summary.Listed += count.N
		}
	}
	if format == workbook.XLSX {
		groups, err := s.Failures()
		if err != nil {
			return err
		}
		for _, group := range groups {
			summary.Causes = append(summary.Causes, workbook.Count{Label: group.Cause, N: group.Rows})
		}
	}
	return workbook.WriteResults(w, format, s.Spec.Layout, summary, func(yield func(workbook.Result, error) bool) {
		for l, err := range s.Entries(selection) {
			var result workbook.Result
			if err == nil {
				result = s.Result(l)
			}
			if !yield(result, err) {
				return
			}
		}
	})
}
