package intake

import (
	"slices"
	"strings"
	"testing"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/plan"
)

func wide() config {
	return config{Key: []string{"sku"}, Columns: columns{
		{Name: "sku"},
		{Name: "stock", Type: importer.List, Headers: `Stock: (?P<warehouse>.+)`, Of: importer.Decimal},
		{Name: "attrs", Type: importer.List, Headers: `Attribute (?P<n>\d+) (?P<field>name|value)`},
	}}
}

func TestWideSheets(t *testing.T) {
	r := readFile(t, wide(), lines("SKU;Stock: North;Attribute 1 name;STOCK: South;Attribute 1 Value;Attribute 2 name",
		"A;1,5;Colour;0;red;", "B;;;;;Size", "C;x;;;;"), Options{}).
		gives("2: A|North=1.5+South=0|1=Colour=red", "3: B||2=Size=", `4! column B (Stock: North): "x" is not a number`)
	r.warns()
	if !slices.Equal(r.Layout.Columns[1].Elements, []string{"North", "South"}) || r.Layout.Steered != nil {
		t.Errorf("the layout is %+v", r.Layout)
	}
	r = readFile(t, wide(), lines("SKU", "A"), Options{})
	must(t, r.err)
	if r.Layout.Columns[1].Present {
		t.Error("a list without headers is present")
	}
	readFile(t, wide(), lines("SKU,Stock: North,stock: North", "A,1,2"), Options{}).isRefused(`...both match "stock"...`)
}

func TestAWideValueSpreadsOverItsHeaders(t *testing.T) {
	attrs := &newImport(t, wide()).Plan.Columns[2]
	value, err := attrs.Literal(`[{"name": "Colour", "value": "red"}]`)
	must(t, err)
	want := []plan.HeadedCell{{Header: "Attribute 1 name", Text: "Colour"}, {Header: "Attribute 1 value", Text: "red"}}
	if got := attrs.Spread(value); !slices.Equal(got, want) {
		t.Errorf("the cells are %q", got)
	}
	if got := attrs.Wide.SampleHeaders(); !slices.Equal(got, []string{want[0].Header, want[1].Header}) {
		t.Errorf("a template has the headers %q", got)
	}
}

func TestUnknownColumnsGoIntoJSON(t *testing.T) {
	c := products()
	c.UnknownInto = "extra"
	readFile(t, c, lines("SKU,Size,Tag,Tag,Import state", "A,<L>,x,y,failed", "B,,,,"), Options{}).
		gives(`2: A|||{"Size":"<L>","Tag":"x","Tag (2)":"y"}`, "3: B|||").warns()
}

func TestJSONLines(t *testing.T) {
	c := products()
	c.Columns = append(c.Columns, importer.Column{Name: "tags", Type: importer.List})
	file := lines(`{"sku": "A", "price": 1.250, "tags": ["red, dark", 3.4]}`,
		`{"tags": 3.4, "sku": "Total", "price": null}`,
		`{"sku": "C", "price": [1]}`)
	readFile(t, c, file, Options{}).gives("1: A||1.25|red, dark+3.4", "2: Total|||3.4", "3! ...is a list...")
}

func TestSources(t *testing.T) {
	c := products()
	c.Sources = []importer.Source{
		{Name: "acme", Files: []string{"acme_*"}, Tenant: "t1", Read: importer.ReadOptions{
			Encoding: "windows-1252", Decimal: "comma", Map: pairs{"Code": "sku", "Net": "price"},
		}},
		{Name: "any", Files: []string{"*_both.csv"}},
	}
	read := func(name, file string, opts Options) (*plan.Import, result) {
		imp := newImport(t, c)
		imp.File = name
		return imp, readAs(t, imp, strings.NewReader(file), opts)
	}
	file := lines("Code;Name;Net", "A;Caf\xe9;1.250")
	imp, r := read("in/ACME_may.csv", file, Options{})
	if r.gives("2: A|Café|1250").Source != "acme" || imp.Tenant != "t1" {
		t.Errorf("the source is %q and the tenant %q", r.Source, imp.Tenant)
	}
	_, r = read("x.csv", file, Options{Source: "acme", Decimal: "point", Map: pairs{"name": "-"}})
	r.gives("2: A||1.25")
	_, r = read("acme_results.csv", lines("SKU,Name,Unit price,Import row", "A,Café,1.5,2"), Options{})
	r.gives("2: A|Café|1.5")
	_, r = read("acme_both.csv", file, Options{})
	r.isRefused("...fits the sources acme, any; choose one with --source")
	_, r = read("x.csv", file, Options{Source: "acne"})
	r.isRefused(`--source: the importer has no source "acne"...did you mean "acme"?`)
}
