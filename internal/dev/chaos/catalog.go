//go:build unix

package main

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/dev/testserver"
)

// A catalog is the second kind of work that the chaos run does: a feed into normalised
// tables that already hold rows. Its stock comes as a change, so a write that is made
// twice shows. Product i is the child of product (i-1)/8.
type catalog struct {
	order []int // the products of the file, as it lists them
}

const catalogYAML = `name: catalog
database: %q
key: sku
columns:
  - sku
  - {name: price, type: integer}
  - {name: change, type: integer}
  - brand
  - {name: parent, references: sku}
  - {name: tags, type: list}
workflow:
  - name: build
    order: references
    item_size: %[3]d
    do:
      - upsert:
          table: products
          key: sku
          returning: id
          columns:
            sku: sku
            price: price
            stock: {add: change}
            brand_id: {lookup: {name: brand}, create: true}
            parent_id: {lookup: {sku: parent}}
      - sync: {table: tags, parent: {product_id: id}, each: tags, columns: {label: item}}
  - name: publish
    backoff: 20ms
    http: {url: "%[2]s/publish", records_per_request: %[4]d, body: {skus: {$each: records, sku: "{sku}"}}}
    undo: {url: "%[2]s/withdraw", records_per_request: %[4]d, body: {skus: {$each: records, sku: "{sku}"}}}
  - name: retire
    missing: {table: products, key: sku, set: {active: 0}, max: 50%%}
  - name: refresh
    once: true
    sql: UPDATE refreshes SET n = n + 1
    undo: UPDATE refreshes SET n = n - 1
`

const catalogSchema = `CREATE TABLE brands (id {id}, name varchar(20) NOT NULL);
CREATE TABLE products (
  id {id}, sku varchar(20) NOT NULL UNIQUE, price integer CHECK (price >= 0), stock integer NOT NULL DEFAULT 0,
  active integer NOT NULL DEFAULT 1, brand_id integer, parent_id integer,
  FOREIGN KEY (brand_id) REFERENCES brands (id), FOREIGN KEY (parent_id) REFERENCES products (id));
CREATE INDEX products_parent ON products (parent_id);
CREATE INDEX products_brand ON products (brand_id);
CREATE TABLE tags (
  product_id integer NOT NULL, label varchar(20) NOT NULL, PRIMARY KEY (product_id, label),
  FOREIGN KEY (product_id) REFERENCES products (id) ON DELETE CASCADE);
CREATE TABLE refreshes (n integer NOT NULL);
INSERT INTO refreshes VALUES (0);
INSERT INTO brands (name) VALUES ('brand 0'), ('brand 1')`

const (
	brandCount  = 17
	storedStock = 5
)

func newCatalog(random *rand.Rand, rows int) *catalog { return &catalog{random.Perm(rows)} }

func (c *catalog) size() int { return len(c.order) }

// stored reports whether the tables have product i before the import. Some of those are not in the file.
func (c *catalog) stored(i int) bool { return i%2 == 0 && i < c.size()*11/10 }

// refused reports whether the table refuses the price of product i, which then has no children.
func (c *catalog) refused(i int) bool { return i > c.size()/8 && i%37 == 0 }

func sku(i int) string { return fmt.Sprint("P", i) }

func parentOf(i int) string {
	if i == 0 {
		return ""
	}
	return sku((i - 1) / 8)
}

func (c *catalog) yaml(database, shop string, itemSize int) string {
	return fmt.Sprintf(catalogYAML, database, shop, itemSize, max(4, c.size()/200))
}

func (c *catalog) sheet() *bytes.Buffer {
	sheet := bytes.NewBufferString("sku,price,change,brand,parent,tags\n")
	for _, i := range c.order {
		price := i
		if c.refused(i) {
			price = -1
		}
		fmt.Fprintf(sheet, "%s,%d,%d,brand %d,%s,\"kept,new %d\"\n", sku(i), price, 1+i%3, i%brandCount, parentOf(i), i%3)
	}
	return sheet
}

// statements make the tables and fill them.
func (c *catalog) statements() string {
	var products []string
	for i := range 2 * c.size() {
		if c.stored(i) {
			products = append(products, fmt.Sprintf("('%s', 1, %d)", sku(i), storedStock))
		}
	}
	return catalogSchema + ";INSERT INTO products (sku, price, stock) VALUES " + strings.Join(products, ",") +
		";INSERT INTO tags SELECT id, 'kept' FROM products;INSERT INTO tags SELECT id, 'old' FROM products"
}

// imported returns the SKUs of the rows that must succeed.
func (c *catalog) imported() (skus []string) {
	for i := range c.size() {
		if !c.refused(i) {
			skus = append(skus, sku(i))
		}
	}
	return skus
}

// The queries for what the import must have done, and for all that a revert must restore.
var (
	byName = []string{
		`SELECT p.sku, p.price, p.stock, p.active, b.name, q.sku
		 FROM products p LEFT JOIN brands b ON b.id = p.brand_id LEFT JOIN products q ON q.id = p.parent_id`,
		`SELECT sku, label FROM tags JOIN products ON id = product_id`,
		`SELECT name FROM brands`,
		`SELECT 'refreshes', n FROM refreshes`,
	}
	everything = []string{
		`SELECT * FROM products`, `SELECT * FROM tags`, `SELECT * FROM brands`, `SELECT * FROM refreshes`,
	}
)

// expected returns what the queries byName must give after the import.
func (c *catalog) expected() []string {
	lines := []string{"refreshes|1"}
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	for i := range brandCount {
		add("brand %d", i)
	}
	for i := range 2 * c.size() {
		inFile, stock := i < c.size(), 0
		if c.stored(i) {
			stock = storedStock
		}
		switch {
		case inFile && !c.refused(i):
			add("%s|%d|%d|1|brand %d|%s", sku(i), i, stock+1+i%3, i%brandCount, parentOf(i))
			add("%s|kept", sku(i))
			add("%s|new %d", sku(i), i%3)
		case c.stored(i):
			add("%s|1|%d|%d||", sku(i), stock, map[bool]int{true: 1}[inFile])
			add("%s|kept", sku(i))
			add("%s|old", sku(i))
		}
	}
	slices.Sort(lines)
	return lines
}

// checkTables sees that the queries give the wanted lines.
func checkTables(ctx context.Context, db *sql.DB, queries, want []string) error {
	got, err := testserver.Lines(ctx, db, "|", queries...)
	if err != nil {
		return err
	}
	for i := range max(len(got), len(want)) {
		if i >= min(len(got), len(want)) || got[i] != want[i] {
			return fmt.Errorf("the tables have %d rows and should have %d; they first differ in %q, which should be %q",
				len(got), len(want), got[i:min(i+2, len(got))], want[i:min(i+2, len(want))])
		}
	}
	return nil
}
