package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/rowstep/rowstep/internal/engine"
	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/tasks"
)

// An item that has lost suspectAfter leases runs alone in its process, one record
// at a time. A record that then loses poisonAfter leases is given up. Two of each,
// so that one kill from outside blames nobody.
const (
	suspectAfter = 2
	poisonAfter  = 2
)

// leasedItem is one item under this worker's lease.
type leasedItem struct {
	worker *Worker
	life   lifetime
	key    tasks.Key
	spec   *tracker.Spec
	lease  *tracker.Lease
	// stop is closed when no further record should be started.
	stop <-chan struct{}

	// Set by prepare.
	envelope  tasks.Envelope
	imp       *plan.Import
	step      *plan.Step // nil for finish, purge and notify
	stepIndex int        // in spec.Steps
}

// handle runs the item that a task names, if it can be claimed. Whatever goes
// wrong here, the item stays in the tracker and is sent again.
func (w *Worker) handle(life lifetime, itemKey string) {
	shares := int64(1)
	if w.process.Acquire(life.calling, shares) != nil {
		return
	}
	defer func() { w.process.Release(shares) }()
	li, err := w.claim(life, itemKey)
	if err != nil {
		if !errors.Is(err, tracker.ErrGone) && !errors.Is(err, tracker.ErrRefused) {
			w.report(life.accepting, "claim an item", err)
		}
		return
	}
	w.presence.busy.Add(1)
	defer w.presence.busy.Add(-1)
	ctx, release := li.keepLease()
	defer release()

	if li.suspect() {
		w.process.Release(shares)
		shares = 0
		if w.process.Acquire(ctx, wholeProcess) != nil {
			li.release(0, nil)
			return
		}
		shares = wholeProcess
	}
	err = li.prepare()
	if err == nil {
		err = li.run(ctx)
	}
	if err != nil {
		li.leave(ctx, err)
	}
}

func (w *Worker) claim(life lifetime, itemKey string) (*leasedItem, error) {
	ctx := life.committing
	key, err := tasks.ParseKey(itemKey)
	if err != nil {
		return nil, err
	}
	spec, err := w.store.Tracker.Spec(ctx, key.Queue)
	if err != nil {
		return nil, err
	}
	began := time.Now()
	lease, effects, err := w.store.Tracker.Claim(ctx, spec.ID, itemKey, w.opts.Lease, w.window(spec))
	if err == nil {
		w.costs.noteRoundTrip(time.Since(began))
		w.metrics.queueWait.WithLabelValues(spec.Importer).Observe(lease.Queued.Seconds())
	}
	li := &leasedItem{worker: w, life: life, key: key, spec: spec, lease: lease}
	li.apply(effects)
	return li, err
}

func (li *leasedItem) suspect() bool { return li.lease.Losses >= suspectAfter }

func (li *leasedItem) undo() bool { return li.key.Kind == tasks.Undo }

func (li *leasedItem) tracker() *tracker.Tracker { return li.worker.store.Tracker }

// prepare reads the payload, and finds what in this worker's importer it is for.
func (li *leasedItem) prepare() (err error) {
	li.envelope, err = tasks.Decode(li.key.EntryID, li.lease.Payload)
	if err != nil {
		return forAnotherWorker{err}
	}
	spec := li.spec
	if li.worker.plans[spec.Importer] == nil {
		return forAnotherWorker{fmt.Errorf("no importer %q", spec.Importer)}
	}
	li.imp = li.importOf(spec)
	li.imp.AllowMissing = li.lease.AllowMissing
	if len(spec.Targets) > 0 && li.key.Kind != tasks.Notify {
		if err := spec.CheckTargets(li.imp.Plan.Targets()); err != nil {
			return &plan.Halt{Kind: plan.Misconfigured, Err: err}
		}
	}
	name := li.envelope.Body.Step
	if name == "" {
		return nil
	}
	li.step = li.imp.Plan.Step(name)
	li.stepIndex = spec.Step(name)
	switch {
	case li.step == nil || li.stepIndex < 0:
		return forAnotherWorker{fmt.Errorf("its importer has no step %q", name)}
	case li.undo() && li.step.Undo == nil && spec.Steps[li.stepIndex].Undo:
		return forAnotherWorker{fmt.Errorf("its step %q has no undo", name)}
	case li.step.Once != spec.Steps[li.stepIndex].Once:
		return forAnotherWorker{fmt.Errorf("its step %q differs in whether it runs once", name)}
	}
	return li.bind()
}

