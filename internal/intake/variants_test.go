package intake

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/rowstep/rowstep/importer"
)

// A habit is one way to save a table.
type habit struct {
	Delimiter              rune
	LineEnd, Dates, Saving string
	Marks                  [2]string // of thousands and of decimals
	Truths                 [2]string
	Title, Order           []int // the widths of the rows above the header; the columns
	Padding                string
	Upper, SepLine         bool
}

func randomHabit(r *rand.Rand) habit {
	return habit{
		Delimiter: pick(r, ',', ';', '\t', '|'),
		LineEnd:   pick(r, "\n", "\r\n", "\r"),
		Dates: pick(r, time.DateOnly, "2/1/2006", "01/02/2006", "02.01.2006", "2-Jan-2006", "January 2, 2006",
			time.DateTime),
		Saving: pick(r, "plain", "plain", "marked", "utf-16", "xlsx"),
		Marks: pick(r, [2]string{"", "."}, [2]string{"", ","}, [2]string{",", "."}, [2]string{".", ","},
			[2]string{"\u00a0", ","}),
		Truths:  pick(r, [2]string{"false", "true"}, [2]string{"No", "Yes"}, [2]string{"0", "1"}),
		Title:   pick(r, nil, []int{1}, []int{1, 0}, []int{0, 5, 1}),
		Order:   r.Perm(5),
		Padding: pick(r, "", "", " ", "\u00a0"),
		Upper:   r.IntN(2) == 0,
		SepLine: r.IntN(8) == 0,
	}
}

func pick[E any](r *rand.Rand, from ...E) E { return from[r.IntN(len(from))] }

func (h habit) table() (rows [][]string) {
	for _, width := range h.Title {
		rows = append(rows, append([]string{"Prices, spring; final"}, "", "", "", "")[:width])
	}
	number := strings.NewReplacer("_", h.Marks[0], ".", h.Marks[1]).Replace
	day := func(month time.Month, day int) string {
		return time.Date(2026, month, day, 0, 0, 0, 0, time.UTC).Format(h.Dates)
	}
	header := "Item no,Name,Unit price,Since,Active"
	if h.Upper {
		header = strings.ToUpper(header)
	}
	for _, cells := range [][]string{
		strings.Split(header, ","),
		{"007", `Pipe, 12"; bent`, number("1_234"), day(3, 4), h.Truths[1]},
		{"A-2", "Müller | Söhne", number("0.125"), "", h.Truths[0]},
		{"A-3", "Nut", number("-12_345.6"), day(12, 25), ""},
	} {
		var row []string
		for _, i := range h.Order {
			row = append(row, h.Padding+cells[i]+h.Padding)
		}
		rows = append(rows, row)
	}
	return rows
}

func (h habit) save(t *testing.T) string {
	t.Helper()
	if h.Saving == "xlsx" {
		data := tab{name: "Data"}
		for i, row := range h.table() {
			data.rows = append(data.rows, nil)
			for _, text := range row {
				data.rows[i] = append(data.rows[i], text)
			}
		}
		return workbook(t, data)
	}
	var b strings.Builder
	if h.SepLine {
		fmt.Fprintf(&b, "sep=%c\n", h.Delimiter)
	}
	w := csv.NewWriter(&b)
	w.Comma = h.Delimiter
	must(t, w.WriteAll(h.table()))
	file, err := strings.ReplaceAll(b.String(), "\n", h.LineEnd), error(nil)
	switch h.Saving {
	case "marked":
		file = "\ufeff" + file
	case "utf-16":
		file, err = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(file)
	}
	must(t, err)
	return file
}

func TestEveryHabitGivesTheCleanResult(t *testing.T) {
	c := products()
	c.Columns = slices.Concat(c.Columns, columns{{Name: "since", Type: importer.Date},
		{Name: "active", Type: importer.Boolean}})
	random := rand.New(rand.NewPCG(4, 5))
	for range 600 {
		h := randomHabit(random)
		first := len(h.Title) + 2
		readFile(t, c, h.save(t), Options{}).gives(
			fmt.Sprint(first, `: 007|Pipe, 12"; bent|1234|2026-03-04|true`),
			fmt.Sprint(first+1, ": A-2|Müller | Söhne|0.125||false"),
			fmt.Sprint(first+2, ": A-3|Nut|-12345.6|2026-12-25|"),
		).warns()
		if t.Failed() {
			t.Fatalf("saved as %+v", h)
		}
	}
}

// FuzzRead relies on the checks of readFile: the pages decode and agree with the counts.
func FuzzRead(f *testing.F) {
	f.Add("title\nsku;parts;qty;day\nA;B|C;1.234;1/2/26\n;;1,5;\nB;A;x;13/2/26;more\n", uint8(0))
	f.Add("A,B,1,\n,C,2,2026-01-01\nqty,sku\n", uint8(3))
	f.Fuzz(func(t *testing.T, file string, flags uint8) {
		c := kits()
		c.Columns[0].FillDown = true
		c.Columns = append(c.Columns, columns{{Name: "qty", Type: importer.Decimal},
			{Name: "day", Type: importer.Date, FillDown: true}}...)
		if flags&1 != 0 {
			c.GroupBy = "sku"
		}
		opts := Options{NoHeader: flags&2 != 0}
		if flags&4 != 0 {
			opts.Map = pairs{"C": "qty", "x": "-"}
		}
		readFile(t, c, file, opts)
	})
}
