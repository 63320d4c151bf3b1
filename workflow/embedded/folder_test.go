//go:build unix

package embedded_test

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/workflow"
	"github.com/rowstep/rowstep/workflow/embedded"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func await(t *testing.T, what string, met func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !met(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// A process has a folder open. Its file locks exclude another in the same program too.
type process struct {
	*workflow.Client
	t     *testing.T
	store *embedded.Store
}

func open(t *testing.T, dir string) *process {
	t.Helper()
	store, err := embedded.OpenFolder(dir)
	must(t, err)
	t.Cleanup(func() { _ = store.Close() })
	options := workflow.ClientOptions{Logger: slog.New(slog.DiscardHandler)}
	return &process{workflow.NewClient(store.Client(), options), t, store}
}

func (p *process) run(imp *importer.Importer, sheet string) *workflow.Status {
	p.t.Helper()
	status, err := p.Run(p.t.Context(), imp, strings.NewReader(sheet), workflow.RunOptions{})
	must(p.t, err)
	return status
}

func (p *process) list() []*workflow.Status {
	p.t.Helper()
	imports, err := p.List(p.t.Context(), workflow.ListOptions{})
	must(p.t, err)
	return imports
}

type part struct {
	SKU string `sheet:"SKU,required,key"`
}

type partStep = func(context.Context, *importer.Row[part]) error

func succeed(context.Context, *importer.Row[part]) error { return nil }

func parts(t *testing.T, build, link partStep) *importer.Importer {
	t.Helper()
	imp, err := importer.New(importer.Config[part]{Name: "parts", OneAtATime: new(true), Workflow: []importer.Step[part]{
		{Name: "build", Run: build, Undo: succeed}, {Name: "link", Run: link, Undo: succeed},
	}})
	must(t, err)
	return imp
}

// contents returns the files below dir.
func contents(t *testing.T, dir string) map[string][]byte {
	t.Helper()
	files := map[string][]byte{}
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path], err = os.ReadFile(path)
		}
		return err
	}))
	return files
}

func TestTheSameKeyInTwoProcessesAtOnceIsOneImport(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	var calls atomic.Int32
	imp := parts(t, succeed, func(context.Context, *importer.Row[part]) error { calls.Add(1); return nil })
	statuses := make(chan *workflow.Status)
	for range 3 {
		p := open(t, dir)
		go func() {
			options := workflow.RunOptions{SubmitOptions: workflow.SubmitOptions{Key: "k"}}
			status, err := p.Run(t.Context(), imp, strings.NewReader("SKU\nA\nB\n"), options)
			if err != nil || status.Succeeded != 2 {
				t.Errorf("got %+v, %v", status, err)
			}
			statuses <- status
		}()
	}
	for range 3 {
		<-statuses
	}
	if imports := open(t, dir).list(); len(imports) != 1 || calls.Load() != 2 {
		t.Errorf("%d imports made %d calls", len(imports), calls.Load())
	}
}

func TestProcessesTakeTurns(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	var holding, overtaken atomic.Bool
	release := make(chan struct{})
	imp := parts(t, func(_ context.Context, row *importer.Row[part]) error {
		if row.Value.SKU == "OLD" {
			holding.Store(true)
			<-release
			holding.Store(false)
		} else if holding.Load() {
			overtaken.Store(true)
		}
		return nil
	}, succeed)
	older, newer, onlooker := open(t, dir), open(t, dir), open(t, dir)
	ended := make(chan error, 2)
	start := func(p *process, sheet string) {
		_, err := p.Run(t.Context(), imp, strings.NewReader(sheet), workflow.RunOptions{})
		ended <- err
	}
	go start(older, "SKU\nOLD\n")
	await(t, "the older import's call", holding.Load)
	go start(newer, "SKU\nNEW\n")
	await(t, "the newer import to wait", func() bool {
		imports := onlooker.list()
		return len(imports) == 2 && imports[0].WaitsFor == imports[1].ID
	})
	close(release)
	must(t, errors.Join(<-ended, <-ended))
	if imports := onlooker.list(); overtaken.Load() || imports[0].Succeeded != 1 {
		t.Errorf("overtaken: %t; the newer import is %+v", overtaken.Load(), imports[0])
	}
}

func TestNoStepOpensThatAFullDiskWouldForget(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("there is no /dev/full")
	}
	dir := t.TempDir()
	var linked atomic.Int32
	var full string
	imp := parts(t, func(context.Context, *importer.Row[part]) error {
		if full != "" {
			return nil
		}
		folders, _ := filepath.Glob(filepath.Join(dir, "imports", "*"))
		full = filepath.Join(folders[0], "outcomes")
		return os.Symlink("/dev/full", full)
	}, func(context.Context, *importer.Row[part]) error { linked.Add(1); return nil })
	first := open(t, dir)
	status := first.run(imp, "SKU\nA\n")
	if status.State != workflow.Paused || !strings.Contains(status.Reason, "no space") || linked.Load() != 0 {
		t.Fatalf("after %d calls of the second step: %+v", linked.Load(), status)
	}
	if err := first.store.Close(); err == nil {
		t.Error("closing did not report the lost checkpoint")
	}

	must(t, os.Remove(full))
	second := open(t, dir)
	_, err := second.Resume(t.Context(), status.ID)
	must(t, err)
	status, err = second.Work(t.Context(), imp, status.ID, workflow.WorkOptions{})
	if err != nil || status.Succeeded != 1 || linked.Load() != 1 {
		t.Errorf("once there is room: %+v, %v", status, err)
	}
}

