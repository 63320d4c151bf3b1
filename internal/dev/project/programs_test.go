package project

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/rowstep/rowstep/workflow"
)

var wholeProgram = regexp.MustCompile("(?s)```go\n(package main\n.*?)```")

// programIn saves the whole Go program of a page, and returns its path.
func programIn(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("../../..", page))
	if err != nil {
		t.Fatal(err)
	}
	match, path := wholeProgram.FindSubmatch(text), filepath.Join(t.TempDir(), "main.go")
	if match == nil {
		t.Fatalf("%s has no program", page)
	}
	if err := os.WriteFile(path, match[1], 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTheReadmesProgramImports(t *testing.T) {
	t.Parallel()
	binary := filepath.Join(t.TempDir(), "program.exe")
	goCommand(t, "build", "-o", binary, programIn(t, "README.md"))
	var stderr bytes.Buffer
	run := exec.Command(binary, "run", "products", "../../../fixtures/products.xlsx", "--json")
	run.Stderr, run.Env = &stderr, append(os.Environ(), "ROWSTEP_REDIS=", "ROWSTEP_STORE=none")
	out, err := run.Output()
	var s workflow.Status
	if err != nil || json.Unmarshal(out, &s) != nil || s.Rows == 0 || s.Succeeded != s.Rows || !bytes.Contains(stderr.Bytes(), []byte("assembling")) {
		t.Errorf("%v\n%s%.2000s", err, out, &stderr)
	}
}

func TestTheServiceInTheDocsCompiles(t *testing.T) {
	t.Parallel()
	goCommand(t, "vet", programIn(t, "docs/go.md"))
}
