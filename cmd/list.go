package cmd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/rowstep/rowstep/cmd/internal/console"
	"github.com/rowstep/rowstep/internal/wording"
	"github.com/rowstep/rowstep/workflow"
)

var (
	unfinishedStates = []workflow.State{workflow.Queued, workflow.Running, workflow.Paused, workflow.Reverting}
	allStates        = slices.Concat(unfinishedStates,
		[]workflow.State{workflow.Completed, workflow.Failed, workflow.Canceled, workflow.Reverted, workflow.Unreadable})
)

func (a *app) listCommand() *cobra.Command {
	var o workflow.ListOptions
	var asJSON bool
	states := make([]string, len(allStates))
	for i, state := range allStates {
		states[i] = string(state)
	}
	c := a.command(&cobra.Command{
		Use:   "list",
		Short: "List recent imports, newest first",
		Example: `  rowstep list --state running
  rowstep list --find prices --since 7d --problems
  rowstep list --tenant acme --param supplier=north --json`,
		PreRunE: func(*cobra.Command, []string) error {
			if o.State != "" && !slices.Contains(allStates, o.State) {
				return fmt.Errorf("--state %q is not one of %s", o.State, console.Join(states...))
			}
			return nil
		},
		RunE: a.storeAction(func(ctx context.Context, s *store, _ []string) error {
			imports, err := s.List(ctx, o)
			return show(a, nonNil(imports), err, asJSON, a.printImports)
		}),
	})
	flags := c.Flags()
	filterFlags(c, &o.Importer, &o.Tenant)
	flags.Var(pairs{into: &o.Params}, "param", "only imports with the parameter `NAME=VALUE`; repeatable")
	flags.StringVar((*string)(&o.State), "state", "", "only imports in this `STATE`")
	flags.StringVar(&o.Query, "find", "", "only imports with this `TEXT` in their file's name or their ID")
	flags.BoolVar(&o.Problems, "problems", false, "only imports with rows that did not succeed")
	flags.Func("since", "only imports since this `DATE`, such as 2026-03-25, or in the last 12h or 7d",
		func(text string) (err error) {
			o.Since, err = parseSince(text, time.Now())
			return err
		})
	flags.StringVar(&o.Before, "before", "", "only imports older than the one with this `ID`")
	flags.Var(positive{&o.Limit}, "limit", "at most `N` imports (default 50)")
	offer(c, "state", states...)
	jsonFlag(c, &asJSON)
	return c
}

func filterFlags(c *cobra.Command, importer, tenant *string) {
	c.Flags().StringVar(importer, "importer", "", "only those of the importer with this `NAME`")
	c.Flags().StringVar(tenant, "tenant", "", "only those of the tenant with this `NAME`")
}

// parseSince reads a date or a time, local unless it has an offset, or a length of time before now.
func parseSince(text string, now time.Time) (time.Time, error) {
	for _, layout := range []string{time.DateOnly, time.DateTime, time.RFC3339} {
		if since, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return since, nil
		}
	}
	if ago, err := wording.ParseDuration(text); err == nil {
		return now.Add(-ago), nil
	}
	return time.Time{}, errors.New("must be a date such as 2026-03-25, or a time such as 12h or 7d")
}

func (a *app) printImports(imports []*workflow.Status) {
	table := console.Table{{"ID", "CREATED", "IMPORTER", "STATE", "AGE", "DONE", "FAILED", "TENANT", "FILE"}}
	for _, status := range imports {
		if status.State == workflow.Unreadable {
			table.Add(status.ID, timeIfKnown(status.CreatedAt), status.Importer, stateLabel(status), "", "", "",
				status.Tenant, status.File, status.Reason)
			continue
		}
		var age string
		if !status.Finished() {
			age = console.Seconds(status.AgeSeconds)
		}
		table.Add(status.ID, console.Time(status.CreatedAt), status.Importer, stateLabel(status), age,
			console.Fraction(status.Done, status.Total), wording.Number(unsuccessful(status)),
			status.Tenant, status.File, a.remark(status))
	}
	table.Print(a.stdout)
}

// remark says what an import's state alone would hide, or is "".
func (a *app) remark(status *workflow.Status) string {
	switch {
	case status.Interrupted:
		return a.continueAdvice(status)
	case status.Damaged:
		return "damaged"
	case status.WaitsFor != "":
		return "waits for " + status.WaitsFor
	case status.State == workflow.Completed && status.Succeeded == 0 && status.Rows > 0:
		return "no row succeeded"
	case status.State == workflow.Reverted && status.Undone == 0:
		return "nothing was undone"
	case status.State == workflow.Reverted && status.Applied > 0:
		return "what was done for " + wording.Count(status.Applied, "row") + " stays"
	}
	return ""
}
