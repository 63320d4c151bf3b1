package project

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rowstep/rowstep/internal/dev/project/release"
)

const top = "../../.."

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readLines(t *testing.T, path string) []string {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return slices.DeleteFunc(strings.Split(string(data), "\n"), func(line string) bool {
		return line == "" || strings.HasPrefix(line, "#")
	})
}

func releases(t *testing.T) []string {
	folders, _ := filepath.Glob("testdata/release*")
	if len(folders) == 0 {
		t.Fatal("no release is recorded")
	}
	return folders
}

// A break that is made on purpose stands in testdata/breaks.txt, and has its upgrade step in the changelog.
func TestNothingThatAReleasePromisedIsBroken(t *testing.T) {
	t.Parallel()
	binary := filepath.Join(t.TempDir(), "rowstep")
	goCommand(t, "build", "-ldflags=-s -w", "-o", binary, "./cmd/rowstep")
	surface, err := release.Surface(top, binary)
	check(t, err)
	api, err := release.LoadAPI(top)
	check(t, err)

	var breaks []string
	for _, folder := range releases(t) {
		promised, err := release.ReadAPI(filepath.Join(folder, "api"))
		check(t, err)
		breaks = append(breaks, promised.BrokenBy(api)...)
		for _, line := range readLines(t, filepath.Join(folder, "surface.txt")) {
			if _, found := slices.BinarySearch(surface, line); !found {
				breaks = append(breaks, line+": removed")
			}
		}
		if len(promised.BrokenBy(api[1:])) == 0 {
			t.Errorf("%s: the loss of a whole package goes unnoticed", folder)
		}
	}

	intended := readLines(t, "testdata/breaks.txt")
	for _, found := range breaks {
		if !slices.Contains(intended, found) {
			t.Errorf("this breaks a release's users: %s", found)
		}
	}
	for _, listed := range intended {
		if !slices.Contains(breaks, listed) {
			t.Errorf("testdata/breaks.txt lists what is no break: %s", listed)
		}
	}
}
