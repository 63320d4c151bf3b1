package intake

import (
	"errors"
	"reflect"
	"testing"

	"github.com/rowstep/rowstep/importer"
)

func TestHeadersMatchHoweverTheyAreWritten(t *testing.T) {
	for _, file := range []string{
		lines("SKU,Name,Unit price", "A,Bolt,0.5"),
		lines("sku,name,price", "A,Bolt,0.5"),
		lines("UNIT_PRICE, item No. ,NAME:", "0.5,A,Bolt"),
		lines("SKU *,Name,Unit\u00a0\u00a0price", "A,Bolt,0.5"),
		lines("ＳＫＵ,\u200bName,\"Unit\nprice\"", "A,Bolt,0.5"),
		lines(",SKU,,Name,Unit price,", ",A,,Bolt,0.5,"),
		lines("SKU,Name,Unit price,Import state,Import message", "A,Bolt,0.5,failed,no", ",,,failed,emptied"),
	} {
		readFile(t, products(), file, Options{}).gives("2: A|Bolt|0.5").warns()
	}
}

func TestHeaderIsFoundBelowTitles(t *testing.T) {
	for _, above := range []string{
		lines("Price list", "", "Valid from March"),
		lines("Price list,,", ",,", "Prices in EUR, without tax,"),
		lines("Name", "Name,Spring list", ""),
		lines("SKU", "", ""),
	} {
		readFile(t, products(), above+lines("SKU,Name,Unit price", "A,Bolt,0.5"), Options{}).gives("5: A|Bolt|0.5").warns()
	}
}

func TestDataIsNotTakenForTheHeader(t *testing.T) {
	readFile(t, products(), lines("SKU,Label", "A,Bolt", "B,Name", "sku,Nut"), Options{}).
		gives("2: A||", "3: B||", "4: sku||")
}

func TestNoRowAboveAHeaderIsDropped(t *testing.T) {
	for _, first := range []string{"SKU,Name\nA,Bolt", "SKU,Label,Cost\nA,Bolt,1"} {
		readFile(t, products(), lines(first, partsHeader, "B,Nut,2"), Options{}).
			isRefused(`row 3 is a header with other columns ("SKU", "Name", "Unit price") than row 1 ("SKU", ...`)
	}
	readFile(t, products(), lines(partsHeader, "A,Bolt,1", "SKU,Name", "B,Nut"), Options{}).
		isRefused("row 3 is a header...")
	file := lines("A-1,Bolt,1", partsHeader, "B-2,Nut,2")
	readFile(t, products(), file, Options{}).isRefused("row 1 looks like data...--header-row 2")
	readFile(t, products(), file, Options{HeaderRow: 2}).gives("3: B-2|Nut|2")
}

func TestHeaderOfTwoRows(t *testing.T) {
	c := config{Columns: columns{{Name: "sku"}, {Name: "price_net"}, {Name: "price_gross"}, {Name: "cost_net"}}}
	readFile(t, c, lines("SKU,Price,,Cost", ",Net,Gross,Net", "A,1,2,3"), Options{}).gives("3: A|1|2|3").warns()
	readFile(t, c, lines("Item,Price,", "SKU,Net,Gross", "A,1,2"), Options{}).gives("3: A|1|2|").warns()
}

func TestAMisspelledHeaderIsRefused(t *testing.T) {
	for _, header := range []string{"Prise", "Pirce", "Unit prices"} {
		readFile(t, products(), lines("SKU,"+header, "A,1"), Options{}).
			isRefused(`...did you mean "Unit price"? Then add --map ` + header + "=price...")
	}
	for _, header := range []string{"Note", "Price 2", "Game", "Price,Prize"} {
		must(t, readFile(t, products(), lines("SKU,"+header, "A,1"), Options{}).err)
	}
}

func TestRepeatedHeaders(t *testing.T) {
	readFile(t, products(), lines("SKU,Name", "A,Bolt", "sku,NAME", "B,Nut"), Options{}).
		gives("2: A|Bolt|", "4: B|Nut|").warns("skipped the repeated header in row 3")
	readFile(t, products(), lines("SKU,Name", "A,Bolt", "Name,SKU", "Nut,B"), Options{}).
		isRefused("row 3 is a header with other columns ... than row 1...")
}

func TestASecondHeaderIsNoticedHoweverItDiffers(t *testing.T) {
	for _, second := range [][]any{
		{"Colour", "Size", "Name", "SKU", "Unit price"}, {"Item no", "Unit price", "Colour"}, {"Unit price", "Item no"},
	} {
		file := workbook(t, tab{name: "Data", rows: grid{{"SKU", "Name", "Unit price"}, {"A", "Bolt", 1}, second, {2, 3}}})
		readFile(t, products(), file, Options{}).isRefused("row 3 is a header with other columns ... than row 1...")
	}
	readFile(t, products(), lines("SKU,Name,Unit price", "A,Name,1", "SKU,Tag,2"), Options{}).
		gives("2: A|Name|1", "3: SKU|Tag|2").warns()
}

