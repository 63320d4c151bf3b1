package starter

import (
	"cmp"
	"encoding/csv"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"
	"pgregory.net/rapid"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/importer/spec"
	"github.com/rowstep/rowstep/internal/dev/seeded"
	"github.com/rowstep/rowstep/internal/intake"
	"github.com/rowstep/rowstep/internal/plan"
)

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start returns the starter importer, having checked that every row of its own file is valid.
func start(t *testing.T, file string, opts intake.Options) (string, *importer.Importer) {
	t.Helper()
	return startNamed(t, "Price list.csv", file, opts)
}

func startNamed(t *testing.T, name, file string, opts intake.Options) (string, *importer.Importer) {
	t.Helper()
	starter, err := Generate(t.Context(), name, strings.NewReader(file), Options{Read: opts})
	must(t, err)
	yaml := starter.YAML
	imp, err := spec.Parse("starter.yaml", []byte(yaml))
	if err != nil {
		t.Fatalf("%v\n%s", err, yaml)
	}
	s, err := intake.Read(t.Context(), &plan.Import{Plan: plan.Of(imp)}, strings.NewReader(file), opts)
	must(t, err)
	defer s.Close()
	if len(s.Invalid) > 0 || strings.Contains(strings.Join(s.Warnings, ""), "ignoring") {
		t.Fatalf("invalid: %v; warnings: %q\n%s", s.Invalid, s.Warnings, yaml)
	}
	return yaml, imp
}

func has(t *testing.T, yaml string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(yaml, part) {
			t.Errorf("there is no %q in\n%s", part, yaml)
		}
	}
}

func TestTypesAreInferred(t *testing.T) {
	const identifier = "}  # an identifier: text keeps every digit"
	for _, c := range []struct{ header, values, want string }{
		{"", "1|-20||3", ", type: integer}"},
		{"", "1|2,5|1.234", ", type: decimal}"},
		{"price", "1|2", ", type: decimal}"},
		{"", "yes|No", ", type: boolean}"},
		{"", "F|F", "}"},
		{"", "3.4.2026|25.3.2026", ", type: date}"},
		{"", "2026-03-25|2026-03-25 14:30", ", type: datetime}"},
		{"", "1|007", identifier},
		{"", "8712345678901", identifier},
		{"", "+4930123456", identifier},
		{"zip", "10115", identifier},
		{"", "1.234", `}  # "1.234" can be read in two ways; for type: decimal, run with --decimal`},
		{"", "3/4/2026", `}  # "3/4/2026" can be read in two ways; for type: date, run with --date-order`},
		{"", "1|ask|2.5|3|4", `}  # would be type: decimal, but row 3 has "ask"`},
		{"", `4.50|NULL|\N|n/a|N/A`, `, type: decimal, blank: ["NULL", "\\N", "n/a"]}`},
		{"", "DE|NA|None", "}"},
		{"", "250|12E3", `}  # a code: as a number, the E in "12E3" would be an exponent`},
		{"", "1.5e-3|2.5", ", type: decimal}"},
		{"", "1.9|1.10|2.1", `}  # a code: as a number, "1.10" would lose its last zero`},
		{"", "1.10|1.25|2.50", ", type: decimal}"},
		{"price", "1.5|1.50", ", type: decimal}"},
		{"", "1|one|two", "}"},
		{"", "", "}  # blank in every row"},
	} {
		header := cmp.Or(c.header, "value")
		yaml, _ := start(t, "label;"+header+"\na;"+strings.ReplaceAll(c.values, "|", "\na;"), intake.Options{})
		has(t, yaml, "  - {name: "+header+c.want+"\n")
	}
}

