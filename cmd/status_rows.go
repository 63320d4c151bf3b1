package cmd

import (
	"cmp"
	"context"
	"iter"
	"strconv"
	"strings"

	"github.com/rowstep/rowstep/cmd/internal/console"
	"github.com/rowstep/rowstep/internal/wording"
	"github.com/rowstep/rowstep/workflow"
)

// firstOf returns up to limit values, never nil, and reports whether there are more.
func firstOf[T any](values iter.Seq2[T, error], limit int) (first []T, more bool, err error) {
	first = []T{}
	for value, err := range values {
		if err != nil {
			return nil, false, err
		}
		if len(first) == limit {
			return first, true, nil
		}
		first = append(first, value)
	}
	return first, false, nil
}

// showFirst prints the start of a list that --limit bounds.
func showFirst[T any](a *app, values iter.Seq2[T, error], limit int, asJSON bool, forPeople func([]T)) error {
	first, more, err := firstOf(values, limit)
	if more {
		defer console.Line(a.stderr, "there are more than these %s; raise --limit to see them", wording.Number(limit))
	}
	return show(a, first, err, asJSON, forPeople)
}

func (a *app) findRows(ctx context.Context, s *store, id string, o statusOptions) error {
	return showFirst(a, s.Rows(ctx, id, o.rows), o.limit, o.asJSON, func(rows []workflow.Row) {
		if len(rows) == 0 {
			console.Line(a.stderr, "no such row")
			return
		}
		table := console.Table{{"ROW", "STATE", "STEP", "VALUES", "MESSAGE"}}
		for _, row := range rows {
			table.Add(strconv.Itoa(row.Number), console.Join(string(row.State), row.Effect), row.Step,
				wording.Shorten(matchingValues(row, o.rows.Query)),
				cmp.Or(wording.FirstLine(row.Message), strings.Join(row.Warnings, "; ")))
		}
		table.Print(a.stdout)
	})
}

// matchingValues puts the values that have the text before the others.
func matchingValues(row workflow.Row, text string) string {
	matching, others := map[string][]byte{}, map[string][]byte{}
	for name, value := range row.Values {
		if text != "" && strings.Contains(strings.ToLower(string(value)), strings.ToLower(text)) {
			matching[name] = value
		} else {
			others[name] = value
		}
	}
	return console.Join(joinPairs(matching), joinPairs(others))
}

func (a *app) printHistory(history *workflow.RowHistory) {
	var facts console.Table
	facts.Add("row", strconv.Itoa(history.Number))
	facts.Add("state", string(history.State))
	facts.AddIf("step", history.Step)
	facts.AddIf("message", history.Message)
	for _, warning := range history.Warnings {
		facts.Add("warning", warning)
	}
	facts.AddIf("record ID", history.RecordID)
	facts.AddIf("effect", history.Effect)
	facts.AddIf("values", joinPairs(history.Values))
	facts.Print(a.stdout)
	if len(history.Events) == 0 {
		return
	}
	events := console.Table{nil, {"TIME", "PASS", "STEP", "ATTEMPT", "OUTCOME", "DETAIL"}}
	for _, event := range history.Events {
		step := event.Step
		if event.Undo {
			step = "undo " + step
		}
		events.Add(timeIfKnown(event.At), strconv.Itoa(event.Pass), step, strconv.Itoa(event.Attempt), event.Outcome,
			console.Join(wording.FirstLine(event.Message), joinPairs(event.Outputs)))
	}
	events.Print(a.stdout)
}
