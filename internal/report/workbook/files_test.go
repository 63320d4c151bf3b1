package workbook

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/intake"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
)

type config = importer.Config[struct{}]

// failer is what testing.T and rapid.T have in common.
type failer interface {
	Helper()
	Context() context.Context
	Fatalf(format string, args ...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func equal[T any](t failer, got, want T) {
	t.Helper()
	if got, want := fmt.Sprintf("%#v", got), fmt.Sprintf("%#v", want); got != want {
		t.Fatalf("got  %.2000s\nwant %.2000s", got, want)
	}
}

func inBothFormats(t *testing.T, test func(*testing.T, Format)) {
	t.Helper()
	for _, f := range []Format{XLSX, CSV} {
		t.Run(string(f), func(t *testing.T) { test(t, f) })
	}
}

func compile(t failer, c config) *plan.Plan {
	t.Helper()
	c.Name = "products"
	c.Run = func(context.Context, *importer.Row[struct{}]) error { return nil }
	imp, err := importer.New(c)
	must(t, err)
	return plan.Of(imp)
}

// products has a column of each type.
func products() config {
	return config{Columns: []importer.Column{
		{Name: "sku", Title: "SKU", Aliases: []string{"Item no"}, Required: true, Hint: "As on the label.", Example: "00123"},
		{Name: "name", Title: "Name"},
		{Name: "price", Title: "Price", Type: importer.Decimal},
		{Name: "stock", Title: "Stock", Type: importer.Integer},
		{Name: "active", Title: "Active", Type: importer.Boolean},
		{Name: "since", Title: "Since", Type: importer.Date},
		{Name: "seen", Title: "Seen", Type: importer.Datetime},
		{Name: "parts", Title: "Parts", Type: importer.List, Separator: "|"},
	}}
}

// An upload is a file as the real reader finds it.
type upload struct {
	layout   *record.Layout
	rows     []record.Row
	warnings []string
}

func read(t failer, p *plan.Plan, file []byte, opts intake.Options) *upload {
	t.Helper()
	s, err := intake.Read(t.Context(), &plan.Import{Plan: p}, bytes.NewReader(file), opts)
	must(t, err)
	defer s.Close()
	u := &upload{layout: s.Layout, warnings: s.Warnings}
	for n := range record.Pages(s.Records) {
		page, err := s.Page(n)
		must(t, err)
		records, err := record.DecodePage(page, n, s.Layout, record.WithCells)
		must(t, err)
		for _, r := range records {
			u.rows = append(u.rows, r.Rows...)
		}
	}
	slices.SortFunc(u.rows, func(a, b record.Row) int { return a.Number - b.Number })
	return u
}

func (u *upload) values() (values [][]string) {
	for _, row := range u.rows {
		values = append(values, row.Values)
	}
	return values
}

// causes returns a string for each row: "" if it is valid.
func (u *upload) causes() []string {
	causes := make([]string, len(u.rows))
	for i, row := range u.rows {
		for _, p := range row.Problems {
			causes[i] += p.Cause + "."
		}
	}
	return causes
}

// checked returns the results that check would give.
func (u *upload) checked() (results []Result) {
	for i := range u.rows {
		r := Result{Row: &u.rows[i], State: "valid"}
		for _, p := range r.Row.Problems {
			r.State = "failed"
			r.Message += p.Message
		}
		results = append(results, r)
	}
	return results
}

func each(results []Result) iter.Seq2[Result, error] {
	return func(yield func(Result, error) bool) {
		for _, r := range results {
			if !yield(r, nil) {
				return
			}
		}
	}
}

func (u *upload) write(t failer, f Format, s Summary, results []Result) []byte {
	t.Helper()
	var buf bytes.Buffer
	must(t, WriteResults(t.Context(), &buf, f, u.layout, s, each(results)))
	return buf.Bytes()
}

// again writes the results and uploads them with no options.
func (u *upload) again(t failer, p *plan.Plan, f Format) *upload {
	t.Helper()
	return read(t, p, u.write(t, f, Summary{ID: "01K", Importer: p.Name, DryRun: true}, u.checked()), intake.Options{})
}

func emitting(rows ...[]string) func(func([]string) error) error {
	return func(emit func([]string) error) error {
		for _, row := range rows {
			if err := emit(row); err != nil {
				return err
			}
		}
		return nil
	}
}

func template(t failer, f Format, p *plan.Plan, rows ...[]string) []byte {
	t.Helper()
	var buf bytes.Buffer
	must(t, WriteTemplate(t.Context(), &buf, f, p, emitting(rows...)))
	return buf.Bytes()
}

func open(t failer, file []byte) *excelize.File {
	t.Helper()
	x, err := excelize.OpenReader(bytes.NewReader(file))
	must(t, err)
	return x
}

func saved(t failer, x *excelize.File) []byte {
	t.Helper()
	buf, err := x.WriteToBuffer()
	must(t, err)
	return buf.Bytes()
}

// shown returns a sheet's rows as a spreadsheet shows them, with | between cells.
func shown(t failer, x *excelize.File, name string) (lines []string) {
	t.Helper()
	rows, err := x.GetRows(name)
	must(t, err)
	for _, row := range rows {
		lines = append(lines, strings.Join(row, "|"))
	}
	return lines
}
