package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// schema is the application's. {serial} and {text} stand for each database's own spelling.
const schema = `
CREATE TABLE brands (id {serial}, name {text} NOT NULL);
CREATE TABLE products (
  id {serial}, sku {text} NOT NULL UNIQUE, name {text}, price integer CHECK (price >= 0),
  stock integer NOT NULL DEFAULT 0, active integer NOT NULL DEFAULT 1, note {text},
  brand_id integer, parent_id integer,
  FOREIGN KEY (brand_id) REFERENCES brands (id), FOREIGN KEY (parent_id) REFERENCES products (id));
CREATE TABLE tags (
  id {serial}, product_id integer NOT NULL, kind {text} NOT NULL, label {text} NOT NULL, note {text},
  UNIQUE (product_id, kind, label), FOREIGN KEY (product_id) REFERENCES products (id) ON DELETE CASCADE);
CREATE TABLE votes (tag_id integer NOT NULL, FOREIGN KEY (tag_id) REFERENCES tags (id) ON DELETE CASCADE);
CREATE TABLE sizes (
  product_id integer NOT NULL, size {text} NOT NULL, qty integer,
  PRIMARY KEY (product_id, size), FOREIGN KEY (product_id) REFERENCES products (id));
CREATE TABLE orders (product_id integer, FOREIGN KEY (product_id) REFERENCES products (id) ON DELETE SET NULL);
CREATE TABLE log (upload {text} NOT NULL, sku {text} NOT NULL)`

// queries read the tables as the lines that [tables.lines] gives, with names in place of IDs.
var queries = []string{
	`SELECT 'brand', name FROM brands`,
	`SELECT 'product', p.sku, p.name, p.price, p.stock, p.active, p.note, b.name, q.sku
	 FROM products p LEFT JOIN brands b ON b.id = p.brand_id LEFT JOIN products q ON q.id = p.parent_id`,
	`SELECT 'tag', sku, kind, label, t.note FROM tags t JOIN products p ON p.id = product_id`,
	`SELECT 'vote', sku, label FROM votes JOIN tags t ON t.id = tag_id JOIN products p ON p.id = product_id`,
	`SELECT 'size', sku, size, qty FROM sizes JOIN products p ON p.id = product_id`,
	`SELECT 'order', sku FROM orders LEFT JOIN products p ON p.id = product_id`,
	`SELECT 'log', upload, sku FROM log`,
}

// A brand or a product is told from a later one of the same name by its address, as a row is by its ID.
type brand struct{ name string }

type product struct {
	sku string
	fields
	tags     map[string]string // those of the kind "feed": label to the application's note
	votes    map[string]bool   // by label
	sizes    map[string]string // size to quantity
	staffTag bool              // a tag of another kind, which no import may touch
	ordered  bool
}

// fields are a product's own columns. "" and nil are NULL.
type fields struct {
	name, price, note string
	stock, active     int
	brand             *brand
	parent            *product
}

func newProduct(sku string) *product {
	return &product{
		sku: sku, fields: fields{active: 1},
		tags: map[string]string{}, votes: map[string]bool{}, sizes: map[string]string{},
	}
}

// tables is what the database must hold.
type tables struct {
	brands   map[string]*brand
	products map[string]*product
	log      map[[2]string]int // by upload and SKU
}

func (t *tables) lines() []string {
	var lines []string
	add := func(cells ...string) { lines = append(lines, strings.Join(cells, " | ")) }
	for name := range t.brands {
		add("brand", name)
	}
	for sku, p := range t.products {
		add("product", sku, p.name, p.price, fmt.Sprint(p.stock), fmt.Sprint(p.active), p.note,
			cmp.Or(p.brand, &brand{}).name, cmp.Or(p.parent, &product{}).sku)
		for label, note := range p.tags {
			add("tag", sku, "feed", label, note)
		}
		for label := range p.votes {
			add("vote", sku, label)
		}
		for size, quantity := range p.sizes {
			add("size", sku, size, quantity)
		}
		if p.staffTag {
			add("tag", sku, "staff", "pick", "")
		}
		if p.ordered {
			add("order", sku)
		}
	}
	for entry, n := range t.log {
		for range n {
			add("log", entry[0], entry[1])
		}
	}
	slices.Sort(lines)
	return lines
}

func (t *tables) stored(p *product) bool { return t.products[p.sku] == p }

// referredTo reports whether deleting the product would touch another row.
func (t *tables) referredTo(p *product) bool {
	for _, other := range t.products {
		if other.parent == p && other != p {
			return true
		}
	}
	return p.ordered || p.staffTag || len(p.tags) > 0 || len(p.sizes) > 0
}

func (t *tables) inUse(b *brand) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(t.products)), func(p *product) bool { return p.brand == b })
}
