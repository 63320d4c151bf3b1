package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/rowstep/rowstep/cmd/internal/console"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/workflow"
)

// change moves the import that args[0] names to another state.
type change func(ctx context.Context, s *store, args []string) (*workflow.Status, error)

// control completes a command that makes a change and prints the new state.
func (a *app) control(c *cobra.Command, do change) *cobra.Command {
	var asJSON bool
	jsonFlag(c, &asJSON)
	c.RunE = a.storeAction(func(ctx context.Context, s *store, args []string) error {
		status, err := do(ctx, s, args)
		if err != nil {
			return err
		}
		if s.kind == inFolder && status.Workers == 0 {
			if imp, err := a.findImporter(s, status); err == nil && len(plan.Of(imp).Listeners) > 0 {
				a.finishChores(ctx, s, imp, status.ID)
			}
		}
		return a.printChanged(s, status, asJSON)
	})
	return a.command(c)
}

func (a *app) printChanged(s *store, status *workflow.Status, asJSON bool) error {
	if status.State != workflow.Paused {
		defer a.adviseWorker(s, status, "")
	}
	return show(a, status, nil, asJSON, func(status *workflow.Status) {
		console.Line(a.stdout, "%s %s", status.ID, headline(status))
	})
}

type workOptions struct {
	worker       workflow.WorkerOptions
	wait, asJSON bool
}

// controlWork is control for a change that sets steps going. On Redis, workers run them,
// and --wait follows that. On the local store the command runs them itself.
func (a *app) controlWork(c *cobra.Command, do change) *cobra.Command {
	var o workOptions
	waitFlag(c, &o.wait)
	workerFlags(c, &o.worker)
	jsonFlag(c, &o.asJSON)
	c.RunE = a.storeAction(func(ctx context.Context, s *store, args []string) error {
		if s.kind == inFolder {
			status, err := s.Status(ctx, args[0])
			if err != nil {
				return err
			}
			if status.Workers == 0 {
				return a.changeAndWork(ctx, s, status, o, func() (*workflow.Status, error) { return do(ctx, s, args) })
			}
		}
		status, err := do(ctx, s, args)
		if err != nil {
			return err
		}
		if o.wait {
			return a.follow(ctx, s, status.ID, a.summaryTo(o.asJSON))
		}
		return a.printChanged(s, status, o.asJSON)
	})
	return a.command(c)
}

// changeAndWork sets an import of the local store going, and works on it until it stops.
func (a *app) changeAndWork(
	ctx context.Context, s *store, status *workflow.Status, o workOptions, start func() (*workflow.Status, error),
) error {
	imp, err := a.findImporter(s, status)
	if err != nil {
		return err
	}
	a.workWith(s, false, imp)
	if _, err := start(); err != nil {
		return err
	}
	progress := follower{app: a, store: s, working: true}
	defer progress.end()
	o.worker.Logger = a.log
	status, workErr := s.Work(ctx, imp, status.ID, workflow.WorkOptions{Worker: o.worker, Progress: progress.show})
	if status == nil {
		return workErr
	}
	progress.show(status)
	progress.end()
	end := a.summaryTo(o.asJSON)
	end.plan = plan.Of(imp)
	verdict := a.conclude(context.WithoutCancel(ctx), s, status, end)
	if workErr != nil {
		return workErr
	}
	return verdict
}
