package transport

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rowstep/rowstep/internal/dev/testserver"
	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/localstore/memory"
	"github.com/rowstep/rowstep/tasks"
)

func task(importID string, n int) tracker.Task {
	key := tasks.Key{Queue: importID, Kind: tasks.Rows, CreatedAt: time.Unix(1, 0)}
	key.EntryID = tasks.JobID(importID + strconv.Itoa(n))
	return tracker.Task{Key: key.String(), Delivery: 1}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openStore(t *testing.T) redis.UniversalClient {
	store, err := memory.Open()
	must(t, err)
	t.Cleanup(func() { store.Close() })
	return store.Client
}

func start(t *testing.T, rdb redis.UniversalClient, concurrency int, handle func(string), queues ...string) *Receiver {
	r := NewReceiver(rdb, queues, concurrency, time.Second, slog.New(slog.DiscardHandler))
	must(t, r.Start(handle))
	return r
}

// pollCounter counts the polls that reach Redis, and fails them while it is down.
type pollCounter struct {
	redis.UniversalClient
	polls atomic.Int64
	down  atomic.Bool
}

func (c *pollCounter) EvalSha(ctx context.Context, sha string, keys []string, args ...any) *redis.Cmd {
	if _, isPoll := polledQueue(keys); isPoll {
		c.polls.Add(1)
		if c.down.Load() {
			return redis.NewCmdResult(nil, errors.New("connection refused"))
		}
	}
	return c.UniversalClient.EvalSha(ctx, sha, keys, args...)
}

func TestAsynqStillPollsThroughTheGate(t *testing.T) {
	rdb := openStore(t)
	must(t, NewSender(rdb).Send(t.Context(), "q", task("A", 1)))
	arrived := make(chan string, 1)
	r := start(t, rdb, 1, func(key string) { arrived <- key }, "q")
	select {
	case <-arrived:
	case <-time.After(time.Minute):
	}
	r.Stop()
	if r.gate.lastTask.IsZero() {
		t.Fatal("the gate saw no task go by: this version of asynq dequeues in another way, so workers would poll " +
			"Redis without a pause; bring polledQueue in gate.go up to date")
	}
}

func TestPace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rdb := &pollCounter{UniversalClient: openStore(t)}
		arrived := make(chan time.Time, 1)
		r := start(t, rdb, 2, func(string) { arrived <- time.Now() }, "q")
		defer r.Stop()
		pollsIn := func(d time.Duration) int64 {
			before := rdb.polls.Load()
			time.Sleep(d)
			return rdb.polls.Load() - before
		}
		delay := func(n int, then func()) time.Duration {
			sent := time.Now()
			must(t, NewSender(rdb).Send(t.Context(), "q", task("A", n)))
			then()
			return (<-arrived).Sub(sent)
		}
		time.Sleep(time.Second)
		if n := pollsIn(2050 * time.Millisecond); n < 15 || n > 21 {
			t.Errorf("an idle receiver polled %d times in two seconds", n)
		}
		if d := delay(1, r.Wake); d > time.Millisecond {
			t.Errorf("a woken receiver took %v", d)
		}
		time.Sleep(time.Millisecond)
		if d := delay(2, func() {}); d > 2*shortestPoll {
			t.Errorf("a receiver that has just had work took %v", d)
		}
		rdb.down.Store(true)
		if n := pollsIn(5 * time.Second); n > 10 {
			t.Errorf("%d polls in five seconds of an outage", n)
		}
		rdb.down.Store(false)
		if d := delay(3, func() {}); d > maxBackoff {
			t.Errorf("the first task after the outage took %v", d)
		}
	})
}

func TestHungQueueLeavesTheOthersEverySlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const concurrency = 3
		rdb := openStore(t)
		send := func(queue string, count int) {
			for n := range count {
				must(t, NewSender(rdb).Send(t.Context(), queue, task(queue, n)))
			}
		}
		var hung, done atomic.Int64
		release := make(chan struct{})
		r := start(t, rdb, concurrency, func(itemKey string) {
			if key, _ := tasks.ParseKey(itemKey); key.Queue == "hangs" {
				hung.Add(1)
				<-release
				return
			}
			time.Sleep(100 * time.Millisecond)
			done.Add(1)
		}, "hangs", "works")
		defer r.Stop()
		defer close(release)

		send("hangs", 10)
		time.Sleep(2 * slowAfter)
		send("works", 40)
		r.Wake()
		time.Sleep(1050 * time.Millisecond)
		if hung.Load() != concurrency || done.Load() != 10*concurrency {
			t.Errorf("%d tasks hang and %d are done; want %d and %d", hung.Load(), done.Load(), concurrency, 10*concurrency)
		}
	})
}

func TestQuickTasksShareTheSlots(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rdb := openStore(t)
		for n := range 20 {
			must(t, NewSender(rdb).Send(t.Context(), "a", task("A", n)))
			must(t, NewSender(rdb).Send(t.Context(), "b", task("B", n)))
		}
		var done atomic.Int64
		defer start(t, rdb, 2, func(string) {
			time.Sleep(100 * time.Millisecond)
			done.Add(1)
		}, "a", "b").Stop()
		time.Sleep(1050 * time.Millisecond)
		if done.Load() != 20 {
			t.Errorf("two slots did %d tasks of 100 ms in a second", done.Load())
		}
	})
}

func TestSender(t *testing.T) {
	ctx := t.Context()
	rdb := testserver.Redis(t).Client()
	s := NewSender(rdb)
	queue := PrivateQueue("products", "A")
	wantPending := func(when string, task tracker.Task, want bool) {
		t.Helper()
		if got, err := s.Pending(queue, task); got != want || err != nil {
			t.Errorf("%s: pending is %v, %v", when, got, err)
		}
	}
	first := task("A", 1)
	second := tracker.Task{Key: first.Key, Delivery: 2}
	wantPending("before it is sent", first, false)
	must(t, s.Send(ctx, queue, first))
	must(t, s.Send(ctx, queue, first))
	wantPending("once sent", first, true)
	wantPending("another delivery of the item", second, false)
	must(t, s.Send(ctx, queue, second))
	if info, err := s.inspector.GetQueueInfo(queue); err != nil || info.Pending != 2 {
		t.Errorf("two deliveries, one sent twice, gave %+v, %v", info, err)
	}

	must(t, rdb.Del(ctx, queueRegistry).Err())
	wantPending("after the list of queues was lost", first, true)

	must(t, rdb.Del(ctx, queueRegistry).Err())
	must(t, s.Drop(ctx, queue))
	if keys := rdb.Keys(ctx, "*").Val(); len(keys) > 0 {
		t.Errorf("a dropped queue left %v", keys)
	}
}
