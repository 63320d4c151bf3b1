package workbook

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
)

const (
	dataSheet    = "Data"
	choicesSheet = "Choices"
)

// WriteTemplate writes a sheet for the importer: blank if rows is nil, or else
// with the values in canonical form that it emits. Rows that a workbook cannot
// hold give an error that wraps [sheet.ErrTooLarge].
func WriteTemplate(w io.Writer, f Format, p *plan.Plan, rows func(emit func(values []string) error) error) error {
	columns := make([]column, len(p.Columns))
	for i := range p.Columns {
		c := &p.Columns[i]
		if columns[i] = (column{header: c.Title, typ: c.Type, tint: header}); mustFill(c) {
			columns[i].header, columns[i].tint = c.Title+" *", strongHeader
		}
	}
	fill := func(t table) error {
		if rows == nil {
			return nil
		}
		return export(t, p, rows)
	}
	if f == CSV {
		return writeCSV(w, columns, fill)
	}
	return writeBook(w, p.Name, func(b *book) error {
		page, err := b.addPage(dataSheet, true)
		if err != nil {
			return err
		}
		g := &grid{page: page, columns: columns, minWidth: 16, banner: strings.TrimSpace(p.Introduction)}
		if err := g.fill(fill); err != nil {
			return err
		}
		g.addHints(p)
		lists := g.addDropDowns(p)
		b.check(g.end())
		b.check(writeGuide(b, p))
		return writeChoices(b, lists)
	})
}

func mustFill(c *plan.Column) bool { return c.Required && c.Default == "" }

func export(t table, p *plan.Plan, rows func(emit func(values []string) error) error) error {
	cells, n := make([]cell, len(p.Columns)), 0
	return rows(func(values []string) error {
		n++
		for i := range p.Columns {
			c := &p.Columns[i]
			if c.Type == record.List && strings.Contains(values[i], c.Separator) {
				return fmt.Errorf("exported row %d, %s: an element contains %q, so it would be imported as two; give the column another separator",
					n, c.Title, c.Separator)
			}
			cells[i] = valueCell(c.Type, c.Separator, values[i])
		}
		return t.add(cells)
	})
}

func (g *grid) addHints(p *plan.Plan) {
	const width, pixelsPerCharacter, pixelsPerLine = 42, 7, 20
	for i, c := range p.Columns {
		if c.Hint == "" {
			continue
		}
		g.check(g.file.AddComment(g.name, excelize.Comment{
			Cell: sheet.CellName(i, g.headerRow), Author: p.Name, Text: c.Hint,
			Width: width * pixelsPerCharacter, Height: uint(lines(c.Hint, width)+1) * pixelsPerLine,
		}))
	}
}

// choices returns what a column's drop-down offers, and whether nothing else will do.
func choices(c *plan.Column) (offered []cell, only bool) {
	allowed := c.Allowed
	if c.Type == record.Boolean && allowed == nil {
		allowed = []string{"true", "false"}
	}
	for _, value := range allowed {
		offered = append(offered, valueCell(c.Type, c.Separator, value))
	}
	return offered, c.Type != record.List && c.Type != record.Boolean
}

// addDropDowns returns the lists that its drop-downs expect on choicesSheet.
// Written into the drop-down itself, a list could hold no comma and only 255 characters.
func (g *grid) addDropDowns(p *plan.Plan) (lists [][]cell) {
	for i := range p.Columns {
		offered, only := choices(&p.Columns[i])
		if offered == nil {
			continue
		}
		v := excelize.NewDataValidation(true)
		v.SetSqref(g.below(i, i))
		v.SetSqrefDropList(fmt.Sprintf("%s!$%s$1:$%[2]s$%d", choicesSheet, sheet.ColumnName(len(lists)), len(offered)))
		if only {
			v.SetError(excelize.DataValidationErrorStyleStop, "Not an allowed value", "Choose a value from the list.")
		}
		g.check(g.file.AddDataValidation(g.name, v))
		lists = append(lists, offered)
	}
	return lists
}

func writeChoices(b *book, lists [][]cell) error {
	if len(lists) == 0 {
		return nil
	}
	p, err := b.addPage(choicesSheet, true)
	if err != nil {
		return err
	}
	b.check(b.file.SetSheetVisible(choicesSheet, false))
	for row := range slices.MaxFunc(lists, func(a, b []cell) int { return len(a) - len(b) }) {
		for _, list := range lists {
			if row < len(list) {
				p.put(list[row], look{})
			} else {
				p.skip()
			}
		}
		p.endRow(0)
	}
	return p.end()
}
