//go:build linux

package main

import (
	"archive/zip"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"os/exec"
	"time"

	"github.com/xuri/excelize/v2"
)

const catalogueYAML = `name: catalogue
database: sqlite:unused.db
key: sku
columns:
  - {name: sku, required: true}
  - {name: name, required: true}
  - {name: category}
  - {name: price, type: decimal, min: 0}
  - {name: cost, type: decimal}
  - {name: stock, type: integer}
  - {name: weight, type: decimal}
  - {name: active, type: boolean}
  - {name: since, type: date}
  - {name: barcode}
workflow:
  - {name: build, sql: SELECT 1}
`

// catalogueRows are a table's rows by their index. A cell is a string, a float64, a bool or a time.Time.
type catalogueRows = iter.Seq2[int, []any]

// catalogue returns a header and that many products, of ten cells each.
func catalogue(products int, random *rand.Rand) catalogueRows {
	return func(yield func(int, []any) bool) {
		row := []any{"sku", "name", "category", "price", "cost", "stock", "weight", "active", "since", "barcode"}
		for i := 0; yield(i, row) && i < products; i++ {
			row = []any{
				fmt.Sprintf("SKU-%07d", i), phrase(random, 30), words[random.IntN(20)],
				float64(random.IntN(50000)) / 100, float64(random.IntN(30000)) / 100, float64(random.IntN(500)),
				float64(random.IntN(9000)) / 1000, random.IntN(2) == 0,
				time.Date(2020, 1, 1+random.IntN(2000), 0, 0, 0, 0, time.UTC), float64(4e12 + random.Int64N(1e12)),
			}
		}
	}
}

// writeXLSX writes shared strings, as Excel does.
func writeXLSX(w io.Writer, rows catalogueRows) {
	workbook := excelize.NewFile()
	defer workbook.Close()
	for i, row := range rows {
		check(workbook.SetSheetRow("Sheet1", fmt.Sprint("A", i+1), &row))
	}
	check(workbook.Write(w))
}

func (l *lab) xlsx() {
	path := l.file("catalogue.xlsx", func(w io.Writer, random *rand.Rand) { writeXLSX(w, catalogue(200_000, random)) })
	importer := l.file("catalogue.yaml", func(w io.Writer, _ *rand.Rand) { fmt.Fprint(w, catalogueYAML) })
	command := func() *exec.Cmd { return l.command(l.stock, "check", importer, path) }
	t := l.inTurn(
		func() float64 { return seconds(func() { check(command().Run()) }) },
		func() float64 { return seconds(func() { inflate(path) }) },
		func() float64 { return seconds(func() { iterate(path) }) },
	)
	report("200,000 x 10 xlsx through `check`, against inflating it", "at most 4x the time", t[0] <= 4*t[1],
		"%.2f s against %.2f s: %.1fx", t[0], t[1], t[0]/t[1])
	peak := peakOf(command())
	report("the same, against excelize's raw row iterator", "5x as fast, under 150 MB", t[2] >= 5*t[0] && peak < 150,
		"against %.2f s: %.1fx as fast, in %.0f MB", t[2], t[2]/t[0], peak)
}

func inflate(path string) {
	archive := must(zip.OpenReader(path))
	defer archive.Close()
	for _, part := range archive.File {
		must(io.Copy(io.Discard, must(part.Open())))
	}
}

func iterate(path string) {
	workbook := must(excelize.OpenFile(path))
	defer workbook.Close()
	rows := must(workbook.Rows("Sheet1"))
	for rows.Next() {
		must(rows.Columns(excelize.Options{RawCellValue: true}))
	}
	check(rows.Close())
}
