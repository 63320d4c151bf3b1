package spec_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/rowstep/rowstep/importer/spec"
	"github.com/rowstep/rowstep/workflow"
)

// A loaded importer is like any other. Checking a sheet needs no database.
func ExampleLoad() {
	products, err := spec.Load("../../fixtures/products.yaml")
	if err != nil {
		log.Fatal(err)
	}
	sheet := strings.NewReader("Item no,Name,Price\nBOLT,Hex bolt,0.25\nNUT,Hex nut,-1\n")
	report, err := workflow.Check(context.Background(), products, sheet, workflow.CheckOptions{})
	if err != nil {
		log.Fatal(err)
	}
	defer report.Close()
	fmt.Printf("%s: %d valid, %d failed\n", products.Name(), report.Valid, report.Failed)
	// Output: products: 1 valid, 1 failed
}

// An error gives the line and the column, and what was probably meant.
func ExampleParse() {
	_, err := spec.Parse("parts.yaml", []byte(`name: parts
columns: [sku, {name: price, type: decimal}]
workflow:
  - when: prise > 0
    http: {url: "${SHOP_URL}/parts/{sku}"}
`))
	fmt.Println(err)
	// Output: parts.yaml:4:11: step "build": when: unknown name "prise"; did you mean "price"?
}
