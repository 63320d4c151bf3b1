package cmd

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rowstep/rowstep/cmd/internal/console"
	"github.com/rowstep/rowstep/workflow"
)

func (a *app) revertCommand() *cobra.Command {
	var o workflow.RevertOptions
	c := a.controlWork(&cobra.Command{
		Use:   "revert ID",
		Short: "Undo a finished import",
		Long: `Have workers undo every step that succeeded, last step first, also for rows that
failed later. If some steps have no undo, they are listed and nothing starts.

A worker for the importer must be running, also for an import that was made by run.`,
		Example: `  rowstep revert 01KD5Q --wait`,
	}, func(ctx context.Context, s *store, args []string) (*workflow.Status, error) {
		status, err := s.Revert(ctx, args[0], o)
		if noUndo, ok := errors.AsType[*workflow.NoUndoError](err); ok {
			return nil, fmt.Errorf("these steps have no undo: %s; to revert the others and leave what these did: %s",
				console.Join(noUndo.Steps...), a.redisCommand("revert", args[0], "--force"))
		}
		return status, err
	})
	c.Flags().BoolVar(&o.Force, "force", false, "go ahead although some steps have no undo")
	return c
}
