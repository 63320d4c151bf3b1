package sqlrun_test

import (
	"maps"
	"testing"
)

const (
	shopTables = `
CREATE TABLE products (id {serial}, sku text NOT NULL UNIQUE, name text NOT NULL,
  price double precision CHECK (price < 1000), stock integer NOT NULL, state text DEFAULT 'new', note text);
CREATE TABLE kit_parts (kit text, part text, PRIMARY KEY (kit, part),
  FOREIGN KEY (kit) REFERENCES products (sku), FOREIGN KEY (part) REFERENCES products (sku))`
	shop = `
key: sku
columns:
  - {name: sku, title: SKU, required: true}
  - {name: name, title: Name}
  - {name: price, title: Price, type: decimal}
  - {name: stock, title: Stock, type: integer, default: 0}
  - {name: state, title: State}
  - {name: parts, title: Parts, type: list, separator: "|"}
workflow:
  - name: build
    backoff: 10ms
    upsert: {table: products, key: sku, columns: [name, price, stock, state], clear: price}
  - name: kits
    backoff: 10ms
    sync: {table: kit_parts, parent: {kit: sku}, each: parts, columns: {part: item}}
export: |
  SELECT sku, name, price, stock, state, (SELECT string_agg(part, '|') FROM kit_parts WHERE kit = sku) AS parts
  FROM products
`
	weekOne     = "SKU,Name,Price,Stock,State,Parts / K,Kit,9.5,,,A|B / A,Axle,1.25,3,old, / B,Bolt,2,4,,"
	allProducts = "SELECT sku, name, price, stock, state FROM products ORDER BY sku"
	allParts    = "SELECT kit, part FROM kit_parts ORDER BY 1, 2"
	productsOne = "A Axle 1.25 3 old; B Bolt 2 4 new; K Kit 9.5 0 new"
)

func TestSecondWeek(t *testing.T) {
	onAll(t, func(t *testing.T, d *database) {
		d.exec(shopTables)
		imp := d.load(shop)
		wantRows(t, d.run(imp, weekOne), "created", "created", "created")
		d.want(allProducts, productsOne)
		wantRows(t, d.run(imp, weekOne), "unchanged", "unchanged", "unchanged")

		r := d.run(imp, "SKU,Name,Price,Stock,Parts / K,Kit,9.50,0,A|C / A,,,, / B,,2,4, / C,Cog,1,1,")
		wantRows(t, r, "updated", "updated", "unchanged", "created")
		d.want(allProducts, "A Axle - 3 old; B Bolt 2 4 new; C Cog 1 1 new; K Kit 9.5 0 new")
		d.want(allParts, "K A; K C")
		want := map[string]int{"blank Name kept the stored value": 2, "blank Stock kept the stored value": 1}
		if !maps.Equal(r.Steps[0].Notes, want) {
			t.Errorf("notes: %v", r.Steps[0].Notes)
		}
	})
}

func TestAbsentColumnsEraseNothing(t *testing.T) {
	onAll(t, func(t *testing.T, d *database) {
		d.exec(shopTables)
		imp := d.load(shop)
		d.run(imp, weekOne)
		r := d.run(imp, "SKU,Stock / K,7 / Z,1")
		wantRows(t, r, "updated", "the file has no column Name, which a new row of products needs")
		d.want("SELECT price, stock FROM products WHERE sku = 'K'", "9.5 7")
		d.want(allParts, "K A; K B")
		if n := r.Steps[1].Notes["a write to kit_parts was skipped: the file has no column Parts"]; n != 1 {
			t.Errorf("notes: %v", r.Steps[1].Notes)
		}
	})
}

