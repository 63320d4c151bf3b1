package workbook

import (
	"bytes"
	"encoding/csv"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/xuri/excelize/v2"
	"pgregory.net/rapid"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/dev/seeded"
	"github.com/rowstep/rowstep/internal/intake"
	"github.com/rowstep/rowstep/internal/record"
)

func TestResultsNeedNoneOfTheOptions(t *testing.T) {
	for name, c := range map[string]struct {
		file    string
		opts    intake.Options
		headers string // of the results, before ours
	}{
		"decimal":    {"SKU;Price;Stock\nA;1,234;1.234\nB;2.345;\n", intake.Options{Decimal: "comma"}, "SKU|Price|Stock"},
		"date order": {"SKU,Since,Seen\nA,03/04/2026,03/04/2026 10:00\n", intake.Options{DateOrder: "dmy"}, "SKU|Since|Seen"},
		"time zone": {
			"SKU,Seen\nA,2026-07-01T10:00:00\nB,2026-01-05\n", intake.Options{Timezone: "Europe/London"},
			"SKU|Seen",
		},
		"no header":  {"A,Bolt,1.5\n", intake.Options{NoHeader: true}, "SKU|Name|Price"},
		"header row": {"SKU,Name\nx,y\nname,sku\nBolt,A\n", intake.Options{HeaderRow: 3}, "name|sku"},
		"encoding":   {"SKU:Name\nA:caf\xe9\n", intake.Options{Encoding: "windows-1252", Delimiter: ":"}, "SKU|Name"},
		"alias":      {"item NO,Name\nA,Bolt\n", intake.Options{}, "item NO|Name"},
		"map": {
			"Code,Net,Price\nA,1,2\n", intake.Options{Map: map[string]string{"Code": "sku", "Net": "price"}},
			"SKU|Price|Price (ignored)",
		},
		"map, swap": {
			"SKU,Name\nBolt,A\n", intake.Options{Map: map[string]string{"SKU": "name", "Name": "sku"}},
			"Name|SKU",
		},
		"map away": {
			"SKU,Item no,Notes\nA,B,x\n", intake.Options{Map: map[string]string{"B": "-", "Notes": "-"}},
			"SKU|Item no (ignored)|Notes (ignored)",
		},
		"only": {
			"SKU,Name,Price\nA,Bolt,2\n", intake.Options{Only: []string{"sku", "price"}},
			"SKU|Name (ignored)|Price",
		},
		"set": {
			"SKU,Price\nA,2\n", intake.Options{Set: map[string]string{"price": "1.5", "parts": "a|b", "active": "yes"}},
			"SKU|Price (ignored)|Price|Active|Parts",
		},
	} {
		t.Run(name, func(t *testing.T) {
			inBothFormats(t, func(t *testing.T, f Format) {
				p := compile(t, products())
				first := read(t, p, []byte(c.file), c.opts)
				equal(t, first.causes(), make([]string, len(first.rows)))
				second := first.again(t, p, f)
				third := second.again(t, p, f)
				for _, u := range []*upload{second, third} {
					equal(t, u.values(), first.values())
					equal(t, u.causes(), first.causes())
					equal(t, strings.Join(u.warnings, ""), "")
					equal(t, strings.Join(u.layout.Headers, "|"), c.headers+"|Import state|Import message|Import step|"+
						"Import steps applied|Import record ID|Import effect|Import changes|Import receipt|Import row")
				}
			})
		})
	}
}

func TestAnUncorrectedRowFailsAgain(t *testing.T) {
	c := products()
	c.Columns[2].Max = "1000"
	p := compile(t, c)

	x := excelize.NewFile()
	for i, row := range [][]any{{"SKU", "Name"}, {1.2345678901234567e18}, {"A"}, {"B", "#N/A"}, {nil, "Bolt"}} {
		must(t, x.SetSheetRow("Sheet1", "A"+strconv.Itoa(i+1), &row))
	}
	must(t, x.SetCellFormula("Sheet1", "B3", "A3&1"))

	inBothFormats(t, func(t *testing.T, f Format) {
		for _, first := range []*upload{
			read(t, p, saved(t, x), intake.Options{}),
			read(t, p, []byte("SKU;Price;Since\nA;1.234;\nB;12,5O;\nC;;31/02/2026\nD;1;;surplus\n"),
				intake.Options{Decimal: "comma"}),
		} {
			for _, u := range []*upload{first, first.again(t, p, f)} {
				if len(u.rows) != 4 || slices.Contains(u.causes(), "") {
					t.Errorf("not every row fails: %q, %q", u.causes(), u.values())
				}
			}
		}
	})
}

func TestACorrectedWorkbookUploads(t *testing.T) {
	c := products()
	c.UnknownColumns = importer.RefuseUnknown
	p := compile(t, c)
	first := read(t, p, []byte("SKU;Price\n007;12,5O\nB;1,5\n"), intake.Options{})
	x := open(t, first.write(t, XLSX, Summary{}, first.checked()))
	must(t, x.SetCellValue(resultsSheet, "B2", 12.5))
	second := read(t, p, saved(t, x), intake.Options{})
	equal(t, second.causes(), []string{"", ""})
	equal(t, second.rows[0].Values[:3], []string{"007", "", "12.5"})
}

