package sheet

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

// An area is a rectangle of cells, bounds included, that are merged or have a
// hyperlink. Rows count from 1, and columns from 0.
type area struct {
	firstRow, lastRow       int32
	firstColumn, lastColumn int32
	target                  string // of the hyperlink; "" for merged cells
}

func newArea(firstRow, lastRow, firstColumn, lastColumn int, target string) area {
	return area{int32(firstRow), int32(lastRow), int32(firstColumn), int32(min(lastColumn, MaxColumns-1)), target}
}

// An areaList collects the areas that a worksheet lists after its cells.
type areaList struct {
	areas []area
	bytes int
}

// add leaves out an area that has no cells.
func (l *areaList) add(a area) error {
	if a.firstRow < 1 || a.lastRow < a.firstRow || a.firstColumn < 0 || a.lastColumn < a.firstColumn {
		return nil
	}
	l.bytes += len(a.target)
	if len(l.areas) >= maxAreas {
		return tooMany("merged ranges and hyperlinks", maxAreas)
	}
	if l.bytes > maxIndexBytes {
		return tooMany("bytes of hyperlinks", maxIndexBytes)
	}
	l.areas = append(l.areas, a)
	return nil
}

func (l *areaList) byFirstRow() []area {
	slices.SortStableFunc(l.areas, func(a, b area) int { return cmp.Compare(a.firstRow, b.firstRow) })
	return l.areas
}

// A rowBuilder makes rows of batches, as the user sees them: with the value of a
// merged range in each of its rows, and without what the range covers.
type rowBuilder struct {
	cells  []Cell
	merged []mergedRange // those that reach the current row
	links  []area        // the same
	bytes  int64         // of all rows, with shared and merged texts counted at each use
}

type mergedRange struct {
	area
	value Cell
}

func (r *rowBuilder) yieldAll(b *batch, yield func(Row) bool) (more bool, err error) {
	text := string(b.text)
	var before batchRow
	for _, row := range b.rows {
		r.spread(b.cells[before.cellsEnd:row.cellsEnd], text)
		if row.areasEnd > before.areasEnd || len(r.merged)+len(r.links) > 0 {
			r.follow(int32(row.number), b.areas[before.areasEnd:row.areasEnd])
			err = r.merge(int32(row.number))
		}
		before = row
		if err == nil && r.bytes > MaxInflatedBytes {
			err = tooMuchText()
		}
		if err != nil {
			return false, err
		}
		built := Row{
			Number: row.number, Cells: r.cells, links: r.links,
			Hidden: row.visibility != visible, Filtered: row.visibility == hiddenByFilter,
		}
		if len(r.cells) > 0 && !yield(built) {
			return false, nil
		}
	}
	return true, nil
}

// spread lays out a row's filled cells in r.cells.
func (r *rowBuilder) spread(filled []batchCell, batchText string) {
	r.cells = r.cells[:0]
	if len(filled) == 0 {
		return
	}
	width := int(filled[len(filled)-1].column) + 1
	r.cells = slices.Grow(r.cells, width)[:width]
	clear(r.cells)
	for i := range filled {
		c := &filled[i]
		text := batchText
		if c.page != nil {
			text = c.page.text
		}
		cell := &r.cells[c.column] // filled in place, which is much faster than a copy
		cell.Text = text[c.start:c.end]
		cell.Kind = c.kind
		cell.Struck = c.struck
		cell.format = c.format
		r.bytes += int64(c.end - c.start)
	}
}

// follow takes up the areas that have started, and drops those that ended above the row.
func (r *rowBuilder) follow(row int32, started []area) {
	for _, a := range started {
		if a.target != "" {
			r.links = append(r.links, a)
		} else {
			r.merged = append(r.merged, mergedRange{area: a})
		}
	}
	r.links = slices.DeleteFunc(r.links, func(a area) bool { return a.lastRow < row })
	r.merged = slices.DeleteFunc(r.merged, func(m mergedRange) bool { return m.lastRow < row })
}

// merge applies the merged ranges to r.cells. It leaves none if the row shows nothing of its own.
func (r *rowBuilder) merge(row int32) error {
	covered := len(r.links)
	for i := range r.merged {
		m := &r.merged[i]
		covered += int(m.lastColumn-m.firstColumn) + 1
		if covered > 4*MaxColumns { // some programs list a range twice
			return errors.New("its merged ranges or hyperlinks overlap")
		}
		r.clearCovered(m, row)
	}
	r.cells = withoutBlankEnd(r.cells)
	if len(r.cells) == 0 {
		return nil
	}
	copied := 0
	for _, m := range r.merged {
		if m.firstRow == row || m.value.Kind == Blank {
			continue
		}
		for len(r.cells) <= int(m.firstColumn) {
			r.cells = append(r.cells, Cell{})
		}
		r.cells[m.firstColumn] = m.value
		copied += len(m.value.Text)
	}
	r.bytes += int64(copied)
	if copied > MaxRowBytes {
		return rowTooLong()
	}
	return nil
}

// clearCovered blanks the cells that a range hides in this row. In its first row it keeps its value.
func (r *rowBuilder) clearCovered(m *mergedRange, row int32) {
	if int(m.firstColumn) >= len(r.cells) {
		return
	}
	cells := r.cells[m.firstColumn:min(int(m.lastColumn)+1, len(r.cells))]
	if m.firstRow == row {
		cells[0].Across = uint16(m.lastColumn - m.firstColumn)
		m.value = cells[0]
		m.value.Text = strings.Clone(m.value.Text)
		m.value.FromAbove = true
		r.extendLink(m.area)
		cells = cells[1:]
	}
	clear(cells)
}

// extendLink lets the hyperlink of a merged range's first cell reach its last row.
func (r *rowBuilder) extendLink(merged area) {
	for i, link := range r.links {
		if link.firstRow == merged.firstRow && link.firstColumn == merged.firstColumn {
			r.links[i].lastRow = max(link.lastRow, merged.lastRow)
		}
	}
}

// formulaLink returns the target of a formula such as HYPERLINK("https://…", "Photo"),
// or "" if it is another formula or computes its target.
func formulaLink(formula []byte) string {
	const function = `HYPERLINK("`
	if len(formula) < len(function) || formula[0]|0x20 != 'h' || !hasPrefixFold(string(formula), function) {
		return ""
	}
	text := string(formula)
	open := len(function) - 1
	closing, _ := closingQuote(text, open, '"')
	if closing < 0 || strings.IndexAny(strings.TrimSpace(text[closing+1:]), ",;)") != 0 {
		return ""
	}
	return strings.ToValidUTF8(strings.ReplaceAll(text[open+1:closing], `""`, `"`), "")
}
