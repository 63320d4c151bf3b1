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
	Error    string // why one of them erred
	Rest     Ranges // not run
	Block    int    // the step's, as in Batch
	Size     int    // for later items; 0 keeps it
	Least    int    // as in Batch, like Limit; they count only with a Size
	Limit    int
	Halt     *Halt
	// CutOff means that calls for some of Rest were canceled under way.
	CutOff bool
	// Remaining, unless empty, keeps the item and its lease, with only these records.
	Remaining Ranges
}

// Commit stores an item's outcomes.
func (l *Lease) Commit(ctx context.Context, c *Commit) (Effects, error) {
	// Records past their first attempt stay items. Halving them spreads a slow
	// retry over the workers.
	head, tail := c.Rest.SplitBlocks((c.Rest.Len()+1)/2, c.Block)
	if l.Attempt == 1 || c.Halt != nil {
		head = c.Rest
		tail = nil
	}
	var rest []Ranges
	for _, half := range []Ranges{head, tail} {
		if len(half) > 0 {
			rest = append(rest, half)
		}
	}
	_, effects, err := run(ctx, l.tracker, l.Import, Change{Op: "commit"}, struct {
		holder
		Counts    Counts    `json:"counts"`
		Erred     Ranges    `json:"erred,omitempty"`
		Backoff   millis    `json:"backoff"`
		Error     string    `json:"error,omitempty"`
		Rest      []Ranges  `json:"rest,omitempty"`
		Size      int       `json:"size,omitempty"`
		Least     int       `json:"least,omitempty"`
		Limit     int       `json:"limit,omitempty"`
		Halt      *haltArgs `json:"halt,omitempty"`
		Part      int       `json:"part"`
		Remaining Ranges    `json:"remaining,omitempty"`
		CutOff    bool      `json:"cut_off,omitempty"`
	}{
		l.holder, c.Counts, c.Erred, millis(c.Backoff), c.Error, rest, c.Size, c.Least, c.Limit, c.Halt.args(),
		l.Parts + 1, c.Remaining, c.CutOff,
	}, c.Segments...)
	if err == nil {
		l.Parts++
	}
	return effects, err
}

// Batch is the result of an open item.
type Batch struct {
	Segments []outcome.Segment // of newly blocked records, or of a step that runs once
	Counts   Counts
	// Fail, unless "", fails the import with this reason, and no batch starts.
	Fail  string
	Todo  Ranges
	Due   int  // the records in Todo on which there is work; 0 stands for all
	Size  int  // of the first items
	Fixed bool // and of all others
	Least int  // how small items may get towards the end; 0 is a quarter of Size
	Limit int  // on items out at once; 0 is none
	Block int  // above 0, records whose index / Block agree stay in one item
	Extra map[string]string

	// An ordered step opens once for each round that has work.

	Round      int
	Continues  bool // the step has had an earlier round
	MoreRounds bool
	ErrorsSeen int // rows that have not succeeded, and whose dependants are blocked by now
}

// Open starts a batch.
func (l *Lease) Open(ctx context.Context, b *Batch) (Effects, error) {
	stride := 1
	if b.Due > 0 {
		stride = b.Todo.Len() / b.Due
	}
	_, effects, err := run(ctx, l.tracker, l.Import, Change{Op: "open", Durable: !b.Continues}, struct {
		holder
		Counts     Counts `json:"counts"`
		Fail       string `json:"fail,omitempty"`
		Todo       Ranges `json:"todo,omitempty"`
		Left       int    `json:"left"`
		Stride     int    `json:"stride"`
		Size       int    `json:"size"`
		Least      int    `json:"least,omitempty"`
		Fixed      bool   `json:"fixed"`
		Limit      int    `json:"limit"`
		Block      int    `json:"block"`
		Extra      string `json:"extra"`
		Round      int    `json:"round"`
		Continues  bool   `json:"continues"`
		MoreRounds bool   `json:"more_rounds"`
		ErrorsSeen int    `json:"errors_seen"`
	}{
		l.holder, b.Counts, b.Fail, b.Todo, b.Todo.Len(), stride, b.Size, b.Least, b.Fixed, b.Limit, b.Block,
		extraJSON(b.Extra), b.Round, b.Continues, b.MoreRounds, b.ErrorsSeen,
	}, b.Segments...)
	return effects, err
}

// Ending is how a pass ends. The zero value is in good order.
type Ending struct {
	Segments []outcome.Segment
	Counts   Counts
	Fail     string // a reason to fail the import
	Restart  bool   // begin the pass that a requeue has asked for
}

// Finish ends an open, finish or purge item and the import with it. After a purge
// it returns ErrGone.
func (l *Lease) Finish(ctx context.Context, e Ending) (Effects, error) {
	_, effects, err := run(ctx, l.tracker, l.Import, Change{Op: "finish", Durable: true}, struct {
		holder
		Counts   Counts `json:"counts"`
		Fail     string `json:"fail,omitempty"`
		Restart  bool   `json:"restart"`
		Requeues int    `json:"requeues"`
	}{l.holder, e.Counts, e.Fail, e.Restart, l.Requeues}, e.Segments...)
	return effects, err
}

// Release gives the item back whole, to be sent again after delay. erred spends
// an attempt.
func (l *Lease) Release(ctx context.Context, delay time.Duration, erred bool, halt *Halt) (Effects, error) {
	_, effects, err := run(ctx, l.tracker, l.Import, Change{Op: "release"}, struct {
		holder
		Delay millis    `json:"delay"`
		Erred bool      `json:"erred"`
		Halt  *haltArgs `json:"halt,omitempty"`
	}{l.holder, millis(delay), erred, halt.args()})
	return effects, err
}

// Told ends a notify item: its listener has heard, or for that reason never will.
func (l *Lease) Told(ctx context.Context, givenUp string) (Effects, error) {
	_, effects, err := run(ctx, l.tracker, l.Import, Change{Op: "told"}, struct {
		holder
		Error string `json:"error,omitempty"`
	}{l.holder, givenUp})
	return effects, err
}
