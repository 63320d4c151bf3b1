package importer_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/workflow"
	"github.com/rowstep/rowstep/workflow/embedded"
)

// run imports a sheet in this process, and prints what there is to say of its rows.
func run(imp *importer.Importer, sheet string) error {
	store, err := embedded.Open()
	if err != nil {
		return err
	}
	defer store.Close()
	ctx := context.Background()
	client := workflow.NewClient(store.Client(), workflow.ClientOptions{Logger: slog.New(slog.DiscardHandler)})
	status, err := client.Run(ctx, imp, strings.NewReader(sheet), workflow.RunOptions{})
	if err != nil {
		return err
	}
	for row, err := range client.Rows(ctx, status.ID, workflow.RowsOptions{}) {
		if err != nil {
			return err
		}
		if row.State != workflow.RowSucceeded {
			fmt.Printf("row %d is %s: %s\n", row.Number, row.State, row.Message)
		}
		for _, warning := range row.Warnings {
			fmt.Printf("row %d has a warning: %s\n", row.Number, warning)
		}
	}
	return nil
}

// A kit may be listed before its parts, and is blocked if one of them fails.
func Example() {
	type Product struct {
		SKU        string   `sheet:"SKU,required,key"`
		Components []string `sheet:"Components,references"`
	}
	build := func(_ context.Context, row *importer.Row[Product]) error {
		if row.Value.SKU == "GLUE" {
			return importer.Reject("%s is discontinued", row.Value.SKU)
		}
		return nil
	}
	buildKits := func(_ context.Context, row *importer.Row[Product]) error {
		if len(row.Value.Components) == 0 {
			return importer.ErrSkip
		}
		fmt.Println("assembling", row.Value.SKU, "from", row.Value.Components)
		return nil
	}
	products, err := importer.New(importer.Config[Product]{
		Name:     "products",
		Workflow: []importer.Step[Product]{{Name: "build", Run: build}, {Name: "build_kits", Run: buildKits}},
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := run(products, "SKU;Components\nSHELF;BOLT, NUT\nMODEL;GLUE\nBOLT;\nNUT;\nGLUE;\n"); err != nil {
		log.Fatal(err)
	}
	// Output:
	// assembling SHELF from [BOLT NUT]
	// row 3 is blocked: needs GLUE (row 6), which failed
	// row 6 is failed: GLUE is discontinued
}

// The lines of an order are one record, wherever they are in the sheet.
func ExampleRow_Group() {
	type Line struct {
		Order string `sheet:"Order,required,group_by,fill_down"`
		Qty   int    `sheet:"Qty,required" min:"1"`
	}
	orders, err := importer.New(importer.Config[Line]{
		Name: "orders",
		Run: func(_ context.Context, row *importer.Row[Line]) error {
			for _, line := range row.Group() {
				fmt.Printf("order %s: %d from row %d\n", row.Value.Order, line.Value.Qty, line.Number())
			}
			return nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := run(orders, "Order,Qty\nA-1,2\n,5\nA-2,0\nA-1,1\n"); err != nil {
		log.Fatal(err)
	}
	// Output:
	// order A-1: 2 from row 2
	// order A-1: 5 from row 3
	// order A-1: 1 from row 5
	// row 4 is failed: column B (Qty): "0" is less than 1
}

// A blank cell and an absent column both leave a pointer nil.
func ExampleRow_Has() {
	type Product struct {
		SKU   string           `sheet:"SKU,required"`
		Price *decimal.Decimal `sheet:"Price"`
		Cost  *decimal.Decimal `sheet:"Cost"`
	}
	products, err := importer.New(importer.Config[Product]{
		Name: "products",
		Run: func(_ context.Context, row *importer.Row[Product]) error {
			fmt.Println("price:", row.Value.Price == nil, row.Has("price"))
			fmt.Println("cost: ", row.Value.Cost == nil, row.Has("cost"))
			return nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := run(products, "SKU,Price\nBOLT,\n"); err != nil {
		log.Fatal(err)
	}
	// Output:
	// price: true true
	// cost:  true false
}
