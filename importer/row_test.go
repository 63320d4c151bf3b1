package importer_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/workflow"
	"github.com/rowstep/rowstep/workflow/workflowtest"
)

type everything struct {
	SKU       string           `sheet:"SKU,required,key" aliases:"Item no" pattern:"[A-Z]+"`
	Stock     uint8            `sheet:"Stock" default:"5"`
	UnitPrice *decimal.Decimal `sheet:"Price" min:"0"`
	Weight    float64          `sheet:"Weight"`
	Active    *bool            `sheet:"Active"`
	Since     time.Time        `sheet:"Since,date"`
	Seen      time.Time        `sheet:"Seen"`
	Size      string           `sheet:"Size" allowed:"S|M|L"`
	Tags      []string         `sheet:"Tags"`
	Parts     []component      `sheet:"Parts,references" separator:"|" element:"sku=(?P<sku>[^,]+),qty=(?P<qty>.+)"`
}

type component struct {
	SKU string
	Qty int
}

func (c component) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "sku=%s,qty=%d", c.SKU, c.Qty), nil
}

// collecting returns an importer that appends its rows to got, and exports them.
func collecting(t *testing.T, got *[]everything) *importer.Importer {
	imp, err := importer.New(importer.Config[everything]{
		Name: "everything",
		Workflow: []importer.Step[everything]{{
			Name: "build", Concurrency: 1,
			Run: func(_ context.Context, row *importer.Row[everything]) error {
				*got = append(*got, row.Value)
				return nil
			},
		}},
		Validate: func(row *importer.Row[everything]) error {
			if row.Value.Weight > 100 {
				return errors.Join(importer.RejectColumn("weight", "too heavy"), errors.New("needs a pallet"))
			}
			return nil
		},
		Export: func(context.Context, importer.Import) iter.Seq2[everything, error] {
			return func(yield func(everything, error) bool) {
				for _, value := range *got {
					if !yield(value, nil) {
						return
					}
				}
			}
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	return imp
}

func TestCellsReachTheirFieldsAndComeBackFromAnExport(t *testing.T) {
	var got, again []everything
	imp := collecting(t, &got)
	workflowtest.Run(t, imp, strings.NewReader("Item no,Stock,Price,Weight,Active,Since,Seen,Size,Tags,Parts\n"+
		`KIT,7,12.5,0.25,yes,2026-03-25,2026-03-25T11:30:00Z,m," a , b,","sku=BOLT,qty=2 | sku=NUT,qty=1"`+"\nBOLT\n"))
	want := []everything{{
		"KIT", 7, new(decimal.RequireFromString("12.5")), 0.25, new(true),
		time.Date(2026, 3, 25, 0, 0, 0, 0, time.UTC), time.Date(2026, 3, 25, 11, 30, 0, 0, time.UTC),
		"M", []string{"a", "b"}, []component{{"BOLT", 2}, {"NUT", 1}},
	}, {SKU: "BOLT", Stock: 5}}
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %+v\nwant %+v", got, want)
	}

	var exported bytes.Buffer
	if err := workflow.Export(t.Context(), &exported, imp, workflow.ExportOptions{}); err != nil {
		t.Fatal(err)
	}
	if workflowtest.Run(t, collecting(t, &again), &exported); !reflect.DeepEqual(again, want) {
		t.Errorf("the export reads as %+v", again)
	}
}

func TestValuesThatDoNotFitFailBeforeAnyStep(t *testing.T) {
	var got []everything
	result := workflowtest.Run(t, collecting(t, &got), strings.NewReader(
		"SKU,Stock,Weight,Parts\nA,256,,\nB,,101,\nC,,,\"sku=A,qty=two\"\nd,,,\n"))
	for number, want := range map[int]string{
		2: `"256" is out of range`, 3: "too heavy; needs a pallet",
		4: "has an invalid qty", 5: "does not match the pattern",
	} {
		if row := result.Row(number); row.State != workflow.RowFailed || !strings.Contains(row.Message, want) {
			t.Errorf("row %d is %s: %s; want %q", number, row.State, row.Message, want)
		}
	}
	if len(got) > 0 {
		t.Errorf("the step got %+v", got)
	}
}
