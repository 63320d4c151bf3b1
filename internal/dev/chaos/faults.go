//go:build unix

package main

import (
	"context"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/hibiken/asynq"

	"github.com/rowstep/rowstep/internal/dev/chaos/subject"
	"github.com/rowstep/rowstep/tasks"
	"github.com/rowstep/rowstep/workflow"
)

// A fault does harm and then takes its cause away; what it broke is for rowstep
// to mend. inject calls s.hit when the harm is done. Its ctx ends with the pass.
type fault struct {
	name        string
	needsServer bool // of a database
	inject      func(ctx context.Context, s *striking) error
}

// striking is a strike under way.
type striking struct {
	strike
	*rig
	hitAt time.Time
}

func (s *striking) hit(did bool) {
	if did {
		s.hitAt = time.Now()
	}
}

var faults = []fault{
	{name: "kill -9 of a worker", inject: signal(syscall.SIGKILL)},
	{name: "SIGTERM to a worker", inject: signal(syscall.SIGTERM)},
	{name: "worker frozen past its lease, then woken", inject: freeze},
	{name: "worker cut off from Redis past its lease", inject: cutOff},
	{name: "kill -9 between a step's commit and the tracker's", inject: killBeforeCommit},
	{name: "kill -9 and restart of Redis", inject: restartRedis},
	{name: "Redis at maxmemory", inject: fillRedis},
	{name: "connections to Redis dropped", inject: dropConnections},
	{name: "reply from Redis lost", inject: loseAReply},
	{name: "asynq tasks deleted", inject: takeTasks((*asynq.Inspector).DeleteAllPendingTasks)},
	{name: "asynq tasks archived", inject: takeTasks((*asynq.Inspector).ArchiveAllPendingTasks)},
	{name: "outage of the target", inject: outage},
	{name: "misconfiguration, then resume", inject: misconfigure},
	{name: "pause and resume", inject: pause},
	{name: "crash and restart of the database server", inject: crashDatabase, needsServer: true},
	{name: "shutdown and restart of the database server", inject: stopDatabase, needsServer: true},
}

func signal(sig syscall.Signal) func(context.Context, *striking) error {
	return func(_ context.Context, s *striking) error {
		s.hit(s.processes[s.worker].signal(sig) != nil)
		return nil
	}
}

// freeze wakes its worker even if the import has finished meanwhile, when a
// late commit would do the most harm.
func freeze(_ context.Context, s *striking) error {
	if process := s.processes[s.worker].signal(syscall.SIGSTOP); process != nil {
		s.hit(true)
		time.Sleep(lease + 2*s.duration)
		process.Signal(syscall.SIGCONT)
	}
	return nil
}

// cutOff differs from freeze in that the worker's calls and transactions go on.
func cutOff(_ context.Context, s *striking) error {
	s.hit(true)
	s.processes[s.worker].proxy.stall(lease + 2*s.duration)
	return nil
}

func killBeforeCommit(ctx context.Context, s *striking) error {
	s.hit(s.traps.set(ctx, s.commit, killSender))
	return nil
}

func loseAReply(ctx context.Context, s *striking) error {
	requests := []signature{s.commit, s.commit, openRequest, leaseRequest, enqueueRequest}
	s.hit(s.traps.set(ctx, requests[s.variant%len(requests)], loseReply))
	return nil
}

func dropConnections(_ context.Context, s *striking) error {
	for _, w := range s.processes {
		s.hit(w.proxy.drop())
	}
	return nil
}

func restartRedis(_ context.Context, s *striking) error {
	return s.restart(s.redis.Kill, s.redis.Start)
}

func fillRedis(ctx context.Context, s *striking) error {
	s.restarting.Lock()
	defer s.restarting.Unlock()
	limit := func(bytes string) error {
		ctx := context.WithoutCancel(ctx)
		return persist(ctx, func() error { return s.redis.Client().ConfigSet(ctx, "maxmemory", bytes).Err() })
	}
	if err := limit("1"); err != nil {
		return err
	}
	s.hit(true)
	sleep(ctx, 2*s.duration)
	return limit("0")
}

func crashDatabase(_ context.Context, s *striking) error {
	return s.restart(s.db.server.Kill, s.db.server.Start)
}

func stopDatabase(_ context.Context, s *striking) error {
	return s.restart(s.db.server.Stop, s.db.server.Start)
}

func (s *striking) restart(stop func(), start func() error) error {
	s.restarting.Lock()
	defer s.restarting.Unlock()
	s.hit(true)
	stop()
	time.Sleep(s.duration)
	return start()
}

// takeTasks pauses asynq's queue until there is a task to take, since otherwise
// workers get there first.
func takeTasks(take func(*asynq.Inspector, string) (int, error)) func(context.Context, *striking) error {
	return func(ctx context.Context, s *striking) error {
		s.takingTasks.Lock()
		defer s.takingTasks.Unlock()
		inspector := asynq.NewInspectorFromRedisClient(s.redis.Client())
		queue := tasks.Queue(s.workload.importer.Name())
		_ = inspector.PauseQueue(queue) // if Redis is down, tasks are taken from a live queue
		for s.hitAt.IsZero() && sleep(ctx, 20*time.Millisecond) {
			n, _ := take(inspector, queue)
			s.hit(n > 0)
		}
		return persist(context.WithoutCancel(ctx), func() error {
			info, err := inspector.GetQueueInfo(queue)
			if err == nil && info.Paused {
				err = inspector.UnpauseQueue(queue)
			}
			return err
		})
	}
}

func outage(ctx context.Context, s *striking) error {
	return s.whileFile(subject.OutageFile, func() {
		s.hit(s.await(ctx, func(status *workflow.Status) bool { return status.Reason != "" }))
		sleep(ctx, s.duration)
	})
}

// misconfigure and pause leave the resuming to the observer, which does it
// whenever neither is under way.
func misconfigure(ctx context.Context, s *striking) error {
	s.pausing.Lock()
	defer s.pausing.Unlock()
	s.paused.Store(true)
	return s.whileFile(subject.MisconfiguredFile, func() {
		s.hit(s.await(ctx, func(status *workflow.Status) bool { return status.State == workflow.Paused }))
	})
}

func pause(ctx context.Context, s *striking) error {
	s.pausing.Lock()
	defer s.pausing.Unlock()
	s.paused.Store(true)
	_, err := s.client.Pause(ctx, s.id)
	s.hit(err == nil)
	sleep(ctx, s.duration)
	return nil
}

func (s *striking) whileFile(name string, meanwhile func()) error {
	path := filepath.Join(s.config.Dir, name)
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		return err
	}
	meanwhile()
	return os.RemoveAll(path)
}

// await gives the observed status a few seconds to meet a condition.
func (s *striking) await(ctx context.Context, met func(*workflow.Status) bool) bool {
	ctx, cancel := context.WithTimeout(ctx, 3*lease)
	defer cancel()
	for sleep(ctx, pollInterval) {
		if met(s.observed.Load()) {
			return true
		}
	}
	return false
}

// persist tries again while Redis may be restarting.
func persist(ctx context.Context, try func() error) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		if err := try(); err == nil || !sleep(ctx, pollInterval) {
			return err
		}
	}
}
