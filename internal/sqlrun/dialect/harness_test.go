package dialect_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/rowstep/rowstep/internal/dev/testserver/testdb"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect/drivers"
)

func TestMain(m *testing.M) { testdb.Main(m) }

var ctx = context.Background()

// A rig is a database as the application sees it and as rowstep does.
type rig struct {
	*testing.T
	app *testdb.DB
	db  *dialect.DB
	tx  *dialect.Tx
}

func newRig(t *testing.T, app *testdb.DB) *rig {
	r := &rig{T: t, app: app, db: drivers.Lazy(func() (string, error) { return app.URL, nil })}
	t.Cleanup(func() { r.db.Close() })
	return r
}

// each runs a test of the conformance suite on every kind of database.
func each(t *testing.T, schema string, test func(r *rig)) {
	for _, kind := range testdb.Kinds {
		t.Run(string(kind), func(t *testing.T) { test(on(t, kind, schema)) })
	}
}

func on(t *testing.T, kind testdb.Kind, schema string) *rig {
	t.Parallel()
	r := newRig(t, testdb.New(t, kind))
	if schema != "" {
		r.app.Exec(t, schema)
	}
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) beginWith(opts dialect.Options) *dialect.Tx {
	r.Helper()
	tx, err := r.db.Begin(ctx, opts)
	r.must(err)
	r.Cleanup(tx.Rollback)
	r.tx = tx
	return tx
}

// begin starts a transaction with a savepoint, and returns a table's definition.
func (r *rig) begin(name string) *dialect.Table {
	r.Helper()
	r.beginWith(dialect.Options{}).Mark(ctx)
	return r.table(name)
}

func (r *rig) table(name string) *dialect.Table {
	r.Helper()
	table, err := r.tx.Table(ctx, name)
	r.must(err)
	if table == nil {
		r.Fatalf("no table %s", name)
	}
	return table
}

func (r *rig) flush()  { r.Helper(); r.must(r.tx.Flush(ctx)) }
func (r *rig) commit() { r.Helper(); r.must(r.tx.Commit(ctx)) }

func (r *rig) want(query string, rows ...string) { r.Helper(); r.app.Want(r, query, rows...) }

func (r *rig) equal(got, want string) {
	r.Helper()
	if got != want {
		r.Errorf("got  %s\nwant %s", got, want)
	}
}

type failure struct {
	Owner, Row int
	Violation  *dialect.Violation
	Message    string
}

// fails flushes, rewinds and returns the failure, which must be of the class.
func (r *rig) fails(class dialect.Class) failure {
	r.Helper()
	err := r.tx.Flush(ctx)
	if err == nil || dialect.Classify(err).Class != class {
		r.Fatalf("got %v (%+v), want the class %d", err, dialect.Classify(err).Class, class)
	}
	r.must(r.tx.Rewind(ctx))
	e := dialect.Classify(err)
	return failure{Owner: e.Owner, Row: e.Row, Violation: e.Violation, Message: e.Error()}
}

func (r *rig) breaks(rule dialect.Rule) *dialect.Violation {
	r.Helper()
	v := r.fails(dialect.Violated).Violation
	if v.Rule != rule {
		r.Errorf("got %+v, want the rule %d", v, rule)
	}
	return v
}

func (r *rig) stmt(sql string, types ...record.Type) *dialect.Stmt {
	r.Helper()
	parsed, err := r.db.Parse(r.app.Kind.Portable(sql))
	r.must(err)
	return dialect.NewStmt(parsed[0], types)
}

// query runs a user's statement with values from a sheet.
func (r *rig) query(sql string, args ...dialect.Value) string {
	r.Helper()
	var types []record.Type
	for _, v := range args {
		types = append(types, v.Type())
	}
	rows, err := r.tx.Query(ctx, r.stmt(sql, types...), args...)
	r.must(err)
	return spell(rows)
}

func columns(t *dialect.Table, names string) []*dialect.Column { return t.Named(strings.Fields(names)) }

func by(t *dialect.Table, names string) dialect.Key { return dialect.Key{Columns: columns(t, names)} }

// rows fits lines of texts with | between them to the columns. NULL is a null, - is Omitted
// and an empty line is passed over.
func (r *rig) rows(columns []*dialect.Column, lines ...string) [][]dialect.Value {
	r.Helper()
	rows := make([][]dialect.Value, len(lines))
	for n, line := range lines {
		for i, text := range strings.Split(line, "|") {
			switch {
			case line == "":
			case text == "NULL":
				rows[n] = append(rows[n], dialect.Value{})
			case text == "-":
				rows[n] = append(rows[n], dialect.Value{Kind: dialect.Omitted})
			default:
				rows[n] = append(rows[n], r.fit(columns[i], dialect.String(text)))
			}
		}
	}
	return rows
}

func (r *rig) fit(c *dialect.Column, v dialect.Value) dialect.Value {
	r.Helper()
	fitted, misfit := c.Fit(v)
	if misfit != nil {
		r.Fatalf("%s %s", v, misfit.Predicate)
	}
	return fitted
}

func (r *rig) insert(t *dialect.Table, names string, lines ...string) *dialect.Result {
	r.Helper()
	w := dialect.Write{Table: t, Columns: columns(t, names), Key: by(t, strings.Fields(names)[0]), Returning: t.Columns}
	return r.tx.Insert(ctx, w, r.rows(w.Columns, lines...))
}

func (r *rig) update(t *dialect.Table, keyName, key, names, line string) {
	r.Helper()
	w := dialect.Write{Table: t, Columns: columns(t, names), Key: by(t, keyName)}
	r.tx.Update(ctx, w, r.rows(w.Key.Columns, key), r.rows(w.Columns, line))
}

func (r *rig) remove(t *dialect.Table, ids ...string) *dialect.Result {
	r.Helper()
	return r.tx.Delete(ctx, dialect.Write{Table: t, Key: by(t, "id")}, r.rows(columns(t, "id"), ids...))
}

func (r *rig) find(t *dialect.Table, key dialect.Key, names string, keys ...string) string {
	r.Helper()
	search := dialect.Search{Table: t, Key: key, Columns: columns(t, names), Lock: dialect.ForUpdate}
	found := r.tx.Find(ctx, search, r.rows(key.Columns, keys...))
	r.flush()
	return spellAll(found)
}

func spell(rows [][]dialect.Value) string {
	lines := make([]string, len(rows))
	for n, row := range rows {
		cells := make([]string, len(row))
		for i, v := range row {
			cells[i] = v.String()
			if v.Kind == dialect.Null {
				cells[i] = "NULL"
			}
		}
		lines[n] = strings.Join(cells, "|")
	}
	return strings.Join(lines, " ")
}

// spellAll puts a semicolon between the keys, and sorts the rows of each.
func spellAll(result *dialect.Result) string {
	all := make([]string, len(result.Rows))
	for i, rows := range result.Rows {
		slices.SortFunc(rows, func(a, b []dialect.Value) int {
			return strings.Compare(dialect.Fingerprint(a), dialect.Fingerprint(b))
		})
		all[i] = spell(rows)
	}
	return strings.Join(all, ";")
}

func sheet(typ record.Type, text string) dialect.Value {
	if typ == record.List {
		text = record.SplitList(text, ",")
	}
	return dialect.FromSheet(typ, text, ",")
}
