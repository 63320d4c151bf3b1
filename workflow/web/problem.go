package web

import (
	"errors"
	"net"
	"net/http"

	"github.com/rowstep/rowstep/internal/intake"
	"github.com/rowstep/rowstep/internal/report/problem"
	"github.com/rowstep/rowstep/workflow"
)

var refusals = []struct {
	err    error
	status int
}{
	{workflow.ErrNotFound, http.StatusNotFound},
	{workflow.ErrConflict, http.StatusConflict},
	{workflow.ErrTooLarge, http.StatusRequestEntityTooLarge},
	{workflow.ErrInvalidOption, http.StatusBadRequest},
	{workflow.ErrInvalidFile, http.StatusUnprocessableEntity},
}

// explain turns an error into a problem. The text of one that is not the
// caller's fault may name the server's addresses, so it goes to the log instead.
func (req *request) explain(err error) *problem.Document {
	if p, ok := errors.AsType[*problem.Document](err); ok {
		return p
	}
	for _, refusal := range refusals {
		if !errors.Is(err, refusal.err) {
			continue
		}
		p := problem.New(refusal.status, "%v", err)
		if header, ok := errors.AsType[*intake.HeaderError](err); ok {
			p.Sheets, p.Headers = header.Sheets, header.Headers
		}
		if noUndo, ok := errors.AsType[*workflow.NoUndoError](err); ok {
			p.Steps = noUndo.Steps
		}
		return p
	}
	req.log(err)
	if _, ok := errors.AsType[*net.OpError](err); ok {
		return storeDown()
	}
	return problem.New(http.StatusInternalServerError, "the request failed on the server, whose log says why")
}

func storeDown() *problem.Document {
	return problem.New(http.StatusServiceUnavailable, "Redis does not answer; try again shortly")
}

func (req *request) log(err error) {
	if req.ctx.Err() == nil { // else the caller has left, and that is the cause
		req.opts.Logger.ErrorContext(req.ctx, "request failed", "method", req.r.Method, "path", req.r.URL.Path, "error", err)
	}
}

func (req *request) fail(err error) {
	p := req.explain(err)
	// Pages link to the API for downloads, so a browser may be the caller there too.
	if !req.isAPI() || req.r.Header.Get("Sec-Fetch-Dest") == "document" {
		if err := render(req, p.Status, "problem", p); err == nil {
			return
		}
	}
	p.Send(req.w)
}
