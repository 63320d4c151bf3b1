package sqlrun_test

import (
	"strings"
	"testing"

	"github.com/rowstep/rowstep/importer/spec"
	"github.com/rowstep/rowstep/workflow"
)

func TestOutputsAndLookUps(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		d.exec(`CREATE TABLE brands (id integer, name text); INSERT INTO brands VALUES (7, 'X'), (8, 'Y'), (9, 'Y');
			CREATE TABLE goods (id {serial}, sku text, brand integer); CREATE TABLE log (line text)`)
		r := d.run(d.load(`
columns: [sku, {name: brand, title: Brand}]
workflow:
  - name: build
    sql:
      - SELECT id AS brandId FROM brands WHERE name = :brand
      - INSERT INTO goods (sku, brand) VALUES (:sku, :brandId) RETURNING id
  - name: log
    when: id > 1
    sql: INSERT INTO log VALUES (':sku ' || :id || :params.end) -- :nothing
`), "sku,Brand / a,X / b,Z / c,Y / d,X", workflow.SubmitOptions{Params: map[string]string{"end": "!"}})
		wantRows(t, r, "succeeded", `Brand "Z" matches nothing in brands`,
			`Brand "Y" matches more than one row of brands`, "succeeded")
		d.want("SELECT sku, brand FROM goods ORDER BY id", "a 7; d 7")
		id := d.query("SELECT id FROM goods WHERE sku = 'd'")
		d.want("SELECT line FROM log ORDER BY 1 DESC LIMIT 1", ":sku "+id+"!")
		if got := r.Row(5).RecordID; got != id {
			t.Errorf("record ID %q, want %q", got, id)
		}
	})
}

func TestStatementsKeepRecordOrder(t *testing.T) {
	onAll(t, func(_ *testing.T, d *database) {
		d.exec("CREATE TABLE t (n integer, seen integer)")
		d.run(d.load(`
columns: [{name: n, type: integer}]
workflow:
  - concurrency: 1
    sql: SELECT count(*) AS seen FROM t; INSERT INTO t VALUES (:n, :seen)
`), numbered(100))
		d.want("SELECT count(*) FROM t WHERE n = seen", "100")
	})
}

func TestParametersKeepTheirTypes(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE t (twice numeric, big text, bigger text, missing text, fallback numeric)")
		wantRows(t, d.run(d.load(`
columns: [{name: price, type: decimal}, {name: n, type: integer}, blank]
workflow:
  - sql: |
      INSERT INTO t VALUES (:price * 3, CASE WHEN :price > 10 THEN 'y' ELSE 'n' END,
        CASE WHEN :n > :price THEN 'y' ELSE 'n' END, CASE WHEN :blank IS NULL THEN 'y' END, coalesce(:price, 0))
`), "price,n,blank / 2.5,10,"), "succeeded")
		d.want("SELECT * FROM t", "7.5 n y y 2.5")
	})
}

func TestEachWithUndo(t *testing.T) {
	onBoth(t, func(_ *testing.T, d *database) {
		d.exec("CREATE TABLE tags (id {serial}, tag text UNIQUE, place integer); INSERT INTO tags (tag) VALUES ('old')")
		r := d.run(d.load(`
columns: [sku, {name: tags, type: list, separator: "|"}]
workflow:
  - each: tags
    when: item != "no"
    sql: INSERT INTO tags (tag, place) VALUES (:item, :index) ON CONFLICT DO NOTHING RETURNING id
    undo: DELETE FROM tags WHERE id = :id
`), "sku,tags / a,x|no|old|y / b,")
		d.want("SELECT tag, place FROM tags ORDER BY id", "old -; x 1; y 4")
		r.Revert()
		d.want("SELECT tag FROM tags", "old")
	})
}

