package sqlstep_test

import (
	"fmt"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/importer/sqlstep"
)

func ExampleLookup() {
	type Article struct {
		SKU      string `sheet:"SKU,required,key"`
		Category string `sheet:"Category"`
		Brand    string `sheet:"Brand"`
	}
	pool := openShop()
	must(pool.Exec(`
		CREATE TABLE categories (id INTEGER PRIMARY KEY, name TEXT);
		CREATE TABLE brands (id INTEGER PRIMARY KEY, name TEXT);
		CREATE TABLE articles (sku TEXT PRIMARY KEY, category_id INTEGER REFERENCES categories,
			brand_id INTEGER REFERENCES brands);
		INSERT INTO categories (name) VALUES ('Beverages')`))
	articles := must(importer.New(importer.Config[Article]{
		Name: "articles",
		Action: sqlstep.Do(sqlstep.SQLite(pool), sqlstep.Upsert{
			Table: "articles", Key: []string{"sku"},
			Lookups: sqlstep.Lookups{
				"category_id": {By: sqlstep.Columns{"name": "category"}},
				"brand_id":    {By: sqlstep.Columns{"name": "brand"}, Create: true},
			},
		}),
	}))
	run(articles, "SKU,Category,Brand\nTEA,Beverages,Leafy\nCOLA,Bevrages,Fizzy\n")
	// Output:
	// row 2 succeeded created
	// row 3 failed column B (Category): no "Bevrages" in categories.name; did you mean "Beverages"?
}

func ExampleMissing() {
	pool := openShop()
	must(pool.Exec("INSERT INTO products (sku) VALUES ('BOLT'), ('NUT')"))
	db := sqlstep.SQLite(pool)
	products := must(importer.New(importer.Config[Product]{
		Name: "products",
		Workflow: []importer.Step[Product]{
			{Name: "build", Action: sqlstep.Do(db,
				sqlstep.Upsert{Table: "products", Key: []string{"sku"}, Columns: sqlstep.Named("price")})},
			{Name: "retire", Action: sqlstep.Do(db,
				sqlstep.Missing{Table: "products", Key: []string{"sku"}, Delete: true, Max: "1"})},
		},
	}))
	run(products, "SKU,Price\nBOLT,1\n")

	var stored string
	err := pool.QueryRow("SELECT group_concat(sku) FROM products").Scan(&stored)
	fmt.Println("stored:", must(stored, err))
	// Output:
	// row 2 succeeded updated
	// stored: BOLT
}
