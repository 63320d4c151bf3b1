package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/rowstep/rowstep/workflow"
)

func (a *app) resumeCommand() *cobra.Command {
	return a.controlWork(&cobra.Command{
		Use:     "resume ID",
		Short:   "Let a paused import go on",
		Long:    `Let an import go on, after pause or once its misconfiguration is mended.`,
		Example: `  rowstep resume 01KD5Q --wait`,
	}, func(ctx context.Context, s *store, args []string) (*workflow.Status, error) {
		return s.Resume(ctx, args[0])
	})
}