func TestStatementsWithAbsentColumns(t *testing.T) {
	onAll(t, func(t *testing.T, d *database) {
		d.exec(`CREATE TABLE t (sku text, name text, price text); INSERT INTO t VALUES ('a', 'Axle', '1');
			CREATE TABLE tags (sku text, tag text); INSERT INTO tags VALUES ('a', 'x'); CREATE TABLE log (sku text, name text)`)
		r := d.run(d.load(`
columns: [sku, name, price, {name: tags, type: list}]
workflow:
  - do:
      - sql: UPDATE t SET name = :name WHERE sku = :sku
      - sql: UPDATE t SET name = coalesce(:name, name), price = :price WHERE sku = :sku
      - sql: INSERT INTO log VALUES (:sku, :name)
      - sql: DELETE FROM tags WHERE sku = :sku
      - {each: tags, sql: "INSERT INTO tags VALUES (:sku, :item)"}
`), "sku,price / a,2")
		d.want("SELECT * FROM t, tags, log", "a Axle 2 a x a -")
		if notes := r.Steps[0].Notes; len(notes) != 2 || notes["a write to t was skipped: the file has no column name"] != 1 {
			t.Errorf("notes: %v", notes)
		}
	})
}

func TestMistakesAreFoundAtLoad(t *testing.T) {
	for step, want := range map[string]string{
		`sql: "INSERT INTO t VALUES (:skew)"`:                                     `unknown name "skew"`,
		`sql: "INSERT INTO t VALUES (?)"`:                                         "write :name",
		`sql: "BEGIN; DELETE FROM t"`:                                             "leave out BEGIN",
		`sql: ["SELECT :id", "SELECT 1 AS id"]`:                                   `unknown name "id"`,
		`upsert: {key: sku}`:                                                      "table: it is missing",
		`upsert: {table: t, columns: sku}`:                                        "key: it is missing",
		`upsert: {table: t, key: code}`:                                           `key: unknown name "code"`,
		`upsert: {table: t, key: [sku, sku]}`:                                     "named twice",
		`upsert: {table: t, key: sku, clear: sku}`:                                "part of the key",
		`upsert: {table: t, key: sku, columns: tags, clear: tag}`:                 `did you mean "tags"`,
		`sync: {table: t, parent: sku, columns: tags}`:                            "each: it is missing",
		`sync: {table: t, parent: {k: item}, each: tags, columns: {t: item}}`:     `parent: unknown name "item"`,
		`sync: {table: t, parent: sku, each: tags, columns: [sku]}`:               "also in parent",
		`sync: {table: t, parent: sku, each: tags, key: tag, columns: {t: item}}`: "not among the columns",
	} {
		_, err := spec.Parse("t.yaml", []byte("name: t\ncolumns: [sku, {name: tags, type: list}]\nworkflow:\n  - "+step))
		if err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "t.yaml:4:") {
			t.Errorf("%s\n got: %v\nwant: %s", step, err, want)
		}
	}
}

func TestLiteralsAreStoredAsTheDatabaseReadsThem(t *testing.T) {
	onAll(t, func(t *testing.T, d *database) {
		d.exec(`CREATE TABLE named (n integer, kind text, blank text, rank_ integer);
			CREATE TABLE placed (kind text, n integer); CREATE TABLE typed (n integer, day date, amount numeric(4,1))`)
		r := d.run(d.load(`
columns: [{name: n, type: integer}]
workflow:
  - {name: named, sql: "INSERT INTO named (rank_, kind, n, blank) VALUES (7, 'it''s :n', :n, '')"}
  - {name: placed, sql: "INSERT INTO placed VALUES ('007', :n)"}
  - {name: typed, sql: "INSERT INTO typed VALUES (:n, '2026-03-05', 2)"}
`), numbered(300))
		if r.Succeeded != 300 {
			t.Fatalf("%+v", r.Status)
		}
		d.want("SELECT count(DISTINCT n) FROM named WHERE kind = 'it''s :n' AND blank = '' AND rank_ = 7", "300")
		d.want("SELECT count(DISTINCT n) FROM placed WHERE kind = '007'", "300")
		d.want("SELECT count(DISTINCT n) FROM typed WHERE day = '2026-03-05' AND amount = 2", "300")
	})
}
