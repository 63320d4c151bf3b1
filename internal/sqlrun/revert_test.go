package sqlrun_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/dev/testserver/testdb"
	"github.com/rowstep/rowstep/workflow"
	"github.com/rowstep/rowstep/workflow/workflowtest"
)

const weekTwo = "SKU,Name,Price,Parts / K,Kit,9.5,A|C / A,Axle,, / B,Bolt,2, / C,Cog,1, / D,Disc,1,Z"

func TestRevertRestores(t *testing.T) {
	onAll(t, func(t *testing.T, d *database) {
		d.exec(shopTables)
		imp := d.load(shop)
		first, second := d.run(imp, weekOne), d.run(imp, weekTwo)
		wantRows(t, second, "updated", "updated", "unchanged", "created", `Parts "Z" is not in products`)
		wantRows(t, second.Revert(), "reverted", "reverted", "reverted", "reverted", "reverted")
		d.want(allProducts, productsOne)
		d.want(allParts, "K A; K B")
		first.Revert()
		d.want(allProducts, "")
	})
}

func TestRevertLeavesWhatWasChangedSince(t *testing.T) {
	onAll(t, func(t *testing.T, d *database) {
		d.exec(shopTables)
		imp := d.load(shop)
		d.run(imp, weekOne)
		r := d.run(imp, "SKU,Name,Parts / K,Kit,A|C / A,Arm, / B,Bar, / C,Cog, / D,Disc, / E,Eye,")
		d.exec(`INSERT INTO kit_parts VALUES ('K', 'B'); UPDATE products SET name = 'Ace' WHERE sku = 'A';
			UPDATE products SET note = 'mine' WHERE sku IN ('B', 'D'); DELETE FROM products WHERE sku = 'E'`)
		const left = " was changed after the import, so it is left as it is: "
		wantRows(t, r.Revert(),
			"the row in kit_parts"+left+`the rows for "K" are no longer those that the import left`,
			"the row in products"+left+`name of "A" was "Arm" and is now "Ace"`,
			"reverted",
			"a row cannot be removed or given another key, because kit_parts still refers to it",
			"the row in products"+left+`note of "D" was (blank) and is now "mine"`,
			"reverted")
		d.want("SELECT sku, name, note FROM products ORDER BY 1", "A Ace -; B Bolt mine; C Cog -; D Disc mine; K Kit -")
	})
}

func TestRevertOfRecordsThatDependOnEachOther(t *testing.T) {
	onAll(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE tree (k text PRIMARY KEY, parent text, FOREIGN KEY (parent) REFERENCES tree (k))")
		r := d.run(d.load(`
key: k
columns: [k, parent]
workflow:
  - {concurrency: 1, item_size: 2, backoff: 300ms, upsert: {table: tree, key: k, columns: parent}}
`), "k,parent / a, / b,a / c,a / d,b")
		wantRows(t, r.Revert(), "reverted", "reverted", "reverted", "reverted")
		d.want("SELECT count(*) FROM tree", "0")
	})
}

func (d *database) dryRun(imp *importer.Importer, csv string) (*workflow.Status, []workflow.Row) {
	d.Helper()
	client := d.client()
	status, err := client.Run(d.Context(), imp, strings.NewReader(strings.ReplaceAll(csv, " / ", "\n")),
		workflow.RunOptions{DryRun: true})
	must(d, err)
	var rows []workflow.Row
	for row, err := range client.Rows(d.Context(), status.ID, workflow.RowsOptions{}) {
		must(d, err)
		rows = append(rows, row)
	}
	return status, rows
}

func TestDryRunTellsTheChanges(t *testing.T) {
	onAll(t, func(t *testing.T, d *database) {
		d.exec(shopTables)
		imp := d.load(shop)
		d.run(imp, weekOne)
		s, rows := d.dryRun(imp, weekTwo)
		if got := fmt.Sprint(s.Created, s.Updated, s.Unchanged, s.Failed); got != "2 2 1 1" {
			t.Errorf("new, changed, unchanged, failed: %s", got)
		}
		for i, want := range []string{
			"[{parts A, B A, C}]", "[{price 1.25 }]", "[]", "[{sku  C} {name  Cog} {price  1} {stock  0}]",
		} {
			if got := fmt.Sprint(rows[i].Changes); got != want {
				t.Errorf("row %d: %s, want %s", rows[i].Number, got, want)
			}
		}
		d.want(allProducts, productsOne)
		d.want(allParts, "K A; K B")
	})
}

func TestDryRunLeavesNoTrace(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		s, _ := d.dryRun(d.load("setup: CREATE TABLE t (id integer, n integer)"+plainInsert), numbered(3000))
		if s.Succeeded != 3000 {
			t.Errorf("%d succeeded: %s", s.Succeeded, s.Reason)
		}
		tables := "sqlite_master"
		if d.isPostgres() {
			tables = "pg_tables WHERE schemaname = 'public'"
		}
		d.want("SELECT count(*) FROM "+tables, "0")
	})
}

func TestExportImportsUnchanged(t *testing.T) {
	onAll(t, func(t *testing.T, d *database) {
		d.exec(shopTables)
		yaml := shop
		if d.kind == testdb.MySQL {
			yaml = strings.Replace(shop, "string_agg(part, '|')", "group_concat(part SEPARATOR '|')", 1)
		}
		imp := d.load(yaml)
		d.run(imp, weekOne)
		d.exec("INSERT INTO products (sku, name, price, stock, state) VALUES ('007', ' =1+1 ', 1.500, 0, '')")
		for _, format := range []workflow.Format{workflow.XLSX, workflow.CSV} {
			var sheet bytes.Buffer
			must(t, workflow.Export(t.Context(), &sheet, imp, workflow.ExportOptions{Format: format}))
			wantRows(t, workflowtest.Run(t, imp, &sheet), "unchanged", "unchanged", "unchanged", "unchanged")
		}
		importer, _, _ := strings.Cut(shop, "export:")
		for query, want := range map[string]string{
			"SELECT sku, price FROM products":         `does not return "parts", whose blank cells would erase`,
			"SELECT sku, name AS nme FROM products":   `did you mean "name"?`,
			"SELECT 'x' AS price, NULL AS parts":      `row 1, column price: "x" is not a valid decimal`,
			"SELECT price, parts FROM somewhere_else": "somewhere_else",
		} {
			err := workflow.Export(t.Context(), &bytes.Buffer{}, d.load(importer+"export: "+query),
				workflow.ExportOptions{Format: workflow.CSV})
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: %v", query, err)
			}
		}
	})
}

func TestDryRunSkipsWhatNeedsARequest(t *testing.T) {
	t.Parallel()
	d := sqlite(t)
	d.exec("CREATE TABLE t (listing text NOT NULL)")
	s, _ := d.dryRun(d.load(`
columns: [n]
workflow:
  - {name: list, http: {url: "${SQLRUN_UNSET}/listings", outputs: {listing: id}}}
  - {name: save, sql: "INSERT INTO t VALUES (:listing)"}
`), numbered(2))
	if s.Succeeded != 2 || s.Steps[1].Notes["a write to t was skipped: a dry run has no output listing"] != 2 {
		t.Errorf("%+v", s)
	}
}

func TestRevertAfterPruningFails(t *testing.T) {
	onAll(t, func(t *testing.T, d *database) {
		d.exec(plainTable)
		r := d.run(d.load(plainInsert), numbered(1))
		must(t, d.steps().Prune(t.Context(), 0))
		wantRows(t, r.Revert(), "the database's ledger has no entry for this row; it was pruned, or this is another database")
	})
}
