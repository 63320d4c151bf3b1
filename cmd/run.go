package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/rowstep/rowstep/cmd/internal/console"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/workflow"
)

// purgeTimeout is how long a database that is away may delay the exit.
const purgeTimeout = 10 * time.Second

type runOptions struct {
	workflow.RunOptions
	timeout time.Duration
	results *resultsFile
	asJSON  bool
}

func (a *app) runCommand() *cobra.Command {
	var o runOptions
	c := a.command(&cobra.Command{
		Use:   "run IMPORTER FILE",
		Short: "Import a sheet in this process",
		Long: `Submit a sheet, work on it and show its progress, all in this process.

Unless Redis is named, the import lives in an embedded store, which keeps nothing
after exit: ask for --results to keep each row's outcome. On a shared Redis, run
works on its own import only.

Ctrl-C and --timeout cancel the import, and still write the results.`,
		Example: `  rowstep run products.yaml products.xlsx --results results.xlsx
  rowstep run products.yaml products.xlsx --dry-run
  rowstep run products.yaml prices.csv --map "Item no=sku" --decimal comma`,
		RunE: a.action(func(ctx context.Context, args []string) error { return a.run(ctx, args[0], args[1], o) }),
	})
	o.results = a.resultsFlags(c)
	c.Flags().BoolVar(&o.DryRun, "dry-run", false, "show what would change, and change nothing; never uses Redis")
	c.Flags().Var(duration{&o.timeout}, "timeout", "cancel the import after this `DURATION`")
	workerFlags(c, &o.Worker)
	submitFlags(c, &o.SubmitOptions)
	jsonFlag(c, &o.asJSON)
	return c
}

func (a *app) run(ctx context.Context, importerArg, path string, o runOptions) error {
	imp, err := a.loadImporter(importerArg)
	if err != nil {
		return err
	}
	if o.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, o.timeout, fmt.Errorf("the timeout of %s passed", o.timeout))
		defer cancel()
	}
	in, err := a.openInput(ctx, path)
	if err != nil {
		return err
	}
	defer in.content.Close()
	if err := o.results.check(in); err != nil {
		return err
	}
	s, err := a.storeForRun(ctx, o.DryRun)
	if err != nil {
		return err
	}
	defer s.Close()

	progress := follower{app: a, working: true}
	defer progress.end()
	o.File, o.Worker.Logger = in.name, a.log
	o.Progress = func(status *workflow.Status) {
		if !s.embedded {
			progress.expectMore(ctx, status)
		}
		progress.show(status)
	}
	status, runErr := s.Run(ctx, imp, in.content, o.RunOptions)
	switch {
	case status == nil && progress.last == nil:
		return notStarted(ctx, runErr)
	case status == nil:
		return a.outOfSight(progress.last, runErr)
	}
	progress.show(status)
	progress.end()
	if s.embedded && o.Key == "" && !o.DryRun && status.Done > 0 {
		defer a.purgeLedger(context.WithoutCancel(ctx), plan.Of(imp), status.ID)
	}
	from := origin{verb: "run", importer: importerArg, options: o.SubmitOptions, dryRun: o.DryRun}
	return a.concludeRun(context.WithoutCancel(ctx), s, status, runErr, from, o)
}

// concludeRun writes the results and the summary, also of a run that was stopped.
func (a *app) concludeRun(ctx context.Context, s *store, status *workflow.Status, runErr error, from origin, o runOptions) error {
	writeErr := o.results.write(func(w io.Writer, options workflow.ResultsOptions) error {
		return s.WriteResults(ctx, status.ID, w, options)
	})
	if writeErr == nil {
		from.results = *o.results
	}
	verdict := a.conclude(ctx, s, status, conclusion{origin: from, to: a.stdout, asJSON: o.asJSON})
	if err := errors.Join(runErr, writeErr); err != nil {
		return err
	}
	return verdict
}

// purgeLedger clears the target database of what it keeps for an import that ends
// with this process, and so can be neither resumed nor reverted.
func (a *app) purgeLedger(ctx context.Context, p *plan.Plan, id string) {
	ctx, cancel := context.WithTimeout(ctx, purgeTimeout)
	defer cancel()
	for _, step := range p.Steps {
		if step.Purge == nil {
			continue
		}
		if err := step.Purge(ctx, &plan.Import{Plan: p, ID: id, Identity: id}); err != nil {
			a.log.Warn("the import's ledger entries stay until they are pruned by age", "import", id, "error", err)
			return
		}
	}
}

func (a *app) storeForRun(ctx context.Context, dryRun bool) (*store, error) {
	if !dryRun {
		return a.connectOrEmbed(ctx)
	}
	if a.redisFlag != "" {
		console.Line(a.stderr, "a dry run uses the embedded store; --redis is not used")
	}
	return a.embed()
}

// notStarted words the error of a submission that ctx may have cut short.
func notStarted(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("stopped while reading the file: %w", context.Cause(ctx))
	}
	return err
}
