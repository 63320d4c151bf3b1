package httpstep_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/importer/httpstep"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
)

// api is a server, at ${API}, that remembers what it was sent.
type api struct {
	*httptest.Server
	mu  sync.Mutex
	got []received
}

type received struct {
	method, uri, body string
	header            http.Header
	at                time.Time
}

func serve(t *testing.T, handler http.HandlerFunc) *api {
	a := &api{}
	a.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		a.mu.Lock()
		a.got = append(a.got, received{r.Method, r.RequestURI, string(body), r.Header, time.Now()})
		a.mu.Unlock()
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		if handler != nil {
			handler(w, r)
		}
	}))
	t.Cleanup(a.Close)
	t.Setenv("API", a.URL)
	return a
}

func (a *api) requests() []received {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.got)
}

func (a *api) only(t *testing.T) received {
	t.Helper()
	got := a.requests()
	if len(got) != 1 {
		t.Fatalf("the server got %d requests, want 1: %v", len(got), got)
	}
	return got[0]
}

func answer(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

type config = importer.Config[struct{}]

func products(request httpstep.Request) config {
	return config{
		Name: "products",
		Columns: []importer.Column{
			{Name: "sku", Title: "SKU"},
			{Name: "price", Type: importer.Decimal},
			{Name: "stock", Type: importer.Integer},
			{Name: "active", Type: importer.Boolean},
			{Name: "parts", Type: importer.List, Separator: "|", Element: `(?P<sku>[^*]+)(?:\*(?P<qty>.+))?`},
		},
		Workflow: []importer.Step[struct{}]{{Name: "send", Action: httpstep.Do(nil, request)}},
	}
}

// cells is a row. The columns that a record's first row lacks are absent from the file.
type cells map[string]string

// newItem returns an item of one record, for the first step.
func newItem(t *testing.T, c config, rows ...cells) *plan.Item {
	t.Helper()
	imp, err := importer.New(c)
	if err != nil {
		t.Fatal(err)
	}
	p := plan.Of(imp)
	layout, r := p.Layout(), &record.Record{Rows: make([]record.Row, len(rows))}
	for i, column := range p.Columns {
		_, layout.Columns[i].Present = rows[0][column.Name]
		for j, row := range rows {
			value, _ := column.Literal(row[column.Name])
			r.Rows[j] = record.Row{Number: j + 2, Values: append(r.Rows[j].Values, value)}
		}
	}
	it := &plan.Item{Import: &plan.Import{Plan: p, Identity: "import-1"}, Step: p.Steps[0], Attempt: 1}
	it.Calls = []plan.Call{{Item: it, Record: r}}
	if err := it.Import.Bind(layout); err != nil {
		t.Fatal(err)
	}
	return it
}

// work runs an item, and returns its record's outcome, or the halt.
func work(ctx context.Context, it *plan.Item) (outcome.Outcome, error) {
	it.Outcomes = make([]outcome.Outcome, 1)
	run := it.Step.Run
	if it.Undo {
		run = it.Step.Undo
	}
	err := run(ctx, it)
	return it.Outcomes[0], err
}

func send(t *testing.T, request httpstep.Request, rows ...cells) (outcome.Outcome, error) {
	t.Helper()
	return work(t.Context(), newItem(t, products(request), rows...))
}

// expect returns a check of what work returns.
func expect(t *testing.T, state outcome.State, message string) func(outcome.Outcome, error) outcome.Outcome {
	return func(o outcome.Outcome, err error) outcome.Outcome {
		t.Helper()
		if err != nil || o.State != state || !strings.Contains(o.Message, message) {
			t.Errorf("got %+v, %v; want state %d with %q", o, err, state, message)
		}
		return o
	}
}

func expectHalt(t *testing.T, kind plan.HaltKind, message string) func(outcome.Outcome, error) *plan.Halt {
	return func(o outcome.Outcome, err error) *plan.Halt {
		t.Helper()
		halt, ok := err.(*plan.Halt) //nolint:errorlint // nothing may wrap it in more text
		if !ok || halt.Kind != kind || o.State != outcome.None || !strings.Contains(err.Error(), message) {
			t.Fatalf("got %+v, %v; want halt %d with %q", o, err, kind, message)
		}
		return halt
	}
}
