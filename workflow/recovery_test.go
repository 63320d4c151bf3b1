package workflow_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/dev/testserver"
	"github.com/rowstep/rowstep/tasks"
	"github.com/rowstep/rowstep/workflow"
)

// These tests cut a worker off from the store, which is all that the store sees
// of a crash or a freeze. Package chaos kills and freezes real processes.

// cable is a client's link to the store.
type cable struct{ cut atomic.Bool }

var errCut = errors.New("the cable is cut")

func (c *cable) DialHook(next redis.DialHook) redis.DialHook { return next }

func (c *cable) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if c.cut.Load() {
			return errCut
		}
		return next(ctx, cmd)
	}
}

func (c *cable) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

// cabled returns another client of the store, and its cable.
func (r *rig) cabled() (redis.UniversalClient, *cable) {
	link := &cable{}
	options := *r.rdb.(interface{ Options() *redis.Options }).Options()
	options.PushNotificationProcessor = nil
	rdb := redis.NewClient(&options)
	rdb.AddHook(link)
	r.t.Cleanup(func() { _ = rdb.Close() })
	return rdb, link
}

// workCabled starts a worker whose one step gets the worker's own cable.
func (r *rig) workCabled(run func(context.Context, *row, *cable) error) (*importer.Importer, *cable) {
	rdb, link := r.cabled()
	imp := r.importer(step{Name: "build", ItemSize: 20, Run: func(ctx context.Context, row *row) error {
		if link.cut.Load() {
			return errCut
		}
		return run(ctx, row, link)
	}})
	r.workOn(rdb, imp, workflow.WorkerOptions{})
	return imp, link
}

func TestLateWorkerCannotCommit(t *testing.T) {
	inBubble(t, func(r *rig) {
		frozen := make(chan struct{})
		imp, link := r.workCabled(func(_ context.Context, _ *row, link *cable) error {
			link.cut.Store(true)
			close(frozen)
			return importer.Reject("from the frozen worker")
		})
		id := r.submit(imp, numbered(1), workflow.SubmitOptions{})
		<-frozen
		since := time.Now()
		r.work(r.importer(step{Name: "build", Run: func(context.Context, *row) error {
			if took := time.Since(since); took > 15*time.Second {
				r.t.Errorf("work resumed after %s", took)
			}
			link.cut.Store(false) // it wakes while the item has a new holder
			time.Sleep(3 * time.Second)
			return nil
		}}), workflow.WorkerOptions{})
		r.want(r.wait(id), "completed 1/1 succeeded=1")
	})
}

func TestPoisonRowIsIsolated(t *testing.T) {
	inBubble(t, func(r *rig) {
		died := make(chan struct{}, 10)
		start := func() *importer.Importer {
			imp, _ := r.workCabled(func(_ context.Context, row *row, link *cable) error {
				if row.Value.SKU == "P1022" {
					link.cut.Store(true)
					died <- struct{}{}
				}
				return nil
			})
			return imp
		}
		id := r.submit(start(), numbered(1100), workflow.SubmitOptions{}) // its item spans two pages
		// Two deaths make the item a suspect, and two more convict the row.
		for range 4 {
			<-died
			start()
		}
		r.want(r.wait(id), "completed 1100/1100 succeeded=1099 dead=1")
		r.wantRows(id, workflow.RowsOptions{States: []workflow.RowState{workflow.RowDead}},
			"1023 dead build the worker died 2 times while it ran this row alone")
	})
}

func TestShutdownRepeatsNothing(t *testing.T) {
	inBubble(t, func(r *rig) {
		var seen calls
		imp := r.importer(step{Name: "build", ItemSize: 50, Run: seen.of(func(context.Context, *row) error {
			time.Sleep(100 * time.Millisecond)
			return nil
		})})
		stop := r.work(imp, workflow.WorkerOptions{})
		id := r.submit(imp, numbered(200), workflow.SubmitOptions{})
		time.Sleep(time.Second)
		stop()
		before := seen.take()
		if s := r.ok(r.Status(r.ctx, id)); s.Done != len(before) || s.Done == 0 || s.Workers != 0 {
			r.t.Errorf("after %d calls the status is %+v", len(before), s)
		}
		r.work(imp, workflow.WorkerOptions{})
		r.want(r.wait(id), "completed 200/200 succeeded=200")
		if again := repeated(append(before, seen.take()...)); len(again) > 0 {
			r.t.Errorf("repeated %v", again)
		}
	})
}

