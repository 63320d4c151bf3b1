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
	"context"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/workflow"
	"github.com/rowstep/rowstep/workflow/embedded"
)

// Result is an import that has finished, or has paused on a misconfiguration.
type Result struct {
	*workflow.Status
	// Results has every row, in sheet order.
	Results []workflow.Row

	tb       testing.TB
	importer *importer.Importer
	store    *embedded.Store
	logger   *slog.Logger
}

// Run imports a sheet, with at most one set of options. It ends the test if the
// file is refused; failed rows are for the caller to judge.
func Run(tb testing.TB, imp *importer.Importer, file io.Reader, opts ...workflow.SubmitOptions) *Result {
	tb.Helper()
	if len(opts) > 1 {
		tb.Fatal("workflowtest.Run takes at most one SubmitOptions")
	}
	store, err := embedded.Open()
	check(tb, err)
	tb.Cleanup(func() { _ = store.Close() })
	r := Result{
		tb: tb, importer: imp, store: store,
		logger: slog.New(slog.NewTextHandler(tb.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})),
	}
	status, err := r.client().Run(tb.Context(), imp, file, workflow.RunOptions{SubmitOptions: append(opts, workflow.SubmitOptions{})[0]})
	check(tb, err)
	return r.with(status)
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
	r.tb.Helper()
	for _, row := range r.Results {
		if row.Number == number {
			return row
		}
	}
	r.tb.Fatalf("the import has no row %d", number)
	return workflow.Row{}
}

// Revert runs the steps' undo, passing over steps that have none, and returns the
// import as it is then.
func (r *Result) Revert() *Result {
	r.tb.Helper()
	ctx, stop := context.WithCancel(r.tb.Context())
	var working sync.WaitGroup
	defer working.Wait()
	defer stop()
	worker, err := workflow.NewWorker(r.store.Client(), workflow.WorkerOptions{Logger: r.logger}, r.importer)
	check(r.tb, err)
	status, err := r.client().Revert(ctx, r.ID, workflow.RevertOptions{Force: true})
	check(r.tb, err)
	working.Go(func() { _ = worker.Run(ctx) }) // fails only if started twice
	for status, err = range r.client().Watch(ctx, r.ID) {
		if check(r.tb, err); status.State == workflow.Paused {
			break
		}
	}
	return r.with(status)
}

func (r *Result) client() *workflow.Client {
	return workflow.NewClient(r.store.Client(), workflow.ClientOptions{Logger: r.logger})
}

func (r *Result) with(status *workflow.Status) *Result {
	r.tb.Helper()
	next := *r
	next.Status, next.Results = status, nil
	for row, err := range r.client().Rows(r.tb.Context(), status.ID, workflow.RowsOptions{}) {
		check(r.tb, err)
		next.Results = append(next.Results, row)
	}
	return &next
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
