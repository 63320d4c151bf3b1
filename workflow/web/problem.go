package web

import (
	"errors"
	"math"
	"net"
	"net/http"
	"strconv"

	"github.com/rowstep/rowstep/internal/intake"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/report/problem"
	"github.com/rowstep/rowstep/internal/wording"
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

// ProblemJSON returns the RFC 9457 document with which the API answers an error of
// package workflow, or nil if the error is not one of that package's kinds.
func ProblemJSON(err error) []byte {
	if p := refusalOf(err); p != nil {
		return p.JSON()
	}
	return nil
}

func refusalOf(err error) *problem.Document {
	for _, refusal := range refusals {
		if !errors.Is(err, refusal.err) {
			continue
		}
		p := problem.New(refusal.status, "%v", err)
		facts := wording.FactsOf(err)
		p.Code, p.Values = string(facts.Code), facts.Values
		if header, ok := errors.AsType[*intake.HeaderError](err); ok {
			p.Sheets, p.Headers = header.Sheets, header.Headers
		}
		if noUndo, ok := errors.AsType[*workflow.NoUndoError](err); ok {
			p.Steps = noUndo.Steps
		}
		return p
	}
	return nil
}

// explain turns an error into a problem. The text of one that is not the
// caller's fault may name the server's addresses, so it goes to the log instead.
func (req *request) explain(err error) *problem.Document {
	if p, ok := errors.AsType[*problem.Document](err); ok {
		return p
	}
	if p := refusalOf(err); p != nil {
		return p
	}
	req.log(err)
	if halt, ok := errors.AsType[*plan.Halt](err); ok {
		if halt.After > 0 {
			req.w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(halt.After.Seconds()))))
		}
		return problem.New(http.StatusServiceUnavailable,
			"the rows cannot be checked at the moment, and nothing was imported; try again shortly")
	}
	if _, ok := errors.AsType[*net.OpError](err); ok {
		return storeDown()
	}
	return problem.New(http.StatusInternalServerError, "the request failed on the server, whose log says why")
}

func storeDown() *problem.Document {
	return problem.New(http.StatusServiceUnavailable, "the store of imports does not answer; try again shortly")
}

func (req *request) log(err error) {
	if req.ctx.Err() == nil { // else the caller has left, and that is the cause
		req.opts.Logger.ErrorContext(req.ctx, "request failed", "method", req.r.Method, "path", req.r.URL.Path, "error", err)
	}
}

func (req *request) fail(err error) {
	p := req.explain(err)
	if req.isBrowser() {
		if err := render(req, p.Status, "problem", p); err == nil {
			return
		}
	}
	p.Send(req.w)
}
