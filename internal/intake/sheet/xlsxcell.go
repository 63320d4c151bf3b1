package sheet

import (
	"bytes"
	"fmt"
)

// A storage is how a cell's value is stored: its t attribute.
type storage uint8

const (
	storedNumber storage = iota
	storedShared
	storedText
	storedBool
	storedError
	storedISO
)

func storageOf(t []byte) storage {
	switch string(t) {
	case "n", "":
		return storedNumber
	case "s":
		return storedShared
	case "b":
		return storedBool
	case "e":
		return storedError
	case "d":
		return storedISO
	default: // str, inlineStr
		return storedText
	}
}

// content says what was inside a cell's element.
type content struct{ value, inline, formula bool }

func (p *sheetParser) readCell(rowNumbered bool) {
	b := p.batch
	start := len(b.text)
	stored, style := p.cellAttributes(rowNumbered)
	has := p.cellContent()
	cell := batchCell{start: uint32(start), style: style, column: uint16(p.column)}

	value := b.text[start:]
	if stored != storedText && !has.inline {
		value = bytes.TrimSpace(value)
	}
	switch {
	case has.formula && !has.inline && p.lacksResult(stored, has, value):
		b.text = p.finishText(append(append(b.text[:start], '='), p.formula...), start)
		cell.kind = Uncalculated
	case len(value) == 0 || p.err != nil:
		b.text = b.text[:start]
		return
	case has.inline:
		cell.kind = Text
	case stored == storedShared:
		p.addShared(cell, value)
		b.text = b.text[:start]
		return
	default:
		cell.kind = p.respell(start, value, stored, style)
	}
	cell.end = uint32(len(b.text))
	p.add(cell, len(b.text)-start)
}

func (p *sheetParser) cellAttributes(rowNumbered bool) (stored storage, style uint32) {
	var reference []byte
	for key, value := p.attribute(); key != nil; key, value = p.attribute() {
		switch string(key) {
		case "r":
			reference = value
		case "t":
			stored = storageOf(value)
		case "s":
			style = uint32(max(parseIndex(value), 0))
		}
	}
	p.place(reference, rowNumbered)
	return stored, style
}

// cellContent appends the stored value to the batch's text. An inline string
// wins over a stray value beside it.
func (p *sheetParser) cellContent() (has content) {
	b := p.batch
	start := len(b.text)
	for p.next() {
		switch {
		case string(p.name) == "v" && !has.inline:
			b.text, has.value = p.text(b.text[:start]), true
		case string(p.name) == "is":
			b.text, has.inline = p.richText(b.text[:start]), true
		case string(p.name) == "f":
			p.formula, has.formula = p.text(p.formula[:0]), true
		default:
			p.skip()
		}
	}
	return has
}

// lacksResult judges a formula. Only one that gives text can have an empty result.
func (p *sheetParser) lacksResult(stored storage, has content, value []byte) bool {
	if stored == storedText {
		return !has.value
	}
	return len(value) == 0 || p.book.zeroMeansUncalculated && stored == storedNumber && string(value) == "0"
}

// respell replaces the value at the end of the batch's text by the cell's text.
func (p *sheetParser) respell(start int, value []byte, stored storage, style uint32) (kind Kind) {
	b := p.batch
	switch dst := b.text[:start]; stored {
	case storedNumber:
		if f := p.book.format(style); f != nil && f.meaning != asCode {
			b.text, kind = appendSerial(dst, value, f.meaning, p.book.date1904)
		} else {
			b.text, kind = appendNumber(dst, value)
		}
	case storedISO:
		b.text, kind = appendISO(dst, value)
	case storedBool:
		b.text, kind = appendBool(dst, value)
	case storedError:
		b.text, kind = append(b.text[:start], value...), Error
	default:
		kind = Text
	}
	if kind == Text || kind == Error {
		b.text = p.finishText(b.text, start)
	}
	return kind
}

func appendBool(dst, stored []byte) ([]byte, Kind) {
	switch string(stored) {
	case "1", "true":
		return append(dst, "TRUE"...), Bool
	case "0", "false":
		return append(dst, "FALSE"...), Bool
	default:
		return append(dst, stored...), Text
	}
}

func (p *sheetParser) addShared(cell batchCell, value []byte) {
	index := parseIndex(value)
	if index < 0 || index >= p.book.strings.count {
		p.fail(fmt.Errorf("cell %s names a text that the file does not have", CellName(p.column, p.row)))
		return
	}
	if length := len(p.book.strings.get(index)); length > 0 {
		cell.start, cell.kind, cell.shared = uint32(index), Text, true
		p.add(cell, length)
	}
}

func (p *sheetParser) add(cell batchCell, length int) {
	p.batch.cells = append(p.batch.cells, cell)
	if p.rowBytes += length; p.rowBytes > MaxRowBytes {
		p.fail(tooLarge("the row is longer than the limit of %s", byteSize(MaxRowBytes)))
	}
}
