package embedded_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"os"
	"strings"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/workflow"
	"github.com/rowstep/rowstep/workflow/embedded"
)

// A script imports one sheet with no server.
func Example() {
	type Product struct {
		SKU string `sheet:"SKU,required"`
	}
	products, err := importer.New(importer.Config[Product]{
		Name: "products",
		Run: func(_ context.Context, row *importer.Row[Product]) error {
			fmt.Println("saving", row.Value.SKU)
			return nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	store, err := embedded.Open()
	if err != nil {
		log.Fatal(err)
	}
	client := workflow.NewClient(store.Client(), workflow.ClientOptions{Logger: slog.New(slog.DiscardHandler)})
	status, err := client.Run(context.Background(), products, strings.NewReader("SKU\nBOLT\n"), workflow.RunOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(status.State)
	_ = store.Close()
	// Output:
	// saving BOLT
	// completed
}

// A later process finds the imports of an earlier one.
func ExampleOpenFolder() {
	type Product struct {
		SKU string `sheet:"SKU,required"`
	}
	products, err := importer.New(importer.Config[Product]{
		Name: "products",
		Run:  func(context.Context, *importer.Row[Product]) error { return nil },
	})
	if err != nil {
		log.Fatal(err)
	}
	dir, _ := os.MkdirTemp("", "imports")
	ctx, quiet := context.Background(), workflow.ClientOptions{Logger: slog.New(slog.DiscardHandler)}

	today, err := embedded.OpenFolder(dir)
	if err != nil {
		log.Fatal(err)
	}
	options := workflow.RunOptions{SubmitOptions: workflow.SubmitOptions{File: "monday.csv"}}
	_, err = workflow.NewClient(today.Client(), quiet).Run(ctx, products, strings.NewReader("SKU\nBOLT\n"), options)
	if err := errors.Join(err, today.Close()); err != nil {
		log.Fatal(err)
	}

	tomorrow, err := embedded.OpenFolder(dir)
	if err != nil {
		log.Fatal(err)
	}
	imports, _ := workflow.NewClient(tomorrow.Client(), quiet).List(ctx, workflow.ListOptions{})
	fmt.Println(imports[0].File, imports[0].State)
	_ = tomorrow.Close()
	_ = os.RemoveAll(dir)
	// Output: monday.csv completed
}