func TestAStrayCommaInACorrectedCSVIsNoticed(t *testing.T) {
	p := compile(t, products())
	first := read(t, p, []byte("SKU,Name\nA,Bolt\nB,Nut\n"), intake.Options{})
	file := bytes.Replace(first.write(t, CSV, Summary{ID: "01K"}, first.checked()), []byte("Bolt"), []byte("Bolt, M8"), 1)
	equal(t, read(t, p, file, intake.Options{}).causes(), []string{"the row has more cells than the header.", ""})
}

func TestFilledDownValuesAreWrittenOut(t *testing.T) {
	p := compile(t, config{GroupBy: "order", Columns: []importer.Column{
		{Name: "order", FillDown: true}, {Name: "due", Type: importer.Date, FillDown: true}, {Name: "item"},
	}})
	u := read(t, p, []byte("order,due,item\n1,25/03/2026,a\n,,b\n"), intake.Options{})
	equal(t, string(u.write(t, CSV, Summary{}, u.checked()[1:])),
		"\ufefforder,due,item,Import state,Import message,Import receipt,Import row\r\n1,2026-03-25,b,valid,,,3\r\n")
}

func TestAColumnNamedLikeOneOfOurs(t *testing.T) {
	p := compile(t, config{Columns: []importer.Column{{Name: "import_state"}}})
	inBothFormats(t, func(t *testing.T, f Format) {
		second := read(t, p, []byte("Import state\ncleared\n"), intake.Options{}).again(t, p, f)
		third := second.again(t, p, f)
		equal(t, third.values(), [][]string{{"cleared"}})
		equal(t, third.layout.Headers, second.layout.Headers)
	})
}

// texts are trimmed, and hold what spreadsheets, XML and CSV each treat specially.
var texts = rapid.Custom(func(t *rapid.T) string {
	pieces := rapid.SampledFrom([]string{
		"a", "007", "1.234", "=", "+", "-", "@", "'", " ", "\t", "\r", "\n", ",", ";", `"`, "<", "&amp;", "é", "😀",
		"\x1d", "\x7f", "\uffff", "_x0041", "_x005F", "_", "SUM(A1)",
	})
	return strings.TrimSpace(strings.Join(rapid.SliceOfN(pieces, 1, 5).Draw(t, "pieces"), ""))
}).Filter(func(text string) bool { return text != "" && !strings.HasPrefix(text, `="`) })

// productValues are in canonical form.
var productValues = rapid.Custom(func(t *rapid.T) []string {
	moment := time.Unix(rapid.Int64Range(-3e9, 7e9).Draw(t, "moment"),
		rapid.SampledFrom([]int64{0, 0, 5e8}).Draw(t, "nanos"))
	zone := time.FixedZone("", rapid.SampledFrom([]int{0, 0, 3600, -19800}).Draw(t, "offset"))
	values := []string{
		texts.Draw(t, "sku"), texts.Draw(t, "name"),
		decimal.New(rapid.Int64().Draw(t, "price"), rapid.Int32Range(-5, 1).Draw(t, "exponent")).String(),
		strconv.FormatInt(rapid.Int64().Draw(t, "stock"), 10),
		strconv.FormatBool(rapid.Bool().Draw(t, "active")),
		moment.UTC().Format(time.DateOnly), moment.In(zone).Format(time.RFC3339Nano),
		strings.Join(rapid.SliceOfN(texts, 1, 3).Draw(t, "parts"), record.ElementSeparator),
	}
	for _, blank := range rapid.SliceOfN(rapid.IntRange(1, len(values)-1), 0, 4).Draw(t, "blanks") {
		values[blank] = ""
	}
	return values
})

func TestValuesSurviveExportAndResults(t *testing.T) {
	p := compile(t, products())
	formats := rapid.SampledFrom([]Format{XLSX, CSV})
	seeded.Check(t, func(t *rapid.T) {
		rows := rapid.SliceOfN(productValues, 1, 6).Draw(t, "rows")
		f := formats.Draw(t, "format")
		file := template(t, f, p, rows...)
		for range 3 {
			requireNoFormula(t, f, file)
			u := read(t, p, file, intake.Options{})
			equal(t, u.causes(), make([]string, len(rows)))
			equal(t, u.values(), rows)
			equal(t, strings.Join(u.warnings, ""), "")
			results := u.checked()
			results[0].Message = texts.Draw(t, "message")
			results[0].RecordID = texts.Draw(t, "ID")
			f = formats.Draw(t, "format")
			file = u.write(t, f, Summary{ID: "01K"}, results)
		}
	})
}

func requireNoFormula(t *rapid.T, f Format, file []byte) {
	if f == XLSX {
		part, ok := open(t, file).Pkg.Load("xl/worksheets/sheet1.xml")
		if !ok || bytes.Contains(part.([]byte), []byte("<f>")) {
			t.Fatalf("a formula in %s", part)
		}
		return
	}
	rows, err := csv.NewReader(bytes.NewReader(file)).ReadAll()
	must(t, err)
	for _, field := range slices.Concat(rows...) {
		if strings.IndexAny(field, "=+@\t\r") == 0 ||
			strings.HasPrefix(field, "-") && strings.Trim(field[1:], "0123456789., ") != "" {
			t.Fatalf("%q is a formula", field)
		}
	}
}
