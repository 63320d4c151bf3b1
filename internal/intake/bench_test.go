package intake

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/record"
)

func catalog() config {
	return config{Key: []string{"sku"}, Columns: columns{
		{Name: "sku", Required: true},
		{Name: "name", Required: true},
		{Name: "description"},
		{Name: "category"},
		{Name: "ean"},
		{Name: "price", Type: importer.Decimal, Min: "0"},
		{Name: "stock", Type: importer.Integer},
		{Name: "active", Type: importer.Boolean},
		{Name: "since", Type: importer.Date},
		{Name: "components", Type: importer.List, Separator: "|", References: "sku"},
	}}
}

// catalogFile has rows of about 160 bytes, every tenth a kit of three.
func catalogFile(rows int) []byte {
	random := rand.New(rand.NewPCG(1, 2))
	words := make([]string, 2000)
	for i := range words {
		for range 3 + random.IntN(6) {
			words[i] += string("eeettaaooiinnsshrdlcumwfgypbvk"[random.IntN(30)])
		}
	}
	phrase := func(n int) string {
		var some []string
		for range n {
			some = append(some, words[random.IntN(1+random.IntN(len(words)))])
		}
		return strings.Join(some, " ")
	}
	file := []byte("sku,name,description,category,ean,price,stock,active,since,components\n")
	for i := range rows {
		file = fmt.Appendf(file, "SKU-%07d,%s,%s,%s,87%011d,%d.%02d,%d,%t,%s,", i, phrase(3), phrase(12),
			words[random.IntN(20)],
			random.Int64N(1e11), random.IntN(500), random.IntN(100), random.IntN(1000), i%7 > 0,
			time.Date(2020, 1, random.IntN(2000), 0, 0, 0, 0, time.UTC).Format(time.DateOnly))
		if i%10 == 0 {
			file = fmt.Appendf(file, "SKU-%07d|SKU-%07d|SKU-%07d", i+1, i+2, i+3)
		}
		file = append(file, '\n')
	}
	return file
}

// BenchmarkRead compares Read with encoding/csv, which only splits the same file.
func BenchmarkRead(b *testing.B) {
	grouped := catalog()
	grouped.GroupBy = "sku"
	for _, rows := range []int{10, 100_000, 1_000_000} {
		file := catalogFile(rows)
		run := func(name string, read func(*testing.B)) {
			b.Run(fmt.Sprintf("%d/%s", rows, name), func(b *testing.B) {
				b.SetBytes(int64(len(file)))
				b.ReportAllocs()
				for b.Loop() {
					read(b)
				}
			})
		}
		run("split", func(*testing.B) {
			r := csv.NewReader(bytes.NewReader(file))
			r.ReuseRecord = true
			for err := error(nil); err == nil; {
				_, err = r.Read()
			}
		})
		run("keyed", func(b *testing.B) { must(b, readCatalog(b, catalog(), bytes.NewReader(file)).Close()) })
		run("grouped", func(b *testing.B) { must(b, readCatalog(b, grouped, bytes.NewReader(file)).Close()) })
	}
}

func readCatalog(b *testing.B, c config, file io.Reader) *Sheet {
	s, err := Read(b.Context(), newImport(b, c), file, Options{})
	must(b, err)
	if len(s.Invalid) > 0 {
		b.Fatalf("%d records are invalid", len(s.Invalid))
	}
	return s
}

func BenchmarkPage(b *testing.B) {
	file := catalogFile(record.PageSize)
	s := readCatalog(b, catalog(), bytes.NewReader(file))
	defer s.Close()
	page, err := s.Page(0)
	must(b, err)
	b.Run("compress", func(b *testing.B) {
		for b.Loop() {
			_, err := s.Page(0)
			must(b, err)
		}
		b.ReportMetric(float64(len(file))/record.PageSize, "file-B/row")
		b.ReportMetric(float64(len(page))/record.PageSize, "stored-B/row")
	})
	b.Run("decode", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			_, err := record.DecodePage(page, 0, s.Layout, record.ValuesOnly)
			must(b, err)
		}
	})
}
