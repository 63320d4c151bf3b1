// Package engine turns records into outcomes. Package tracker holds the truth about
// each import, transport carries tasks, barrier decides what happens between
// batches, and worker runs the steps. This package has what clients and workers share.
package engine

import (
	"context"
	"log/slog"

	"github.com/redis/go-redis/v9"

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
}

// NewStore returns a store on the caller's client.
func NewStore(rdb redis.UniversalClient, log *slog.Logger) *Store {
	return &Store{Redis: rdb, Tracker: tracker.New(rdb), Sender: transport.NewSender(rdb), Log: log}
}

// Queue names the queue of an import's tasks. owned says that one process keeps them to itself.
func Queue(spec *tracker.Spec, owned bool) string {
	if owned || spec.DryRun { // no other process has a dry run's transaction
		return transport.PrivateQueue(spec.Importer, spec.ID)
	}
	return tasks.Queue(spec.Importer)
}

// Send enqueues the tasks that a script asked for. A failure is no error to the
// caller: the items are stored, and a reconciler sends them later.
func (s *Store) Send(ctx context.Context, spec *tracker.Spec, effects tracker.Effects) {
	for _, task := range effects.Tasks {
		if err := s.Sender.Send(ctx, Queue(spec, effects.Owned), task); err != nil {
			s.Log.DebugContext(ctx, "task left to the reconciler", "import", spec.ID, "error", err)
			return
		}
	}
}

// Forget removes what is left of an import that is gone.
func (s *Store) Forget(ctx context.Context, id string) error {
	importer, err := s.Tracker.Forget(ctx, id)
	if err != nil || importer == "" {
		return err
	}
	return s.Sender.Drop(ctx, transport.PrivateQueue(importer, id))
}
