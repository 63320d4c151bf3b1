package sqlrun_test

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/importer/spec"
	"github.com/rowstep/rowstep/importer/sqlstep"
	"github.com/rowstep/rowstep/internal/dev/testserver/testdb"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/workflow"
	"github.com/rowstep/rowstep/workflow/embedded"
	"github.com/rowstep/rowstep/workflow/workflowtest"
)

func TestMain(m *testing.M) { testdb.Main(m) }

// database is an empty database of one test.
type database struct {
	testing.TB
	kind testdb.Kind
	url  string
	pool *sql.DB
}

func newDatabase(tb testing.TB, kind testdb.Kind) *database {
	db := testdb.New(tb, kind)
	return &database{tb, kind, db.URL, db.Pool}
}

func postgres(tb testing.TB) *database { return newDatabase(tb, testdb.Postgres) }

func sqlite(tb testing.TB) *database { return newDatabase(tb, testdb.SQLite) }

func openPostgres(tb testing.TB, url string) *database {
	pool, err := sql.Open("pgx", url)
	must(tb, err)
	tb.Cleanup(func() { pool.Close() })
	return &database{tb, testdb.Postgres, url, pool}
}

// onBoth runs a test whose SQL is that of PostgreSQL and SQLite.
func onBoth(t *testing.T, test func(*testing.T, *database)) {
	on(t, test, testdb.Postgres, testdb.SQLite)
}

// onAll runs a test on every kind of database.
func onAll(t *testing.T, test func(*testing.T, *database)) { on(t, test, testdb.Kinds...) }

func on(t *testing.T, test func(*testing.T, *database), kinds ...testdb.Kind) {
	t.Parallel()
	for _, kind := range kinds {
		t.Run(string(kind), func(t *testing.T) { test(t, newDatabase(t, kind)) })
	}
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func (d *database) isPostgres() bool { return strings.HasPrefix(d.url, "postgres") }

func (d *database) steps() *sqlstep.DB {
	switch d.kind {
	case testdb.Postgres:
		return sqlstep.Postgres(d.pool)
	case testdb.MySQL:
		return sqlstep.MySQL(d.pool)
	default:
		return sqlstep.SQLite(d.pool)
	}
}

var textType = regexp.MustCompile(` text\b`)

// exec takes the types of [testdb.Kind.Portable], and gives MySQL a text that can be a key.
func (d *database) exec(statements string) {
	d.Helper()
	if d.kind == testdb.MySQL {
		statements = textType.ReplaceAllString(statements, " {text}")
	}
	_, err := d.pool.Exec(d.kind.Portable(statements))
	must(d, err)
}

// query joins values by spaces and rows by semicolons. A null is a dash.
func (d *database) query(query string) string {
	d.Helper()
	rows, err := d.pool.Query(query)
	must(d, err)
	defer rows.Close()
	names, _ := rows.Columns()
	var lines []string
	for rows.Next() {
		values, pointers, texts := make([]sql.NullString, len(names)), make([]any, len(names)), make([]string, len(names))
		for i := range values {
			pointers[i] = &values[i]
		}
		must(d, rows.Scan(pointers...))
		for i, v := range values {
			texts[i] = v.String
			if !v.Valid {
				texts[i] = "-"
			}
		}
		lines = append(lines, strings.Join(texts, " "))
	}
	must(d, rows.Err())
	return strings.Join(lines, "; ")
}

func (d *database) want(query, want string) {
	d.Helper()
	if got := d.query(query); got != want {
		d.Errorf("%s\n got: %s\nwant: %s", query, got, want)
	}
}

// load gives an importer, which has a pool of its own, its name and database.
func (d *database) load(yaml string) *importer.Importer {
	d.Helper()
	imp, err := spec.Parse("test.yaml", fmt.Appendf(nil, "name: test\ndatabase: %q\n%s", d.url, yaml))
	must(d, err)
	return imp
}

// run takes a CSV whose lines may also end in " / ".
func (d *database) run(imp *importer.Importer, csv string, opts ...workflow.SubmitOptions) *workflowtest.Result {
	d.Helper()
	return workflowtest.Run(d.TB, imp, strings.NewReader(strings.ReplaceAll(csv, " / ", "\n")), opts...)
}

func (d *database) client() *workflow.Client {
	store, err := embedded.Open()
	must(d, err)
	d.Cleanup(func() { store.Close() })
	return workflow.NewClient(store.Client(), workflow.ClientOptions{Logger: slog.New(slog.DiscardHandler)})
}

// wantRows checks each row's message, or else its effect, or else its state.
func wantRows(tb testing.TB, r *workflowtest.Result, want ...string) {
	tb.Helper()
	var got []string
	for _, row := range r.Results {
		switch {
		case row.Message != "":
			got = append(got, strings.TrimPrefix(row.Message, "not reverted: "))
		case row.Effect != "" && row.State == workflow.RowSucceeded:
			got = append(got, row.Effect)
		default:
			got = append(got, string(row.State))
		}
	}
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		tb.Errorf("the import is %s %s\n got: %q\nwant: %q", r.State, r.Reason, got, want)
	}
}

// wantAmounts checks what the first step has counted.
func wantAmounts(tb testing.TB, r *workflowtest.Result, want string) {
	tb.Helper()
	var got []string
	for name, n := range r.Steps[0].Amounts {
		got = append(got, fmt.Sprint(name, " ", n))
	}
	slices.Sort(got)
	if strings.Join(got, "; ") != want {
		tb.Errorf("the amounts are %q, want %s", got, want)
	}
}

// numbered returns a CSV with one column, n, that counts from 0.
func numbered(rows int) string {
	csv := []byte("n\n")
	for n := range rows {
		csv = fmt.Appendf(csv, "%d\n", n)
	}
	return string(csv)
}

// item returns records from..to-1 of [numbered] as the engine gives them to the
// importer's first step.
func item(tb testing.TB, imp *importer.Importer, from, to int) *plan.Item {
	p := plan.Of(imp)
	it := &plan.Item{
		Import: &plan.Import{Plan: p, ID: "import", Identity: "import"},
		Step:   p.Steps[0], Pass: 1, Attempt: 1, Lease: time.Minute,
		Outcomes: make([]outcome.Outcome, to-from), Held: func(context.Context) error { return nil },
	}
	must(tb, it.Import.Bind(p.Layout()))
	for n := from; n < to; n++ {
		it.Calls = append(it.Calls, plan.Call{Item: it, Record: &record.Record{
			Index: n, Rows: []record.Row{{Number: n + 2, Values: []string{fmt.Sprint(n)}}},
		}})
	}
	it.File = func(yield func(*record.Record, error) bool) {
		for _, call := range it.Calls {
			if !yield(call.Record, nil) {
				return
			}
		}
	}
	return it
}

func deliver(it *plan.Item) error {
	if it.Undo {
		return it.Step.Undo(context.Background(), it)
	}
	return it.Step.Run(context.Background(), it)
}
