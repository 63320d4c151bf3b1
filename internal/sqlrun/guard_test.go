package sqlrun_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/workflow"
)

func TestRevertDoesNotCascade(t *testing.T) {
	onAll(t, func(t *testing.T, d *database) {
		d.exec(`CREATE TABLE customers (n integer PRIMARY KEY);
			CREATE TABLE orders (n integer, FOREIGN KEY (n) REFERENCES customers (n) ON DELETE CASCADE);
			CREATE TABLE notes (n integer, FOREIGN KEY (n) REFERENCES customers (n) ON DELETE SET NULL)`)
		const stays = "a row of customers is not removed, because that would %s that refer to it; " +
			"reverting with the option `cascade` allows that"
		for _, step := range []string{
			"upsert: {table: customers, key: n}",
			"sql: 'INSERT INTO customers VALUES (:n)', undo: 'DELETE FROM customers WHERE n = :n'",
		} {
			imp := d.load("key: n\ncolumns: [{name: n, type: integer}]\nworkflow: [{attempts: 1, " + step + "}]")
			r := d.run(imp, numbered(3))
			d.exec("INSERT INTO orders VALUES (0); INSERT INTO notes VALUES (1)")
			wantRows(t, r.Revert(),
				fmt.Sprintf(stays, "delete rows of orders"), fmt.Sprintf(stays, "change rows of notes"), "reverted")
			d.want("SELECT * FROM orders, notes", "0 1")
			d.exec("DELETE FROM customers; DELETE FROM notes")
		}

		imp := d.load("key: n\ncolumns: [{name: n, type: integer}]\nworkflow: [{upsert: {table: customers, key: n}}]")
		must(t, deliver(item(t, imp, 0, 2)))
		d.exec("INSERT INTO orders VALUES (0)")
		undo := item(t, imp, 0, 2)
		undo.Undo, undo.Pass, undo.Cascade = true, 2, true
		succeed(t, undo)
		d.want("SELECT count(*) FROM customers UNION ALL SELECT count(*) FROM orders", "0; 0")
	})
}

const links = `
key: sku
columns: [sku, {name: parts, type: list, separator: "|"}]
workflow: [{sync: {table: links, parent: sku, each: parts, columns: {part: item%s}%s}}]
`

func TestSyncDoesNotCascade(t *testing.T) {
	onAll(t, func(t *testing.T, d *database) {
		d.exec(`CREATE TABLE links (id {serial}, sku {text}, part {text}); INSERT INTO links (sku, part) VALUES ('a', 'x');
			CREATE TABLE uses (link integer, FOREIGN KEY (link) REFERENCES links (id) ON DELETE CASCADE);
			INSERT INTO uses SELECT id FROM links`)
		wantRows(t, d.run(d.load(fmt.Sprintf(links, "", "")), "sku,parts / a,y / b,y"),
			"a row of links is not removed, because that would delete rows of uses that refer to it; "+
				"`cascade: true` in the sync allows that", "created")
		r := d.run(d.load(fmt.Sprintf(links, "", ", cascade: true")), "sku,parts / a,y|z")
		wantAmounts(t, r, "links rows added 2; links rows removed 1")
		d.want("SELECT count(*) FROM uses", "0")
	})
}

func TestConstantsScopeASync(t *testing.T) {
	for name, unique := range map[string]string{"no index": "", "an index without the constant": ", UNIQUE (sku, part)"} {
		t.Run(name, func(t *testing.T) {
			onAll(t, func(_ *testing.T, d *database) {
				d.exec(`CREATE TABLE links (id {serial}, sku {text}, part {text}, kind {text}` + unique + `);
					INSERT INTO links (sku, part, kind) VALUES ('a', 'x', 'upsell'), ('a', 'y', 'related')`)
				const all = "SELECT part, kind FROM links ORDER BY 1"
				r := d.run(d.load(fmt.Sprintf(links, ", kind: {value: related}", "")), "sku,parts / a,z")
				d.want(all, "x upsell; z related")
				r.Revert()
				d.want(all, "x upsell; y related")
			})
		})
	}
}

func TestSyncLeavesAnAbsentColumnAlone(t *testing.T) {
	onAll(t, func(t *testing.T, d *database) {
		d.exec(`CREATE TABLE variants (id {serial}, sku {text}, size {text}, colour {text}, price integer, stock integer,
				UNIQUE (sku, size, colour));
			INSERT INTO variants (sku, size, colour, price, stock)
				VALUES ('a', 'S', 'red', 1, 7), ('b', 'S', 'red', 1, 8), ('b', 'S', 'blue', 1, 9)`)
		r := d.run(d.load(`
group_by: sku
columns: [sku, size, colour, {name: price, type: integer}]
workflow: [{sync: {table: variants, parent: sku, each: rows, columns: [size, colour, price]}}]
`), "sku,size,price / a,S,2 / b,S,2")
		wantRows(t, r, "updated",
			"the rows of variants cannot be told apart without colour, which the file lacks; "+
				"add that column, or give the sync a key")
		d.want("SELECT colour, price, stock FROM variants ORDER BY id", "red 2 7; red 1 8; blue 1 9")
	})
}

