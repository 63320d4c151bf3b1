package web

import (
	"cmp"
	"io"
	"iter"
	"net/http"
	"path"
	"strconv"
	"strings"

	"github.com/rowstep/rowstep/workflow"
)

var states = []workflow.State{
	workflow.Queued, workflow.Running, workflow.Paused, workflow.Completed,
	workflow.Failed, workflow.Canceled, workflow.Reverting, workflow.Reverted, workflow.Unreadable,
}

var rowStates = []workflow.RowState{
	workflow.RowSucceeded, workflow.RowFailed, workflow.RowBlocked,
	workflow.RowDead, workflow.RowReverted, workflow.RowPending, workflow.RowExcluded,
}

// In every list, Next is the query for the next page, if there is one.
type (
	importList struct {
		Imports []*workflow.Status `json:"imports"`
		Next    string             `json:"next,omitempty"`
	}
	rowList struct {
		Rows []workflow.Row `json:"rows"`
		Next string         `json:"next,omitempty"`
	}
	failureList struct {
		Failures []workflow.FailureGroup `json:"failures"`
	}
)

// answer makes an API route of a function that the pages share.
func answer[T any](find func(*request) (T, error)) func(*request) error {
	return func(req *request) error {
		result, err := find(req)
		if err != nil {
			return err
		}
		return sendJSON(req, http.StatusOK, result)
	}
}

func getImport(req *request) error { return sendJSON(req, http.StatusOK, req.status) }

func findImports(req *request) (list importList, err error) {
	p := &req.params
	limit := p.limit()
	opts := workflow.ListOptions{
		Importer: p.Get("importer"), State: oneOf(p, "state", p.Get("state"), states),
		Query: strings.TrimSpace(p.Get("q")), Problems: p.boolean("problems"), Since: p.moment("since"),
		Params: p.pairs("param", strings.Index), Before: p.Get("before"), Limit: limit + 1,
	}
	opts.Tenant, err = req.tenantNamed(p.Get("tenant"))
	if err != nil || p.err != nil {
		return list, cmp.Or(err, p.err)
	}
	imports, more, err := take(req.viewableImports(opts), 0, limit)
	if more {
		list.Next = req.with("before", imports[limit-1].ID)
	}
	list.Imports = imports
	return list, err
}

// viewableImports yields the imports that the caller may see, asking for opts.Limit at a time.
func (req *request) viewableImports(opts workflow.ListOptions) iter.Seq2[*workflow.Status, error] {
	return func(yield func(*workflow.Status, error) bool) {
		for {
			found, err := req.client.List(req.ctx, opts)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, status := range found {
				if req.may(accessTo(status, View)) && !yield(status, nil) {
					return
				}
			}
			if len(found) < opts.Limit {
				return
			}
			opts.Before = found[len(found)-1].ID
		}
	}
}

func findRows(req *request) (list rowList, err error) {
	p := &req.params
	limit := p.limit()
	opts := workflow.RowsOptions{
		After: p.number("after"), Query: strings.TrimSpace(p.Get("q")), Warned: p.boolean("warned"),
	}
	for _, state := range p.list("state") {
		opts.States = append(opts.States, oneOf(p, "state", state, rowStates))
	}
	if p.err != nil {
		return list, p.err
	}
	rows, more, err := take(req.client.Rows(req.ctx, req.status.ID, opts), 0, limit)
	if more {
		list.Next = req.with("after", strconv.Itoa(rows[limit-1].Number))
	}
	list.Rows = rows
	return list, err
}

func findHistory(req *request) (*workflow.RowHistory, error) {
	row := req.params.parseNumber("row", req.r.PathValue("row"), 1)
	if req.params.err != nil {
		return nil, req.params.err
	}
	return req.client.History(req.ctx, req.status.ID, row)
}

func findFailures(req *request) (failureList, error) {
	groups, err := req.failuresOf(req.status)
	return failureList{orEmpty(groups)}, err
}

func getResults(req *request) error {
	p := &req.params
	format := p.format(workflow.XLSX, workflow.CSV, workflow.JSONL)
	opts := workflow.ResultsOptions{Format: format, Failed: p.boolean("failed")}
	if p.err != nil {
		return p.err
	}
	if req.isBrowser() {
		opts.SpellOption = spellOption
	}
	contents := "results"
	if opts.Failed {
		contents = "failed"
	}
	name := cmp.Or(stem(req.status.File), req.status.Importer) + "-" + contents + "-" + req.status.ID
	return req.download(name, format, func(w io.Writer) error {
		return req.client.WriteResults(req.ctx, req.status.ID, w, opts)
	})
}

// stem returns a file's name without its directory and its extension, which may be ".csv.gz".
func stem(file string) string {
	name := strings.TrimSuffix(file[strings.LastIndexAny(file, `/\`)+1:], ".gz")
	return strings.TrimSuffix(name, path.Ext(name))
}

// format reads the parameter of that name; the first choice is the default.
func (p *params) format(choices ...workflow.Format) workflow.Format {
	return cmp.Or(oneOf(p, "format", p.Get("format"), choices), choices[0])
}

// take returns up to limit values after the first skip, and whether more follow.
func take[T any](values iter.Seq2[T, error], skip, limit int) (taken []T, more bool, err error) {
	taken = []T{}
	for value, err := range values {
		switch {
		case err != nil:
			return nil, false, err
		case skip > 0:
			skip--
		case len(taken) == limit:
			return taken, true, nil
		default:
			taken = append(taken, value)
		}
	}
	return taken, false, nil
}

// orEmpty keeps a list from being null in JSON.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