func TestKeyIsInferred(t *testing.T) {
	for file, want := range map[string]string{
		"Name,SKU\nBolt,A\nBolt,B":          "key: sku ",
		"Item no.,Name\n1,Bolt\n2,Nut":      "key: item_no ",
		"Name,E-Mail\nAl,a@x\nAl,b@x":       "key: e_mail ",
		"Name,Customer ID\nBolt,1\nNut,2":   "INSERT INTO",
		"SKU,Name\nA,Bolt\nA,Nut":           "# not the key: row 3 repeats a value",
		"Name,SKU\nBolt,A\nNut,\nPin,C":     "# not the key: it is blank in row 3",
		"SKU,Name\nA,Bolt\nSKU,Name\nB,Nut": "key: sku ",
	} {
		yaml, _ := start(t, file, intake.Options{})
		has(t, yaml, want)
	}
}

func TestOptionsAndDoubtsAreInTheHeading(t *testing.T) {
	yaml, _ := start(t, "A;1.234\nB;2.345\n", intake.Options{NoHeader: true, Decimal: "comma"})
	has(t, yaml, "rowstep run price_list.yaml 'Price list.csv' --decimal comma --no-header\n",
		"{name: column_b, title: Column B, type: integer}")
	yaml, _ = start(t, "A,12\nB,13\n", intake.Options{})
	has(t, yaml, "# Note: row 1 is taken as the header")
}

func TestWorkbook(t *testing.T) {
	f := excelize.NewFile()
	must(t, f.SetCellValue("Sheet1", "A1", "Cover"))
	_, err := f.NewSheet("Data")
	must(t, err)
	must(t, f.SetCellValue("Data", "A1", "Spring list"))
	must(t, f.SetSheetRow("Data", "A3", &[]any{"Item no", "Depot", "Weight", "Since", "Sold"}))
	must(t, f.SetSheetRow("Data", "A4", &[]any{17, 6791, 1.234, time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC), true, "ask"}))
	code, err := f.NewStyle(&excelize.Style{CustomNumFmt: new("00000")})
	must(t, err)
	must(t, f.SetCellStyle("Data", "B4", "B4", code))
	file, err := f.WriteToBuffer()
	must(t, err)
	yaml, _ := start(t, file.String(), intake.Options{})
	has(t, yaml, "Item no, required: true}", "Depot}  # an identifier", "Weight, type: decimal",
		"Since, type: date}", "Sold, type: boolean", "Column F}",
		`--sheet Data`, `# Note: this is for the sheet "Data", not "Sheet1"`)
}

func TestAnotherThingsIDIsNeverTheKey(t *testing.T) {
	const payments = ",Date,Amount\nA7,2026-01-05,10\nB9,2026-01-06,12\n"
	for _, c := range []struct{ name, file, key string }{
		{"january.csv", "Customer ID" + payments, ""},
		{"january.csv", "Email" + payments, ""},
		{"january.csv", "SKU" + payments, ""},
		{"january.csv", "Transaction ID" + payments, "transaction_id"},
		{"january.csv", "ID" + payments, "id"},
		{"january.csv", "Customer ID,Fee\nA7,10\nB9,12\n", ""},
		{"january.csv", "No,Name\n1,Bolt\n2,Nut\n", ""},
		{"payments.csv", "Order no" + payments, ""},
		{"customer_payments.csv", "Customer ID" + payments, ""},
		{"customer_payments.csv", "Payment ID" + payments, "payment_id"},
		{"customer_notes.csv", "Customer ID,Note\nA7,late\nB9,kind\n", ""},
		{"customers_2026.csv", "Customer ID,Name\nA7,North\nB9,South\n", "customer_id"},
	} {
		_, imp := startNamed(t, c.name, c.file, intake.Options{})
		key := ""
		if p := plan.Of(imp); p.Key != nil {
			key = p.Columns[p.Key[0]].Name
		}
		if key != c.key {
			t.Errorf("%s with %q has the key %q, want %q", c.name, c.file, key, c.key)
		}
	}
}

