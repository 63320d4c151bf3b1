// Package workflowtest runs an importer inside a unit test, on the real engine
// and with no server.
//
//	func TestKits(t *testing.T) {
//		result := workflowtest.Run(t, products, strings.NewReader("SKU,Components\nKIT,BOLT\nBOLT,\n"))
//		if row := result.Row(2); row.State != workflow.RowSucceeded {
//			t.Errorf("the kit is %s: %s", row.State, row.Message)
//		}
//	}
//
// A step that errs is retried with its real back-off. Wrap the test in
// synctest.Test to have that take no time.
package workflowtest

import (
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/workflow"
	"github.com/rowstep/rowstep/workflow/embedded"
)

// Result is an import that has finished, or has paused on a misconfiguration.
// The importer's OnStateChange has been told so.
type Result struct {
	*workflow.Status
	// Results has every row, excluded ones too, in sheet order.
	Results []workflow.Row

	engine *engine
}

// engine is one importer on a store of its own.
type engine struct {
	tb       testing.TB
	importer *importer.Importer
	client   *workflow.Client
}

func newEngine(tb testing.TB, imp *importer.Importer) *engine {
	tb.Helper()
	store, err := embedded.Open()
	check(tb, err)
	tb.Cleanup(func() { _ = store.Close() })
	logger := slog.New(slog.NewTextHandler(tb.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	return &engine{tb, imp, workflow.NewClient(store.Client(), workflow.ClientOptions{Logger: logger})}
}

// Run imports a sheet, with at most one set of options. It ends the test if the
// file is refused; failed rows are for the caller to judge.
func Run(tb testing.TB, imp *importer.Importer, file io.Reader, opts ...workflow.SubmitOptions) *Result {
	tb.Helper()
	e := newEngine(tb, imp)
	return e.result(e.client.Run(tb.Context(), imp, file, workflow.RunOptions{SubmitOptions: atMostOne(tb, opts)}))
}

// RunRows is [Run] for rows as [workflow.Client.SubmitRows] takes them, with values by column name.
func RunRows(tb testing.TB, imp *importer.Importer, rows []map[string]any, opts ...workflow.SubmitOptions) *Result {
	tb.Helper()
	each := func(yield func(map[string]any, error) bool) {
		for _, row := range rows {
			if !yield(row, nil) {
				return
			}
		}
	}
	e := newEngine(tb, imp)
	return e.work(e.client.SubmitRows(tb.Context(), imp, each, atMostOne(tb, opts)))
}

// Refusal returns why the importer refuses a file as a whole. It ends the test if the file is accepted.
func Refusal(tb testing.TB, imp *importer.Importer, file io.Reader, opts ...workflow.SubmitOptions) workflow.Problem {
	tb.Helper()
	_, err := newEngine(tb, imp).client.Submit(tb.Context(), imp, file, atMostOne(tb, opts))
	if err == nil {
		tb.Fatal("the file was not refused")
	}
	return workflow.ProblemOf(err)
}

func atMostOne(tb testing.TB, opts []workflow.SubmitOptions) workflow.SubmitOptions {
	tb.Helper()
	if len(opts) > 1 {
		tb.Fatal("workflowtest takes at most one SubmitOptions")
	}
	return append(opts, workflow.SubmitOptions{})[0]
}

// RunFile is [Run] for the file at path.
func RunFile(tb testing.TB, imp *importer.Importer, path string) *Result {
	tb.Helper()
	file, err := os.Open(path)
	check(tb, err)
	defer file.Close()
	return Run(tb, imp, file, workflow.SubmitOptions{File: filepath.Base(path)})
}

// Row returns the row with that number in the spreadsheet, where the header is
// usually row 1. It ends the test if there is none.
func (r *Result) Row(number int) workflow.Row {
	r.engine.tb.Helper()
	for _, row := range r.Results {
		if row.Number == number {
			return row
		}
	}
	r.engine.tb.Fatalf("the import has no row %d", number)
	return workflow.Row{}
}

// Retry runs the rows that did not succeed again, and returns the import as it is then.
func (r *Result) Retry() *Result {
	e := r.engine
	e.tb.Helper()
	return e.work(e.client.Retry(e.tb.Context(), r.ID, workflow.RetryOptions{}))
}

// Revert runs the steps' undo, passing over steps that have none, and returns the
// import as it is then.
func (r *Result) Revert() *Result {
	e := r.engine
	e.tb.Helper()
	return e.work(e.client.Revert(e.tb.Context(), r.ID, workflow.RevertOptions{Force: true}))
}

// work takes the answer of a call that started a pass, and works that pass to its end.
func (e *engine) work(started *workflow.Status, err error) *Result {
	e.tb.Helper()
	check(e.tb, err)
	return e.result(e.client.Work(e.tb.Context(), e.importer, started.ID, workflow.WorkOptions{}))
}

func (e *engine) result(status *workflow.Status, err error) *Result {
	e.tb.Helper()
	check(e.tb, err)
	r := &Result{Status: status, engine: e}
	for row, err := range e.client.Rows(e.tb.Context(), status.ID, workflow.RowsOptions{}) {
		check(e.tb, err)
		r.Results = append(r.Results, row)
	}
	return r
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
