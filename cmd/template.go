package cmd

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/rowstep/rowstep/workflow"
)

func (a *app) templateCommand() *cobra.Command {
	var out *output
	c := a.command(&cobra.Command{
		Use:     "template IMPORTER -o OUT",
		Short:   "Write a blank sheet for people to fill in",
		Long:    `Write a blank .xlsx with the importer's columns, hints and drop-downs, or a .csv with its headers.`,
		Example: `  rowstep template products.yaml -o template.xlsx`,
		RunE: a.action(func(_ context.Context, args []string) error {
			imp, err := a.loadImporter(args[0])
			if err != nil {
				return err
			}
			if err := out.check(nil); err != nil {
				return err
			}
			return out.write(func(w io.Writer, format workflow.Format) error {
				return workflow.WriteTemplate(w, imp, format)
			})
		}),
	})
	out = a.outputFlags(c, sheetFormats)
	return c
}
