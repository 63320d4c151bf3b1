package workbook

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/intake"
)

func TestTemplate(t *testing.T) {
	c := products()
	c.Introduction = "One row for each product."
	c.Key = []string{"sku"}
	c.Columns[1].Max = "80"
	c.Columns[2].Min = "20"
	c.Columns[2].Max = "99"
	c.Columns[3].Default = "0"
	c.Columns[7].References = "sku"
	x := open(t, template(t, XLSX, compile(t, c)))

	equal(t, shown(t, x, dataSheet),
		[]string{"One row for each product.", "SKU *|Name|Price|Stock|Active|Since|Seen|Parts"})
	panes, err := x.GetPanes(dataSheet)
	must(t, err)
	equal(t, panes.Freeze && panes.YSplit == 2, true)
	comments, err := x.GetComments(dataSheet)
	must(t, err)
	equal(t, len(comments), 1)
	equal(t, comments[0].Cell+" "+comments[0].Text, "A2 As on the label.")
	for cell, format := range map[string]int{"A900": 49, "C900": 0, "D900": 1, "H900": 49} {
		equal(t, styleOf(t, x, dataSheet, cell).NumFmt, format)
	}
	equal(t, shown(t, x, guideSheet)[3:], []string{
		"Column|Required|Type|Description|Rules|Example",
		"SKU|yes|Text|As on the label.|No value may occur twice.\nThe header may also be Item no.|00123",
		"Name|no|Text||At most 80 characters.|Any text",
		"Price|no|Number||From 20 to 99.|20",
		"Stock|no|Whole number||The default is 0.|0",
		"Active|no|Yes or no|||yes",
		"Since|no|Date|||2026-03-25",
		"Seen|no|Date and time||Add an offset such as +01:00 unless the time is in UTC.|2026-03-25T14:30:00+01:00",
		"Parts|no|List||Put \"|\" between entries.\nEach entry names another record by its SKU.|00123",
	})
}

func TestALongIntroductionIsLeftToTheGuide(t *testing.T) {
	c := products()
	c.Introduction = strings.Repeat("A line.\n", 9) + "The end."
	x := open(t, template(t, XLSX, compile(t, c)))
	equal(t, shown(t, x, dataSheet)[0], `Please read the sheet "Guide" first.`)
	equal(t, shown(t, x, guideSheet)[1], c.Introduction)
}

func TestDropDowns(t *testing.T) {
	towns := []string{"=1+1", `Washington, "DC"`}
	for i := range 500 {
		towns = append(towns, fmt.Sprint("Town ", i))
	}
	x := open(t, template(t, XLSX, compile(t, config{Columns: []importer.Column{
		{Name: "note"}, {Name: "town", Allowed: towns}, {Name: "active", Type: importer.Boolean},
		{Name: "tags", Type: importer.List, Allowed: []string{"new", "sale", "007"}},
	}})))
	validations, err := x.GetDataValidations(dataSheet)
	must(t, err)
	var got []string
	for _, v := range validations {
		got = append(got, fmt.Sprint(v.Sqref, " ", v.Formula1, " ", v.ShowErrorMessage))
	}
	equal(t, got, []string{
		"B2:B1048576 Choices!$A$1:$A$502 true", "C2:C1048576 Choices!$B$1:$B$2 false", "D2:D1048576 Choices!$C$1:$C$3 false",
	})
	lists, err := x.GetCols(choicesSheet)
	must(t, err)
	equal(t, lists[0], towns)
	equal(t, lists[2][:3], []string{"new", "sale", "007"})
	visible, err := x.GetSheetVisible(choicesSheet)
	must(t, err)
	equal(t, visible, false)
}

func TestAFilledTemplateUploads(t *testing.T) {
	c := products()
	c.Introduction = "Name, SKU and Price, please."
	c.UnknownColumns = importer.RefuseUnknown
	p := compile(t, c)
	want := [][]string{{"007", "Bolt", "1.125", "3", "true", "2026-03-25", "", ""}}

	x := open(t, template(t, XLSX, p))
	must(t, x.SetSheetRow(dataSheet, "A3",
		&[]any{"007", "Bolt", 1.125, 3, "yes", time.Date(2026, 3, 25, 0, 0, 0, 0, time.UTC)}))
	for _, file := range [][]byte{saved(t, x), append(template(t, CSV, p), "007,Bolt,1.1250,3,yes,2026-03-25,,\r\n"...)} {
		u := read(t, p, file, intake.Options{})
		equal(t, u.values(), want)
		equal(t, strings.Join(u.warnings, ""), "")
	}
}

func TestTheGuideIsNeverTakenForTheData(t *testing.T) {
	p := compile(t, config{Introduction: "type", Columns: []importer.Column{{Name: "type"}, {Name: "description"}}})
	u := read(t, p, template(t, XLSX, p, []string{"a", "b"}), intake.Options{})
	equal(t, u.values(), [][]string{{"a", "b"}})
	equal(t, len(read(t, p, template(t, XLSX, p), intake.Options{}).rows), 0)
}

func TestALongExportKeepsItsOrder(t *testing.T) {
	p := compile(t, config{Columns: []importer.Column{{Name: "code"}}})
	var rows [][]string
	for i := range 2*sampleRows + 1 {
		rows = append(rows, []string{fmt.Sprint(i, ";x")})
	}
	inBothFormats(t, func(t *testing.T, f Format) {
		equal(t, read(t, p, template(t, f, p, rows...), intake.Options{}).values(), rows)
	})
}

func TestAnExportReadsBackAsItWasStored(t *testing.T) {
	p := compile(t, config{Columns: []importer.Column{{Name: "name"}, {Name: "tags", Type: importer.List}}})
	rows := [][]string{
		{`="007"`, "red, dark\x1fblue"}, {"8.71E+12", `"x"`}, {"#N/A", "#N/A"}, {"=1+1", "'=a"}, {"'Tis", "8.71E+12"},
	}
	inBothFormats(t, func(t *testing.T, f Format) {
		u := read(t, p, template(t, f, p, rows...), intake.Options{})
		equal(t, u.values(), rows)
		equal(t, u.again(t, p, f).values(), rows)
	})
}
