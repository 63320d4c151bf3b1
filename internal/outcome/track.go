package outcome

import "slices"

// A Track is one record's standing outcome in each step, nil where it has none.
type Track struct {
	Forward []*Event
	Undo    []*Event // nil, or as long as Forward
}

// Standing is the state of a record as a whole, under the name that users see.
type Standing string

// The standings.
const (
	IsPending   Standing = "pending"
	IsSucceeded Standing = "succeeded"
	IsFailed    Standing = "failed"
	IsBlocked   Standing = "blocked"
	IsDead      Standing = "dead"
	IsReverted  Standing = "reverted"
)

// Standing returns the record's state and, if it stopped, the outcome that stopped it.
func (t Track) Standing() (Standing, *Event) {
	if stop := firstStop(t.Undo); stop != nil {
		return stop.standing(), stop
	}
	for step, e := range t.Undo {
		// An undo that found nothing, of a step that never answered, changes nothing.
		if e != nil && (e.State == Succeeded || t.passed(step)) {
			if step == 0 {
				return IsReverted, nil
			}
			return IsPending, nil
		}
	}
	if stop := firstStop(t.Forward); stop != nil {
		return stop.standing(), stop
	}
	if t.passed(len(t.Forward) - 1) {
		return IsSucceeded, nil
	}
	return IsPending, nil
}

func firstStop(events []*Event) *Event {
	for _, e := range events {
		if e != nil && !e.State.Passed() {
			return e
		}
	}
	return nil
}

func (e *Event) standing() Standing {
	switch e.State {
	case Dead:
		return IsDead
	case Blocked:
		return IsBlocked
	default:
		return IsFailed
	}
}

func (t Track) passed(step int) bool { return t.Forward[step] != nil && t.Forward[step].State.Passed() }

// Due reports whether the step has yet to be run for the record.
func (t Track) Due(step int) bool {
	return t.Forward[step] == nil && (step == 0 || t.passed(step-1))
}

// UndoDue reports whether the step has yet to be undone for the record. A step
// with a ledger may have committed a record that the tracker never heard back
// about, so its undo is asked about those too.
func (t Track) UndoDue(step int, ledger bool) bool {
	if t.Undo != nil && (t.Undo[step] != nil || firstStop(t.Undo) != nil) {
		return false
	}
	if t.passed(step) {
		return true
	}
	e := t.Forward[step]
	return ledger && (t.Due(step) || e != nil && (e.State == Dead || e.State == Dropped))
}

// Applied reports whether the step did its work and has not been undone.
func (t Track) Applied(step int) bool {
	return t.Forward[step] != nil && t.Forward[step].State == Succeeded &&
		(t.Undo == nil || t.Undo[step] == nil || t.Undo[step].State != Succeeded)
}

// Rows returns the record's number of rows, or 0 if it has no outcome to tell.
func (t Track) Rows() int {
	if t.Forward[0] != nil {
		return t.Forward[0].Rows
	}
	if t.Undo != nil && t.Undo[0] != nil {
		return t.Undo[0].Rows
	}
	return 0
}

// Effect returns what the steps together did.
func (t Track) Effect() Effect {
	effect := NoEffect
	for _, e := range t.Forward {
		if e != nil {
			effect = effect.Then(e.Effect)
		}
	}
	return effect
}

// Earlier returns the record ID and outputs left by the steps before end, or
// nil if there are none.
func (t Track) Earlier(end int) *Outcome {
	var all *Outcome
	for _, e := range t.Forward[:end] {
		switch {
		case e == nil || e.RecordID == "" && len(e.Outputs) == 0:
		case all == nil:
			all = e.Outcome
		default:
			id := e.RecordID
			if id == "" {
				id = all.RecordID
			}
			all = &Outcome{RecordID: id, Outputs: slices.Concat(all.Outputs, e.Outputs)}
		}
	}
	return all
}

// With returns the track as it would be with e standing, or with e's place
// emptied if e is Cleared. It reuses the memory of scratch.
func (t Track) With(e *Event, scratch *Track) Track {
	scratch.Forward = append(scratch.Forward[:0], t.Forward...)
	scratch.Undo = append(scratch.Undo[:0], t.Undo...)
	next, table := Track{Forward: scratch.Forward}, scratch.Forward
	if t.Undo == nil && e.Undo {
		scratch.Undo = append(scratch.Undo, make([]*Event, len(t.Forward))...)
	}
	if len(scratch.Undo) > 0 {
		next.Undo = scratch.Undo
	}
	if e.Undo {
		table = next.Undo
	}
	if table[e.Step] = e; e.State == Cleared {
		table[e.Step] = nil
	}
	return next
}

// Tally is rows by standing, and the succeeded ones by effect.
type Tally struct {
	Succeeded, Failed, Blocked, Dead, Reverted int
	Created, Updated, Unchanged                int
}

// Add counts that many rows, which may be negative, for a record on track t.
func (n *Tally) Add(t Track, rows int) {
	switch standing, _ := t.Standing(); standing {
	case IsFailed:
		n.Failed += rows
	case IsBlocked:
		n.Blocked += rows
	case IsDead:
		n.Dead += rows
	case IsReverted:
		n.Reverted += rows
	case IsSucceeded:
		n.Succeeded += rows
		switch t.Effect() {
		case Created:
			n.Created += rows
		case Updated:
			n.Updated += rows
		case Unchanged:
			n.Unchanged += rows
		case NoEffect:
		}
	case IsPending:
	}
}
