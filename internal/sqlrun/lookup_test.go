package sqlrun_test

import (
	"bytes"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/rowstep/rowstep/workflow"
	"github.com/rowstep/rowstep/workflow/workflowtest"
)

const (
	catalogTables = `
CREATE TABLE categories (id {serial}, name {text} NOT NULL, shop {text});
CREATE TABLE brands (id {serial}, name {text});
CREATE TABLE series (id {serial}, title {text}, brand_id integer, FOREIGN KEY (brand_id) REFERENCES brands (id));
CREATE TABLE tags (id {serial}, label {text});
CREATE TABLE goods (id {serial}, code {text} UNIQUE, category_id integer, series_id integer,
  FOREIGN KEY (category_id) REFERENCES categories (id), FOREIGN KEY (series_id) REFERENCES series (id));
CREATE TABLE goods_tags (goods_id integer, tag_id integer, FOREIGN KEY (goods_id) REFERENCES goods (id));
INSERT INTO categories (name, shop)
  VALUES ('Beverages', 'a'), ('Tools', 'a'), ('Twin', 'a'), ('Twin', 'a'), ('Secrets', 'b')`
	catalog = `
key: sku
columns: [sku, series, {name: category, title: Category}, brand, {name: tags, type: list, separator: "|"}]
workflow:
  - backoff: 10ms
    do:
      - upsert:
          table: goods
          key: code
          returning: {goods_id: id}
          columns:
            code: sku
            category_id: {lookup: {name: category, shop: {value: a}}, ignore_case: true}
            series_id: {lookup: {title: series, brand_id: {lookup: {name: brand}, create: true}}, create: true}
      - sync:
          table: goods_tags
          parent: goods_id
          each: tags
          columns: {tag_id: {lookup: {label: item}, table: tags, create: true}}
export: |
  SELECT code AS sku, c.name AS category, title AS series, b.name AS brand,
    (SELECT max(label) FROM tags JOIN goods_tags ON tag_id = tags.id WHERE goods_id = g.id) AS tags
  FROM goods g LEFT JOIN categories c ON c.id = category_id LEFT JOIN series s ON s.id = series_id
    LEFT JOIN brands b ON b.id = brand_id
`
	catalogHeader = "sku,series,Category,brand,tags / "
	lookedUp      = "SELECT (SELECT count(*) FROM brands), (SELECT count(*) FROM series), (SELECT count(*) FROM tags)"
)

func TestLookups(t *testing.T) {
	onAll(t, func(t *testing.T, d *database) {
		d.exec(catalogTables)
		imp := d.load(catalog)
		const sheet = catalogHeader + "a,One,beverages,Acme,red / b,One,Bevrages,Lost,lost / c,One,Twin,Acme, / " +
			"d,One,Secrts,Acme, / e,One,,Bolt,red / f,,Tools,Acme,blue / g,Two,Tools,ACME,green / h,Two,Tools,Acme,Red"
		want := []string{
			"created",
			`column C (Category): no "Bevrages" in categories.name; did you mean "Beverages"?`,
			`column C (Category): "Twin" matches 2 rows in categories.name, so none is taken`,
			`column C (Category): no "Secrts" in categories.name`,
			"created", "created",
			`column D (brand): "ACME" is not created in brands.name, which has "Acme"; ` +
				"correct the cell, or have the look-up take that with `ignore_case: true`",
			`column E (tags): "Red" is not created in tags.label, which has "red"; ` +
				"correct the cell, or have the look-up take that with `ignore_case: true`",
		}
		r := d.run(imp, sheet)
		wantRows(t, r, want...)
		d.want(lookedUp, "2 2 2")
		wantAmounts(t, r, "brands rows created 2; goods_tags rows added 3; series rows created 2; tags rows created 2")

		var exported bytes.Buffer
		must(t, workflow.Export(t.Context(), &exported, imp, workflow.ExportOptions{Format: workflow.CSV}))
		wantRows(t, workflowtest.Run(t, imp, &exported), "unchanged", "unchanged", "unchanged")

		_, rows := d.dryRun(imp, catalogHeader+"a,One,Tools,Acme,new")
		const changes = "[{category Beverages Tools} {tags.label  new} {tags red new}]"
		if got := fmt.Sprint(rows[0].Changes); got != changes {
			t.Errorf("the dry run shows %s, want %s", got, changes)
		}

		// The application has come to use a brand, and a tag that no foreign key guards.
		d.exec(`INSERT INTO series (title, brand_id) SELECT 'Own', id FROM brands WHERE name = 'Bolt';
			INSERT INTO goods_tags (tag_id) SELECT id FROM tags WHERE label = 'blue'`)
		r.Revert()
		d.want("SELECT name, title, label FROM brands, series, tags", "Bolt Own blue")
		d.want("SELECT count(*) FROM goods", "0")
	})
}

