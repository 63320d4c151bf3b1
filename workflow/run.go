package workflow

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/engine"
	"github.com/rowstep/rowstep/internal/engine/barrier"
	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/engine/worker"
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
	// Ephemeral says that the store ends with this process, so that the import can be
	// neither resumed nor reverted. Run then purges what SQL steps keep about it in
	// their database, unless a Key lets a later run go on from there.
	Ephemeral bool
}

// Run submits a sheet and works it in this process, and no other import. It
// returns when the import has finished or paused. If the process dies, ordinary
// workers on the same Redis take the import over.
//
// When ctx ends, Run cancels the import, lets finished rows be counted, and
// returns the last status along with the context's cause. On a store in a folder, a
// context that is canceled leaves the import interrupted instead, for [Client.Resume].
// Running again with the same Key goes on with an import that was canceled or paused.
func (c *Client) Run(ctx context.Context, imp *importer.Importer, file io.Reader, opts RunOptions) (*Status, error) {
	w, err := c.newOwnWorker(imp, opts.Worker)
	if err != nil {
		return nil, err
	}
	var dryRun *plan.DryRun
	if opts.DryRun {
		dryRun = &plan.DryRun{}
		defer dryRun.End()
	}
	spec, isNew, err := c.submit(ctx, plan.Of(imp), file, opts.SubmitOptions, ownership{w.lease, opts.DryRun})
	if err != nil {
		return nil, err
	}
	if !isNew {
		if err := c.takeUp(context.WithoutCancel(ctx), spec, w.lease); err != nil {
			return nil, err
		}
	}
	status, err := c.work(ctx, w, spec, dryRun, opts.Progress)
	if opts.Ephemeral && opts.Key == "" && !opts.DryRun && status != nil && status.Done > 0 {
		c.purgeLedgers(context.WithoutCancel(ctx), plan.Of(imp), spec)
	}
	return status, err
}

// WorkOptions configures [Client.Work]. The fields are those of [RunOptions].
type WorkOptions struct {
	Worker   WorkerOptions
	Progress func(*Status)
}

// Work is [Client.Run] for an import that exists: call it after Resume, Retry, Revert or
// RequeueDead where no worker runs. For an import that was deleted or has expired, it purges
// what SQL steps keep about it, and returns [ErrNotFound].
func (c *Client) Work(ctx context.Context, imp *importer.Importer, id string, opts WorkOptions) (*Status, error) {
	w, err := c.newOwnWorker(imp, opts.Worker)
	if err != nil {
		return nil, err
	}
	id, err = c.resolve(ctx, id)
	if err != nil {
		return nil, err
	}
	spec, err := c.tracker.Spec(ctx, id)
	if err != nil {
		return nil, explain(id, err)
	}
	if spec.Importer != imp.Name() {
		return nil, errorf(ErrInvalidOption, "import %s is one of %q, not of %q", id, spec.Importer, imp.Name())
	}
	if err := spec.CheckTargets(plan.Of(imp).Targets()); err != nil {
		return nil, kindError{err, ErrConflict}
	}
	if err := c.takeTasks(ctx, spec, w.lease); err != nil {
		return nil, err
	}
	return c.work(ctx, w, spec, nil, opts.Progress)
}

func (c *Client) newOwnWorker(imp *importer.Importer, opts WorkerOptions) (*Worker, error) {
	opts.Logger = cmp.Or(opts.Logger, c.store.Log)
	opts.ShutdownTimeout = cmp.Or(opts.ShutdownTimeout, 3*time.Second)
	return newWorker(c.store.With(opts.Logger), opts, imp)
}

// takeTasks moves an import's tasks to its private queue, for that long unless it is renewed.
// For no time at all, it hands them back to the ordinary workers.
func (c *Client) takeTasks(ctx context.Context, spec *tracker.Spec, lease time.Duration) error {
	found, err := c.tracker.Tick(ctx, spec.ID, tracker.Look{Own: &lease, Resend: !spec.DryRun})
	if gone(err) {
		_ = c.store.Forget(ctx, spec.ID) // or else the next list does
	}
	if err != nil {
		return explain(spec.ID, err)
	}
	if lease > 0 || !c.tracker.Kept() {
		c.store.Apply(ctx, spec, found.Effects)
	}
	return nil
}

