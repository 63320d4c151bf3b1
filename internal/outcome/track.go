package outcome

import "slices"

// A Track is one record's standing outcome in each step, nil where it has none.
type Track struct {
	Forward []*Event
	Undo    []*Event // nil, or as long as Forward

	index   int
	partial map[slot]*Event // its page's
}

// SameEvents reports whether two tracks have the very same events, and so count alike.
func (t *Track) SameEvents(other *Track) bool {
	return slices.Equal(t.Forward, other.Forward) && slices.Equal(t.Undo, other.Undo)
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
// about, so its undo is asked about those too, as about any that it kept a part of.
func (t Track) UndoDue(step int, ledger bool) bool {
	if t.Undo != nil && (t.Undo[step] != nil || firstStop(t.Undo) != nil) {
		return false
	}
	e := t.Forward[step]
	if t.passed(step) || t.partial[slot{t.index, step, false}] != nil {
		return true
	}
	neverAnswered := e != nil && (e.State == Dead || e.State == Dropped || e.Facts.Code == CodeSuperseded)
	return ledger && (t.Due(step) || neverAnswered)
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
	if e := t.partial[slot{t.index, 0, false}]; e != nil {
		return e.Rows
	}
	return 0
}

// NoUndo is the note of a step that a revert passed over, since it has no undo.
const NoUndo = "has no undo, so what it did stays"

// stays reports whether the record has succeeded in the step, and no undo has taken that back.
func (t Track) stays(step int) bool {
	if t.Forward[step] == nil || t.Forward[step].State != Succeeded {
		return false
	}
	if t.Undo == nil || t.Undo[step] == nil {
		return true
	}
	return !t.Undo[step].State.Passed() || slices.Contains(t.Undo[step].Notes, NoUndo)
}

// Stays reports whether any step's success stands. With changed, a step that found
// nothing to change does not count.
func (t Track) Stays(changed bool) bool {
	for step, e := range t.Forward {
		if t.stays(step) && (!changed || e.Effect != Unchanged) {
			return true
		}
	}
	return false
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
	table[e.Step] = e
	if e.State == Cleared {
		table[e.Step] = nil
	}
	return next
}

// Tally is rows by standing, and by what the steps did to them.
type Tally struct {
	Succeeded, Failed, Blocked, Dead, Reverted int
	// Created and Updated count rows whose change stands, also if a later step failed.
	// Unchanged counts succeeded rows only.
	Created, Updated, Unchanged int
	Warned                      int // a step has warned of them
	Applied                     int // something that a step did for them stands
	Undone                      int // an undo has changed something for them
}

// Add counts that many rows, which may be negative, for a record on track t.
func (n *Tally) Add(t Track, rows int) {
	standing, _ := t.Standing()
	switch standing {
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
	case IsPending:
	}

	effect, warned := NoEffect, false
	for step, e := range t.Forward {
		if t.stays(step) {
			effect = effect.Then(e.Effect)
		}
		warned = warned || e != nil && len(e.Warnings) > 0
	}
	switch {
	case effect == Created:
		n.Created += rows
	case effect == Updated:
		n.Updated += rows
	case effect == Unchanged && standing == IsSucceeded:
		n.Unchanged += rows
	}
	if warned {
		n.Warned += rows
	}
	if t.Stays(true) {
		n.Applied += rows
	}
	if slices.ContainsFunc(t.Undo, func(e *Event) bool { return e != nil && e.State == Succeeded }) {
		n.Undone += rows
	}
}
