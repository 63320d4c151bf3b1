package dialect_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rowstep/rowstep/internal/dev/testserver/testdb"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

const shop = `
CREATE TABLE brands (id {serial}, name {text} NOT NULL UNIQUE);
CREATE TABLE products (id {serial}, sku {text} NOT NULL UNIQUE, code {text} UNIQUE, stock integer NOT NULL DEFAULT 5,
	brand integer, CONSTRAINT in_stock CHECK (stock >= 0), FOREIGN KEY (brand) REFERENCES brands (id));
CREATE TABLE notes (product integer, kind {text}, note {text},
	FOREIGN KEY (product) REFERENCES products (id) ON DELETE CASCADE);
INSERT INTO brands (name) VALUES ('Acme')`

func TestCatalog(t *testing.T) {
	each(t, shop, func(r *rig) {
		products := r.begin("products")
		r.equal(fmt.Sprint(dialect.Names(products.Columns), dialect.Names(products.Primary)),
			"[id sku code stock brand] [id]")
		id, stock := products.Column("ID"), products.Column("stock")
		if !id.Serial || !id.HasDefault || stock.Serial || !stock.HasDefault || !stock.NotNull || !stock.Constrained ||
			stock.RecordType() != record.Integer || products.Column("code").HasDefault || !products.Plain {
			r.Errorf("%+v\n%+v\n%+v", *id, *stock, products)
		}
		if !products.Unique(columns(products, "sku stock")) || products.Unique(columns(products, "stock")) {
			r.Error("the unique indexes are misread")
		}
		r.equal(fmt.Sprint(products.Check("in_stock").Columns), "[stock]")
		out, in := products.ForeignKeys[0], products.ReferencedBy[0]
		r.equal(fmt.Sprint(out.FromColumns, out.ToName(), out.ToColumns, out.OnDelete), "[brand]brands[id]")
		r.equal(fmt.Sprint(in.FromColumns, in.FromName(), in.ToColumns, in.OnDelete), "[product]notes[id]CASCADE")
		r.equal(r.table(in.From).FullName, r.table("notes").FullName)
		if missing, err := r.tx.Table(ctx, "nothing"); missing != nil || err != nil {
			r.Error(missing, err)
		}
	})
}

func TestWritesSayWhichRowIsWhich(t *testing.T) {
	each(t, shop, func(r *rig) {
		p := r.begin("products")
		const odd = `o'k\"{a,b}😀`
		added := r.insert(p, "sku stock code", "B|1|NULL", "", "A|-|"+odd, "C|3|-")
		r.flush()
		r.equal(spellAll(added), "1|B|NULL|1|NULL;;2|A|"+odd+"|5|NULL;3|C|NULL|3|NULL")
		r.equal(r.find(p, p.Key(columns(p, "sku")), "id", "C", "", "x", "A", "C"), "3;;;2;3")
		r.equal(r.find(p, by(p, "code"), "id", "NULL", odd), "1 3;2")
		r.equal(r.find(p, by(p, "stock"), "id", "3", "4", "1"), "3;;1")

		w := dialect.Write{Table: p, Key: p.Locator, Columns: columns(p, "stock code"),
			Returning: columns(p, "sku stock code")}
		changed := r.tx.Update(ctx, w, r.rows(p.Primary, "3", "1", "2"), r.rows(w.Columns, "7|-", "1|b", "-|NULL"))
		removed := r.remove(p, "1", "99")
		r.flush()
		r.equal(spellAll(changed), "C|7|NULL;B|1|b;A|5|NULL")
		r.equal(fmt.Sprint(added.Affected, changed.Affected, removed.Affected), "3 3 1")
		r.commit()
		r.want("SELECT sku, stock FROM products ORDER BY id", "A|5", "C|7")
	})
}

func TestLargeSetsKeepTheirOrder(t *testing.T) {
	each(t, shop, func(r *rig) {
		p := r.begin("products")
		lines := make([]string, 3000)
		for i := range lines {
			lines[i] = fmt.Sprintf("%d%s|%s", 9999-i, strings.Repeat("x", 150), []string{"1", "-"}[i/1000%2*(i%2)])
		}
		added := r.insert(p, "sku stock", lines...)
		r.flush()
		for i, rows := range added.Rows {
			if !strings.HasPrefix(lines[i], rows[0][1].Text) || i > 0 && rows[0][0].Number() <= added.Rows[i-1][0][0].Number() {
				r.Fatalf("row %d is %v", i, rows)
			}
		}
	})
}

