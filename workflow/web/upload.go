package web

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/rowstep/rowstep/internal/report/problem"
	"github.com/rowstep/rowstep/workflow"
)

// The job formats that Enable-Job-Version chooses between.
const bareJobs, versionedJobs = 0, 1

// uploadFields are the parts of an upload besides "file".
var uploadFields = []string{
	"importer", "sheet", "header_row", "no_header", "delimiter", "encoding", "decimal", "date_order", "timezone",
	"map", "set", "only", "tenant", "param", "meta", "max_errors",
}

// submitOptions gathers what the form, the headers and the handler say of an upload.
func (req *request) submitOptions(u *upload) (opts workflow.SubmitOptions, err error) {
	f := &u.fields
	opts = workflow.SubmitOptions{
		File: u.name,
		Read: workflow.ReadOptions{
			Sheet: f.Get("sheet"), HeaderRow: f.number("header_row"), NoHeader: f.boolean("no_header"),
			Delimiter: f.Get("delimiter"), Encoding: f.Get("encoding"),
			Decimal: f.Get("decimal"), DateOrder: f.Get("date_order"), Timezone: f.Get("timezone"),
			// A header may contain "=", and a column's name cannot.
			Map: f.pairs("map", strings.LastIndex), Set: f.pairs("set", strings.Index), Only: f.list("only"),
		},
		Params: f.pairs("param", strings.Index), Meta: f.pairs("meta", strings.Index),
		MaxErrors: f.Get("max_errors"), Key: req.r.Header.Get("Idempotency-Key"), Retention: req.opts.Retention,
	}
	if f.err != nil {
		return opts, f.err
	}
	if opts.JobVersion, err = req.jobVersion(); err != nil {
		return opts, err
	}
	opts.Tenant, err = req.tenantNamed(f.Get("tenant"))
	return opts, err
}

func (req *request) jobVersion() (*int, error) {
	switch value := req.r.Header.Get("Enable-Job-Version"); strings.ToLower(value) {
	case "":
		return req.opts.JobVersion, nil
	case "yes":
		return new(versionedJobs), nil
	case "no":
		return new(bareJobs), nil
	default:
		return nil, problem.New(http.StatusBadRequest, "Enable-Job-Version: %q is not yes or no", value)
	}
}

func (req *request) submit(u *upload) (*workflow.Status, error) {
	imp, err := req.findImporter(u.fields.Get("importer"), http.StatusBadRequest)
	if err != nil {
		return nil, err
	}
	opts, err := req.submitOptions(u)
	if err != nil {
		return nil, err
	}
	ctx := req.joinTrace(&opts)
	status, err := req.client.Submit(ctx, imp, u.content(), opts)
	if errors.Is(err, workflow.ErrInvalidOption) && opts.TraceID != "" {
		// Proxies add that header, so one that cannot be read must not cost the upload.
		opts.TraceID = ""
		return req.client.Submit(ctx, imp, u.content(), opts)
	}
	return status, err
}

// joinTrace picks the upload's trace: that of the service's own middleware, else
// of traceparent, else of X-Amzn-Trace-Id, which is kept as metadata in any case.
func (req *request) joinTrace(opts *workflow.SubmitOptions) context.Context {
	ctx := req.ctx
	if !trace.SpanContextFromContext(ctx).IsValid() {
		ctx = propagation.TraceContext{}.Extract(ctx, propagation.HeaderCarrier(req.r.Header))
	}
	if amazon := req.r.Header.Get("X-Amzn-Trace-Id"); !trace.SpanContextFromContext(ctx).IsValid() {
		opts.TraceID = amazon
	} else if amazon != "" {
		opts.Meta["aws_trace_id"] = amazon
	}
	return ctx
}

func createImport(req *request) error {
	t := req.beginTransfer()
	defer t.end()
	return req.receive(t, func(u *upload) error {
		if u.fields.allow(uploadFields); u.fields.err != nil {
			return u.fields.err
		}
		status, err := req.submit(u)
		if err != nil {
			return err
		}
		req.w.Header().Set("Location", "imports/"+status.ID)
		return sendJSON(req, http.StatusAccepted, status)
	})
}
