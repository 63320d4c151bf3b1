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
		Long: `Undo every step that succeeded, last step first, also for rows that
failed later. If some steps have no undo, they are listed and nothing starts.

On the local store, this command does the work itself. On Redis, a worker for the
importer must be running, also for an import that was made by run.`,
		Example: `  rowstep revert 01KD5Q --wait`,
	}, func(ctx context.Context, s *store, args []string) (*workflow.Status, error) {
		status, err := revert(ctx, s, args[0], o)
		if noUndo, ok := errors.AsType[*workflow.NoUndoError](err); ok {
			return nil, fmt.Errorf("these steps have no undo: %s; to revert the others and leave what these did: %s",
				console.Join(noUndo.Steps...), a.storeCommand("revert", args[0], "--force"))
		}
		return status, err
	})
	c.Flags().BoolVar(&o.Force, "force", false, "go ahead although some steps have no undo")
	c.Flags().BoolVar(&o.Cascade, "cascade", false,
		"remove rows although others refer to them, and let their foreign keys delete or unlink those")
	return c
}

// revert also takes an interrupted import, which must end first. It leaves one as it is
// that could not then be reverted.
func revert(ctx context.Context, s *store, id string, o workflow.RevertOptions) (*workflow.Status, error) {
	status, err := s.Status(ctx, id)
	if err != nil {
		return nil, err
	}
	if s.kind != inFolder || !status.Interrupted {
		return s.Revert(ctx, id, o)
	}
	noUndo := &workflow.NoUndoError{}
	for _, step := range status.Steps {
		if !step.HasUndo && step.State != workflow.StepPending {
			noUndo.Steps = append(noUndo.Steps, step.Name)
		}
	}
	if len(noUndo.Steps) > 0 && !o.Force && !status.Undo {
		return nil, noUndo
	}
	if err := s.folder.Admit(ctx, status.ID); err != nil {
		return nil, err
	}
	if _, err := s.Cancel(ctx, status.ID); err != nil {
		return nil, err
	}
	return s.Revert(ctx, status.ID, o)
}
