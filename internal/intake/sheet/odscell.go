package sheet

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// An odsType is a cell's value-type attribute.
type odsType uint8

const (
	odsUntyped odsType = iota
	odsText
	odsError
	odsNumber
	odsPercentage
	odsDate
	odsTime
	odsBool
)

func odsTypeOf(attribute []byte) odsType {
	switch string(attribute) {
	case "float", "currency":
		return odsNumber
	case "string":
		return odsText
	case "percentage":
		return odsPercentage
	case "date":
		return odsDate
	case "time":
		return odsTime
	case "boolean":
		return odsBool
	case "error":
		return odsError
	default:
		return odsUntyped
	}
}

func (p *odsParser) readCell() {
	c := &p.cell
	*c = odsCell{column: p.column, repeats: 1, style: noStyle, kind: Text, text: c.text[:0], link: c.link[:0]}
	typ := p.cellAttributes()
	if c.style == noStyle {
		c.style = p.defaultStyle()
	}
	p.column = min(p.column+c.repeats, huge)

	hasValue := typ >= odsNumber && len(p.value) > 0
	paragraphs := p.readParagraphs()
	if len(p.formula) > 0 {
		p.readFormula()
	}
	switch {
	case typ == odsError || len(p.formula) > 0 && hasValue && odsErrorText.Match(c.text):
		c.kind = Error
		if len(c.text) == 0 {
			c.text = append(c.text, "#N/A"...)
		}
	case hasValue:
		p.spellValue(typ)
	case typ == odsText && len(p.value) > 0:
		c.text = append(c.text[:0], p.decode(p.value)...)
	case len(p.formula) > 0 && paragraphs == 0 && typ != odsText:
		c.text = append(append(c.text, '='), p.formula...)
		c.kind = Uncalculated
	}
	p.checkUTF8(c.text)
	if p.err == nil {
		p.fail(p.storeCell())
	}
}

// odsErrorText is what older programs show for a formula that failed, while they store 0.
var odsErrorText = regexp.MustCompile(`^(#[A-Z]|Err:\d)`)

// cellAttributes sets p.cell, and p.value and p.formula as they are stored.
func (p *odsParser) cellAttributes() (typ odsType) {
	p.value = p.value[:0]
	p.formula = p.formula[:0]
	for key, value := p.attribute(); key != nil; key, value = p.attribute() {
		switch string(localName(key)) {
		case "value-type": // LibreOffice has a second one, which alone tells an error
			if typ != odsError {
				typ = odsTypeOf(value)
			}
		case "value", "date-value", "time-value", "boolean-value":
			p.value = append(p.value[:0], value...)
		case "string-value":
			if len(p.value) == 0 {
				p.value = append(p.value, value...)
			}
		case "style-name":
			p.cell.style = p.styleNamed(value)
		case "formula":
			p.formula = append(p.formula, value...)
		case "number-columns-repeated":
			p.cell.repeats = p.count(value)
		case "number-columns-spanned":
			p.cell.across = p.count(value) - 1
		case "number-rows-spanned":
			p.cell.down = p.count(value) - 1
		}
	}
	return typ
}

// readFormula takes the "of:=" off p.formula, and notes the target if it is a hyperlink.
func (p *odsParser) readFormula() {
	text := p.decode(p.formula)
	if _, body, ok := strings.Cut(text, "="); ok && body != "" {
		text = body
	}
	p.formula = append(p.formula[:0], text...)
	if target := formulaLink(p.formula); target != "" {
		p.cell.link = append(p.cell.link[:0], target...)
	}
}

// readParagraphs reads the text that a cell shows, without its comment and its pictures.
func (p *odsParser) readParagraphs() (count int) {
	for p.next() {
		if string(p.name) != "p" && string(p.name) != "h" {
			p.skip()
			continue
		}
		if count > 0 {
			p.cell.text = append(p.cell.text, '\n')
		}
		count++
		p.readParagraph()
	}
	return count
}

func (p *odsParser) readParagraph() {
	c := &p.cell
	for depth := 1; depth > 0 && p.err == nil; {
		var isChild bool
		c.text, isChild = p.textUntilChild(c.text)
		switch {
		case len(c.text) > MaxCellBytes:
			p.fail(textTooLong())
		case !isChild:
			depth--
		case string(p.name) == "annotation" || string(p.name) == "ruby-text" || string(p.name) == "frame":
			p.skip()
		default:
			p.enterInline()
			depth++
		}
	}
}

// enterInline takes in what an element inside a paragraph stands for, apart from its text.
func (p *odsParser) enterInline() {
	c := &p.cell
	switch string(p.name) {
	case "s":
		c.text = append(c.text, bytes.Repeat([]byte{' '}, min(p.count(p.find("c")), MaxCellBytes+1))...)
	case "tab":
		c.text = append(c.text, '\t')
	case "line-break":
		c.text = append(c.text, '\n')
	case "span":
		c.struck = c.struck || p.file.styles.struckSpans[string(p.find("style-name"))]
	case "a":
		if target := p.findText("href"); len(c.link) == 0 && !strings.HasPrefix(target, "#") {
			c.link = append(c.link, target...)
		}
	}
}

// spellValue replaces the text that p.cell shows by that of p.value.
func (p *odsParser) spellValue(typ odsType) {
	c := &p.cell
	format := p.file.styles.resolved[c.style].format
	dst := c.text[:0]
	const dayZero = "1899-12-30"
	switch {
	case typ == odsBool:
		c.text, c.kind = appendBool(dst, p.value)
	case typ == odsTime:
		c.text, c.kind = p.appendTime(dst, format)
	case typ == odsDate && string(p.value) == dayZero:
		dst = append(dst, '0')
		c.text = dst
		c.kind = BadDate
	case typ == odsDate:
		c.text, c.kind = appendISO(dst, bytes.TrimPrefix(p.value, []byte(dayZero)), format)
	default:
		if len(c.text) > 1 && c.text[0] == '0' && '0' <= c.text[1] && c.text[1] <= '9' && isClean(p.value) {
			var err error
			c.style, err = p.file.styles.padded(c.style, p.value, c.text)
			p.fail(err)
		}
		c.text, c.kind = appendStored(dst, p.value, format, p.file.date1904)
		if typ == odsPercentage && c.style == plainStyle {
			c.style = percentStyle
		}
	}
}

var isoDuration = regexp.MustCompile(`^(-?)P(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d*)?)S)?)?$`)

// appendTime spells p.value, which is a duration such as PT11H30M00S.
func (p *odsParser) appendTime(dst []byte, format *numberFormat) ([]byte, Kind) {
	parts := isoDuration.FindSubmatch(p.value)
	if parts == nil {
		p.fail(fmt.Errorf("%.40q is not a time", p.value))
		return dst, Blank
	}
	var seconds float64
	for i, unit := range [...]float64{secondsPerDay, 3600, 60, 1} {
		n, _ := strconv.ParseFloat(string(parts[2+i]), 64) // 0 for a part that is left out
		seconds += n * unit
	}
	if len(parts[1]) > 0 {
		seconds = -seconds
	}
	if days := seconds / secondsPerDay; math.Abs(days) > longestClockDays { // a date that shows only its time
		if !format.showsTime() {
			format = &numberFormat{meaning: asDuration}
		}
		return appendSerial(dst, days, format, p.file.date1904)
	}
	duration := time.Duration(seconds * float64(time.Second)).Round(format.resolution())
	return appendDuration(dst, duration.Microseconds()), Time
}
