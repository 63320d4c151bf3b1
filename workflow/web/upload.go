package web

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/report/problem"
	"github.com/rowstep/rowstep/workflow"
)

// The job formats that Enable-Job-Version chooses between.
const bareJobs, versionedJobs = 0, 1

// uploadFields are the parts of an upload besides "file".
var uploadFields = append([]string{"importer", "map", "meta", "dry_run"}, optionNames()...)

func readOptions(f *params) workflow.ReadOptions {
	return workflow.ReadOptions{
		Source: f.Get("source"), Sheet: f.Get("sheet"), HeaderRow: f.number("header_row"), NoHeader: f.boolean("no_header"),
		Delimiter: f.Get("delimiter"), Encoding: f.Get("encoding"), Quote: f.Get("quote"), Escape: f.Get("escape"),
		Decimal: f.Get("decimal"), DateOrder: f.Get("date_order"), Timezone: f.Get("timezone"), Century: f.number("century"),
		HiddenRows: f.Get("hidden_rows"), StruckRows: f.Get("struck_rows"),
		AllRows: f.boolean("all_rows"), RaggedLines: f.boolean("ragged_lines"), Again: f.boolean("again"),
		// A header may contain "=", and a column's name cannot.
		Map: f.pairs("map", strings.LastIndex), Set: f.pairs("set", strings.Index), Only: f.list("only"),
	}
}

// A submission is a file that has been received, with what is to be done with it.
type submission struct {
	*upload
	importer *importer.Importer
	opts     workflow.SubmitOptions
}

// submission gathers what the form, the headers and the host say of an upload, if
// the caller may do the action.
func (req *request) submission(u *upload, action Action) (s *submission, err error) {
	f := &u.fields
	s = &submission{upload: u, opts: workflow.SubmitOptions{
		File: u.name, Read: readOptions(f), Params: f.pairs("param", strings.Index), Meta: f.pairs("meta", strings.Index),
		MaxErrors: f.Get("max_errors"), AllowMissing: f.number("allow_missing"),
		Key: req.r.Header.Get("Idempotency-Key"), Retention: req.opts.Retention,
	}}
	if s.importer, err = req.findImporter(f.Get("importer"), http.StatusBadRequest); err != nil {
		return nil, err
	}
	if err := cmp.Or(req.authorize(Access{Action: action, Importer: s.importer.Name()}), f.err); err != nil {
		return nil, err
	}
	if s.opts.JobVersion, err = req.jobVersion(); err != nil {
		return nil, err
	}
	if req.opts.Params != nil {
		if s.opts.Params, err = req.opts.Params(req.r, s.importer.Name(), s.opts.Params); err != nil {
			return nil, forbidden(err)
		}
	}
	s.opts.Tenant, err = req.tenantNamed(f.Get("tenant"))
	return s, err
}

func (req *request) jobVersion() (*int, error) {
	value := req.r.Header.Get("Enable-Job-Version")
	switch strings.ToLower(value) {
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

func (req *request) submit(s *submission) (*workflow.Status, error) {
	leave, err := req.readers.enter(req.ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	ctx := req.joinTrace(&s.opts)
	status, err := req.client.Submit(ctx, s.importer, s.content(), s.opts)
	if errors.Is(err, workflow.ErrInvalidOption) && s.opts.TraceID != "" {
		// Proxies add that header, so one that cannot be read must not cost the upload.
		s.opts.TraceID = ""
		return req.client.Submit(ctx, s.importer, s.content(), s.opts)
	}
	return status, err
}

// check reads a file and calls use, all within the file's turn.
func (req *request) check(s *submission, use func(*workflow.Report) error) error {
	leave, err := req.readers.enter(req.ctx)
	if err != nil {
		return err
	}
	defer leave()
	report, err := workflow.Check(req.ctx, s.importer, s.content(), workflow.CheckOptions{
		File: s.opts.File, Read: s.opts.Read, Tenant: s.opts.Tenant, Params: s.opts.Params, MaxErrors: s.opts.MaxErrors,
	})
	if err != nil {
		return err
	}
	defer report.Close()
	return use(report)
}

// joinTrace picks the upload's trace: that of the service's own middleware, else
// of traceparent, else of X-Amzn-Trace-Id, which is kept as metadata in any case,
// else of the headers that the program's own propagator reads.
func (req *request) joinTrace(opts *workflow.SubmitOptions) context.Context {
	ctx := req.ctx
	if !trace.SpanContextFromContext(ctx).IsValid() {
		ctx = propagation.TraceContext{}.Extract(ctx, propagation.HeaderCarrier(req.r.Header))
	}
	amazon := req.r.Header.Get("X-Amzn-Trace-Id")
	switch joined := trace.SpanContextFromContext(ctx).IsValid(); {
	case amazon != "" && joined:
		opts.Meta["aws_trace_id"] = amazon
	case amazon != "":
		opts.TraceID = amazon
	case !joined:
		ctx = otel.GetTextMapPropagator().Extract(ctx, propagation.HeaderCarrier(req.r.Header))
	}
	return ctx
}

func createImport(req *request) error {
	t := req.beginTransfer()
	defer t.end()
	return req.receive(t, func(u *upload) error {
		u.fields.allow(uploadFields)
		if u.fields.boolean("dry_run") {
			return answerDryRun(req, u)
		}
		if u.fields.err != nil {
			return u.fields.err
		}
		s, err := req.submission(u, Upload)
		if err != nil {
			return err
		}
		status, err := req.submit(s)
		if err != nil {
			return err
		}
		req.w.Header().Set("Location", "imports/"+status.ID)
		return sendJSON(req, http.StatusAccepted, status)
	})
}
