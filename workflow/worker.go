package workflow

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/redis/go-redis/v9"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/engine"
	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/engine/worker"
	"github.com/rowstep/rowstep/internal/plan"
)

// WorkerOptions configures a [Worker]. All are optional.
type WorkerOptions struct {
	// Concurrency is how many items run at once. The default is 10. Items that have run
	// for a second count only against their own importer, which may have that many too,
	// so one whose target hangs does not hold up the others.
	Concurrency int
	// Lease is how long after a worker's last sign of life its items go to
	// others. The default is 4 seconds, the least 100 ms.
	Lease time.Duration
	// ShutdownTimeout is how long calls under way may go on once Run's context
	// has ended, before their own context is canceled. The default is 20 seconds.
	ShutdownTimeout time.Duration
	// Logger is by default slog.Default().
	Logger *slog.Logger
	// Metrics, if set, gets the worker's collectors.
	Metrics prometheus.Registerer
}

// Worker runs the steps of its importers, and reconciles all imports in its
// Redis. Any number may run, and any may be killed at any time.
type Worker struct {
	loop  *worker.Worker
	lease time.Duration
}

// NewWorker returns a worker on the caller's Redis client, which it never closes.
func NewWorker(rdb redis.UniversalClient, opts WorkerOptions, importers ...*importer.Importer) (*Worker, error) {
	return newWorker(engine.NewStore(rdb, cmp.Or(opts.Logger, slog.Default())), opts, importers...)
}

func newWorker(store *engine.Store, opts WorkerOptions, importers ...*importer.Importer) (*Worker, error) {
	opts.Concurrency = cmp.Or(opts.Concurrency, 10)
	opts.Lease = cmp.Or(opts.Lease, 4*time.Second)
	opts.ShutdownTimeout = cmp.Or(opts.ShutdownTimeout, 20*time.Second)
	switch {
	case len(importers) == 0:
		return nil, errorf(ErrInvalidOption, "a worker needs at least one importer")
	case opts.Concurrency < 1:
		return nil, errorf(ErrInvalidOption, "concurrency: must be at least 1")
	case opts.Lease < 100*time.Millisecond:
		return nil, errorf(ErrInvalidOption, "lease: must be at least 100ms")
	}
	plans := map[string]*plan.Plan{}
	for _, imp := range importers {
		if plans[imp.Name()] != nil {
			return nil, errorf(ErrInvalidOption, "two importers are named %q", imp.Name())
		}
		plans[imp.Name()] = plan.Of(imp)
	}
	loop, err := worker.New(store, worker.Options{
		Concurrency: opts.Concurrency, Lease: opts.Lease, ShutdownTimeout: opts.ShutdownTimeout, Metrics: opts.Metrics,
		Describe: describe,
	}, plans)
	if err != nil {
		return nil, err
	}
	return &Worker{loop: loop, lease: opts.Lease}, nil
}

// Run works until ctx ends. It then lets the calls under way return, stores their
// outcomes, hands the rest back to other workers, and returns nil. It outlasts
// any trouble with Redis, but returns at once if its Redis user lacks a right.
// Steps get a context with the values of ctx. A worker
// runs once.
func (w *Worker) Run(ctx context.Context) error { return w.loop.Run(ctx) }

// describe gives listeners an import's status.
func describe(s *tracker.Snapshot) (encoded json.RawMessage, reason string) {
	status := newStatus(s, nil)
	encoded, _ = json.Marshal(status) // plain data
	return encoded, status.Reason
}
