package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/rowstep/rowstep/cmd/internal/console"
	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/workflow"
)

type uploadOptions struct {
	workflow.SubmitOptions
	wait, asJSON bool
}

func (a *app) uploadCommand() *cobra.Command {
	var o uploadOptions
	c := a.command(&cobra.Command{
		Use:   "upload IMPORTER FILE...",
		Short: "Submit sheets to Redis, for workers to import",
		Long: `Read a sheet, store its rows in Redis and print the import's ID. Several files are
submitted in the order given, each as an import of its own.

Standard output gets the IDs alone, or with --json the status alone. Workers do not
need the file, and the import goes on if this command is interrupted while it waits.`,
		Example: `  rowstep upload products.yaml products.xlsx --redis redis://127.0.0.1:6379 --wait
  id=$(rowstep upload products.yaml products.xlsx --key week-12 --tenant acme)`,
		RunE: a.action(func(ctx context.Context, args []string) error { return a.upload(ctx, args[0], args[1:], o) }),
	})
	waitFlag(c, &o.wait)
	submitFlags(c, &o.SubmitOptions)
	jsonFlag(c, &o.asJSON)
	return c
}

func (a *app) upload(ctx context.Context, importerArg string, paths []string, o uploadOptions) error {
	s, err := a.openRedis(ctx)
	if err != nil {
		return err
	}
	defer a.closeStore(s)
	imp, err := a.loadImporter(importerArg)
	if err != nil {
		return err
	}
	files, err := a.newFileSet(paths, conclusion{to: a.stderr, asJSON: o.asJSON})
	if err != nil {
		return err
	}
	for _, file := range files.files {
		if ctx.Err() != nil {
			break
		}
		options := o.SubmitOptions
		options.Key = files.keyFor(o.Key, file.path)
		status, err := a.submit(ctx, s, imp, file.path, options)
		if err == nil && !o.asJSON {
			console.Line(a.stdout, "%s", status.ID)
		}
		files.note(file, status, err)
	}

	end := files.conclusion()
	end.invocation = invocation{verb: "upload", importer: importerArg, options: o.SubmitOptions}
	end.plan = plan.Of(imp)
	for _, file := range files.files {
		switch {
		case file.status == nil:
		case o.wait:
			status, err := a.followTo(ctx, s, file.status, end)
			files.note(file, status, err)
		default:
			files.note(file, file.status, a.printSubmitted(s, file.status, end))
		}
	}
	return files.conclude()
}

func (a *app) submit(
	ctx context.Context, s *store, imp *importer.Importer, path string, o workflow.SubmitOptions,
) (*workflow.Status, error) {
	in, err := a.openInput(ctx, path)
	if err != nil {
		return nil, err
	}
	defer in.content.Close()
	o.File = in.name
	status, err := s.Submit(ctx, imp, in.content, o)
	if err != nil {
		return nil, notStarted(ctx, err)
	}
	return status, nil
}

func (a *app) printSubmitted(s *store, status *workflow.Status, end conclusion) error {
	printWarnings(a.stderr, status.Warnings)
	if status.Finished() {
		console.Line(a.stderr, "%s", headline(status))
	}
	a.adviseWorker(s, status, end.importer)
	if end.asJSON {
		return console.JSON(a.stdout, status)
	}
	return nil
}
