package workbook

import (
	"context"
	"io"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
)

const dataSheet = "Data"

// WriteTemplate writes a sheet for the importer: blank if rows is nil, or else
// with the records that it emits. Rows that a workbook cannot hold give an error
// that wraps [sheet.ErrTooLarge].
func WriteTemplate(ctx context.Context, w io.Writer, f Format, p *plan.Plan, rows Rows) error {
	var found spreadHeaders
	if rows != nil && hasSpreadColumn(p) {
		spooled, err := newSpool(p, rows)
		if err != nil {
			return err
		}
		defer spooled.close()
		rows = spooled.rows
		found = spooled.headers
	}
	columns := templateColumns(p, found)
	fill := func(add table) error {
		if rows == nil {
			return nil
		}
		return export(ctx, add, p, columns, rows)
	}
	tableColumns := make([]column, len(columns))
	for i, c := range columns {
		tableColumns[i] = c.column
	}
	if f == CSV {
		return writeCSV(w, tableColumns, fill)
	}
	return writeXLSX(ctx, w, p.Name, func(x *xlsxWriter) error {
		data, _ := x.addWorksheet(dataSheet, true) // x keeps the error
		guide, err := x.addWorksheet(guideSheet, false)
		if err != nil {
			return err
		}
		// Before any rows: to hide a sheet, excelize reads those that have ended back into memory.
		lists := dropDowns(columns)
		if err := writeChoices(x, lists); err != nil {
			return err
		}
		t := &sheetTable{worksheet: data, columns: tableColumns, minWidth: 16, banner: strings.TrimSpace(p.Introduction)}
		if err := t.fill(fill); err != nil {
			return err
		}
		t.addHints(p.Name, columns)
		t.addDropDowns(lists)
		x.check(t.end())
		return writeGuide(guide, p)
	})
}

// A templateColumn is one header of a template.
type templateColumn struct {
	column
	of    *plan.Column // which may have several headers
	index int          // of that, among the importer's columns
}

// templateColumns leaves out the columns that are worked out from others.
func templateColumns(p *plan.Plan, found spreadHeaders) (columns []templateColumn) {
	for i := range p.Columns {
		c := &p.Columns[i]
		add := func(text string, typ record.Type, r role) {
			columns = append(columns, templateColumn{column{header: text, typ: typ, role: r}, c, i})
		}
		switch {
		case spreads(c):
			headers := found[i]
			if len(headers) == 0 && c.Wide != nil {
				headers = c.Wide.SampleHeaders()
			}
			for _, text := range headers {
				add(text, typeUnder(c, text), header)
			}
		case c.Computed():
		case mustFill(c):
			add(c.Title+" *", c.Type, strongHeader)
		default:
			add(c.Title, c.Type, header)
		}
	}
	return columns
}

// typeUnder returns the type of the cells under one of a column's several headers.
func typeUnder(c *plan.Column, header string) record.Type {
	if c.Wide == nil {
		return record.Text
	}
	if _, cell, ok := c.Wide.Match(header); ok && c.Wide.Cells[cell] == plan.ValueField {
		return c.Wide.Type
	}
	return record.Text
}

func mustFill(c *plan.Column) bool { return c.Required && c.Default == "" }

// maxComments bounds the hints on a header, because each costs excelize more than
// the one before. The guide has them all.
const maxComments = 500

func (t *sheetTable) addHints(author string, columns []templateColumn) {
	const width, pixelsPerCharacter, pixelsPerLine = 42, 7, 20
	comments := 0
	for i, column := range columns {
		c := column.of
		if c.Hint == "" || comments == maxComments {
			continue
		}
		comments++
		t.check(t.file.AddComment(t.name, excelize.Comment{
			Cell: sheet.CellName(i, t.headerRow), Author: author, Text: c.Hint,
			Width: width * pixelsPerCharacter, Height: uint(lines(c.Hint, width)+1) * pixelsPerLine,
		}))
	}
}
