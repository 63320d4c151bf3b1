package cmd

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/rowstep/rowstep/cmd/internal/console"
	"github.com/rowstep/rowstep/internal/wording"
	"github.com/rowstep/rowstep/workflow"
)

func waitFlag(c *cobra.Command, wait *bool) {
	c.Flags().BoolVar(wait, "wait", false, "show progress until the import has finished, and exit as run does")
}

// follow shows an import's progress until it has finished, and concludes.
func (a *app) follow(ctx context.Context, s *store, id string, end conclusion) error {
	status, err := s.Status(ctx, id)
	if err != nil {
		return err
	}
	_, err = a.followTo(ctx, s, status, end)
	return err
}

// followTo is follow for an import whose status is known. It also returns the last one.
func (a *app) followTo(
	ctx context.Context, s *store, last *workflow.Status, end conclusion,
) (*workflow.Status, error) {
	progress := follower{app: a, store: s, importerArg: end.importer}
	var watchErr error
	for status, err := range s.Watch(ctx, last.ID) {
		if err != nil {
			watchErr = err
			break
		}
		last = status
		progress.expectMore(ctx, status)
		progress.show(status)
		if status.Interrupted {
			break
		}
	}
	progress.end()
	switch {
	case last.Finished() || last.Interrupted:
		return last, a.conclude(ctx, s, last, end)
	case ctx.Err() != nil:
		return last, fmt.Errorf("stopped watching; the import goes on, and this would stop it: %s",
			a.storeCommand("cancel", last.ID))
	}
	return last, a.outOfSight(s, last, watchErr)
}

// outOfSight is the error for an import that could no longer be followed.
func (a *app) outOfSight(s *store, last *workflow.Status, err error) error {
	if s.kind != inRedis || errors.Is(err, workflow.ErrNotFound) {
		return err
	}
	return fmt.Errorf("%w\nRedis stopped answering with the import at %s; "+
		"once it is back, workers go on, and this follows them: %s",
		err, console.Fraction(last.Done, last.Total), a.storeCommand("watch", last.ID))
}

// silenceNotice is how long without a status, which is due every second, means
// that Redis is away.
const silenceNotice = 5 * time.Second

// follower turns an import's successive statuses into progress and notices.
type follower struct {
	app         *app
	store       *store
	importerArg string // as the user gave it, if they did
	working     bool   // this process is the import's worker

	last    *workflow.Status
	silence *time.Timer
}

func (f *follower) show(status *workflow.Status) {
	out := f.app.stderr
	last := f.last
	f.last = status
	if last == nil {
		last = &workflow.Status{Workers: 1}
		console.Line(out, "import %s: %s of %s through %s",
			status.ID, wording.Count(status.Rows, "row"), status.File, status.Importer)
	}
	if !f.working && last.Workers > 0 {
		f.app.adviseWorker(f.store, status, f.importerArg)
	}
	endsHere := status.Interrupted || f.working && status.State == workflow.Paused // and the summary says why
	if notice := holdUp(status); notice != holdUp(last) && notice != "" && !endsHere {
		console.Line(out, "%s", notice)
	}
	out.Show(stepGauges(status))
}

// expectMore has the user told if no status follows this one.
func (f *follower) expectMore(ctx context.Context, status *workflow.Status) {
	f.expectNothing()
	if f.store.kind == inRedis && !status.Finished() && status.State != workflow.Paused {
		f.silence = time.AfterFunc(silenceNotice, func() {
			if ctx.Err() == nil {
				console.Line(f.app.stderr, "waiting: Redis does not answer")
			}
		})
	}
}

func (f *follower) expectNothing() {
	if f.silence != nil {
		f.silence.Stop()
	}
}

func (f *follower) end() {
	f.expectNothing()
	f.app.stderr.End()
}

// holdUp says why an unfinished import is not moving, or is "".
func holdUp(status *workflow.Status) string {
	switch {
	case status.Finished():
		return ""
	case status.State == workflow.Paused:
		return withReason("paused", status.Reason)
	case status.Reason != "" && status.State != workflow.Canceled && status.State != workflow.Failed:
		return withReason("waiting", status.Reason)
	}
	return ""
}

func withReason(text, reason string) string {
	if reason == "" {
		return text
	}
	return text + ": " + console.OneLine(reason)
}

func stepGauges(status *workflow.Status) []console.Gauge {
	gauges := make([]console.Gauge, len(status.Steps))
	for i, step := range status.Steps {
		g := console.Gauge{Label: step.Name, Done: step.Done, Total: step.Total, Detail: console.Some(step.Failed, "failed")}
		if status.Undo {
			g.Label = "undo " + step.Name
		}
		switch step.State {
		case workflow.StepRunning:
			g.Phase = console.Moving
			g.Detail = console.Join(g.Detail, pace(status))
		case workflow.StepStopped:
			g.Phase = console.Ended
			g.Detail = console.Join(g.Detail, "stopped")
		case workflow.StepCompleted:
			g.Phase = console.Ended
		}
		gauges[i] = g
	}
	return gauges
}

// pace gives the rate and the whole import's time left, or "" if unknown.
func pace(status *workflow.Status) string {
	if status.Rate <= 0 || status.Finished() || status.State == workflow.Paused {
		return ""
	}
	rate := wording.Number(int(math.Round(status.Rate)))
	if status.Rate < 10 {
		rate = fmt.Sprintf("%.2g", status.Rate)
	}
	left := time.Duration(math.Ceil(status.SecondsLeft)) * time.Second
	return fmt.Sprintf("%s/s, %s left", rate, left)
}
