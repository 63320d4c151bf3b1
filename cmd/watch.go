package cmd

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/rowstep/rowstep/cmd/internal/console"
	"github.com/rowstep/rowstep/workflow"
)

const watchAllInterval = 500 * time.Millisecond

func (a *app) watchCommand() *cobra.Command {
	var asJSON bool
	c := a.command(&cobra.Command{
		Use:   "watch [ID]",
		Short: "Show progress until an import has finished",
		Long: `Show a bar for each step of an import until it has finished, and exit as run does.
With no ID, show a bar for each import under way until none is left.

Ctrl-C stops the watching, not the import.`,
		Example: `  rowstep watch 01KD5Q
  rowstep watch`,
		PreRunE: func(_ *cobra.Command, args []string) error {
			if asJSON && len(args) == 0 {
				return errors.New("--json needs an ID; list --json gives all imports")
			}
			return nil
		},
		RunE: a.storeAction(func(ctx context.Context, s *store, args []string) error {
			if len(args) == 0 {
				return a.watchAll(ctx, s)
			}
			return a.follow(ctx, s, args[0], a.summaryTo(asJSON))
		}),
	})
	jsonFlag(c, &asJSON)
	return c
}

// watchAll follows every unfinished import, and reports the worst of them.
func (a *app) watchAll(ctx context.Context, s *store) error {
	seen := map[string]*workflow.Status{}
	advised := map[string]bool{}
	for {
		if err := refresh(ctx, s, seen); err != nil && ctx.Err() == nil {
			return err
		}
		var gauges []console.Gauge
		for _, id := range slices.Sorted(maps.Keys(seen)) {
			status := seen[id]
			gauges = append(gauges, importGauge(status))
			if !advised[status.Importer] {
				advised[status.Importer] = true
				a.adviseWorker(s, status, "")
			}
		}
		a.stderr.Show(gauges)
		if !slices.ContainsFunc(gauges, func(g console.Gauge) bool { return g.Phase != console.Ended }) {
			a.stderr.End()
			return a.concludeAll(seen)
		}
		select {
		case <-time.After(watchAllInterval):
		case <-ctx.Done():
			return errors.New("stopped watching; the imports go on")
		}
	}
}

// refresh adds the imports under way to seen, and the ends of those that were.
func refresh(ctx context.Context, s *store, seen map[string]*workflow.Status) error {
	stale := maps.Clone(seen)
	for _, state := range unfinishedStates {
		imports, err := s.List(ctx, workflow.ListOptions{State: state})
		if err != nil {
			return err
		}
		for _, status := range imports {
			if status.Interrupted && seen[status.ID] == nil {
				continue // it was not under way
			}
			seen[status.ID] = status
			delete(stale, status.ID)
		}
	}
	for id, status := range stale {
		if status.Finished() {
			continue
		}
		switch now, err := s.Status(ctx, id); {
		case errors.Is(err, workflow.ErrNotFound):
			delete(seen, id)
		case err != nil:
			return err
		default:
			seen[id] = now
		}
	}
	return nil
}

func importGauge(status *workflow.Status) console.Gauge {
	g := console.Gauge{Label: status.ID, Done: status.Done, Total: status.Total, Phase: console.Moving}
	if status.Finished() || status.Interrupted {
		g.Phase = console.Ended
	}
	g.Detail = console.Join(status.File, console.Some(unsuccessful(status), "failed"),
		cmp.Or(pace(status), stateLabel(status)))
	return g
}

func (a *app) concludeAll(seen map[string]*workflow.Status) exitStatus {
	if len(seen) == 0 {
		console.Line(a.stderr, "no import is under way")
	}
	worst := exitOK
	for _, id := range slices.Sorted(maps.Keys(seen)) {
		console.Line(a.stdout, "%s %s", id, headline(seen[id]))
		worst = worst.worse(verdict(seen[id]))
	}
	return worst
}
