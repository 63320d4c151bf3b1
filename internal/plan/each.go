package plan

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/rowstep/rowstep/internal/outcome"
)

// ErrAbandoned is why [Item.Each] returned while a call may still be running,
// its context canceled. A transaction that the call uses must be rolled back.
var ErrAbandoned = errors.New("a call was abandoned")

// PerRecord adapts a function of one record to a [Runner].
func PerRecord(fn func(context.Context, *Call) error) Runner {
	return func(ctx context.Context, it *Item) error {
		if err := it.Each(ctx, fn); !errors.Is(err, ErrAbandoned) {
			return err
		}
		return nil
	}
}

// Each calls fn for every call that has no outcome yet, in order or for an undo last
// first, and stores the outcomes. A panic or a call that outlives Step.Timeout errs that record
// alone. Each stops early on Stop, after Budget, on a [*Halt], which it returns,
// and on a timeout or the end of ctx, when it returns [ErrAbandoned].
//
// One goroutine makes all the calls while this one watches it, because a
// goroutine and a timer per record would cost more than a quick step does.
func (it *Item) Each(ctx context.Context, fn func(context.Context, *Call) error) error {
	callCtx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	l := &loop{item: it, fn: fn, current: -1, done: make(chan error, 1)}
	go l.run(callCtx)

	interval := it.Step.Timeout / 8
	if it.Budget > 0 {
		interval = min(interval, it.Budget/2)
	}
	ticker := time.NewTicker(max(interval, time.Millisecond))
	defer ticker.Stop()
	started := time.Now()
	seen, seenSince := -1, started
	for {
		select {
		case err := <-l.done:
			return err
		case <-ctx.Done():
			l.mu.Lock()
			l.abandoned = true
			l.mu.Unlock()
			return ErrAbandoned
		case now := <-ticker.C:
			l.mu.Lock()
			l.overBudget = it.Budget > 0 && now.Sub(started) >= it.Budget
			if l.current != seen {
				seen = l.current
				seenSince = now
			} else if seen >= 0 && now.Sub(seenSince) >= it.Step.Timeout {
				l.abandoned = true
				it.Outcomes[seen] = it.Step.TimedOut()
			}
			abandoned := l.abandoned
			l.mu.Unlock()
			if abandoned {
				cancel(context.DeadlineExceeded)
				return ErrAbandoned
			}
		}
	}
}

type loop struct {
	item *Item
	fn   func(context.Context, *Call) error
	done chan error

	mu         sync.Mutex // guards the rest, and item.Outcomes
	current    int        // the call under way, or -1
	passed     int        // calls begun or passed over
	overBudget bool
	abandoned  bool
}

func (l *loop) run(ctx context.Context) {
	var err error
	defer func() {
		// A call is still under way here only if it ended the goroutine, as t.Fatal does.
		l.mu.Lock()
		if l.current >= 0 && !l.abandoned {
			l.item.Outcomes[l.current] = l.item.Calls[l.current].Outcome(errors.New("the step ended its goroutine"))
		}
		l.mu.Unlock()
		l.done <- err
	}()
	for err == nil {
		call := l.begin()
		if call == nil {
			return
		}
		call.Draft = outcome.Outcome{}
		err = l.end(ctx, call, Recover(func() error { return l.fn(ctx, call) }))
	}
}

// begin returns the next call to make, or nil.
func (l *loop) begin() *Call {
	select {
	case <-l.item.Stop:
		return nil
	default:
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.abandoned || l.overBudget && l.passed > 0 {
		return nil
	}
	for calls := l.item.Calls; l.passed < len(calls); {
		i := l.passed
		l.passed++
		if l.item.Undo {
			i = len(calls) - l.passed
		}
		if l.item.Outcomes[i].State == outcome.None {
			l.current = i
			return &calls[i]
		}
	}
	return nil
}

// end stores the current call's outcome, and returns an error if the loop must end.
func (l *loop) end(ctx context.Context, call *Call, err error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := l.current
	l.current = -1
	if l.abandoned || err != nil && ctx.Err() != nil { // being interrupted is not the record's fault
		return ErrAbandoned
	}
	l.item.Outcomes[i] = call.Outcome(err)
	if l.item.Outcomes[i].State == outcome.None {
		return err
	}
	return nil
}

// Recover calls fn, and turns a panic into an error that carries the stack.
func Recover(fn func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %v\n%s", value, debug.Stack())
		}
	}()
	return fn()
}
