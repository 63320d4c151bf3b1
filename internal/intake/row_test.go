package intake

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/record"
)

func TestWorksheetCells(t *testing.T) {
	noon := time.Date(1925, 3, 25, 11, 30, 0, 0, time.UTC)
	for _, c := range []struct {
		typ  importer.Type
		cell any
		want string // a value, or after "!" a problem
	}{
		{importer.Text, formatted{6791, "00000"}, "06791"},
		{importer.Text, 8712345678901, "8712345678901"},
		{importer.Text, 17.0, "17"},
		{importer.Text, formatted{0.19, "0%"}, "19%"},
		{importer.Text, formatted{noon, "d.m.yy h:mm"}, "1925-03-25T11:30:00"},
		{importer.Text, "8.71E+12", `!"8.71E+12" has lost digits...`},
		{importer.Text, 1234567890123456789.0, "!...has lost digits..."},
		{importer.Text, "#N/A", `!"#N/A" is a spreadsheet error`},
		{importer.Text, formula("1+1"), "!holds a formula with no saved result..."},
		{importer.List, formatted{42, "0000"}, "0042"},
		{importer.Integer, formatted{6791, "00000"}, "6791"},
		{importer.Integer, " 17 ", "17"},
		{importer.Integer, 1.5, `!"1.5" is not a whole number`},
		{importer.Decimal, 133.80000000000001, "133.8"},
		{importer.Decimal, formatted{0.125, "0%"}, "0.125"},
		{importer.Decimal, 1.234, "1.234"},
		{importer.Decimal, true, `!"TRUE" is not a number`},
		{importer.Decimal, formatted{46000, "d-mmm"}, `!"2025-12-09" is a date, not a number...`},
		{importer.Boolean, false, "false"},
		{importer.Boolean, 1, "true"},
		{importer.Date, formatted{46085, "m/d/yy"}, "2026-03-04"},
		{importer.Date, 20260304, "2026-03-04"},
		{importer.Date, 46085, `!"46085" is a number, not a date...`},
		{importer.Date, formatted{60, "yyyy-mm-dd"}, "!holds a date that does not exist (serial 60)"},
		{importer.Date, formatted{0.5, "h:mm"}, `!"12:00:00" is not a date`},
		{importer.Datetime, formatted{46085.479166666, "d.m.yy h:mm"}, "2026-03-04T11:30:00Z"},
		{importer.Datetime, formatted{46085, "d.m.yy"}, "2026-03-04T00:00:00Z"},
	} {
		want := "2: a|" + c.want
		if problem, ok := strings.CutPrefix(c.want, "!"); ok {
			want = "2! column B (value): " + problem
		}
		readFile(t, single(c.typ), workbook(t, tab{name: "Data", rows: grid{{"id", "value"}, {"a", c.cell}}}), Options{}).
			gives(want)
	}
}

func TestTextCells(t *testing.T) {
	readFile(t, single(importer.Text), lines("id,value", "a, 007\u00a0", `b,"=""0042"""`, `c,12" pipe`, "d,1E5",
		"e,a\x00b"), Options{}).
		gives("2: a|007", "3: b|0042", `4: c|12" pipe`, "5: d|1E5", `6! column B (value): "a\x00b" contains a NUL character`)
}

func TestAllProblemsOfARowAreReported(t *testing.T) {
	c := config{Key: []string{"id"}, Columns: columns{
		{Name: "id"},
		{Name: "name", Required: true},
		{Name: "stock", Type: importer.Integer, Min: "0"},
		{Name: "size", Allowed: []string{"S", "M"}, Required: true, Default: "M"},
		{Name: "tags", Type: importer.List, Pattern: "[a-z]+"},
		{Name: "since", Type: importer.Date},
	}}
	r := readFile(t, c, lines("since;tags;size;stock;name;id", ";a, b,;s;;Bolt;1", "30.2.2026;a,B;XL;-1; ;1",
		";;;;Nut;2"), Options{}).gives(
		"2: 1|Bolt||S|a+b|",
		`3! column A (since): "30.2.2026" is not a date && column B (tags): "B" does not match the pattern [a-z]+ && `+
			`column C (size): "XL" is not one of S, M && column D (stock): "-1" is less than 0 && `+
			`column E (name): is required, but is blank && column F (id): "1" is already in row 2`,
		"4: 2|Nut||||")
	if stock := r.records[1].Rows[0].Values[2]; stock != "-1" {
		t.Errorf("a value that breaks a rule is kept as %q", stock)
	}
	for i, p := range r.records[1].Rows[0].Problems {
		if p.Cell != i || strings.Contains(p.Cause, `"`) {
			t.Errorf("problem %d is %+v", i, p)
		}
	}
}

func TestBlankRowsKeepTheNumbersTrue(t *testing.T) {
	readFile(t, products(), lines("SKU,Name", "", "A,\"two\nlines\"", " , ", "B"), Options{}).
		gives("3: A|two\nlines|", "5: B||").warns()
	file := workbook(t, tab{name: "Data", rows: grid{{}, {nil, "SKU"}, {nil, " "}, {formatted{nil, "0.0"}}, {nil, "A"}}})
	readFile(t, products(), file, Options{}).gives("5: A||").warns()
	readFile(t, products(), lines("SKU"), Options{}).gives().warns("there are no rows under the header")
}

func TestNotesBesideAWorksheet(t *testing.T) {
	file := workbook(t, tab{name: "Data", rows: grid{{"SKU"}, {"A", nil, "ask the supplier"}}})
	readFile(t, products(), file, Options{}).gives("2: A||").
		warns("ignoring values that have no header in column C (row 2)")
}

