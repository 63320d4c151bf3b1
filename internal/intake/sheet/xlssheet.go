package sheet

import (
	"cmp"
	"errors"
	"io"
	"math"
	"slices"
)

// The size of an .xls worksheet.
const (
	xlsRows    = 1 << 16
	xlsColumns = 1 << 8
)

// An xlsSheet holds a worksheet of an .xls file. It is read whole before its first
// row is given: programs write cells in any order, and merged ranges after them.
type xlsSheet struct {
	*biffReader
	rows     []xlsRow
	cells    int
	texts    sharedStrings // those that are stored with their cells
	areas    areaList
	filtered bool

	row     int      // of the last cell, from 1
	pending *xlsCell // the formula whose text result comes next
	text    []byte
}

type xlsRow struct {
	cells  []xlsCell
	hidden bool
}

type xlsCell struct {
	value   uint64 // as storage says: a float's bits, a text's index, 0 or 1, or an error's code
	style   uint16
	column  uint16
	storage storage
}

func (x *xlsFile) parse(entry xlsSheetEntry, out *rowWriter) error {
	stream, err := openWorkbookStream(x.r, x.size)
	if err == nil {
		err = stream.seek(entry.offset)
	}
	if err != nil {
		return inSheet(err, entry.name, 1)
	}
	s := &xlsSheet{biffReader: newBIFFReader(io.LimitReader(stream, entry.length))}
	s.readRecords()
	if s.err != nil {
		return inSheet(s.err, entry.name, s.row)
	}
	out.upcoming = s.areas.byFirstRow()
	for i, row := range s.rows {
		if err := x.writeRow(s, i+1, row, out); err != nil {
			return inSheet(err, entry.name, i+1)
		}
	}
	return nil
}

func (s *xlsSheet) readRecords() {
	if s.next() && s.kind != recordBOF {
		s.fail(errNoBOF)
	}
	for depth := 1; depth > 0 && s.next(); { // a chart has records of its own inside the sheet's
		switch {
		case s.kind == recordBOF:
			depth++
		case s.kind == recordEOF:
			depth--
		case depth == 1:
			s.readRecord()
		}
	}
	s.fail(s.texts.finish())
}

func (s *xlsSheet) readRecord() {
	switch s.kind {
	case recordNumber:
		s.addCell().set(storedNumber, s.uint64())
	case recordRK:
		s.addCell().set(storedNumber, expandRK(s.uint32()))
	case recordMulRK:
		const entryBytes = 6
		row := s.uint16()
		for column := s.uint16(); len(s.data) >= entryBytes && s.err == nil; column++ {
			s.addCellAt(row, column).set(storedNumber, expandRK(s.uint32()))
		}
	case recordLabelSST:
		s.addCell().set(storedShared, uint64(s.uint32()))
	case recordLabel, recordRString:
		s.readText(s.addCell())
	case recordBoolErr:
		cell := s.addCell()
		cell.set(storedBool, uint64(s.uint8()))
		if s.uint8() != 0 {
			cell.storage = storedError
		}
	case recordFormula:
		s.readFormula(s.addCell())
	case recordString:
		if s.pending != nil {
			s.readText(s.pending)
		}
	case recordRow:
		s.readRowProperties()
	case recordFilterMode:
		s.filtered = true
	case recordMergeCells:
		for n := s.uint16(); n > 0 && s.err == nil; n-- {
			s.fail(s.areas.add(s.readArea()))
		}
	case recordHLink:
		s.readHyperlink()
	}
}

func (c *xlsCell) set(s storage, value uint64) {
	c.storage = s
	c.value = value
}

// addCell reads the place and the style that a cell's record starts with. The cell is valid until the next.
func (s *xlsSheet) addCell() *xlsCell {
	row := s.uint16()
	return s.addCellAt(row, s.uint16())
}

func (s *xlsSheet) addCellAt(row, column int) *xlsCell {
	s.row = row + 1
	s.pending = nil
	s.cells++
	if column >= MaxColumns || s.cells > xlsRows*xlsColumns {
		s.fail(errors.New("it has more cells than an .xls file can"))
	}
	r := s.rowAt(row)
	if r.cells == nil && row > 0 {
		r.cells = make([]xlsCell, 0, min(len(s.rows[row-1].cells), xlsColumns))
	}
	r.cells = append(r.cells, xlsCell{column: uint16(column), style: uint16(s.uint16())})
	return &r.cells[len(r.cells)-1]
}

