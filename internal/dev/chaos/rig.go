//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/dev/chaos/subject"
	"github.com/rowstep/rowstep/internal/dev/testserver"
	"github.com/rowstep/rowstep/workflow"
)

// A lane runs schedules one after another. It has database servers of its own,
// which they may restart.
type lane struct {
	dir      string
	binary   string
	patience time.Duration // how long a pass may go without progress
	tally    *tally
	postgres *testserver.PostgresServer
	mariaDB  *testserver.MySQLServer
}

// A rig is the servers and processes of one schedule.
type rig struct {
	*lane
	schedule
	config    subject.Config
	redis     *testserver.RedisServer
	db        *database // nil if the schedule has none
	client    *workflow.Client
	processes []*worker
	traps     traps
	workload  *workload

	id       string
	commit   signature // of this pass
	observed atomic.Pointer[workflow.Status]
	paused   atomic.Bool // by a fault, at some time

	restarting, takingTasks, pausing sync.Mutex
}

// A workload is what a schedule imports, and how its results are checked.
type workload struct {
	importer *importer.Importer
	argument string // names the importer on a command line
	sheet    io.Reader

	checkImport, checkRevert func(context.Context, *workflow.Status) error
	close                    func()
}

// run returns what the schedule shows to be wrong. It then leaves its logs,
// journal and databases in place.
func (l *lane) run(ctx context.Context, s schedule) error {
	dir := filepath.Join(l.dir, fmt.Sprint("seed", s.seed))
	r := &rig{lane: l, schedule: s, config: subject.Config{Dir: dir, ItemSize: s.itemSize}}
	if err := r.run(ctx); err != nil {
		return fmt.Errorf("%s\n  %w", &s, err)
	}
	return os.RemoveAll(dir)
}

func (r *rig) run(ctx context.Context) (err error) {
	if err := os.MkdirAll(r.config.Dir, 0o750); err != nil {
		return err
	}
	if r.target != noDatabase {
		r.db, err = r.openDatabase(ctx, r.target, r.config.Dir)
		if err != nil {
			return err
		}
		defer r.db.Close()
	}
	if r.catalog != nil {
		r.workload, err = r.catalogWorkload(ctx)
	} else {
		r.workload, err = r.fatesWorkload(ctx)
	}
	if err != nil {
		return err
	}
	defer r.workload.close()
	if r.local {
		return r.playLocally(ctx)
	}
	return r.runOnRedis(ctx)
}

func (r *rig) runOnRedis(ctx context.Context) (err error) {
	r.redis, err = testserver.StartRedis(r.config.Dir, "--appendonly", "yes", "--appendfsync", "always")
	if err != nil {
		return err
	}
	defer r.redis.Close()
	r.client = workflow.NewClient(r.redis.Client(), workflow.ClientOptions{})

	var supervisors sync.WaitGroup
	defer supervisors.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	for i := range r.workers {
		w := &worker{}
		w.proxy, err = startProxy(r.redis.Addr(), &r.traps, func() { w.signal(syscall.SIGKILL) })
		if err != nil {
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

func (r *rig) play(ctx context.Context) error {
	options := workflow.SubmitOptions{File: "chaos.csv", JobVersion: &r.jobVersion}
	status, err := r.client.Submit(ctx, r.workload.importer, r.workload.sheet, options)
	if err != nil {
		return err
	}
	r.id, r.commit = status.ID, commitRequest
	status, err = r.pass(ctx, r.strikes)
	if err != nil {
		return err
	}
	if err := r.workload.checkImport(ctx, status); err != nil || len(r.revertStrikes) == 0 {
		return err
	}

	r.commit = undoRequest
	if _, err := r.client.Revert(ctx, r.id, workflow.RevertOptions{}); err != nil {
		return err
	}
	status, err = r.pass(ctx, r.revertStrikes)
	if err == nil {
		err = r.workload.checkRevert(ctx, status)
	}
	if err != nil {
		return fmt.Errorf("in the revert: %w", err)
	}
	return nil
}

// fatesWorkload is the importer of package subject, whose rows say what is to become of them.
func (r *rig) fatesWorkload(ctx context.Context) (*workload, error) {
	w := &workload{argument: subject.Name, sheet: r.sheet(), checkImport: r.checkImport, checkRevert: r.checkRevert}
	if r.db != nil {
		r.config.Driver, r.config.Source = string(r.target), r.db.source
		if err := r.db.run(ctx, subject.Schema); err != nil {
			return nil, err
		}
	}
	var err error
	w.importer, w.close, err = subject.New(r.config)
	return w, err
}
