package sheet

import "fmt"

// An xlsxSheet is a worksheet of an xlsx file.
type xlsxSheet struct {
	sheetEntry
	file    *xlsxFile
	part    string
	trailer func() (trailer, error) // reads it once
}

func (s *xlsxSheet) parse(out *rowWriter) error {
	t, err := s.trailer()
	if err != nil {
		return fmt.Errorf("sheet %q: %w", s.name, err)
	}
	out.upcoming = t.areas
	p := &xlsxParser{file: s.file, trailer: t, out: out}
	err = walkPart(s.file.archive, s.part, MaxInflatedBytes, func(w *walker) {
		p.walker = w
		w.each("sheetData", func() { w.each("row", p.readRow) })
	})
	return inSheet(err, s.name, p.row)
}

// An xlsxParser walks a worksheet's XML and writes its rows.
type xlsxParser struct {
	*walker
	file    *xlsxFile
	trailer trailer
	out     *rowWriter

	row, column int  // where the parser is
	numbered    bool // the row states its number
	formula     []byte
}

func (p *xlsxParser) readRow() {
	p.row = p.out.lastRow + 1
	p.column = -1
	p.numbered = false
	hidden := false
	for key, value := p.attribute(); key != nil; key, value = p.attribute() {
		switch {
		case string(key) == "r" && len(value) > 0:
			p.row = parseIndex(value)
			p.numbered = true
		case string(key) == "hidden":
			hidden = isTrue(value)
		}
	}
	for p.next() {
		if string(p.name) == "c" {
			p.readCell()
		} else {
			p.skip()
		}
	}
	switch {
	case p.err != nil:
	case !hidden:
		p.fail(p.out.endRow(p.row, visible))
	case p.trailer.filterFirst < p.row && p.row <= p.trailer.filterLast:
		p.fail(p.out.endRow(p.row, hiddenByFilter))
	default:
		p.fail(p.out.endRow(p.row, hiddenByHand))
	}
}

// moveTo moves to the cell that a reference names, or to the next one.
func (p *xlsxParser) moveTo(reference []byte) {
	column := p.column + 1
	if len(reference) > 0 {
		var digits []byte
		column, digits = splitReference(reference)
		if !p.numbered && len(digits) > 0 {
			p.row = parseIndex(digits)
		}
	}
	if column >= MaxColumns {
		p.fail(tooMany("columns", MaxColumns))
	} else if column <= p.column {
		p.fail(fmt.Errorf("cell %.20q is out of order", reference))
	}
	p.column = column
}

// huge is past every limit, and small enough not to overflow as digits are added.
const huge = 1 << 26

// splitReference returns the column of a reference such as C14, or -1, and its digits.
func splitReference(reference []byte) (column int, digits []byte) {
	for i, c := range reference {
		c |= 'a' - 'A'
		if c < 'a' || c > 'z' {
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