// importOf returns an import of this item's importer, as that importer's code sees it.
func (li *leasedItem) importOf(spec *tracker.Spec) *plan.Import {
	return &plan.Import{
		Plan: li.worker.plans[spec.Importer], ID: spec.ID, Identity: spec.Identity,
		File: spec.File, Tenant: spec.Tenant, Params: spec.Params, DryRun: li.worker.dryRun,
	}
}

func (li *leasedItem) bind() error {
	err := li.imp.Bind(li.spec.Layout)
	if err == nil {
		return nil
	}
	wouldDrop := func(c record.Column) bool { return c.Present && li.imp.Plan.Column(c.Name) < 0 }
	if slices.ContainsFunc(li.spec.Layout.Columns, wouldDrop) {
		advice := fmt.Errorf("%w; give every worker the importer that has it, then resume", err)
		return &plan.Halt{Kind: plan.Misconfigured, Err: advice}
	}
	return forAnotherWorker{err}
}

// forAnotherWorker is why this worker cannot do work that another may be able to do.
type forAnotherWorker struct{ error }

func (li *leasedItem) run(ctx context.Context) (err error) {
	name := string(li.key.Kind)
	if li.step != nil {
		name += " " + li.step.Name
	}
	ctx = engine.ContinueTrace(trace.ContextWithSpanContext(ctx, trace.SpanContext{}), li.envelope.Metadata.Extra)
	ctx, span := engine.Tracer().Start(ctx, name, trace.WithSpanKind(trace.SpanKindConsumer))
	defer func() { engine.EndSpan(span, err) }()
	if span.IsRecording() {
		span.SetAttributes(
			engine.ImportAttribute(li.spec.ID),
			attribute.String("rowstep.importer", li.spec.Importer),
			attribute.String("rowstep.step", li.envelope.Body.Step),
			attribute.Int("rowstep.attempt", li.lease.Attempt),
			attribute.Int("rowstep.records", tracker.Ranges(li.envelope.Body.Ranges).Len()),
		)
	}
	switch kind := li.key.Kind; {
	case (kind == tasks.Rows || kind == tasks.Undo) && li.step != nil:
		return li.runRows(ctx)
	case kind == tasks.Open && li.step != nil:
		return li.open(ctx)
	case kind == tasks.Finish:
		return li.finish(ctx)
	case kind == tasks.Notify:
		li.notify(ctx)
		return nil
	case kind == tasks.Purge:
		li.purge(ctx)
		return nil
	}
	return forAnotherWorker{fmt.Errorf("unknown kind of item %q", li.key.Kind)}
}

// leave gives back an item that could not be started, and says why. It spends no attempt.
func (li *leasedItem) leave(ctx context.Context, err error) {
	if ctx.Err() != nil {
		li.release(0, nil)
		return
	}
	if errors.Is(err, tracker.ErrDamaged) {
		err = &plan.Halt{Kind: plan.Misconfigured, Err: err}
	}
	if halt, ok := errors.AsType[*plan.Halt](err); ok && li.key.Kind != tasks.Purge { // a deleted import cannot pause
		li.release(0, li.halt(ctx, halt))
		return
	}
	reason := "a worker could not read the import: " + err.Error()
	if _, ok := errors.AsType[forAnotherWorker](err); ok || errors.Is(err, record.ErrNewerFormat) {
		reason = "needs another worker, since one could not run it: " + err.Error()
	}
	li.worker.trouble.Do(func() { li.log(ctx, slog.LevelWarn, "leaving an item to another worker", "error", err) })
	delay := min(time.Duration(li.lease.Fence)*100*time.Millisecond, 2*time.Second)
	li.release(jitter(delay), &tracker.Halt{Kind: tracker.Hold, Reason: clip(reason)})
}

// jitter returns a time from three quarters to five quarters of d.
func jitter(d time.Duration) time.Duration { return d*3/4 + rand.N(d/2+1) }

// backoff returns the wait after an attempt that erred.
func backoff(first time.Duration, attempt int) time.Duration {
	longest := max(first, 5*time.Minute)
	for ; attempt > 1 && first < longest; attempt-- {
		first *= 2
	}
	return jitter(min(first, longest))
}

// log adds the import and the envelope's metadata to a message.
func (li *leasedItem) log(ctx context.Context, level slog.Level, message string, args ...any) {
	log := li.worker.store.Log
	if !log.Enabled(ctx, level) {
		return
	}
	all := []any{"import", li.spec.ID, "importer", li.spec.Importer}
	if li.step != nil {
		all = append(all, "step", li.step.Name)
	}
	all = append(all, args...)
	for name, value := range li.envelope.Metadata.Extra {
		all = append(all, name, value)
	}
	log.Log(ctx, level, message, all...)
}
