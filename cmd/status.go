package cmd

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/rowstep/rowstep/cmd/internal/console"
	"github.com/rowstep/rowstep/internal/wording"
	"github.com/rowstep/rowstep/workflow"
)

func (a *app) statusCommand() *cobra.Command {
	var items, asJSON bool
	var row int
	c := a.command(&cobra.Command{
		Use:   "status ID",
		Short: "Show where an import, or one of its rows, stands",
		Long: `Show an import's counts, steps and retries, and why it is waiting if it is.
It exits with 0 whenever it can answer.`,
		Example: `  rowstep status 01KD5Q --json
  rowstep status 01KD5Q --row 14`,
		RunE: a.redisAction(func(ctx context.Context, s *store, args []string) error {
			switch {
			case items:
				list, err := s.Items(ctx, args[0])
				return show(a, nonNil(list), err, asJSON, a.printItems)
			case row > 0:
				history, err := s.History(ctx, args[0], row)
				return show(a, history, err, asJSON, a.printHistory)
			}
			status, err := s.Status(ctx, args[0])
			if err = show(a, status, err, asJSON, a.printStatus); err == nil {
				a.adviseWorker(status, "")
			}
			return err
		}),
	})
	c.Flags().BoolVar(&items, "items", false, "list the open items in insertion order, each with its payload")
	c.Flags().Var(positive{&row}, "row", "show what happened to row `N` of the sheet")
	c.MarkFlagsMutuallyExclusive("items", "row")
	jsonFlag(c, &asJSON)
	return c
}

// show prints the answer to a query as JSON or for people.
func show[T any](a *app, answer T, err error, asJSON bool, forPeople func(T)) error {
	switch {
	case err != nil:
		return err
	case asJSON:
		return console.JSON(a.stdout, answer)
	}
	forPeople(answer)
	return nil
}

// nonNil makes an empty list [] in JSON.
func nonNil[T any](list []T) []T { return append([]T{}, list...) }

func (a *app) printStatus(status *workflow.Status) {
	var facts console.Table
	facts.Add("import", status.ID)
	facts.Add("importer", status.Importer)
	facts.Add("file", status.File)
	facts.AddIf("tenant", status.Tenant)
	facts.AddIf("params", joinPairs(status.Params))
	facts.Add("state", withReason(string(status.State), status.Reason))
	facts.Add("done", console.Join(console.Fraction(status.Done, status.Total), pace(status)))
	facts.Add("rows", rowCounts(status))
	facts.AddIf("effects", effects(status))
	facts.Add("pass", strconv.Itoa(status.Pass))
	facts.Add("retries", wording.Number(status.Retries))
	if status.OpenItems > 0 {
		facts.Add("open items", fmt.Sprintf("%s, the oldest for %s", wording.Number(status.OpenItems), console.Seconds(status.OldestItemSeconds)))
	}
	facts.Add("job version", strconv.Itoa(status.JobVersion))
	facts.AddIf("meta", joinPairs(status.Meta))
	facts.Add("created", console.Time(status.CreatedAt))
	if status.Finished() {
		facts.Add("finished", console.Time(status.FinishedAt))
		facts.Add("expires", console.Time(status.ExpiresAt))
	} else {
		facts.Add("workers", wording.Number(status.Workers))
	}
	facts.Print(a.stdout)

	steps := console.Table{nil, {"STEP", "STATE", "DONE", "FAILED"}}
	for _, step := range status.Steps {
		steps.Add(step.Name, string(step.State), console.Fraction(step.Done, step.Total), wording.Number(step.Failed))
	}
	steps.Print(a.stdout)
	printNotes(a.stdout, status)
	printWarnings(a.stdout, status.Warnings)
}

func (a *app) printItems(items []workflow.Item) {
	table := console.Table{{"QUEUE", "CREATED", "KIND", "ENTRY", "STATE", "ATTEMPT", "PAYLOAD"}}
	for _, item := range items {
		table.Add(item.Queue, item.CreatedAt.UTC().Format("2006-01-02T15:04:05.000Z"), item.Kind, item.EntryID,
			item.State, strconv.Itoa(item.Attempt), string(item.Payload))
	}
	table.Print(a.stdout)
}

func (a *app) printHistory(history *workflow.RowHistory) {
	var facts console.Table
	facts.Add("row", strconv.Itoa(history.Number))
	facts.Add("state", string(history.State))
	facts.AddIf("step", history.Step)
	facts.AddIf("message", history.Message)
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

func timeIfKnown(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return console.Time(t)
}

func joinPairs[V ~string | ~[]byte](pairs map[string]V) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(pairs)) {
		parts = append(parts, name+"="+string(pairs[name]))
	}
	return console.Join(parts...)
}
