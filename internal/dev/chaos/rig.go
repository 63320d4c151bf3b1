//go:build unix

package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/rowstep/rowstep/internal/dev/chaos/subject"
	"github.com/rowstep/rowstep/internal/dev/testserver"
	"github.com/rowstep/rowstep/workflow"
)

// A lane runs schedules one after another. It has a PostgreSQL of its own,
// which they may restart.
type lane struct {
	dir      string
	binary   string
	patience time.Duration // how long a pass may go without progress
	tally    *tally
	postgres *testserver.PostgresServer
}

// A rig is the servers and processes of one schedule.
type rig struct {
	*lane
	schedule
	config    subject.Config
	redis     *testserver.RedisServer
	db        *sql.DB
	client    *workflow.Client
	processes []*worker
	traps     traps

	id       string
	commit   signature // of this pass
	observed atomic.Pointer[workflow.Status]
	paused   atomic.Bool // by a fault, at some time

	restarting, takingTasks, pausing sync.Mutex
}

// run returns what the schedule shows to be wrong. It then leaves its logs,
// journal and databases in place.
func (l *lane) run(ctx context.Context, s schedule) error {
	r := &rig{lane: l, schedule: s, config: subject.Config{Dir: filepath.Join(l.dir, fmt.Sprint("seed", s.seed)), ItemSize: s.itemSize}}
	if err := r.run(ctx); err != nil {
		return fmt.Errorf("%s\n  %w", &s, err)
	}
	return os.RemoveAll(r.config.Dir)
}

func (r *rig) run(ctx context.Context) (err error) {
	if r.redis, err = testserver.StartRedis(r.config.Dir, "--appendonly", "yes", "--appendfsync", "always"); err != nil {
		return err
	}
	defer r.redis.Close()
	r.client = workflow.NewClient(r.redis.Client(), workflow.ClientOptions{})
	if err := r.openDatabase(ctx); err != nil {
		return err
	}
	if r.db != nil {
		defer r.db.Close()
	}

	var supervisors sync.WaitGroup
	defer supervisors.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	for i := range r.workers {
		w := &worker{}
		if w.proxy, err = startProxy(r.redis.Addr(), &r.traps, func() { w.signal(syscall.SIGKILL) }); err != nil {
			return err
		}
		r.processes = append(r.processes, w)
		supervisors.Go(func() {
			defer w.proxy.close()
			stop(w.supervise(ctx, r, i))
		})
	}
	return errors.Join(r.play(ctx), context.Cause(ctx))
}

func (r *rig) openDatabase(ctx context.Context) (err error) {
	switch r.target {
	case noDatabase:
		return nil
	case sqlite:
		r.config.Database = filepath.Join(r.config.Dir, "target.db")
	case postgres:
		if r.postgres == nil {
			// Only processes crash here, never the machine, so syncing adds nothing.
			if r.postgres, err = testserver.StartPostgres(r.dir, "-c", "fsync=off"); err != nil {
				return err
			}
		}
		r.config.Database = r.postgres.URL()
	}
	if r.db, err = r.config.Open(); err != nil {
		return err
	}
	r.db.SetMaxIdleConns(0) // none is left over from before a restart
	return r.config.CreateTables(ctx, r.db)
}

func (r *rig) play(ctx context.Context) error {
	imp, err := subject.New(r.config, r.db)
	if err != nil {
		return err
	}
	status, err := r.client.Submit(ctx, imp, r.sheet(), workflow.SubmitOptions{File: "chaos.csv", JobVersion: &r.jobVersion})
	if err != nil {
		return err
	}
	r.id, r.commit = status.ID, commitRequest
	if status, err = r.pass(ctx, r.strikes); err != nil {
		return err
	}
	if err := r.checkImport(ctx, status); err != nil || len(r.revertStrikes) == 0 {
		return err
	}

	r.commit = undoRequest
	if _, err := r.client.Revert(ctx, r.id, workflow.RevertOptions{}); err != nil {
		return err
	}
	if status, err = r.pass(ctx, r.revertStrikes); err == nil {
		err = r.checkRevert(ctx, status)
	}
	if err != nil {
		return fmt.Errorf("in the revert: %w", err)
	}
	return nil
}