func TestRowsWithoutAKeyAreToldApart(t *testing.T) {
	each(t, shop+`; INSERT INTO notes (kind, note) VALUES ('a', 'x'), ('a', 'x'), ('a', 'y'), ('b', NULL)`, func(r *rig) {
		notes := r.begin("notes")
		search := dialect.Search{Table: notes, Key: by(notes, "kind note"), Columns: notes.Locator.Columns}
		found := r.tx.Find(ctx, search, r.rows(search.Key.Columns, "a|x", "b|NULL"))
		r.flush()
		w := dialect.Write{Table: notes, Key: notes.Locator, Columns: columns(notes, "note"),
			Returning: columns(notes, "kind note")}
		r.tx.Delete(ctx, w, found.Rows[0][:1])
		changed := r.tx.Update(ctx, w, found.Rows[1], r.rows(w.Columns, "z"))
		r.commit()
		r.equal(spellAll(changed), "b|z")
		r.want("SELECT kind, note FROM notes ORDER BY 1, 2", "a|x", "a|y", "b|z")
	})
}

func TestViolationsNameTheirCause(t *testing.T) {
	each(t, shop+`; INSERT INTO products (sku, code, brand) VALUES ('A', 'a', 1)`, func(r *rig) {
		p := r.begin("products")
		r.insert(p, "sku code", "B|a")
		v := r.breaks(dialect.Unique)
		r.tx.Pinpoint(ctx, v, p, columns(p, "sku code"), r.rows(columns(p, "sku code"), "B|a")[0])
		r.equal(fmt.Sprint(v.Columns), "[code]")
		r.insert(p, "sku stock", "B|NULL")
		r.equal(fmt.Sprint(r.breaks(dialect.NotNull).Columns), "[stock]")
		r.update(p, "id", "1", "stock", "-1")
		r.equal(fmt.Sprint(p.Check(r.breaks(dialect.Check).Constraint).Columns), "[stock]")
		r.insert(p, "sku brand", "B|9")
		v = r.breaks(dialect.ForeignKey)
		r.equal(fmt.Sprint(v.Columns, v.Other), "[brand]brands")
		r.remove(r.table("brands"), "1")
		r.breaks(dialect.Referenced)

		r.tx.Insert(ctx, dialect.Write{Table: p, Columns: columns(p, "sku"), Owner: 7}, r.rows(columns(p, "sku"), "", "A"))
		r.insert(p, "sku", "never")
		if e := r.fails(dialect.Violated); e.Owner != 7 || e.Row != 1 {
			r.Errorf("%+v", e)
		}
		r.update(p, "id", "99", "stock", "1")
		r.breaks(dialect.Suppressed)
		r.commit()
		r.want("SELECT sku, code, stock FROM products", "A|a|5")
	})
}

func TestSiftLeavesOutRowsThatWouldFail(t *testing.T) {
	each(t, shop+`; INSERT INTO products (sku, code) VALUES ('A', 'a'), ('Z', 'z')`, func(r *rig) {
		p := r.begin("products")
		rules := func(result *dialect.Result) string {
			var all []string
			for i, v := range result.Refused {
				all = append(all, fmt.Sprint(i, ":", v.Rule, append(v.Columns, p.Check(v.Constraint).Columns...)[0]))
			}
			slices.Sort(all)
			return strings.Join(all, " ")
		}
		w := dialect.Write{Table: p, Columns: columns(p, "sku code stock brand"), Key: by(p, "sku"), Sift: true}
		w.Returning = columns(p, "sku")
		added := r.tx.Insert(ctx, w, r.rows(w.Columns,
			"B|b|1|1", "C|a|1|1", "D|d|-1|1", "E|e|NULL|1", "F|f|1|9", "G|NULL|-|NULL", "A|q|1|1"))
		w.Key, w.Columns = p.Locator, columns(p, "stock")
		changed := r.tx.Update(ctx, w, r.rows(p.Primary, "1", "2"), r.rows(w.Columns, "-2", "2"))
		r.commit()
		r.equal(rules(added), "1:1code 2:5stock 3:4stock 4:2brand 6:1sku")
		r.equal(rules(changed), "0:5stock")
		r.equal(spell(added.Rows[5]), "G")
		r.want("SELECT sku, stock FROM products ORDER BY sku", "A|5", "B|1", "G|5", "Z|2")
	})
}

