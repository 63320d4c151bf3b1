package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/rowstep/rowstep/workflow"
)

func (a *app) resumeCommand() *cobra.Command {
	return a.controlWork(&cobra.Command{
		Use:   "resume ID",
		Short: "Let a paused or interrupted import go on",
		Long: `Let an import go on: after pause, once its misconfiguration is mended, or after its
process has ended. On the local store, this command does the work itself.`,
		Example: `  rowstep resume 01KD5Q --wait`,
	}, func(ctx context.Context, s *store, args []string) (*workflow.Status, error) {
		return s.Resume(ctx, args[0])
	})
}
