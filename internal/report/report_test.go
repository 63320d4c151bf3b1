package report_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"iter"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/report"
	"github.com/rowstep/rowstep/workflow"
	"github.com/rowstep/rowstep/workflow/embedded"
)

type (
	config = importer.Config[struct{}]
	row    = importer.Row[struct{}]
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %.1500s\nwant %.1500s", fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

func compile(t testing.TB, c config) *importer.Importer {
	t.Helper()
	c.Name = "stock"
	if c.Run == nil && c.Workflow == nil {
		c.Run = func(context.Context, *row) error { return nil }
	}
	imp, err := importer.New(c)
	must(t, err)
	return imp
}

// An upload is a finished import.
type upload struct {
	*workflow.Status
	t      testing.TB
	client *workflow.Client
}

func run(t testing.TB, imp *importer.Importer, file string, read workflow.ReadOptions) upload {
	t.Helper()
	store, err := embedded.Open()
	must(t, err)
	t.Cleanup(func() { store.Close() })
	client := workflow.NewClient(store.Client(), workflow.ClientOptions{Logger: slog.New(slog.DiscardHandler)})
	opts := workflow.RunOptions{SubmitOptions: workflow.SubmitOptions{Read: read}}
	status, err := client.Run(t.Context(), imp, strings.NewReader(file), opts)
	must(t, err)
	return upload{status, t, client}
}

func (u upload) rows(opts workflow.RowsOptions) []workflow.Row {
	return collect(u.t, u.client.Rows(u.t.Context(), u.ID, opts))
}

func (u upload) results(opts workflow.ResultsOptions) string {
	var file bytes.Buffer
	must(u.t, u.client.WriteResults(u.t.Context(), u.ID, &file, opts))
	return file.String()
}

func check(t testing.TB, imp *importer.Importer, file string, opts workflow.CheckOptions) *workflow.Report {
	t.Helper()
	r, err := workflow.Check(t.Context(), imp, strings.NewReader(file), opts)
	must(t, err)
	t.Cleanup(func() { r.Close() })
	return r
}

func collect(t testing.TB, rows iter.Seq2[workflow.Row, error]) (all []workflow.Row) {
	t.Helper()
	for row, err := range rows {
		must(t, err)
		all = append(all, row)
	}
	return all
}

func numbers(rows []workflow.Row) (all []int) {
	for _, row := range rows {
		all = append(all, row.Number)
	}
	return all
}

func stock() config {
	return config{Key: []string{"sku"}, Columns: []importer.Column{
		{Name: "sku"}, {Name: "name"}, {Name: "price", Type: importer.Decimal},
	}}
}

func TestScatteredGroupsComeInSheetOrder(t *testing.T) {
	const groups, rows = 1500, 4500
	file := []byte("order,item\n")
	var want []int
	for i := range rows {
		file = fmt.Appendf(file, "O%d,x%d\n", i*7%groups, i)
		want = append(want, i+2)
	}
	imp := compile(t, config{GroupBy: "order", Columns: []importer.Column{{Name: "order"}, {Name: "item"}}})
	r := check(t, imp, string(file), workflow.CheckOptions{})
	for _, budget := range []int{1 << 30, 100_000} {
		report.SetBacklogBytes(t, budget)
		equal(t, numbers(collect(t, r.Results(workflow.RowsOptions{}))), want)
		equal(t, numbers(collect(t, r.Results(workflow.RowsOptions{After: 3000}))), want[2999:])
	}
}

func TestSearch(t *testing.T) {
	file := "sku;name;price;note\nA-1;Gro\u0308\u00dfe\u00a0M;12,50;\nB-2;ΟΔΟΣ;1;ask Kim\nC-3;Bolt;x;\n"
	u := run(t, compile(t, stock()), file, workflow.ReadOptions{})
	for query, want := range map[string][]int{
		"a-1": {2}, "GRÖßE m": {2}, "12,50": {2}, "12.5": {2}, "οδος": {3}, " KIM ": {3}, "x": {4}, "-": {2, 3, 4}, "1g": nil,
	} {
		if got := numbers(u.rows(workflow.RowsOptions{Query: query})); !slices.Equal(got, want) {
			t.Errorf("%q is found in the rows %v, want %v", query, got, want)
		}
	}
	failed := []workflow.RowState{workflow.RowFailed}
	equal(t, numbers(u.rows(workflow.RowsOptions{Query: "-", States: failed})), []int{4})
}

func TestWarningsAreShownAndFiltered(t *testing.T) {
	c := stock()
	c.Run = func(_ context.Context, r *row) error {
		if r.Text("sku") != "A" {
			r.Warn("the price fell by %d%%", 90)
		}
		if r.Text("sku") == "C" {
			return importer.Reject("no")
		}
		return nil
	}
	u := run(t, compile(t, c), "sku\nA\nB\nC\n", workflow.ReadOptions{})
	warned := u.rows(workflow.RowsOptions{Warned: true})
	equal(t, numbers(warned), []int{3})
	equal(t, warned[0].State, workflow.RowSucceeded)
	equal(t, warned[0].Warnings, []string{"the price fell by 90%"})
	for format, want := range map[workflow.Format]string{
		workflow.CSV: "B,succeeded,warning: the price fell by 90%,", workflow.JSONL: `"warnings":["the price fell by 90%"]`,
	} {
		if file := u.results(workflow.ResultsOptions{Format: format}); !strings.Contains(file, want) {
			t.Errorf("no %s in\n%s", want, file)
		}
	}
}

func TestFailuresCountEveryRow(t *testing.T) {
	c := stock()
	c.Run = func(_ context.Context, r *row) error { return importer.Reject("%s is not sold", r.Text("sku")) }
	file := []byte("sku,price\n")
	for i := range 3000 {
		file = fmt.Appendf(file, "P%d,%s\n", i, []string{"1", "2", "x"}[i%3])
	}
	u := run(t, compile(t, c), string(file), workflow.ReadOptions{})
	groups, err := u.client.Failures(t.Context(), u.ID)
	must(t, err)
	var got []string
	for _, g := range groups {
		got = append(got, fmt.Sprint(g.Rows, " ", g.Cause, " ", numbers(g.Examples)))
	}
	equal(t, got, []string{"2000 … is not sold [2 3 5]", "1000 price is not a number [4 7 10]"})
}

func TestGeneralize(t *testing.T) {
	for message, want := range map[string]string{
		`no "Bevrages" in row 14`:     "no … in row …",
		"BOLT-8: status 502\nstack":   "…: status 502",
		`Größe_2 is 12" long, 123456`: `… is …" long, …`,
	} {
		equal(t, report.Generalize(message), want)
	}
}

func BenchmarkLargeImport(b *testing.B) {
	c := stock()
	c.Run = func(_ context.Context, r *row) error {
		if r.Number()%4 == 0 {
			return importer.Reject("the product %s is not sold in this shop", r.Text("sku"))
		}
		return nil
	}
	file := []byte("sku,name,price,d,e,f,g,h,i,j\n")
	for i := range 200_000 {
		price := []string{"1.5", "x", "2", "3"}[i%4]
		file = fmt.Appendf(file, "P%d,Hinge number %[1]d,%s,Größe M,e%[1]d,Some words,12,2026-03-25,i,j\n", i, price)
	}
	u := run(b, compile(b, c), string(file), workflow.ReadOptions{})
	for name, work := range map[string]func(){
		"search":   func() { equal(b, len(u.rows(workflow.RowsOptions{Query: "p199999"})), 1) },
		"failures": func() { _, _ = u.client.Failures(b.Context(), u.ID) },
		"first page": func() {
			failed := workflow.RowsOptions{States: []workflow.RowState{"failed"}}
			for row, err := range u.client.Rows(b.Context(), u.ID, failed) {
				if err != nil {
					b.Fatal(err)
				}
				if row.Number > 200 {
					break
				}
			}
		},
		"xlsx": func() { must(b, u.client.WriteResults(b.Context(), u.ID, io.Discard, workflow.ResultsOptions{})) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				work()
			}
		})
	}
}

