package intake

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/rowstep/rowstep/internal/intake/shape"
	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/intake/spelling"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording"
)

// Cells further than this past the last header are not kept for the results.
const maxExtraCells = 64

// A parser turns the cells of a table's lines into values, in sheet order. It must be closed.
type parser struct {
	table    *table
	fields   []*field // those with a header, in the order of the file
	byColumn []*field // one for every column
	lists    []*wideList
	rest     *restObject // nil unless a column takes the unknown headers
	preset   []string    // a row's values before its cells are read
	ahead    lookahead

	unnamed []int            // the cells under a blank header, or under overflowHeader
	strays  map[int]*rowList // by cell: the rows that have a value in such a cell
}

func newParser(ctx context.Context, t *table) *parser {
	m := t.mapping
	p := &parser{table: t, preset: make([]string, len(m.plan.Columns)), strays: map[int]*rowList{}}
	for column := range m.plan.Columns {
		p.preset[column] = m.set[column]
		p.byColumn = append(p.byColumn, newField(m.plan, column))
	}
	for cell, column := range t.columns {
		if column == unknown && (t.texts[cell] == "" || t.texts[cell] == overflowHeader) {
			p.unnamed = append(p.unnamed, cell)
		}
		if !m.reads(column) {
			continue
		}
		f := t.fieldAt(cell)
		p.fields = append(p.fields, f)
		if f.Wide == nil {
			p.byColumn[column] = f
		}
	}
	p.lists = newWideLists(p.fields)
	p.rest = newRestObject(t)
	p.ahead = lookahead{ctx: ctx, table: t, fields: p.fields}
	return p
}

func (p *parser) close() { p.ahead.close() }

// parse fills in row, whose slices it reuses. An error refuses the file.
func (p *parser) parse(from *line, row *record.Row) error {
	row.Number = from.Number
	row.Values = append(row.Values[:0], p.preset...)
	row.Problems = row.Problems[:0]
	p.copyCells(from, row)
	if from.problem != nil {
		row.Problems = append(row.Problems, *from.problem)
	} else if len(row.Cells) > len(p.table.texts) || len(p.unnamed) > 0 {
		p.checkUnnamed(from, row)
	}
	unparsed := isUnparsed(row)
	p.parseCells(from, row, unparsed)
	for _, list := range p.lists {
		row.Values[list.column] = list.take()
	}
	if p.rest != nil {
		row.Values[p.rest.column] = p.rest.of(row)
	}
	if unparsed {
		row.Problems = row.Problems[:1]
	}
	return p.ahead.err
}

// parseCells gives the row the value or the problem of each cell that is read.
func (p *parser) parseCells(from *line, row *record.Row, unparsed bool) {
	for _, f := range p.fields {
		c := &from.Cells[f.cell]
		var value string
		var fault spelling.Fault
		switch {
		case unparsed && f.spelling != nil && f.column != p.table.mapping.plan.GroupBy:
			value = plainValue(f, from, row)
		case f.takesPlainly(c):
			value, fault = Value(c, from.Number, f.typ, f.spelling)
			if fault == spelling.Ambiguous {
				value, fault = p.ahead.settle(f, *c, from.Number)
			}
			if f.Identifies {
				value = unifyLookalikes(value)
			}
		default:
			value, fault = p.clean(f, from, &row.Cells[f.cell])
		}
		if fault != "" {
			row.Problems = append(row.Problems, f.cellProblem(*c, fault))
		}
		if f.Wide == nil {
			row.Values[f.column] = value
		} else {
			*f.slot = plan.AsField(value)
		}
	}
}

func (p *parser) copyCells(from *line, row *record.Row) {
	t := p.table
	cells := from.Cells[:min(len(from.Cells), len(t.texts)+maxExtraCells)]
	row.Cells = slices.Grow(row.Cells[:0], len(cells))[:len(cells)]
	for i := range cells {
		row.Cells[i] = cells[i].Text
		if cells[i].Kind == sheet.Number && !p.takesFigures(i) {
			row.Cells[i] = cells[i].Shown()
		}
	}
	for len(t.layout.Headers) < len(cells) {
		header := ""
		if t.widths != nil && len(t.layout.Headers) >= t.widths.fillable {
			header = overflowHeader
		}
		t.layout.Headers = append(t.layout.Headers, header)
	}
}

// takesFigures reports whether a cell's column goes by the number in it, and not by how that is shown.
func (p *parser) takesFigures(cell int) bool {
	if cell >= len(p.table.columns) || p.table.columns[cell] < 0 {
		return false
	}
	c := p.byColumn[p.table.columns[cell]]
	return c.spelling != nil && !c.Rewrites()
}

// plainValue reads a typed cell of a row that must not settle how its column is written.
func plainValue(f *field, from *line, row *record.Row) string {
	if !isExcluded(row) {
		return ""
	}
	value, _ := f.typ.Literal(from.Cells[f.cell].Text) // the key of an excluded row still names a record
	return value
}

func (p *parser) read(f *field, c *sheet.Cell, row int) (string, spelling.Fault) {
	value, fault := Value(c, row, f.typ, f.spelling)
	if fault == spelling.Ambiguous {
		return p.ahead.settle(f, *c, row)
	}
	return value, fault
}

