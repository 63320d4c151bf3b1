//go:build unix

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/rowstep/rowstep/internal/dev/testserver"
	"github.com/rowstep/rowstep/workflow"
)

// The faults of a schedule on the local store, where one process does all the work.
const (
	killedOwner      = "kill -9 of the process that owns a local import"
	interruptedOwner = "Ctrl-C to the process that owns a local import"
)

// playLocally does what a person does with no Redis: run, then resume after each
// death of the process, and the same for a revert.
func (r *rig) playLocally(ctx context.Context) error {
	sheet := filepath.Join(r.config.Dir, "catalog.csv")
	data, _ := io.ReadAll(r.workload.sheet) // from memory
	if err := os.WriteFile(sheet, data, 0o600); err != nil {
		return err
	}
	status, err := r.passLocally(ctx, 1, r.strikes, func(*workflow.Status) []string {
		return []string{"run", r.workload.argument, sheet}
	})
	if err == nil && status.Finished() {
		err = r.workload.checkImport(ctx, status)
	}
	if err != nil || len(r.revertStrikes) == 0 {
		return err
	}
	status, err = r.passLocally(ctx, status.Pass+1, r.revertStrikes, func(s *workflow.Status) []string {
		if s.CutOff != "" { // the check allows for the requests that this leaves
			return []string{"revert", s.ID, "--wait", "--force"}
		}
		return []string{"revert", s.ID, "--wait"}
	})
	if err == nil {
		err = r.workload.checkRevert(ctx, status)
	}
	if err != nil {
		return fmt.Errorf("in the revert: %w", err)
	}
	return nil
}

// passLocally starts a pass with the command that begin returns, and resumes it until it has finished.
func (r *rig) passLocally(
	ctx context.Context, pass int, strikes []strike, begin func(*workflow.Status) []string,
) (*workflow.Status, error) {
	for n := 0; ; n++ {
		status, err := r.listLocally(ctx)
		if err != nil {
			return nil, err
		}
		begun := status.Pass >= pass
		switch {
		case begun && (status.Finished() || pass == 1 && n >= len(strikes) && r.revertsUnfinished):
			return status, nil
		case n > len(strikes):
			return nil, fmt.Errorf("%w: with no fault, it stopped as %s at %d/%d: %s",
				errStuck, status.State, status.Done, status.Total, status.Reason)
		}
		args := begin(status)
		if begun {
			args = []string{"resume", status.ID, "--wait"}
		}
		if err := r.runLocally(ctx, args, strikes[n:min(n+1, len(strikes))]); err != nil {
			return nil, err
		}
	}
}

func (r *rig) localCommand(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, r.binary, args...)
	cmd.Env = append(r.environment(), "ROWSTEP_STORE="+filepath.Join(r.config.Dir, "store"))
	return cmd
}

// listLocally returns the store's one import, or the zero status if it has none yet.
func (r *rig) listLocally(ctx context.Context) (*workflow.Status, error) {
	var imports []*workflow.Status
	out, err := r.localCommand(ctx, "list", "--json").Output()
	switch err = errors.Join(err, json.Unmarshal(out, &imports)); {
	case err != nil:
		return nil, fmt.Errorf("listing the local store: %w", err)
	case len(imports) > 1:
		return nil, fmt.Errorf("the local store has %d imports", len(imports))
	case len(imports) == 0:
		return &workflow.Status{}, nil
	}
	return imports[0], nil
}

// runLocally runs a command to its end, or until the strike, if there is one.
func (r *rig) runLocally(ctx context.Context, args []string, strikes []strike) error {
	log, err := os.OpenFile(filepath.Join(r.config.Dir, "commands.log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	fmt.Fprintln(log, "$", args)
	ctx, cancel := context.WithTimeout(ctx, 4*r.patience)
	defer cancel()
	cmd := r.localCommand(ctx, args...)
	cmd.Stdout, cmd.Stderr = log, log
	process, err := testserver.StartProcess(cmd)
	if err != nil {
		return err
	}
	for _, s := range strikes {
		name, signal := killedOwner, syscall.SIGKILL
		if s.variant%4 == 0 {
			name, signal = interruptedOwner, syscall.SIGINT
		}
		select {
		case <-process.Exited():
		case <-time.After(s.duration * time.Duration(1+r.catalog.size()/5000)):
			fmt.Fprintln(log, name)
			process.Signal(signal)
			r.tally.add(name, 1)
		}
	}
	if exit, ok := errors.AsType[*exec.ExitError](process.Wait()); ok && exit.ExitCode() == panicStatus {
		return fmt.Errorf("%v crashed, or was refused as wrong usage", args)
	}
	return nil
}
