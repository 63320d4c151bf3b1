package transport

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"
)

// This file holds all that a receiver assumes of asynq beyond its public API.
// asynq polls at one fixed interval, cannot be woken, repeats a failed poll
// without a pause, and cannot pass over a queue; it has no setting or hook for
// any of these. TestAsynqStillPollsThroughTheGate fails when an upgrade of asynq
// breaks the assumptions.

const (
	// The wait between polls is a quarter of the time since the last task, within these.
	shortestPoll = 2 * time.Millisecond
	longestPoll  = 100 * time.Millisecond

	maxBackoff = time.Second

	// longestHandover bounds the wait for a task that asynq took but never hands to the receiver.
	longestHandover = 100 * time.Millisecond
)

// gate is the Redis client that asynq's server gets. It paces the server's
// polls: an idle worker polls slowly, one that has just had work polls quickly,
// and either takes up at once what its own process enqueues. A queue whose tasks
// could not start is reported as empty, which leaves them to other workers.
//
// Only asynq's processor goroutine polls, so the counters need no lock.
type gate struct {
	redis.UniversalClient
	slots   *slots
	wake    chan struct{}
	started chan struct{} // a task has taken its slots
	closed  chan struct{}

	shortest time.Duration // wait between polls
	empty    int           // queues found empty since the last task or wait
	backoff  time.Duration
	lastTask time.Time
	handover bool // the last poll gave a task, which may not have taken its slots yet
}

func newGate(rdb redis.UniversalClient, queues []string, concurrency int) *gate {
	g := &gate{
		UniversalClient: rdb,
		shortest:        shortestPoll,
		wake:            make(chan struct{}, 1),
		started:         make(chan struct{}, 1),
		closed:          make(chan struct{}),
	}
	g.slots = newSlots(queues, concurrency, func() { signal(g.wake) })
	return g
}

// signal leaves a note in a channel with room for one, unless one is there.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// newServer returns an asynq server that leaves all waiting between polls to the gate.
func (g *gate) newServer(config asynq.Config) *asynq.Server {
	config.TaskCheckInterval = time.Nanosecond
	return asynq.NewServerFromRedisClient(g, config)
}

// polledQueue recognises asynq's dequeue script by its keys, and returns the queue that it polls.
func polledQueue(keys []string) (queue string, isPoll bool) {
	if len(keys) != 4 || !strings.HasSuffix(keys[1], "}:paused") {
		return "", false
	}
	return strings.CutSuffix(strings.TrimPrefix(keys[0], "asynq:{"), "}:pending")
}

func (g *gate) EvalSha(ctx context.Context, sha string, keys []string, args ...any) *redis.Cmd {
	queue, isPoll := polledQueue(keys)
	if !isPoll {
		return g.UniversalClient.EvalSha(ctx, sha, keys, args...)
	}
	if !g.wait() {
		time.Sleep(100 * time.Microsecond) // asynq asks again until its shutdown reaches the processor
		return redis.NewCmdResult(nil, redis.Nil)
	}
	if !g.slots.free(queue) {
		g.empty++
		return redis.NewCmdResult(nil, redis.Nil)
	}
	select {
	case <-g.started: // of a task that was not waited for
	default:
	}
	cmd := g.UniversalClient.EvalSha(ctx, sha, keys, args...)
	g.learn(cmd.Err())
	return cmd
}

// Eval is how a poll is repeated at once when Redis does not know its script yet.
func (g *gate) Eval(ctx context.Context, script string, keys []string, args ...any) *redis.Cmd {
	cmd := g.UniversalClient.Eval(ctx, script, keys, args...)
	if _, isPoll := polledQueue(keys); isPoll {
		g.learn(cmd.Err())
	}
	return cmd
}

// learn sets the pace from the answer to a poll.
func (g *gate) learn(err error) {
	g.handover = err == nil
	switch {
	case errors.Is(err, redis.Nil):
		g.empty++
		g.backoff = 0
	case err == nil:
		g.empty = 0
		g.backoff = 0
		g.lastTask = time.Now()
	default:
		g.backoff = min(max(2*g.backoff, longestPoll), maxBackoff)
	}
}

// wait holds the next poll as long as is due, and reports whether to make it.
func (g *gate) wait() bool {
	switch {
	case g.handover:
		g.handover = false
		return g.sleep(longestHandover, g.started)
	case g.backoff > 0:
		return g.sleep(g.backoff, nil)
	case g.empty >= len(g.slots.byQueue):
		return g.sleep(min(max(time.Since(g.lastTask)/4, g.shortest), longestPoll), g.wake)
	}
	select {
	case <-g.closed:
		return false
	default:
		return true
	}
}

// sleep reports whether the gate is still open when d has passed or wake has fired.
func (g *gate) sleep(d time.Duration, wake <-chan struct{}) bool {
	g.empty = 0
	select {
	case <-g.closed:
		return false
	case <-wake:
	case <-time.After(d):
	}
	return true
}
