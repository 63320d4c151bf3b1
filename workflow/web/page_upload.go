package web

import (
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/intake"
	"github.com/rowstep/rowstep/workflow"
)

type uploadPage struct {
	Importer importerInfo
	Limit    int64
	Fields   url.Values

	// The rest is the preview of a file, as far as it could be read.
	Sheets   []string
	Mapping  []mappedHeader
	Missing  []string // titles of required columns
	Report   *workflow.Report
	Failures []workflow.FailureGroup
	Table    table
}

const rowsPreviewed = 8

func showUpload(req *request) error {
	name := req.params.Get("importer")
	if name == "" && len(req.importers) != 1 {
		list, _ := findImporters(req)
		return render(req, http.StatusOK, "importers", list)
	}
	if name == "" {
		name = req.importerNames()[0]
	}
	imp, err := req.findImporter(name, http.StatusNotFound)
	if err != nil {
		return err
	}
	return render(req, http.StatusOK, "upload", uploadPage{Importer: describe(imp), Limit: req.opts.MaxUploadBytes})
}

// checkOrStart answers the upload form. That a file is not ready is an ordinary
// result of checking it, and has the status 200.
func checkOrStart(req *request) error {
	t := req.beginTransfer()
	defer t.end()
	return req.receive(t, func(u *upload) error {
		imp, err := req.findImporter(u.fields.Get("importer"), http.StatusBadRequest)
		if err != nil {
			return err
		}
		for _, name := range []string{"set", "param"} { // text areas
			u.fields.Values[name] = strings.FieldsFunc(u.fields.Get(name), func(r rune) bool { return r == '\r' || r == '\n' })
		}
		if u.fields.Get("action") == "start" {
			status, err := req.submit(u)
			if err == nil {
				redirect(req.w, http.StatusSeeOther, "imports/"+status.ID)
				return nil
			}
			req.refusal = req.explain(err)
		}
		page := &uploadPage{Importer: describe(imp), Limit: req.opts.MaxUploadBytes, Fields: u.fields.Values}
		if err := req.preview(page, imp, u); err != nil {
			req.refusal = req.explain(err)
		}
		return render(req, http.StatusOK, "upload", page)
	})
}

func (req *request) preview(page *uploadPage, imp *importer.Importer, u *upload) error {
	opts, err := req.submitOptions(u)
	if err != nil {
		return err
	}
	report, err := workflow.Check(req.ctx, imp, u.content(),
		workflow.CheckOptions{File: opts.File, Read: opts.Read, Tenant: opts.Tenant, Params: opts.Params})
	if refused, ok := errors.AsType[*intake.HeaderError](err); ok {
		page.mapRefused(refused, opts.Read)
	}
	if err != nil {
		return err
	}
	defer report.Close()
	page.mapHeaders(report.Headers, opts.Read)
	failures, err := report.Failures()
	if err != nil {
		return err
	}
	rows, _, err := take(report.Results(workflow.RowsOptions{}), 0, rowsPreviewed)
	if err != nil {
		return err
	}
	page.Report, page.Failures = report, failures[:min(len(failures), causesShown)]
	page.Table = req.newTable(imp.Name(), rows)
	return nil
}
