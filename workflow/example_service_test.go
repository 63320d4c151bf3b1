package workflow_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"

	"github.com/rowstep/rowstep/workflow"
	"github.com/rowstep/rowstep/workflow/embedded"
)

// Rows from a query or an API get the checks and the results of a file's.
func ExampleClient_SubmitRows() {
	store, err := embedded.Open()
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	client := workflow.NewClient(store.Client(), workflow.ClientOptions{})

	stock := func(yield func(map[string]any, error) bool) {
		for i, count := range []int{40, -1} {
			if !yield(map[string]any{"sku": fmt.Sprint("BOLT-", i), "stock": count}, nil) {
				return
			}
		}
	}
	status, err := client.SubmitRows(ctx, newProducts(), stock, workflow.SubmitOptions{File: "warehouse API"})
	if err != nil {
		log.Fatal(err)
	}
	for row, err := range client.Rows(ctx, status.ID, workflow.RowsOptions{}) {
		fmt.Println(row.Number, row.State, err)
	}
	_ = store.Close()
	// Output:
	// 1 pending <nil>
	// 2 failed <nil>
}

// A service words a refusal itself, from its code and values.
func ExampleProblemOf() {
	file := strings.NewReader("Stock\n40\n")
	_, err := workflow.Check(context.Background(), newProducts(), file, workflow.CheckOptions{})
	problem := workflow.ProblemOf(err)
	if errors.Is(err, workflow.ErrInvalidFile) && problem.Code == "missing_columns" {
		fmt.Println("Es fehlt die Spalte", strings.ToUpper(problem.Values["columns"]))
	}
	// Output: Es fehlt die Spalte SKU
}
