package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/rowstep/rowstep/cmd/internal/console"
	"github.com/rowstep/rowstep/workflow"
)

type uploadOptions struct {
	workflow.SubmitOptions
	wait, asJSON bool
}

func (a *app) uploadCommand() *cobra.Command {
	var o uploadOptions
	c := a.command(&cobra.Command{
		Use:   "upload IMPORTER FILE",
		Short: "Submit a sheet to Redis, for workers to import",
		Long: `Read a sheet, store its rows in Redis and print the import's ID.

Standard output gets the ID alone, or with --json the status alone. Workers do not
need the file, and the import goes on if this command is interrupted while it waits.`,
		Example: `  rowstep upload products.yaml products.xlsx --redis redis://127.0.0.1:6379 --wait
  id=$(rowstep upload products.yaml products.xlsx --key week-12 --tenant acme)`,
		RunE: a.redisAction(func(ctx context.Context, s *store, args []string) error {
			return a.upload(ctx, s, args[0], args[1], o)
		}),
	})
	waitFlag(c, &o.wait)
	submitFlags(c, &o.SubmitOptions)
	jsonFlag(c, &o.asJSON)
	return c
}

func (a *app) upload(ctx context.Context, s *store, importerArg, path string, o uploadOptions) error {
	imp, err := a.loadImporter(importerArg)
	if err != nil {
		return err
	}
	in, err := a.openInput(ctx, path)
	if err != nil {
		return err
	}
	defer in.content.Close()
	o.File = in.name
	status, err := s.Submit(ctx, imp, in.content, o.SubmitOptions)
	if err != nil {
		return notStarted(ctx, err)
	}
	if !o.asJSON {
		console.Line(a.stdout, "%s", status.ID)
	}
	if o.wait {
		from := origin{verb: "upload", importer: importerArg, options: o.SubmitOptions}
		return a.follow(ctx, s, status.ID, conclusion{origin: from, to: a.stderr, asJSON: o.asJSON})
	}
	printWarnings(a.stderr, status.Warnings)
	if status.Finished() {
		console.Line(a.stderr, "%s", headline(status))
	}
	a.adviseWorker(status, importerArg)
	if o.asJSON {
		return console.JSON(a.stdout, status)
	}
	return nil
}
