package testserver

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

const startTimeout = time.Minute

// Process is a child that dies with this process.
type Process struct {
	cmd    *exec.Cmd
	exited chan struct{}
	err    error
}

// StartProcess starts cmd and collects it when it exits.
func StartProcess(cmd *exec.Cmd) (*Process, error) { return startProcess(cmd, syscall.SIGKILL) }

func startProcess(cmd *exec.Cmd, onParentDeath syscall.Signal) (*Process, error) {
	dieWithParent(cmd, onParentDeath)
	p := &Process{cmd: cmd, exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The parent whose death Linux reports is the thread that forked.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			p.err = cmd.Wait()
			close(p.exited)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// PID is the process ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal sends sig, unless the process has exited.
func (p *Process) Signal(sig os.Signal) { _ = p.cmd.Process.Signal(sig) }

// Exited is closed once the process has exited.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Wait returns what exec.Cmd.Wait does, any number of times.
func (p *Process) Wait() error {
	<-p.exited
	return p.err
}

// Kill ends the process as kill -9 does, and waits for it.
func (p *Process) Kill() { p.end(os.Kill) }

func (p *Process) end(sig os.Signal) {
	if p.cmd.Process.Signal(sig) != nil {
		_ = p.cmd.Process.Kill() // Windows has no other signal
	}
	<-p.exited
}

// startServer starts cmd with its output in the file log, and returns once
// ready reports no error.
func startServer(cmd *exec.Cmd, log string, crash syscall.Signal, ready func() error) (*Process, error) {
	out, err := os.OpenFile(log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	cmd.Stdout, cmd.Stderr = out, out
	p, err := startProcess(cmd, crash)
	if err != nil {
		return nil, err
	}
	deadline := time.After(startTimeout)
	for {
		if err = ready(); err == nil {
			return p, nil
		}
		select {
		case <-time.After(10 * time.Millisecond):
			continue
		case <-p.exited:
		case <-deadline:
			p.end(crash)
		}
		text, _ := os.ReadFile(log)
		return nil, fmt.Errorf("%s did not start: %w\n%s", cmd.Path, err, text)
	}
}
