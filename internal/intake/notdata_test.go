package intake

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/rowstep/rowstep/importer"
)

func sales() config {
	return config{Columns: columns{
		{Name: "product"}, {Name: "quantity", Type: importer.Integer}, {Name: "amount", Type: importer.Decimal},
	}}
}

const (
	salesHeader = "Product,Quantity,Amount"
	partsHeader = "SKU,Name,Unit price"
)

func TestTotalsAreExcludedAndNamed(t *testing.T) {
	file := lines(salesHeader, "Nail,14,3.10", "Screw,9,8.45", "Subtotal,23,11.55",
		"Shelf,2,40.00", "Rail,6,9.15", "All fittings,8,49.15", "Total,31,60.70")
	readFile(t, sales(), file, Options{}).gives("2: ...", "3: ...", "5: ...", "6: ...").
		excludes("4! the row is a total, not data", "7! ...", "8! ...").warns("excluded rows 4, 7 and 8: totals")
	readFile(t, sales(), file, Options{AllRows: true}).excludes().warns()
}

func TestRowsThatAreProvablyNotData(t *testing.T) {
	for _, below := range []string{
		"Total (2 items),,", "Gesamtsumme,,12.75", ",Grand total,12.75", "Total:,,12.75", ",,12.75", "North total,,12.75",
		"(2 rows)", "```", "---,---,---", "* Prices are without tax", "\nAll prices are without tax",
		"\nNote,Damaged goods are left out\nSource,Count", "\nTotal,,12.75",
		"\nSupplier,Phone\nAcme,123\nBolton,456",
	} {
		t.Run(below, func(t *testing.T) {
			r := readFile(t, products(), lines(partsHeader, "A-1,Bolt,4.50", "B-2,Nut,8.25", below), Options{}).
				gives("2: A-1|Bolt|4.5", "3: B-2|Nut|8.25")
			if want := strings.Count(strings.TrimSpace(below), "\n") + 1; r.Excluded != want || len(r.Warnings) == 0 {
				t.Errorf("%d rows are excluded, with the warnings %q", r.Excluded, r.Warnings)
			}
		})
	}
}

func TestRowsThatOnlyLookSoFail(t *testing.T) {
	file := lines(partsHeader, "Fasteners", "A-1,Bolt,4.50", "B-2,Nut,8.25", "Total,,99")
	readFile(t, products(), file, Options{}).gives(
		"2! the row looks like a note or a heading; ...exclude...--all-rows", "3: ...", "4: ...",
		"5! the row looks like a total; ...exclude...--all-rows")
	readFile(t, products(), file, Options{AllRows: true}).gives("2: Fasteners||", "3: ...", "4: ...", "5: Total||99")

	c := products()
	c.Exclude = []string{`sku in ["Total", "Fasteners"]`}
	readFile(t, c, file, Options{}).gives("3: ...", "4: ...").excludes("2! excluded by...", "5! excluded by...").warns()
}

func TestRowsThatMayBeOursAreNotExcludedAsAnotherTable(t *testing.T) {
	for _, below := range []string{"Name,City,Terms\nAcme,Leeds,net", "GIFTCARD,Gift card,ask\nWRAP,Wrapping,3"} {
		readFile(t, products(), lines(partsHeader, "A-1,Bolt,4.50", "B-2,Nut,8.25", "", below), Options{}).excludes().
			gives("2: ...", "3: ...", "5! ...looks like part of another table...", "6! ...")
	}
}

