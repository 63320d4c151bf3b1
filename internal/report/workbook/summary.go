package workbook

import (
	"fmt"

	"github.com/rowstep/rowstep/internal/intake/sheet"
)

const summaryWidth, countWidth = 68, 38

// writeSummary adds the sheet that describes the import. Of its rows, listed are in the file.
func writeSummary(x *xlsxWriter, s Summary, listed int) error {
	ws, err := x.addWorksheet(sheet.SummarySheet, false)
	if err != nil {
		return err
	}
	ws.widths = []float64{summaryWidth, countWidth}
	pair := func(label, value cell) {
		ws.put(label, cellFormat{ruled: true, wraps: true})
		ws.put(value, cellFormat{ruled: true, wraps: true, right: true})
		ws.endRow(0)
	}
	heading := func(text string) {
		ws.endRow(0)
		ws.put(cell{text: text, role: strongHeader}, cellFormat{})
		ws.put(cell{text: "Rows", role: strongHeader}, cellFormat{right: true})
		ws.endRow(21)
	}

	ws.paragraph(cell{text: s.title(), role: title}, 2, summaryWidth)
	ws.paragraph(cell{text: s.advice(), role: muted}, 2, summaryWidth+countWidth)
	for _, fact := range [][2]string{{"File", s.File}, {"Importer", s.Importer}, {"Import", s.ID}, {"State", s.State}} {
		if fact[1] != "" {
			pair(cell{text: fact[0]}, remark(fact[1]))
		}
	}

	heading("Outcome")
	total := 0
	for _, count := range s.Counts {
		pair(stateCell(count.Label), countCell(count.N))
		total += count.N
	}
	pair(cell{text: "in all"}, countCell(total))
	if listed != total {
		pair(cell{text: "in this workbook"}, countCell(listed))
	}
	if len(s.Causes) > 0 {
		heading("Why rows did not succeed")
	}
	for _, cause := range s.Causes {
		pair(remark(cause.Label), countCell(cause.N))
	}
	return ws.end()
}

func (s Summary) title() string {
	switch {
	case s.ID == "":
		return "Results of the check"
	case s.DryRun:
		return "Results of the dry run"
	default:
		return "Results of the import"
	}
}

func (s Summary) advice() string {
	advice := fmt.Sprintf("The sheet %q has your rows, with the outcome of each to its right.", resultsSheet)
	if s.ID == "" || s.DryRun {
		advice = "Nothing has been changed. " + advice
	}
	if len(s.Causes) > 0 {
		advice += " Correct the red cells and what the messages name, then upload this file as it is: " +
			"the grey columns and this sheet are ignored."
	}
	return advice
}
