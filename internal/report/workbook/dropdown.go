package workbook

import (
	"fmt"

	"github.com/xuri/excelize/v2"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/record"
)

// choicesSheet is hidden, and has a column for each drop-down. Written into the
// drop-down itself, a list could hold no comma and only 255 characters.
const choicesSheet = "Choices"

// A dropDown is what one column of a template offers.
type dropDown struct {
	column  int
	choices []cell
	strict  bool // nothing else may be typed
}

func dropDowns(columns []templateColumn) (all []dropDown) {
	for i, column := range columns {
		c := column.of
		if spreads(c) {
			continue
		}
		allowed := c.Allowed
		if c.Type == record.Boolean && allowed == nil {
			allowed = []string{"true", "false"}
		}
		d := dropDown{column: i, strict: c.Type != record.List && c.Type != record.Boolean}
		for _, value := range allowed {
			d.choices = append(d.choices, valueCell(c.Type, c.Separator, value))
		}
		if d.choices != nil {
			all = append(all, d)
		}
	}
	return all
}

func (t *sheetTable) addDropDowns(all []dropDown) {
	for i, d := range all {
		v := excelize.NewDataValidation(true)
		v.SetSqref(t.below(d.column, d.column))
		v.SetSqrefDropList(fmt.Sprintf("%s!$%s$1:$%[2]s$%d", choicesSheet, sheet.ColumnName(i), len(d.choices)))
		if d.strict {
			v.SetError(excelize.DataValidationErrorStyleStop, "Not an allowed value", "Choose a value from the list.")
		}
		t.check(t.file.AddDataValidation(t.name, v))
	}
}

func writeChoices(x *xlsxWriter, all []dropDown) error {
	if len(all) == 0 {
		return nil
	}
	ws, err := x.addWorksheet(choicesSheet, true)
	if err != nil {
		return err
	}
	x.check(x.file.SetSheetVisible(choicesSheet, false))
	longest := 0
	for _, d := range all {
		longest = max(longest, len(d.choices))
	}
	for row := range longest {
		for _, d := range all {
			if row < len(d.choices) {
				ws.put(d.choices[row], cellFormat{})
			} else {
				ws.skip()
			}
		}
		ws.endRow(0)
	}
	return ws.end()
}
