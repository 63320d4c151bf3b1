package intake

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/rowstep/rowstep/importer"
)

// stream hides that a reader can seek.
func stream(content []byte) io.Reader { return io.MultiReader(bytes.NewReader(content)) }

func TestStreams(t *testing.T) {
	file := workbook(t, tab{name: "Data", rows: grid{{"SKU"}, {"A"}}})
	readFrom(t, products(), stream([]byte(file)), Options{}).gives("2: A||")

	broken := io.MultiReader(strings.NewReader("SKU\nA\n"), iotest.ErrReader(io.ErrUnexpectedEOF))
	if err := readFrom(t, products(), broken, Options{}).err; !errors.Is(err, io.ErrUnexpectedEOF) ||
		!IsNoFaultOfFile(err) {
		t.Errorf("a stream that breaks off gives %v", err)
	}
	if err := readFrom(t, products(), failingFile{strings.NewReader(file)}, Options{}).err; !IsNoFaultOfFile(err) {
		t.Errorf("a workbook on a failing disk gives %v", err)
	}
}

// A failingFile can be read only at its start.
type failingFile struct{ *strings.Reader }

func (f failingFile) ReadAt(p []byte, offset int64) (int, error) {
	if offset > 0 {
		return 0, errors.New("input/output error")
	}
	return f.Reader.ReadAt(p, offset)
}

func TestArchives(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := io.WriteString(w, lines("SKU", "A"))
	must(t, errors.Join(err, w.Close()))
	readFile(t, products(), packed.String(), Options{}).gives("2: A||")
	readFile(t, products(), packed.String()[:packed.Len()-3], Options{}).isRefused("the file is damaged...")
}

func TestAProgramsRows(t *testing.T) {
	c := single(importer.Date)
	read := func(failure error, rows ...map[string]any) result {
		imp := newImport(t, c)
		file := FileOfRows(imp.Plan, func(yield func(map[string]any, error) bool) {
			for _, row := range rows {
				if !yield(row, failure) {
					return
				}
			}
		})
		defer file.Close()
		return readAs(t, imp, file, Options{})
	}
	day := time.Date(2026, 3, 25, 23, 0, 0, 0, time.UTC)
	read(nil, map[string]any{"id": "8.71E+12", "value": &day}, map[string]any{"id": 7, "value": "x"}).
		gives("1: 8.71E+12|2026-03-25", `2! ..."x" is not a date`).warns()
	read(nil).gives()
	if err := read(io.ErrClosedPipe, nil).err; !errors.Is(err, io.ErrClosedPipe) || !IsNoFaultOfFile(err) {
		t.Errorf("the iterator's error comes back as %v", err)
	}
}

// pence can be read from text, and cents also written as text.
type (
	pence int
	cents int
)

func (*pence) UnmarshalText([]byte) error { return nil }
func (*cents) UnmarshalText([]byte) error { return nil }

func (c *cents) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "%d.%02d", *c/100, *c%100), nil
}

func TestAProgramsOwnTypesAreGivenAsText(t *testing.T) {
	read := func(row map[string]any) result {
		imp := newImport(t, config{Columns: columns{{Name: "price"}, {Name: "prices", Type: importer.List}}})
		file := FileOfRows(imp.Plan, func(yield func(map[string]any, error) bool) { yield(row, nil) })
		defer file.Close()
		return readAs(t, imp, file, Options{})
	}
	read(map[string]any{"price": cents(1200), "prices": []cents{5}}).gives("1: 12.00|0.05")
	read(map[string]any{"price": (*cents)(nil), "prices": []any{1.5}}).gives("1: |1.5")
	read(map[string]any{"price": pence(1200)}).isRefused("...row 1, price: intake.pence has UnmarshalText but no...")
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
	_, err := Read(ctx, newImport(t, c), bytes.NewReader(catalogFile(5000)), Options{})
	if !errors.Is(err, stopped) || calls > 1 {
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
	err := readFrom(t, catalog(), bytes.NewReader(catalogFile(20_000)), Options{}).err
	if !errors.Is(err, ErrTemporaryFile) {
		t.Errorf("the error is %v", err)
	}
}
