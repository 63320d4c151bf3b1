package cmd

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/rowstep/rowstep/cmd/internal/console"
	"github.com/rowstep/rowstep/internal/wording"
	"github.com/rowstep/rowstep/workflow"
)

var (
	unfinishedStates = []workflow.State{workflow.Queued, workflow.Running, workflow.Paused, workflow.Reverting}
	allStates        = slices.Concat(unfinishedStates, []workflow.State{workflow.Completed, workflow.Failed, workflow.Canceled, workflow.Reverted})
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
  rowstep list --tenant acme --param supplier=north --json`,
		PreRunE: func(*cobra.Command, []string) error {
			if o.State != "" && !slices.Contains(allStates, o.State) {
				return fmt.Errorf("--state %q is not one of %s", o.State, console.Join(states...))
			}
			return nil
		},
		RunE: a.redisAction(func(ctx context.Context, s *store, _ []string) error {
			imports, err := s.List(ctx, o)
			return show(a, nonNil(imports), err, asJSON, a.printImports)
		}),
	})
	flags := c.Flags()
	filterFlags(c, &o.Importer, &o.Tenant)
	flags.Var(pairs{into: &o.Params}, "param", "only imports with the parameter `NAME=VALUE`; repeatable")
	flags.StringVar((*string)(&o.State), "state", "", "only imports in this `STATE`")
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

func (a *app) printImports(imports []*workflow.Status) {
	table := console.Table{{"ID", "CREATED", "IMPORTER", "STATE", "DONE", "FAILED", "TENANT", "FILE"}}
	for _, status := range imports {
		table.Add(status.ID, console.Time(status.CreatedAt), status.Importer, string(status.State),
			console.Fraction(status.Done, status.Total), wording.Number(status.Failed+status.Blocked+status.Dead),
			status.Tenant, status.File)
	}
	table.Print(a.stdout)
}
