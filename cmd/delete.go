package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/rowstep/rowstep/cmd/internal/console"
)

func (a *app) deleteCommand() *cobra.Command {
	return a.command(&cobra.Command{
		Use:   "delete ID",
		Short: "Remove a finished import from the store",
		Long: `Remove a finished import with its rows, results and dead letters, ahead of its
expiry. What it imported stays, and can no longer be reverted.`,
		Example: `  rowstep delete 01KD5Q`,
		RunE: a.storeAction(func(ctx context.Context, s *store, args []string) error {
			status, err := s.Status(ctx, args[0])
			if err != nil {
				return err
			}
			if err := s.Delete(ctx, status.ID); err != nil {
				return err
			}
			if s.kind == inFolder {
				// Without its importer, the ledger keeps the import's entries until it prunes them.
				if imp, err := a.findImporter(s, status); err == nil {
					a.finishChores(ctx, s, imp, status.ID)
				}
			}
			console.Line(a.stdout, "%s deleted", status.ID)
			return nil
		}),
	})
}
