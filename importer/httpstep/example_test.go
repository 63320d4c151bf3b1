package httpstep_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/importer/httpstep"
	"github.com/rowstep/rowstep/workflow"
	"github.com/rowstep/rowstep/workflow/embedded"
)

// One request for each product that has a price. The reply gives the record's
// ID, and a refusal fails that row alone.
func ExampleDo() {
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Println(r.Method, r.RequestURI, string(body))
		if r.URL.Path == "/listings/NUT" {
			http.Error(w, "withdrawn from sale", http.StatusUnprocessableEntity)
			return
		}
		fmt.Fprint(w, `{"listing": {"id": 501}}`)
	}))
	defer shop.Close()

	type Product struct {
		SKU   string           `sheet:"SKU,required"`
		Price *decimal.Decimal `sheet:"Price"`
	}
	listings, err := importer.New(importer.Config[Product]{
		Name: "listings",
		Workflow: []importer.Step[Product]{{
			Name: "publish", Rate: "20/s", Concurrency: 1,
			Action: httpstep.Do(shop.Client(), httpstep.Request{
				Method:   http.MethodPut,
				URL:      shop.URL + "/listings/{sku}",
				Body:     `{"amount": "{price:number}"}`,
				When:     "price > 0",
				RecordID: "listing.id",
			}),
		}},
	})
	must(err)
	for _, row := range importSheet(listings, "SKU,Price\nBOLT 1/4,0.25\nSAMPLE,\nNUT,0.1\n") {
		fmt.Printf("row %d %s %q\n", row.Number, row.State, row.RecordID+row.Message)
	}
	// Output:
	// PUT /listings/BOLT%201%2F4 {"amount":0.25}
	// PUT /listings/NUT {"amount":0.1}
	// row 2 succeeded "501"
	// row 3 succeeded ""
	// row 4 failed "the server answered 422 Unprocessable Entity: withdrawn from sale"
}

// An order of several rows is one request, in which $each repeats an object.
func ExampleDo_group() {
	shop := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Println(r.Method, r.RequestURI, string(body))
	}))
	defer shop.Close()

	type Line struct {
		Order    string `sheet:"Order,required,group_by"`
		SKU      string `sheet:"SKU,required"`
		Quantity int    `sheet:"Quantity,required"`
	}
	orders, err := importer.New(importer.Config[Line]{
		Name: "orders",
		Action: httpstep.Do(shop.Client(), httpstep.Request{
			URL:  shop.URL + "/orders",
			Body: `{"number": "{order}", "lines": {"$each": "rows", "sku": "{sku}", "units": "{quantity}"}}`,
		}),
	})
	must(err)
	importSheet(orders, "Order,SKU,Quantity\nSO-1,BOLT,10\nSO-1,NUT,20\n")
	// Output:
	// POST /orders {"lines":[{"sku":"BOLT","units":10},{"sku":"NUT","units":20}],"number":"SO-1"}
}

// importSheet runs an import in this process, and returns its rows.
func importSheet(imp *importer.Importer, sheet string) (rows []workflow.Row) {
	store, err := embedded.Open()
	must(err)
	defer store.Close()
	ctx, client := context.Background(), workflow.NewClient(store.Client(), workflow.ClientOptions{})
	status, err := client.Run(ctx, imp, strings.NewReader(sheet), workflow.RunOptions{})
	must(err)
	for row, err := range client.Rows(ctx, status.ID, workflow.RowsOptions{}) {
		must(err)
		rows = append(rows, row)
	}
	return rows
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
