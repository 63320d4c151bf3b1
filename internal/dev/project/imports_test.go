package project

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/rowstep/rowstep/"

func goCommand(t *testing.T, args ...string) string {
	t.Helper()
	cmd := exec.Command("go", args...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = top, &stderr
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

// layers has the parts of the product from the bottom up. A package may link
// those of its own layer and of the layers before it.
var layers = [][]string{
	{"internal/wording", "tasks"},
	{"internal/record"},
	{"internal/outcome"},
	{"internal/plan"},
	{"importer", "internal/intake", "internal/sqlrun", "internal/engine", "internal/report", "internal/localstore"},
	{"workflow"},
	{"cmd"},
	{"fixtures", "internal/dev"},
}

func layerOf(path string) int {
	return slices.IndexFunc(layers, func(roots []string) bool { return under(path, roots) })
}

const (
	asynq, redis9, miniredis = "github.com/hibiken/asynq", "github.com/redis", "github.com/alicebob"
	pgx, sqlite, mysql       = "github.com/jackc", "modernc.org", "github.com/go-sql-driver"
	cobra                    = "github.com/spf13/cobra"
)

// apart says what else the packages under some roots never link.
var apart = []struct{ from, never []string }{
	{[]string{"importer", "internal/sqlrun"}, []string{"tasks", "internal/engine", "internal/report", asynq, redis9}},
	{[]string{"importer/sqlstep", "importer/pgxstep", "importer/httpstep"}, []string{"internal/intake"}},
	{[]string{"internal/sqlrun"}, []string{"internal/intake"}},
	{[]string{"internal/intake"}, []string{"importer", "internal/engine", "internal/sqlrun", "internal/report"}},
	{[]string{"internal/intake/sheet"}, []string{"internal/plan"}},
	{[]string{"internal/engine", "internal/report"}, []string{"importer", "internal/sqlrun"}},
	{[]string{"internal/engine/tracker"}, []string{asynq}},
	{[]string{"tasks"}, []string{"internal", asynq, redis9}},
	{[]string{"workflow"}, []string{pgx, sqlite, mysql, cobra}},
}

// lean says the same of single packages.
var lean = map[string][]string{
	"importer": {pgx, sqlite, mysql, "internal/intake"},
	"workflow": {miniredis},

	"importer/sqlstep": {sqlite, mysql},
	"importer/pgxstep": {sqlite, mysql},
}

func TestImportsPointOneWay(t *testing.T) {
	listing := goCommand(t, "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./...")
	if !strings.Contains(listing, "\n"+module+"workflow ") {
		t.Fatalf("the packages are not listed: %.200s", listing)
	}
	for line := range strings.Lines(listing) {
		paths := strings.Fields(line)
		from := strings.TrimPrefix(paths[0], module)
		if layerOf(from) < 0 {
			t.Errorf("%s is in no layer", from)
		}
		never := slices.Clone(lean[from])
		for _, rule := range apart {
			if under(from, rule.from) {
				never = append(never, rule.never...)
			}
		}
		for _, path := range paths[1:] {
			dependency, ours := strings.CutPrefix(path, module)
			standard := !ours && !strings.Contains(path, ".")
			if ours && layerOf(dependency) > layerOf(from) || !standard && under(dependency, never) {
				t.Errorf("%s links %s", from, dependency)
			}
		}
	}
}

func TestInternalHasFewParts(t *testing.T) {
	parts, err := os.ReadDir(filepath.Join(top, "internal"))
	check(t, err)
	if len(parts) > 12 {
		t.Errorf("internal has %d folders; put the new one under the part that it serves", len(parts))
	}
}
