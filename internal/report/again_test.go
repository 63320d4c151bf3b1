package report_test

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/importer/spec"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/workflow"
)

func inBothFormats(t *testing.T, test func(*testing.T, workflow.ResultsOptions)) {
	for _, format := range []workflow.Format{workflow.CSV, workflow.XLSX} {
		t.Run(string(format), func(t *testing.T) { test(t, workflow.ResultsOptions{Format: format}) })
	}
}

// fromYAML returns an importer with those settings, whose step refuses the name "bad".
func fromYAML(t *testing.T, settings string) *importer.Importer {
	t.Helper()
	t.Chdir(t.TempDir())
	imp, err := spec.Parse("stock.yaml", []byte("name: stock\ndatabase: sqlite:stock.db\n"+settings+`
setup: CREATE TABLE IF NOT EXISTS log (name TEXT CHECK (name <> 'bad'))
workflow:
  - {sql: "INSERT INTO log VALUES (:name)", undo: "DELETE FROM log WHERE name = :name"}
`))
	must(t, err)
	t.Cleanup(func() {
		for _, db := range plan.Of(imp).Databases {
			db.Close()
		}
	})
	return imp
}

// states returns the rows' states, each by its first three letters.
func states(rows []workflow.Row) string {
	var all []string
	for _, row := range rows {
		all = append(all, string(row.State[:3]))
	}
	return strings.Join(all, " ")
}

func checked(t *testing.T, imp *importer.Importer, file string, read workflow.ReadOptions) []workflow.Row {
	t.Helper()
	return collect(t, check(t, imp, file, workflow.CheckOptions{Read: read}).Results(workflow.RowsOptions{}))
}

func values(rows []workflow.Row) (all []string) {
	for _, row := range rows {
		text, _ := json.Marshal(row.Values)
		all = append(all, string(text))
	}
	return all
}

func TestRowsThatSucceededAreNotAppliedAgain(t *testing.T) {
	c := stock()
	c.Columns = append(c.Columns, importer.Column{Name: "part", References: "sku"})
	imp := compile(t, c)
	u := run(t, imp, "sku;name;price;part\nA;Bolt;1,5\nB;Nut;2\nC;Kit;x;A\n", workflow.ReadOptions{})
	inBothFormats(t, func(t *testing.T, opts workflow.ResultsOptions) {
		results := u.results(opts)
		equal(t, states(checked(t, imp, results, workflow.ReadOptions{})), "exc exc fai")
		equal(t, states(checked(t, imp, results, workflow.ReadOptions{Again: true})), "val val fai")
	})

	corrected := strings.NewReplacer("Kit,x", "Kit,3", "Nut,2", "Nut,2.5").Replace(u.results(asCSV))
	second := run(t, imp, corrected, workflow.ReadOptions{})
	equal(t, states(second.rows(workflow.RowsOptions{})), "exc suc suc")
	equal(t, states(checked(t, imp, second.results(asCSV), workflow.ReadOptions{})), "exc exc exc")
	edited := strings.Replace(second.results(asCSV), "Bolt", "Screw", 1)
	equal(t, states(checked(t, imp, edited, workflow.ReadOptions{})), "val exc exc")
}

var asCSV = workflow.ResultsOptions{Format: workflow.CSV}

func TestAnEditedGroupIsAppliedWhole(t *testing.T) {
	imp := compile(t, config{GroupBy: "order", Columns: []importer.Column{{Name: "order"}, {Name: "item"}}})
	results := run(t, imp, "order,item\n1,bolt\n2,nut\n1,pin\n", workflow.ReadOptions{}).results(asCSV)
	equal(t, states(checked(t, imp, strings.Replace(results, "pin", "peg", 1), workflow.ReadOptions{})), "val exc val")
	withoutLast, _, _ := strings.Cut(results, "1,pin")
	equal(t, states(checked(t, imp, withoutLast, workflow.ReadOptions{})), "val exc")
}

func TestRevertedRowsAreAppliedAgainUnlessTheirUndoFailed(t *testing.T) {
	c := stock()
	c.Workflow = []importer.Step[struct{}]{{
		Name: "build",
		Run:  func(context.Context, *row) error { return nil },
		Undo: func(_ context.Context, r *row) error {
			return map[string]error{"B": importer.Reject("in use")}[r.Text("sku")]
		},
	}}
	imp := compile(t, c)
	u := run(t, imp, "sku\nA\nB\n", workflow.ReadOptions{})
	_, err := u.client.Revert(t.Context(), u.ID, workflow.RevertOptions{})
	must(t, err)
	_, err = u.client.Work(t.Context(), imp, u.ID, workflow.WorkOptions{})
	must(t, err)
	equal(t, states(checked(t, imp, u.results(asCSV), workflow.ReadOptions{})), "val exc")
}