func TestCheckCountsAsTheImportWill(t *testing.T) {
	imp := compile(t, config{Key: []string{"sku"}, Columns: []importer.Column{
		{Name: "sku"}, {Name: "price", Type: importer.Decimal}, {Name: "parts", Type: importer.List, References: "sku"},
	}})
	file := "sku,price,parts\nSET,1,KIT\nKIT,2,BOLT\nBOLT,x,\nNUT,4,\nPACK,9,NUT\n"
	r := check(t, imp, file, workflow.CheckOptions{MaxErrors: "2"})
	u := run(t, imp, file, workflow.ReadOptions{})
	equal(t, []int{r.Valid, r.Failed, r.Blocked}, []int{2, 1, 2})
	equal(t, []int{u.Succeeded, u.Failed, u.Blocked}, []int{2, 1, 2})
	stopped := workflow.RowsOptions{States: []workflow.RowState{workflow.RowFailed, workflow.RowBlocked}}
	equal(t, collect(t, r.Results(stopped)), u.rows(stopped))
	if !strings.HasPrefix(r.Reason, "3 of 5 rows") {
		t.Errorf("past the limit, the reason is %q", r.Reason)
	}
	equal(t, check(t, imp, file, workflow.CheckOptions{MaxErrors: "3"}).Reason, "")
}
