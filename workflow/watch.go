package workflow

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/rowstep/rowstep/internal/engine/tracker"
)

// Status returns where an import stands.
func (c *Client) Status(ctx context.Context, id string) (*Status, error) {
	s, err := c.snapshotAsItIs(ctx, id)
	if err != nil {
		return nil, err
	}
	var workers []tracker.Worker
	if s.FinishedAt.IsZero() {
		workers, err = c.tracker.Workers(ctx)
		if err != nil {
			return nil, err
		}
	}
	return newStatus(s, workers), nil
}

// patience is how long a watcher goes on without an answer from Redis.
const patience = time.Minute

// Watch yields an import's status now, when it changes, and at least once a
// second, until it has finished. Once it has had an answer, it rides out a
// minute without Redis. An error ends it.
func (c *Client) Watch(ctx context.Context, id string) iter.Seq2[*Status, error] {
	return c.watch(ctx, id, 5*time.Millisecond, nil)
}

// watch polls quickly at first, since most imports are short. nudge cuts a wait short.
func (c *Client) watch(
	ctx context.Context, id string, shortest time.Duration, nudge <-chan struct{},
) iter.Seq2[*Status, error] {
	return func(yield func(*Status, error) bool) {
		var last *Status
		var yielded, answered time.Time
		for started := time.Now(); ; {
			s, err := c.Status(ctx, id)
			switch {
			case err != nil && (last == nil || errors.Is(err, ErrNotFound) || !tracker.Transient(err) ||
				time.Since(answered) > patience):
				yield(nil, err)
				return
			case err != nil:
			case last == nil || s.Finished() || s.differs(last) || time.Since(yielded) > 800*time.Millisecond:
				if !yield(s, nil) || s.Finished() {
					return
				}
				last = s
				id = s.ID
				yielded = time.Now()
				answered = time.Now()
			}
			select {
			case <-ctx.Done():
				yield(nil, context.Cause(ctx))
				return
			case <-nudge:
			case <-time.After(min(max(time.Since(started)/25, shortest), 200*time.Millisecond)):
			}
		}
	}
}

func (s *Status) differs(old *Status) bool {
	return s.Done != old.Done || s.State != old.State || s.Reason != old.Reason ||
		s.Pass != old.Pass || s.Retries != old.Retries || s.Workers != old.Workers
}

// Wait returns an import's status once it has finished. It also waits while the
// import is paused or has no worker, so give ctx a deadline if that matters.
func (c *Client) Wait(ctx context.Context, id string) (status *Status, err error) {
	for status, err = range c.Watch(ctx, id) { //nolint:revive // the last one is the result
	}
	return status, err
}

// Samples returns the count over time in the import's current pass: four times a
// second at first, more rarely as the pass gets older.
func (c *Client) Samples(ctx context.Context, id string) ([]Sample, error) {
	s, err := c.snapshot(ctx, id)
	if err != nil {
		return nil, err
	}
	stored, err := c.tracker.Samples(ctx, s.Spec.ID)
	samples := make([]Sample, len(stored))
	for i, sample := range stored {
		samples[i] = Sample(sample)
	}
	return samples, err
}