func (s *xlsSheet) rowAt(index int) *xlsRow {
	for len(s.rows) <= index {
		s.rows = append(s.rows, xlsRow{})
	}
	return &s.rows[index]
}

func (s *xlsSheet) readRowProperties() {
	const hiddenFlag = 0x20
	row := s.rowAt(s.uint16())
	s.skip(10) // its columns, its height, and unused fields
	row.hidden = s.uint8()&hiddenFlag != 0
}

func (s *xlsSheet) readArea() area {
	firstRow, lastRow, firstColumn, lastColumn := s.uint16(), s.uint16(), s.uint16(), s.uint16()
	return newArea(firstRow+1, lastRow+1, firstColumn, lastColumn, "")
}

// expandRK returns the bits of the float that a number stored in 30 bits stands for.
func expandRK(rk uint32) uint64 {
	const inHundredths, isInteger = 1, 2
	number := math.Float64frombits(uint64(rk&^3) << 32)
	if rk&isInteger != 0 {
		number = float64(int32(rk) >> 2)
	}
	if rk&inHundredths != 0 {
		number /= 100
	}
	return math.Float64bits(number)
}

func (s *xlsSheet) readText(cell *xlsCell) {
	cell.set(storedText, uint64(s.texts.count))
	s.pending = nil
	s.text = s.appendString(s.text[:0], s.uint16())
	s.fail(s.texts.add(s.text, false))
	if s.texts.inMemory+len(s.texts.pending) > maxIndexBytes {
		s.fail(tooMany("bytes of text outside its table of texts", maxIndexBytes))
	}
}

func (s *xlsSheet) readFormula(cell *xlsCell) {
	// A result other than a number is stored as a NaN, with its kind in the first byte and its value in the third.
	const isText, isBool, isError = 0, 1, 2
	result := s.uint64()
	switch kind := result & 0xff; {
	case result>>48 != 0xffff:
		cell.set(storedNumber, result)
	case kind == isText:
		cell.storage = storedNoResult
		s.pending = cell
	case kind == isBool:
		cell.set(storedBool, result>>16&0xff)
	case kind == isError:
		cell.set(storedError, result>>16&0xff)
	default:
		cell.storage = storedNothing
	}
	s.skip(6) // flags, and a field that is not used
	length := s.uint16()
	if target := compiledFormulaLink(s.data[:min(length, len(s.data))]); target != "" {
		s.fail(s.areas.add(newArea(s.row, s.row, int(cell.column), int(cell.column), target)))
	}
}

var xlsErrors = map[uint64]string{
	0x00: "#NULL!", 0x07: "#DIV/0!", 0x0f: "#VALUE!", 0x17: "#REF!", 0x1d: "#NAME?", 0x24: "#NUM!", 0x2a: "#N/A",
}

func (x *xlsFile) writeRow(s *xlsSheet, number int, row xlsRow, out *rowWriter) error {
	slices.SortStableFunc(row.cells, func(a, b xlsCell) int { return cmp.Compare(a.column, b.column) })
	for i, cell := range row.cells {
		if i+1 < len(row.cells) && row.cells[i+1].column == cell.column {
			continue // it was overwritten
		}
		if err := x.writeCell(s, cell, out); err != nil {
			return err
		}
	}
	switch {
	case !row.hidden:
		return out.endRow(number, visible)
	case s.filtered:
		return out.endRow(number, hiddenByFilter)
	default:
		return out.endRow(number, hiddenByHand)
	}
}

func (x *xlsFile) writeCell(s *xlsSheet, cell xlsCell, out *rowWriter) error {
	style := elementOrZero(x.styles, int(cell.style))
	start := len(out.text)
	var kind Kind
	switch cell.storage {
	case storedShared:
		return out.addShared(int(cell.column), &x.strings, int(cell.value), style)
	case storedText:
		return out.addShared(int(cell.column), &s.texts, int(cell.value), style)
	case storedNumber:
		out.text, kind = appendFormatted(out.text, math.Float64frombits(cell.value), style.format, x.date1904)
	case storedBool:
		out.text, kind = appendBool(out.text, []byte{'0' + byte(min(cell.value, 1))})
	case storedError:
		out.text = append(out.text, cmp.Or(xlsErrors[cell.value], "#N/A")...)
		kind = Error
	case storedNoResult:
		out.text = append(out.text, '=')
		kind = Uncalculated
	default:
	}
	return out.add(int(cell.column), start, kind, style)
}
