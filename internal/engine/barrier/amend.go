package barrier

import (
	"context"
	"slices"

	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/outcome"
)

// A Change is what to do to the stopped records of a finished import.
type Change struct {
	// Replace returns what takes the place of the outcome that stopped a record:
	// Cleared to run the step again, Dropped, or None to leave it. Nil leaves all.
	Replace func(index int, stop *outcome.Event) outcome.State
	// Restart begins a new pass; Undo makes that a revert.
	Restart, Undo bool
}

// Retry is the change that takes back every failure of the steps, or of their undo.
func Retry(undo bool) Change {
	return Change{Restart: true, Undo: undo, Replace: func(_ int, stop *outcome.Event) outcome.State {
		if stop.Undo != undo || stop.State == outcome.Invalid {
			return outcome.None
		}
		return outcome.Cleared
	}}
}

// Requeue is the change that runs dead records again, with those that they blocked.
// No records stand for all.
func Requeue(undo bool, records []int) Change {
	isChosen := deadAmong(records)
	return Change{Restart: true, Undo: undo, Replace: func(index int, stop *outcome.Event) outcome.State {
		// A record that still has reason to be is blocked again at its step's barrier.
		if stop.Undo == undo && (isChosen(index, stop) || stop.State == outcome.Blocked) {
			return outcome.Cleared
		}
		return outcome.None
	}}
}

// Drop is the change that makes dead records plainly failed. No records stand for all.
func Drop(records []int) Change {
	isChosen := deadAmong(records)
	return Change{Replace: func(index int, stop *outcome.Event) outcome.State {
		if isChosen(index, stop) {
			return outcome.Dropped
		}
		return outcome.None
	}}
}

func deadAmong(records []int) func(index int, stop *outcome.Event) bool {
	sorted := slices.Sorted(slices.Values(records))
	return func(index int, stop *outcome.Event) bool {
		_, listed := slices.BinarySearch(sorted, index)
		return stop.State == outcome.Dead && (listed || len(records) == 0)
	}
}

// Amend works out the amendment for a change, and how many rows it replaces an
// outcome of.
func Amend(
	ctx context.Context, t *tracker.Tracker, s *tracker.Snapshot, change Change,
) (amendment *tracker.Amendment, replaced int, err error) {
	a := &amender{
		change: change, snapshot: s, counts: tracker.NewCounts(len(s.Spec.Steps)), writers: map[place]*outcome.Writer{},
	}
	if err := t.EachTrack(ctx, s.Spec, a.visit); err != nil {
		return nil, 0, err
	}
	a.counts.Retries = s.Counts.Retries
	if !change.Restart {
		a.counts.Steps = s.Counts.Steps
	}
	for i, step := range s.Spec.Steps {
		if step.Once && change.Undo == s.Undo { // its amounts belong to no record
			a.counts.Steps[i].Amounts = s.Counts.Steps[i].Amounts
		}
	}
	amendment = &tracker.Amendment{
		Revision: s.Revision, Counts: a.counts.Minus(&s.Counts), Restart: change.Restart, Undo: change.Undo,
		Cascade: s.Cascade,
	}
	for _, w := range a.writers {
		amendment.Segments = append(amendment.Segments, w.Segments()...)
	}
	return amendment, a.replaced, nil
}

type place struct {
	step int
	undo bool
}

type amender struct {
	change   Change
	snapshot *tracker.Snapshot
	counts   tracker.Counts // as they will be
	writers  map[place]*outcome.Writer
	replaced int
	scratch  outcome.Track
}

func (a *amender) visit(index int, track outcome.Track) {
	if _, stop := track.Standing(); stop != nil && a.change.Replace != nil {
		if state := a.change.Replace(index, stop); state != outcome.None {
			track = track.With(a.replace(index, stop, state), &a.scratch)
		}
	}
	a.counts.Add(track, track.Rows())

	// A new pass starts from the successes that it keeps. Failures that it keeps
	// are counted as done when their step opens, as in the first pass.
	kept := track.Forward
	if a.change.Undo {
		kept = track.Undo
	}
	for step, e := range kept {
		switch {
		case e == nil || e.State == outcome.Invalid || e.State == outcome.Blocked:
		case e.State.Passed():
			a.counts.Steps[step].Add(e.Outcome, e.Rows)
		default:
			a.counts.Steps[step].Failed += e.Rows
		}
	}
}

func (a *amender) replace(index int, stop *outcome.Event, state outcome.State) *outcome.Event {
	w := a.writers[place{stop.Step, stop.Undo}]
	if w == nil {
		w = &outcome.Writer{}
		w.Origin = outcome.Origin{Pass: a.snapshot.Pass, Step: stop.Step, Undo: stop.Undo, At: a.snapshot.Now}
		if a.change.Restart {
			w.Origin.Pass++
		}
		a.writers[place{stop.Step, stop.Undo}] = w
	}
	o := &outcome.Outcome{State: state}
	if state == outcome.Dropped {
		o.Message = stop.Message
		o.Facts = stop.Facts
	}
	w.Add(index, stop.Rows, o)
	a.replaced += stop.Rows
	return &outcome.Event{Origin: &w.Origin, Outcome: o, Rows: stop.Rows}
}
