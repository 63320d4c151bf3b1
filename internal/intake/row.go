package intake

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/intake/spelling"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
)

// overflowHeader stands in results above the cells that a line of a CSV file had
// too many. They fail their row until they are gone, so that it cannot be
// imported with its values in the wrong columns.
const overflowHeader = "(extra cells)"

// Cells further than this past the last header are not kept for the results.
const maxExtraCells = 64

// A rowParser turns a table's rows into values and problems.
type rowParser struct {
	table    *table
	fields   []*field // in the order of the file
	byColumn []*field // nil where a column takes no cell
	preset   []string // a row's values before its cells are read
	scout    scout

	unnamed []int          // the cells under a blank header, or under overflowHeader
	strays  map[int]*tally // of the rows that have a value in such a cell
}

func newRowParser(ctx context.Context, t *table, m *mapping) *rowParser {
	columns := m.plan.Columns
	p := &rowParser{table: t, byColumn: make([]*field, len(columns)), preset: make([]string, len(columns)), strays: map[int]*tally{}}
	for column, value := range m.set {
		p.preset[column] = value
	}
	for cell, column := range t.columns {
		if column == unknown && (t.texts[cell] == "" || t.texts[cell] == overflowHeader) {
			p.unnamed = append(p.unnamed, cell)
		}
		if !m.takes(column) {
			continue
		}
		f := &field{Column: &columns[column], column: column, cell: cell, label: columnLabel(cell, t.layout.Headers[cell])}
		if t.typed[cell] {
			f.spelling = spelling.NewColumn(f.Type, m.locale)
		}
		p.fields, p.byColumn[column] = append(p.fields, f), f
	}
	p.scout = scout{ctx: ctx, table: t, fields: p.fields}
	return p
}

func (p *rowParser) close() { p.scout.close() }

// parse fills in row, whose slices it reuses. An error refuses the file.
func (p *rowParser) parse(from sheet.Row, row *record.Row) error {
	row.Number, row.Problems = from.Number, row.Problems[:0]
	row.Values, row.Cells = append(row.Values[:0], p.preset...), row.Cells[:0]
	for _, c := range from.Cells[:min(len(from.Cells), len(p.table.texts)+maxExtraCells)] {
		row.Cells = append(row.Cells, c.Text)
	}
	if len(from.Cells) > len(p.table.texts) || len(p.unnamed) > 0 || from.Fields > p.table.paddedFields {
		if p.checkUnnamed(from, row); len(row.Problems) > 0 {
			return nil // its cells have shifted, and must not settle how a column is read
		}
	}
	for _, f := range p.fields {
		c := from.Cells[f.cell]
		value, fault := Value(c, from.Number, f.Type, f.spelling)
		if fault == spelling.Ambiguous || fault == spelling.Contrary {
			var err error
			if value, fault, err = p.scout.settle(f, c, from.Number); err != nil {
				return err
			}
		}
		if fault != "" {
			row.Problems = append(row.Problems, f.cellProblem(c, fault))
			continue
		}
		if f.Type == record.List && value != "" {
			value = record.SplitList(value, f.Separator)
		}
		if value != "" {
			var violation *plan.Violation
			if row.Values[f.column], violation = f.Check(value); violation != nil {
				row.Values[f.column] = value
				row.Problems = append(row.Problems, f.problem(violation.Value, violation.Rule))
			}
		} else if f.Required && f.Default == "" {
			row.Problems = append(row.Problems, f.blankProblem())
		}
	}
	return nil
}

// checkUnnamed deals with the cells that have no header. In a worksheet they
// are notes at the side; past the end of a CSV header they are a broken line.
func (p *rowParser) checkUnnamed(from sheet.Row, row *record.Row) {
	t := p.table
	for headers := &t.layout.Headers; len(*headers) < len(row.Cells); {
		if *headers = append(*headers, ""); t.fields > 0 && len(*headers) > t.fields {
			(*headers)[len(*headers)-1] = overflowHeader
		}
	}
	const cause = "the row has more cells than the header"
	if t.overflows(from) {
		row.Problems = append(row.Problems, record.Problem{Cell: min(t.fields, len(row.Cells)-1), Cause: cause, Message: fmt.Sprintf(
			"the row has %d cells, but the header has %d; a value that holds a %q needs quotes around it (or check --delimiter)",
			from.Fields, t.fields, string(t.sheet.Delimiter))})
		return
	}
	for _, cell := range p.unnamed {
		if c := from.Cells[cell]; t.texts[cell] == overflowHeader && !blank(c) {
			row.Problems = append(row.Problems, record.Problem{Cell: cell, Cause: cause, Message: fmt.Sprintf(
				"column %s: %s belongs to no column; move the row's values under their headers", sheet.ColumnName(cell), quote(c.Text))})
			return
		}
		p.noteStray(from, cell)
	}
	for cell := len(t.texts); cell < len(from.Cells); cell++ {
		p.noteStray(from, cell)
	}
}

func (p *rowParser) noteStray(from sheet.Row, cell int) {
	if blank(from.Cells[cell]) {
		return
	}
	if p.strays[cell] == nil {
		p.strays[cell] = &tally{}
	}
	p.strays[cell].add(from.Number)
}

func (p *rowParser) warnings() (warnings []string) {
	var strays []string
	for _, cell := range slices.Sorted(maps.Keys(p.strays)) {
		strays = append(strays, fmt.Sprintf("column %s (%s)", sheet.ColumnName(cell), p.strays[cell]))
	}
	if len(strays) > 0 && p.table.mapping.plan.UnknownColumns != plan.IgnoreUnknown {
		warnings = append(warnings, "ignoring values that have no header in "+listed(strays, 5))
	}
	for _, f := range p.fields {
		if f.spelling == nil {
			continue
		}
		if s := f.spelling.ShortYear; s.Text != "" {
			warnings = append(warnings, fmt.Sprintf(
				"%s has years of two digits, such as %s in row %d; they are read as 1950 to 2049", f.label, quote(s.Text), s.Row))
		}
		if s := f.spelling.DroppedTime; s.Text != "" {
			warnings = append(warnings, fmt.Sprintf(
				"%s takes dates; times of day, such as that of %s in row %d, are left out", f.label, quote(s.Text), s.Row))
		}
	}
	return warnings
}
