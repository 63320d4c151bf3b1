package web

import (
	"net/http"

	"github.com/rowstep/rowstep/internal/report/problem"
	"github.com/rowstep/rowstep/workflow"
)

// An action changes the request's import and returns its new status.
type action func(*request) (*workflow.Status, error)

// actions are named as the pages' buttons name them.
var actions = map[string]action{
	"pause": pause, "resume": resume, "cancel": cancelImport, "retry": retry, "revert": revert,
	"requeue": requeueDead, "drop": dropDead,
	"delete": func(req *request) (*workflow.Status, error) { return nil, req.client.Delete(req.ctx, req.status.ID) },
}

func pause(req *request) (*workflow.Status, error) { return req.client.Pause(req.ctx, req.status.ID) }

func resume(req *request) (*workflow.Status, error) { return req.client.Resume(req.ctx, req.status.ID) }

func cancelImport(req *request) (*workflow.Status, error) {
	return req.client.Cancel(req.ctx, req.status.ID)
}

func retry(req *request) (*workflow.Status, error) {
	return req.client.Retry(req.ctx, req.status.ID, workflow.RetryOptions{MaxErrors: req.params.Get("max_errors")})
}

func revert(req *request) (*workflow.Status, error) {
	opts := workflow.RevertOptions{Force: req.params.boolean("force")}
	if req.params.err != nil {
		return nil, req.params.err
	}
	return req.client.Revert(req.ctx, req.status.ID, opts)
}

func requeueDead(req *request) (*workflow.Status, error) {
	rows := req.params.rows()
	if req.params.err != nil {
		return nil, req.params.err
	}
	return req.client.RequeueDead(req.ctx, req.status.ID, rows...)
}

func dropDead(req *request) (*workflow.Status, error) {
	rows := req.params.rows()
	if req.params.err != nil {
		return nil, req.params.err
	}
	return req.client.DropDead(req.ctx, req.status.ID, rows...)
}

func deleteImport(req *request) error {
	if err := req.client.Delete(req.ctx, req.status.ID); err != nil {
		return err
	}
	req.w.WriteHeader(http.StatusNoContent)
	return nil
}

// press does what a page's button says, then sends the browser on to location.
// If the import's state forbids that, it shows the page again with the reason.
func (req *request) press(location string, show func(*request) error) error {
	act := actions[req.params.Get("action")]
	if act == nil {
		return problem.New(http.StatusBadRequest, "there is no action %q", req.params.Get("action"))
	}
	if _, err := act(req); err != nil {
		req.refusal, req.params.err = req.explain(err), nil
		return show(req)
	}
	redirect(req.w, http.StatusSeeOther, location)
	return nil
}
