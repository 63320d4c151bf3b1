package web

import (
	"cmp"
	"net/http"

	"github.com/rowstep/rowstep/internal/report/problem"
	"github.com/rowstep/rowstep/workflow"
)

// act does an action to the request's import, and returns its new status, if it still has one.
func (req *request) act(action Action) (*workflow.Status, error) {
	p := &req.params
	retry := workflow.RetryOptions{MaxErrors: p.Get("max_errors"), AllowMissing: p.number("allow_missing")}
	revert := workflow.RevertOptions{Force: p.boolean("force"), Cascade: p.boolean("cascade")}
	rows := p.rows()
	if err := cmp.Or(req.authorize(accessTo(req.status, action)), p.err); err != nil {
		return nil, err
	}
	ctx, client, id := req.ctx, req.client, req.status.ID
	switch action {
	case Pause:
		return client.Pause(ctx, id)
	case Resume:
		return client.Resume(ctx, id)
	case Cancel:
		return client.Cancel(ctx, id)
	case Retry:
		return client.Retry(ctx, id, retry)
	case Revert:
		return client.Revert(ctx, id, revert)
	case Requeue:
		return client.RequeueDead(ctx, id, rows...)
	case Drop:
		return client.DropDead(ctx, id, rows...)
	case Delete:
		return nil, client.Delete(ctx, id)
	}
	return nil, problem.New(http.StatusBadRequest, "there is no action %q", action)
}

// control makes an API route of an action.
func control(action Action) func(*request) error {
	return answer(func(req *request) (*workflow.Status, error) { return req.act(action) })
}

func answerDelete(req *request) error {
	if _, err := req.act(Delete); err != nil {
		return err
	}
	req.w.WriteHeader(http.StatusNoContent)
	return nil
}

// press does what a page's button says, then sends the browser on to location.
// If that is refused, it shows the page again with the reason.
func (req *request) press(location string, show func(*request) error) error {
	if _, err := req.act(Action(req.params.Get("action"))); err != nil {
		req.refusal = req.explain(err)
		req.params.err = nil
		return show(req)
	}
	redirect(req.w, http.StatusSeeOther, location)
	return nil
}
