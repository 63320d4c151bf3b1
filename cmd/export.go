package cmd

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/rowstep/rowstep/workflow"
)

func (a *app) exportCommand() *cobra.Command {
	var out *output
	var o workflow.ExportOptions
	c := a.command(&cobra.Command{
		Use:     "export IMPORTER -o OUT",
		Short:   "Write the template, filled with the stored records",
		Long:    `Fill the template from the importer's export query, to be edited and imported again.`,
		Example: `  rowstep export products.yaml -o current.xlsx`,
		RunE: a.action(func(ctx context.Context, args []string) error {
			imp, err := a.loadImporter(args[0])
			if err != nil {
				return err
			}
			if err := out.check(nil); err != nil {
				return err
			}
			return out.write(func(w io.Writer, format workflow.Format) error {
				o.Format = format
				return workflow.Export(ctx, w, imp, o)
			})
		}),
	})
	out = a.outputFlags(c, sheetFormats)
	scopeFlags(c, &o.Tenant, &o.Params)
	return c
}