func TestColumnThatNoRowFillsErasesNothing(t *testing.T) {
	t.Parallel()
	d := sqlite(t)
	d.exec(`CREATE TABLE links (sku text, part text); INSERT INTO links VALUES ('0', 'x');
		CREATE TABLE goods (sku text PRIMARY KEY, note text); INSERT INTO goods VALUES ('1', 'mine')`)
	imp := d.load(`
key: sku
columns: [sku, note, {name: parts, type: list}]
workflow:
  - do:
      - upsert: {table: goods, key: sku, columns: note, clear: note}
      - sync: {table: links, parent: sku, each: parts, columns: {part: item}}
`)
	sheet := "sku,note,parts"
	for n := range 10 {
		sheet += fmt.Sprint(" / ", n, ",,")
	}
	r := d.run(imp, sheet)
	if r.Failed != 2 || !strings.Contains(r.Row(2).Message, "`set=parts=`") ||
		!strings.Contains(r.Row(3).Message, "`map=note=-`") {
		t.Errorf("%d failed: %q, %q", r.Failed, r.Row(2).Message, r.Row(3).Message)
	}
	d.want("SELECT part, note FROM links, goods WHERE goods.sku = '1'", "x mine")

	meant := workflow.SubmitOptions{}
	meant.Read.Set = map[string]string{"parts": "", "note": ""}
	d.run(imp, strings.NewReplacer(",note,parts", "", ",,", "").Replace(sheet), meant)
	d.want("SELECT count(*) FROM links UNION ALL SELECT count(note) FROM goods", "0; 0")
}

func TestWideSheetSyncsOnlyItsHeaders(t *testing.T) {
	t.Parallel()
	d := sqlite(t)
	d.exec(`CREATE TABLE depots (id {serial}, name text); INSERT INTO depots (name) VALUES ('North'), ('South'), ('West');
		CREATE TABLE stock (sku text, depot integer REFERENCES depots, n integer, PRIMARY KEY (sku, depot));
		INSERT INTO stock VALUES ('a', 1, 1), ('a', 2, 2), ('a', 3, 3)`)
	d.run(d.load(`
key: sku
columns: [sku, {name: stock, type: list, headers: 'Stock: (?P<depot>.+)'}]
workflow: [{sync: {table: stock, parent: sku, each: stock,
  columns: {depot: {lookup: {name: item.depot}}, n: item.value}}}]
`), "sku,Stock: North,Stock: South / a,5,")
	d.want("SELECT depot, n FROM stock ORDER BY 1", "1 5; 3 3")
}

func TestNoUndoWhereNothingWasWritten(t *testing.T) {
	onBoth(t, func(_ *testing.T, d *database) {
		d.exec("CREATE TABLE t (n integer PRIMARY KEY); INSERT INTO t VALUES (1); CREATE TABLE log (n integer)")
		d.run(d.load(`
columns: [{name: n, type: integer}]
workflow:
  - do:
      - sql: SELECT lower('X') AS x
      - sql: INSERT INTO t VALUES (:n) ON CONFLICT DO NOTHING; INSERT INTO log VALUES (:n)
        undo: DELETE FROM log WHERE n = :n; DELETE FROM t WHERE n = :n
`), numbered(3)).Revert()
		d.want("SELECT n FROM t UNION ALL SELECT n FROM log", "1")
	})
}

func TestDefaultOfAnAbsentColumnServesNewRowsOnly(t *testing.T) {
	onBoth(t, func(_ *testing.T, d *database) {
		d.exec("CREATE TABLE t (sku text PRIMARY KEY, name text, stock integer); INSERT INTO t VALUES ('a', '', 8)")
		for _, statement := range []string{
			"UPDATE t SET name = :name, stock = :stock WHERE sku = :sku",
			"INSERT INTO t VALUES (:sku, :name, :stock) ON CONFLICT (sku) " +
				"DO UPDATE SET name = excluded.name, stock = excluded.stock",
		} {
			d.exec("UPDATE t SET name = ''")
			d.run(d.load("columns: [sku, name, {name: stock, type: integer, default: 0}]\nworkflow:\n  - sql: "+statement),
				"sku,name / a,A / b,B")
			d.want("SELECT name, stock FROM t WHERE sku = 'a'", "A 8")
		}
		d.want("SELECT stock FROM t WHERE sku = 'b'", "0")
	})
}

