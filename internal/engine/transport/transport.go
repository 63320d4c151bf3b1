// Package transport carries item keys to workers as asynq tasks. It promises
// nothing: a task may arrive late, twice or never, and the tracker copes.
package transport

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"

	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/tasks"
)

// queueRegistry is the set in which asynq lists its queues.
const queueRegistry = "asynq:queues"

// PrivateQueue names the queue of an import that one process keeps to itself.
func PrivateQueue(importer, id string) string { return tasks.Queue(importer) + ":" + id }

// Sender enqueues and inspects tasks. It is safe for concurrent use.
type Sender struct {
	rdb       redis.UniversalClient
	client    *asynq.Client
	inspector *asynq.Inspector
}

// NewSender returns a sender on the caller's client.
func NewSender(rdb redis.UniversalClient) *Sender {
	return &Sender{rdb, asynq.NewClientFromRedisClient(rdb), asynq.NewInspectorFromRedisClient(rdb)}
}

// Every delivery has its own ID, because an archived or stuck task blocks its ID.
func identify(task tracker.Task) (id string, kind tasks.Kind, err error) {
	key, err := tasks.ParseKey(task.Key)
	return fmt.Sprintf("%s:%d", key.EntryID, task.Delivery), key.Kind, err
}

// Send enqueues a task. Sending it again does nothing.
func (s *Sender) Send(ctx context.Context, queue string, task tracker.Task) error {
	id, kind, err := identify(task)
	if err != nil {
		return err
	}
	// The worker keeps its own deadlines, so asynq's is out of the way. The
	// retries only let a killed worker's task come back, do nothing and be
	// removed, where it would otherwise stay in asynq's archive.
	_, err = s.client.EnqueueContext(ctx, asynq.NewTask(kind.TaskType(), []byte(task.Key)),
		asynq.Queue(queue), asynq.TaskID(id), asynq.Timeout(7*24*time.Hour), asynq.MaxRetry(25))
	if errors.Is(err, asynq.ErrTaskIDConflict) {
		return nil
	}
	return err
}

// Pending reports whether a task is waiting in the queue. An archived one is removed.
func (s *Sender) Pending(queue string, task tracker.Task) (bool, error) {
	id, _, err := identify(task)
	if err != nil {
		return false, err
	}
	info, err := s.inspector.GetTaskInfo(queue, id)
	if errors.Is(err, asynq.ErrQueueNotFound) {
		// A client registers a queue only once. If that entry is lost, workers still
		// get the queue's tasks, but the inspector denies them, and each would be replaced.
		if err := s.rdb.SAdd(context.Background(), queueRegistry, queue).Err(); err != nil {
			return false, err
		}
		info, err = s.inspector.GetTaskInfo(queue, id)
	}
	switch {
	case errors.Is(err, asynq.ErrTaskNotFound), errors.Is(err, asynq.ErrQueueNotFound):
		return false, nil
	case err != nil:
		return false, err
	case info.State == asynq.TaskStateArchived:
		_ = s.inspector.DeleteTask(queue, id) // asynq trims its archive anyway
	}
	return info.State == asynq.TaskStatePending, nil
}

// Drop removes a private queue that has no worker. It names asynq's keys itself,
// because Inspector.DeleteQueue refuses a queue with a killed worker's task and
// leaves the counters behind.
func (s *Sender) Drop(ctx context.Context, queue string) error {
	prefix := "asynq:{" + queue + "}:"
	keys := []string{prefix + "lease", prefix + "processed"}
	for _, daysAgo := range []int{0, 1} { // older daily counters expire by themselves
		keys = append(keys, prefix+"processed:"+time.Now().UTC().AddDate(0, 0, -daysAgo).Format(time.DateOnly))
	}
	var lists []*redis.StringSliceCmd
	_, err := s.rdb.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		pipe.SRem(ctx, queueRegistry, queue)
		for _, list := range []string{prefix + "pending", prefix + "active"} {
			lists = append(lists, pipe.LRange(ctx, list, 0, -1))
			keys = append(keys, list)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, list := range lists {
		for _, id := range list.Val() {
			keys = append(keys, prefix+"t:"+id)
		}
	}
	return s.rdb.Del(ctx, keys...).Err()
}
