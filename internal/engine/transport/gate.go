package transport

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// The wait between polls is a quarter of the time since the last task, within these.
	shortestPoll = 2 * time.Millisecond
	longestPoll  = 100 * time.Millisecond

	maxBackoff = time.Second
)

// gate is the Redis client that asynq's server gets. It paces the server's
// dequeue script, which asynq would otherwise poll at one fixed interval and
// repeat without a pause when it fails. Behind the gate an idle worker polls
// slowly, one that has just had work polls quickly, and either takes up at once
// what its own process enqueues.
//
// Only asynq's processor goroutine dequeues, so the counters need no lock.
type gate struct {
	redis.UniversalClient
	queues int
	wake   chan struct{}
	closed chan struct{}

	empty    int // queues found empty since the last task or wait
	backoff  time.Duration
	lastTask time.Time
}

func (g *gate) EvalSha(ctx context.Context, sha string, keys []string, args ...any) *redis.Cmd {
	if len(keys) != 4 || !strings.HasSuffix(keys[0], ":pending") || !strings.HasSuffix(keys[1], ":paused") {
		return g.UniversalClient.EvalSha(ctx, sha, keys, args...)
	}
	if !g.wait() {
		time.Sleep(100 * time.Microsecond) // asynq asks again until its shutdown reaches the processor
		return redis.NewCmdResult(nil, redis.Nil)
	}
	cmd := g.UniversalClient.EvalSha(ctx, sha, keys, args...)
	switch err := cmd.Err(); {
	case errors.Is(err, redis.Nil):
		g.empty, g.backoff = g.empty+1, 0
	case err == nil || redis.HasErrorPrefix(err, "NOSCRIPT"):
		g.empty, g.backoff, g.lastTask = 0, 0, time.Now()
	default:
		g.backoff = min(max(2*g.backoff, longestPoll), maxBackoff)
	}
	return cmd
}

// wait holds the next dequeue as long as is due, and reports whether to make it.
func (g *gate) wait() bool {
	var timeout <-chan time.Time
	wake := g.wake
	switch {
	case g.backoff > 0:
		timeout, wake = time.After(g.backoff), nil
	case g.empty >= g.queues:
		timeout = time.After(min(max(time.Since(g.lastTask)/4, shortestPoll), longestPoll))
	default:
		select {
		case <-g.closed:
			return false
		default:
			return true
		}
	}
	g.empty = 0
	select {
	case <-g.closed:
		return false
	case <-wake:
	case <-timeout:
	}
	return true
}
