package dialect

import (
	"context"
	"sync/atomic"
	"time"
)

// A Watch ends a dry run that has blocked other sessions for [BlockingLimit].
type Watch struct {
	cancel context.CancelFunc
	done   chan struct{}
	fired  atomic.Bool
}

// StartWatch asks blocking a few times a second, and calls end at the limit.
func StartWatch(blocking func(context.Context) bool, end func(context.Context)) *Watch {
	ctx, cancel := context.WithCancel(context.Background())
	w := &Watch{cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(w.done)
		var blocked time.Duration
		for blocked < BlockingLimit {
			since := time.Now()
			select {
			case <-ctx.Done():
				return
			case <-time.After(200 * time.Millisecond):
			}
			if blocking(ctx) {
				blocked += time.Since(since)
			}
		}
		w.fired.Store(true)
		end(ctx)
	}()
	return w
}

// Explain returns the error for [ErrBlocking] if the watch has ended the dry run, and
// otherwise err. w may be nil.
func (w *Watch) Explain(err error) error {
	if err != nil && w != nil && w.fired.Load() {
		return NewError(Misconfigured, ErrBlocking)
	}
	return err
}

// Stop returns once the watch can no longer end anything. w may be nil.
func (w *Watch) Stop() {
	if w != nil {
		w.cancel()
		<-w.done
	}
}