func TestDataThatResemblesATotalOrANote(t *testing.T) {
	for header, files := range map[string][]string{
		salesHeader: {
			"Soap,4,2.50\nGel,1,3.10\nTotal Care,7,4.20",
			"Soap,1,10.25\nGel,2,20.50\nFoam,3,30.75",
			"Soap,1,\nGel,2,\nFoam,3,",
			"Soap,1,2\nTotal Care,1,2",
			"Soap,4,2.50\nGel,1,3.10\n\nFoam,,\nWax,2,1.25",
		},
		partsHeader: {
			"A-1,Bolt,4.50\nB-2,Nut,8.25\nC-3,Total,3",
			"A-1,Bolt,4.50\nB-2,Nut,8.25\nC-3,Set,12.75",
			"A-1,Bolt,4.50\nB-2,Nut,8.25\n\nC-3,,",
			"A-1,Bolt,4.50\nB-2,Nut,8.25\nSUM-1,,",
			"Esso,Leeds,4\nShell,York,2\nTotal,Paris,9",
			"A,Bolt,1\nB,Nut\n\nC,Pin\nD\nE",
			"A,Bolt,1\nB,Nut,2.5\n\nC,Pin,\nD,Rod,7",
			"A-1,Bolt,4.50\nB-2,Nut,8.25\n\nGIFTCARD,Gift card,\nWRAP,Wrapping,3",
		},
	} {
		c := sales()
		if header == partsHeader {
			c = products()
		}
		for _, rows := range files {
			if r := readFile(t, c, lines(header, rows), Options{}); r.err != nil || len(r.Invalid)+r.Excluded > 0 {
				t.Errorf("%q: invalid %v, %d excluded, error %v", rows, r.Invalid, r.Excluded, r.err)
			}
		}
	}
}

func TestRandomTablesLoseNoRow(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 1))
	for range 300 {
		rows := []string{salesHeader}
		for range 3 + random.IntN(12) {
			name := pick(random, "Nail", "Wood screw", "Long steel rail", "Glue", "All-purpose oil")
			rows = append(rows, fmt.Sprintf("%s,%d,%d.%d", name, 1+random.IntN(9), random.IntN(20), 5*random.IntN(2)))
			if random.IntN(6) == 0 {
				rows = append(rows, "")
			}
		}
		if r := readFile(t, sales(), lines(rows...), Options{}); r.err != nil || r.Excluded > 0 {
			t.Fatalf("%q: %d excluded, error %v", rows, r.Excluded, r.err)
		}
	}
}

func TestATotalIsNoPartOfAGroup(t *testing.T) {
	readFile(t, orders(), lines(orderHeader, "A-1,Al,120", "A-1,Al,35", ",Total,155"), Options{}).
		gives("2: A-1|Al|120 // 3: A-1|Al|35").excludes("4! ...total...")
}

func TestALongSecondTableFails(t *testing.T) {
	file := lines(partsHeader, "A-1,Bolt,4.50", "B-2,Nut,8.25", "", "Supplier,Phone") + strings.Repeat("Acme,12\n", 2500)
	r := readFile(t, products(), file, Options{})
	must(t, r.err)
	if len(r.Invalid) != 2501 {
		t.Errorf("%d of %d rows fail", len(r.Invalid), r.Rows)
	}
}

func TestHiddenAndStruckRows(t *testing.T) {
	file := workbook(t, tab{name: "Data", hiddenRows: []int{3}, rows: grid{
		{"SKU", "Name", "Old"}, {"A", "Bolt", struck{1}}, {"B", "Nut"}, {struck{"C"}, struck{"Pin"}},
	}})
	opts := Options{Map: pairs{"Old": "-"}}
	readFile(t, products(), file, opts).
		gives("2: ...", "3: B|Nut|", "4! the row is struck through...--struck-rows exclude...--struck-rows include").
		warns("read row 3, which is hidden; --hidden-rows exclude...")
	opts.HiddenRows = "exclude"
	opts.StruckRows = "exclude"
	readFile(t, products(), file, opts).gives("2: ...").warns("excluded row 3: hidden", "excluded row 4: struck through")
	opts.HiddenRows = "include"
	opts.StruckRows = "include"
	readFile(t, products(), file, opts).gives("2: ...", "3: ...", "4: C|Pin|").warns()
}