func TestWorkersCreateANameOnce(t *testing.T) {
	onAll(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE names (id {serial}, name {text}); CREATE TABLE t (n integer PRIMARY KEY, name_id integer)")
		imp := d.load(`
key: n
columns: [{name: n, type: integer}]
workflow: [{upsert: {table: t, key: n, columns: {name_id: {lookup: {name: {value: new}}, table: names, create: true}}}}]
`)
		var workers sync.WaitGroup
		for n := range 16 {
			workers.Go(func() { succeed(t, item(t, imp, 2*n, 2*n+2)) })
		}
		workers.Wait()
		d.want("SELECT count(*), count(DISTINCT names.id) FROM t, names WHERE name = 'new'", "32 1")
	})
}

func TestLookupIntoItsOwnTable(t *testing.T) {
	onAll(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE tree (id {serial}, code {text} UNIQUE, up integer, FOREIGN KEY (up) REFERENCES tree (id))")
		const importer = `
key: code
columns: [code, {name: parent%s}]
workflow: [{%s backoff: 10ms, upsert: {table: tree, key: code, columns: {up: {lookup: {code: parent}}}}}]
`
		const tree = "SELECT t.code, p.code FROM tree t LEFT JOIN tree p ON p.id = t.up ORDER BY 1"
		r := d.run(d.load(fmt.Sprintf(importer, "", "")), "code,parent / a, / b,a / c,b / d,e / e,a")
		wantRows(t, r, "created", "created", "created", `column B (parent): no "e" in tree.code`, "created")
		r.Revert()
		d.want(tree, "")

		r = d.run(d.load(fmt.Sprintf(importer, ", references: code", "order: references,")), "code,parent / c,b / b,a / a,a")
		wantRows(t, r, "created", "created", "created")
		d.want(tree, "a a; b a; c b")
		r.Revert()
		d.want(tree, "")

		onlyCreates := strings.Replace(fmt.Sprintf(importer, "", ""), "key: code, ", "key: code, update: false, ", 1)
		wantRows(t, d.run(d.load(onlyCreates), "code,parent / a,a"), "created")
		d.want(tree, "a a")
	})
}

func TestLookupInAKey(t *testing.T) {
	onAll(t, func(t *testing.T, d *database) {
		d.exec(`CREATE TABLE shops (id {serial}, name {text}); INSERT INTO shops (name) VALUES ('North'), ('South');
			CREATE TABLE stock (shop_id integer, sku {text}, n integer, FOREIGN KEY (shop_id) REFERENCES shops (id))`)
		imp := d.load(`
key: [shop, sku]
columns: [shop, sku, {name: n, type: integer}]
workflow:
  - upsert: {table: stock, key: [shop_id, sku], columns: {shop_id: {lookup: {name: shop}, ignore_case: true}, n: n}}
`)
		wantRows(t, d.run(imp, "shop,sku,n / North,a,1 / South,a,2"), "created", "created")
		wantRows(t, d.run(imp, "shop,sku,n / north,a,3 / NORTH,a,4"),
			"updated", `shop "NORTH" with sku "a" is, to stock, the same key as in row 2`)
		d.want("SELECT n FROM stock ORDER BY shop_id", "3; 2")
	})
}

func TestLookupThatTheSchemaDoesNotSettle(t *testing.T) {
	t.Parallel()
	d := sqlite(t)
	d.exec(`CREATE TABLE a (id {serial}, name text); CREATE TABLE b (id {serial}, name text);
		CREATE TABLE t (n text PRIMARY KEY, two integer REFERENCES a REFERENCES b, none integer)`)
	for column, want := range map[string]string{
		"two":  "the look-up for t.two on line 5 is ambiguous: the column has foreign keys to",
		"none": "the look-up for t.none on line 5 needs table",
	} {
		imp := d.load("columns: [n]\nworkflow:\n  - upsert: {table: t, key: n, columns: {" +
			column + ": {lookup: {name: n}}}}")
		if r := d.run(imp, numbered(1)); r.State != workflow.Paused || !strings.Contains(r.Reason, want) {
			t.Errorf("%s: %s", r.State, r.Reason)
		}
	}
}
