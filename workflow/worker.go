package workflow

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/engine/transport"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/tasks"
)

// WorkerOptions configures a [Worker]. All are optional.
type WorkerOptions struct {
	// Concurrency is how many items run at once. The default is 10.
	Concurrency int
	// Lease is how long after a worker's last sign of life its items go to
	// others. The default is 10 seconds, the least 100 ms.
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
	client   *Client
	opts     WorkerOptions
	plans    map[string]*plan.Plan
	metrics  *metrics
	cache    *cache
	presence presence
	wakes    wakes
	trouble  rate.Sometimes                      // how often to log that Redis fails
	halts    *lru.Cache[string, *rate.Sometimes] // and that an import's target does

	// alone is held once by each item under way, and whole by a suspect one.
	alone    *semaphore.Weighted
	receiver *transport.Receiver
	started  atomic.Bool

	// For Client.Run: the one import to work, and a nudge when it may have stopped.
	only   *tracker.Spec
	dryRun *plan.DryRun
	halted chan struct{}
}

// NewWorker returns a worker on the caller's Redis client, which it never closes.
func NewWorker(rdb redis.UniversalClient, opts WorkerOptions, importers ...*importer.Importer) (*Worker, error) {
	opts.Concurrency = cmp.Or(opts.Concurrency, 10)
	opts.Lease = cmp.Or(opts.Lease, 10*time.Second)
	opts.ShutdownTimeout = cmp.Or(opts.ShutdownTimeout, 20*time.Second)
	switch {
	case len(importers) == 0:
		return nil, errorf(ErrInvalidOption, "a worker needs at least one importer")
	case opts.Concurrency < 1:
		return nil, errorf(ErrInvalidOption, "concurrency: must be at least 1")
	case opts.Lease < 100*time.Millisecond:
		return nil, errorf(ErrInvalidOption, "lease: must be at least 100ms")
	}
	w := &Worker{
		client: NewClient(rdb, ClientOptions{Logger: opts.Logger}), opts: opts, plans: map[string]*plan.Plan{},
		alone: semaphore.NewWeighted(int64(opts.Concurrency)), halted: make(chan struct{}, 1),
		trouble: rate.Sometimes{Interval: 10 * time.Second},
	}
	for _, imp := range importers {
		if w.plans[imp.Name()] != nil {
			return nil, errorf(ErrInvalidOption, "two importers are named %q", imp.Name())
		}
		w.plans[imp.Name()] = plan.Of(imp)
	}
	w.halts, _ = lru.New[string, *rate.Sometimes](64) // fails only for a size under 1
	w.cache = newCache(w.client.tracker)
	w.presence.init(slices.Sorted(maps.Keys(w.plans)), opts.Concurrency)
	var err error
	if w.metrics, err = newMetrics(w); err != nil {
		return nil, err
	}
	return w, nil
}

// lifetime is the three moments at which a worker stops, in order.
type lifetime struct {
	accepting  context.Context // ends: start no further record
	calling    context.Context // ends: cancel the calls under way
	committing context.Context // ends: give up on Redis
}

// commitGrace is how long a stopping worker keeps trying to store its last outcomes.
const commitGrace = 5 * time.Second

// Run works until ctx ends. It then lets the calls under way return, stores their
// outcomes, hands the rest back to other workers, and returns nil. It outlasts
// any trouble with Redis. Steps get a context with the values of ctx. A worker
// runs once.
func (w *Worker) Run(ctx context.Context) error {
	if w.started.Swap(true) {
		return errors.New("the worker has already been started")
	}
	committing, stopCommitting := context.WithCancel(context.WithoutCancel(ctx))
	defer stopCommitting()
	calling, stopCalling := context.WithCancel(committing)
	defer stopCalling()
	life := lifetime{ctx, calling, committing}

	var queues []string
	for name := range w.plans {
		queues = append(queues, tasks.Queue(name))
	}
	if w.only != nil {
		queues = []string{queueOf(w.only, true)}
	}
	w.receiver = transport.NewReceiver(w.client.rdb, queues, w.opts.Concurrency, w.opts.ShutdownTimeout+2*commitGrace, w.client.log)
	w.report(ctx, "announce the worker", w.heartbeat(ctx))
	if err := w.receiver.Start(func(itemKey string) { w.handle(life, itemKey) }); err != nil {
		return err
	}
	var background sync.WaitGroup
	background.Go(func() { w.warnOfEviction(ctx) })
	background.Go(func() { w.every(ctx, "announce the worker", w.heartbeat) })
	background.Go(func() { w.every(ctx, "reconcile imports", w.reconcile) })

	<-ctx.Done()
	defer time.AfterFunc(w.opts.ShutdownTimeout, stopCalling).Stop()
	defer time.AfterFunc(w.opts.ShutdownTimeout+commitGrace, stopCommitting).Stop()
	w.receiver.Stop()
	background.Wait()
	w.leave(committing)
	return nil
}

// beat is the interval of all that a worker does regularly.
func (w *Worker) beat() time.Duration { return min(w.opts.Lease/4, time.Second) }

func (w *Worker) every(ctx context.Context, what string, do func(context.Context) error) {
	ticker := time.NewTicker(w.beat())
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			w.report(ctx, what, do(ctx))
		}
	}
}

// report logs a failed call to Redis, but not every one of an outage.
func (w *Worker) report(ctx context.Context, what string, err error) {
	if err != nil && ctx.Err() == nil {
		w.trouble.Do(func() { w.client.log.WarnContext(ctx, "cannot "+what+"; will keep trying", "error", err) })
	}
}
