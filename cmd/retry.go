package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/rowstep/rowstep/workflow"
)

func (a *app) retryCommand() *cobra.Command {
	var o workflow.RetryOptions
	c := a.controlWork(&cobra.Command{
		Use:   "retry ID",
		Short: "Run the rows that did not succeed again",
		Long: `Start a new pass over a finished import's failed, blocked, dead and pending rows,
each from the step where it stopped. The rows are those that were uploaded: for a
wrong cell, correct the results file and import that.

On the local store, this command does the work itself.`,
		Example: `  rowstep retry 01KD5Q --wait`,
	}, func(ctx context.Context, s *store, args []string) (*workflow.Status, error) {
		return s.Retry(ctx, args[0], o)
	})
	maxErrorsFlag(c, &o.MaxErrors)
	allowMissingFlag(c, &o.AllowMissing)
	return c
}
