package report_test

import (
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	declaredCode = regexp.MustCompile(`(?m)^\s*(?:const )?\w+\s+wording\.Code\s*=\s*"(\w+)"`)
	tableRow     = regexp.MustCompile("(?m)^\\| (`[^|]+) \\|")
)

func TestTheDocsListEveryCodeAndNoOther(t *testing.T) {
	module := os.DirFS("../..")
	declared := map[string]string{}
	must(t, fs.WalkDir(module, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(module, path)
		for _, match := range declaredCode.FindAllStringSubmatch(string(source), -1) {
			declared[match[1]] = path
		}
		return err
	}))
	page, err := fs.ReadFile(module, "docs/errors.md")
	must(t, err)
	listed := map[string]bool{}
	for _, match := range tableRow.FindAllStringSubmatch(string(page), -1) {
		for code := range strings.SplitSeq(match[1], ", ") {
			listed[strings.Trim(code, "`")] = true
		}
	}
	if !listed["rejected"] || declared["rejected"] == "" {
		t.Fatalf("found %d codes in the source and %d in the docs", len(declared), len(listed))
	}
	for _, code := range slices.Sorted(maps.Keys(declared)) {
		if !listed[code] {
			t.Errorf("docs/errors.md lacks %s, from %s", code, declared[code])
		}
	}
	for _, code := range slices.Sorted(maps.Keys(listed)) {
		if declared[code] == "" {
			t.Errorf("docs/errors.md lists %s, which nothing declares", code)
		}
	}
}
