package sqlrun_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rowstep/rowstep/internal/dev/testserver/testdb"
)

func TestUpsertThatOnlyCreatesOrUpdates(t *testing.T) {
	onAll(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE t (id {serial}, k {text}, v {text}); " +
			"INSERT INTO t (k, v) VALUES ('a', '1'), ('b', '1'), ('b', '2')")
		const importer = "key: k\ncolumns: [k, v]\nworkflow: [{upsert: {table: t, key: k, columns: v, %s}}]"
		const sheet = "k,v / a,%d / b,9 / c,9"
		const several = `k "b" matches several rows of t, so none is changed`
		wantRows(t, d.run(d.load(fmt.Sprintf(importer, "create: false")), fmt.Sprintf(sheet, 5)),
			"updated", several, `k "c" is not in t, and this importer creates no rows there`)
		r := d.run(d.load(fmt.Sprintf(importer, "update: false")), fmt.Sprintf(sheet, 6))
		wantRows(t, r, "unchanged", several, "created")
		d.want("SELECT v FROM t ORDER BY id", "5; 1; 2; 9")
		r.Revert()
		d.want("SELECT v FROM t ORDER BY id", "5; 1; 2")
	})
}

func TestAddAndItsRevert(t *testing.T) {
	for name, check := range map[string]string{"merged in memory": "", "checked one by one": " CHECK (stock > -100)"} {
		t.Run(name, func(t *testing.T) {
			onAll(t, func(t *testing.T, d *database) {
				d.exec("CREATE TABLE t (k {text} PRIMARY KEY, stock integer" + check + "); INSERT INTO t VALUES ('a', 10)")
				imp := d.load(`
columns: [k, {name: change, type: integer}]
workflow: [{upsert: {table: t, key: k, columns: {stock: {add: change}}}}]
`)
				const sheet = "k,change / a,5 / b,2 / a,-3 / a, / b,1 / a,1"
				if _, rows := d.dryRun(imp, sheet); fmt.Sprint(rows[2].Changes) != "[{t.stock 15 12}]" {
					t.Errorf("the dry run shows %v", rows[2].Changes)
				}
				r := d.run(imp, sheet)
				wantRows(t, r, "updated", "created", "updated", "unchanged", "updated", "updated")
				d.want("SELECT * FROM t ORDER BY k", "a 13; b 3")
				d.exec("UPDATE t SET stock = stock - 4 WHERE k = 'a'")
				r.Revert()
				d.want("SELECT * FROM t", "a 6")
			})
		})
	}
}

func TestKeysEqualOnlyToTheDatabase(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		kind                 testdb.Kind
		table, first, second string
	}{
		{testdb.Postgres, "CREATE EXTENSION citext; CREATE TABLE t (k citext PRIMARY KEY, v text)", "H-1", "h-1"},
		{testdb.Postgres, "CREATE TABLE t (k text, v text); CREATE UNIQUE INDEX ON t (lower(k))", "H-1", "h-1"},
		{testdb.Postgres, "CREATE TABLE t (k integer PRIMARY KEY, v text)", "007", "7"},
		{testdb.SQLite, "CREATE TABLE t (k text COLLATE NOCASE PRIMARY KEY, v text)", "H-1", "h-1"},
		{testdb.MySQL, "CREATE TABLE t (k varchar(9) PRIMARY KEY, v text)", "é", "E"},
	} {
		d := newDatabase(t, c.kind)
		d.exec(c.table)
		imp := d.load("key: k\ncolumns: [k, v]\nworkflow: [{item_size: 1, upsert: {table: t, key: k, columns: v}}]")
		for _, effect := range []string{"created", "unchanged"} {
			wantRows(t, d.run(imp, fmt.Sprintf("k,v / %s,10 / %s,20", c.first, c.second)),
				effect, fmt.Sprintf("k %q is, to t, the same key as in row 2", c.second))
			d.want("SELECT v FROM t", "10")
		}
	}
}

