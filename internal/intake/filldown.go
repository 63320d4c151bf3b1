package intake

import "github.com/rowstep/rowstep/internal/intake/sheet"

// A filler remembers the last value of each column that has fill_down.
type filler struct {
	cells []int
	last  []carried // by cell
}

type carried struct {
	fills bool
	cell  sheet.Cell
	row   int
}

func newFiller(p *rowParser) *filler {
	fl := &filler{last: make([]carried, len(p.table.texts))}
	for _, f := range p.fields {
		if f.FillDown {
			fl.cells, fl.last[f.cell].fills = append(fl.cells, f.cell), true
		}
	}
	return fl
}

func (fl *filler) reset() {
	for _, cell := range fl.cells {
		fl.last[cell] = carried{fills: true}
	}
}

// pass takes note of a cell, and returns it. For a blank one it returns instead
// the value that would fill it, if any, and that value's row.
func (fl *filler) pass(row sheet.Row, cell int) (c sheet.Cell, from int) {
	if c = row.Cells[cell]; cell >= len(fl.last) || !fl.last[cell].fills {
		return c, 0
	}
	last := &fl.last[cell]
	if blank(c) {
		return last.cell, last.row
	}
	last.cell, last.row = c, row.Number
	return c, 0
}

func (fl *filler) fill(row sheet.Row, cell int) { row.Cells[cell], _ = fl.pass(row, cell) }

func (fl *filler) fillAll(row sheet.Row) {
	for _, cell := range fl.cells {
		fl.fill(row, cell)
	}
}

type position struct{ row, cell int }

// mergedDown maps the first cell of each merged range to the range's last row.
func mergedDown(s *sheet.Sheet) map[position]int {
	lastRows := map[position]int{}
	for _, r := range s.Merged {
		lastRows[position{r.FirstRow, r.FirstColumn}] = r.LastRow
	}
	return lastRows
}