func TestKeysAreEqualAsTheDatabaseSeesThem(t *testing.T) {
	each(t, "", func(r *rig) {
		loose := map[testdb.Kind]string{
			testdb.Postgres: "citext", testdb.SQLite: "TEXT COLLATE NOCASE",
			testdb.MySQL: "varchar(20) COLLATE utf8mb4_general_ci",
		}[r.app.Kind]
		if r.app.Kind == testdb.Postgres {
			r.app.Exec(r, "CREATE EXTENSION citext")
		}
		r.app.Exec(r, "CREATE TABLE t (a "+loose+" UNIQUE, b "+loose+", c {text}, n integer);"+
			"INSERT INTO t VALUES ('H-1', 'Red', 'Red', 7)")
		table := r.begin("t")
		for name, want := range map[string]string{"a": "true", "b": "true", "c": "false"} {
			key := table.Key(columns(table, name+" n"))
			ids, err := r.tx.Identify(ctx, table, key, r.rows(key.Columns, "red|7", "RED|007", "rod|7", "red|8"))
			r.must(err)
			r.equal(fmt.Sprint(ids[0] == ids[1], ids[0] == ids[2], ids[0] == ids[3]), want+" false false")
		}
		r.equal(r.find(table, table.Key(columns(table, "a")), "a", "h-1", "h-2"), "H-1;")
		r.equal(r.find(table, by(table, "b"), "b", "RED", "red", "rod"), "Red;Red;")
		r.equal(r.find(table, by(table, "c"), "c", "RED", "Red"), ";Red")
		if stored := dialect.String("Red"); stored.Holds(r.fit(table.Column("b"), dialect.String("red"))) {
			r.Error("a change of letter case is no change")
		}
	})
}

func TestPartialAndExpressionIndexesAreKeys(t *testing.T) {
	const schema = `CREATE TABLE t (id {serial}, email {text}, sku {text}, deleted integer);
		CREATE UNIQUE INDEX by_email ON t (lower(email)); CREATE UNIQUE INDEX by_sku ON t (sku) WHERE deleted IS NULL;
		INSERT INTO t (email, sku, deleted) VALUES ('sales@example.com', 'A', 1), ('b', 'A', NULL), ('c', 'B', 1)`
	for _, kind := range []testdb.Kind{testdb.Postgres, testdb.SQLite} {
		t.Run(string(kind), func(t *testing.T) {
			r := on(t, kind, schema)
			table := r.begin("t")
			email := table.Key(columns(table, "email"))
			r.equal(r.find(table, email, "id", "Sales@Example.com", "x"), "1;")
			r.equal(r.find(table, table.Key(columns(table, "sku")), "id", "A", "B"), "2;")
			ids, err := r.tx.Identify(ctx, table, email, r.rows(email.Columns, "B", "b", "c"))
			r.must(err)
			r.equal(fmt.Sprint(ids[0] == ids[1], ids[1] == ids[2], table.Unique(columns(table, "sku"))), "true false false")
			r.insert(table, "email", "B")
			r.equal(fmt.Sprint(r.breaks(dialect.Unique).Columns), "[email]")
		})
	}
}

func TestGivenIDsAdvanceTheNumbering(t *testing.T) {
	each(t, shop, func(r *rig) {
		r.insert(r.begin("brands"), "name id", "B|7", "C|3")
		r.commit()
		r.app.Exec(r, "INSERT INTO brands (name) VALUES ('D')")
		r.insert(r.begin("brands"), "name id", "E|2")
		r.commit()
		r.app.Exec(r, "INSERT INTO brands (name) VALUES ('F')")
		r.want("SELECT id FROM brands WHERE name IN ('D', 'F') ORDER BY id", "8", "9")
	})
}
