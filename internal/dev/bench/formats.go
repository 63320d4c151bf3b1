//go:build linux

package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rowstep/rowstep/internal/intake/sheet/sheettest"
)

// formats reads one table from each kind of workbook.
func (l *lab) formats() {
	const rows = 65_000
	importer := l.file("catalogue.yaml", func(w io.Writer, _ *rand.Rand) { fmt.Fprint(w, catalogueYAML) })
	checker := func(name string, rows int, write func(io.Writer, catalogueRows)) func() *exec.Cmd {
		path := l.file(name, func(w io.Writer, random *rand.Rand) { write(w, catalogue(rows, random)) })
		return func() *exec.Cmd { return l.command(l.stock, "check", importer, path) }
	}
	timed := func(command func() *exec.Cmd) func() float64 {
		return func() float64 { return seconds(func() { check(command().Run()) }) }
	}
	t := l.often().inTurn(
		timed(checker("table.xlsx", rows, writeXLSX)),
		timed(checker("table.xls", rows, writeXLS)),
		timed(checker("table.ods", rows, writeODS)),
	)
	for i, format := range []string{".xls", ".ods"} {
		report("65,000 x 10 as "+format+" through `check`, against xlsx", "at most 3x the time", t[i+1] <= 3*t[0],
			"%.2f s against %.2f s: %.1fx", t[i+1], t[0], t[i+1]/t[0])
	}

	// An importer with a key remembers every row's, whatever the format.
	importer = l.file("catalogue-without-key.yaml", func(w io.Writer, _ *rand.Rand) {
		fmt.Fprint(w, strings.Replace(catalogueYAML, "key: sku\n", "", 1))
	})
	small, large := peakOf(checker("table.ods", rows, writeODS)()), peakOf(checker("large.ods", 10*rows, writeODS)())
	report("memory for ten times the .ods rows, with no key", "at most 1.25x", large <= 1.25*small,
		"%.0f MB against %.0f MB", large, small)
}

// writeXLS writes shared texts, and numbers in full, as Excel does those that are not round.
func writeXLS(w io.Writer, rows catalogueRows) {
	const (
		xf, sst, continuation, labelSST, number, boolErr = 0x00e0, 0x00fc, 0x003c, 0x00fd, 0x0203, 0x0205

		generalStyle, dateStyle, dateFormat, longestRecord = 0, 1, 14, 8224
	)
	var cells []byte
	indexes := map[string]uint32{}
	textRecords := [][]byte{nil}
	for r, row := range rows {
		for c, value := range row {
			switch v := value.(type) {
			case string:
				if _, known := indexes[v]; !known {
					indexes[v] = uint32(len(indexes))
					if len(textRecords[len(textRecords)-1]) > longestRecord-100 {
						textRecords = append(textRecords, nil)
					}
					last := &textRecords[len(textRecords)-1]
					*last = append(*last, sheettest.Pack(len(v), byte(0), v)...)
				}
				cells = append(cells, sheettest.Record(labelSST, r, c, generalStyle, indexes[v])...)
			case bool:
				cells = append(cells, sheettest.Record(boolErr, r, c, generalStyle, v, false)...)
			case time.Time:
				serial := v.Sub(time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)).Hours() / 24
				cells = append(cells, sheettest.Record(number, r, c, dateStyle, serial)...)
			case float64:
				cells = append(cells, sheettest.Record(number, r, c, generalStyle, v)...)
			}
		}
	}
	globals := slices.Concat(sheettest.Record(xf, 0, 0), sheettest.Record(xf, 0, dateFormat),
		sheettest.Record(sst, uint32(len(indexes)), uint32(len(indexes)), textRecords[0]))
	for _, texts := range textRecords[1:] {
		globals = append(globals, sheettest.Record(continuation, texts)...)
	}
	stream := sheettest.WorkbookStream(globals, sheettest.XLSSheet{Name: "Sheet1", Records: cells})
	must(w.Write(sheettest.Compound("Workbook", stream)))
}

// writeODS writes the markup that LibreOffice does.
func writeODS(w io.Writer, rows catalogueRows) {
	check(sheettest.WriteODS(w, "", func(w io.Writer) {
		cell := func(style, typ, attribute, text string) {
			if attribute != "" {
				attribute = " office:" + attribute + `="` + text + `"`
			}
			must(io.WriteString(w, `<table:table-cell`+style+` office:value-type="`+typ+`"`+attribute+
				` calcext:value-type="`+typ+`"><text:p>`+text+`</text:p></table:table-cell>`))
		}
		fmt.Fprint(w, `<table:table table:name="Sheet1">`)
		for _, row := range rows {
			fmt.Fprint(w, `<table:table-row table:style-name="ro1">`)
			for _, value := range row {
				switch v := value.(type) {
				case string:
					cell("", "string", "", v)
				case bool:
					cell(` table:style-name="ce1"`, "boolean", "boolean-value", strconv.FormatBool(v))
				case time.Time:
					cell(` table:style-name="ce2"`, "date", "date-value", v.Format(time.DateOnly))
				case float64:
					cell("", "float", "value", strconv.FormatFloat(v, 'f', -1, 64))
				}
			}
			fmt.Fprint(w, `</table:table-row>`)
		}
		fmt.Fprint(w, `</table:table>`)
	}))
}
