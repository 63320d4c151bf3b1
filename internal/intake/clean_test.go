package intake

import (
	"errors"
	"strings"
	"testing"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/record"
)

func TestCleaning(t *testing.T) {
	c := config{Key: []string{"sku"}, Columns: columns{
		{Name: "sku", Case: importer.Upper},
		{Name: "price", Type: importer.Decimal, Blank: []string{"N/A", "-"}, Map: pairs{"free": "0"}, Default: "10"},
		{Name: "country", Map: pairs{"Deutschland": "de"}, Case: importer.Upper, Allowed: []string{"DE", "FR"}},
		{Name: "tags", Type: importer.List, Blank: []string{"none"}, Map: pairs{"rot": "red"}},
		{Name: "gross", Type: importer.Decimal, Value: "round(price * 1.19, 2)", Max: "100"},
	}}
	r := readFile(t, c, lines("sku;price;country;tags",
		"a-1;2,50;DEUTSCHLAND;Rot, none, blue", "b-2;n/a;fr;None", "c-3;Free;;", "A-1;1;;", "d-4;x;;",
		"e-5;90;;"), Options{}).
		gives("2: A-1|2.5|DE|red+blue|2.98", "3: B-2||FR||11.9", "4: C-3|0|||0", `5! ..."A-1" is already in row 2`,
			`6! column B (price): "x" is not a number`, `7! gross: "107.1" is more than 100`)
	if cells := strings.Join(r.records[0].Rows[0].Cells, ";"); cells != "a-1;2.5;DEUTSCHLAND;Rot, none, blue" {
		t.Errorf("the cells kept for the results are %s", cells)
	}
}

func TestFormulas(t *testing.T) {
	for source, want := range map[string]string{
		`name + "-" + qty`:                   "Big Bolt-3",
		`qty > 2 ? "many" : name`:            "many",
		`replace(lower(name), " ", "_")`:     "big_bolt",
		`split(name, " ")[-1]`:               "Bolt",
		`trim(name, "Bt")`:                   "ig Bol",
		`round(qty / 2)`:                     "2",
		`note ?? name`:                       "Big Bolt",
		`name + note`:                        "Big Bolt",
		`qty + 1`:                            "4",
		`round(qty / (qty - 3))`:             "!",
		`has("note") ? upper(name) : "none"`: "BIG BOLT",
	} {
		c := config{Columns: columns{{Name: "name"}, {Name: "qty", Type: importer.Integer}, {Name: "note"},
			{Name: "out", Value: source}}}
		r := readFile(t, c, lines("name,qty,note", "Big Bolt,3,"), Options{})
		if want == "!" {
			r.gives("2! out: cannot work out ...: division by zero")
		} else {
			r.gives("2: Big Bolt|3||" + want)
		}
	}
}

func TestAFormulaIsAbsentWithItsInputs(t *testing.T) {
	c := products()
	c.Columns = append(c.Columns, importer.Column{Name: "cents", Type: importer.Integer, Value: "price * 100"})
	r := readFile(t, c, lines("SKU,Name", "A,Bolt"), Options{})
	must(t, r.err)
	if r.Layout.Columns[3].Present {
		t.Error("a column is present whose input is not")
	}
	readFile(t, c, lines(partsHeader, "A,Bolt,0.5", "B,Nut,0.0005"), Options{Only: []string{"cents"}}).
		gives("2: A|||50", "3! cents: ...0.05 is not a whole number...")
}

func TestAFormulaOnItsOwnCellKeepsThatCell(t *testing.T) {
	c := products()
	c.Columns[2].Value = "price * 2"
	r := readFile(t, c, lines("SKU;Unit price", "A;1,5"), Options{}).gives("2: A||3")
	if cell := r.records[0].Rows[0].Cells[1]; cell != "1.5" || !r.Layout.Columns[2].Rewritten {
		t.Errorf("the cell is kept as %q in %+v", cell, r.Layout.Columns[2])
	}
}

