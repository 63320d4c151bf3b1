//go:build unix

package embedded_test

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/workflow"
)

// testdata/store-v1 never changes. It has two imports of the rows A, B and C: one with the
// key "k" that completed with B rejected, and one that was interrupted in its second step.
func TestAStoreOfFormat1OpensWhole(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata/store-v1")))
	built := make(chan string, 10)
	imp := parts(t, func(_ context.Context, row *importer.Row[part]) error { built <- row.Value.SKU; return nil }, succeed)
	p := open(t, dir)
	work := func(started *workflow.Status, err error) *workflow.Status {
		t.Helper()
		must(t, err)
		status, err := p.Work(t.Context(), imp, started.ID, workflow.WorkOptions{})
		must(t, err)
		return status
	}
	imports := p.list()
	if len(imports) != 2 || !imports[0].Interrupted || imports[1].Succeeded != 2 || imports[1].Failed != 1 {
		t.Fatalf("the store has %+v", imports)
	}
	interrupted, completed := imports[0].ID, imports[1].ID

	var messages []string
	for row, err := range p.Rows(t.Context(), completed, workflow.RowsOptions{}) {
		must(t, err)
		messages = append(messages, row.Message)
	}
	if !slices.Equal(messages, []string{"", "B is not for sale", ""}) {
		t.Errorf("the rows' messages are %q", messages)
	}
	_, err := p.Submit(t.Context(), imp, strings.NewReader("SKU\nZ\n"), workflow.SubmitOptions{Key: "k"})
	if !errors.Is(err, workflow.ErrConflict) {
		t.Errorf("another file with the key gives %v", err)
	}
	if got := work(p.Resume(t.Context(), interrupted)); got.Succeeded != 3 || len(built) != 0 {
		t.Errorf("resumed, with %d rows built again: %+v", len(built), got)
	}
	if got := work(p.Revert(t.Context(), interrupted, workflow.RevertOptions{})); got.Undone != 3 {
		t.Errorf("reverted: %+v", got)
	}
	if got := work(p.Retry(t.Context(), completed, workflow.RetryOptions{})); got.Succeeded != 3 {
		t.Errorf("retried: %+v", got)
	}
}

// testdata/store-v1-page-file never changes. It has a completed import of the rows A, B and C,
// whose page is stored as a large one is.
func TestAPageInItsOwnFileOpens(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata/store-v1-page-file")))
	p := open(t, dir)
	var keys []string
	for row, err := range p.Rows(t.Context(), p.list()[0].ID, workflow.RowsOptions{}) {
		must(t, err)
		keys = append(keys, string(row.Values["sku"]))
	}
	if !slices.Equal(keys, []string{`"A"`, `"B"`, `"C"`}) {
		t.Errorf("the rows have the keys %v", keys)
	}
}
