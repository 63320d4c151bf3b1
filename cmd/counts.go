package cmd

import (
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/rowstep/rowstep/cmd/internal/console"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/wording"
	"github.com/rowstep/rowstep/workflow"
)

// verdict is the exit status that reports an import.
func verdict(status *workflow.Status) exitStatus {
	switch status.State {
	case workflow.Completed:
		if status.Succeeded < status.Rows {
			return exitSomeRows
		}
	case workflow.Reverted:
		if notReverted(status) > 0 {
			return exitSomeRows
		}
	default:
		return exitFailed
	}
	return exitOK
}

func unsuccessful(status *workflow.Status) int { return status.Failed + status.Blocked + status.Dead }

// notReverted counts the rows of a reverted import whose undo failed.
func notReverted(status *workflow.Status) (rows int) {
	for _, step := range status.Steps {
		rows += step.Failed
	}
	return rows
}

// stateLabel is an import's state for people, who must not take a revert that
// stopped for an import that did.
func stateLabel(status *workflow.Status) string {
	label := string(status.State)
	if status.Interrupted {
		label = "interrupted"
	}
	if status.Undo && status.State != workflow.Reverting && status.State != workflow.Reverted {
		return "revert " + label
	}
	return label
}

// reason is the status's reason, unless stateLabel has said it.
func reason(status *workflow.Status) string {
	if status.Interrupted {
		return ""
	}
	return status.Reason
}

// headline is "products.xlsx completed in 1.2s (3,000/3,000): 1,000 rows, 997 succeeded, 3 failed".
func headline(status *workflow.Status) string {
	line := status.File + " " + stateLabel(status)
	if status.DryRun {
		line = "dry run of " + line
	}
	if status.Finished() && status.Pass == 1 {
		line += " in " + wording.Duration(status.FinishedAt.Sub(status.CreatedAt))
	}
	line += fmt.Sprintf(" (%s): %s", console.Fraction(status.Done, status.Total), rowCounts(status))
	if why := reason(status); why != "" {
		line += "; " + console.OneLine(why)
	}
	return line
}

func rowCounts(status *workflow.Status) string {
	rows := wording.Count(status.Rows, "row")
	if status.State == workflow.Reverted {
		return console.Join(rows, console.Some(status.Undone, "reverted"), console.Some(notReverted(status), "not reverted"),
			console.Some(max(0, status.Rows-status.Undone-notReverted(status)), "with nothing to undo"))
	}
	if status.Undo {
		return console.Join(rows, console.Some(status.Undone, "reverted"), console.Some(status.Applied, "not reverted yet"))
	}
	pending := status.Rows - status.Succeeded - unsuccessful(status)
	counts := console.Join(rows, console.Some(status.Succeeded, "succeeded"),
		console.Some(status.Failed, "failed"), console.Some(status.Blocked, "blocked"),
		console.Some(status.Dead, "dead"), console.Some(pending, "pending"), console.Some(status.Warned, "with warnings"))
	return withExcluded(counts, status.Excluded)
}

// withExcluded sets the excluded rows apart, since they are not among those counted before.
func withExcluded(counts string, excluded int) string {
	if excluded == 0 {
		return counts
	}
	return counts + "; " + wording.Number(excluded) + " excluded"
}

// effects is "120 new, 340 changed, 9,500 unchanged, 12 failed", or "" if no
// step reports its effects.
func effects(status *workflow.Status) string {
	if status.Undo {
		return ""
	}
	var line string
	if status.Created+status.Updated+status.Unchanged > 0 {
		line = console.Join(wording.Number(status.Created)+" new", wording.Number(status.Updated)+" changed",
			wording.Number(status.Unchanged)+" unchanged", console.Some(status.Failed, "failed"),
			console.Some(status.Blocked, "blocked"), console.Some(status.Dead, "dead"))
	}
	line = console.Join(line, console.Some(status.Missing, "missing from the file"))
	switch {
	case !status.DryRun:
		return line
	case line == "":
		return "nothing was written"
	}
	return line + "; nothing was written"
}

// printNotes prints what the steps and the listeners have to say besides their counts of rows.
func printNotes(w io.Writer, status *workflow.Status) {
	for _, step := range status.Steps {
		if step.NotTried {
			console.Line(w, "%s: not tried, since it cannot run in a dry run", step.Name)
		}
		var amounts []string
		for _, name := range slices.Sorted(maps.Keys(step.Amounts)) {
			if name != outcome.Missing || status.Undo { // the effects have those
				amounts = append(amounts, console.Some(step.Amounts[name], name))
			}
		}
		if line := console.Join(amounts...); line != "" {
			console.Line(w, "%s: %s", step.Name, line)
		}
		for _, note := range slices.Sorted(maps.Keys(step.Notes)) {
			console.Line(w, "%s: %s (%s)", step.Name, note, wording.Count(step.Notes[note], "row"))
		}
	}
	if status.NotifyError != "" {
		console.Line(w, "warning: a notification has not been delivered: %s", console.OneLine(status.NotifyError))
	}
}
