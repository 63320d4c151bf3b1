package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/rowstep/rowstep/workflow"
)

func (a *app) cancelCommand() *cobra.Command {
	return a.control(&cobra.Command{
		Use:   "cancel ID",
		Short: "Stop an import",
		Long: `Stop an import once the calls under way have returned. What was done stays done:
retry takes up the pending rows, and revert undoes the others.`,
		Example: `  rowstep cancel 01KD5Q`,
	}, func(ctx context.Context, s *store, args []string) (*workflow.Status, error) {
		return s.Cancel(ctx, args[0])
	})
}
