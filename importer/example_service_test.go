package importer_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/rowstep/rowstep/importer"
)

type Article struct {
	SKU   string `sheet:"SKU,required,key"`
	Price int    `sheet:"Price"`
}

// One call serves many rows, and each row still has its own outcome.
func ExampleStep_runRows() {
	index := func(_ context.Context, rows []*importer.Row[Article]) ([]error, error) {
		fmt.Println("indexing", len(rows), "articles")
		results := make([]error, len(rows))
		for i, row := range rows {
			if row.Value.Price == 0 {
				results[i] = importer.Reject("the index refuses %s", row.Value.SKU)
			}
		}
		return results, nil
	}
	articles, err := importer.New(importer.Config[Article]{
		Name:     "articles",
		Workflow: []importer.Step[Article]{{Name: "index", RunRows: index, RowsPerCall: 3, Concurrency: 1}},
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := run(articles, "SKU,Price\nA,1\nB,0\nC,3\nD,4\nE,5\n"); err != nil {
		log.Fatal(err)
	}
	// Output:
	// indexing 3 articles
	// indexing 2 articles
	// row 3 is failed: the index refuses B
}

// Parents run before their children, in one step. Another step then runs once for the import.
func ExampleStep_order() {
	type Category struct {
		Code   string `sheet:"Code,required,key"`
		Parent string `sheet:"Parent,references"`
	}
	build := func(_ context.Context, row *importer.Row[Category]) error {
		fmt.Println("building", row.Value.Code)
		return nil
	}
	refresh := func(_ context.Context, row *importer.Row[Category]) error {
		fmt.Println("refreshing the menu for", row.Import().Importer)
		return nil
	}
	categories, err := importer.New(importer.Config[Category]{
		Name: "categories",
		Workflow: []importer.Step[Category]{
			{Name: "build", Run: build, Order: importer.ByReferences},
			{Name: "refresh", Run: refresh, Once: true},
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := run(categories, "Code,Parent\nbolts,fixings\nall,all\nfixings,all\n"); err != nil {
		log.Fatal(err)
	}
	// Output:
	// building all
	// building fixings
	// building bolts
	// refreshing the menu for categories
}

// A row with a warning is imported all the same.
func ExampleRow_Warn() {
	const storedPrice = 100
	articles, err := importer.New(importer.Config[Article]{
		Name: "articles",
		Run: func(_ context.Context, row *importer.Row[Article]) error {
			if fall := storedPrice - row.Value.Price; fall > 50 {
				row.Warn("the price fell by %d%%", fall)
			}
			return nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := run(articles, "SKU,Price\nA,99\nB,10\n"); err != nil {
		log.Fatal(err)
	}
	// Output:
	// row 3 has a warning: the price fell by 90%
}

// The service hears of every import that ends or pauses.
func ExampleStateChange() {
	articles, err := importer.New(importer.Config[Article]{
		Name: "articles",
		Run:  func(context.Context, *importer.Row[Article]) error { return nil },
		OnStateChange: func(_ context.Context, change importer.StateChange) error {
			fmt.Printf("%s: %d of %d rows succeeded\n", change.Event, change.Succeeded, change.Rows)
			return nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := run(articles, "SKU,Price\nA,1\nB,free\n"); err != nil {
		log.Fatal(err)
	}
	// Output:
	// rows_failed: 1 of 2 rows succeeded
	// row 3 is failed: column B (Price): "free" is not a number
}

// A unit test calls a step with a literal.
func ExampleRow() {
	step := func(_ context.Context, row *importer.Row[Article]) error {
		if row.Value.SKU == "" {
			return importer.Reject("there is no SKU")
		}
		row.SetRecordID(strings.ToLower(row.Text("sku")))
		return nil
	}
	row := &importer.Row[Article]{Value: Article{SKU: "BOLT"}}
	err := step(context.Background(), row)
	fmt.Println(row.RecordID(), row.Number(), row.Has("price"), len(row.Group()), err)
	// Output: bolt 2 true 1 <nil>
}

// Cents is a type of the service's own.
type Cents int64

func (c *Cents) UnmarshalText(text []byte) error {
	amount, err := decimal.NewFromString(string(text))
	if err != nil || !amount.Shift(2).IsInteger() {
		return errors.New("give whole cents")
	}
	*c = Cents(amount.Shift(2).IntPart())
	return nil
}

// A type with UnmarshalText is converted by it, and its error fails the row before any step.
func Example_ownType() {
	type Payment struct {
		Amount Cents `sheet:"Amount" type:"decimal"`
	}
	payments, err := importer.New(importer.Config[Payment]{
		Name: "payments",
		Run: func(_ context.Context, row *importer.Row[Payment]) error {
			fmt.Println(row.Value.Amount, "cents")
			return nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := run(payments, "Amount\n12.00\n0.0001\n"); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 1200 cents
	// row 3 is failed: column A (Amount): "0.0001" is not valid; give whole cents
}
