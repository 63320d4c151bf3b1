package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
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

// job is one item under this worker's lease.
type job struct {
	w     *Worker
	life  lifetime
	key   tasks.Key
	spec  *tracker.Spec
	lease *tracker.Lease
	// stop is closed when no further record should be started.
	stop <-chan struct{}

	// Set by prepare.
	envelope tasks.Envelope
	imp      *plan.Import
	step     *plan.Step // nil for finish and purge
	index    int        // of the step in spec.Steps
}

// handle runs the item that a task names, if it can be claimed. Whatever goes
// wrong here, the item stays in the tracker and is sent again.
func (w *Worker) handle(life lifetime, itemKey string) {
	shares := int64(1)
	if w.alone.Acquire(life.calling, shares) != nil {
		return
	}
	defer func() { w.alone.Release(shares) }()
	j, err := w.claim(life, itemKey)
	if err != nil {
		if !errors.Is(err, tracker.ErrGone) && !errors.Is(err, tracker.ErrRefused) {
			w.report(life.accepting, "claim an item", err)
		}
		return
	}
	w.presence.busy.Add(1)
	defer w.presence.busy.Add(-1)
	ctx, release := j.keepLease()
	defer release()

	if j.suspect() {
		w.alone.Release(shares)
		if shares = int64(w.opts.Concurrency); w.alone.Acquire(ctx, shares) != nil {
			shares = 0
			j.release(0, nil)
			return
		}
	}
	if err = j.prepare(); err == nil {
		err = j.run(ctx)
	}
	if err != nil {
		j.leave(ctx, err)
	}
}

func (w *Worker) claim(life lifetime, itemKey string) (*job, error) {
	ctx := life.committing
	key, err := tasks.ParseKey(itemKey)
	if err != nil {
		return nil, err
	}
	spec, err := w.store.Tracker.Spec(ctx, key.Queue)
	if err != nil {
		return nil, err
	}
	j := &job{w: w, life: life, key: key, spec: spec}
	var effects tracker.Effects
	j.lease, effects, err = w.store.Tracker.Claim(ctx, spec.ID, itemKey, w.opts.Lease, w.window(spec))
	j.apply(effects)
	if err == nil {
		w.metrics.queueWait.WithLabelValues(spec.Importer).Observe(j.lease.Queued.Seconds())
	}
	return j, err
}

func (j *job) suspect() bool { return j.lease.Losses >= suspectAfter }

// prepare reads the payload, and finds what in this worker's importer it is for.
func (j *job) prepare() (err error) {
	if j.envelope, err = tasks.Decode(j.key.EntryID, j.lease.Payload); err != nil {
		return unreadable{err}
	}
	spec := j.spec
	j.imp = &plan.Import{
		Plan: j.w.plans[spec.Importer], ID: spec.ID, Identity: spec.Identity,
		File: spec.File, Tenant: spec.Tenant, Params: spec.Params, DryRun: j.w.dryRun,
	}
	if j.imp.Plan == nil {
		return unreadable{fmt.Errorf("no importer %q", spec.Importer)}
	}
	name := j.envelope.Body.Step
	if name == "" {
		return nil
	}
	j.step, j.index = j.imp.Plan.Step(name), spec.Step(name)
	switch {
	case j.step == nil || j.index < 0:
		return unreadable{fmt.Errorf("its importer has no step %q", name)}
	case j.key.Kind == tasks.Undo && j.step.Undo == nil && spec.Steps[j.index].Undo:
		return unreadable{fmt.Errorf("its step %q has no undo", name)}
	}
	if err := j.imp.Bind(spec.Layout); err != nil {
		return unreadable{err}
	}
	return nil
}

// unreadable is work that another worker may be able to do.
type unreadable struct{ error }

func (j *job) run(ctx context.Context) (err error) {
	name := string(j.key.Kind)
	if j.step != nil {
		name += " " + j.step.Name
	}
	ctx = engine.ContinueTrace(trace.ContextWithSpanContext(ctx, trace.SpanContext{}), j.envelope.Metadata.Extra)
	ctx, span := engine.Tracer().Start(ctx, name, trace.WithSpanKind(trace.SpanKindConsumer))
	defer func() { engine.EndSpan(span, err) }()
	if span.IsRecording() {
		span.SetAttributes(engine.ImportAttribute(j.spec.ID), attribute.String("rowstep.importer", j.spec.Importer),
			attribute.String("rowstep.step", j.envelope.Body.Step), attribute.Int("rowstep.attempt", j.lease.Attempt),
			attribute.Int("rowstep.records", tracker.Ranges(j.envelope.Body.Ranges).Len()))
	}
	switch kind := j.key.Kind; {
	case (kind == tasks.Rows || kind == tasks.Undo) && j.step != nil:
		return j.runRows(ctx)
	case kind == tasks.Open && j.step != nil:
		return j.open(ctx)
	case kind == tasks.Finish:
		return j.finish(ctx)
	case kind == tasks.Purge:
		j.purge(ctx)
		return nil
	}
	return unreadable{fmt.Errorf("unknown kind of item %q", j.key.Kind)}
}

// leave gives back an item that could not be started, and says why. It spends no attempt.
func (j *job) leave(ctx context.Context, err error) {
	if ctx.Err() != nil {
		j.release(0, nil)
		return
	}
	reason := "a worker could not read the import: " + err.Error()
	if _, ok := errors.AsType[unreadable](err); ok || errors.Is(err, record.ErrNewerFormat) {
		reason = "needs another worker, since one could not run it: " + err.Error()
	}
	j.w.trouble.Do(func() { j.log(ctx, slog.LevelWarn, "leaving an item to another worker", "error", err) })
	j.release(jitter(min(time.Duration(j.lease.Fence)*100*time.Millisecond, 2*time.Second)), &tracker.Halt{Kind: tracker.Hold, Reason: clip(reason)})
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
func (j *job) log(ctx context.Context, level slog.Level, message string, args ...any) {
	log := j.w.store.Log
	if !log.Enabled(ctx, level) {
		return
	}
	all := []any{"import", j.spec.ID, "importer", j.spec.Importer}
	if j.step != nil {
		all = append(all, "step", j.step.Name)
	}
	all = append(all, args...)
	for name, value := range j.envelope.Metadata.Extra {
		all = append(all, name, value)
	}
	log.Log(ctx, level, message, all...)
}