// clean reads a cell by all of its column's settings. Where results would not
// read back from the cell's text, it puts another in kept.
func (p *parser) clean(f *field, from *line, kept *string) (value string, fault spelling.Fault) {
	c := &from.Cells[f.cell]
	if c.Across > 0 && !shape.Blank(*c) && p.coversColumn(f.cell, int(c.Across)) {
		return "", mergedAcross
	}
	if f.Link && from.Link(f.cell) != "" {
		*kept = from.Link(f.cell)
		c = &sheet.Cell{Kind: sheet.Text, Text: *kept}
	}
	if c.Kind == sheet.Blank {
		return "", ""
	}
	switch replacement, replaced := replace(f.Column, spelling.Trim(*kept)); {
	case replaced && (f.typ != record.List || replacement == ""):
		value, _ = f.typ.Literal(replacement) // checked when the importer was declared
	case f.Convert != nil && c.Kind < sheet.Error:
		value, fault = convert(f, spelling.Trim(*kept))
	case f.spelling == nil:
		value, fault = p.readText(f, c, kept)
	default:
		value, fault = p.read(f, c, from.Number)
		if value != "" && f.Wide != nil {
			*kept = f.unambiguous(value)
		} else if value != "" && f.Rewrites() {
			*kept = value
		}
	}
	if f.spelling == nil && value != "" {
		value = tidy(f.Column, value)
	}
	return value, fault
}

// coversColumn reports whether a cell is merged over another that the importer reads.
func (p *parser) coversColumn(cell, across int) bool {
	columns := p.table.columns
	return slices.ContainsFunc(columns[cell+1:min(cell+1+across, len(columns))], p.table.mapping.reads)
}

// readText reads a cell of a text or a list.
func (p *parser) readText(f *field, c *sheet.Cell, kept *string) (value string, fault spelling.Fault) {
	f.amongTexts = f.amongTexts || c.Kind == sheet.Text
	switch {
	case c.Kind == sheet.Date && c.PartialDate() && (f.amongTexts || f.typ == record.List):
		return "", dateInText
	case f.typ == record.List && c.Kind == sheet.Number && p.table.sheet.Keyed:
		return c.Shown(), ""
	case f.typ == record.List:
		value, fault = listValue(c, f.Separator)
		if c.Kind == sheet.List && fault == "" {
			*kept = record.Protect(record.JoinList(value, f.Separator))
		}
		return value, fault
	}
	value, fault = Value(c, 0, f.typ, nil)
	if f.Link && value != "" && !isURL(value) {
		return "", notURL
	}
	return value, fault
}

// convert calls the importer's own function for a column.
func convert(f *field, text string) (value string, fault spelling.Fault) {
	if text == "" {
		return "", ""
	}
	err := plan.Recover(func() (err error) {
		value, err = f.Convert(text)
		if err != nil {
			return err
		}
		value, err = f.Literal(value)
		return err
	})
	if err != nil {
		return "", spelling.Fault("is not valid; " + wording.FirstLine(err.Error()))
	}
	return value, ""
}

// checkUnnamed deals with the cells that have no header. They are notes at the
// side, unless a results file shows them as what a line had too many.
func (p *parser) checkUnnamed(from *line, row *record.Row) {
	t := p.table
	for _, cell := range p.unnamed {
		if c := from.Cells[cell]; t.texts[cell] == overflowHeader && !shape.Blank(c) {
			problem := rowProblem(CodeTooManyCells.With(), "the row has more cells than the header", fmt.Sprintf(
				"column %s: %s belongs to no column; move the row's values under their headers",
				sheet.ColumnName(cell), wording.Quote(c.Text)))
			problem.Cell = cell
			row.Problems = append(row.Problems, problem)
			return
		}
		p.noteStray(from, cell)
	}
	for cell := len(t.texts); cell < len(from.Cells); cell++ {
		p.noteStray(from, cell)
	}
}

func (p *parser) noteStray(from *line, cell int) {
	if shape.Blank(from.Cells[cell]) {
		return
	}
	if p.strays[cell] == nil {
		p.strays[cell] = &rowList{}
	}
	p.strays[cell].add(from.Number)
}

// finish follows the last row. It refuses a file in which values that were
// accepted turned out not to fit their column.
func (p *parser) finish() error {
	for _, f := range p.fields {
		if f.spelling == nil {
			continue
		}
		if err := f.spelling.Finish(); err != nil {
			return withValue(wording.FactsOf(err), "column", f.Name).Errorf("%s: %w", f.label, err)
		}
	}
	return nil
}

func (p *parser) warnings() (warnings []string) {
	var strays []string
	for _, cell := range slices.Sorted(maps.Keys(p.strays)) {
		strays = append(strays, fmt.Sprintf("column %s (%s)", sheet.ColumnName(cell), p.strays[cell]))
	}
	if len(strays) > 0 && p.table.mapping.plan.UnknownColumns != plan.IgnoreUnknown {
		warnings = append(warnings, "ignoring values that have no header in "+wording.List(strays, 5))
	}
	for _, f := range p.fields {
		if f.spelling != nil && f.spelling.DroppedTime.Text != "" {
			warnings = append(warnings, fmt.Sprintf(
				"%s takes dates; times of day, such as that of %s, are left out", f.label, f.spelling.DroppedTime))
		}
	}
	return warnings
}