func TestAColumnIsReadOneWay(t *testing.T) {
	for _, c := range []struct {
		typ          importer.Type
		opts         Options
		values, want string // separated by spaces; after "!" a refusal
	}{
		{importer.Decimal, Options{}, "1.234 7 1.234,50", "1234 7 1234.5"},
		{importer.Decimal, Options{}, "1.234 7 0.5", "1.234 7 0.5"},
		{importer.Decimal, Options{}, "1,234 1,234.50", "1234 1234.5"},
		{importer.Decimal, Options{}, "7 1.234",
			`!row 3, column B (value): "1.234" is ambiguous...--decimal point or --decimal comma`},
		{importer.Decimal, Options{}, "1.5 1,5",
			`!row 3, column B (value): "1,5" is not written the same way as "1.5" in row 2...--decimal...`},
		{importer.Decimal, Options{Decimal: "point"}, "1.234 1,234", "1.234 1234"},
		{importer.Decimal, Options{Decimal: ","}, "1.234 1,234", "1234 1.234"},
		{importer.Integer, Options{}, "1.000", `!..."1.000" is ambiguous...`},
		{importer.Integer, Options{}, "1.000 2.000.000", "1000 2000000"},
		{importer.Date, Options{}, "03/04/2026 25/03/2026", "2026-04-03 2026-03-25"},
		{importer.Date, Options{}, "03/04/2026 2026-01-02 3/25/2026", "2026-03-04 2026-01-02 2026-03-25"},
		{importer.Date, Options{}, "03/03/2026", "2026-03-03"},
		{importer.Date, Options{}, "03/04/2026", `!..."03/04/2026" is ambiguous...--date-order dmy, mdy or ymd`},
		{importer.Date, Options{}, "25/03/2026 3/25/2026",
			`!row 3...is not written the same way as "25/03/2026" in row 2...`},
		{importer.Date, Options{DateOrder: "mdy"}, "03/04/2026", "2026-03-04"},
		{importer.Date, Options{DateOrder: "ymd"}, "03/04/05", "2003-04-05"},
	} {
		r := readFile(t, single(c.typ), "id;value\na;"+strings.ReplaceAll(c.values, " ", "\na;"), c.opts)
		if refusal, ok := strings.CutPrefix(c.want, "!"); ok {
			r.isRefused(refusal)
			continue
		}
		var want []string
		for i, value := range strings.Fields(c.want) {
			want = append(want, fmt.Sprintf("%d: a|%s", i+2, value))
		}
		r.gives(want...)
	}
}

func TestTheValueThatSettlesAColumnMayComeLast(t *testing.T) {
	c := config{Columns: columns{{Name: "price", Type: importer.Decimal}, {Name: "day", Type: importer.Date},
		{Name: "weight", Type: importer.Decimal}}}
	file := "price;day;weight\n" + strings.Repeat("1.234;1/2/2026;1.234\n", 3*record.PageSize) + "1,5;1/13/2026;1.5\n"
	r := readFile(t, c, file, Options{})
	must(t, r.err)
	if got := r.records[0].Rows[0].Values; !slices.Equal(got, []string{"1234", "2026-01-02", "1.234"}) {
		t.Errorf("the first row is %q", got)
	}
}

func TestAssumptionsAboutDatesAreStated(t *testing.T) {
	readFile(t, single(importer.Date), lines("id,value", "a,25.3.26", "b,26.3.1999 14:00"), Options{}).
		gives("2: a|2026-03-25", "3: b|1999-03-26").
		warns(`column B (value) takes dates; times of day...row 3...`)
}

func TestYearsOfTwoDigits(t *testing.T) {
	c, file := single(importer.Date), lines("id,value", "a,21.6.47", "b,30.9.52")
	readFile(t, c, file, Options{}).isRefused("column B (value): ...--century 1900")
	readFile(t, c, file, Options{Century: 1900}).gives("2: a|1947-06-21", "3: b|1952-09-30")
	c.Columns[1].Max = "2026-01-01"
	readFile(t, c, file, Options{}).gives("2: a|1947-06-21", "3: b|1952-09-30")
}

func TestUnavailableFromValidateEndsTheRead(t *testing.T) {
	c := products()
	c.Validate = func(*importer.Row[struct{}]) error { return importer.Unavailable(errors.New("no catalog"), 0) }
	r := readFile(t, c, lines("SKU", "A"), Options{})
	r.isRefused("row 2 could not be validated: no catalog")
	if !IsNoFaultOfFile(r.err) {
		t.Error("the file is blamed")
	}
}

func TestColumnsThatAreBlankInEveryRow(t *testing.T) {
	r := readFile(t, products(), lines(partsHeader, "A,,", "B,,1"), Options{})
	must(t, r.err)
	if !r.Layout.Columns[1].Blank || r.Layout.Columns[2].Blank {
		t.Errorf("the layout has %+v", r.Layout.Columns)
	}
}

func TestValidateHook(t *testing.T) {
	c := products()
	c.Validate = func(row *importer.Row[struct{}]) error {
		switch row.Text("name") {
		case "both":
			return errors.Join(importer.RejectColumn("price", "is too low for %s", row.Text("sku")), errors.New("is sold out"))
		case "crash":
			panic("oops")
		}
		return nil
	}
	r := readFile(t, c, lines("SKU,Name,Unit price", "A,both,1", "B,crash,1", "C,crash,x", "D,fine,1"), Options{}).gives(
		"2! column C (Unit price): is too low for A && is sold out",
		"3! the importer's validation crashed: ...oops",
		`4! column C (Unit price): "x" is not a number`,
		"5: D|fine|1")
	if p := r.records[0].Rows[0].Problems; p[0].Cell != 2 || p[1].Cell != -1 {
		t.Errorf("the problems are %+v", p)
	}
}
