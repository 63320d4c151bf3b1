package cmd

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/rowstep/rowstep/cmd/internal/console"
	"github.com/rowstep/rowstep/cmd/internal/starter"
	"github.com/rowstep/rowstep/internal/intake"
	"github.com/rowstep/rowstep/workflow"
)

func (a *app) initCommand() *cobra.Command {
	var read workflow.ReadOptions
	opts := starter.Options{SpellOption: console.Flag}
	c := a.command(&cobra.Command{
		Use:   "init FILE",
		Short: "Print a starter YAML importer for a sheet",
		Long: `Print a working importer that loads the sheet into a new SQLite table, with types inferred from its cells.
With --database and --table, it loads the sheet into that table, with the table's types, key and foreign keys.`,
		Example: `  rowstep init products.xlsx > products.yaml
  rowstep init products.xlsx --database sqlite:shop.db --table products > products.yaml`,
		PreRunE: func(*cobra.Command, []string) error { return intake.Options(read).Validate() },
		RunE: a.action(func(ctx context.Context, args []string) error {
			opts.Read = intake.Options(read)
			return a.printStarter(ctx, args[0], opts)
		}),
	})
	c.Flags().StringVar(&opts.Database, "database", "", "the `URL` of the database that has the table")
	c.Flags().StringVar(&opts.Table, "table", "", "write the importer for the existing table of this `NAME`")
	c.MarkFlagsRequiredTogether("database", "table")
	layoutFlags(c, &read)
	return c
}

func (a *app) printStarter(ctx context.Context, path string, opts starter.Options) error {
	in, err := a.openInput(ctx, path)
	if err != nil {
		return err
	}
	defer in.content.Close()
	importer, err := starter.Generate(ctx, in.name, in.content, opts)
	if err != nil {
		return err
	}
	if _, err := io.WriteString(a.stdout, importer.YAML); err != nil {
		return err
	}
	// The importer usually goes to a file, where its comments are not seen at once.
	for _, note := range importer.Notes {
		console.Line(a.stderr, "note: %s", note)
	}
	return nil
}
