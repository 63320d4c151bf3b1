package worker

import (
	"context"
	"os"
	"sync/atomic"
	"time"

	"github.com/oklog/ulid/v2"
	"github.com/redis/go-redis/v9"

	"github.com/rowstep/rowstep/internal/engine/tracker"
)

// aliveFor is how long after a heartbeat a worker counts as live.
const aliveFor = 5 * time.Second

// presence is what a worker tells the others, and what it knows of them.
type presence struct {
	self tracker.Worker
	busy atomic.Int32
	live atomic.Pointer[[]tracker.Worker]
}

func (p *presence) init(importers []string, concurrency int) {
	host, _ := os.Hostname() // for display only
	p.self = tracker.Worker{
		ID: ulid.Make().String(), Host: host, PID: os.Getpid(),
		Importers: importers, Concurrency: concurrency, StartedAt: time.Now().UTC(),
	}
	p.live.Store(new([]tracker.Worker))
}

func (w *Worker) heartbeat(ctx context.Context) error {
	self := w.presence.self
	self.Busy = int(w.presence.busy.Load())
	self.SeenAt = time.Now().UTC()
	if w.only != nil {
		self.Import = w.only.ID
	}
	began := time.Now()
	live, err := w.store.Tracker.Heartbeat(ctx, self, aliveFor)
	if err == nil {
		w.presence.live.Store(&live)
		w.costs.refreshRoundTrip(time.Since(began))
	}
	return err
}

func (w *Worker) leave(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_, _ = w.store.Tracker.Heartbeat(ctx, w.presence.self, 0) // or else it drops out in a few seconds
}

// window returns how many of an import's items should be out at once: a few more
// than can run, so that a worker that finishes one finds the next in the queue.
func (w *Worker) window(spec *tracker.Spec) int {
	if spec.DryRun {
		return 1 // its steps share one transaction
	}
	total := 0
	for _, other := range *w.presence.live.Load() {
		if other.Serves(spec, w.only != nil) {
			total += other.Concurrency
		}
	}
	return max(total, w.opts.Concurrency) * 9 / 8
}

// warnOfEviction says so if Redis may drop keys when it is full, which would
// lose imports.
func (w *Worker) warnOfEviction(ctx context.Context) {
	info := redis.NewInfoCmd(ctx, "info", "memory")
	if w.store.Redis.Process(ctx, info) != nil {
		return // not every store answers
	}
	if policy := info.Item("Memory", "maxmemory_policy"); policy != "" && policy != "noeviction" {
		w.store.Log.WarnContext(ctx, "Redis may evict keys and so lose imports; set maxmemory-policy to noeviction",
			"policy", policy)
	}
}
