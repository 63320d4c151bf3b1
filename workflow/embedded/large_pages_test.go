//go:build unix

package embedded_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/localstore"
	"github.com/rowstep/rowstep/workflow"
)

// longKeys returns keys that no compression makes short: a large page of them, and a small one.
func longKeys() (keys []string, sheet string) {
	random := rand.NewChaCha8([32]byte{})
	for range 1100 {
		noise := make([]byte, 300)
		_, _ = random.Read(noise)
		keys = append(keys, fmt.Sprintf("k%x", noise))
	}
	return keys, "SKU\n" + strings.Join(keys, "\n") + "\n"
}

func TestLargePagesWaitInFilesOfTheirOwn(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	keys, sheet := longKeys()
	var seen sync.Map
	note := func(_ context.Context, row *importer.Row[part]) error {
		seen.Store(row.Value.SKU, true)
		return nil
	}
	imp, options := parts(t, note, succeed), workflow.SubmitOptions{Key: "k"}
	first := open(t, dir)
	var id string
	for range 2 { // the second upload is dropped for the first
		status, err := first.Submit(t.Context(), imp, strings.NewReader(sheet), options)
		must(t, err)
		id = status.ID
	}
	pages, _ := filepath.Glob(filepath.Join(dir, "imports", "*", "page-*"))
	if len(pages) != 1 || pages[0] != filepath.Join(dir, "imports", id, "page-0") {
		t.Fatalf("the pages in files are %v", pages)
	}
	must(t, first.store.Close())

	second := open(t, dir)
	_, err := second.Resume(t.Context(), id)
	must(t, err)
	_, err = second.Work(t.Context(), imp, id, workflow.WorkOptions{})
	must(t, err)
	for i, key := range keys {
		if _, ok := seen.Load(key); !ok {
			t.Fatalf("the step did not get row %d", i+2)
		}
	}

	must(t, os.Remove(pages[0]))
	_, err = second.Revert(t.Context(), id, workflow.RevertOptions{})
	must(t, err)
	status, err := second.Work(t.Context(), imp, id, workflow.WorkOptions{})
	if err != nil || status.State != workflow.Paused || !strings.Contains(status.Reason, "damaged: page-0") {
		t.Errorf("without the page, a revert gives %+v, %v", status, err)
	}
}

func TestThePagesOfAnUploadGoOnlyOnceItHasDied(t *testing.T) {
	t.Parallel()
	dir, crashed := t.TempDir(), t.TempDir()
	uploading, err := localstore.Open(dir)
	must(t, err)
	defer uploading.Close()
	must(t, uploading.Create())
	_, err = uploading.StowPage("01MB25FZWTC84C2059AR5YWHSB", 0, make([]byte, 1<<20))
	must(t, err)
	must(t, os.CopyFS(crashed, os.DirFS(dir)))

	for folder, want := range map[string]int{dir: 1, crashed: 0} {
		if listed := open(t, folder).list(); len(listed) > 0 {
			t.Errorf("an upload is listed: %+v", listed[0])
		}
		if pages, _ := filepath.Glob(filepath.Join(folder, "imports", "*", "page-*")); len(pages) != want {
			t.Errorf("the pages in files are %v, want %d", pages, want)
		}
	}
}
