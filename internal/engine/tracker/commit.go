package tracker

import (
	"context"
	"time"

	"github.com/rowstep/rowstep/internal/outcome"
)

// The ways to end a lease. Each returns ErrLost or ErrGone if the lease is no
// longer held, which includes the case that an earlier, unanswered call ended it.

// HaltKind is how an import reacts to trouble that is no row's fault.
type HaltKind string

// The kinds of halt.
const (
	Outage HaltKind = "outage" // hold everything, with back-off
	Pause  HaltKind = "pause"  // until resumed
	Hold   HaltKind = "hold"   // hold everything for After, which may be zero
)

// A Halt is such trouble. The status shows its reason until work goes on.
type Halt struct {
	Kind   HaltKind
	Reason string
	After  time.Duration
}

type haltArgs struct {
	Kind   HaltKind `json:"kind"`
	Reason string   `json:"reason"`
	After  millis   `json:"after"`
}

func (h *Halt) args() *haltArgs {
	if h == nil {
		return nil
	}
	return &haltArgs{h.Kind, h.Reason, millis(h.After)}
}

// Commit is the result of a rows or undo item.
type Commit struct {
	Segments []outcome.Segment
	Counts   Counts
	Erred    Ranges // to be tried again after Backoff
	Backoff  time.Duration
	Rest     Ranges // not run
	Size     int    // for later items; 0 keeps it
	Halt     *Halt
	// Settled, unless 0, keeps the item and its lease: this many of its records
	// are committed with this call.
	Settled int
}

// Commit stores an item's outcomes.
func (l *Lease) Commit(ctx context.Context, c *Commit) (Effects, error) {
	// Records past their first attempt stay items. Halving them spreads a slow
	// retry over the workers.
	var rest []Ranges
	head, tail := c.Rest.Split((c.Rest.Len() + 1) / 2)
	if l.Attempt == 1 || c.Halt != nil {
		head, tail = c.Rest, nil
	}
	for _, part := range []Ranges{head, tail} {
		if len(part) > 0 {
			rest = append(rest, part)
		}
	}
	_, effects, err := run(ctx, l.tracker, "commit", l.Import, struct {
		holder
		Counts  Counts    `json:"counts"`
		Erred   Ranges    `json:"erred,omitempty"`
		Backoff millis    `json:"backoff"`
		Rest    []Ranges  `json:"rest,omitempty"`
		Size    int       `json:"size,omitempty"`
		Halt    *haltArgs `json:"halt,omitempty"`
		Settled int       `json:"settled,omitempty"`
	}{l.holder, c.Counts, c.Erred, millis(c.Backoff), rest, c.Size, c.Halt.args(), c.Settled}, c.Segments...)
	return effects, err
}

// Batch is the result of an open item.
type Batch struct {
	Segments []outcome.Segment // of newly blocked records
	Counts   Counts
	// Fail, unless "", fails the import with this reason, and no batch starts.
	Fail  string
	Todo  Ranges
	Size  int  // of the first items
	Fixed bool // and of all others
	Limit int  // on items out at once; 0 is none
	Extra map[string]string
}

// Open starts a batch.
func (l *Lease) Open(ctx context.Context, b *Batch) (Effects, error) {
	_, effects, err := run(ctx, l.tracker, "open", l.Import, struct {
		holder
		Counts Counts `json:"counts"`
		Fail   string `json:"fail,omitempty"`
		Todo   Ranges `json:"todo,omitempty"`
		Left   int    `json:"left"`
		Size   int    `json:"size"`
		Fixed  bool   `json:"fixed"`
		Limit  int    `json:"limit"`
		Extra  string `json:"extra"`
	}{l.holder, b.Counts, b.Fail, b.Todo, b.Todo.Len(), b.Size, b.Fixed, b.Limit, extraJSON(b.Extra)}, b.Segments...)
	return effects, err
}

// Finish ends an open, finish or purge item and the import with it: as failed,
// unless fail is "". After a purge it returns ErrGone.
func (l *Lease) Finish(ctx context.Context, fail string) (Effects, error) {
	_, effects, err := run(ctx, l.tracker, "finish", l.Import, struct {
		holder
		Fail string `json:"fail,omitempty"`
	}{l.holder, fail})
	return effects, err
}

// Release gives the item back whole, to be sent again after delay. erred spends
// an attempt.
func (l *Lease) Release(ctx context.Context, delay time.Duration, erred bool, halt *Halt) (Effects, error) {
	_, effects, err := run(ctx, l.tracker, "release", l.Import, struct {
		holder
		Delay millis    `json:"delay"`
		Erred bool      `json:"erred"`
		Halt  *haltArgs `json:"halt,omitempty"`
	}{l.holder, millis(delay), erred, halt.args()})
	return effects, err
}
