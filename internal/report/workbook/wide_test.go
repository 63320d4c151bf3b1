package workbook

import (
	"context"
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/intake"
)

func manyColumns(n int) config {
	var c config
	for i := range n {
		typ := []importer.Type{importer.Text, importer.Boolean, importer.Integer}[i%3]
		c.Columns = append(c.Columns, importer.Column{Name: fmt.Sprint("c", i), Type: typ, Hint: "A hint."})
	}
	return c
}

func TestEveryColumnOfAWideTemplateHasItsFormat(t *testing.T) {
	x := open(t, template(t, XLSX, compile(t, manyColumns(702))))
	equal(t, styleOf(t, x, dataSheet, "ZX9").NumFmt, 49)
	equal(t, styleOf(t, x, dataSheet, "ZZ9").NumFmt, 1)
	width, err := x.GetColWidth(dataSheet, "ZZ")
	must(t, err)
	equal(t, width, 16)
}

func TestACanceledContextStopsTheWriting(t *testing.T) {
	p := compile(t, products())
	u := read(t, p, []byte("SKU\nA\n"), intake.Options{})
	for _, f := range []Format{XLSX, CSV, JSONL} {
		ctx, cancel := context.WithCancel(t.Context())
		rows := 0
		err := WriteResults(ctx, io.Discard, f, u.layout, Summary{}, func(yield func(Result, error) bool) {
			for rows < 100 && yield(u.checked()[0], nil) {
				rows++
				cancel()
			}
		})
		equal(t, errors.Is(err, context.Canceled), true)
		equal(t, rows, 1)
		equal(t, errors.Is(WriteTemplate(ctx, io.Discard, XLSX, p, nil), context.Canceled), true)
	}
}

func BenchmarkWideTemplate(b *testing.B) {
	for _, n := range []int{500, 5000} {
		p := compile(b, manyColumns(n))
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				must(b, WriteTemplate(b.Context(), io.Discard, XLSX, p, nil))
			}
		})
	}
}
