package embedded_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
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
