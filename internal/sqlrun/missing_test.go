package sqlrun_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/workflow"
)

const feed = `
key: sku
columns: [{name: sku, type: integer}, {name: price, type: integer}]
exclude: price == 0
workflow:
  - {name: build, upsert: {table: goods, key: [shop, code], columns: {shop: import.tenant, code: sku, active: 1}}}
  - {name: retire, missing: {table: goods, key: code, where: "shop = :import.tenant", %s}}
`

// feedOf lists the SKUs from 1 to n, and then further lines.
func feedOf(n int, more ...string) string {
	lines := []string{"sku,price"}
	for sku := 1; sku <= n; sku++ {
		lines = append(lines, fmt.Sprint(sku, ",5"))
	}
	return strings.Join(append(lines, more...), " / ")
}

var inShop = workflow.SubmitOptions{Tenant: "a"}

func TestMissing(t *testing.T) {
	onAll(t, func(t *testing.T, d *database) {
		d.exec(`CREATE TABLE goods (id {serial}, shop {text}, code integer, active integer, UNIQUE (shop, code));
			INSERT INTO goods (shop, code, active) VALUES ('b', 99, 1)`)
		imp := d.load(fmt.Sprintf(feed, "set: {active: 0}"))
		const retired = "SELECT code FROM goods WHERE active = 0 ORDER BY 1"
		d.run(imp, feedOf(20), inShop)

		for sheet, want := range map[string]string{
			feedOf(17):         `not name 3 of the 20 rows in goods, such as "18", "19", "20", and at most 2 may go`,
			feedOf(19, "2O,5"): "the key of row 21 could not be read",
			feedOf(19, ",5"):   "the key of row 21 could not be read",
		} {
			if r := d.run(imp, sheet, inShop); r.State != workflow.Failed || !strings.Contains(r.Reason, want) {
				t.Errorf("the import is %s: %s\nwant: %s", r.State, r.Reason, want)
			}
			d.want(retired, "")
		}

		// A row that fails or is excluded still names its key.
		r := d.run(imp, feedOf(16, "17,x", "18,0"), inShop)
		d.want(retired, "19; 20")
		if r.Missing != 2 {
			t.Errorf("%d are missing: %s", r.Missing, r.Reason)
		}
		r.Revert()
		d.want(retired, "")

		d.run(imp, feedOf(15), workflow.SubmitOptions{Tenant: "a", AllowMissing: 5})
		d.want(retired, "16; 17; 18; 19; 20")
		if r := d.run(imp, feedOf(16), inShop); r.Missing != 0 || r.State != workflow.Completed {
			t.Errorf("%s, with %d missing", r.State, r.Missing)
		}
		d.want(retired, "17; 18; 19; 20")
	})
}

func TestMissingInATableWhoseOnlyKeyIsWiderThanTheFiles(t *testing.T) {
	onAll(t, func(_ *testing.T, d *database) {
		for _, key := range []string{"PRIMARY KEY", "UNIQUE"} {
			d.exec(`DROP TABLE IF EXISTS goods;
				CREATE TABLE goods (shop {text}, code integer, active integer, ` + key + ` (shop, code));
				INSERT INTO goods VALUES ('a', 1, 1), ('a', 2, 1), ('b', 2, 1)`)
			r := d.run(d.load(fmt.Sprintf(feed, "set: {active: 0}, max: 1")), feedOf(1), inShop)
			d.want("SELECT shop, code FROM goods WHERE active = 0", "a 2")
			r.Revert()
			d.want("SELECT shop, code FROM goods WHERE active = 0", "")
		}
	})
}

func TestMissingNamesTheParametersThatChooseItsRows(t *testing.T) {
	yaml := strings.Replace(fmt.Sprintf(feed, "set: {active: params.state}"), ":import.tenant", ":params.shop", 1)
	if got := plan.Of(sqlite(t).load(yaml)).Steps[1].RetiresWithin; fmt.Sprint(got) != "[shop]" {
		t.Errorf("got %v", got)
	}
}

func TestMissingDeletesNoMoreThanItRestores(t *testing.T) {
	onAll(t, func(t *testing.T, d *database) {
		d.exec(`CREATE TABLE goods (id {serial}, shop {text}, code integer, active integer, UNIQUE (shop, code));
			CREATE TABLE sales (goods_id integer, FOREIGN KEY (goods_id) REFERENCES goods (id) ON DELETE CASCADE)`)
		imp := d.load(fmt.Sprintf(feed, "delete: true, max: 2"))
		d.run(imp, feedOf(4), inShop)
		d.exec("INSERT INTO sales SELECT id FROM goods WHERE code = 3")
		before := d.query("SELECT * FROM goods ORDER BY id")

		if r := d.run(imp, feedOf(2), inShop); r.State != workflow.Failed || !strings.Contains(r.Reason, "rows of sales") {
			t.Errorf("the import is %s: %s", r.State, r.Reason)
		}
		r := d.run(imp, feedOf(3), inShop)
		d.want("SELECT count(*) FROM goods, sales", "3")
		r.Revert()
		d.want("SELECT * FROM goods ORDER BY id", before)
	})
}

func TestMissingComparesKeysAsTheDatabaseDoes(t *testing.T) {
	t.Parallel()
	d := sqlite(t)
	d.exec(`CREATE TABLE t (k text COLLATE NOCASE PRIMARY KEY, gone datetime); INSERT INTO t (k) VALUES ('A'), ('B')`)
	imp := d.load("columns: [k]\nworkflow: [{missing: {table: t, key: k, set: {gone: now}, max: 1}}]")
	for _, want := range []int{1, 0} {
		if r := d.run(imp, "k / a"); r.Missing != want {
			t.Errorf("%d are missing, want %d: %s", r.Missing, want, r.Reason)
		}
	}
	d.want("SELECT k FROM t WHERE gone IS NOT NULL", "B")
}

func TestOnceRunsOnceInEachPass(t *testing.T) {
	onAll(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE log (line {text})")
		imp := d.load(`
columns: [n]
workflow: [{once: true, sql: "INSERT INTO log VALUES ('run')", undo: "INSERT INTO log VALUES ('undo')"}]
`)
		for _, pass := range []int{1, 1, 2, 2} { // each is delivered twice
			it := item(t, imp, 0, 1)
			it.Pass = pass
			must(t, deliver(it))
		}
		d.want("SELECT count(*) FROM log", "2")
		d.exec("DELETE FROM log")
		d.run(imp, numbered(3)).Revert()
		d.want("SELECT line FROM log ORDER BY 1", "run; undo")
	})
}
