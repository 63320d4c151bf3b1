//go:build unix

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/rowstep/rowstep/internal/dev/chaos/subject"
	"github.com/rowstep/rowstep/internal/dev/testserver"
)

const (
	lease        = time.Second
	restartDelay = 100 * time.Millisecond
	panicStatus  = 2
)

// A worker is a place for a worker process, which is started again whenever it
// exits, as a service manager would.
type worker struct {
	proxy   *proxy
	process atomic.Pointer[testserver.Process] // nil between two processes
}

// supervise keeps a process running until ctx ends.
func (w *worker) supervise(ctx context.Context, r *rig, number int) error {
	log, err := os.Create(filepath.Join(r.config.Dir, fmt.Sprintf("worker%d.log", number)))
	if err != nil {
		return err
	}
	defer log.Close()
	for ctx.Err() == nil {
		cmd := exec.CommandContext(ctx, r.binary, "worker", r.workload.argument, "--redis", w.proxy.url(),
			"--lease", lease.String(), "--concurrency", strconv.Itoa(r.concurrency))
		cmd.Env, cmd.Stderr = r.environment(), log
		process, err := testserver.StartProcess(cmd)
		if err != nil {
			return err
		}
		w.process.Store(process)
		exit, _ := errors.AsType[*exec.ExitError](process.Wait())
		w.process.Store(nil)
		if exit != nil && exit.ExitCode() == panicStatus {
			return fmt.Errorf("worker %d crashed by itself", number)
		}
		sleep(ctx, restartDelay)
	}
	return nil
}

// environment is all that the schedule's processes get.
func (r *rig) environment() []string {
	config, _ := json.Marshal(r.config) // plain data
	return []string{subject.ConfigVariable + "=" + string(config)}
}

// signal returns the process that got sig, or nil if there is none just now.
func (w *worker) signal(sig syscall.Signal) *testserver.Process {
	process := w.process.Load()
	if process != nil {
		process.Signal(sig)
	}
	return process
}

// sleep reports whether ctx is still live after d.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
