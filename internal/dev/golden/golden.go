// Package golden pins stored formats in tests.
package golden

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

// Check compares got with the named file in testdata. A released format never
// changes, so there is no flag to update a file. A new version gets a new file,
// which is written, and the test failed, the first time.
func Check(tb testing.TB, name string, got []byte) {
	tb.Helper()
	path := filepath.Join("testdata", name)
	want, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if err := errors.Join(os.MkdirAll("testdata", 0o755), os.WriteFile(path, got, 0o644)); err != nil {
			tb.Fatal(err)
		}
		tb.Fatalf("wrote %s; look at it and commit it", path)
	case err != nil:
		tb.Fatal(err)
	case !bytes.Equal(got, want):
		tb.Errorf("the format differs from %s:\n%s", path, got)
	}
}