func TestUnusableHeadersAreRefused(t *testing.T) {
	for file, want := range map[string]string{
		lines("SKU,Name,Item no", "A,Bolt,B"): `column A (SKU) and column C (Item no) both match "sku"; ...--map C=-`,
		lines("Name,Colour", "Bolt,red"): `...required column "SKU" is missing: ` +
			`...headers "Name", "Colour"; ...--map...`,
		lines("SKUs,Name", "A,Bolt"):   `...did you mean "SKUs"? Then add --map SKUs=sku`,
		lines("A,Bolt,0.5", "B,Nut,1"): `...row 1 has the headers "A", "Bolt", "0.5"; ...--no-header`,
		lines("SKU~Name", "A~Bolt"):    `...check --delimiter...`,
		lines(",,", " , "):             "the file is empty",
	} {
		readFile(t, products(), file, Options{}).isRefused(want)
	}
	readFile(t, single(importer.Text), lines("a,b", "1,2"), Options{}).
		isRefused("none of the importer's columns (id, value) is in the file...")
}

func TestHeaderErrorDescribesTheHeader(t *testing.T) {
	file := workbook(t, tab{name: "Data", rows: grid{{"List"}, {"Code", "Name"}, {"A", "Bolt"}}})
	got, ok := errors.AsType[*HeaderError](readFile(t, products(), file, Options{}).err)
	if !ok {
		t.Fatal("no HeaderError")
	}
	want := &HeaderError{
		Message: got.Message, Sheets: []string{"Data"}, Sheet: "Data", Row: 2, Headers: []string{"Code", "Name"},
		Matched: pairs{"Name": "name"}, Missing: []string{"sku"}, facts: CodeMissingColumns.With("columns", "sku"),
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v", got)
	}
}

func TestUnknownColumns(t *testing.T) {
	file, c := lines("SKU,Colour,Unit pri", "A,red,1"), products()
	r := readFile(t, c, file, Options{}).gives("2: A||")
	r.warns(`ignoring the unknown columns "Unit pri" (did you mean "Unit price"?), "Colour"`)
	if cells := r.records[0].Rows[0].Cells; !reflect.DeepEqual(cells, []string{"A", "red", "1"}) {
		t.Errorf("the cells kept for the results are %q", cells)
	}
	c.UnknownColumns = importer.IgnoreUnknown
	readFile(t, c, file, Options{}).warns()
	c.UnknownColumns = importer.RefuseUnknown
	readFile(t, c, file, Options{}).isRefused(`the importer does not accept the unknown columns "Unit pri"...`)
	readFile(t, c, file, Options{Map: map[string]string{"Colour": "-", "Unit pri": "price"}}).gives("2: A||1").warns()
}

func TestBlankAbsentAndInvalidDiffer(t *testing.T) {
	r := readFile(t, products(), lines("SKU,Unit price", "A,", "B,nought"), Options{}).
		gives("2: A||", `3! column B (Unit price): "nought" is not a number`)
	if name, price := r.Layout.Columns[1], r.Layout.Columns[2]; name.Present || !price.Present {
		t.Errorf("the layout has %+v and %+v", name, price)
	}
}

func TestSheetIsChosenByItsHeader(t *testing.T) {
	data := func(name, sku string) tab { return tab{name: name, rows: grid{{"SKU", "Name"}, {sku, "Bolt"}}} }
	cover := tab{name: "Cover", rows: grid{{"Price list"}, {"Name", "Spring"}}}
	hidden := tab{name: "Old", rows: data("", "H").rows, hidden: true}

	one := workbook(t, hidden, cover, tab{name: "Empty"}, data("Data", "A"))
	r := readFile(t, products(), one, Options{}).gives("2: A|Bolt|")
	r.warns()
	if r.Layout.Sheet != "Data" {
		t.Errorf("read sheet %q", r.Layout.Sheet)
	}
	readFile(t, products(), one, Options{Sheet: "old"}).gives("2: H|Bolt|")
	readFile(t, products(), one, Options{Sheet: "Empty"}).isRefused(`sheet "Empty" is empty`)
	readFile(t, products(), one, Options{Sheet: "Cover"}).
		isRefused(`sheet "Cover": the required column "SKU" is missing...`)
	readFile(t, products(), one, Options{Sheet: "Dta"}).
		isRefused(`there is no sheet "Dta", only "Old", ...did you mean "Data"?`)

	two := workbook(t, data("May", "A"), data("June", "B"))
	readFile(t, products(), two, Options{}).
		isRefused(`several sheets have the importer's columns: "May", "June"; choose one with --sheet`)
	readFile(t, products(), two, Options{Sheet: "June"}).gives("2: B|Bolt|")

	readFile(t, products(), workbook(t, cover, hidden), Options{}).isRefused(`only a hidden sheet has...--sheet Old`)
}

func TestASheetThatIsPassedOverIsNamed(t *testing.T) {
	file := workbook(t,
		tab{name: "Extra", rows: grid{{"SKU"}, {"B"}}},
		tab{name: "Unnumbered", rows: grid{{"Name", "Unit price"}, {"Nut", 1}}},
		tab{name: "Data", rows: grid{{"SKU", "Name", "Unit price"}, {"A", "Bolt", 1}}})
	readFile(t, products(), file, Options{}).gives("2: A|Bolt|1").
		warns(`reading sheet "Data", not "Extra", "Unnumbered"; --sheet chooses another`)
}
