package workflow_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"strings"
	"sync"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/workflow"
	"github.com/rowstep/rowstep/workflow/embedded"
)

type Product struct {
	SKU   string `sheet:"SKU,required,key"`
	Stock int    `sheet:"Stock" min:"0"`
}

func newProducts() *importer.Importer {
	products, err := importer.New(importer.Config[Product]{
		Name: "products",
		Workflow: []importer.Step[Product]{
			{Name: "build", Run: func(context.Context, *importer.Row[Product]) error { return nil }},
			{Name: "event", Run: func(context.Context, *importer.Row[Product]) error { return nil }},
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	return products
}

// A service runs a worker for as long as it lives, and submits what users upload.
func Example() {
	store, err := embedded.Open()
	if err != nil {
		log.Fatal(err)
	}
	rdb := store.Client() // in production, the service's own Redis client
	products := newProducts()

	worker, err := workflow.NewWorker(rdb, workflow.WorkerOptions{Logger: slog.New(slog.DiscardHandler)}, products)
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { _ = worker.Run(ctx) })

	client := workflow.NewClient(rdb, workflow.ClientOptions{})
	status, err := client.Submit(ctx, products, strings.NewReader("SKU,Stock\nBOLT,40\nNUT,-1\n"),
		workflow.SubmitOptions{File: "stock.csv"})
	if err != nil {
		log.Fatal(err)
	}
	status, err = client.Wait(ctx, status.ID)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s %d/%d: %d succeeded, %d failed\n", status.State, status.Done, status.Total, status.Succeeded,
		status.Failed)

	stop()
	running.Wait()
	_ = store.Close()
	// Output: completed 4/4: 1 succeeded, 1 failed
}

func ExampleCheck() {
	report, err := workflow.Check(context.Background(), newProducts(),
		strings.NewReader("sku;stock\nBOLT;40\nBOLT;4O\n"), workflow.CheckOptions{File: "stock.csv"})
	if err != nil {
		log.Fatal(err)
	}
	defer report.Close()
	for row, err := range report.Results(workflow.RowsOptions{}) {
		if err != nil {
			fmt.Println(err)
		}
		fmt.Println(row.Number, row.State)
	}
	// Output:
	// 2 valid
	// 3 failed
}
