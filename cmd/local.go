package cmd

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/localstore"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/workflow"
)

// This file has what the commands do only on the local store, where there are no
// workers: they note where an import's importer is, and find it again.

// choresTimeout is how long a database or a listener that is away may hold up a command.
const choresTimeout = 10 * time.Second

// forChores ends after choresTimeout, but has no deadline: that would cancel an
// import which somebody has just resumed.
func forChores(command context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(command))
	context.AfterFunc(command, cancel)
	time.AfterFunc(choresTimeout, cancel)
	return ctx, cancel
}

// refusal is a workflow.ErrConflict with words of its own.
type refusal struct{ error }

func (refusal) Is(target error) bool { return target == workflow.ErrConflict }

func refusef(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

// workWith tells a local store which importers this process has. It then notes their
// origin with each import, and lets none go on with an importer that has changed.
func (a *app) workWith(s *store, served bool, importers ...*importer.Importer) {
	if s.kind != inFolder {
		return
	}
	dir, _ := os.Getwd() // a folder that has gone is no place to come back to
	byName := map[string]*importer.Importer{}
	for _, imp := range importers {
		byName[imp.Name()] = imp
	}
	s.folder.Origin = func(name string) localstore.Origin {
		imp := byName[name]
		if imp == nil {
			return localstore.Origin{}
		}
		return localstore.Origin{Path: a.loaded[imp], Dir: dir, Steps: stepDigests(plan.Of(imp)), Served: served}
	}
	s.folder.Admit = func(ctx context.Context, id string) error {
		status, err := s.Status(ctx, id)
		if err != nil {
			return err
		}
		if byName[status.Importer] == nil {
			return refusef("this process does not have the importer %q; go on with import %s from the command line",
				status.Importer, id)
		}
		return s.verify(ctx, status, byName[status.Importer])
	}
}

// stepDigests holds no text of the steps, which may have a secret in it.
func stepDigests(p *plan.Plan) []string {
	digests := make([]string, len(p.Steps))
	for i, step := range p.Steps {
		sum := sha256.Sum256([]byte(step.Definition))
		digests[i] = hex.EncodeToString(sum[:12])
	}
	return digests
}

// verify refuses an importer that would not go on with an import as it began. A step
// that has paused the import, and those after it, may have been mended.
func (s *store) verify(ctx context.Context, status *workflow.Status, imp *importer.Importer) error {
	if err := s.CheckImporter(ctx, imp, status.ID); err != nil {
		return fmt.Errorf("%w; nothing was done", err)
	}
	origin, err := s.folder.OriginOf(status.ID)
	if err != nil {
		return err
	}
	pausedByFault := status.State == workflow.Paused && !status.Interrupted && status.Reason != ""
	digests := stepDigests(plan.Of(imp))
	for i, digest := range origin.Steps {
		step := status.Steps[i]
		if digest != digests[i] && (!pausedByFault || step.State == workflow.StepCompleted) {
			return refusef("the steps of %s have changed since import %s: %s does something else; nothing was done. "+
				"Put it back as it was to go on", imp.Name(), status.ID, step.Name)
		}
	}
	return nil
}

// findImporter loads an earlier import's importer, in the folder where its relative paths start.
func (a *app) findImporter(s *store, status *workflow.Status) (*importer.Importer, error) {
	origin, err := s.folder.OriginOf(status.ID)
	if err != nil {
		return nil, err
	}
	if origin.Dir != "" {
		_ = os.Chdir(origin.Dir) // if it has gone and that matters, the database is not the same
	}
	if origin.Path == "" {
		if i := slices.Index(a.importerNames(), status.Importer); i >= 0 {
			return a.registered[i], nil
		}
		return nil, fmt.Errorf("the importer %q of import %s is built into another program; nothing was done",
			status.Importer, status.ID)
	}
	if _, err := os.Stat(origin.Path); errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("the importer of import %s has gone: there is no %s; nothing was done. "+
			"Put it back to go on", status.ID, origin.Path)
	}
	imp, err := a.loadFile(origin.Path)
	if err != nil {
		return nil, fmt.Errorf("%w\nthat is the importer of import %s; nothing was done", err, status.ID)
	}
	if imp.Name() != status.Importer {
		return nil, fmt.Errorf("%s is now the importer %q, and import %s was made by %q; nothing was done",
			origin.Path, imp.Name(), status.ID, status.Importer)
	}
	return imp, nil
}

// finishChores does what an import that is not running still needs of its importer:
// telling listeners, or purging the ledger. What it cannot do waits for a later command.
func (a *app) finishChores(ctx context.Context, s *store, imp *importer.Importer, id string) {
	ctx, cancel := forChores(ctx)
	defer cancel()
	_, err := s.Work(ctx, imp, id, workflow.WorkOptions{Worker: workflow.WorkerOptions{Logger: a.log}})
	if err != nil && !errors.Is(err, workflow.ErrNotFound) && !errors.Is(err, workflow.ErrConflict) {
		a.log.Warn("an earlier import's last chores are left for later", "import", id, "error", err)
	}
}

// takeUpLeftovers deals with what earlier processes left of these importers' imports. A
// server also resumes those that a server was working on.
func (a *app) takeUpLeftovers(ctx context.Context, s *store, serving bool, importers ...*importer.Importer) {
	if s.kind != inFolder {
		return
	}
	ctx, cancel := forChores(ctx)
	defer cancel()
	for _, left := range s.folder.Leftovers() {
		i := slices.IndexFunc(importers, func(imp *importer.Importer) bool { return imp.Name() == left.Importer })
		if i < 0 || ctx.Err() != nil {
			continue
		}
		status, err := s.Status(ctx, left.ID)
		switch {
		case err != nil || !status.Interrupted:
			a.finishChores(ctx, s, importers[i], left.ID)
		case serving && left.Origin.Served:
			if _, err := s.Resume(ctx, left.ID); err != nil {
				a.log.Warn("an interrupted import is not resumed", "import", left.ID, "error", err)
			}
		}
	}
}
