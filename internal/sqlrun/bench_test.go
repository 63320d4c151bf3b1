package sqlrun_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/rowstep/rowstep/workflow"
)

const (
	benchRows   = 100_000
	benchTables = `
CREATE TABLE products (sku text PRIMARY KEY, name text NOT NULL, price numeric CHECK (price >= 0));
CREATE TABLE kit_parts (kit text REFERENCES products, part text REFERENCES products, PRIMARY KEY (kit, part));
CREATE TABLE events (sku text REFERENCES products, kind text)`
	benchImporter = `
key: sku
columns: [sku, name, {name: price, type: decimal}, {name: parts, type: list, separator: "|"}]
workflow:
  - {name: build, %s}
  - {name: kits, each: parts, sql: "INSERT INTO kit_parts VALUES (:sku, :item)"}
  - {name: event, sql: "INSERT INTO events VALUES (:sku, 'published')"}
`
	benchInsert = `sql: "INSERT INTO products (sku, name, price) VALUES (:sku, :name, :price)"`
	benchUpsert = `upsert: {table: products, key: sku, columns: [name, price]}`
)

// products has a kit of three in every ten rows, and if faulty a negative price in
// every hundred.
func products(faulty bool) []byte {
	csv := []byte("sku,name,price,parts\n")
	for n := range benchRows {
		price, parts := n%500+1, ""
		if n%10 == 0 {
			parts = fmt.Sprintf("P%06d|P%06d|P%06d", n+1, n+2, n+3)
		} else if faulty && n%100 == 57 {
			price = -price
		}
		csv = fmt.Appendf(csv, "P%06d,Product number %d,%d.25,%s\n", n, n, price, parts)
	}
	return csv
}

func BenchmarkProducts(b *testing.B) {
	for _, dialect := range []struct {
		name string
		open func(testing.TB) *database
	}{{"postgres", postgres}, {"sqlite", sqlite}} {
		for _, c := range []struct {
			name, build string
			failed      int
		}{
			{"sql", benchInsert, 0}, {"upsert", benchUpsert, 0},
			{"faulty-sql", benchInsert, benchRows / 100}, {"faulty-upsert", benchUpsert, benchRows / 100},
		} {
			b.Run(dialect.name+"/"+c.name, func(b *testing.B) {
				b.ReportAllocs()
				csv := products(c.failed > 0)
				for b.Loop() {
					b.StopTimer()
					d := dialect.open(b)
					d.exec(benchTables)
					imp, client := d.load(fmt.Sprintf(benchImporter, c.build)), d.client()
					b.StartTimer()
					s, err := client.Run(b.Context(), imp, bytes.NewReader(csv), workflow.RunOptions{})
					must(b, err)
					if s.Succeeded != benchRows-c.failed {
						b.Fatalf("%d rows succeeded: %s", s.Succeeded, s.Reason)
					}
				}
			})
		}
	}
}
