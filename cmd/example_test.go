package cmd_test

import (
	"context"
	"log"

	"github.com/rowstep/rowstep/cmd"
	"github.com/rowstep/rowstep/importer"
)

// As a program's main, this imports a sheet with: go run . run products products.xlsx
func ExampleMain() {
	type Product struct {
		SKU string `sheet:"SKU,required,key"`
	}
	products, err := importer.New(importer.Config[Product]{
		Name: "products",
		Run: func(_ context.Context, row *importer.Row[Product]) error {
			log.Println("saving", row.Value.SKU)
			return nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	cmd.Main(products)
}
