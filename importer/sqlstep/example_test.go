package sqlstep_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"log/slog"
	"strings"

	"github.com/shopspring/decimal"
	_ "modernc.org/sqlite"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/importer/sqlstep"
	"github.com/rowstep/rowstep/workflow"
	"github.com/rowstep/rowstep/workflow/embedded"
)

type Product struct {
	SKU   string           `sheet:"SKU,required,key"`
	Price *decimal.Decimal `sheet:"Price"`
	Parts []string         `sheet:"Parts"`
}

func ExampleDo() {
	db := sqlstep.SQLite(openShop())
	products := must(importer.New(importer.Config[Product]{
		Name: "products",
		Workflow: []importer.Step[Product]{
			{Name: "build", Action: sqlstep.Do(db,
				sqlstep.Upsert{Table: "products", Key: []string{"sku"}, Columns: sqlstep.Named("price")})},
			{Name: "build_kits", Action: sqlstep.Do(db,
				sqlstep.Sync{
					Table: "kit_parts", Parent: sqlstep.Columns{"kit": "sku"},
					Each: "parts", Columns: sqlstep.Columns{"part": "item"},
				})},
		},
	}))
	run(products, "SKU,Price,Parts\nKIT,9,BOLT\nBOLT,1,\n")
	run(products, "SKU,Price,Parts\nKIT,9,BOLT\nBOLT,1.5,\nSET,5,NUT\n")
	// Output:
	// row 2 succeeded created
	// row 3 succeeded created
	// row 2 succeeded unchanged
	// row 3 succeeded updated
	// row 4 failed Parts "NUT" is not in products
}

func ExampleSQL() {
	db := sqlstep.SQLite(openShop())
	products := must(importer.New(importer.Config[Product]{
		Name: "products",
		Action: sqlstep.Do(db, sqlstep.SQL{
			Run:  "INSERT INTO products (sku, price) VALUES (:sku, :price)",
			Undo: "DELETE FROM products WHERE sku = :sku",
		}),
	}))
	run(products, "SKU,Price\nBOLT,1\nNUT,-1\n")
	// Output:
	// row 2 succeeded
	// row 3 failed Price "-1" breaks a rule of products: price >= 0
}

func ExampleFunc() {
	pool := openShop()
	save := func(ctx context.Context, tx *sql.Tx, row *importer.Row[Product]) error {
		if _, err := tx.ExecContext(ctx, "INSERT INTO products (sku) VALUES (?)", row.Value.SKU); err != nil {
			return err
		}
		if row.Value.Price == nil {
			return importer.Reject("%s has no price", row.Value.SKU) // takes the INSERT back
		}
		return nil
	}
	products := must(importer.New(importer.Config[Product]{
		Name: "products", Action: sqlstep.Func(sqlstep.SQLite(pool), save),
	}))
	run(products, "SKU,Price\nBOLT,1\nNUT,\n")

	var stored string
	err := pool.QueryRow("SELECT group_concat(sku) FROM products").Scan(&stored)
	fmt.Println("stored:", must(stored, err))
	// Output:
	// row 2 succeeded
	// row 3 failed NUT has no price
	// stored: BOLT
}

func openShop() *sql.DB {
	pool := must(sql.Open("sqlite", ":memory:?_pragma=foreign_keys(1)"))
	pool.SetMaxOpenConns(1) // each connection would have a database of its own
	must(pool.Exec(`
		CREATE TABLE products (sku TEXT PRIMARY KEY, price NUMERIC CHECK (price >= 0));
		CREATE TABLE kit_parts (kit TEXT REFERENCES products, part TEXT REFERENCES products)`))
	return pool
}

// run imports a sheet in this process, and prints what became of each row.
func run(imp *importer.Importer, csv string) {
	ctx, store := context.Background(), must(embedded.Open())
	defer store.Close()
	client := workflow.NewClient(store.Client(), workflow.ClientOptions{Logger: slog.New(slog.DiscardHandler)})
	status := must(client.Run(ctx, imp, strings.NewReader(csv), workflow.RunOptions{}))
	for row, err := range client.Rows(ctx, status.ID, workflow.RowsOptions{}) {
		detail := must(row, err).Effect
		if row.Message != "" {
			detail = row.Message
		}
		fmt.Println(strings.TrimSpace(fmt.Sprintln("row", row.Number, row.State, detail)))
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
