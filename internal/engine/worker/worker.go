// Package worker is the loop that takes items from the queue, runs their steps and
// commits the outcomes, and the reconciler that keeps every import moving.
package worker

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/rowstep/rowstep/internal/engine"
	"github.com/rowstep/rowstep/internal/engine/barrier"
	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/engine/transport"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/tasks"
)

// Options are those of workflow.WorkerOptions, with the defaults filled in.
type Options struct {
	Concurrency     int
	Lease           time.Duration
	ShutdownTimeout time.Duration
	Metrics         prometheus.Registerer
	// Describe returns an import's public status and the reason in it, for its listeners.
	Describe func(*tracker.Snapshot) (status json.RawMessage, reason string)
}

// Worker runs the steps of its importers, and reconciles all imports in its
// Redis. Any number may run, and any may be killed at any time.
type Worker struct {
	store    *engine.Store
	opts     Options
	plans    map[string]*plan.Plan
	metrics  *metrics
	presence presence
	wakes    wakes
	costs    costs
	trouble  rate.Sometimes                      // how often to log that Redis fails
	halts    *lru.Cache[string, *rate.Sometimes] // and that an import's target does

	records     *cache[recordsKey, recordsPage]
	outcomes    *cache[outcomesKey, *outcome.Page]
	rounds      *cache[string, *barrier.Rounds]
	laterWrites *cache[turnKey, *laterWrites]

	// Each item under way holds one share of the process, and a suspect item all of them.
	process  *semaphore.Weighted
	receiver *transport.Receiver
	started  atomic.Bool

	// Set by Dedicate: the one import to work, and a nudge when it may have stopped.
	only   *tracker.Spec
	dryRun *plan.DryRun
	halted chan struct{}
}

// wholeProcess is more shares than there can be items.
const wholeProcess = 1 << 30

// New returns a worker for the plans, which are given by name.
func New(store *engine.Store, opts Options, plans map[string]*plan.Plan) (*Worker, error) {
	w := &Worker{
		store: store, opts: opts, plans: plans, trouble: rate.Sometimes{Interval: 10 * time.Second},
		records:     newCache[recordsKey, recordsPage](recordsBudget),
		outcomes:    newCache[outcomesKey, *outcome.Page](outcomesBudget),
		rounds:      newCache[string, *barrier.Rounds](orderBudget),
		laterWrites: newCache[turnKey, *laterWrites](orderBudget),
		process:     semaphore.NewWeighted(wholeProcess), halted: make(chan struct{}, 1),
	}
	w.halts, _ = lru.New[string, *rate.Sometimes](64) // fails only for a size under 1
	w.presence.init(slices.Sorted(maps.Keys(w.plans)), opts.Concurrency)
	var err error
	w.metrics, err = newMetrics(w)
	return w, err
}

// Dedicate has the worker serve one import alone, through that import's private
// queue. It must come before Run. The channel gets a value whenever the import may
// have finished or paused.
func (w *Worker) Dedicate(ctx context.Context, spec *tracker.Spec, dryRun *plan.DryRun) (<-chan struct{}, error) {
	w.only = spec
	w.dryRun = dryRun
	return w.halted, w.heartbeat(ctx) // so that the import's first status has its worker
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
// any trouble with Redis but a lack of rights. Steps get a context with the values of ctx. A worker
// runs once.
func (w *Worker) Run(ctx context.Context) error {
	if w.started.Swap(true) {
		return errors.New("the worker has already been started")
	}
	if err := w.store.CheckAccess(ctx); errors.Is(err, tracker.ErrNoAccess) {
		return err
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
		queues = []string{engine.Queue(w.only, true)}
	}
	grace := w.opts.ShutdownTimeout + 2*commitGrace
	w.receiver = transport.NewReceiver(w.store.Redis, queues, w.opts.Concurrency, grace, w.store.Log)
	if w.only == nil { // or else Dedicate has
		w.report(ctx, "announce the worker", w.heartbeat(ctx))
	} else {
		w.receiver.RelyOnWake()
	}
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
		w.trouble.Do(func() { w.store.Log.WarnContext(ctx, "cannot "+what+"; will keep trying", "error", err) })
	}
}
