package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/rowstep/rowstep/workflow"
)

func (a *app) pauseCommand() *cobra.Command {
	return a.control(&cobra.Command{
		Use:     "pause ID",
		Short:   "Hold an import until it is resumed",
		Long:    `Start no more of an import's work until it is resumed. Calls under way finish.`,
		Example: `  rowstep pause 01KD5Q`,
	}, func(ctx context.Context, s *store, args []string) (*workflow.Status, error) {
		return s.Pause(ctx, args[0])
	})
}
