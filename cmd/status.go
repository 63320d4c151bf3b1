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

// defaultLimit bounds the lists of rows and of dead letters.
const defaultLimit = 100

type statusOptions struct {
	rows          workflow.RowsOptions
	row, limit    int
	items, asJSON bool
}

func (a *app) statusCommand() *cobra.Command {
	o := statusOptions{limit: defaultLimit}
	c := a.command(&cobra.Command{
		Use:   "status ID",
		Short: "Show where an import, or some of its rows, stands",
		Long: `Show an import's counts, steps and retries, and why it is waiting if it is.
It exits with 0 whenever it can answer.`,
		Example: `  rowstep status 01KD5Q --json
  rowstep status 01KD5Q --find BOLT-8
  rowstep status 01KD5Q --row 14`,
		RunE: a.storeAction(func(ctx context.Context, s *store, args []string) error {
			return a.status(ctx, s, args[0], o)
		}),
	})
	flags := c.Flags()
	flags.StringVar(&o.rows.Query, "find", "", "list the rows in which a cell has this `TEXT`, in any letter case")
	flags.BoolVar(&o.rows.Warned, "warnings", false, "list the rows that have warnings")
	flags.Var(positive{&o.limit}, "limit", fmt.Sprintf("list at most `N` rows (default %d)", defaultLimit))
	flags.Var(positive{&o.row}, "row", "show what happened to row `N` of the sheet")
	flags.BoolVar(&o.items, "items", false, "list the open items in insertion order, each with its payload")
	c.MarkFlagsMutuallyExclusive("items", "row", "find")
	c.MarkFlagsMutuallyExclusive("items", "row", "warnings")
	jsonFlag(c, &o.asJSON)
	return c
}

func (a *app) status(ctx context.Context, s *store, id string, o statusOptions) error {
	switch {
	case o.items:
		items, err := s.Items(ctx, id)
		return show(a, nonNil(items), err, o.asJSON, a.printItems)
	case o.row > 0:
		history, err := s.History(ctx, id, o.row)
		return show(a, history, err, o.asJSON, a.printHistory)
	case o.rows.Query != "" || o.rows.Warned:
		return a.findRows(ctx, s, id, o)
	}
	status, err := s.Status(ctx, id)
	if err != nil {
		return err
	}
	defer a.adviseWorker(s, status, "")
	return show(a, status, nil, o.asJSON, a.printStatus)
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
	facts.Add("state", withReason(stateLabel(status), reason(status)))
	facts.Add("done", console.Join(console.Fraction(status.Done, status.Total), pace(status)))
	facts.Add("rows", rowCounts(status))
	facts.AddIf("effects", effects(status))
	facts.AddIf("waits for", status.WaitsFor)
	facts.AddIf("last error", wording.FirstLine(status.LastError))
	facts.AddIf("next try", timeIfKnown(status.NextTryAt))
	facts.Add("pass", strconv.Itoa(status.Pass))
	facts.Add("retries", wording.Number(status.Retries))
	if status.OpenItems > 0 {
		facts.Add("open items", fmt.Sprintf("%s, the oldest for %s",
			wording.Number(status.OpenItems), console.Seconds(status.OldestItemSeconds)))
	}
	facts.Add("job version", strconv.Itoa(status.JobVersion))
	facts.AddIf("meta", joinPairs(status.Meta))
	facts.Add("created", console.Time(status.CreatedAt))
	if status.Finished() {
		facts.Add("finished", console.Time(status.FinishedAt))
		facts.Add("expires", console.Time(status.ExpiresAt))
	} else {
		facts.Add("age", console.Seconds(status.AgeSeconds))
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
	if status.Interrupted {
		advice{a.continueAdvice(status)}.print(a.stdout)
	}
}

func (a *app) printItems(items []workflow.Item) {
	table := console.Table{{"QUEUE", "CREATED", "KIND", "ENTRY", "STATE", "ATTEMPT", "PAYLOAD"}}
	for _, item := range items {
		table.Add(item.Queue, item.CreatedAt.UTC().Format("2006-01-02T15:04:05.000Z"), item.Kind, item.EntryID,
			item.State, strconv.Itoa(item.Attempt), string(item.Payload))
	}
	table.Print(a.stdout)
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
