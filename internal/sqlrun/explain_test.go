package sqlrun_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rowstep/rowstep/workflow"
)

var writers = map[string]string{
	"upsert": "upsert: {table: goods, key: sku, columns: [name, ean, price, brand]}",
	"sql":    `sql: "INSERT INTO goods (sku, name, ean, price, brand) VALUES (:sku, :name, :ean, :price, :brand)"`,
}

const goodsColumns = `
key: sku
columns: [sku, {name: name, title: Name}, {name: ean, title: EAN},
  {name: price, title: Price, type: decimal}, {name: brand, title: Brand}]
workflow:
  - `

func TestViolationsInTheAuthorsWords(t *testing.T) {
	for name, step := range writers {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, d *database) {
				d.exec(`CREATE TABLE brands (name text PRIMARY KEY); INSERT INTO brands VALUES ('X');
					CREATE TABLE goods (sku text PRIMARY KEY, name text NOT NULL, ean text UNIQUE,
					price real CONSTRAINT fair CHECK (price IS NOT NULL), brand text REFERENCES brands)`)
				r := d.run(d.load(goodsColumns+step),
					"sku,Name,EAN,Price,Brand / a,A,1,1,X / b,,2,1,X / c,C,1,1,X / d,D,4,,X / e,E,5,1,Y / f,F,2,1,")
				good := map[string]string{"upsert": "created", "sql": "succeeded"}[name]
				wantRows(t, r, good, "Name is blank, but goods needs a value", `EAN "1" is already in goods`,
					"Price (blank) breaks a rule of goods: price IS NOT NULL", `Brand "Y" is not in brands`, good)
				d.want("SELECT sku FROM goods ORDER BY 1", "a; f")
			})
		})
	}
}

func TestValuesThatDoNotFit(t *testing.T) {
	t.Parallel()
	for _, step := range writers {
		d := postgres(t)
		d.exec(`CREATE TABLE goods (sku text PRIMARY KEY, name varchar(3), ean integer, price numeric(4,2), brand text);
			CREATE FUNCTION veto() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'we do not sell %', NEW.brand; END $$;
			CREATE TRIGGER veto BEFORE INSERT ON goods FOR EACH ROW WHEN (NEW.brand = 'Z') EXECUTE FUNCTION veto()`)
		wantRows(t, d.run(d.load(goodsColumns+step),
			"sku,Name,EAN,Price,Brand / a,Axle,1,1, / b,B,x,1, / c,C,1,100.5, / d,D,1,1,Z"),
			`Name "Axle" is longer than 3 characters`,
			`EAN "x" is not a number, which the column ean integer needs`,
			`Price "100.5" has more than 2 digits before the point`, "we do not sell Z")
	}
}

func TestBadRowsAreIsolated(t *testing.T) {
	const parents = "CREATE TABLE good (n integer PRIMARY KEY); INSERT INTO good " +
		"WITH RECURSIVE s(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM s WHERE n < 600) SELECT n FROM s WHERE n % 50 <> 7;"
	for name, table := range map[string]string{
		"check":    "CREATE TABLE t (n integer PRIMARY KEY CHECK (n % 50 <> 7))",
		"deferred": parents + "CREATE TABLE t (n integer PRIMARY KEY REFERENCES good DEFERRABLE INITIALLY DEFERRED)",
	} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, d *database) {
				d.exec(table + "; CREATE TABLE log (n integer)")
				for _, write := range []string{
					"upsert: {table: t, key: n}", "do: [{sql: 'INSERT INTO log VALUES (:n); INSERT INTO t VALUES (:n)'}]",
				} {
					d.exec("DELETE FROM t")
					r := d.run(d.load("key: n\ncolumns: [{name: n, type: integer}]\nworkflow:\n  - "+write), numbered(600))
					for n, row := range r.Results {
						if (row.State == workflow.RowFailed) != (n%50 == 7) || r.Retries > 0 {
							t.Fatalf("%s: n = %d is %s %s, after %d retries", write, n, row.State, row.Message, r.Retries)
						}
					}
					d.want("SELECT count(*) FROM t", "588")
				}
				d.want("SELECT count(*), count(DISTINCT n) FROM log", "588 588")
			})
		})
	}
}

func TestSQLiteRollsBackByItself(t *testing.T) {
	t.Parallel()
	for _, write := range []string{"upsert: {table: t, key: n}", "sql: INSERT INTO t VALUES (:n)"} {
		d := sqlite(t)
		d.exec(`CREATE TABLE t (n integer PRIMARY KEY);
			CREATE TRIGGER veto BEFORE INSERT ON t WHEN NEW.n % 10 = 3 BEGIN SELECT RAISE(ROLLBACK, 'not that one'); END`)
		r := d.run(d.load("columns: [{name: n, type: integer}]\nworkflow:\n  - "+write), numbered(30))
		if r.Failed != 3 || r.Row(5).Message != "not that one" {
			t.Errorf("%s: %d failed: %q", write, r.Failed, r.Row(5).Message)
		}
		d.want("SELECT count(*) FROM t", "27")
	}
}

func TestMisconfigurationPauses(t *testing.T) {
	onAll(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE t (n integer, name text)")
		for step, want := range map[string]string{
			"sql: INSERT INTO nowhere VALUES (:n)":           "nowhere",
			"sql: INSERT INTO t (nothing_) VALUES (:n)":      "nothing_",
			"sql: INSRT INTO t VALUES (:n)":                  "syntax",
			"upsert: {table: nowhere, key: n}":               "the database has no table nowhere",
			"upsert: {table: t, key: n, columns: {nane: n}}": `no column "nane"; did you mean "name"?`,
		} {
			r := d.run(d.load("columns: [n]\nworkflow:\n  - "+step), numbered(2))
			if r.State != workflow.Paused || !strings.Contains(r.Reason, want) || r.Done != 0 ||
				strings.Contains(r.Reason, "rowstep_") {
				t.Errorf("%s: %s, %d done: %s", step, r.State, r.Done, r.Reason)
			}
		}
	})
}

func TestReasonsHoldNoPassword(t *testing.T) {
	t.Parallel()
	d := postgres(t)
	_, place, _ := strings.Cut(d.url, "@")
	for _, password := range []string{"s3cret", "s3cret/x", "s3cret@x", "s3cret%x", "s3cret#x"} {
		d.url = fmt.Sprintf("postgres://nobody:%s@%s", password, place)
		r := d.run(d.load("columns: [n]\nworkflow: [{sql: SELECT 1}]"), numbered(1))
		if r.State != workflow.Paused || r.Reason == "" || strings.Contains(r.Reason, "s3cret") {
			t.Errorf("%s: %s: %s", password, r.State, r.Reason)
		}
	}
}

func TestSlowStatementErrsItsRow(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE t (n bigint)")
		r := d.run(d.load(`
columns: [{name: n, type: integer}]
workflow:
  - attempts: 1
    timeout: 2s
    sql: INSERT INTO t WITH RECURSIVE s(i) AS (SELECT 0 UNION ALL SELECT 0 FROM s WHERE :n = 1) SELECT count(*) FROM s
`), numbered(3))
		wantRows(t, r, "succeeded", "timed out after 2s", "succeeded")
		d.want("SELECT count(*) FROM t", "2")
	})
}
