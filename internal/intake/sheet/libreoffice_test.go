//go:build libreoffice

package sheet_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/importer/spec"
	"github.com/rowstep/rowstep/internal/dev/testserver"
	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/workflow"
)

var workbookFormats = []string{"xlsx", "xls", "ods"}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// libreOffice has LibreOffice open xlsx files and save them in each format. It
// returns the saved files by their new names.
func libreOffice(t *testing.T, files map[string][]byte, formats ...string) map[string][]byte {
	t.Helper()
	program, dir := testserver.Program(t, "soffice", "libreoffice"), t.TempDir()
	var paths []string
	for name, data := range files {
		path := filepath.Join(dir, name+".xlsx")
		must(t, os.WriteFile(path, data, 0o600))
		paths = append(paths, path)
	}
	saved := map[string][]byte{}
	for _, format := range formats {
		filter := format
		if format == "csv" {
			filter = "csv:Text - txt - csv (StarCalc):44,34,76" // commas, double quotes, UTF-8
		}
		cmd := exec.CommandContext(t.Context(), program, "-env:UserInstallation=file://"+dir+"/profile", "--headless",
			"--convert-to", filter, "--outdir", filepath.Join(dir, "saved"))
		cmd.Args = append(cmd.Args, paths...)
		cmd.Env = append(os.Environ(), "LC_ALL=C.UTF-8")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		for name := range files {
			data, err := os.ReadFile(filepath.Join(dir, "saved", name+"."+format))
			must(t, err)
			saved[name+"."+format] = data
		}
	}
	return saved
}

// A formula is a cell's formula, which LibreOffice calculates.
type formula string

// A tableColumn is a header, a number format, and the values under them.
type tableColumn struct {
	header, code string
	values       []any
}

const sheet1 = "Sheet1"

func newWorkbook(t *testing.T, date1904 bool, columns []tableColumn) *excelize.File {
	t.Helper()
	x := excelize.NewFile()
	must(t, x.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: &date1904}))
	for c, column := range columns {
		must(t, x.SetCellStr(sheet1, sheet.CellName(c, 1), column.header))
		style, err := x.NewStyle(&excelize.Style{CustomNumFmt: &column.code})
		must(t, err)
		for r, value := range column.values {
			name := sheet.CellName(c, r+2)
			if f, ok := value.(formula); ok {
				must(t, x.SetCellFormula(sheet1, name, string(f)))
			} else {
				must(t, x.SetCellValue(sheet1, name, value))
			}
			must(t, x.SetCellStyle(sheet1, name, name, style))
		}
	}
	return x
}

func save(t *testing.T, x *excelize.File) []byte {
	t.Helper()
	buf, err := x.WriteToBuffer()
	must(t, err)
	return buf.Bytes()
}

func moment(text string) time.Time {
	t, _ := time.Parse(time.DateTime, text)
	return t
}

var table = []tableColumn{
	{"sku", "@", []any{"007", "H-1", "8712345678901"}},
	{"name", "General", []any{`12" pipe, "red"`, "Größe ж 😀", strings.Repeat("long  text\n", 1000) + "ж"}},
	{"zip", `[<=99999]00000;00000\-0000`, []any{2134, 21341234, nil}},
	{"phone", `[<=9999999]###\-####;\(###\)\ ###\-####`, []any{5551234567, 1234567, nil}},
	{"mobile", `0#" "##" "##" "##" "##`, []any{612345678, nil, 123456789}},
	{"version", "0.00", []any{1.1, 17, -0.5}},
	{"share", "0%", []any{0.19, 1.5, 0}},
	{"tax", "0.0%", []any{0.195, 0.07, nil}},
	{"price", `#,##0.00\ [$€-407]`, []any{1234.5, -3.25, 133.8}},
	{"stock", "General", []any{formula("6*7"), 8712345678901, -5}},
	{"active", "General", []any{true, false, nil}},
	{"since", "d-mmm-yyyy", []any{moment("2026-03-25 00:00:00"), moment("1925-12-01 00:00:00"), nil}},
	{"seen", "yyyy-mm-dd hh:mm:ss.000", []any{moment("2026-03-05 23:59:59.75"), moment("2026-03-05 11:30:00"), nil}},
	{"takes", "[hh]:mm:ss", []any{10.632060185185185, 0.47916666666666, nil}},
	{"label", "General", []any{formula(`A2&"x"`), formula(`""`), "a, b"}},
}

const tableImporter = `name: table
introduction: Fill in one row for each product.
key: sku
columns:
  - {name: sku, required: true, hint: As on the label}
  - name
  - zip
  - phone
  - mobile
  - version
  - share
  - {name: tax, type: decimal}
  - {name: price, type: decimal}
  - {name: stock, type: integer}
  - {name: active, type: boolean}
  - {name: since, type: date}
  - {name: seen, type: datetime}
  - takes
  - {name: label, type: list}
`

func load(t *testing.T, yaml string) *importer.Importer {
	t.Helper()
	imp, err := spec.Parse("table.yaml", []byte(yaml))
	must(t, err)
	return imp
}

// imported returns each row's state and values, and the results workbook.
func imported(t *testing.T, imp *importer.Importer, data []byte) (rows []string, results []byte) {
	t.Helper()
	report, err := workflow.Check(t.Context(), imp, bytes.NewReader(data), workflow.CheckOptions{})
	must(t, err)
	defer report.Close()
	for row, err := range report.Results(workflow.RowsOptions{}) {
		must(t, err)
		values, err := json.Marshal(row.Values)
		must(t, err)
		rows = append(rows, strings.ReplaceAll(string(row.State)+" "+string(values), `long  text\n`, "."))
	}
	var buf bytes.Buffer
	must(t, report.WriteResults(&buf, workflow.ResultsOptions{}))
	return rows, buf.Bytes()
}

