package transport

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"
)

// Receiver runs a function for each task on some queues.
type Receiver struct {
	server *asynq.Server
	gate   *gate
}

// NewReceiver returns a receiver that has not started. It runs concurrency tasks
// at once, except that a slow task counts only against those of its own queue.
// Its Stop waits up to grace for the functions under way.
func NewReceiver(
	rdb redis.UniversalClient, queues []string, concurrency int, grace time.Duration, log *slog.Logger,
) *Receiver {
	weights := map[string]int{}
	for _, queue := range queues {
		weights[queue] = 1
	}
	r := &Receiver{gate: newGate(rdb, queues, concurrency)}
	r.server = r.gate.newServer(asynq.Config{
		Concurrency:     concurrency * len(weights),
		Queues:          weights,
		RetryDelayFunc:  func(int, error, *asynq.Task) time.Duration { return time.Second },
		ShutdownTimeout: grace,
		Logger:          logger{log},
		LogLevel:        asynq.WarnLevel,
	})
	return r
}

// Start calls handle with the item key of each task, concurrently.
func (r *Receiver) Start(handle func(itemKey string)) error {
	return r.server.Start(asynq.HandlerFunc(func(ctx context.Context, task *asynq.Task) error {
		queue, _ := asynq.GetQueueName(ctx)
		r.gate.slots.run(queue, func() {
			signal(r.gate.started)
			handle(string(task.Payload()))
		})
		return nil
	}))
}

// RelyOnWake has the receiver poll as if it were idle, since Wake will announce nearly every task.
// It must come before Start.
func (r *Receiver) RelyOnWake() { r.gate.shortest = longestPoll }

// Wake says that a task was just enqueued, which spares it the wait for the next poll.
func (r *Receiver) Wake() { signal(r.gate.wake) }

// Stop takes no further task, and waits for the functions under way.
func (r *Receiver) Stop() {
	close(r.gate.closed)
	r.server.Shutdown()
}

// logger passes on asynq's messages at debug level: all that goes wrong there
// is either harmless or also seen, and explained, by the worker's own calls.
type logger struct{ log *slog.Logger }

func (l logger) Debug(args ...any) { l.log.Debug("asynq: " + fmt.Sprint(args...)) }
func (l logger) Info(args ...any)  { l.Debug(args...) }
func (l logger) Warn(args ...any)  { l.Debug(args...) }
func (l logger) Error(args ...any) { l.Debug(args...) }
func (l logger) Fatal(args ...any) { l.Debug(args...) }