const cleaning = `
exclude: name == "draft"
columns:
  - {name: name, case: lower, map: {Tack: Pin, Pin: Peg}}
  - {name: count, type: integer, blank: [N/A]}
  - {name: price, type: decimal, value: "price * 2"}
  - {name: gross, type: decimal, value: "price + 1"}
  - {name: stock, type: list, of: decimal, headers: 'Stock: (?P<depot>.+)'}
unknown_columns: {into: extra}
`

func TestResultsOfACleanedSheetGiveTheSameValues(t *testing.T) {
	imp := fromYAML(t, cleaning)
	read := workflow.ReadOptions{Decimal: "comma"}
	u := run(t, imp, "Name;Count;Price;Stock: North;Stock: South;Colour\n"+
		"TACK;4;1,125;1,234;;red\nDraft;3;2;;;\nNut;N/A;3,5;2;3;\nHook;5;4;;;\nTotal;12;10,625;;;\n", read)
	first := u.rows(workflow.RowsOptions{})
	equal(t, states(first), "suc exc suc suc exc")
	equal(t, numbers(u.rows(workflow.RowsOptions{After: 3, States: []workflow.RowState{workflow.RowExcluded}})), []int{6})
	history, err := u.client.History(t.Context(), u.ID, 3)
	must(t, err)
	equal(t, history.Events[0].Outcome+" "+history.Problems[0].Code, "excluded excluded_by_condition")

	isExcluded := func(row workflow.Row) bool { return row.State == workflow.RowExcluded }
	inBothFormats(t, func(t *testing.T, opts workflow.ResultsOptions) {
		equal(t, states(checked(t, imp, u.results(opts), workflow.ReadOptions{})), "exc exc exc exc exc")
		second := checked(t, imp, u.results(opts), workflow.ReadOptions{Again: true})
		equal(t, states(second), "val exc val val exc")
		equal(t, values(slices.DeleteFunc(second, isExcluded)), values(slices.DeleteFunc(slices.Clone(first), isExcluded)))
	})
}

func TestFailedRowsKeepTheirOccurrence(t *testing.T) {
	imp := fromYAML(t, "key: [amount]\nrepeats: number\ncolumns: [name, {name: amount, type: decimal}]")
	u := run(t, imp, "name,amount\ncoffee,3\nbad,3\n", workflow.ReadOptions{})
	inBothFormats(t, func(t *testing.T, opts workflow.ResultsOptions) {
		opts.Failed = true
		want := []string{`{"amount":"3","name":"bad","occurrence":2}`}
		second := run(t, imp, u.results(opts), workflow.ReadOptions{Again: true})
		equal(t, values(second.rows(workflow.RowsOptions{})), want)
		equal(t, values(checked(t, imp, second.results(opts), workflow.ReadOptions{})), want)
	})
}

func TestTemplatesAndExportsKeepAWideSheetWide(t *testing.T) {
	imp := fromYAML(t, `
unknown_columns: {into: extra}
columns:
  - name
  - {name: label, value: 'name + "!"'}
  - {name: stock, type: list, of: decimal, headers: 'Stock: (?P<depot>.+)'}
  - {name: attrs, type: list, headers: 'Attribute (?P<n>\d+) (?P<field>name|value)'}
export: |
  SELECT 'Bolt' AS name, '[{"depot":"North","value":1.234}]' AS stock, '[]' AS attrs, '{"Colour":"=red"}' AS extra
  UNION ALL SELECT 'Nut', '[{"depot":"South","value":2}]', '[{"name":"Size","value":"M8"}]', NULL`)
	must(t, os.WriteFile("stock.db", nil, 0o600))
	var file bytes.Buffer
	must(t, workflow.WriteTemplate(&file, imp, workflow.CSV))
	equal(t, file.String(), "\ufeffname,Stock: DEPOT,Attribute 1 name,Attribute 1 value\r\n")
	inBothFormats(t, func(t *testing.T, opts workflow.ResultsOptions) {
		file.Reset()
		must(t, workflow.Export(t.Context(), &file, imp, workflow.ExportOptions{Format: opts.Format}))
		equal(t, values(checked(t, imp, file.String(), workflow.ReadOptions{})), []string{
			`{"attrs":null,"extra":{"Colour":"=red"},"label":"Bolt!","name":"Bolt","stock":[{"depot":"North","value":"1.234"}]}`,
			`{"attrs":[{"n":"1","name":"Size","value":"M8"}],"extra":null,"label":"Nut!","name":"Nut",` +
				`"stock":[{"depot":"South","value":"2"}]}`,
		})
	})
}
