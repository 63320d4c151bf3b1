package tracker

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/oklog/ulid/v2"
	"pgregory.net/rapid"

	"github.com/rowstep/rowstep/internal/dev/seeded"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/tasks"
)

// world plays the queue and the workers of one import, as badly as they may behave.
type world struct {
	*Tracker
	spec   *Spec
	window int

	queue  []Task
	leases []held
	done   int // as last seen
}

type held struct {
	*Lease
	kind tasks.Kind
	body tasks.Body
}

func TestCountsExactlyWhateverBecomesOfTasksAndReplies(t *testing.T) {
	onBothStores(t, func(t *testing.T, tr *Tracker) {
		seeded.Check(t, func(t *rapid.T) {
			u := newUpload(ulid.Make().String(), rapid.IntRange(0, 7).Draw(t, "records"),
				rapid.IntRange(1, 3).Draw(t, "steps"), rapid.IntRange(0, 1).Draw(t, "version"))
			w := &world{Tracker: tr, spec: &u.Spec, window: rapid.IntRange(1, 3).Draw(t, "window")}
			w.queue = append(w.queue, start(t, tr, u))
			for range 12 {
				w.deliverBadly(t)
				w.endBadly(t)
				if rapid.IntRange(0, 2).Draw(t, "reconcile") == 0 {
					w.reconcile(t)
				}
			}
			for rounds := 0; w.look(t).FinishedAt.IsZero(); rounds++ {
				if rounds > 100 {
					t.Fatal("the import is stuck")
				}
				w.behave(t)
			}
			w.checkEnd(t)
		})
	})
}

// deliverBadly takes any task, and drops it, delivers it, or delivers and keeps it.
func (w *world) deliverBadly(t *rapid.T) {
	if len(w.queue) == 0 {
		return
	}
	i := rapid.IntRange(0, len(w.queue)-1).Draw(t, "task")
	task, fate := w.queue[i], rapid.SampledFrom([]string{"once", "again", "short lease", "drop"}).Draw(t, "delivery")
	if fate != "again" {
		w.queue = slices.Delete(w.queue, i, i+1)
	}
	switch fate {
	case "drop":
	case "short lease":
		w.claim(t, task, time.Millisecond)
	default:
		w.claim(t, task, time.Hour)
	}
}

func (w *world) claim(t failer, task Task, lease time.Duration) {
	l, _, err := w.Claim(ctx, w.spec.ID, task.Key, lease, w.window)
	if errors.Is(err, ErrRefused) {
		return
	}
	check(t, err)
	k, err := tasks.ParseKey(task.Key)
	check(t, err)
	envelope, err := tasks.Decode(k.EntryID, l.Payload)
	check(t, err)
	if !slices.IsSortedFunc(envelope.Body.Ranges, func(a, b tasks.Range) int { return a[0] - b[0] }) {
		t.Fatalf("the ranges of %s do not rise", l.Payload)
	}
	before := w.spec.Step(envelope.Body.Step)
	if k.Kind == tasks.Finish {
		before = len(w.spec.Steps)
	}
	for step, n := range w.look(t).Counts.Steps[:before] {
		if n.Done != w.spec.Rows {
			t.Fatalf("%s is out while step %d is at %d of %d", task.Key, step, n.Done, w.spec.Rows)
		}
	}
	w.leases = append(w.leases, held{l, k.Kind, envelope.Body})
}

// endBadly ends any lease, also one that was lost or has been ended. Its reply may
// be lost, and it may be ended again later with other outcomes.
func (w *world) endBadly(t *rapid.T) {
	if len(w.leases) == 0 || rapid.IntRange(0, 3).Draw(t, "freeze") == 3 {
		return
	}
	i := len(w.leases) - 1 - rapid.IntRange(0, len(w.leases)-1).Draw(t, "lease")
	states := rapid.SampledFrom([]outcome.State{outcome.Succeeded, outcome.Erred, outcome.None})
	effects := w.end(t, w.leases[i], func() outcome.State { return states.Draw(t, "outcome") })
	switch rapid.SampledFrom([]string{"answered", "repeated", "unanswered"}).Draw(t, "reply") {
	case "answered":
		w.leases = slices.Delete(w.leases, i, i+1)
		fallthrough
	case "repeated":
		w.queue = append(w.queue, effects.Tasks...)
	}
	w.look(t)
}

