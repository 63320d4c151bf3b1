//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rowstep/rowstep/workflow"
)

const (
	pollInterval = 20 * time.Millisecond
	// afterglow is the time given to a woken worker to spoil a finished import.
	afterglow = 200 * time.Millisecond
)

var errStuck = errors.New("the import is stuck")

// pass watches the import to its end and strikes on the way. It returns the
// status from after the last fault has passed.
func (r *rig) pass(ctx context.Context, strikes []strike) (*workflow.Status, error) {
	passCtx, endPass := context.WithCancel(ctx)
	var injections errgroup.Group
	var launched []*striking
	strikes = slices.Clone(strikes)
	last, err := r.observe(ctx, func(status *workflow.Status) {
		strikes = slices.DeleteFunc(strikes, func(s strike) bool {
			due := status.State != workflow.Queued && float64(status.Done) >= s.at*float64(status.Total)
			if due {
				now := &striking{strike: s, rig: r}
				launched = append(launched, now)
				injections.Go(func() error { return s.inject(passCtx, now) })
			}
			return due
		})
	})
	endPass()
	if err = errors.Join(err, injections.Wait()); err != nil {
		return nil, fmt.Errorf("%w\n  faults: %s", err, describe(launched))
	}
	for _, s := range launched {
		if !s.hitAt.IsZero() && s.hitAt.Before(last.FinishedAt) {
			r.tally.add(s.name, 1)
		}
	}
	sleep(ctx, afterglow)
	var final *workflow.Status
	if err := persist(ctx, func() (err error) { final, err = r.client.Status(ctx, r.id); return err }); err != nil {
		return nil, err
	}
	return final, checkProgress(last, final)
}

// observe checks each status against the one before, until the import finishes.
func (r *rig) observe(ctx context.Context, each func(*workflow.Status)) (*workflow.Status, error) {
	last, moved := &workflow.Status{}, time.Now()
	for sleep(ctx, pollInterval) {
		status, err := r.client.Status(ctx, r.id)
		if time.Since(moved) > r.patience {
			return nil, errors.Join(r.stuck(ctx, last), err)
		}
		if err != nil {
			continue // Redis is being restarted
		}
		if err := checkProgress(last, status); err != nil || status.Finished() {
			return status, err
		}
		if status.Done > last.Done {
			moved = time.Now()
		}
		last = status
		r.observed.Store(status)
		each(status)
		if status.State == workflow.Paused && r.paused.Load() && r.pausing.TryLock() {
			_, _ = r.client.Resume(ctx, r.id) // or at the next look
			r.pausing.Unlock()
		}
	}
	return nil, context.Cause(ctx)
}

func (r *rig) stuck(ctx context.Context, last *workflow.Status) error {
	err := fmt.Errorf("%w: %s at %d/%d for %s, reason %q",
		errStuck, last.State, last.Done, last.Total, r.patience, last.Reason)
	items, _ := r.client.Items(ctx, r.id)
	for _, item := range items[:min(len(items), 3)] {
		err = fmt.Errorf("%w\n  item: %s %s, attempt %d: %s", err, item.Kind, item.State, item.Attempt, item.Payload)
	}
	return err
}

func describe(launched []*striking) string {
	var text string
	for _, s := range launched {
		if !s.hitAt.IsZero() {
			text += fmt.Sprintf("%s at %s; ", s.name, s.hitAt.Format("15:04:05.000"))
		}
	}
	return text
}
