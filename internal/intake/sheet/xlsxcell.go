package sheet

import (
	"bytes"
)

// A storage is how a cell's value is stored. In xlsx that is its t attribute.
type storage uint8

const (
	storedNumber storage = iota
	storedShared
	storedText
	storedBool
	storedError
	storedISO
	storedNoResult // in .xls, a formula that lacks the record with its text
	storedNothing  // in .xls, a formula that gives ""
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

// cellContent says what was inside a cell's element.
type cellContent struct{ value, inline, formula, struck bool }

func (p *xlsxParser) readCell() {
	out := p.out
	start := len(out.text)
	stored, style := p.cellAttributes()
	has := p.cellChildren()
	style.struck = style.struck || has.struck

	value := out.text[start:]
	if stored != storedText && !has.inline {
		value = bytes.TrimSpace(value)
	}
	out.text = out.text[:start]
	if p.err != nil {
		return
	}
	kind := Text
	switch {
	case has.formula && !has.inline && p.lacksResult(stored, has, value):
		out.text = append(out.text, '=')
		out.text = p.finishText(append(out.text, p.formula...), start)
		kind = Uncalculated
	case len(value) == 0:
		return
	case has.inline:
		out.text = out.text[:start+len(value)]
	case stored == storedShared:
		p.fail(out.addShared(p.column, &p.file.strings, parseIndex(value), style))
	default:
		out.text, kind = p.appendValue(out.text, value, stored, style.format)
	}
	p.fail(out.add(p.column, start, kind, style))
	if !has.formula {
		return
	}
	if target := formulaLink(p.formula); target != "" {
		p.fail(out.addArea(newArea(p.row, p.row, p.column, p.column, target)))
	}
}

func (p *xlsxParser) cellAttributes() (stored storage, s style) {
	var reference []byte
	styleIndex := 0
	for key, value := p.attribute(); key != nil; key, value = p.attribute() {
		switch string(key) {
		case "r":
			reference = value
		case "t":
			stored = storageOf(value)
		case "s":
			styleIndex = parseIndex(value)
		}
	}
	p.moveTo(reference)
	return stored, elementOrZero(p.file.styles, styleIndex)
}

// cellChildren appends the stored value to the batch's text. An inline string
// wins over a stray value beside it.
func (p *xlsxParser) cellChildren() (has cellContent) {
	b := p.out.batch
	start := len(b.text)
	for p.next() {
		switch {
		case string(p.name) == "v" && !has.inline:
			b.text = p.text(b.text[:start])
			has.value = true
		case string(p.name) == "is":
			b.text, has.struck = p.richText(b.text[:start])
			has.inline = true
		case string(p.name) == "f":
			p.formula = p.text(p.formula[:0])
			has.formula = true
		default:
			p.skip()
		}
	}
	return has
}

// lacksResult judges a formula. Only one that gives text can have an empty result.
func (p *xlsxParser) lacksResult(stored storage, has cellContent, value []byte) bool {
	if stored == storedText {
		return !has.value
	}
	return len(value) == 0 || p.file.zeroMeansUncalculated && stored == storedNumber && string(value) == "0"
}

// appendValue spells a stored value as a cell's text.
func (p *xlsxParser) appendValue(dst, value []byte, stored storage, format *numberFormat) ([]byte, Kind) {
	start := len(dst)
	kind := Text
	switch stored {
	case storedNumber:
		dst, kind = appendStored(dst, value, format, p.file.date1904)
	case storedISO:
		dst, kind = appendISO(dst, value, format)
	case storedBool:
		dst, kind = appendBool(dst, value)
	case storedError:
		dst = append(dst, value...)
		kind = Error
	default:
		dst = dst[:start+len(value)] // it is in place
	}
	if kind == Text || kind == Error {
		dst = p.finishText(dst, start)
	}
	return dst, kind
}