// A copy of the folder, made during a call, is what a process leaves that is killed in it.
func TestARevertWaitsForTheCallsThatACrashCutOff(t *testing.T) {
	t.Parallel()
	for _, once := range []bool{false, true} {
		dir, crashed := t.TempDir(), t.TempDir()
		var copied sync.Once
		link := func(context.Context, *importer.Row[part]) error {
			copied.Do(func() {
				for os.CopyFS(crashed, os.DirFS(dir)) != nil { // a checkpoint has renamed a file meanwhile
					crashed = t.TempDir()
				}
			})
			return nil
		}
		imp, err := importer.New(importer.Config[part]{Name: "parts", Workflow: []importer.Step[part]{
			{Name: "build", Run: succeed, Undo: succeed}, {Name: "link", Once: once, Run: link, Undo: succeed},
		}})
		must(t, err)
		id := open(t, dir).run(imp, "SKU\nA\n").ID

		p := open(t, crashed)
		_, err = p.Revert(t.Context(), id, workflow.RevertOptions{})
		if refusal, ok := errors.AsType[*workflow.NoUndoError](err); !ok || !refusal.CutOff {
			t.Fatalf("once=%t: a revert gives %v", once, err)
		}
		if status := p.list()[0]; !status.Interrupted || status.CutOff != "link" {
			t.Errorf("once=%t: the refusal has left %+v", once, status)
		}
		_, err = p.Resume(t.Context(), id)
		must(t, err)
		_, err = p.Work(t.Context(), imp, id, workflow.WorkOptions{})
		must(t, err)
		_, err = p.Revert(t.Context(), id, workflow.RevertOptions{})
		must(t, err)
	}
}

func TestAnImportThatCannotBeReadIsNamedAndLeft(t *testing.T) {
	t.Parallel()
	flip := func(data []byte) []byte { data[len(data)-2] ^= 1; return data }
	newer := func(data []byte) []byte { return bytes.Replace(data, []byte("import 1"), []byte("import 2"), 1) }
	for _, c := range []struct {
		file   string
		change func([]byte) []byte
		want   string
	}{
		{"state", flip, "damaged"},
		{"state", func([]byte) []byte { return nil }, "damaged"},
		{"state", newer, "newer"},
		{"pages", flip, "damaged"},
		{"outcomes", func(data []byte) []byte { return data[:len(data)/2] }, "damaged"},
	} {
		dir, imp := t.TempDir(), parts(t, succeed, succeed)
		writer := open(t, dir)
		id := writer.run(imp, "SKU\nA\n").ID
		must(t, writer.store.Close())
		folder := filepath.Join(dir, "imports", id)
		path := filepath.Join(folder, c.file)
		changed := c.change(contents(t, folder)[path])
		must(t, os.WriteFile(path, changed, 0o600))

		p := open(t, dir)
		_, err := p.Revert(t.Context(), id, workflow.RevertOptions{})
		if err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), id) {
			t.Errorf("%s: a revert gives %v, want %q", c.file, err, c.want)
		}
		if got := p.run(imp, "SKU\nB\n"); got.Succeeded != 1 {
			t.Errorf("%s: the next import is %+v", c.file, got)
		}
		if imports := p.list(); len(imports) != 2 || (imports[1].State == workflow.Unreadable) != (c.file == "state") {
			t.Errorf("%s: the list ends with %+v", c.file, imports[len(imports)-1])
		}
		if !bytes.Equal(contents(t, folder)[path], changed) {
			t.Errorf("%s was touched", c.file)
		}
	}
}

func TestTheStoreShrinksAsImportsExpire(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	first := open(t, dir)
	options := workflow.SubmitOptions{Key: "k", Retention: time.Second}
	_, _ = first.Run(t.Context(), parts(t, succeed, succeed), strings.NewReader("SKU\nA\n"),
		workflow.RunOptions{SubmitOptions: options}) // on a busy machine it may expire at once
	must(t, first.store.Close())
	await(t, "all but the format and the lock to go", func() bool {
		must(t, open(t, dir).store.Close())
		return len(contents(t, dir)) == 2
	})
}

func TestAnInterruptedImportOverwritesNoLaterOneThatHasExpired(t *testing.T) {
	t.Parallel()
	dir, imp := t.TempDir(), parts(t, succeed, succeed)
	first := open(t, dir)
	older, err := first.Submit(t.Context(), imp, strings.NewReader("SKU\nA\n"), workflow.SubmitOptions{})
	must(t, err)
	must(t, first.store.Close())
	second := open(t, dir)
	options := workflow.RunOptions{SubmitOptions: workflow.SubmitOptions{Retention: time.Second}}
	_, _ = second.Run(t.Context(), imp, strings.NewReader("SKU\nA\n"), options) // on a busy machine it may expire at once
	must(t, second.store.Close())
	time.Sleep(time.Second)

	third := open(t, dir)
	_, err = third.Resume(t.Context(), older.ID)
	must(t, err)
	if status, err := third.Work(t.Context(), imp, older.ID, workflow.WorkOptions{}); err != nil || status.Failed != 1 {
		t.Errorf("the older import ended as %+v, %v", status, err)
	}
}

func TestAStoreOfANewerReleaseOrAnothersFolderIsRefused(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{"format": "newer", "trash/letter.txt": "other files"} {
		dir := t.TempDir()
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte("rowstep store 2\n"), 0o600))
		if _, err := embedded.OpenFolder(dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with %s: %v", name, err)
		}
		if files := contents(t, dir); len(files) != 1 || files[path] == nil {
			t.Errorf("with %s, the folder now has %q", name, files)
		}
	}
}
