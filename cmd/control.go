package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/rowstep/rowstep/cmd/internal/console"
	"github.com/rowstep/rowstep/workflow"
)

// change moves the import that args[0] names to another state.
type change func(ctx context.Context, s *store, args []string) (*workflow.Status, error)

// control completes a command that makes a change and prints the new state.
func (a *app) control(c *cobra.Command, do change) *cobra.Command {
	return a.controlThenWait(c, do, new(false))
}

// controlWork is control for a change that gives workers something to do, which
// --wait follows.
func (a *app) controlWork(c *cobra.Command, do change) *cobra.Command {
	var wait bool
	waitFlag(c, &wait)
	return a.controlThenWait(c, do, &wait)
}

func (a *app) controlThenWait(c *cobra.Command, do change, wait *bool) *cobra.Command {
	var asJSON bool
	jsonFlag(c, &asJSON)
	c.RunE = a.redisAction(func(ctx context.Context, s *store, args []string) error {
		status, err := do(ctx, s, args)
		if err == nil && *wait {
			return a.follow(ctx, s, status.ID, conclusion{to: a.stdout, asJSON: asJSON})
		}
		err = show(a, status, err, asJSON, func(status *workflow.Status) {
			console.Line(a.stdout, "%s %s", status.ID, headline(status))
		})
		if err == nil && status.State != workflow.Paused {
			a.adviseWorker(status, "")
		}
		return err
	})
	return a.command(c)
}
