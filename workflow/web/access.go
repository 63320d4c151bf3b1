package web

import (
	"maps"
	"net/http"
	"slices"

	"github.com/rowstep/rowstep/internal/report/problem"
	"github.com/rowstep/rowstep/workflow"
)

// An Action is something that a caller may ask for.
type Action string

// The actions. Whoever does anything to an importer or an import must be allowed to view it too.
const (
	View        Action = "view"         // an importer's columns and template; an import's status, rows and results
	ViewWorkers Action = "view_workers" // has neither importer nor import

	Upload Action = "upload"  // also the check of a file before its start
	DryRun Action = "dry_run" // shows stored values that the file would change

	Pause   Action = Action(workflow.ActionPause)
	Resume  Action = Action(workflow.ActionResume)
	Cancel  Action = Action(workflow.ActionCancel)
	Retry   Action = Action(workflow.ActionRetry)
	Revert  Action = Action(workflow.ActionRevert)
	Requeue Action = Action(workflow.ActionRequeue) // dead letters
	Drop    Action = Action(workflow.ActionDrop)    // dead letters
	Delete  Action = Action(workflow.ActionDelete)
)

// Access is what [Options.Authorize] is asked about.
type Access struct {
	Action   Action
	Importer string
	Import   *workflow.Status // nil if the action is on the importer
}

func accessTo(status *workflow.Status, action Action) Access {
	return Access{Action: action, Importer: status.Importer, Import: status}
}

func (req *request) authorize(access Access) error {
	if req.opts.Authorize == nil {
		return nil
	}
	if err := req.opts.Authorize(req.r, access); err != nil {
		return forbidden(err)
	}
	return nil
}

func (req *request) may(access Access) bool { return req.authorize(access) == nil }

func forbidden(err error) error { return problem.New(http.StatusForbidden, "%v", err) }

// importerNames returns those that the caller may view.
func (req *request) importerNames() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(req.importers)), func(name string) bool {
		return !req.may(Access{Action: View, Importer: name})
	})
}

// buttons says, by an action's name, whether both the import's state and the host allow it.
type buttons map[string]bool

func (req *request) buttonsFor(status *workflow.Status) buttons {
	offered := buttons{}
	for _, action := range status.Actions {
		offered[string(action)] = req.may(accessTo(status, Action(action)))
	}
	// A revert without any undo could only be forced, and would then do nothing.
	if !slices.ContainsFunc(status.Steps, func(step workflow.StepStatus) bool { return step.HasUndo }) {
		delete(offered, string(Revert))
	}
	if req.isUnserved(status) {
		for _, action := range []Action{Resume, Retry, Revert, Requeue} {
			delete(offered, string(action))
		}
	}
	return offered
}

// isUnserved reports whether neither this handler nor any worker has the import's importer,
// as for one that the command line has left in a local store.
func (req *request) isUnserved(status *workflow.Status) bool {
	if req.importers[status.Importer] != nil || status.Workers > 0 {
		return false
	}
	workers, err := req.client.Workers(req.ctx)
	return err == nil && !slices.ContainsFunc(workers, func(w workflow.WorkerInfo) bool {
		return w.Import == "" && slices.Contains(w.Importers, status.Importer)
	})
}
