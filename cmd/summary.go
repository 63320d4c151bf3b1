package cmd

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/rowstep/rowstep/cmd/internal/console"
	"github.com/rowstep/rowstep/internal/wording"
	"github.com/rowstep/rowstep/workflow"
)

// shownCauses keeps a summary on one screen. The results have every row.
const shownCauses = 6

// conclusion says how to report an import that a command has waited for.
type conclusion struct {
	origin
	to     io.Writer // gets the summary
	asJSON bool      // standard output gets the status, and the summary goes beside the progress
}

// conclude prints the closing summary and returns the command's exitStatus.
func (a *app) conclude(ctx context.Context, s *store, status *workflow.Status, end conclusion) error {
	w := end.to
	if end.asJSON {
		w = a.stderr
		if err := console.JSON(a.stdout, status); err != nil {
			return err
		}
	}
	console.Line(w, "%s", headline(status))
	if changes := effects(status); changes != "" {
		console.Line(w, "%s", changes)
	}
	printNotes(w, status)
	reverted := status.State == workflow.Reverted
	if !reverted {
		printWarnings(w, status.Warnings)
	}
	if status.Failed+status.Blocked+status.Dead > 0 {
		failures, err := s.Failures(ctx, status.ID)
		if err != nil {
			return err
		}
		if reverted { // rows that left nothing to undo are old news
			failures = slices.DeleteFunc(failures, func(g workflow.FailureGroup) bool { return len(g.Examples[0].Applied) == 0 })
		}
		printFailures(w, failures)
	}
	switch {
	case s.embedded && status.State == workflow.Paused:
		append(a.localAdvice(end.origin, false), "mend the cause and run it again; runs with the same --key repeat no SQL write").print(w)
	case s.embedded:
		a.localAdvice(end.origin, verdict(status) != exitOK).print(w)
	default:
		a.redisAdvice(end.origin, status).print(w)
	}
	return verdict(status)
}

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

// notReverted counts the rows of a reverted import whose undo failed.
func notReverted(status *workflow.Status) (rows int) {
	for _, step := range status.Steps {
		rows += step.Failed
	}
	return rows
}

// headline is "products.xlsx completed in 1.2s: 1,000 rows, 997 succeeded, 3 failed (3,000/3,000)".
func headline(status *workflow.Status) string {
	line := status.File + " " + string(status.State)
	if status.DryRun {
		line = "dry run of " + line
	}
	if status.Finished() && status.Pass == 1 {
		line += " in " + wording.Duration(status.FinishedAt.Sub(status.CreatedAt))
	}
	line += fmt.Sprintf(" (%s): %s", console.Fraction(status.Done, status.Total), rowCounts(status))
	if status.Reason != "" {
		line += "; " + console.OneLine(status.Reason)
	}
	return line
}

func rowCounts(status *workflow.Status) string {
	if status.State == workflow.Reverted {
		left := notReverted(status)
		return console.Join(wording.Count(status.Rows, "row"), console.Some(status.Reverted, "reverted"),
			console.Some(left, "not reverted"), console.Some(status.Rows-status.Reverted-left, "with nothing to undo"))
	}
	pending := status.Rows - status.Succeeded - status.Failed - status.Blocked - status.Dead - status.Reverted
	return console.Join(wording.Count(status.Rows, "row"),
		console.Some(status.Succeeded, "succeeded"), console.Some(status.Reverted, "reverted"),
		console.Some(status.Failed, "failed"), console.Some(status.Blocked, "blocked"),
		console.Some(status.Dead, "dead"), console.Some(pending, "pending"))
}

// effects is "120 new, 340 changed, 9,500 unchanged, 12 failed", or "" if no
// step reports its effects.
func effects(status *workflow.Status) string {
	var line string
	if status.Created+status.Updated+status.Unchanged > 0 {
		line = console.Join(wording.Number(status.Created)+" new", wording.Number(status.Updated)+" changed",
			wording.Number(status.Unchanged)+" unchanged", console.Some(status.Failed, "failed"),
			console.Some(status.Blocked, "blocked"), console.Some(status.Dead, "dead"))
	}
	if status.DryRun && line != "" {
		return line + "; nothing was written"
	} else if status.DryRun {
		return "nothing was written"
	}
	return line
}

func printNotes(w io.Writer, status *workflow.Status) {
	for _, step := range status.Steps {
		for _, note := range slices.Sorted(maps.Keys(step.Notes)) {
			console.Line(w, "%s: %s (%s)", step.Name, note, wording.Count(step.Notes[note], "row"))
		}
	}
}

func printWarnings(w io.Writer, warnings []string) {
	for _, warning := range warnings {
		console.Line(w, "warning: %s", warning)
	}
}

func printFailures(w io.Writer, groups []workflow.FailureGroup) {
	// Among equals a step's failure comes first, since check would not have found it.
	slices.SortStableFunc(groups, func(a, b workflow.FailureGroup) int {
		return cmp.Or(cmp.Compare(b.Rows, a.Rows), cmp.Compare(min(len(b.Step), 1), min(len(a.Step), 1)))
	})
	shown := len(groups)
	if shown > shownCauses+1 {
		shown = shownCauses
	}
	for _, group := range groups[:shown] {
		heading := wording.Count(group.Rows, "row") + " " + string(group.State)
		if group.Step != "" {
			heading += " in " + group.Step
		}
		fmt.Fprintln(w)
		console.Line(w, "%s", withReason(heading, group.Cause))
		printExamples(w, group)
	}
	rest := 0
	for _, group := range groups[shown:] {
		rest += group.Rows
	}
	if rest > 0 {
		fmt.Fprintln(w)
		console.Line(w, "and %s with %s", wording.Count(rest, "more row"), wording.Count(len(groups)-shown, "other cause"))
	}
}

// printExamples gives only the rows' numbers if their messages add nothing to the cause.
func printExamples(w io.Writer, group workflow.FailureGroup) {
	var lines, numbers []string
	for _, row := range group.Examples {
		lines = append(lines, fmt.Sprintf("row %d: %s", row.Number, row.Message))
		if row.Message == group.Cause {
			numbers = append(numbers, fmt.Sprint("row ", row.Number))
		}
	}
	if len(numbers) == len(lines) {
		lines = []string{console.Join(numbers...)}
	}
	if more := group.Rows - len(group.Examples); more > 0 {
		lines = append(lines, "and "+wording.Number(more)+" more")
	}
	for _, line := range lines {
		console.Line(w, "  %s", line)
	}
}
