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

// NewReceiver returns a receiver that has not started. Its Stop waits up to
// grace for the functions under way.
func NewReceiver(rdb redis.UniversalClient, queues []string, concurrency int, grace time.Duration, log *slog.Logger) *Receiver {
	weights := map[string]int{}
	for _, queue := range queues {
		weights[queue] = 1
	}
	g := &gate{UniversalClient: rdb, queues: len(weights), wake: make(chan struct{}, 1), closed: make(chan struct{})}
	return &Receiver{gate: g, server: asynq.NewServerFromRedisClient(g, asynq.Config{
		Concurrency:       concurrency,
		Queues:            weights,
		TaskCheckInterval: time.Nanosecond, // the gate does the waiting
		RetryDelayFunc:    func(int, error, *asynq.Task) time.Duration { return time.Second },
		ShutdownTimeout:   grace,
		Logger:            logger{log},
		LogLevel:          asynq.WarnLevel,
	})}
}

// Start calls handle with the item key of each task, concurrently.
func (r *Receiver) Start(handle func(itemKey string)) error {
	return r.server.Start(asynq.HandlerFunc(func(_ context.Context, task *asynq.Task) error {
		handle(string(task.Payload()))
		return nil
	}))
}

// Wake says that a task was just enqueued, which spares it the wait for the next poll.
func (r *Receiver) Wake() {
	select {
	case r.gate.wake <- struct{}{}:
	default:
	}
}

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
