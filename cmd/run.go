package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/rowstep/rowstep/cmd/internal/console"
	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/localstore"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/workflow"
)

type runOptions struct {
	workflow.RunOptions
	timeout time.Duration
	results *resultsFile
	asJSON  bool
}

func (a *app) runCommand() *cobra.Command {
	var o runOptions
	c := a.command(&cobra.Command{
		Use:   "run IMPORTER FILE...",
		Short: "Import sheets in this process",
		Long: `Submit a sheet, work on it and show its progress, all in this process. Several
files are imported in the order given, each as an import of its own.

The import is kept in the local store, or in Redis if one is named, so that it can
be listed, resumed and reverted later. With --store none, nothing is kept.

After Ctrl-C or --timeout, run still writes the results and says how to go on.`,
		Example: `  rowstep run products.yaml products.xlsx --results results.xlsx
  rowstep run products.yaml products.xlsx --dry-run
  rowstep run products.yaml prices.csv --map "Item no=sku" --decimal comma`,
		RunE: a.action(func(ctx context.Context, args []string) error { return a.run(ctx, args[0], args[1:], o) }),
	})
	o.results = a.resultsFlags(c)
	c.Flags().BoolVar(&o.DryRun, "dry-run", false, "show what would change, and change nothing; uses no store")
	c.Flags().Var(duration{&o.timeout}, "timeout", "cancel the import after this `DURATION`")
	workerFlags(c, &o.Worker)
	submitFlags(c, &o.SubmitOptions)
	jsonFlag(c, &o.asJSON)
	return c
}

// A runner imports files through one importer in this process.
type runner struct {
	*app
	store       *store // opened for the first file that can be read
	importer    *importer.Importer
	importerArg string
	options     runOptions
}

func (a *app) run(ctx context.Context, importerArg string, paths []string, o runOptions) error {
	if len(paths) > 1 && o.results.path != "" {
		return usagef("--results takes the results of one file; for several, use %s results ID afterwards", a.program)
	}
	imp, err := a.loadImporter(importerArg)
	if err != nil {
		return err
	}
	if o.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, o.timeout, fmt.Errorf("the timeout of %s passed", o.timeout))
		defer cancel()
	}
	r := &runner{app: a, importer: imp, importerArg: importerArg, options: o}
	defer func() {
		if r.store != nil {
			a.closeStore(r.store)
		}
	}()
	files, err := a.newFileSet(paths, a.summaryTo(o.asJSON))
	if err != nil {
		return err
	}
	for _, file := range files.files {
		status, err := r.runFile(ctx, file.path, files)
		files.note(file, status, err)
		// What paused this import, or stopped the command, would do the same to the next.
		if ctx.Err() != nil || r.store == nil && !errors.Is(err, errUnreadable) ||
			status != nil && status.State == workflow.Paused {
			break
		}
	}
	return files.conclude()
}

func (r *runner) openStore(ctx context.Context) (err error) {
	switch {
	case r.store != nil:
		return nil
	case r.options.DryRun:
		if r.redisFlag != "" {
			console.Line(r.stderr, "a dry run uses no store; --redis is not used")
		}
		r.store, err = r.openMemory()
	default:
		r.store, err = r.openForImports(ctx)
	}
	if err == nil {
		r.workWith(r.store, false, r.importer)
		r.takeUpLeftovers(ctx, r.store, false, r.importer)
	}
	return err
}

// runFile imports one file, and writes its results and summary. The error is its exitStatus
// if there is no other.
func (r *runner) runFile(ctx context.Context, path string, files *fileSet) (*workflow.Status, error) {
	in, err := r.openInput(ctx, path)
	if err != nil {
		return nil, err
	}
	defer in.content.Close()
	if err := r.options.results.check(in); err != nil {
		return nil, err
	}
	if err := r.openStore(ctx); err != nil {
		return nil, err
	}
	o := r.options.RunOptions
	o.File = in.name
	o.Key = files.keyFor(o.Key, path)
	started := time.Now()
	status, runErr := r.work(ctx, in, o)
	if status == nil && errors.Is(runErr, localstore.ErrUnwritable) && in.rewind() {
		memory, err := r.doWithoutFolder(runErr)
		if err != nil {
			return nil, err
		}
		r.closeStore(r.store)
		r.store = memory
		status, runErr = r.work(ctx, in, o)
	}
	if status == nil {
		return nil, runErr
	}
	ctx = context.WithoutCancel(ctx) // the results and the summary are also due after Ctrl-C
	if o.Key != "" && status.Finished() && status.FinishedAt.Before(started) && status.CreatedAt.Before(started) {
		if err := r.reportRepeat(ctx, status); err != nil {
			return nil, err
		}
	}
	end := files.conclusion()
	end.invocation = invocation{verb: "run", importer: r.importerArg, options: o.SubmitOptions, dryRun: o.DryRun}
	end.plan = plan.Of(r.importer)
	writeErr := r.options.results.write(func(w io.Writer, options workflow.ResultsOptions) error {
		return r.store.WriteResults(ctx, status.ID, w, options)
	})
	if writeErr == nil {
		end.results = *r.options.results
	}
	verdict := r.conclude(ctx, r.store, status, end)
	if err := errors.Join(runErr, writeErr); err != nil {
		return status, err
	}
	return status, verdict
}

// work runs an import and shows its progress. The status is nil if there is none to report.
func (r *runner) work(ctx context.Context, in *input, o workflow.RunOptions) (*workflow.Status, error) {
	progress := follower{app: r.app, store: r.store, working: true}
	defer progress.end()
	r.collector.preferSpeed()
	o.Worker.Logger = r.log
	o.Ephemeral = r.store.kind == inMemory
	o.Progress = func(status *workflow.Status) {
		progress.expectMore(ctx, status)
		progress.show(status)
	}
	status, err := r.store.Run(ctx, r.importer, in.content, o)
	switch {
	case status == nil && progress.last == nil:
		return nil, notStarted(ctx, err)
	case status == nil:
		return nil, r.outOfSight(r.store, progress.last, err)
	}
	progress.show(status)
	return status, err
}

// reportRepeat says that a key has led to an import that had finished before.
func (r *runner) reportRepeat(ctx context.Context, status *workflow.Status) error {
	if r.store.kind == inFolder {
		if err := r.store.CheckImporter(ctx, r.importer, status.ID); err != nil {
			return fmt.Errorf("%w; to import the file all the same, use another --key", err)
		}
	}
	console.Line(r.stderr, "nothing was imported now: with this key and file, import %s finished at %s",
		status.ID, console.Time(status.FinishedAt))
	return nil
}

// notStarted words the error of a submission that ctx may have cut short.
func notStarted(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("stopped while reading the file: %w", context.Cause(ctx))
	}
	return err
}
