package workbook

import (
	"bytes"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/rowstep/rowstep/internal/intake"
	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/outcome"
)

func dryRun(t *testing.T, f Format) []byte {
	t.Helper()
	u := read(t, compile(t, products()), []byte("Prices\n"+
		"SKU;Notes;Price;Stock;Active;Since;Seen;Parts\n"+
		"007;=1+1;1.234,50;3;ja;25.03.2026;2026-03-25T11:30:00;a | b\n"+
		"B;;12,5O;;;;;\n"+
		"C;<b>;1,125;;;;2026-03-25 11:30 +01:00;x\n"), intake.Options{})
	results := u.checked()
	results[0] = Result{
		Row: &u.rows[0], State: "succeeded", Applied: []string{"build", "event"}, RecordID: "17", Effect: "updated",
		Receipt: "ok-x",
		Changes: []outcome.Change{{Field: "price", Old: "2", New: "1234.5"}, {Field: "stock", New: "3"}},
	}
	results[1].Message = "not a number"
	results[2] = Result{Row: &u.rows[2], State: "failed", Step: "kits", Message: "no part x",
		Problems: []Problem{{Code: "rejected", Column: "parts", Message: "no part x"}},
		Applied:  []string{"build"}}
	return u.write(t, f, Summary{
		ID: "01K", Importer: "products", File: "=p.csv", State: "completed", DryRun: true,
		Counts: []Count{{"succeeded", 8}, {"failed", 2}}, Causes: []Count{{"Price is not a number", 1}, {"no part", 1}},
	}, results)
}

func TestResultsAsJSONLines(t *testing.T) {
	equal(t, strings.Split(string(dryRun(t, JSONL)), "\n"), []string{
		`{"row":3,"state":"succeeded","record_id":"17","applied":["build","event"],"effect":"updated",` +
			`"changes":[{"field":"price","old":"2","new":"1234.5"},{"field":"stock","old":"","new":"3"}],` +
			`"values":{"active":true,"parts":["a","b"],"price":"1234.5","seen":"2026-03-25T11:30:00Z",` +
			`"since":"2026-03-25","sku":"007","stock":3}}`,
		`{"row":4,"state":"failed","message":"not a number",` +
			`"values":{"active":null,"parts":null,"price":"12,5O","seen":null,"since":null,"sku":"B","stock":null}}`,
		`{"row":5,"state":"failed","step":"kits","message":"no part x",` +
			`"problems":[{"code":"rejected","column":"parts","message":"no part x"}],"applied":["build"],` +
			`"values":{"active":null,"parts":["x"],"price":"1.125","seen":"2026-03-25T11:30:00+01:00",` +
			`"since":null,"sku":"C","stock":null}}`,
		"",
	})
}

func TestResultsAsCSV(t *testing.T) {
	equal(t, strings.Split(string(dryRun(t, CSV)), "\r\n"), []string{
		"\ufeffSKU,Notes,Price,Stock,Active,Since,Seen,Parts,Import state,Import message,Import step," +
			"Import steps applied,Import record ID,Import effect,Import changes,Import receipt,Import row",
		`007,'=1+1,1234.5,3,ja,2026-03-25,2026-03-25T11:30:00Z,"a | b",succeeded,,,"build, event",17,updated,` +
			"\"price: 2 → 1234.5\nstock: (blank) → 3\",ok-x,3",
		`B,,"12,5O",,,,,,failed,not a number,,,,,,,4`,
		`C,<b>,1.1250,,,,2026-03-25T11:30:00+01:00,x,failed,no part x,kits,build,,,,,5`,
		"",
	})
}

func styleOf(t *testing.T, x *excelize.File, name, cell string) *excelize.Style {
	t.Helper()
	id, err := x.GetCellStyle(name, cell)
	must(t, err)
	style, err := x.GetStyle(id)
	must(t, err)
	return style
}

func TestResultsAsAWorkbook(t *testing.T) {
	x := open(t, dryRun(t, XLSX))
	equal(t, x.GetSheetList(), []string{"Results", "Summary"})
	equal(t, shown(t, x, resultsSheet)[1:], []string{
		"007|=1+1|1234.5|3|ja|2026-03-25|2026-03-25 11:30:00|a | b|succeeded|||build, event|17|updated|" +
			"price: 2 → 1234.5\nstock: (blank) → 3|ok-x|3",
		"B||12,5O||||||failed|not a number|||||||4",
		"C|<b>|1.125||||2026-03-25T11:30:00+01:00|x|failed|no part x|kits|build|||||5",
	})
	var red []string
	for row := 2; row <= 4; row++ {
		for column := range 8 {
			name := sheet.CellName(column, row)
			if slices.Contains(styleOf(t, x, resultsSheet, name).Fill.Color, roleStyles[bad].fill) {
				red = append(red, name)
			}
		}
	}
	equal(t, red, []string{"C3", "H4"})
	equal(t, styleOf(t, x, resultsSheet, "B2").NumFmt, 49) // stays text when edited
	equal(t, styleOf(t, x, resultsSheet, "C3").NumFmt, 0)  // becomes a number when corrected
	equal(t, x.GetDefinedName()[0].RefersTo, "'Results'!$A$1:$Q$4")

	summary := shown(t, x, sheet.SummarySheet)
	equal(t, summary[0], "Results of the dry run")
	equal(t, summary[2:], []string{
		"File|=p.csv", "Importer|products", "Import|01K", "State|completed", "",
		"Outcome|Rows", "succeeded|8", "failed|2", "in all|10", "in this workbook|3", "",
		"Why rows did not succeed|Rows", "Price is not a number|1", "no part|1",
	})
}