func TestLostTasksAreSentAgain(t *testing.T) {
	for name, lose := range map[string]func(*asynq.Inspector, string) (int, error){
		"deleted":  (*asynq.Inspector).DeleteAllPendingTasks,
		"archived": (*asynq.Inspector).ArchiveAllPendingTasks,
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(r *rig) {
				imp := r.importer(step{Name: "build", Run: pass})
				id := r.submit(imp, numbered(3), workflow.SubmitOptions{})
				if n, err := lose(asynq.NewInspectorFromRedisClient(r.rdb), tasks.Queue("parts")); n != 1 || err != nil {
					r.t.Fatalf("%d tasks: %v", n, err)
				}
				r.work(imp, workflow.WorkerOptions{})
				r.want(r.wait(id), "completed 3/3 succeeded=3")
			})
		})
	}
}

func TestUnknownStepWaitsForAWorkerThatHasIt(t *testing.T) {
	inBubble(t, func(r *rig) {
		build := step{Name: "build", Run: pass, Attempts: 1}
		newer := r.importer(build, step{Name: "event", Run: pass, Attempts: 1})
		r.work(r.importer(build), workflow.WorkerOptions{})
		id := r.submit(newer, numbered(100), workflow.SubmitOptions{})
		r.until(id, func(s *workflow.Status) bool { return strings.Contains(s.Reason, `has no step "event"`) })
		time.Sleep(5 * time.Second)
		r.work(newer, workflow.WorkerOptions{})
		s := r.wait(id)
		r.want(s, "completed 200/200 succeeded=100")
		if s.Retries != 0 || s.Reason != "" {
			r.t.Errorf("the status is %+v", s)
		}
	})
}

func TestUnknownJobVersionWaits(t *testing.T) {
	inBubble(t, func(r *rig) {
		imp := r.importer(step{Name: "build", Run: pass})
		id := r.submit(imp, numbered(1), workflow.SubmitOptions{})
		// The tracker writes the version that the producer asked for.
		r.check(r.rdb.HSet(r.ctx, fmt.Sprintf("rowstep:{%s}:import", id), "version", 2).Err())
		r.work(imp, workflow.WorkerOptions{})
		r.until(id, func(s *workflow.Status) bool { return strings.Contains(s.Reason, "unknown job version 2") })
		time.Sleep(10 * time.Second)
		items, err := r.Items(r.ctx, id)
		r.check(err)
		if len(items) != 1 || items[0].Attempt != 1 || items[0].EntryID[0] != '2' {
			r.t.Errorf("the items are %+v", items)
		}
		r.want(r.ok(r.Status(r.ctx, id)), "running 0/1")
	})
}

func TestWorkerWarnsOfEviction(t *testing.T) {
	r := newRig(t, testserver.Redis(t, "--maxmemory-policy", "allkeys-lru").Client(), time.Minute)
	r.work(r.importer(step{Name: "build", Run: pass}), workflow.WorkerOptions{})
	for !strings.Contains(r.log.String(), "policy=allkeys-lru") {
		r.check(r.ctx.Err())
		time.Sleep(10 * time.Millisecond)
	}
}

func TestImportOutlastsFullRedis(t *testing.T) {
	r := newRig(t, testserver.Redis(t).Client(), time.Minute)
	var filled atomic.Bool
	imp := r.importer(step{Name: "build", ItemSize: 10, Run: func(ctx context.Context, _ *row) error {
		if filled.Swap(true) {
			return nil
		}
		return r.rdb.ConfigSet(ctx, "maxmemory", "1").Err()
	}})
	r.work(imp, workflow.WorkerOptions{Lease: 400 * time.Millisecond})
	id := r.submit(imp, numbered(300), workflow.SubmitOptions{})
	for !strings.Contains(r.log.String(), "OOM") {
		r.check(r.ctx.Err())
		time.Sleep(10 * time.Millisecond)
	}
	if _, err := r.Submit(r.ctx, imp, strings.NewReader(numbered(1)), workflow.SubmitOptions{}); err == nil ||
		!strings.Contains(err.Error(), "maxmemory") {
		t.Errorf("an upload gave %v", err)
	}
	r.check(r.rdb.ConfigSet(r.ctx, "maxmemory", "0").Err())
	r.want(r.wait(id), "completed 300/300 succeeded=300")
}
