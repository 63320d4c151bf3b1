package cmd

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/cmd/internal/console"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/wording"
	"github.com/rowstep/rowstep/workflow"
)

// These keep a summary on one screen. The results have every row.
const (
	shownCauses   = 6
	shownExamples = 3
	shownMissing  = 20
)

// conclusion says how to report an import that a command has waited for.
type conclusion struct {
	invocation
	plan   *plan.Plan // the import's importer, if the command has it
	to     io.Writer  // gets the summary
	asJSON bool       // standard output gets the status
}

// summaryTo sends the summary to standard output, unless JSON is to be alone there.
func (a *app) summaryTo(asJSON bool) conclusion {
	if asJSON {
		return conclusion{to: a.stderr, asJSON: true}
	}
	return conclusion{to: a.stdout}
}

// conclude prints the closing summary and returns the command's exitStatus.
func (a *app) conclude(ctx context.Context, s *store, status *workflow.Status, end conclusion) error {
	w := end.to
	var missing []workflow.Change
	if status.DryRun && status.Missing > 0 {
		var err error
		missing, err = s.MissingRows(ctx, status.ID)
		if err != nil {
			return err
		}
	}
	if end.asJSON {
		printed := struct {
			*workflow.Status
			MissingRows []workflow.Change `json:"missing_rows,omitempty"`
		}{status, missing}
		_ = console.JSON(a.stdout, printed) // a lost result is reported when the command ends
	}
	console.Line(w, "%s", headline(status))
	if changes := effects(status); changes != "" {
		console.Line(w, "%s", changes)
	}
	printNotes(w, status)
	if !status.Undo {
		printWarnings(w, status.Warnings)
	}
	printMissingRows(w, status.Missing, missing)
	if err := printWarnedRows(ctx, w, s, status); err != nil {
		return err
	}
	failures, err := failuresOf(ctx, s, status)
	if err != nil {
		return err
	}
	printFailures(w, failures)
	switch {
	case status.DryRun:
		a.trialAdvice(end.invocation, verdict(status) != exitOK).print(w)
	case s.kind == inMemory:
		a.memoryAdvice(end, status).print(w)
	default:
		a.storedAdvice(s, end, status, failures).print(w)
	}
	return verdict(status)
}

// failuresOf returns the failures of an import's current pass, by cause.
func failuresOf(ctx context.Context, s *store, status *workflow.Status) ([]workflow.FailureGroup, error) {
	if unsuccessful(status) == 0 {
		return nil, nil
	}
	failures, err := s.Failures(ctx, status.ID)
	if !status.Undo {
		return failures, err
	}
	leftNothingToUndo := func(group workflow.FailureGroup) bool { return len(group.Examples[0].Applied) == 0 }
	return slices.DeleteFunc(failures, leftNothingToUndo), err
}

// printMissingRows lists the stored rows that a dry run would retire.
func printMissingRows(w io.Writer, count int, changes []workflow.Change) {
	if len(changes) == 0 {
		return
	}
	fmt.Fprintln(w)
	console.Line(w, "%s missing from the file would be retired", wording.Count(count, "stored row"))
	changes = changes[:min(len(changes), shownMissing)]
	for _, change := range changes {
		console.Line(w, "  %s", change.Field)
	}
	if more := count - len(changes); more > 0 {
		console.Line(w, "  and %s more; --json lists up to 10,000", wording.Number(more))
	}
}

func printWarnedRows(ctx context.Context, w io.Writer, s *store, status *workflow.Status) error {
	if status.Warned == 0 || status.Undo {
		return nil
	}
	rows, _, err := firstOf(s.Rows(ctx, status.ID, workflow.RowsOptions{Warned: true}), shownExamples)
	if err != nil {
		return err
	}
	fmt.Fprintln(w)
	console.Line(w, "%s with warnings", wording.Count(status.Warned, "row"))
	for _, row := range rows {
		console.Line(w, "  row %d: %s", row.Number, strings.Join(row.Warnings, "; "))
	}
	printMore(w, status.Warned-len(rows))
	return nil
}

func printMore(w io.Writer, more int) {
	if more > 0 {
		console.Line(w, "  and %s more", wording.Number(more))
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
		console.Line(w, "and %s with %s",
			wording.Count(rest, "more row"), wording.Count(len(groups)-shown, "other cause"))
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
	for _, line := range lines {
		console.Line(w, "  %s", line)
	}
	printMore(w, group.Rows-len(group.Examples))
}
