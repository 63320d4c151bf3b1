package worker

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/rowstep/rowstep/internal/engine"
	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/record"
)

// restFor is the longest that a finished import goes without a look. It bounds
// the harm if a client dies between starting a new pass and telling the index.
const restFor = 10 * time.Minute

// reconcile looks at the imports that are due. It is what makes an import
// finish whatever happens to workers and tasks.
func (w *Worker) reconcile(ctx context.Context) error {
	if w.only != nil {
		return w.tick(ctx, w.only.ID)
	}
	const atOnce = 100
	var failure error
	for started := time.Now(); time.Since(started) < w.beat(); {
		// Due a little before the next beat, so as not to miss it.
		ids, err := w.store.Tracker.TakeDue(ctx, w.beat()*9/10, atOnce)
		for _, id := range ids {
			failure = cmp.Or(w.tick(ctx, id), failure)
		}
		if len(ids) < atOnce {
			return cmp.Or(err, failure)
		}
	}
	return failure
}

// tick re-drives one import, and keeps its index entry true.
func (w *Worker) tick(ctx context.Context, id string) error {
	var look tracker.Look
	if w.only != nil {
		look.Own = &w.opts.Lease
	}
	// A spec that cannot be read is an error of the look too, if it matters.
	if spec, err := w.store.Tracker.Spec(ctx, id); err == nil && w.plans[spec.Importer] != nil {
		look.Window = w.window(spec)
	}
	found, err := w.look(ctx, id, look)
	if err == nil && found.ExpiresIn > 0 && w.only == nil {
		// A new pass may begin just as the import is put to rest, so look again after.
		err = w.store.Tracker.SetDue(ctx, id, min(found.ExpiresIn, restFor))
		if err == nil {
			found, err = w.look(ctx, id, look)
		}
		if err != nil || found.ExpiresIn == 0 {
			err = cmp.Or(err, w.store.Tracker.SetDue(ctx, id, 0))
		}
	}
	switch {
	case errors.Is(err, tracker.ErrGone):
		return w.store.Forget(ctx, id)
	case errors.Is(err, record.ErrNewerFormat):
		return nil // left to a newer worker
	}
	return err
}

// look ticks an import, and replaces the tasks that asynq has lost.
func (w *Worker) look(ctx context.Context, id string, look tracker.Look) (tracker.Finding, error) {
	found, err := w.store.Tracker.Tick(ctx, id, look)
	if err != nil || len(found.Tasks)+len(found.Overdue) == 0 && found.Line == "" {
		w.wakeAfter(ctx, id, found.Wake)
		return found, err
	}
	spec, err := w.store.Tracker.Spec(ctx, id)
	if err != nil {
		return found, err
	}
	w.wakeAfter(ctx, id, w.store.Apply(ctx, spec, found.Effects))
	// Among other workers this one gets no head start on these tasks: it may be the one that could not read them.
	if w.only != nil {
		w.receiver.Wake()
	}
	if found.Recovered > 0 {
		w.metrics.recovered.WithLabelValues(spec.Importer).Add(float64(found.Recovered))
		w.store.Log.WarnContext(ctx, "took back items whose lease ran out",
			"import", id, "importer", spec.Importer, "items", found.Recovered)
	}
	look.Missing = nil
	for _, task := range found.Overdue {
		if pending, err := w.store.Sender.Pending(engine.Queue(spec, found.Owned), task); err != nil {
			return found, err
		} else if !pending {
			look.Missing = append(look.Missing, task)
		}
	}
	if len(look.Missing) > 0 {
		return w.look(ctx, id, look)
	}
	return found, nil
}

// wakes are the ticks that a worker has planned between its beats, by import.
type wakes struct {
	mu sync.Mutex
	at map[string]time.Time
}

// wakeAfter ticks an import after a wait that ends before the reconciler would
// next come by. Zero is no wait at all.
func (w *Worker) wakeAfter(ctx context.Context, id string, wait time.Duration) {
	if wait == 0 || wait > 2*w.beat() {
		return
	}
	at := time.Now().Add(wait)
	w.wakes.mu.Lock()
	defer w.wakes.mu.Unlock()
	if planned, ok := w.wakes.at[id]; ok && !planned.After(at) {
		return
	}
	if w.wakes.at == nil {
		w.wakes.at = map[string]time.Time{}
	}
	w.wakes.at[id] = at
	time.AfterFunc(wait, func() {
		w.wakes.mu.Lock()
		current := w.wakes.at[id].Equal(at)
		if current {
			delete(w.wakes.at, id)
		}
		w.wakes.mu.Unlock()
		if current && ctx.Err() == nil {
			w.report(ctx, "reconcile imports", w.tick(ctx, id))
		}
	})
}
