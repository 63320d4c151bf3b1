package sheet

import (
	"bytes"
	"fmt"
)

// A sheetParser walks a worksheet's XML and fills batches with its rows.
type sheetParser struct {
	*walker
	book  *workbook
	sheet string

	batch *batch
	full  chan<- *batch
	free  <-chan *batch
	stop  <-chan struct{}

	row, column int // where the parser is
	lastRow     int
	rowBytes    int
	textBytes   int64 // of all rows, with shared strings counted at each use
	formula     []byte
	merged      []Range
}

func (p *sheetParser) worksheet(w *walker) {
	p.walker = w
	for p.next() {
		switch string(p.name) {
		case "sheetData":
			p.rows()
		case "mergeCells":
			p.mergedRanges()
		default:
			p.skip()
		}
	}
	if p.err != nil {
		p.err = fmt.Errorf("sheet %q, near row %d: %w", p.sheet, max(p.row, 1), p.err)
	}
}

func (p *sheetParser) rows() {
	for p.next() {
		if string(p.name) != "row" {
			p.skip()
			continue
		}
		p.readRow()
		select {
		case <-p.stop:
			p.fail(errStopped)
		default:
		}
		if p.err == nil && p.batch.isFull() {
			p.full <- p.batch
			select {
			case p.batch = <-p.free:
			case <-p.stop:
				p.batch = &batch{}
			}
		}
	}
}

func (p *sheetParser) readRow() {
	p.row, p.column, p.rowBytes = p.lastRow+1, -1, 0
	stated := p.find("r")
	numbered := len(stated) > 0
	if numbered {
		p.row = parseIndex(stated)
	}
	b, first := p.batch, len(p.batch.cells)
	for p.next() {
		if string(p.name) == "c" {
			p.readCell(numbered)
		} else {
			p.skip()
		}
	}
	switch p.textBytes += int64(p.rowBytes); {
	case p.row > MaxWorksheetRows:
		p.fail(tooLarge("a worksheet cannot have more than %d rows; save the data as CSV", MaxWorksheetRows))
	case p.row <= p.lastRow:
		p.fail(fmt.Errorf("the row after row %d is out of order", p.lastRow))
	case p.textBytes > MaxInflatedBytes:
		p.fail(tooLarge("the cells hold more than the limit of %s of text; split the file", byteSize(MaxInflatedBytes)))
	case p.err == nil && len(b.cells) > first:
		b.rows = append(b.rows, batchRow{p.row, len(b.cells)})
	}
	p.lastRow = p.row
}

// place moves to the cell that a reference names, or to the next one.
func (p *sheetParser) place(reference []byte, rowNumbered bool) {
	column := p.column + 1
	if len(reference) > 0 {
		var digits []byte
		if column, digits = splitReference(reference); !rowNumbered && len(digits) > 0 {
			p.row = parseIndex(digits)
		}
	}
	if column >= MaxColumns {
		p.fail(tooLarge("a worksheet cannot have more than %d columns", MaxColumns))
	} else if column <= p.column {
		p.fail(fmt.Errorf("cell %.20q is out of order", reference))
	}
	p.column = column
}

func (p *sheetParser) mergedRanges() {
	for p.next() {
		first, last, _ := bytes.Cut(p.find("ref"), []byte(":"))
		left, top := splitReference(first)
		right, bottom := splitReference(last)
		r := Range{parseIndex(top), parseIndex(bottom), left, right}
		if r.FirstRow > 0 && r.FirstRow <= r.LastRow && r.LastRow <= MaxWorksheetRows && left >= 0 && left <= right && right < MaxColumns {
			p.merged = append(p.merged, r)
		}
		if len(p.merged) > maxMerged {
			p.fail(tooLarge("a worksheet cannot have more than %d merged ranges", maxMerged))
		}
		p.skip()
	}
}

// huge is past every limit, and small enough not to overflow as digits are added.
const huge = 1 << 26

// splitReference returns the column of a reference such as C14, or -1, and its digits.
func splitReference(reference []byte) (column int, digits []byte) {
	for i, c := range reference {
		if c |= 'a' - 'A'; c < 'a' || c > 'z' {
			return column - 1, reference[i:]
		}
		column = min(column*26+int(c-'a')+1, huge)
	}
	return column - 1, nil
}

// parseIndex returns -1 for anything but digits.
func parseIndex(digits []byte) int {
	n := 0
	for _, c := range digits {
		if c < '0' || c > '9' {
			return -1
		}
		n = min(n*10+int(c-'0'), huge)
	}
	return n
}
