package sheet

import (
	"archive/zip"
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"
)

const benchRows = 200_000

// catalogue returns 200,000 x 10 cells as Excel stores them: texts in the shared
// table, two of them new in each row, and fractions to 17 digits.
func catalogue(b *testing.B) []byte {
	random := rand.New(rand.NewPCG(1, 2))
	var rows, texts strings.Builder
	for i := range 52 {
		fmt.Fprintf(&texts, "<si><t>Category %d</t></si>", i)
	}
	rows.WriteString(`<row r="1">`)
	for header := range strings.FieldsSeq("sku name category range price stock barcode postcode since active") {
		fmt.Fprintf(&rows, `<c t="inlineStr"><is><t>%s</t></is></c>`, header)
	}
	rows.WriteString("</row>")
	for r := 2; r <= benchRows; r++ {
		fmt.Fprintf(&texts, "<si><t>SKU-%07d</t></si><si><t>Product %x in steel</t></si>", r, random.Uint32())
		fmt.Fprintf(&rows, `<row r="%d" spans="1:10">`, r)
		for c, cell := range []string{
			fmt.Sprintf(` t="s"><v>%d`, 48+2*r), fmt.Sprintf(` t="s"><v>%d`, 49+2*r),
			fmt.Sprintf(` t="s"><v>%d`, random.IntN(50)), fmt.Sprintf(` t="s"><v>%d`, random.IntN(5)),
			fmt.Sprintf(`><v>%.17g`, float64(random.IntN(100_000))/100), fmt.Sprintf(`><v>%d`, random.IntN(1000)),
			fmt.Sprintf(`><v>%d`, 8_712_345_000_000+r), fmt.Sprintf(` s="1"><v>%d`, random.IntN(100_000)),
			fmt.Sprintf(` s="2"><v>%d`, 45_000+random.IntN(1000)), fmt.Sprintf(` t="b"><v>%d`, random.IntN(2)),
		} {
			fmt.Fprintf(&rows, `<c r="%s"%s</v></c>`, CellName(c, r), cell)
		}
		rows.WriteString("</row>")
	}
	const namespace = ` xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"`
	const packaging = `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships"`
	p := book(rows.String()).formatted("00000").with(stringsPart, "<sst"+namespace+">"+texts.String()+"</sst>").
		edit(workbookName, "<workbook", "<workbook"+namespace).edit(stylesName, "<styleSheet", "<styleSheet"+namespace).
		edit(relationsName, "<Relationships", packaging).edit("_rels/.rels", "<Relationships", packaging)

	var buf bytes.Buffer
	z := zip.NewWriter(&buf)
	for name, text := range p {
		w, err := z.Create(name)
		must(b, err)
		_, err = io.WriteString(w, text)
		must(b, err)
	}
	must(b, z.Close())
	return buf.Bytes()
}

// readAll calls atEnd on the last row, while all that the reader holds is in use.
func readAll(b *testing.B, data []byte, atEnd func()) {
	f, err := open(data, Options{})
	must(b, err)
	cells := 0
	for row, err := range f.Sheets[0].Rows() {
		if err != nil {
			b.Fatal(err)
		}
		cells += len(row.Cells)
		if row.Number == benchRows && atEnd != nil {
			atEnd()
		}
	}
	if cells != benchRows*10 {
		b.Fatalf("read %d cells", cells)
	}
}

func readWithExcelize(b *testing.B, data []byte) {
	x, err := excelize.OpenReader(bytes.NewReader(data))
	must(b, err)
	defer x.Close()
	rows, err := x.Rows("Data")
	must(b, err)
	defer rows.Close()
	cells := 0
	for rows.Next() {
		row, err := rows.Columns(excelize.Options{RawCellValue: true})
		must(b, err)
		cells += len(row)
	}
	if cells != benchRows*10 {
		b.Fatalf("excelize read %d cells", cells)
	}
}

func seconds(work func()) float64 {
	runtime.GC()
	start := time.Now()
	work()
	return time.Since(start).Seconds()
}

func liveMB() float64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc) / 1e6
}

func BenchmarkXLSX(b *testing.B) {
	data := catalogue(b)
	b.Run("alone", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			readAll(b, data, nil)
		}
		before := liveMB()
		readAll(b, data, func() { b.ReportMetric(liveMB()-before, "MB-live") })
	})
	b.Run("excelize", func(b *testing.B) {
		var ours, theirs float64
		for b.Loop() {
			ours += seconds(func() { readAll(b, data, nil) })
			theirs += seconds(func() { readWithExcelize(b, data) })
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(theirs/ours, "excelize/ours")
	})
}

func BenchmarkCSV(b *testing.B) {
	var data []byte
	for r := range benchRows {
		data = fmt.Appendf(data,
			"SKU-%07d,\"Product %[1]x, in steel\",Category 7,Outdoor,133.8,17,8712345678901,06791,2026-03-25,TRUE\r\n", r)
	}
	var ours, theirs float64
	for b.Loop() {
		ours += seconds(func() { readAll(b, data, nil) })
		theirs += seconds(func() {
			r := csv.NewReader(bytes.NewReader(data))
			r.ReuseRecord = true
			for range benchRows {
				if _, err := r.Read(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	b.ReportMetric(ours*1e9/float64(b.N), "ns/op")
	b.ReportMetric(theirs/ours, "stdlib/ours")
}
