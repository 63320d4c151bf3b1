package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/workflow"
)

// Options are a handler's settings. The zero value serves every import to
// whoever reaches the handler.
type Options struct {
	// Tenant, if set, names the tenant of a request. Uploads belong to that
	// tenant, other tenants' imports do not exist for it, IDs must be given in
	// full, and workers are not listed. A request for which it returns "" is
	// refused.
	Tenant func(*http.Request) string
	// Authorize, if set, is asked before a request sees or does anything. Its error
	// refuses the request with the status 403, and is shown to the caller. Lists
	// leave out what it refuses to view, and pages the buttons that it would refuse,
	// so it is asked often and should be quick.
	Authorize func(*http.Request, Access) error
	// Params, if set, gets the parameters that came with an upload, a check or a dry
	// run, and returns those that the importer is to see: it can fix some and drop
	// others. Its error refuses the request as Authorize's does. It may change the map.
	Params func(r *http.Request, importer string, sent map[string]string) (map[string]string, error)

	// MaxUploadBytes limits the size of a file. The default is 256 MiB.
	MaxUploadBytes int64
	// MaxConcurrentUploads is how many files are read at once; the others wait for
	// their turn. The default is 2.
	MaxConcurrentUploads int
	// DryRunTimeout limits a dry run, from when it has its turn. The default is two minutes.
	DryRunTimeout time.Duration
	// JobVersion is the job format of uploads without an Enable-Job-Version
	// header. JobVersion and Retention are those of [workflow.SubmitOptions].
	JobVersion *int
	Retention  time.Duration
	// Logger gets the errors that are not the caller's fault. The default is
	// [slog.Default].
	Logger *slog.Logger
}

const (
	defaultMaxUploadBytes    = 256 << 20
	defaultConcurrentUploads = 2
	defaultDryRunTimeout     = 2 * time.Minute
)

type handler struct {
	client    *workflow.Client
	opts      Options
	importers map[string]*importer.Importer
	mux       *http.ServeMux
	origins   http.CrossOriginProtection

	readers  queue // for reading files
	dryRuns  queue
	failures failureCache

	mu        sync.Mutex
	lifetimes map[*http.Server]context.Context // see serverLifetime
}

// NewHandler returns the API and the pages. It takes uploads for the given
// importers, and shows and controls the imports of any importer on the client's
// store.
func NewHandler(client *workflow.Client, opts Options, importers ...*importer.Importer) (http.Handler, error) {
	version := opts.JobVersion
	switch {
	case client == nil:
		return nil, errors.New("the handler needs a client")
	case opts.MaxUploadBytes < 0:
		return nil, errors.New("the upload limit must not be negative")
	case opts.Retention < 0:
		return nil, errors.New("the retention must not be negative")
	case opts.MaxConcurrentUploads < 0:
		return nil, errors.New("the number of concurrent uploads must not be negative")
	case opts.DryRunTimeout < 0:
		return nil, errors.New("the time limit of a dry run must not be negative")
	case version != nil && *version != bareJobs && *version != versionedJobs:
		return nil, fmt.Errorf("job version %d is not %d or %d", *version, bareJobs, versionedJobs)
	}
	opts.MaxUploadBytes = cmp.Or(opts.MaxUploadBytes, defaultMaxUploadBytes)
	opts.DryRunTimeout = cmp.Or(opts.DryRunTimeout, defaultDryRunTimeout)
	opts.Logger = cmp.Or(opts.Logger, slog.Default())
	h := &handler{
		client: client, opts: opts, mux: http.NewServeMux(),
		importers: map[string]*importer.Importer{}, lifetimes: map[*http.Server]context.Context{},
		readers: make(queue, cmp.Or(opts.MaxConcurrentUploads, defaultConcurrentUploads)), dryRuns: make(queue, 1),
	}
	for _, imp := range importers {
		if h.importers[imp.Name()] != nil {
			return nil, fmt.Errorf("two importers are named %q", imp.Name())
		}
		h.importers[imp.Name()] = imp
	}
	byPath := map[string][]route{"/": nil}
	for _, rt := range slices.Concat(apiRoutes, pageRoutes) {
		byPath[rt.path] = append(byPath[rt.path], rt)
	}
	for pattern, routes := range byPath {
		h.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { h.dispatch(w, r, routes) })
	}
	return h, nil
}

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
	"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", contentPolicy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Referrer-Policy", "same-origin")
	w.Header().Set("Cache-Control", "no-store")

	asked, _, _ := strings.Cut(r.RequestURI, "?")
	if r.URL.Path == "" && !strings.HasSuffix(asked, "/") {
		// Relative links need the slash after the mount prefix.
		redirect(w, http.StatusTemporaryRedirect, "./"+path.Base(asked)+"/")
		return
	}
	if !strings.HasPrefix(r.URL.Path, "/") { // the slash was stripped with the prefix
		r = r.Clone(r.Context())
		r.URL.Path, r.URL.RawPath = "/"+r.URL.Path, ""
	}
	if r.URL.Path != path.Clean(r.URL.Path) {
		h.dispatch(w, r, nil) // the mux would redirect to a path without the prefix
		return
	}
	h.mux.ServeHTTP(w, r)
}

// dispatch answers a request with the one of a path's routes that has its method.
func (h *handler) dispatch(w http.ResponseWriter, r *http.Request, routes []route) {
	req := &request{handler: h, w: w, r: r, ctx: r.Context()}
	rt, err := req.pick(routes)
	if err == nil {
		err = req.admit(rt)
	}
	if err == nil {
		err = rt.serve(req)
	}
	if err != nil {
		req.fail(err)
	}
}

// redirect keeps location relative, which [http.Redirect] does not.
func redirect(w http.ResponseWriter, status int, location string) {
	w.Header().Set("Location", location)
	w.WriteHeader(status)
}
