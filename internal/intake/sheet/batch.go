package sheet

import (
	"errors"
	"slices"
)

// A batch carries rows from the goroutine that parses a worksheet to the one
// that uses them. It lists only the cells that are not blank.
type batch struct {
	text  []byte
	cells []batchCell
	rows  []batchRow
}

type batchCell struct {
	// The cell's text is batch.text[start:end], or shared string start if shared.
	start, end uint32
	style      uint32
	column     uint16
	kind       Kind
	shared     bool
}

type batchRow struct{ number, end int } // end is an index into batch.cells

func (b *batch) isFull() bool { return len(b.text) >= blockSize || len(b.cells) >= 8192 }

func (b *batch) reset() { b.text, b.cells, b.rows = b.text[:0], b.cells[:0], b.rows[:0] }

var errStopped = errors.New("the rows are no longer wanted")

// scan yields the rows of a worksheet. Inflating, parsing and the caller's own
// work each have a goroutine; none outlives the call.
func (w *workbook) scan(s *Sheet, part string, yield func(Row) bool) error {
	const batches = 4
	full, free, stop := make(chan *batch, batches), make(chan *batch, batches), make(chan struct{})
	for range batches - 1 {
		free <- &batch{}
	}
	p := &sheetParser{book: w, sheet: s.Name, batch: &batch{}, full: full, free: free, stop: stop}
	var err error
	go func() {
		defer close(full)
		err = walkPart(w.archive, part, MaxInflatedBytes, p.worksheet)
		full <- p.batch
	}()
	defer func() {
		close(stop)
		for range full {
			continue
		}
	}()

	var cells []Cell
	for b := range full {
		text, first := string(b.text), 0
		for _, row := range b.rows {
			filled := b.cells[first:row.end]
			cells = w.spread(cells, filled, text)
			if !yield(Row{Number: row.number, Cells: cells}) {
				return nil
			}
			first = row.end
		}
		b.reset()
		free <- b
	}
	s.Merged = p.merged
	return err
}

// spread lays out a row's filled cells, of which there is at least one, in cells.
func (w *workbook) spread(cells []Cell, filled []batchCell, text string) []Cell {
	width := int(filled[len(filled)-1].column) + 1
	cells = slices.Grow(cells[:0], width)[:width]
	if len(filled) < width {
		clear(cells)
	}
	for _, c := range filled {
		cell := Cell{Kind: c.kind}
		if c.shared {
			cell.Text = w.strings.get(int(c.start))
		} else {
			cell.Text = text[c.start:c.end]
		}
		if c.kind == Number {
			cell.format = w.format(c.style)
		}
		cells[c.column] = cell
	}
	return cells
}

func (w *workbook) format(style uint32) *numberFormat {
	if int(style) < len(w.formats) {
		return w.formats[style]
	}
	return nil
}
