package sheet

import (
	"cmp"
	"fmt"
	"slices"
)

// An odsParser walks one table of an .ods file and stores its rows. A run of
// equal rows or cells is one element with a count, and stays one until it is read.
type odsParser struct {
	*walker
	file *odsFile

	row, column  int // where the parser is
	columnStyles []styleRun
	rowStyle     int // of the row's cells that name none; noStyle leaves it to their columns

	cell   odsCell
	stored []byte // the row's cells

	rowCells, rowBytes     int64
	sheetCells, sheetBytes int64

	value, formula []byte
}

// A styleRun gives the cells that name no style one, in the columns before end.
type styleRun struct{ end, style int }

const noStyle = -1

// readRows goes through a table, and the groups that its rows and columns may be in.
func (p *odsParser) readRows() {
	for depth := 1; depth > 0 && p.err == nil; {
		if !p.next() {
			depth--
			continue
		}
		switch string(p.name) {
		case "table-row":
			p.readRow()
		case "table-column":
			p.readColumn()
		case "table-rows", "table-header-rows", "table-row-group",
			"table-columns", "table-header-columns", "table-column-group":
			depth++
		default:
			p.skip()
		}
	}
}

// count reads an attribute that says how many of something there are.
func (p *odsParser) count(value []byte) int {
	if value == nil {
		return 1
	}
	n := parseIndex(value)
	if n < 0 {
		p.fail(fmt.Errorf("%.20q is not a count", value))
	}
	return max(n, 1)
}

func (p *odsParser) readColumn() {
	start := elementOrZero(p.columnStyles, len(p.columnStyles)-1).end
	if start < MaxColumns {
		end := start + p.count(p.find("number-columns-repeated"))
		p.columnStyles = append(p.columnStyles, styleRun{end, p.styleNamed(p.find("default-cell-style-name"))})
	}
	p.skip()
}

func (p *odsParser) styleNamed(name []byte) int {
	index, err := p.file.styles.resolve(name)
	p.fail(err)
	return index
}

func (p *odsParser) readRow() {
	repeats, v := 1, visible
	p.rowStyle = noStyle
	for key, value := p.attribute(); key != nil; key, value = p.attribute() {
		switch string(localName(key)) {
		case "number-rows-repeated":
			repeats = p.count(value)
		case "default-cell-style-name":
			p.rowStyle = p.styleNamed(value)
		case "visibility":
			v = odsVisibilities[string(value)]
		}
	}
	p.column = 0
	p.stored = p.stored[:0]
	p.rowCells = 0
	p.rowBytes = 0
	for p.next() {
		if string(p.name) == "table-cell" || string(p.name) == "covered-table-cell" {
			p.readCell()
		} else {
			p.skip()
		}
	}
	if len(p.stored) > 0 && p.err == nil {
		p.fail(p.storeRows(repeats, v))
	}
	if p.err == nil {
		p.row = min(p.row+repeats, huge)
	}
}

var odsVisibilities = map[string]visibility{"collapse": hiddenByHand, "filter": hiddenByFilter}

// storeRows holds a run of rows to the limits before any of it is written out.
func (p *odsParser) storeRows(repeats int, v visibility) error {
	if p.rowBytes == 0 { // it has only merged ranges
		if p.row > MaxWorksheetRows {
			return nil
		}
		repeats = 1
	}
	p.sheetCells += p.rowCells * int64(repeats)
	p.sheetBytes += p.rowBytes * int64(repeats)
	switch {
	case p.row+repeats-1 > MaxWorksheetRows:
		return tooMany("rows", MaxWorksheetRows)
	case p.sheetCells > maxCells:
		return tooMany("cells in a sheet", maxCells)
	case p.sheetBytes > MaxInflatedBytes:
		return tooMuchText()
	}
	return p.file.storeRow(p.row, repeats, v, p.stored)
}

// storeCell adds p.cell to the row, unless it has nothing to say.
func (p *odsParser) storeCell() error {
	c := &p.cell
	if len(c.text) == 0 {
		if c.across+c.down == 0 || c.column >= MaxColumns {
			return nil
		}
		c.repeats = 1
		c.link = c.link[:0]
	}
	p.rowCells += int64(c.repeats)
	p.rowBytes += int64(c.repeats) * int64(len(c.text)+len(c.link))
	switch {
	case c.column+c.repeats > MaxColumns:
		return tooMany("columns", MaxColumns)
	case len(c.text) > MaxCellBytes:
		return textTooLong()
	case p.rowBytes > MaxRowBytes:
		return rowTooLong()
	}
	p.stored = c.appendTo(p.stored)
	return nil
}

// defaultStyle returns the style of the current cell if it names none.
func (p *odsParser) defaultStyle() int {
	if p.rowStyle != noStyle {
		return p.rowStyle
	}
	i, _ := slices.BinarySearchFunc(p.columnStyles, p.column+1, func(run styleRun, end int) int {
		return cmp.Compare(run.end, end)
	})
	return elementOrZero(p.columnStyles, i).style
}
