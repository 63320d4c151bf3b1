package web

import (
	"context"
	"sync"
)

// A queue lets as many requests work at once as it has capacity.
type queue chan struct{}

// enter waits for a turn, or until the caller has left. leave may be called more than once.
func (q queue) enter(ctx context.Context) (leave func(), err error) {
	select {
	case q <- struct{}{}:
		return sync.OnceFunc(func() { <-q }), nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
