package plan

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording"
)

// Item is a share of one batch, as a [Runner] gets it.
type Item struct {
	Import  *Import
	Step    *Step
	Pass    int // from 1; retry, requeue and revert each start a new one
	Undo    bool
	Attempt int // from 1
	Lease   time.Duration
	// Cascade lets an undo delete rows although other tables' rows would go or change with them.
	Cascade bool

	Calls    []Call            // by rising record index
	Outcomes []outcome.Outcome // one for each call, for the runner to fill in
	// RecordBytes is about how much memory one of the records holds, or zero if that is not known.
	RecordBytes int

	// Stop is closed when the runner should start no further record: the worker
	// is shutting down, or the import was paused or canceled. It may be nil.
	Stop <-chan struct{}
	// Budget is the time after which [Item.Each] starts no further record, so
	// that slow records spread over the workers. Zero is no limit.
	Budget time.Duration
	// Worked is for a runner that spent time queueing for its target to report
	// the time it really worked, from which the size of later items follows.
	Worked time.Duration
	// Overhead is for a runner to report the part of its time that any item would
	// have cost, whatever its size: round trips, the commit, a scan of a table.
	Overhead time.Duration
	// RoundTrip is for a runner to report how far away its target is.
	RoundTrip time.Duration

	// File yields the import's valid records in order. Each is valid until the next.
	File iter.Seq2[*record.Record, error]
	// History returns this step's earlier events for a record, forward and undo,
	// of all passes and attempts, oldest first. It may be nil.
	History func(c *Call) []*outcome.Event

	// Named, for a step that Retires, yields a call for every record of the file, failed
	// and excluded ones too, and for those of later imports of the importer and tenant.
	// Each has the Import that it came with, and is valid until the next. It can be read more
	// than once. Its rows have their Cells and Problems, which tell a blank from a cell that was not understood.
	Named iter.Seq2[*Call, error]

	// Held asks the tracker whether this worker still holds the item, and
	// renews the lease. After an error nothing may be committed.
	Held func(ctx context.Context) error
	// Pace waits for the step's rate limit to allow one request. If the wait is
	// long and the record has made no request yet (first), it returns a [*Halt].
	Pace func(ctx context.Context, first bool) error
}

// Call is one record on its way through one step.
type Call struct {
	Item   *Item
	Record *record.Record
	// Earlier is the record ID and the outputs left by earlier steps; in an
	// undo, by this step too. It is nil if there are none.
	Earlier *outcome.Outcome
	// Applied says, in an undo, that the tracker has the step's success. Otherwise
	// it never heard back, and the step may or may not have committed.
	Applied bool
	// Excluded says, in Item.Named, that the row was left out of its import.
	Excluded bool
	// Rejections counts the earlier passes in which this step rejected the record.
	Rejections int
	// Draft is where the step notes its record ID, outputs, effect and notes.
	Draft outcome.Outcome
}

// RecordID returns the last record ID that was set.
func (c *Call) RecordID() string {
	if c.Draft.RecordID == "" && c.Earlier != nil {
		return c.Earlier.RecordID
	}
	return c.Draft.RecordID
}

// Output returns the last output of that name that was set.
func (c *Call) Output(name string) (outcome.Output, bool) {
	if o, ok := lastOutput(c.Draft.Outputs, name); ok || c.Earlier == nil {
		return o, ok
	}
	return lastOutput(c.Earlier.Outputs, name)
}

func lastOutput(outputs []outcome.Output, name string) (outcome.Output, bool) {
	for _, o := range slices.Backward(outputs) {
		if o.Name == name {
			return o, true
		}
	}
	return outcome.Output{}, false
}

// SetOutput sets an output, replacing one of the same name from this step.
func (c *Call) SetOutput(o outcome.Output) {
	if i := slices.IndexFunc(c.Draft.Outputs, func(old outcome.Output) bool { return old.Name == o.Name }); i >= 0 {
		c.Draft.Outputs[i] = o
		return
	}
	c.Draft.Outputs = append(c.Draft.Outputs, o)
}

// Save runs save inside the importer's AroundSave callback, if it has one.
func (c *Call) Save(ctx context.Context, save func(context.Context) error) error {
	if around := c.Item.Import.Plan.AroundSave; around != nil {
		return around(ctx, c, save)
	}
	return save(ctx)
}

// IdempotencyKey names the call, or one element of it, to an outside system. It
// is the same on every attempt and delivery, and new after a rejection.
func (c *Call) IdempotencyKey(element int) string {
	it := c.Item
	sum := sha256.Sum256(fmt.Appendf(nil, "%s\x00%s\x00%t\x00%d\x00%d\x00%d",
		it.Import.Identity, it.Step.Name, it.Undo, c.Record.Index, element, c.Rejections))
	return hex.EncodeToString(sum[:16])
}

// MaxOutputBytes bounds a record's ID and outputs in one step.
const MaxOutputBytes = 16 << 10

// The codes of what any step may report.
const (
	codeRejected        wording.Code = "rejected"
	codeStepError       wording.Code = "step_error"
	codeTimedOut        wording.Code = "timed_out"
	codeOutputsTooLarge wording.Code = "outputs_too_large"
)

// Outcome turns the draft and the step's error into the call's outcome. A
// [*Halt] gives none.
func (c *Call) Outcome(err error) outcome.Outcome {
	switch {
	case err == nil:
		return c.passed(outcome.Succeeded)
	case errors.Is(err, ErrSkip):
		return c.passed(outcome.Skipped)
	}
	if _, ok := errors.AsType[*Halt](err); ok {
		return outcome.Outcome{}
	}
	o := outcome.Outcome{State: outcome.Erred, Partial: c.Draft.Partial, Message: err.Error(), Facts: wording.FactsOf(err)}
	if r, ok := errors.AsType[*Rejection](err); ok {
		o.State = outcome.Rejected
		o.Cause = r.Cause
		o.Column = r.Column
		if r.Facts.Code != "" {
			o.Facts = r.Facts
		}
		o.Facts.Code = cmp.Or(o.Facts.Code, codeRejected)
	}
	o.Facts.Code = cmp.Or(o.Facts.Code, codeStepError)
	return o
}

func (c *Call) passed(state outcome.State) outcome.Outcome {
	size := len(c.Draft.RecordID)
	for _, o := range c.Draft.Outputs {
		size += len(o.Name) + len(o.Value)
	}
	if size > MaxOutputBytes {
		return outcome.Outcome{
			State:   outcome.Rejected,
			Message: fmt.Sprintf("the step ran, but its outputs take %d bytes and the limit is %d", size, MaxOutputBytes),
			Facts:   codeOutputsTooLarge.With("bytes", strconv.Itoa(size), "limit", strconv.Itoa(MaxOutputBytes)),
		}
	}
	o := c.Draft
	o.State = state
	o.Partial = false
	return o
}

// TimedOut returns the outcome of a call that outlived the step's timeout.
func (s *Step) TimedOut() outcome.Outcome {
	return outcome.Outcome{
		State:   outcome.Erred,
		Message: fmt.Sprintf("timed out after %s", s.Timeout),
		Facts:   codeTimedOut.With("timeout", s.Timeout.String()),
	}
}
