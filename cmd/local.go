package cmd

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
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
	plans := map[string]*plan.Plan{}
	origins := map[string]localstore.Origin{}
	for _, imp := range importers {
		p := plan.Of(imp)
		plans[p.Name] = p
		origins[p.Name] = localstore.Origin{
			Path: a.loaded[imp], Dir: dir, Steps: stepDigests(p), Targets: targets(p), Served: served,
		}
	}
	s.folder.Origin = func(name string) localstore.Origin { return origins[name] }
	s.folder.Admit = func(ctx context.Context, id string) error {
		status, err := s.Status(ctx, id)
		if err != nil {
			return err
		}
		if plans[status.Importer] == nil {
			return refusef("this process does not have the importer %q; go on with import %s from the command line",
				status.Importer, id)
		}
		return s.verify(ctx, status, plans[status.Importer])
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

func targets(p *plan.Plan) []string {
	var all []string
	for _, db := range p.Databases {
		if target := db.Target(); target != "" {
			all = append(all, target)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// verify refuses an importer that would not go on with an import as it began.
func (s *store) verify(ctx context.Context, status *workflow.Status, p *plan.Plan) error {
	origin, err := s.folder.OriginOf(status.ID)
	if err != nil {
		return err
	}
	if change := stepChange(status, origin, p); change != "" {
		return refusef("the steps of %s have changed since import %s: %s; nothing was done. "+
			"Put them back as they were to go on", p.Name, status.ID, change)
	}
	if now := targets(p); origin.Steps != nil && !slices.Equal(now, origin.Targets) {
		return refusef("import %s wrote to another database: to %s, but the importer now has %s; nothing was done",
			status.ID, describeTargets(origin.Targets), describeTargets(now))
	}
	return verifyLedger(ctx, status, p, s.folder)
}

func describeTargets(targets []string) string {
	if len(targets) == 0 {
		return "none"
	}
	return strings.Join(targets, " and ")
}

// stepChange says how an importer's steps differ from an import's, or is "". A step that
// has stopped the import before any row passed it may be mended.
func stepChange(status *workflow.Status, origin localstore.Origin, p *plan.Plan) string {
	var then, now []string
	for _, step := range status.Steps {
		then = append(then, step.Name)
	}
	for _, step := range p.Steps {
		now = append(now, step.Name)
	}
	if !slices.Equal(then, now) {
		return fmt.Sprintf("they were %s, and are now %s", strings.Join(then, ", "), strings.Join(now, ", "))
	}
	digests := stepDigests(p)
	for i, digest := range origin.Steps {
		mendable := status.State == workflow.Paused && !status.Interrupted && status.Reason != "" &&
			status.Steps[i].State != workflow.StepCompleted
		if digest != digests[i] && !mendable {
			return fmt.Sprintf("%s does something else", now[i])
		}
	}
	return ""
}

// verifyLedger refuses a database that has the right name, but not what the import wrote:
// one that was made anew, or restored from an older backup.
func verifyLedger(ctx context.Context, status *workflow.Status, p *plan.Plan, folder *localstore.Store) error {
	hasLedger := func(step *plan.Step) bool { return step.Purge != nil }
	allInLedger := !slices.ContainsFunc(p.Steps, func(step *plan.Step) bool { return !hasLedger(step) })
	wrote := status.Created+status.Updated > 0 || allInLedger && status.Unchanged == 0
	if status.Applied == 0 || !wrote || len(p.Databases) == 0 || !slices.ContainsFunc(p.Steps, hasLedger) {
		return nil
	}
	identity, err := folder.IdentityOf(ctx, status.ID)
	if err != nil {
		return err
	}
	for _, db := range p.Databases {
		recorded, err := db.Recorded(ctx, &plan.Import{Plan: p, ID: status.ID, Identity: identity})
		if err != nil {
			return refusef("cannot tell whether the database is the one that import %s wrote to: %w", status.ID, err)
		}
		if recorded {
			return nil
		}
	}
	return refusef("the database has no record of import %s: it is not the one that was written to, "+
		"or its ledger has been pruned; nothing was done", status.ID)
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
	origin, err := s.folder.OriginOf(id)
	if err != nil || !slices.Equal(origin.Targets, targets(plan.Of(imp))) {
		return
	}
	ctx, cancel := forChores(ctx)
	defer cancel()
	_, err = s.Work(ctx, imp, id, workflow.WorkOptions{Worker: workflow.WorkerOptions{Logger: a.log}})
	if err != nil && !errors.Is(err, workflow.ErrNotFound) {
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
