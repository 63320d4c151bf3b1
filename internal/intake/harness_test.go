package intake

import (
	"context"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording"
)

type (
	config  = importer.Config[struct{}]
	columns = []importer.Column
)

// products is the importer of most tests.
func products() config {
	return config{Key: []string{"sku"}, Columns: columns{
		{Name: "sku", Title: "SKU", Aliases: []string{"Item no"}, Required: true},
		{Name: "name", Title: "Name"},
		{Name: "price", Title: "Unit price", Type: importer.Decimal},
	}}
}

// single has a column "value" of that type.
func single(typ importer.Type) config {
	return config{Columns: columns{{Name: "id"}, {Name: "value", Type: typ}}}
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func newImport(tb testing.TB, c config) *plan.Import {
	tb.Helper()
	c.Name = "test"
	c.Run = func(context.Context, *importer.Row[struct{}]) error { return nil }
	imp, err := importer.New(c)
	must(tb, err)
	return &plan.Import{Plan: plan.Of(imp)}
}

// A result is what became of a file.
type result struct {
	*Sheet
	t       *testing.T
	err     error
	records []record.Record
	left    []record.Row // the excluded rows
}

func readFile(t *testing.T, c config, content string, opts Options) result {
	t.Helper()
	return readFrom(t, c, strings.NewReader(content), opts)
}

func readFrom(t *testing.T, c config, file io.Reader, opts Options) result {
	t.Helper()
	return readAs(t, newImport(t, c), file, opts)
}

// readAs reads a file, and checks that its pages decode, agree with the counts, and have a code for every problem.
func readAs(t *testing.T, imp *plan.Import, file io.Reader, opts Options) result {
	t.Helper()
	r := result{t: t}
	r.Sheet, r.err = Read(t.Context(), imp, file, opts)
	if r.err != nil {
		if wording.FactsOf(r.err).Code == "" && !IsNoFaultOfFile(r.err) {
			t.Errorf("the error %q has no code", r.err)
		}
		return r
	}
	for n := range record.Pages(r.Excluded) {
		page, err := r.ExcludedPage(n)
		must(t, err)
		records, err := record.DecodePage(page, n, r.Layout, record.WithCells)
		must(t, err)
		for _, rec := range records {
			r.left = append(r.left, rec.Rows...)
		}
	}
	t.Cleanup(func() { must(t, r.Close()) })
	var invalid []Invalid
	rows := 0
	for n := range record.Pages(r.Records) {
		page, err := r.Page(n)
		must(t, err)
		records, err := record.DecodePage(page, n, r.Layout, record.WithCells)
		must(t, err)
		if direct, err := r.Decode(n, record.WithCells); err != nil || !reflect.DeepEqual(direct, records) {
			t.Fatalf("page %d differs from its stored form; error %v", n, err)
		}
		for _, rec := range records {
			rows += len(rec.Rows)
			if firstInvalid(rec.Rows) >= 0 {
				invalid = append(invalid, Invalid{rec.Index, len(rec.Rows)})
				wantCodes(t, rec.Rows)
			}
		}
		r.records = append(r.records, records...)
	}
	if rows != r.Rows || len(r.records) != r.Records || !slices.Equal(invalid, r.Invalid) {
		t.Fatalf("the pages have %d rows in %d records, invalid %v; the sheet says %d, %d, %v",
			rows, len(r.records), invalid, r.Rows, r.Records, r.Invalid)
	}
	return r
}

func wantCodes(t *testing.T, rows []record.Row) {
	t.Helper()
	for _, row := range rows {
		if slices.ContainsFunc(row.Problems, func(p record.Problem) bool { return p.Facts.Code == "" }) {
			t.Errorf("a problem of row %d has no code: %+v", row.Number, row.Problems)
		}
	}
}

var separators = strings.NewReplacer(record.ElementSeparator, "+", record.FieldSeparator, "=")

// spellRow gives "2: A-1|Bolt|0.5" for a valid row, and "3! problem && problem" for another.
func spellRow(row record.Row) string {
	if len(row.Problems) == 0 {
		return fmt.Sprintf("%d: %s", row.Number, separators.Replace(strings.Join(row.Values, "|")))
	}
	var messages []string
	for _, p := range row.Problems {
		messages = append(messages, p.Message)
	}
	return fmt.Sprintf("%d! %s", row.Number, strings.Join(messages, " && "))
}

// gives checks the records, whose rows are joined by " // ".
func (r result) gives(want ...string) result {
	r.t.Helper()
	must(r.t, r.err)
	var got []string
	for _, rec := range r.records {
		var rows []string
		for _, row := range rec.Rows {
			rows = append(rows, spellRow(row))
		}
		got = append(got, strings.Join(rows, " // "))
	}
	if !slices.EqualFunc(got, want, matches) {
		r.t.Errorf("got\n\t%s\nwant\n\t%s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
	return r
}

// excludes checks all the excluded rows.
func (r result) excludes(want ...string) result {
	r.t.Helper()
	must(r.t, r.err)
	var got []string
	for _, row := range r.left {
		got = append(got, spellRow(row))
	}
	if !slices.EqualFunc(got, want, matches) || len(got) != r.Excluded {
		r.t.Errorf("%d rows are excluded: %q, want %q", r.Excluded, got, want)
	}
	return r
}

// warns checks all the warnings.
func (r result) warns(want ...string) {
	r.t.Helper()
	must(r.t, r.err)
	if !slices.EqualFunc(r.Warnings, want, matches) {
		r.t.Errorf("the warnings are %q, want %q", r.Warnings, want)
	}
}

func (r result) isRefused(want string) {
	r.t.Helper()
	if r.err == nil || !matches(r.err.Error(), want) {
		r.t.Errorf("the error is\n\t%v\nwant\n\t%s", r.err, want)
	}
}

// matches lets "..." in a pattern stand for any text. It has options as flags, which are shorter.
func matches(text, pattern string) bool {
	return matchesFrom(wording.Respell(text, func(name, value string) string {
		return strings.TrimSpace("--" + strings.ReplaceAll(name, "_", "-") + " " + value)
	}), pattern)
}

func matchesFrom(text, pattern string) bool {
	first, rest, open := strings.Cut(pattern, "...")
	text, ok := strings.CutPrefix(text, first)
	if !ok || !open {
		return ok && text == ""
	}
	for i := range len(text) + 1 {
		if matchesFrom(text[i:], rest) {
			return true
		}
	}
	return false
}

func lines(all ...string) string { return strings.Join(all, "\n") + "\n" }

type (
	// A tab is a worksheet. Its cells are what excelize takes, or a formatted or a formula.
	tab struct {
		name       string
		rows       grid
		merged     []string
		hidden     bool
		hiddenRows []int
	}
	grid      [][]any
	formatted struct {
		value  any
		format string
	}
	formula string
	struck  struct{ value any }
	linked  struct{ text, target string }
)

func workbook(t *testing.T, tabs ...tab) string {
	t.Helper()
	f := excelize.NewFile()
	for _, tab := range tabs {
		_, err := f.NewSheet(tab.name)
		must(t, err)
		for r, row := range tab.rows {
			for c, value := range row {
				cell, _ := excelize.CoordinatesToCellName(c+1, r+1)
				setCell(t, f, tab.name, cell, value)
			}
		}
		for _, row := range tab.hiddenRows {
			must(t, f.SetRowVisible(tab.name, row, false))
		}
		for _, area := range tab.merged {
			from, to, _ := strings.Cut(area, ":")
			must(t, f.MergeCell(tab.name, from, to))
		}
	}
	must(t, f.DeleteSheet("Sheet1"))
	f.SetActiveSheet(slices.IndexFunc(tabs, func(t tab) bool { return !t.hidden }))
	for _, tab := range tabs {
		must(t, f.SetSheetVisible(tab.name, !tab.hidden))
	}
	content, err := f.WriteToBuffer()
	must(t, err)
	return content.String()
}

func setCell(t *testing.T, f *excelize.File, name, cell string, value any) {
	t.Helper()
	switch v := value.(type) {
	case formatted:
		setCell(t, f, name, cell, v.value)
		style, err := f.NewStyle(&excelize.Style{CustomNumFmt: &v.format})
		must(t, err)
		must(t, f.SetCellStyle(name, cell, cell, style))
	case struck:
		setCell(t, f, name, cell, v.value)
		style, err := f.NewStyle(&excelize.Style{Font: &excelize.Font{Strike: true}})
		must(t, err)
		must(t, f.SetCellStyle(name, cell, cell, style))
	case linked:
		setCell(t, f, name, cell, v.text)
		must(t, f.SetCellHyperLink(name, cell, v.target, "External"))
	case formula:
		must(t, f.SetCellFormula(name, cell, string(v)))
	default:
		must(t, f.SetCellValue(name, cell, v))
	}
}