func TestExclude(t *testing.T) {
	c := products()
	c.Exclude = []string{`name == "draft"`, `price == nil or sku endsWith "X"`}
	file := lines("SKU;Name;Unit price", "A;Bolt;1.5", ";draft;1,5", "A;draft;x", "B;Nut;", "C;Pin;x", "DX;Rod;x")
	readFile(t, c, file, Options{}).gives("2: A|Bolt|1.5", `6! ..."x" is not a number`).
		excludes(`3! excluded by the condition name == "draft"`, "4! ...", "5! ...price == nil...", "7! ...").warns()

	c.Exclude = c.Exclude[:1]
	readFile(t, c, lines(partsHeader, "A,draft,1", "B,Nut,2"), Options{Only: []string{"price"}}).gives("3: B||2")
}

func TestExcludedRowsOfGroupsAreInSheetOrder(t *testing.T) {
	c := orders()
	c.Exclude = []string{"qty == 0"}
	readFile(t, c, lines(orderHeader, ",,0", "A,Al,1", "B,Bo,0", "A,,0", "A,,2"), Options{}).
		gives("3: A|Al|1 // 6: A|Al|2").excludes("2! ...", "4! ...", "5! ...")
}

func TestNullWordsSuggestBlank(t *testing.T) {
	readFile(t, single(importer.Decimal), lines("id,value", "a,NULL", `b,\N`, "c,1"), Options{}).
		gives(`2! ..."NULL" is not a number; ...blank: ['NULL', '\N']`, "3! ...", "4: c|1")
}

func TestKeysThatLookAlikeAreOne(t *testing.T) {
	readFile(t, products(), lines("SKU", "E\u0301-1", "É-1", "M\u200b-2", "M-2", "J\u00a03", "J 3"), Options{}).
		gives("2: É-1||", "3! ...row 2", "4: M-2||", "5! ...row 4", "6: J 3||", "7! ...row 6")
}

func TestURLs(t *testing.T) {
	photo := linked{"Photo", "https://example.com/a.jpg"}
	file := workbook(t, tab{name: "Data", rows: grid{{"id", "value"}, {photo, photo}, {"b", "https://example.com/b"},
		{"c", "Photo"}}})
	readFile(t, single(importer.URL), file, Options{}).
		gives("2: Photo|https://example.com/a.jpg", "3: b|https://example.com/b", `4! ..."Photo" is not a URL...`)
}

func TestWhatASpreadsheetMadeOfATextFails(t *testing.T) {
	sizes := func(first any) string {
		return workbook(t, tab{name: "Data", rows: grid{{"id", "value"}, {"a", formatted{46085, "d-mmm"}}, {"b", first}}})
	}
	readFile(t, single(importer.Text), sizes("S-M"), Options{}).gives("2! ...is a date that a spreadsheet...", "3: b|S-M")
	readFile(t, single(importer.Text), sizes(nil), Options{}).gives("2: a|2026-03-04", "3: b|")

	shelves := grid{{"id", "value"}, {"a", formatted{101102, "#,##0"}}, {"b", 3.4}, {"c", 44}}
	readFile(t, single(importer.List), workbook(t, tab{name: "Data", rows: shelves}), Options{}).
		gives("2! ...may have made of a list...", "3! ...may have made of a list...", "4: c|44")
}

func TestProtectedTextsAndQuotedElementsReadBack(t *testing.T) {
	for _, text := range []string{`="007"`, "8.71E+12", "#N/A", "#DIV/0!", `="a""b"`, "plain"} {
		readFile(t, single(importer.Text), workbook(t,
			tab{name: "Data", rows: grid{{"id", "value"}, {"a", record.Protect(text)}}}), Options{}).
			gives("2: a|" + text)
	}
	list := record.JoinList(record.ListOf([]string{"red, dark", `"x"`, `12"`}), ",")
	readFile(t, single(importer.List), workbook(t, tab{name: "Data", rows: grid{{"id", "value"}, {"a", list}}}),
		Options{}).
		gives(`2: a|red, dark+"x"+12"`)
}

func TestConvert(t *testing.T) {
	c := single(importer.Integer)
	c.Columns[1].Convert = func(text string) (string, error) {
		if dozens, ok := strings.CutSuffix(text, " pcs"); ok {
			return dozens, nil
		}
		return "", errors.New("write pcs")
	}
	readFile(t, c, lines("id,value", "a,012 pcs", "b,3", "c,"), Options{}).
		gives("2: a|12", `3! column B (value): "3" is not valid; write pcs`, "4: c|")
}
