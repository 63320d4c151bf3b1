package project

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/rowstep/rowstep/"

func goCommand(t *testing.T, args ...string) string {
	t.Helper()
	cmd := exec.Command("go", args...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = "../../..", &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return string(out)
}

func under(path string, roots []string) bool {
	return slices.ContainsFunc(roots, func(root string) bool {
		return path == root || strings.HasPrefix(path, root+"/")
	})
}

func TestImportsPointOneWay(t *testing.T) {
	const (
		asynq, redis, miniredis = "github.com/hibiken/asynq", "github.com/redis", "github.com/alicebob"
		pgx, sqlite, cobra      = "github.com/jackc", "modernc.org", "github.com/spf13/cobra"
	)
	// The programs that test or measure the product stand above it.
	above := []string{"cmd", "fixtures", "internal/dev/bench", "internal/dev/chaos"}
	rules := []struct{ from, never []string }{
		{[]string{"workflow", "importer", "tasks", "internal"}, []string{"cmd", "fixtures", cobra, "internal/dev/testserver"}},
		{[]string{"importer", "tasks", "internal"}, []string{"workflow"}},
		{[]string{"importer"}, []string{"tasks", "internal/engine/tracker", "internal/intake/sheet", "internal/report/workbook", asynq, redis}},
		{[]string{"tasks"}, []string{"importer", "internal", asynq, redis}},
		{[]string{"workflow"}, []string{pgx, sqlite}},
		{[]string{"internal/engine/tracker"}, []string{asynq}},
		{[]string{"internal/intake/sheet"}, []string{"internal/plan"}},
	}
	lean := map[string][]string{"importer": {pgx, sqlite}, "workflow": {miniredis}, "workflow/web": {miniredis}}

	listing := strings.ReplaceAll(goCommand(t, "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./..."), module, "")
	if !strings.Contains(listing, "\nworkflow ") {
		t.Fatalf("the packages are not listed: %.200s", listing)
	}
	for line := range strings.Lines(listing) {
		paths := strings.Fields(line)
		never := lean[paths[0]]
		for _, rule := range rules {
			if under(paths[0], rule.from) && !under(paths[0], above) {
				never = append(never, rule.never...)
			}
		}
		for _, dependency := range paths[1:] {
			// The standard library has an "internal" of its own.
			if under(dependency, never) && (!strings.HasPrefix(dependency, "internal/") || strings.Contains("\n"+listing, "\n"+dependency+" ")) {
				t.Errorf("%s links %s", paths[0], dependency)
			}
		}
	}
}
