package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/rowstep/rowstep/cmd/internal/starter"
	"github.com/rowstep/rowstep/internal/intake"
	"github.com/rowstep/rowstep/workflow"
)

func (a *app) initCommand() *cobra.Command {
	var read workflow.ReadOptions
	c := a.command(&cobra.Command{
		Use:     "init FILE",
		Short:   "Print a starter YAML importer for a sheet",
		Long:    `Print a working importer that loads the sheet into a SQLite table, with types inferred from its cells.`,
		Example: `  rowstep init products.xlsx > products.yaml`,
		PreRunE: func(*cobra.Command, []string) error { return intake.Options(read).Validate() },
		RunE: a.action(func(ctx context.Context, args []string) error {
			in, err := a.openInput(ctx, args[0])
			if err != nil {
				return err
			}
			defer in.content.Close()
			return starter.Write(ctx, a.stdout, in.name, in.content, intake.Options(read))
		}),
	})
	layoutFlags(c, &read)
	return c
}
