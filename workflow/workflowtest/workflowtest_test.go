package workflowtest_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/workflow"
	"github.com/rowstep/rowstep/workflow/workflowtest"
)

type Product struct {
	SKU string `sheet:"SKU,required"`
}

// newProducts returns an importer whose step gives each SKU its error, or none.
func newProducts(t *testing.T, errs map[string]error) *importer.Importer {
	products, err := importer.New(importer.Config[Product]{Name: "products", Workflow: []importer.Step[Product]{{
		Name: "build",
		Run:  func(_ context.Context, row *importer.Row[Product]) error { return errs[row.Value.SKU] },
		Undo: func(context.Context, *importer.Row[Product]) error { return nil },
	}}})
	if err != nil {
		t.Fatal(err)
	}
	return products
}

func ExampleRun() {
	t := &testing.T{} // the test's own
	products := newProducts(t, map[string]error{"GLUE": importer.Reject("discontinued")})

	result := workflowtest.Run(t, products, strings.NewReader("SKU\nBOLT\nGLUE\n"))
	fmt.Println(result.Succeeded, result.Row(3).Message)
}

func TestBackoffTakesNoTimeInABubble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		products := newProducts(t, map[string]error{"GLUE": errors.New("stuck")})
		result := workflowtest.Run(t, products, strings.NewReader("SKU\nBOLT\nGLUE\n"))
		if row := result.Row(3); result.Retries != 4 || row.State != workflow.RowDead || row.Message != "stuck" {
			t.Errorf("after %d retries the row is %+v", result.Retries, row)
		}
	})
}

func TestLargeSheetsInSeveralBubbles(t *testing.T) {
	for range 2 {
		synctest.Test(t, func(t *testing.T) {
			file := strings.NewReader("SKU\n" + strings.Repeat("BOLT-M8\n", 2000))
			if result := workflowtest.Run(t, newProducts(t, nil), file); result.Succeeded != 2000 {
				t.Errorf("the status is %+v", result.Status)
			}
		})
	}
}

func TestPausedImportIsAResult(t *testing.T) {
	products := newProducts(t, map[string]error{"BOLT": importer.Misconfigured(errors.New("no table"))})
	result := workflowtest.Run(t, products, strings.NewReader("SKU\nBOLT\n"))
	if result.State != workflow.Paused || result.Reason != "no table" || result.Row(2).State != workflow.RowPending {
		t.Errorf("the status is %+v", result.Status)
	}
}

func TestRunFileAndRevert(t *testing.T) {
	path := filepath.Join(t.TempDir(), "stock.csv")
	if err := os.WriteFile(path, []byte("SKU\nBOLT\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	result := workflowtest.RunFile(t, newProducts(t, nil), path)
	reverted := result.Revert()
	if result.File != "stock.csv" || result.Succeeded != 1 || reverted.Row(2).State != workflow.RowReverted {
		t.Errorf("%+v became %+v", result.Status, reverted.Status)
	}
}

func TestRowsInBulkWithWarningsAndStateChanges(t *testing.T) {
	var events []importer.Event
	glue := importer.Reject("discontinued")
	products, err := importer.New(importer.Config[Product]{
		Name: "products",
		Workflow: []importer.Step[Product]{{
			Name: "index",
			RunRows: func(_ context.Context, rows []*importer.Row[Product]) (results []error, err error) {
				for _, row := range rows {
					row.Warn("%s has no photo", row.Value.SKU)
					results = append(results, map[string]error{"GLUE": glue}[row.Value.SKU])
				}
				return results, nil
			},
		}},
		OnStateChange: func(_ context.Context, change importer.StateChange) error {
			events = append(events, change.Event)
			return nil
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	result := workflowtest.RunRows(t, products, []map[string]any{{"SKU": "BOLT"}, {"SKU": "GLUE"}})
	first, second := result.Results[0], result.Results[1]
	if !slices.Equal(first.Warnings, []string{"BOLT has no photo"}) || second.Problems[0].Code != "rejected" {
		t.Errorf("the rows are %+v", result.Results)
	}
	glue = nil
	if retried := result.Retry(); retried.Succeeded != 2 || retried.Warned != 2 {
		t.Errorf("the retry ended as %+v", retried.Status)
	}
	result.Revert()
	if !slices.Equal(events, []importer.Event{importer.RowsFailed, importer.Completed, importer.Reverted}) {
		t.Errorf("the hook was told %v", events)
	}
}

func TestRefusal(t *testing.T) {
	problem := workflowtest.Refusal(t, newProducts(t, nil), strings.NewReader("Name\nBolt\n"))
	if problem.Code != "missing_columns" || !strings.Contains(problem.Message, "SKU") {
		t.Errorf("the problem is %+v", problem)
	}
}
