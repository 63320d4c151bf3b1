package intake

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/rowstep/rowstep/importer"
)

// stream hides that a reader can seek.
func stream(content []byte) io.Reader { return io.MultiReader(bytes.NewReader(content)) }

func TestStreams(t *testing.T) {
	file := workbook(t, tab{name: "Data", rows: grid{{"SKU"}, {"A"}}})
	readFrom(t, products(), stream([]byte(file)), Options{}).gives("2: A||")

	broken := io.MultiReader(strings.NewReader("SKU\nA\n"), iotest.ErrReader(io.ErrUnexpectedEOF))
	if err := readFrom(t, products(), broken, Options{}).err; !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a stream that breaks off gives %v", err)
	}
}

func TestErrorsNameTheFile(t *testing.T) {
	imp := newImport(t, products())
	imp.File = "list.csv"
	_, err := Read(t.Context(), imp, strings.NewReader("SKU\n"+strings.Repeat("A\n", 500)+"\"B\nC\n"), Options{})
	result{t: t, err: err}.isRefused("list.csv: line 502 opens a quote...")
}

func TestCancelingEndsTheRead(t *testing.T) {
	stopped := errors.New("stopped")
	ctx, cancel := context.WithCancelCause(t.Context())
	c, calls := catalog(), 0
	c.Validate = func(*importer.Row[struct{}]) error {
		calls++
		cancel(stopped)
		return nil
	}
	if _, err := Read(ctx, newImport(t, c), bytes.NewReader(catalogFile(5000)), Options{}); !errors.Is(err, stopped) || calls > 1 {
		t.Errorf("the error is %v after %d rows", err, calls)
	}

	silent, held, err := os.Pipe()
	must(t, err)
	defer held.Close()
	defer silent.Close()
	if _, err := Read(ctx, newImport(t, c), silent, Options{}); !errors.Is(err, stopped) {
		t.Errorf("waiting for a pipe gives %v", err)
	}
}

func useTempDir(t *testing.T, dir string) {
	t.Helper()
	t.Setenv("TMPDIR", dir)
	t.Setenv("TMP", dir)
}

func TestTemporaryFilesAreRemoved(t *testing.T) {
	dir, file, c := t.TempDir(), catalogFile(20_000), catalog()
	useTempDir(t, dir)
	c.GroupBy = "sku"
	r := readFrom(t, c, stream(file), Options{})
	must(t, r.err)
	must(t, r.Close())
	readFrom(t, c, stream(append(file, '"')), Options{}).isRefused("...opens a quote...")

	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v; error %v", left, err)
	}
	open, _ := filepath.Glob("/proc/self/fd/*")
	for _, fd := range open {
		if name, _ := os.Readlink(fd); strings.HasPrefix(name, dir) {
			t.Errorf("%s is still open", name)
		}
	}
}

func TestOnlyALargeFileNeedsATemporaryOne(t *testing.T) {
	useTempDir(t, filepath.Join(t.TempDir(), "missing"))
	must(t, readFrom(t, catalog(), stream(catalogFile(100)), Options{}).err)
	if err := readFrom(t, catalog(), bytes.NewReader(catalogFile(20_000)), Options{}).err; !errors.Is(err, ErrTemporaryFile) {
		t.Errorf("the error is %v", err)
	}
}
