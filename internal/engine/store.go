// Package engine turns records into outcomes. Package tracker holds the truth about
// each import, transport carries tasks, barrier decides what happens between
// batches, and worker runs the steps. This package has what clients and workers share.
package engine

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/engine/transport"
	"github.com/rowstep/rowstep/tasks"
)

// Store is the tracker and the queue in one Redis.
type Store struct {
	Redis   redis.UniversalClient
	Tracker *tracker.Tracker
	Sender  *transport.Sender
	Log     *slog.Logger

	hasAccess *atomic.Bool
}

// NewStore returns a store on the caller's client.
func NewStore(rdb redis.UniversalClient, log *slog.Logger) *Store {
	return &Store{
		Redis: rdb, Tracker: tracker.New(rdb), Sender: transport.NewSender(rdb), Log: log,
		hasAccess: &atomic.Bool{},
	}
}

// With returns the same store with another logger.
func (s *Store) With(log *slog.Logger) *Store {
	other := *s
	other.Log = log
	return &other
}

// CheckAccess is the tracker's, until it has once succeeded.
func (s *Store) CheckAccess(ctx context.Context) error {
	if s.hasAccess.Load() {
		return nil
	}
	err := s.Tracker.CheckAccess(ctx)
	s.hasAccess.Store(err == nil)
	return err
}

// Queue names the queue of an import's tasks. owned says that one process keeps them to itself.
func Queue(spec *tracker.Spec, owned bool) string {
	if owned || spec.DryRun { // no other process has a dry run's transaction
		return transport.PrivateQueue(spec.Importer, spec.ID)
	}
	return tasks.Queue(spec.Importer)
}

// Apply does what a script asked for, and returns how soon the import wants a tick,
// or zero. A failure is no error to the caller: all of it follows from what is
// stored, so a reconciler does it later.
func (s *Store) Apply(ctx context.Context, spec *tracker.Spec, effects tracker.Effects) (wake time.Duration) {
	wake = effects.Wake
	err := s.send(ctx, Queue(spec, effects.Owned), effects.Tasks)
	switch {
	case err != nil:
	case effects.Line == tracker.WantsTurn:
		wake, err = s.seekTurn(ctx, spec, effects)
	case effects.Line == tracker.LeftLine:
		err = s.passTurn(ctx, spec, effects.Ticket)
	}
	if err != nil {
		level := slog.LevelDebug
		if !tracker.Transient(err) {
			level = slog.LevelWarn
		}
		s.Log.Log(ctx, level, "work left to the reconciler", "import", spec.ID, "error", err)
	}
	return wake
}

// send enqueues tasks in order. If Redis is slow to answer, the rest go side by side.
func (s *Store) send(ctx context.Context, queue string, all []tracker.Task) error {
	const slow = 5 * time.Millisecond
	for i, task := range all {
		began := time.Now()
		if err := s.Sender.Send(ctx, queue, task); err != nil {
			return err
		}
		if rest := all[i+1:]; len(rest) > 1 && time.Since(began) > slow {
			var group errgroup.Group
			group.SetLimit(16)
			for _, task := range rest {
				group.Go(func() error { return s.Sender.Send(ctx, queue, task) })
			}
			return group.Wait()
		}
	}
	return nil
}

// Forget removes what is left of an import that is gone.
func (s *Store) Forget(ctx context.Context, id string) error {
	importer, err := s.Tracker.Forget(ctx, id)
	if err != nil || importer == "" {
		return err
	}
	return s.Sender.Drop(ctx, transport.PrivateQueue(importer, id))
}
