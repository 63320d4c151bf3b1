package sheet

import (
	"errors"
	"fmt"
	"slices"
)

// A batch carries rows from the goroutine that parses a worksheet to the one
// that uses them. It lists only the cells that are not blank.
type batch struct {
	text  []byte
	cells []batchCell
	areas []area
	rows  []batchRow

	linkBytes int // of the targets that were read with the rows
}

type batchCell struct {
	// The cell's text lies from start to end in page, or without one in the batch's text.
	page       *stringPage
	start, end uint32
	format     *numberFormat
	column     uint16
	kind       Kind
	struck     bool
}

type batchRow struct {
	number             int
	cellsEnd, areasEnd int // indexes into the batch's slices; they start where those of the row before end
	visibility         visibility
}

type visibility uint8

const (
	visible visibility = iota
	hiddenByHand
	hiddenByFilter
)

func (b *batch) isFull() bool {
	return len(b.text)+b.linkBytes >= blockSize || len(b.cells)+len(b.areas)+len(b.rows) >= 8192
}

func (b *batch) reset() {
	*b = batch{text: b.text[:0], cells: b.cells[:0], areas: b.areas[:0], rows: b.rows[:0]}
}

var errStopped = errors.New("the rows are no longer wanted")

// A rowWriter takes the cells of a worksheet in any format, in order, and holds
// them to the limits. A cell's text is appended to batch.text before it is added.
type rowWriter struct {
	*batch
	full chan<- *batch
	free <-chan *batch
	stop <-chan struct{}

	upcoming []area // the areas that were known beforehand and start further down, by first row
	lastRow  int
	rowBytes int
	rowStart int // the index in batch.cells of the row's first cell
}

// add adds the cell whose text was appended from start on, unless that is empty.
func (w *rowWriter) add(column, start int, kind Kind, s style) error {
	if start == len(w.text) {
		return nil
	}
	cell := batchCell{start: uint32(start), end: uint32(len(w.text)), kind: kind, format: s.format, struck: s.struck}
	return w.place(column, cell)
}

// addShared adds a cell that has one of the workbook's shared strings.
func (w *rowWriter) addShared(column int, texts *sharedStrings, index int, s style) error {
	if index < 0 || index >= texts.count {
		return fmt.Errorf("a cell in column %s names a text that the file does not have", ColumnName(column))
	}
	page, start, end := texts.locate(index)
	s.struck = s.struck || page.isStruck(index)
	if start == end {
		return nil
	}
	if !page.spilled {
		return w.place(column, batchCell{page: page, start: start, end: end, kind: Text, struck: s.struck})
	}
	at, length := len(w.text), int(end-start)
	w.text = slices.Grow(w.text, length)[:at+length]
	if n, err := texts.scratch.ReadAt(w.text[at:], page.offset+int64(start)); n < length {
		return err
	}
	return w.add(column, at, Text, s)
}

func (w *rowWriter) place(column int, cell batchCell) error {
	w.rowBytes += int(cell.end - cell.start)
	switch {
	case column >= MaxColumns:
		return tooMany("columns", MaxColumns)
	case w.rowBytes > MaxRowBytes:
		return rowTooLong()
	}
	cell.column = uint16(column)
	w.cells = append(w.cells, cell)
	return nil
}

// addArea adds an area that starts in the current row.
func (w *rowWriter) addArea(a area) error {
	w.rowBytes += len(a.target)
	w.areas = append(w.areas, a)
	w.linkBytes += len(a.target)
	if w.rowBytes > MaxRowBytes {
		return rowTooLong()
	}
	return nil
}

// endRow ends the row that has the cells added since the last, and passes on the batch if it is full.
func (w *rowWriter) endRow(number int, v visibility) error {
	if err := w.listRow(number, v); err != nil {
		return err
	}
	select {
	case <-w.stop:
		return errStopped
	default:
	}
	if !w.isFull() {
		return nil
	}
	w.full <- w.batch
	w.rowStart = 0
	select {
	case w.batch = <-w.free:
		return nil
	case <-w.stop:
		w.batch = &batch{}
		return errStopped
	}
}

func (w *rowWriter) listRow(number int, v visibility) error {
	switch {
	case number > MaxWorksheetRows:
		return tooMany("rows", MaxWorksheetRows)
	case number <= w.lastRow:
		return fmt.Errorf("the row after row %d is out of order", w.lastRow)
	}
	for len(w.upcoming) > 0 && int(w.upcoming[0].firstRow) <= number {
		w.areas = append(w.areas, w.upcoming[0])
		w.upcoming = w.upcoming[1:]
	}
	if len(w.cells) > w.rowStart || len(w.areas) > 0 {
		w.rows = append(w.rows, batchRow{number, len(w.cells), len(w.areas), v})
	}
	w.lastRow = number
	w.rowBytes = 0
	w.rowStart = len(w.cells)
	return nil
}

// scanWorksheet yields the rows that parse writes. parse runs in a goroutine of
// its own, beside the caller's work, and does not outlive the call.
func scanWorksheet(parse func(*rowWriter) error, yield func(Row) bool) error {
	const batches = 4
	full, free := make(chan *batch, batches), make(chan *batch, batches)
	stop := make(chan struct{})
	for range batches - 1 {
		free <- &batch{}
	}
	var parseErr error
	go func() {
		defer close(full)
		w := &rowWriter{batch: &batch{}, full: full, free: free, stop: stop}
		parseErr = parse(w)
		full <- w.batch
	}()
	defer func() {
		close(stop)
		for range full {
			continue
		}
	}()

	var rows rowBuilder
	for b := range full {
		if more, err := rows.yieldAll(b, yield); !more {
			return damaged(err)
		}
		b.reset()
		free <- b
	}
	return damaged(parseErr)
}