func TestUnknownColumnsOfAWorkbookKeepTheirNumbersAndDates(t *testing.T) {
	p := compile(t, products())
	in := excelize.NewFile()
	must(t, in.SetSheetRow("Sheet1", "A1", &[]any{"SKU", "Weight", "Code", "Made", "Odd"}))
	must(t, in.SetSheetRow("Sheet1", "A2", &[]any{"A", 1.125, "0012", "2026-03-25", "2026-99-99"}))
	u := read(t, p, saved(t, in), intake.Options{})
	inBothFormats(t, func(t *testing.T, f Format) { equal(t, u.again(t, p, f).rows[0].Cells[:5], u.rows[0].Cells) })
	x := open(t, u.write(t, XLSX, Summary{}, u.checked()))
	for cell, want := range map[string]bool{"B2": false, "C2": true, "D2": false, "E2": true} {
		typ, err := x.GetCellType(resultsSheet, cell)
		must(t, err)
		equal(t, typ == excelize.CellTypeInlineString, want)
	}
}

func TestALongCellIsNeverCut(t *testing.T) {
	p := compile(t, products())
	longest := strings.Repeat("😀", excelize.TotalCellChars/2) + "x"
	u := read(t, p, []byte("SKU,Name\nA,"+longest+"\n"), intake.Options{})
	equal(t, u.again(t, p, XLSX).values(), u.values())

	results := u.checked()
	results[0].Message = longest + longest
	row := shown(t, open(t, u.write(t, XLSX, Summary{}, results)), resultsSheet)[1]
	if !strings.Contains(row, "😀… (shortened") {
		t.Errorf("a long message ends in %q", row[len(row)-80:])
	}

	u = read(t, p, []byte("SKU,Name\nA,"+longest+"x\n"), intake.Options{})
	equal(t, u.again(t, p, CSV).values(), u.values())
	var buf bytes.Buffer
	err := WriteResults(t.Context(), &buf, XLSX, u.layout, Summary{}, each(u.checked()))
	if !errors.Is(err, sheet.ErrTooLarge) || !strings.Contains(err.Error(), "cell B2") || buf.Len() > 0 {
		t.Errorf("wrote %d bytes: %v", buf.Len(), err)
	}
}

func TestAWorksheetEndsAtItsLastRow(t *testing.T) {
	must(t, writeXLSX(t.Context(), io.Discard, "", func(b *xlsxWriter) error {
		p, err := b.addWorksheet(dataSheet, true)
		must(t, err)
		g := &sheetTable{worksheet: p, columns: []column{{header: "n"}}}
		g.start()
		g.rows = sheet.MaxWorksheetRows - 1
		must(t, g.add([]cell{countCell(1)}))
		equal(t, errors.Is(g.add([]cell{countCell(2)}), sheet.ErrTooLarge), true)
		return g.end()
	}))
	err := WriteResults(t.Context(), io.Discard, XLSX, compile(t, products()).Layout(),
		Summary{Listed: sheet.MaxWorksheetRows}, nil)
	equal(t, errors.Is(err, sheet.ErrTooLarge), true)
}

var errBroken = errors.New("broken")

type brokenWriter struct{}

func (brokenWriter) Write([]byte) (int, error) { return 0, errBroken }

func TestErrorsAreReturned(t *testing.T) {
	u := read(t, compile(t, products()), []byte("SKU\nA\n"), intake.Options{})
	for _, f := range []Format{XLSX, CSV, JSONL} {
		err := WriteResults(t.Context(), brokenWriter{}, f, u.layout, Summary{}, each(u.checked()))
		equal(t, errors.Is(err, errBroken), true)
		err = WriteResults(t.Context(), io.Discard, f, u.layout, Summary{},
			func(yield func(Result, error) bool) { yield(Result{}, errBroken) })
		equal(t, errors.Is(err, errBroken), true)
	}
}

func TestTemporaryFilesAreRemoved(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	count := func() int {
		files, err := os.ReadDir(dir)
		must(t, err)
		return len(files)
	}
	p := compile(t, products())
	row := append([]string{strings.Repeat("x", 30_000)}, make([]string, len(p.Columns)-1)...)
	for _, want := range []error{nil, errBroken} {
		err := WriteTemplate(t.Context(), io.Discard, XLSX, p, func(emit func([]string) error) error {
			for range excelize.StreamChunkSize/len(row[0]) + 1 {
				must(t, emit(row))
			}
			equal(t, count(), 1)
			return want
		})
		equal(t, errors.Is(err, want), true)
		equal(t, count(), 0)
	}
}
