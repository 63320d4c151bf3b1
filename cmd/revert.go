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
		Short: "Undo a finished or interrupted import",
		Long: `Undo every step that succeeded, last step first, also for rows that
failed later. If some steps have no undo, they are listed and nothing starts.

On the local store, this command does the work itself. On Redis, a worker for the
importer must be running, also for an import that was made by run.`,
		Example: `  rowstep revert 01KD5Q --wait`,
	}, func(ctx context.Context, s *store, args []string) (*workflow.Status, error) {
		status, err := s.Revert(ctx, args[0], o)
		if noUndo, ok := errors.AsType[*workflow.NoUndoError](err); ok {
			return nil, a.explainNoUndo(ctx, s, args[0], noUndo)
		}
		return status, err
	})
	c.Flags().BoolVar(&o.Force, "force", false, "go ahead although not all that was done can be undone")
	c.Flags().BoolVar(&o.Cascade, "cascade", false,
		"remove rows although others refer to them, and let their foreign keys delete or unlink those")
	return c
}

// explainNoUndo adds to a refusal the commands that get past it.
func (a *app) explainNoUndo(ctx context.Context, s *store, id string, refusal *workflow.NoUndoError) error {
	force := a.storeCommand("revert", id, "--force")
	if !refusal.CutOff {
		return fmt.Errorf("these steps have no undo: %s; to revert the others and leave what these did: %s",
			console.Join(refusal.Steps...), force)
	}
	finish := "retry"
	if status, err := s.Status(ctx, id); err == nil && status.Interrupted {
		finish = "resume"
	}
	return fmt.Errorf("%w: %s\nor revert the rest, and leave what those calls did: %s",
		refusal, a.storeCommand(finish, id, "--wait"), force)
}