func TestUpsertOfASharedKey(t *testing.T) {
	onAll(t, func(t *testing.T, d *database) {
		d.exec(`CREATE TABLE brands (id {serial}, name text UNIQUE, land text, origin text);
			CREATE TABLE goods (id {serial}, sku text UNIQUE, brand integer REFERENCES brands (id))`)
		imp := d.load(`
key: sku
columns: [sku, brand, land]
workflow:
  - do:
      - upsert: {table: brands, key: name, columns: {name: brand, land: land, origin: {value: "it's new"}},
                 returning: id}
      - upsert: {table: goods, key: sku, columns: {brand: id}, clear: brand}
`)
		r := d.run(imp, "sku,brand,land / a,X,SE / b,X,SE / c,Y,NO / d,X,DK / e,,DK")
		wantRows(t, r, "created", "created", "created", "created",
			"brand is blank, but it is needed to find the row in brands")
		const joined = "SELECT sku, name, land, origin FROM goods JOIN brands b ON b.id = brand ORDER BY sku"
		const want = "a X DK it's new; b X DK it's new; c Y NO it's new; d X DK it's new"
		d.want(joined, want)

		// Without the brand there is no id, and so nothing to clear the link with.
		wantRows(t, d.run(imp, "sku,land / a,FI"), "unchanged")
		d.want(joined, want)

		wantRows(t, r.Revert(), "reverted", "reverted", "reverted", "reverted",
			"brand is blank, but it is needed to find the row in brands")
		d.want("SELECT count(*) FROM brands", "0")
	})
}

func TestTypesRoundTrip(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		exact, tags := "text", "text"
		if d.isPostgres() {
			exact, tags = "numeric", "text[]"
		}
		d.exec(`CREATE TABLE "Odd ""Things""" (k integer, day date, at timestamptz, ok boolean, amount ` +
			exact + `, tags ` + tags +
			`, "select" text, PRIMARY KEY (k, day))`)
		imp := d.load(`
columns:
  - {name: k, type: integer}
  - {name: day, type: date}
  - {name: at, type: datetime}
  - {name: ok, type: boolean}
  - {name: amount, type: decimal}
  - {name: tags, type: list, separator: "|"}
  - text
workflow:
  - upsert: {table: 'Odd "Things"', key: [k, day], columns: {at: at, ok: ok, amount: amount, tags: tags, select: text}}
`)
		const sheet = `k,day,at,ok,amount,tags,text / 7,2026-03-25,2026-03-25T11:30:00+01:00,yes,` +
			`12345678901234567890.123456789,a\|{b},x'); DROP TABLE t; --`
		r := d.run(imp, sheet)
		wantRows(t, r, "created")
		d.want(`SELECT amount, "select" FROM "Odd ""Things"""`, "12345678901234567890.123456789 x'); DROP TABLE t; --")
		wantRows(t, d.run(imp, sheet), "unchanged")
		second := d.run(imp, "k,day,at,ok,amount,tags,text / 7,2026-03-25,2027-01-01T00:00:00Z,no,1,c,y")
		wantRows(t, second, "updated")
		wantRows(t, second.Revert(), "reverted")
		wantRows(t, r.Revert(), "reverted")
		d.want(`SELECT count(*) FROM "Odd ""Things"""`, "0")
	})
}

func TestStoredRowAfterManyNewOnes(t *testing.T) {
	onAll(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE t (id {serial}, n integer UNIQUE, seen boolean); INSERT INTO t (n) VALUES (900)")
		r := d.run(d.load(`
key: n
columns: [{name: n, type: integer}]
workflow: [{item_size: 1000, upsert: {table: t, key: n, columns: {seen: true}, returning: id}}]
`), numbered(1000))
		if r.Created != 999 || r.Row(902).Effect != "updated" || r.Row(902).RecordID != "1" {
			t.Errorf("%d created; %+v", r.Created, r.Row(902))
		}
		d.want("SELECT n FROM t WHERE id = "+r.Row(302).RecordID, "300")
		r.Revert()
		d.want("SELECT * FROM t", "1 900 -")
	})
}

func TestAFileSentAgainLocksOnlyWhatItChanges(t *testing.T) {
	t.Parallel()
	d := postgres(t)
	d.exec(`CREATE TABLE t (n integer PRIMARY KEY, same integer);
		INSERT INTO t SELECT n, n FROM generate_series(0, 599) n;
		UPDATE t SET same = -1 WHERE n = 500`)
	application, err := d.pool.Begin()
	must(t, err)
	defer func() { must(t, application.Rollback()) }()
	_, err = application.Exec("SELECT FROM t WHERE n = 499 FOR UPDATE")
	must(t, err)
	r := d.run(d.load(`
key: n
columns: [{name: n, type: integer}]
workflow:
  - {item_size: 200, concurrency: 1, upsert: {table: t, key: n, columns: {same: n}}}
`), numbered(600))
	if r.Unchanged != 599 || r.Row(502).Effect != "updated" {
		t.Errorf("%+v", r.Status)
	}
	d.want("SELECT count(*) FROM t WHERE n = same", "600")
}