func (w *world) end(t failer, l held, next func() outcome.State) (effects Effects) {
	var err error
	switch l.kind {
	case tasks.Open:
		batch := &Batch{Size: 3}
		for index := range w.spec.Records {
			batch.Todo.Add(index)
		}
		effects, err = l.Open(ctx, batch)
	case tasks.Finish:
		effects, err = l.Finish(ctx, Ending{})
	default:
		effects, err = l.Commit(ctx, w.commit(l, next))
	}
	if !errors.Is(err, ErrLost) {
		check(t, err)
	}
	return effects
}

func (w *world) commit(l held, next func() outcome.State) *Commit {
	step := w.spec.Step(l.body.Step)
	c := &Commit{Counts: NewCounts(len(w.spec.Steps))}
	writer := outcome.Writer{Origin: outcome.Origin{Step: step, At: time.Now()}}
	for _, span := range l.body.Ranges {
		for index := span[0]; index < span[1]; index++ {
			switch state := next(); state {
			case outcome.Erred:
				c.Erred.Add(index)
			case outcome.None:
				c.Rest.Add(index)
			default:
				c.Counts.Steps[step].Done++
				writer.Add(index, 1, &outcome.Outcome{State: state})
			}
		}
	}
	c.Segments = writer.Segments()
	return c
}

// reconcile takes back the short leases, and replaces the tasks that are not in the queue.
func (w *world) reconcile(t failer) {
	time.Sleep(2 * time.Millisecond)
	items, err := w.Items(ctx, w.spec.ID)
	check(t, err)
	var look Look
	for _, item := range items {
		if task := (Task{item.Key, item.Delivery}); !slices.Contains(w.queue, task) {
			look.Missing = append(look.Missing, task)
		}
	}
	found, err := w.Tick(ctx, w.spec.ID, look)
	check(t, err)
	w.queue = append(w.queue, found.Tasks...)
}

// behave is one round of a queue and workers that do nothing wrong.
func (w *world) behave(t failer) {
	if len(w.queue)+len(w.leases) == 0 {
		w.reconcile(t)
	}
	for _, task := range w.queue {
		w.claim(t, task, time.Hour)
	}
	w.queue = nil
	for _, l := range w.leases {
		w.queue = append(w.queue, w.end(t, l, func() outcome.State { return outcome.Succeeded }).Tasks...)
	}
	w.leases = nil
}

func (w *world) look(t failer) *Snapshot {
	s, err := w.Snapshot(ctx, w.spec.ID)
	check(t, err)
	done := s.Counts.Done()
	if done < w.done || done > w.spec.Rows*len(w.spec.Steps) {
		t.Fatalf("the count went from %d to %d", w.done, done)
	}
	w.done = done
	return s
}

func (w *world) checkEnd(t *rapid.T) {
	if s := w.look(t); s.State != "completed" || s.OpenItems != 0 || w.done != w.spec.Rows*len(w.spec.Steps) {
		t.Fatalf("the import ended as %+v", s)
	}
	pages, err := w.Outcomes(ctx, w.spec, 0, 1)
	check(t, err)
	for index := range w.spec.Records {
		var steps []int
		for _, e := range pages[0].History(index) {
			steps = append(steps, e.Step)
		}
		if !slices.Equal(steps, []int{0, 1, 2}[:len(w.spec.Steps)]) {
			t.Fatalf("record %d has outcomes of the steps %v", index, steps)
		}
	}
}
