package sqltext

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rowstep/rowstep/internal/dev/seeded"
)

func parseOne(t *testing.T, sql string) *Statement {
	t.Helper()
	statements, err := Parse(sql)
	if err != nil || len(statements) != 1 {
		t.Fatalf("%s: %d statements, %v", sql, len(statements), err)
	}
	return &statements[0]
}

func TestOnlyNamesAreBound(t *testing.T) {
	for sql, want := range map[string]string{
		`SELECT :a::int, x::text, :item.sku;`:                    `SELECT <a>::int, x::text, <item.sku>`,
		`SELECT ':a', 'it''s :a', E'\':a', ":a", :größe`:         `SELECT ':a', 'it''s :a', E'\':a', ":a", <größe>`,
		"SELECT -- :a ;\n /* :a /* :a */ ; */ :b":                "SELECT -- :a ;\n /* :a /* :a */ ; */ <b>",
		`SELECT $$:a;$$, $x$ $$ :a $x$, list[1:n], doc ? 'k'`:    `SELECT $$:a;$$, $x$ $$ :a $x$, list[1:n], doc ? 'k'`,
		`CREATE TRIGGER t AFTER INSERT ON a BEGIN SELECT 1; END`: `CREATE TRIGGER t AFTER INSERT ON a BEGIN SELECT 1; END`,
	} {
		st := parseOne(t, sql)
		if got := st.Render(func(i int) string { return "<" + st.Params[i].Name + ">" }); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestShape(t *testing.T) {
	for sql, want := range map[string]string{
		`INSERT INTO s."T" (a, b) VALUES (:x, lower(:y)) RETURNING id, a || b AS ab, 1 + 1`: `s."T" adds [a ] [id ab ]`,
		`INSERT INTO t VALUES (:x) ON CONFLICT (a) DO UPDATE SET b = :y RETURNING *`:        `t changes [ b] []`,
		`INSERT OR REPLACE INTO t (a) VALUES (:x)`:                                          `t changes [a] []`,
		`UPDATE ONLY t SET a = :x WHERE b = :y`:                                             `t changes [a ] []`,
		`WITH w AS (SELECT 1) SELECT DISTINCT t.id, n::text FROM t FOR UPDATE`:              `t looks up [] [id n]`,
		`WITH w AS (DELETE FROM t RETURNING id) SELECT id FROM w`:                           `w changes [] [id]`,
		`SELECT add_product(:x) id`:                                                         ` changes [] [id]`,
	} {
		st, does := parseOne(t, sql), "changes"
		if st.OnlyAdds {
			does = "adds"
		} else if st.LooksUp {
			does = "looks up"
		}
		var columns []string
		for _, p := range st.Params {
			columns = append(columns, p.Column)
		}
		if got := fmt.Sprint(st.Table, " ", does, " ", columns, " ", st.Outputs); got != want {
			t.Errorf("%s\n got %s\nwant %s", sql, got, want)
		}
	}
}

func TestMistakes(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT 'a":        "7 this quote is never closed",
		"SELECT 1 /* a":    "9 this comment is never closed",
		"SELECT 1; commit": "10 leave out COMMIT",
		"SELECT $1":        "7 write :name",
		" ; -- nothing":    "0 there is no statement",
	} {
		_, err := Parse(sql)
		if e, ok := errors.AsType[*Error](err); !ok || !strings.HasPrefix(fmt.Sprint(e.Offset, " ", e.Message), want) {
			t.Errorf("%s: %#v", sql, err)
		}
	}
}

func TestStatementsAreTheTextAsWritten(t *testing.T) {
	words := strings.Fields(`SELECT INSERT UPDATE DELETE WITH CREATE TRIGGER BEGIN END INTO FROM DISTINCT ON
		VALUES SET RETURNING AS ( ) [ ] , ; . :: = * :a t ' " $$`)
	seeded.Check(t, func(t *rapid.T) {
		for range 30 {
			sql := strings.Join(rapid.SliceOfN(rapid.SampledFrom(words), 1, 9).Draw(t, "words"), " ")
			statements, _ := Parse(sql)
			for _, st := range statements {
				if got := st.Render(named(&st)); !strings.HasPrefix(sql[st.Offset:], got) {
					t.Fatalf("%q became %q", sql, got)
				}
			}
		}
	})
}

func TestNamesSurviveQuoting(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOfN(rapid.StringMatching(`[a ."]{1,4}`), 1, 2).Draw(t, "parts")
		if got := SplitName(Quote(parts...)); !slices.Equal(got, parts) {
			t.Fatalf("%q became %q", parts, got)
		}
	})
}