func wantSame(t *testing.T, name string, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s gives\n%s\nwant\n%s", name, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestLibreOfficeFilesImportAlike(t *testing.T) {
	imp := load(t, tableImporter)
	sources := map[string][]byte{
		"table": save(t, newWorkbook(t, false, table)), "1904": save(t, newWorkbook(t, true, table)),
	}
	saved := libreOffice(t, sources, "xlsx", "xls", "ods", "csv")

	// The CSV file has what LibreOffice itself displays.
	want, _ := imported(t, imp, saved["table.csv"])
	if len(want) != 3 || slices.ContainsFunc(want, func(row string) bool { return !strings.HasPrefix(row, "valid") }) {
		t.Fatalf("the CSV file gives %s", want)
	}
	for name, data := range saved {
		got, _ := imported(t, imp, data)
		wantSame(t, name, got, want)
	}
}

func describe(row sheet.Row) string {
	var cells []string
	for i, c := range row.Cells {
		words := []string{c.Shown()}
		for _, trait := range []struct {
			holds bool
			word  string
		}{
			{i == 0 && row.Filtered, "filtered"}, {c.Fault() != "", "faulty"}, {c.Struck, "struck"}, {c.FromAbove, "merged"},
			{c.Grouped(), "grouped"}, {c.PartialDate(), "partial"}, {row.Link(i) != "", row.Link(i)},
		} {
			if trait.holds {
				words = append(words, trait.word)
			}
		}
		cells = append(cells, strings.Join(words, " "))
	}
	return strings.Join(cells, "|")
}

func TestLibreOfficeWorkbooksHaveTheSameCells(t *testing.T) {
	x := newWorkbook(t, false, []tableColumn{
		{"depot", "General", []any{"North", "South", "North", "North"}},
		{"price", "#,##0", []any{1234, nil, 5, formula("1/0")}},
		{"size", "d-mmm", []any{46085, "XL"}},
		{"at", "h:mm", []any{46106.5, 0.25}},
		{"photo", "General", []any{"Photo", formula(`HYPERLINK("https://example.com/b.jpg","Photo")`), "gone"}},
	})
	struck, err := x.NewStyle(&excelize.Style{Font: &excelize.Font{Strike: true}})
	must(t, err)
	must(t, x.SetCellStyle(sheet1, "E4", "E4", struck))
	runs := []excelize.RichTextRun{{Text: "old", Font: &excelize.Font{Strike: true}}, {Text: " new"}}
	must(t, x.SetCellRichText(sheet1, "E5", runs))
	must(t, x.MergeCell(sheet1, "B2", "B3"))
	must(t, x.SetCellHyperLink(sheet1, "E2", "https://example.com/a.jpg?w=1&h=2#top", "External"))
	must(t, x.AutoFilter(sheet1, "A1:E5", []excelize.AutoFilterOptions{{Column: "A", Expression: "x == North"}}))
	must(t, x.SetRowVisible(sheet1, 3, false))
	_, err = x.NewSheet("Lists")
	must(t, err)
	must(t, x.SetSheetVisible("Lists", false))

	want := []string{
		"Sheet1 false", "depot|price|size|at|photo",
		"North|1234 grouped|2026-03-04 partial|2026-03-25T12:00:00|Photo https://example.com/a.jpg?w=1&h=2#top",
		"South filtered|1234 merged grouped|XL|06:00:00|Photo https://example.com/b.jpg",
		"North|5|||gone struck", "North|#DIV/0! faulty|||old new struck", "Lists true",
	}
	for name, data := range libreOffice(t, map[string][]byte{"cells": save(t, x)}, workbookFormats...) {
		file, err := sheet.Open(bytes.NewReader(data), int64(len(data)), sheet.Options{})
		must(t, err)
		var got []string
		for _, s := range file.Sheets {
			got = append(got, fmt.Sprint(s.Name, " ", s.Hidden))
			for row, err := range s.Rows() {
				must(t, err)
				got = append(got, describe(row))
			}
		}
		wantSame(t, name, got, want)
	}
}

func TestLibreOfficeSavesTemplatesAndResults(t *testing.T) {
	imp := load(t, tableImporter)
	var columns []tableColumn
	for _, c := range table {
		c.values = slices.DeleteFunc(slices.Clone(c.values), func(v any) bool { _, ok := v.(formula); return ok })
		columns = append(columns, c)
	}
	columns[0].values[1] = "007" // a repeated key, so that a row fails
	want, results := imported(t, imp, save(t, newWorkbook(t, false, columns)))

	var blank bytes.Buffer
	must(t, workflow.WriteTemplate(&blank, imp, workflow.XLSX))
	template, err := excelize.OpenReader(&blank)
	must(t, err)
	existing, err := template.GetRows("Data")
	must(t, err)
	must(t, template.SetSheetRow("Data", sheet.CellName(0, len(existing)+1), &[]string{"00123", "=Hinge"}))
	filled := save(t, template)
	wantFilled, _ := imported(t, imp, filled)
	if len(wantFilled) != 1 || !strings.Contains(wantFilled[0], `"sku":"00123"`) {
		t.Fatalf("the template gives %s", wantFilled)
	}

	for name, data := range libreOffice(t, map[string][]byte{"results": results, "template": filled}, workbookFormats...) {
		got, _ := imported(t, imp, data)
		if strings.HasPrefix(name, "results") {
			wantSame(t, name, got, want)
		} else {
			wantSame(t, name, got, wantFilled)
		}
	}
}