func TestPartialIndexAndSequence(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		d.exec(`CREATE TABLE t (id {serial}, k text, v text, gone text); CREATE UNIQUE INDEX live ON t (k) WHERE gone IS NULL;
			INSERT INTO t (k, v, gone) VALUES ('a', '1', 'y'), ('a', '2', NULL), ('b', '3', 'y')`)
		const all = "SELECT v FROM t ORDER BY id"
		r := d.run(d.load("key: k\ncolumns: [k, v]\nworkflow: [{upsert: {table: t, key: k, columns: v}}]"),
			"k,v / a,10 / b,20")
		wantRows(t, r, "updated", "created")
		d.want(all, "1; 10; 3; 20")
		r.Revert()
		d.want(all, "1; 2; 3")

		for i, step := range []string{"upsert: {table: t, key: id}", "sql: 'INSERT INTO t (id) VALUES (:id)'"} {
			id := 20 + 10*i
			d.run(d.load("columns: [{name: id, type: integer}]\nworkflow: [{"+step+"}]"), fmt.Sprint("id / ", id))
			d.exec("INSERT INTO t (v) VALUES ('next')")
			d.want("SELECT max(id) FROM t WHERE v = 'next'", fmt.Sprint(id+1))
		}
	})
}

func TestValuesAreNotRounded(t *testing.T) {
	on(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE parts (k {text} PRIMARY KEY, price decimal(8,2)); CREATE TABLE orders (k {text}, packs integer)")
		r := d.run(d.load(`
key: k
columns: [k, {name: price, type: decimal}, {name: packs, type: decimal}]
workflow: [{do: [{upsert: {table: parts, key: k, columns: price}}, {sql: "INSERT INTO orders VALUES (:k, :packs)"}]}]
`), "k,price,packs / a,0.004,1 / b,4.5,2.5 / c,7.500,3")
		if r.Failed != 2 || !strings.Contains(r.Row(2).Message, "keeps 2 digits") ||
			!strings.Contains(r.Row(3).Message, `"2.5"`) {
			t.Errorf("%+v", r.Results)
		}
		d.want("SELECT price, packs FROM parts, orders", "7.50 3")
	}, testdb.Postgres, testdb.MySQL)
}

func TestOutputsOfEachElement(t *testing.T) {
	onAll(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE tags (id {serial}, name {text} UNIQUE); CREATE TABLE uses (k {text}, tag integer, name {text})")
		imp := d.load(`
columns: [k, {name: tags, type: list, separator: "|"}]
workflow:
  - do:
      - {each: tags, upsert: {table: tags, key: name, columns: {name: item}, returning: id}}
      - {each: tags, sql: "INSERT INTO uses VALUES (:k, :id, :item)",
         undo: "DELETE FROM uses WHERE k = :k AND tag = :id"}
      - {sql: "UPDATE uses SET k = k WHERE k = 'none'", undo: "SELECT 1"}
`)
		r := d.run(imp, "k,tags / a,x|y / b,y|x")
		wantRows(t, r, "created", "updated")
		d.want("SELECT count(*) FROM uses JOIN tags ON tags.id = tag AND tags.name = uses.name", "4")
		if n := r.Steps[0].Notes["an UPDATE of uses matched no row"]; n != 2 {
			t.Errorf("notes: %v", r.Steps[0].Notes)
		}
		r.Revert()
		d.want("SELECT count(*) FROM uses UNION ALL SELECT count(*) FROM tags", "0; 0")
	})
}

func TestTrueRepeatsWithBlankKeys(t *testing.T) {
	onAll(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE t (id {serial}, memo {text}, amount integer, occurrence integer, " +
			"UNIQUE (memo, amount, occurrence))")
		imp := d.load(`
key: [memo, amount]
repeats: number
columns: [memo, {name: amount, type: integer}]
workflow: [{upsert: {table: t, key: [memo, amount, occurrence]}}]
`)
		wantRows(t, d.run(imp, "memo,amount / ,3 / ,3"), "created", "created")
		r := d.run(imp, "memo,amount / ,3 / ,3 / ,3")
		wantRows(t, r, "unchanged", "unchanged", "created")
		r.Revert()
		d.want("SELECT occurrence FROM t ORDER BY 1", "1; 2")
	})
}
