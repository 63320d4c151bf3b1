package workflow

import (
	"cmp"
	"context"
	"io"
	"sync"
	"time"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/engine"
	"github.com/rowstep/rowstep/internal/engine/barrier"
	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
)

// RunOptions configures [Client.Run].
type RunOptions struct {
	SubmitOptions
	// Worker configures the worker that Run starts. Here the logger is by default
	// the client's, and ShutdownTimeout three seconds.
	Worker WorkerOptions
	// DryRun runs only the steps that declare they can, and rolls back what SQL
	// steps did. The status and the rows tell what would have happened.
	DryRun bool
	// Progress, if set, gets each status that [Client.Watch] would yield.
	Progress func(*Status)
}

// Run submits a sheet and works it in this process, and no other import. It
// returns when the import has finished or paused. If the process dies, ordinary
// workers on the same Redis take the import over.
//
// When ctx ends, Run cancels the import, lets finished rows be counted, and
// returns the last status along with the context's cause. Running again with the
// same Key goes on with an import that was canceled or paused.
func (c *Client) Run(ctx context.Context, imp *importer.Importer, file io.Reader, opts RunOptions) (*Status, error) {
	opts.Worker.Logger = cmp.Or(opts.Worker.Logger, c.store.Log)
	opts.Worker.ShutdownTimeout = cmp.Or(opts.Worker.ShutdownTimeout, 3*time.Second)
	w, err := NewWorker(c.store.Redis, opts.Worker, imp)
	if err != nil {
		return nil, err
	}
	var dryRun *plan.DryRun
	if opts.DryRun {
		dryRun = &plan.DryRun{}
		defer dryRun.End()
	}
	spec, err := c.submit(ctx, plan.Of(imp), file, opts.SubmitOptions, ownership{w.lease, opts.DryRun})
	if err != nil {
		return nil, err
	}
	id, detached := spec.ID, context.WithoutCancel(ctx)
	if err := c.takeUp(detached, spec, w.lease); err != nil {
		return nil, err
	}
	halted, err := w.loop.Dedicate(detached, spec, dryRun)
	if err != nil {
		return nil, err
	}

	workCtx, stopWork := context.WithCancel(detached)
	var working sync.WaitGroup
	working.Go(func() { _ = w.Run(workCtx) }) // fails only if started twice
	err = c.follow(ctx, id, halted, opts.Progress)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
		_, _ = c.control(detached, id, tracker.ActionCancel, err.Error()) // it may have finished meanwhile
	}
	stopWork()
	working.Wait()

	// Hand the import, in case it is paused, to the ordinary workers.
	_, _ = c.tracker.Tick(detached, id, tracker.Look{Own: new(time.Duration)})
	_ = c.store.Sender.Drop(detached, engine.Queue(spec, true)) // or else when the import goes
	status, statusErr := c.Status(detached, id)
	if statusErr == nil && status.State == Completed {
		err = nil
	}
	return status, cmp.Or(err, statusErr)
}

// follow reports progress until the worker's import has finished or paused.
func (c *Client) follow(ctx context.Context, id string, halted <-chan struct{}, progress func(*Status)) error {
	for status, err := range c.watch(ctx, id, 100*time.Millisecond, halted) {
		if err != nil {
			return err
		}
		if progress != nil {
			progress(status)
		}
		if status.State == Paused {
			break
		}
	}
	return nil
}

// takeUp sets going again an import that an earlier run with the same key left.
func (c *Client) takeUp(ctx context.Context, spec *tracker.Spec, lease time.Duration) error {
	if spec.FileHash == "" {
		return nil
	}
	if _, err := c.tracker.Tick(ctx, spec.ID, tracker.Look{Own: &lease}); err != nil {
		return explain(spec.ID, err)
	}
	s, err := c.snapshot(ctx, spec.ID)
	switch {
	case err != nil:
	case State(s.State) == Paused:
		_, err = c.Resume(ctx, spec.ID)
	case State(s.State) == Canceled && !s.Undo:
		if _, err = c.Wait(ctx, spec.ID); err == nil {
			err = c.continuePending(ctx, spec.ID, lease)
		}
	}
	return err
}

func (c *Client) continuePending(ctx context.Context, id string, lease time.Duration) error {
	s, err := c.finished(ctx, id)
	if err != nil {
		return err
	}
	keep := func(int, *outcome.Event) outcome.State { return outcome.None }
	a, _, err := barrier.Amend(ctx, c.tracker, s, barrier.Change{Restart: true, Replace: keep})
	if err != nil {
		return err
	}
	a.Own = lease
	_, err = c.amend(ctx, s.Spec, a)
	return err
}
