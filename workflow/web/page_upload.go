package web

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/intake"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/workflow"
)

type uploadPage struct {
	Importer  importerInfo
	Limit     int64
	Fields    url.Values
	Visit     string // see startKey
	CanDryRun bool

	// Action is that of the button which was pressed.
	Action string
	// The rest is the preview of a file, as far as it could be read.
	Sheets   []string
	Mapping  mapping
	Missing  []string // titles of required columns
	YAML     string   // the choices made by hand, as a source of the importer
	Report   *workflow.Report
	Failures []workflow.FailureGroup
	Excluded []workflow.Row // the first
	Table    table
	DryRun   *dryRunResult

	plan      *plan.Plan
	hasTenant bool // the host has chosen it
}

const (
	rowsPreviewed     = 8
	excludedPreviewed = 3
)

func (req *request) newUploadPage(imp *importer.Importer, fields url.Values) *uploadPage {
	page := &uploadPage{
		Importer: describe(imp), Limit: req.opts.MaxUploadBytes, Fields: fields, Action: fields.Get("action"),
		Visit: cmp.Or(fields.Get("visit"), rand.Text()), plan: plan.Of(imp), hasTenant: req.tenant != "",
	}
	page.CanDryRun = slices.ContainsFunc(page.plan.Steps, func(s *plan.Step) bool { return s.DryRun }) &&
		req.may(Access{Action: DryRun, Importer: imp.Name()})
	return page
}

// Ready counts the rows that neither the check nor the dry run has found a fault in.
func (page *uploadPage) Ready() int { return page.Report.Valid - page.StoppedInDryRun() }

// StoppedInDryRun counts the rows that passed the check, but not the dry run.
func (page *uploadPage) StoppedInDryRun() int {
	if page.DryRun == nil {
		return 0
	}
	return max(0, page.DryRun.Unsuccessful()-page.Report.Failed-page.Report.Blocked)
}

// A formField is an option with what the form has for it.
type formField struct {
	option
	Value string
	// OfFile says that it tells how one file is read, and is reset for the next.
	OfFile bool
}

// Options returns the fields that can matter to the importer.
func (page *uploadPage) Options() (fields []formField) {
	p := page.plan
	useless := map[string]bool{
		"source":        len(p.Sources) == 0,
		"allow_missing": !retires(p),
		"param":         !p.AnyParams && len(p.Params) == 0,
		"tenant":        page.hasTenant,
	}
	found := map[string][]string{"source": page.Importer.Sources, "sheet": page.Sheets}
	for i, o := range slices.Concat(fileOptions, importOptions) {
		if useless[o.Name] {
			continue
		}
		field := formField{option: o, Value: strings.Join(page.Fields[o.Name], "\n"), OfFile: i < len(fileOptions)}
		field.Choices = slices.Clone(o.Choices)
		if o.Name == "encoding" && len(p.Sources) > 0 {
			field.Unset = "The source’s, or Unicode"
		}
		for _, name := range found[o.Name] {
			field.Choices = append(field.Choices, choice{Value: name, Label: name})
		}
		if field.Value != "" && !slices.ContainsFunc(field.Choices, func(c choice) bool { return c.Value == field.Value }) {
			field.Choices = append(field.Choices, choice{Value: field.Value, Label: field.Value})
		}
		fields = append(fields, field)
	}
	return fields
}

func showUpload(req *request) error {
	list, _ := findImporters(req)
	list.Importers = slices.DeleteFunc(list.Importers, func(info importerInfo) bool {
		return !req.may(Access{Action: Upload, Importer: info.Name})
	})
	name := req.params.Get("importer")
	if name == "" && len(list.Importers) != 1 {
		return render(req, http.StatusOK, "importers", list)
	}
	if name == "" {
		name = list.Importers[0].Name
	}
	imp, err := req.findImporter(name, http.StatusNotFound)
	if err == nil {
		err = req.authorize(Access{Action: Upload, Importer: name})
	}
	if err != nil {
		return err
	}
	return render(req, http.StatusOK, "upload", req.newUploadPage(imp, nil))
}