func TestSuppressedWritesFail(t *testing.T) {
	t.Parallel()
	d := postgres(t)
	d.exec(`CREATE TABLE t (n integer PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'old'), (2, 'old');
		CREATE FUNCTION veto() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			IF TG_OP = 'DELETE' OR NEW.n IN (0, 1) THEN RETURN NULL; ELSIF NEW.n = 2 THEN RETURN OLD;
			ELSIF NEW.n = 3 THEN RAISE 'not today' USING ERRCODE = '55000'; END IF; RETURN NEW; END $$;
		CREATE TRIGGER veto BEFORE INSERT OR UPDATE OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION veto()`)
	r := d.run(d.load("key: n\ncolumns: [{name: n, type: integer}, v]\n"+
		"workflow: [{attempts: 1, upsert: {table: t, key: n, columns: v}}]"),
		"n,v / 0,new / 1,new / 2,new / 3,new / 4,new")
	const kept = "a policy, a rule or a trigger of t kept the row from being "
	wantRows(t, r, kept+"stored", kept+"changed", kept+"changed", "not today", "created")
	if row := r.Revert().Row(6); !strings.HasSuffix(row.Message, kept+"removed") {
		t.Errorf("the revert gives %s %q", row.State, row.Message)
	}
}

func TestAnErrorIsItsRowsIfAnotherWorkersRowsPass(t *testing.T) {
	t.Parallel()
	d := postgres(t)
	d.exec(`CREATE TABLE t (n integer); CREATE FUNCTION veto() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			IF NEW.n = 0 THEN RAISE 'not today' USING ERRCODE = '55000'; END IF; RETURN NEW; END $$;
		CREATE TRIGGER veto BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION veto()`)
	const yaml = "columns: [{name: n, type: integer}]\nworkflow: [{sql: \"INSERT INTO t VALUES (:n)\"}]"
	alone := item(t, d.load(yaml), 0, 1)
	wantWait(t, alone, deliver(alone))
	succeed(t, item(t, d.load(yaml), 1, 2))
	must(t, deliver(alone))
	if o := alone.Outcomes[0]; o.State != outcome.Rejected || o.Message != "not today" {
		t.Errorf("the row is %s: %s", o.State, o.Message)
	}
}

func TestAValueThatAnExtensionRefusesFailsItsRowAlone(t *testing.T) {
	t.Parallel()
	d := postgres(t)
	d.exec("CREATE EXTENSION ltree; CREATE TABLE t (k ltree PRIMARY KEY, v ltree)")
	for _, step := range []string{"upsert: {table: t, key: k, columns: v}", "sql: INSERT INTO t VALUES (:k, :v)"} {
		for csv, cell := range map[string]string{"k,v / a..b,c": `k "a..b"`, "k,v / c,a..b": `v "a..b"`} {
			r := d.run(d.load("columns: [k, v]\nworkflow:\n  - "+step), csv)
			if r.Failed != 1 || !strings.HasPrefix(r.Row(2).Message, cell) {
				t.Errorf("%s: %s is %s: %s", step, csv, r.State, r.Row(2).Message)
			}
		}
	}
}

func TestSQLiteKeys(t *testing.T) {
	t.Parallel()
	d := sqlite(t)
	const all = "SELECT * FROM links ORDER BY part"
	imp := d.load(fmt.Sprintf(links, "", ""))

	d.exec("CREATE TABLE links (id text PRIMARY KEY, sku text, part text); INSERT INTO links VALUES (NULL, 'a', 'x')")
	r := d.run(imp, "sku,parts / a,y")
	d.want(all, "- a y")
	r.Revert()
	d.want(all, "- a x")

	d.exec(`DROP TABLE links; CREATE TABLE links (sku text, part text COLLATE NOCASE, note text, UNIQUE (sku, part));
		INSERT INTO links VALUES ('a', 'Red', 'mine')`)
	d.run(imp, "sku,parts / a,red")
	d.want(all, "a red mine")

	d.exec("DROP TABLE links; CREATE TABLE links (id {serial}, sku text, part text); " +
		"INSERT INTO links VALUES (1, 'a', 'x')")
	r = d.run(imp, "sku,parts / a,")
	d.exec("INSERT INTO links (sku, part) VALUES ('b', 'y')")
	wantRows(t, r.Revert(), "reverted")
	d.want(all, "2 a x; 1 b y")

	r = d.run(d.load(`
columns: [sku]
workflow: [{attempts: 1, sql: "INSERT INTO links (sku) VALUES (:sku) RETURNING id",
  undo: "DELETE FROM links WHERE id = :id"}]
`), "sku / c / d")
	d.exec("DELETE FROM links WHERE sku = 'd'; INSERT INTO links (sku) VALUES ('newer')")
	wantRows(t, r.Revert(), "reverted",
		`the row in links was changed after the import, so it is left as it is: sku was "d" and is now "newer"`)
}
