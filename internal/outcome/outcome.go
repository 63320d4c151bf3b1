// Package outcome says what happened to a record in a step, and packs that for
// the tracker and the SQL ledger.
package outcome

import (
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording"
)

// CodeSuperseded is the code of a row that a later import has made stale.
const CodeSuperseded wording.Code = "superseded"

// State is how a step ended for a record. The numbers are stored.
type State uint8

// The states. A step reports Succeeded, Skipped, Rejected or Erred; the engine
// writes the others.
const (
	None      State = 0 // not run, or rolled back: runs again and spends no attempt
	Succeeded State = 1
	Skipped   State = 2 // the step had nothing to do; the record goes on
	Rejected  State = 3 // failed, with a message for the sheet's author
	Erred     State = 4 // an attempt failed and another will follow; not counted
	Dead      State = 5 // out of attempts, expired, or it kills its worker
	Blocked   State = 6 // it names a record that did not succeed
	Invalid   State = 7 // refused while the sheet was read; no pass clears this
	Cleared   State = 8 // a new pass took back the outcome before this one
	Dropped   State = 9 // a dead letter that was given up: now plainly failed
)

// Passed reports whether the record goes on to the next step.
func (s State) Passed() bool { return s == Succeeded || s == Skipped }

// Effect is what a step did to its target, where it can tell. The numbers are stored.
type Effect uint8

// The effects.
const (
	NoEffect  Effect = 0 // the step does not say
	Created   Effect = 1
	Updated   Effect = 2
	Unchanged Effect = 3
)

// Then returns the effect of e followed by next, on the same record: the first
// that reports decides between new and changed.
func (e Effect) Then(next Effect) Effect {
	switch {
	case e == NoEffect:
		return next
	case e == Unchanged && (next == Created || next == Updated):
		return Updated
	default:
		return e
	}
}

// Outcome is the result of one step for one record.
type Outcome struct {
	State  State
	Effect Effect
	// Partial means that the step did not succeed, but its target kept some of the
	// record, so a revert asks the undo about it.
	Partial bool

	Message string        // why it did not succeed
	Cause   string        // Message without the particulars, to group failures by; optional
	Column  string        // the name of the column at fault; optional
	Facts   wording.Facts // Message for programs; release 1 stored none

	RecordID string   // what the target calls the record
	Outputs  []Output // for the record's later steps and for undo
	// Notes are counted per step and shown in the summary, so they come from a
	// small fixed set: "blank Price kept the stored value".
	Notes   []string
	Changes []Change // old and new values; dry runs only
	// Warnings are for the sheet's author, about a record that succeeded all the same.
	Warnings []string
	Amounts  []Amount
}

// An Amount is a number of things that a step did besides its record's own effect. Amounts
// of one name are summed for each step, so the names come from a small fixed set:
// "kit_parts rows added".
type Amount struct {
	Name string
	N    int // never negative
}

// Missing counts the stored rows that a `missing` step changed or deleted.
const Missing = "missing"

// Count adds n to the amount of that name.
func (o *Outcome) Count(name string, n int) {
	if n <= 0 {
		return
	}
	for i := range o.Amounts {
		if o.Amounts[i].Name == name {
			o.Amounts[i].N += n
			return
		}
	}
	o.Amounts = append(o.Amounts, Amount{name, n})
}

// Output is a named value that a step leaves for later steps.
type Output struct {
	Name  string
	Type  record.Type
	Value string // in canonical form; "" is null
}

// Change is one field that a step changed or would change.
type Change struct {
	Field string `json:"field"`
	Old   string `json:"old"`
	New   string `json:"new"`
}

func (s State) String() string {
	names := [...]string{
		"none", "succeeded", "skipped", "rejected", "erred", "dead", "blocked", "invalid", "cleared", "dropped",
	}
	if int(s) < len(names) {
		return names[s]
	}
	return "unknown"
}

func (e Effect) String() string {
	if names := [...]string{"", "created", "updated", "unchanged"}; int(e) < len(names) {
		return names[e]
	}
	return ""
}