// answerUploadForm does what the form's button says. That a file is not ready is
// an ordinary result of checking it, and has the status 200.
func answerUploadForm(req *request) error {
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
		page := req.newUploadPage(imp, u.fields.Values)
		s, err := req.submission(u, Upload)
		if err != nil {
			req.refusal = req.explain(err)
			return render(req, http.StatusOK, "upload", page)
		}
		switch page.Action {
		case "download_problems":
			return req.downloadProblems(s)
		case "download_dry_run":
			return req.downloadDryRun(s)
		case "dry_run":
			err = req.previewDryRun(page, s)
		case "start":
			err = req.start(s)
			if err == nil {
				return nil
			}
		}
		if err := cmp.Or(err, req.preview(page, s)); err != nil {
			req.refusal = req.explain(err)
		}
		return render(req, http.StatusOK, "upload", page)
	})
}

func (req *request) preview(page *uploadPage, s *submission) error {
	err := req.check(s, func(report *workflow.Report) error {
		page.Sheets = report.Sheets
		page.mapHeaders(report.Headers, s.mappingOptions())
		failures, err := report.Failures()
		if err != nil {
			return err
		}
		rows, _, err := take(report.Results(workflow.RowsOptions{}), 0, rowsPreviewed)
		if err != nil {
			return err
		}
		excluded := report.Results(workflow.RowsOptions{States: []workflow.RowState{workflow.RowExcluded}})
		if report.Excluded > 0 {
			if page.Excluded, _, err = take(excluded, 0, excludedPreviewed); err != nil {
				return err
			}
		}
		page.Report = report
		page.Failures = failures[:min(len(failures), causesShown)]
		page.Table = req.newTable(s.importer.Name(), rows)
		page.YAML = sourceYAML(page.plan, report, s.opts.Read)
		return nil
	})
	if refused, ok := errors.AsType[*intake.HeaderError](err); ok {
		page.mapRefused(refused, s.mappingOptions())
	}
	if err != nil && len(page.Mapping.Headers) == 0 && len(s.opts.Read.Map) > 0 {
		req.mapUnchanged(page, s)
	}
	return err
}

// mapUnchanged finds the headers as if the user had chosen no column, so that a
// choice that got the file refused can be taken back.
func (req *request) mapUnchanged(page *uploadPage, s *submission) {
	unmapped := *s
	unmapped.opts.Read.Map = nil
	err := req.check(&unmapped, func(report *workflow.Report) error {
		page.Sheets = report.Sheets
		page.mapHeaders(report.Headers, s.mappingOptions())
		return nil
	})
	if refused, ok := errors.AsType[*intake.HeaderError](err); ok {
		page.mapRefused(refused, s.mappingOptions())
		page.Missing = nil // the user's choices may have supplied them
	}
}

func (req *request) previewDryRun(page *uploadPage, s *submission) error {
	if err := req.authorize(Access{Action: DryRun, Importer: s.importer.Name()}); err != nil {
		return err
	}
	result, err := req.summarizeDryRun(s)
	if err == nil {
		page.DryRun = result
	}
	return err
}

func (req *request) downloadProblems(s *submission) error {
	return req.check(s, func(report *workflow.Report) error {
		return req.download(stem(s.name)+"-problems", workflow.XLSX, func(w io.Writer) error {
			return report.WriteResultsContext(req.ctx, w, workflow.ResultsOptions{Failed: true, SpellOption: spellOption})
		})
	})
}

func (req *request) downloadDryRun(s *submission) error {
	if err := req.authorize(Access{Action: DryRun, Importer: s.importer.Name()}); err != nil {
		return err
	}
	return req.dryRun(s, func(client *workflow.Client, status *workflow.Status) error {
		return req.download(stem(s.name)+"-dry-run", workflow.XLSX, func(w io.Writer) error {
			return client.WriteResults(req.ctx, status.ID, w, workflow.ResultsOptions{SpellOption: spellOption})
		})
	})
}