func TestTheTableIsFoundAmongOtherRows(t *testing.T) {
	for file, want := range map[string][]string{
		"Account:;DE02 1203\nPeriod:;March\nCurrency:;EUR\n\nDate;Text;Amount\n25.03.2026;Rent;-800,00\n": {
			"# Note: row 5 is taken as the header", "title: Date, type: date}", "title: Amount, type: decimal}",
		},
		"Product,Count\nHinge,4\nLatch,3\nSubtotal,7\nHook,11\nTotal,18\n":        {"rows 4 and 6: totals", "type: integer}"},
		"Name,Price\nBolt,on request\nNut,1\nPin,2\nRod,4\nCap,8\n":               {"title: Name}", "title: Price}"},
		"SKU,Net,Gross\nA-1,ask,ask\nB-2,1,2\nC-3,2,3\nD-4,4,5\nE-5,8,9\n":        {"title: SKU,", "title: Net}"},
		"Depot,North,Draft\nItem,Net,Gross\nB-2,1,2\nC-3,2,3\nD-4,4,5\nE-5,8,9\n": {"title: Net, type"},
	} {
		yaml, _ := start(t, file, intake.Options{})
		has(t, yaml, want...)
	}
}

func TestAHeaderOfTwoRows(t *testing.T) {
	f := excelize.NewFile()
	must(t, f.SetSheetRow("Sheet1", "A1", &[]any{"SKU", "Price", nil}))
	must(t, f.SetSheetRow("Sheet1", "A2", &[]any{nil, "Net", "Gross"}))
	must(t, f.SetSheetRow("Sheet1", "A3", &[]any{"H-1", 10, 12.5}))
	must(t, f.MergeCell("Sheet1", "A1", "A2"))
	must(t, f.MergeCell("Sheet1", "B1", "C1"))
	file, err := f.WriteToBuffer()
	must(t, err)
	yaml, _ := start(t, file.String(), intake.Options{})
	has(t, yaml, "key: sku ", "title: Price Net, type: decimal}", "title: Price Gross, type: decimal}")
}

func TestAnyHeadersGiveAWorkingImporter(t *testing.T) {
	awkward := []string{
		"", "id", "ID", "Name", "name ", "Column Z", "Price €", "Price $", "Größe", "価格", "कीमत", "2026", "#", "%", "-",
		"select", "order", "row", "index", "null", "No", "y", "import_id", "sheet row", "rowid",
		"a:b", "a\nb", `"x"`, "${HOME}", "{a}", "😀", "\x1b[0m",
		strings.Repeat("long ", 30), strings.Repeat("long ", 31),
	}
	seeded.Check(t, func(rt *rapid.T) {
		headers := append(rapid.SliceOfN(rapid.SampledFrom(awkward), 1, 12).Draw(rt, "headers"), "last")
		var file strings.Builder
		must(rt, csv.NewWriter(&file).WriteAll([][]string{headers, strings.Fields(strings.Repeat("v ", len(headers)))}))
		if _, imp := start(t, file.String(), intake.Options{HeaderRow: 1}); len(plan.Of(imp).Columns) != len(headers) {
			rt.Fatalf("the columns are %q", plan.Of(imp).ColumnNames())
		}
	})
}

func TestImporterName(t *testing.T) {
	for file, want := range map[string]string{
		"in/Prüfliste März.xlsx": "prufliste_marz", "2026.csv": "sheet_2026", "価格.csv": "sheet",
		"sqlite_x.csv": "sheet_sqlite_x",
	} {
		if got := importerName(stem(file)); got != want {
			t.Errorf("%s gives %s, want %s", file, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for file, want := range map[string]string{
		" ,\n":               "s.csv: the file is empty",
		"a,a,a (2)\n1,2,3\n": `s.csv: columns B and C would both be "a (2)"; rename one`,
		strings.Repeat("a,", 1998) + "a": "s.csv: too large: a starter importer has " +
			"at most 1998 columns, and the sheet has 1999",
	} {
		if _, err := Generate(t.Context(), "s.csv", strings.NewReader(file), Options{}); err == nil || err.Error() != want {
			t.Errorf("the error is %v, want %s", err, want)
		}
	}
}
