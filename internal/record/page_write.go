package record

import (
	"slices"
	"strings"
)

// A PageWriter packs records into pages, one page after another.
type PageWriter struct {
	layout  *Layout
	columns []int // for each header, its index in layout.Columns, or -1

	records, rows int
	lastNumber    int
	lastNoted     int
	values, notes []byte
	differing     []int
}

// NewPageWriter returns a writer for rows of that layout. Headers that belong
// to no column may still be appended to the layout afterwards.
func NewPageWriter(layout *Layout) *PageWriter {
	w := &PageWriter{layout: layout, columns: slices.Repeat([]int{-1}, len(layout.Headers))}
	for i, c := range layout.Columns {
		if c.Cell >= 0 {
			w.columns[c.Cell] = i
		}
	}
	return w
}

// Len returns the number of records added since the last Flush.
func (w *PageWriter) Len() int { return w.records }

// Size returns about how many bytes those records take.
func (w *PageWriter) Size() int { return len(w.values) + len(w.notes) }

// Add appends a record and keeps no reference to it. A row has a value for each
// column, and a cell at least up to the last header that belongs to a column.
func (w *PageWriter) Add(rows []Row) {
	w.records++
	values := appendNumber(w.values, len(rows))
	for i := range rows {
		row := &rows[i]
		values = appendDelta(values, row.Number-w.lastNumber)
		for _, value := range row.Values {
			values = appendText(values, value)
		}
		w.addNotes(row)
		w.lastNumber = row.Number
		w.rows++
	}
	w.values = values
}

func (w *PageWriter) addNotes(row *Row) {
	differing := w.differing[:0]
	for i, cell := range row.Cells {
		if i >= len(w.columns) || w.columns[i] < 0 {
			if cell != "" {
				differing = append(differing, i)
			}
		} else if c := w.columns[i]; !w.layout.Columns[c].spells(row.Values[c], cell) {
			differing = append(differing, i)
		}
	}
	if w.differing = differing; len(differing)+len(row.Problems) == 0 {
		return
	}
	notes := appendNumber(appendNumber(w.notes, w.rows-w.lastNoted), len(differing))
	for _, i := range differing {
		notes = appendText(appendNumber(notes, i), row.Cells[i])
	}
	notes = appendNumber(notes, len(row.Problems))
	for _, p := range row.Problems {
		notes = appendText(appendText(appendNumber(notes, p.Cell+1), p.Message), p.Cause)
	}
	w.notes, w.lastNoted = notes, w.rows
}

// Flush appends the page to dst and starts the next one. The page can be
// decoded as it is; [CompressPage] makes it smaller.
func (w *PageWriter) Flush(dst []byte) []byte {
	counts := appendNumber(appendNumber(appendNumber(nil, w.records), w.rows), len(w.layout.Columns))
	from, size := len(dst), len(counts)+len(w.values)
	dst = appendNumber(appendNumber(append(slices.Grow(dst, w.Size()+64), pageVersion), size), size)
	dst = section{len(w.notes), w.notes}.appendTo(append(append(dst, counts...), w.values...))
	*w = PageWriter{layout: w.layout, columns: w.columns, values: w.values[:0], notes: w.notes[:0], differing: w.differing}
	return seal(dst, from)
}

// spell returns the cell that a page assumes for a value.
func (c *Column) spell(value string) string {
	if c.Type == List {
		return strings.ReplaceAll(value, ElementSeparator, c.Separator)
	}
	return value
}

// spells reports whether cell == c.spell(value), without allocating.
func (c *Column) spells(value, cell string) bool {
	for c.Type == List {
		element, rest, more := strings.Cut(value, ElementSeparator)
		if !more {
			break
		}
		if !strings.HasPrefix(cell, element) || !strings.HasPrefix(cell[len(element):], c.Separator) {
			return false
		}
		value, cell = rest, cell[len(element)+len(c.Separator):]
	}
	return value == cell
}
