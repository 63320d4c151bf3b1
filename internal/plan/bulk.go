package plan

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rowstep/rowstep/internal/outcome"
)

// A BulkFunc does a step's work for several records at once. It returns nil
// results if all succeeded, or else one for each call, which means what the error
// of a single record means. An error of the whole call stands for every record.
type BulkFunc func(ctx context.Context, calls []*Call) (results []error, err error)

// ErrTooMany in the error of a [BulkFunc] asks for the call to be halved. For a
// single record the error counts as any other.
var ErrTooMany = errors.New("too many records for one call")

// InBulk adapts fn to a [Runner] that gives it up to size records at a time. The
// step must be SelfPaced, with a BulkSize of at least size: its Rate and Timeout
// apply to each call of fn. A panic is narrowed down to its record by halving.
//
// Which records share a call follows from their indexes alone, so a call that is
// repeated, also by another worker, has the same records.
func InBulk(size int, fn BulkFunc) Runner {
	return func(ctx context.Context, it *Item) error {
		b := &bulkRun{item: it, fn: fn}
		started := time.Now()
		for n, block := range it.blocks(size) {
			if it.stopping() || n > 0 && it.Budget > 0 && time.Since(started) >= it.Budget {
				break
			}
			err := b.settle(ctx, block, false)
			switch {
			case errors.Is(err, ErrAbandoned):
				return nil
			case err != nil && !errors.Is(err, errCallErred):
				return err
			}
		}
		return nil
	}
}

// errCallErred ends the work on a block. The records of the call that erred are
// tried again together, so no other call of the block may err beside them.
var errCallErred = errors.New("a bulk call erred")

type bulkRun struct {
	item *Item
	fn   BulkFunc
}

// settle gives a block's records their outcomes. isHalf says that the block is
// part of a larger one, which was tried first.
func (b *bulkRun) settle(ctx context.Context, whole block, isHalf bool) error {
	if b.item.stopping() {
		return ErrAbandoned
	}
	var answer bulkAnswer
	err := b.item.Request(ctx, isHalf, func(ctx context.Context) error {
		answer = b.call(ctx, whole.places)
		return answer.err
	})
	switch {
	case err != nil && ctx.Err() != nil: // being interrupted is not the records' fault
		return ErrAbandoned
	case len(whole.places) > 1 && (answer.panicked || errors.Is(err, ErrTooMany)):
		for _, half := range whole.halves(b.item) {
			if err := b.settle(ctx, half, true); err != nil {
				return err
			}
		}
		return nil
	case answer.panicked:
		b.item.Outcomes[whole.places[0]] = answer.calls[0].Outcome(err)
		return nil
	case err != nil:
		return b.failAll(whole.places, answer, err)
	}
	var halt error
	for n, place := range whole.places {
		var result error
		if answer.results != nil {
			result = answer.results[n]
		}
		b.item.Outcomes[place] = answer.calls[n].Outcome(result)
		if b.item.Outcomes[place].State == outcome.None {
			halt = result
		}
	}
	return halt
}

// failAll makes the error of a whole call the outcome of each of its records.
func (b *bulkRun) failAll(places []int, answer bulkAnswer, err error) error {
	if _, ok := errors.AsType[*Halt](err); ok {
		return err
	}
	for n, place := range places {
		call := &Call{}
		if answer.calls != nil {
			call = answer.calls[n]
		}
		b.item.Outcomes[place] = call.Outcome(err)
	}
	switch {
	case answer.calls == nil:
		return ErrAbandoned // the call may still be running
	case b.item.Outcomes[places[0]].State == outcome.Erred:
		return errCallErred
	}
	return nil
}

// bulkAnswer is how one call of a [BulkFunc] ended.
type bulkAnswer struct {
	calls    []*Call // with their drafts; nil if the call did not return
	results  []error
	err      error
	panicked bool
}

// timeToReturn lets a function that honours its context say itself what went wrong.
const timeToReturn = 250 * time.Millisecond

// call runs the function until it returns or ctx ends. It gets copies of the
// calls, since it may go on writing to them after a timeout.
func (b *bulkRun) call(ctx context.Context, places []int) bulkAnswer {
	copies := make([]Call, len(places))
	calls := make([]*Call, len(places))
	for n, place := range places {
		copies[n] = b.item.Calls[place]
		copies[n].Draft = outcome.Outcome{}
		calls[n] = &copies[n]
	}
	done := make(chan bulkAnswer, 1)
	go func() {
		answer := bulkAnswer{calls: calls, panicked: true, err: errors.New("the step ended its goroutine")}
		defer func() { done <- answer }()
		answer.err = Recover(func() (err error) {
			answer.results, err = b.fn(ctx, calls)
			answer.panicked = false
			return err
		})
		if answer.err == nil && answer.results != nil && len(answer.results) != len(calls) {
			answer.err = fmt.Errorf("the step gave %d results for %d records", len(answer.results), len(calls))
		}
	}()
	select {
	case answer := <-done:
		return answer
	case <-ctx.Done():
	}
	select {
	case answer := <-done:
		return answer
	case <-time.After(timeToReturn):
		timedOut := b.item.Step.TimedOut()
		return bulkAnswer{err: timedOut.Facts.Errorf("%s", timedOut.Message)}
	}
}
