package cmd

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// handleSignals returns a context that the first signal ends. A second one ends the process.
func (a *app) handleSignals() context.Context {
	// With a handler for SIGPIPE, a write to a closed pipe fails like any other and kills nothing.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	ctx, stop := context.WithCancelCause(context.Background())
	go func() {
		stop(fmt.Errorf("%s signal received", <-signals))
		for received := range signals {
			// A terminal that closes may send SIGHUP twice, and nobody is then in a hurry.
			if number, _ := received.(syscall.Signal); number != syscall.SIGHUP {
				a.temporary.removeAll()
				os.Exit(128 + int(number)) // what a shell reports for death by that signal
			}
		}
	}()
	return ctx
}

// temporaryFiles are files and folders that may hold a sheet's contents, and that
// go with the process even if it is stopped in a hurry.
type temporaryFiles struct {
	mu     sync.Mutex
	paths  []string
	folder sync.Once
}

func (t *temporaryFiles) add(path string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.paths = append(t.paths, path)
}

// captureLibraries points TMPDIR at a new folder among the temporary files. The
// library that writes workbooks keeps their sheets there under names of its own.
func (t *temporaryFiles) captureLibraries() {
	t.folder.Do(func() {
		// If TMPDIR cannot be written, whoever needs it says so.
		if folder, err := os.MkdirTemp("", "rowstep-"); err == nil {
			t.add(folder)
			_ = os.Setenv("TMPDIR", folder) // fails only for an invalid name
		}
	})
}

func (t *temporaryFiles) removeAll() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, path := range t.paths {
		_ = os.RemoveAll(path) // the process is ending
	}
}