// work runs a worker for one import until that has finished or paused, or ctx ends.
func (c *Client) work(
	ctx context.Context, w *Worker, spec *tracker.Spec, dryRun *plan.DryRun, progress func(*Status),
) (*Status, error) {
	detached := context.WithoutCancel(ctx)
	halted, err := w.loop.Dedicate(detached, spec, dryRun)
	if err != nil {
		return nil, err
	}
	// A worker that cannot run ends the wait for it.
	watching, stopWatching := context.WithCancelCause(ctx)
	defer stopWatching(nil)
	working, stopWork := context.WithCancel(detached)
	var running sync.WaitGroup
	running.Go(func() { stopWatching(w.Run(working)) })

	err = c.follow(watching, spec.ID, halted, progress)
	interrupted := c.tracker.Kept() && errors.Is(ctx.Err(), context.Canceled)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if ctx.Err() != nil && !interrupted {
		_, _ = c.control(detached, spec.ID, tracker.ActionCancel, err.Error()) // it may have finished meanwhile
		watching = detached
	}
	if !interrupted {
		c.awaitRest(watching, spec.ID, halted)
	}
	stopWork()
	running.Wait()

	if interrupted {
		_ = c.tracker.Interrupt(detached, spec.ID, false) // or else the next process that finds it does
	} else {
		_ = c.takeTasks(detached, spec, 0) // or else the ownership runs out
	}
	_ = c.store.Sender.Drop(detached, engine.Queue(spec, true)) // or else when the import goes
	status, statusErr := c.Status(detached, spec.ID)
	if statusErr == nil && (status.State == Completed || status.State == Reverted) {
		err = nil
	}
	return status, cmp.Or(err, statusErr)
}

// follow reports progress until the import has finished or paused.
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

// awaitRest waits for a stopped import's listeners to be told, or for a deleted one to be
// purged. What takes too long is left to the next worker.
func (c *Client) awaitRest(ctx context.Context, id string, nudge <-chan struct{}) {
	const (
		longest      = 30 * time.Second
		afterFailure = 4 * time.Second // time for three attempts
	)
	for began := time.Now(); time.Since(began) < longest; {
		s, err := c.tracker.Snapshot(ctx, id)
		switch {
		case gone(err):
			if standing, err := c.tracker.Standing(ctx, id); err != nil || !standing.Deleted {
				return
			}
		case err != nil || s.Elsewhere || !awaitsListeners(s):
			return
		case (s.NoticeError != "" || s.Notifying == 0) && time.Since(began) > afterFailure:
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-nudge:
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// awaitsListeners reports whether an import has listeners to tell, now or once its last calls have returned.
func awaitsListeners(s *tracker.Snapshot) bool {
	return s.Notifying > 0 || s.Listeners > 0 && s.State == tracker.Canceled && s.FinishedAt.IsZero()
}

func (c *Client) purgeLedgers(ctx context.Context, p *plan.Plan, spec *tracker.Spec) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	imp := &plan.Import{Plan: p, ID: spec.ID, Identity: spec.Identity, Tenant: spec.Tenant, Params: spec.Params}
	if err := worker.PurgeLedgers(ctx, imp); err != nil {
		c.store.Log.WarnContext(ctx, "the import's ledger entries stay until they are pruned by age",
			"import", spec.ID, "error", err)
	}
}

// takeUp sets going again an import that an earlier run with the same key left.
func (c *Client) takeUp(ctx context.Context, spec *tracker.Spec, lease time.Duration) error {
	s, err := c.snapshot(ctx, spec.ID)
	if err != nil || s.Elsewhere {
		return err
	}
	switch s.State {
	case tracker.Paused:
		_, err = c.Resume(ctx, spec.ID)
	case tracker.Canceled:
		err = c.continuePending(ctx, spec.ID, lease)
	default:
	}
	if err != nil {
		return err
	}
	return c.takeTasks(ctx, spec, lease)
}

func (c *Client) continuePending(ctx context.Context, id string, lease time.Duration) error {
	if _, err := c.Wait(ctx, id); err != nil {
		return err
	}
	s, err := c.finished(ctx, id)
	if err != nil {
		return err
	}
	a, _, err := barrier.Amend(ctx, c.tracker, s, barrier.Change{Restart: true})
	if err != nil {
		return err
	}
	a.Own = lease
	_, err = c.amend(ctx, s.Spec, a)
	return err
}
