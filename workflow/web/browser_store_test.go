package web_test

import (
	"context"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/workflow"
	"github.com/rowstep/rowstep/workflow/embedded"
	"github.com/rowstep/rowstep/workflow/web"
)

// inFolder is a site on a local store.
func inFolder(t *testing.T, dir string) *site {
	store, err := embedded.OpenFolder(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { store.Close() })
	return newSiteOn(t, store.Client(), web.Options{})
}

// A copy of the folder, made during a call, is what a process leaves that is killed in it.
func TestTheLocalStoresHistoryAndAnImportThatWasCutOff(t *testing.T) {
	dir, crashed := t.TempDir(), t.TempDir()
	var copied sync.Once
	publish := func(_ context.Context, row *importer.Row[product]) error {
		if row.Import().File == "second.csv" {
			copied.Do(func() {
				for os.CopyFS(crashed, os.DirFS(dir)) != nil { // a checkpoint has renamed a file meanwhile
					crashed = t.TempDir()
				}
			})
		}
		return nil
	}
	imp := declare(t, importer.Config[product]{Workflow: []importer.Step[product]{
		{Name: "build", Run: build, Undo: returning(nil)}, {Name: "publish", Run: publish, Undo: returning(nil)},
	}})
	earlier := inFolder(t, dir)
	for _, file := range []string{"first.csv", "second.csv"} {
		opts := workflow.RunOptions{SubmitOptions: workflow.SubmitOptions{File: file}}
		_, err := earlier.client.Run(t.Context(), imp, strings.NewReader("SKU,Name\nA-1,"+file+"\n"), opts)
		earlier.check(err)
	}

	b := openTab(inFolder(t, crashed))
	b.open("/")
	b.sees("#imports tbody tr:last-child", "Completed")
	b.click("#imports a")
	b.sees("#state", "Interrupted")
	b.click("#ask-revert")
	b.sees("#cut-off", "The step publish was cut off")
}
