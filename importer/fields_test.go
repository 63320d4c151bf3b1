package importer_test

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/intake"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
)

// validated reads a file, and returns the values that Validate saw and the rows' problems.
func validated[T any](t *testing.T, config importer.Config[T], file string) (values []T, problems []string) {
	t.Helper()
	config.Name = "test"
	config.Run = func(context.Context, *importer.Row[T]) error { return nil }
	config.Validate = func(row *importer.Row[T]) error {
		values = append(values, row.Value)
		return nil
	}
	imp, err := importer.New(config)
	if err != nil {
		t.Fatal(err)
	}
	sheet, err := intake.Read(t.Context(), &plan.Import{Plan: plan.Of(imp)}, strings.NewReader(file), intake.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer sheet.Close()
	records, err := sheet.Decode(0, record.WithCells)
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range records {
		for _, p := range r.Rows[0].Problems {
			problems = append(problems, p.Message)
		}
	}
	return values, problems
}

type cents int64

func (c *cents) UnmarshalText(text []byte) error {
	amount, err := decimal.NewFromString(string(text))
	if err != nil || !amount.Shift(2).IsInteger() {
		return errors.New("write whole cents")
	}
	*c = cents(amount.Shift(2).IntPart())
	return nil
}

type token [2]byte

func (k *token) UnmarshalText(text []byte) error {
	_, err := hex.Decode(k[:], text)
	return err
}

func (k *token) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%x", k[:]), nil }

func TestATypeIsConvertedByItsUnmarshalText(t *testing.T) {
	type line struct {
		ID    token   `sheet:"ID,key"`
		Price cents   `sheet:"Price"`
		Cost  *cents  `sheet:"Cost" type:"decimal"`
		Fees  []cents `sheet:"Fees" separator:"/"`
	}
	values, problems := validated(t, importer.Config[line]{},
		"ID;Price;Cost;Fees\n00ff;12.00;1.234,5;1/0.5\n00aa;0.001;;\n00FF;1;;\n00aabb;1;;\n")
	if want := (line{token{0, 255}, 1200, new(cents(123450)), []cents{100, 50}}); !reflect.DeepEqual(values[0], want) {
		t.Errorf("the first row is %+v", values[0])
	}
	if len(problems) != 3 {
		t.Fatalf("the problems are %q", problems)
	}
	for i, want := range []string{`"0.001" is not valid; write whole cents`, "already in row 2", "is not valid; panic"} {
		wantMention(t, errors.New(problems[i]), want)
	}
}

func TestTagsForCleaningAndWideLists(t *testing.T) {
	type level struct {
		Warehouse string
		Value     int
	}
	type line struct {
		Land  string  `sheet:"Land" map:"Germany=de|France=fr" case:"upper"`
		Qty   int     `sheet:"Qty" blank:"n/a"`
		Twice int     `sheet:"" value:"qty * 2"`
		Stock []level `sheet:"" headers:"Stock: (?P<warehouse>.+)"`
	}
	withoutUnit := func(text string) (string, error) { return strings.TrimSuffix(text, " pcs"), nil }
	values, problems := validated(t, importer.Config[line]{Columns: []importer.Column{{Name: "qty",
		Convert: withoutUnit}}},
		"Land,Qty,Stock: North,Stock: South\ngermany,4 pcs,1 200,\nit,N/A,,0\n")
	want := []line{{"DE", 4, 8, []level{{"North", 1200}}}, {"IT", 0, 0, []level{{"South", 0}}}}
	if !reflect.DeepEqual(values, want) {
		t.Errorf("the rows are %+v, with the problems %q", values, problems)
	}
}

func TestWrongCleaningIsRefused(t *testing.T) {
	type config = importer.Config[struct{}]
	type column = importer.Column
	with := func(c column) func(*config) {
		c.Name = "b"
		return func(config *config) { config.Columns = append(config.Columns, c, column{Name: "c", Value: "a"}) }
	}
	for want, change := range map[string]func(*config){
		"case: is for texts":           with(column{Type: importer.Date, Case: importer.Upper}),
		`map: "x" is not a valid date`: with(column{Type: importer.Date, Map: map[string]string{"none": "x"}}),
		"value: a > \"1\" is true or":  with(column{Type: importer.Date, Value: `a > "1"`}),
		"declare that column first":    with(column{Value: "c"}),
		"there is no cell for":         with(column{Value: "a", FillDown: true}),
		"headers: needs a named group": with(column{Type: importer.List, Headers: "Stock .*"}),
		"must list its names":          with(column{Type: importer.List, Headers: `(?P<n>\d) (?P<field>.+)`}),
		`exclude: unknown name "aa"`:   func(c *config) { c.Exclude = []string{"aa == nil"} },
		"repeats: needs a key":         func(c *config) { c.NumberRepeats = true },
		"is not a pattern for a file":  func(c *config) { c.Sources = []importer.Source{{Name: "s", Files: []string{"["}}} },
	} {
		wantMention(t, declare(func(c *config) {
			c.Columns = []column{{Name: "a"}}
			change(c)
		}), want)
	}
}
