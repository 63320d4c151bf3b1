package web

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/oklog/ulid/v2"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/report/problem"
	"github.com/rowstep/rowstep/internal/wording/suggest"
	"github.com/rowstep/rowstep/workflow"
)

// A request is one exchange, with what is known of its caller.
type request struct {
	*handler
	w   http.ResponseWriter
	r   *http.Request
	ctx context.Context

	tenant string           // "" if the handler is not scoped
	params params           // the query, and the body of a plain form
	status *workflow.Status // the import that the path names

	refusal *problem.Document // of a form, to show above its page
}

// pageStatus is the HTTP status of a page that may be showing a refusal.
func (req *request) pageStatus() int {
	if req.refusal != nil {
		return req.refusal.Status
	}
	return http.StatusOK
}

func (req *request) isAPI() bool {
	p := req.r.URL.Path
	return p == "/healthz" || p == "/api" || strings.HasPrefix(p, "/api/")
}

// isBrowser reports whether a person reads the answer. Pages link to the API for downloads.
func (req *request) isBrowser() bool {
	return !req.isAPI() || req.r.Header.Get("Sec-Fetch-Dest") == "document"
}

func (req *request) pick(routes []route) (route, error) {
	if len(routes) == 0 {
		return route{}, problem.New(http.StatusNotFound, "there is nothing at %s", req.r.URL.Path)
	}
	var methods []string
	for _, rt := range routes {
		if rt.method == req.r.Method || rt.method == get && req.r.Method == http.MethodHead {
			return rt, nil
		}
		methods = append(methods, rt.method)
	}
	req.w.Header().Set("Allow", strings.Join(methods, ", "))
	return route{}, problem.New(http.StatusMethodNotAllowed, "%s takes %s", req.r.URL.Path, strings.Join(methods, " or "))
}

// admit decides whether the caller may have the route, and fills in the request.
func (req *request) admit(rt route) (err error) {
	if req.origins.Check(req.r) != nil {
		return problem.New(http.StatusForbidden, "a page of another origin may not change imports")
	}
	if rt.public {
		return nil
	}
	if req.opts.Tenant != nil {
		req.tenant = req.opts.Tenant(req.r)
		if req.tenant == "" {
			return problem.New(http.StatusForbidden, "this request belongs to no tenant")
		}
	}
	if err := req.readParams(rt); err != nil {
		return err
	}
	if id := req.r.PathValue("id"); id != "" {
		req.status, err = req.findImport(id)
	}
	return err
}

// findImport is the only way from a caller's ID to an import, which the caller may
// then view. Where callers do not see every import they may not use a prefix, since
// "ambiguous" would tell of the others.
func (req *request) findImport(id string) (*workflow.Status, error) {
	if _, err := ulid.ParseStrict(id); err != nil && (req.tenant != "" || req.opts.Authorize != nil) {
		return nil, problem.New(http.StatusNotFound, "%q is not an import's full ID", id)
	}
	status, err := req.client.Status(req.ctx, id)
	if req.tenant != "" && (errors.Is(err, workflow.ErrNotFound) || err == nil && status.Tenant != req.tenant) {
		return nil, problem.New(http.StatusNotFound, "there is no import %s; it may have expired or been deleted", id)
	}
	if err != nil {
		return nil, err
	}
	return status, req.authorize(accessTo(status, View))
}

// tenantNamed returns the tenant to upload for or to filter by, given the one
// that the caller named, if any.
func (req *request) tenantNamed(name string) (string, error) {
	switch {
	case req.tenant == "":
		return name, nil
	case name != "" && name != req.tenant:
		return "", problem.New(http.StatusForbidden, "this request cannot name another tenant than its own")
	default:
		return req.tenant, nil
	}
}

// findImporter refuses an unknown name with the given HTTP status.
func (req *request) findImporter(name string, status int) (*importer.Importer, error) {
	if imp := req.importers[name]; imp != nil {
		return imp, req.authorize(Access{Action: View, Importer: name})
	}
	names := req.importerNames()
	hint := suggest.Hint(name, names)
	if hint == "" && len(names) > 0 {
		hint = "; choose from " + strings.Join(names, ", ")
	}
	if name == "" {
		return nil, problem.New(status, `the field "importer" is missing%s`, hint)
	}
	return nil, problem.New(status, "there is no importer %q here%s", name, hint)
}

func sendJSON[T any](req *request, status int, body T) error {
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	req.send(status, "application/json", append(data, '\n'))
	return nil
}

func (req *request) send(status int, contentType string, body []byte) {
	req.w.Header().Set("Content-Type", contentType)
	req.w.WriteHeader(status)
	_, _ = req.w.Write(body) // fails only if the caller has left
}
