package intake

import (
	"slices"

	"github.com/rowstep/rowstep/internal/record"
)

// A filler gives the blank cells of columns with fill_down what the row above has.
type filler struct {
	fields []*field
	last   []filling // for each field
}

// A filling is a cell with its value, or its problem.
type filling struct {
	value, cell string
	problems    []record.Problem
}

// newFiller returns a filler for those columns with fill_down for which wanted is true.
func newFiller(p *parser, wanted func(column int) bool) *filler {
	fl := &filler{}
	for _, f := range p.fields {
		if f.FillDown && wanted(f.column) {
			fl.fields = append(fl.fields, f)
		}
	}
	fl.last = make([]filling, len(fl.fields))
	return fl
}

func (fl *filler) reset() { clear(fl.last) }

func (fl *filler) fill(row *record.Row) {
	for i, f := range fl.fields {
		last, at := &fl.last[i], problemAt(row, f.cell)
		switch {
		case row.Values[f.column] == "" && at < 0:
			row.Values[f.column] = last.value
			if last.cell != "" {
				row.Cells[f.cell] = last.cell
			}
			row.Problems = append(row.Problems, last.problems...)
		case isUnparsed(row):
		case at >= 0:
			*last = filling{cell: row.Cells[f.cell], problems: []record.Problem{row.Problems[at]}}
		default:
			*last = filling{cell: row.Cells[f.cell], value: row.Values[f.column]}
		}
	}
}

// problemAt returns the index of a row's problem with a cell, or -1.
func problemAt(row *record.Row, cell int) int {
	if len(row.Problems) == 0 || cell < 0 {
		return -1
	}
	return slices.IndexFunc(row.Problems, func(p record.Problem) bool { return p.Cell == cell })
}
