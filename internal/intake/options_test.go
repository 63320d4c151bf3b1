package intake

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/rowstep/rowstep/importer"
)

type pairs = map[string]string

func TestHeaderRow(t *testing.T) {
	file := lines("SKU,Name", "A,Bolt", "", "Name,SKU", "Nut,B")
	readFile(t, products(), file, Options{HeaderRow: 4}).gives("5: B|Nut|").warns()
	readFile(t, products(), file, Options{HeaderRow: 3}).isRefused("row 3 is blank...--header-row")
}

func TestNoHeader(t *testing.T) {
	readFile(t, products(), lines("A,Bolt,0.5", "B,Nut"), Options{NoHeader: true}).gives("1: A|Bolt|0.5", "2: B|Nut|").
		warns()
	readFile(t, products(), lines("x,Bolt,A"), Options{NoHeader: true, Map: pairs{"A": "-", "C": "sku"}}).
		gives("1: A|Bolt|")
	readFile(t, products(), lines("A,0.5"), Options{NoHeader: true, Set: pairs{"name": "Bolt"}}).gives("1: A|Bolt|0.5")
	readFile(t, products(), lines("SKU,Name", "A,Bolt"), Options{NoHeader: true}).warns("row 1 looks like a header...")
}

func TestDelimiterAndEncoding(t *testing.T) {
	file := lines("SKU~Name", "A~M\xfcller")
	readFile(t, products(), file, Options{Delimiter: "~", Encoding: "windows-1252"}).gives("2: A|Müller|")
	readFile(t, products(), file, Options{Delimiter: "~"}).isRefused("line 2 is not UTF-8...--encoding windows-1252")
}

func TestMap(t *testing.T) {
	file := lines("Code,Name,Label,", "A,old,Bolt,0.5")
	readFile(t, products(), file, Options{Map: pairs{"code": "SKU", "Label": "name", "D": "price"}}).
		gives("2: A|Bolt|0.5").warns(`ignoring the unknown column "Name"`)
	readFile(t, products(), lines("SKU,Name", "Bolt,A"), Options{Map: pairs{"SKU": "name", "Name": "sku"}}).
		gives("2: A|Bolt|")
	readFile(t, products(), lines("SKU,Name,Name", "A,Bolt,Nut"), Options{Map: pairs{"B": "-"}}).gives("2: A|Nut|").warns()
	readFile(t, products(), file, Options{Map: pairs{"Cod": "sku"}}).
		isRefused(`--map: there is no header "Cod"...did you mean "Code"?`)
}

func TestSet(t *testing.T) {
	r := readFile(t, products(), lines("SKU,Name", "A,Bolt"), Options{Set: pairs{"price": "1,50", "Name": "Nut"}}).
		gives("2: A|Nut|1.5")
	r.warns("column B (Name) is ignored, because --set gives its value")
	if !r.Layout.Columns[2].Present {
		t.Error("a column that is set is absent")
	}
	readFile(t, products(), lines("SKU", "A"), Options{Set: pairs{"price": "1.234"}, Decimal: "comma"}).gives("2: A||1234")
	readFile(t, single(importer.Date), lines("id", "A"), Options{Set: pairs{"value": "3/4/2026"}, DateOrder: "dmy"}).
		gives("2: A|2026-04-03")
}

func TestOnly(t *testing.T) {
	c := products()
	c.Columns[1].Required = true
	r := readFile(t, c, lines("SKU,Name,Unit price,Colour", "A,,2,red"), Options{Only: []string{"price"}}).gives("2: A||2")
	r.warns()
	if r.Layout.Columns[1].Present {
		t.Error("a column that is left out is present")
	}
	readFile(t, c, lines("SKU,Name", "A,Bolt"), Options{Only: []string{"price"}}).
		isRefused(`the column "Unit price" is missing...`)
}

func TestLayoutTellsWhichHeadersAnOptionSteered(t *testing.T) {
	opts := Options{Map: pairs{"Label": "name", "Note": "-"}, Set: pairs{"price": "1"}}
	r := readFile(t, products(), lines("Item no,Label,Name,Colour,Note,Price,Import state", "A"), opts)
	must(t, r.err)
	if !slices.Equal(r.Layout.Steered, []int{1, 2, 4, 5}) {
		t.Errorf("steered are %v", r.Layout.Steered)
	}
}

func TestTimezone(t *testing.T) {
	file := lines("id,value", "a,2026-07-01 12:00", "b,2026-07-01T12:00:00Z")
	readFile(t, single(importer.Datetime), file, Options{}).gives("2: a|2026-07-01T12:00:00Z", "3: b|2026-07-01T12:00:00Z")
	readFile(t, single(importer.Datetime), file, Options{Timezone: "Europe/Berlin"}).
		gives("2: a|2026-07-01T12:00:00+02:00", "3: b|2026-07-01T12:00:00Z")
}

func TestWrongOptions(t *testing.T) {
	c := products()
	c.Columns[2].Min = "0"
	for want, opts := range map[string]Options{
		`--decimal: ";" is not point or comma`:                   {Decimal: ";"},
		`--date-order: "ydm" is not...`:                          {DateOrder: "ydm"},
		`--timezone: "Berlin" is not...`:                         {Timezone: "Berlin"},
		`--delimiter ab cannot...`:                               {Delimiter: "ab"},
		`--encoding ansi names no known...`:                      {Encoding: "ansi"},
		`--header-row: rows are numbered from 1`:                 {HeaderRow: -1},
		`--header-row: cannot be combined with --no-header`:      {HeaderRow: 1, NoHeader: true},
		`--map: the importer has no column "prise"; ..."price"?`: {Map: pairs{"X": "prise"}},
		`--map: column "name" is also given by --set`:            {Map: pairs{"X": "name"}, Set: pairs{"name": "x"}},
		`--only: ... no column "colour", only sku, name, price`:  {Only: []string{"colour"}},
		`--set: price: "free" is not a number`:                   {Set: pairs{"price": "free"}},
		`--set: price: "1,234" can be read in more than one way`: {Set: pairs{"price": "1,234"}},
		`--set: price: "-1" is less than 0`:                      {Set: pairs{"price": "-1"}},
		`--set: sku is required and cannot be blank`:             {Set: pairs{"sku": " "}},
		`--set: column "price" is given twice`:                   {Set: pairs{"price": "1", "Unit price": "2"}},
	} {
		r := readFile(t, c, lines("SKU", "A"), opts)
		r.isRefused(want)
		if _, ok := errors.AsType[*OptionError](r.err); !ok {
			t.Errorf("%v is no OptionError", r.err)
		}
	}
}

func TestAParameterThatNothingReadsIsRefused(t *testing.T) {
	imp := newImport(t, products())
	imp.Params = pairs{"shpo": "x"}
	readAs(t, imp, strings.NewReader("SKU\nA"), Options{}).gives("2: A||") // Go code may read it
	imp.Plan.AnyParams = false
	imp.Plan.Params = []string{"shop"}
	readAs(t, imp, strings.NewReader("SKU\nA"), Options{}).
		isRefused(`...parameter "shpo"; it reads shop; did you mean "shop"?`)
}
