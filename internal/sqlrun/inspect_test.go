package sqlrun_test

import (
	"strings"
	"testing"

	"github.com/rowstep/rowstep/internal/plan"
)

func TestInspectNamesEveryProblem(t *testing.T) {
	onAll(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE t (k {text}, name {text}, needed integer NOT NULL); CREATE TABLE fine (k {text} PRIMARY KEY)")
		inspect := func(workflow string) []string {
			p := plan.Of(d.load("columns: [k]\nworkflow:" + workflow))
			problems, err := p.Databases[0].Inspect(t.Context(), &plan.Import{Plan: p})
			must(t, err)
			return problems
		}
		if problems := inspect(" [{upsert: {table: fine, key: k}}]"); problems != nil {
			t.Errorf("a sound importer has %q", problems)
		}
		problems := inspect(`
  - do:
      - upsert: {table: t, key: k, columns: {nane: k, name: {lookup: {code: k}, table: units}}}
      - sql: INSERT INTO log VALUES (:k)
      - sql: SELECT lost FROM fine
`)
		want := []string{
			`no column "nane"`, "no table units", "no index on (k)", "a value for needed", "no table log", "lost",
		}
		for _, part := range want {
			if !strings.Contains(strings.Join(problems, "\n"), part) || len(problems) != len(want) {
				t.Fatalf("%q, want %s among %d", problems, part, len(want))
			}
		}
	})
}
