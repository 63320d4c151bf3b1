package sheet

import (
	"slices"
	"strconv"
	"strings"
)

// A section is the part of a number format that serves some of the numbers.
type section struct {
	// It serves the numbers that compare with bound as operator says; "" is all.
	operator string
	bound    float64

	grouped, percent bool
	// displayed is set if what the section shows says more than the number does: it
	// makes a code, or fixes the decimals. Grouping, a currency or a unit is only looks.
	displayed bool
	isCode    bool

	whole    []placeholder // the digits before the point
	decimals string        // the placeholders after it
	suffix   string
}

// A placeholder stands for one digit, and has the text that is shown before it.
type placeholder struct {
	before string
	padded bool // it shows 0 where the number has no digit
}

// numberSections builds a format's sections, and gives each its condition.
func numberSections(all [][]token) []section {
	const forNumbers = 3 // a fourth is for texts
	var sections []section
	for i, tokens := range all[:min(len(all), forNumbers)] {
		if i > 0 && slices.Contains(tokens, token{generalToken, "@"}) {
			break
		}
		sections = append(sections, newSection(tokens))
	}
	if len(sections) == 2 && sections[0].operator == "" {
		sections[0].operator = ">="
	}
	for i, usual := range [...]string{">", "<"} {
		if len(sections) == forNumbers && sections[i].operator == "" {
			sections[i].operator = usual
		}
	}
	return sections
}

func newSection(tokens []token) section {
	var s section
	var afterPoint, onlyLooks, textInDecimals bool
	for _, t := range tokens {
		switch {
		case t.kind == conditionToken:
			number := strings.TrimLeft(t.text, "<>=")
			s.operator = t.text[:len(t.text)-len(number)]
			s.bound, _ = strconv.ParseFloat(strings.TrimSpace(number), 64)
		case t.kind == digitToken && afterPoint:
			textInDecimals = textInDecimals || s.suffix != ""
			s.decimals += t.text
		case t.kind == digitToken:
			s.whole = append(s.whole, placeholder{before: s.suffix, padded: t.text == "0"})
			s.suffix = ""
		case t.kind == pointToken:
			onlyLooks = onlyLooks || afterPoint || s.suffix != ""
			afterPoint = true
		case t.kind == commaToken:
			s.grouped = true
		case t.kind == percentToken:
			s.percent = true
			s.suffix += t.text
		case t.kind == literalToken || t.kind == dateToken:
			s.suffix += t.text
		case t.text == "/" && !slices.Contains(tokens, token{digitToken, "?"}): // 00/0000 is no fraction
			s.suffix += t.text
		default:
			onlyLooks = true
		}
	}
	if onlyLooks || textInDecimals || s.grouped || len(s.whole) == 0 {
		return s
	}
	s.isCode = s.decimals == "" && !s.percent && s.makesCode()
	s.displayed = s.isCode || (s.decimals != "" || s.percent) && s.isBare()
	return s
}

// makesCode reports whether a section pads a whole number with zeros, or sets
// text before or among its digits.
func (s *section) makesCode() bool {
	last := len(s.whole) - 1
	for i, p := range s.whole {
		setsOffThousands := strings.TrimSpace(p.before) == "" && (last+1-i)%3 == 0 && s.whole[last].padded // # ##0
		switch {
		case p.padded && i < last:
			return true
		case i == 0 && strings.Trim(p.before, " \u00a0$€£¥+-(") != "":
			return true
		case i > 0 && p.before != "" && !setsOffThousands:
			return true
		}
	}
	return false
}

// isBare reports whether a section shows nothing but digits, a minus and a per cent sign.
func (s *section) isBare() bool {
	hasText := func(p placeholder) bool { return p.before != "" }
	return strings.Trim(s.whole[0].before, " -") == "" && !slices.ContainsFunc(s.whole[1:], hasText) &&
		strings.Trim(s.suffix, " \u00a0%") == ""
}

var generalSection section

// sectionFor returns the section that shows a number, given as a Number cell's text.
func (f *numberFormat) sectionFor(number string) *section {
	if len(f.sections) == 1 && f.sections[0].operator == "" {
		return &f.sections[0]
	}
	value, _ := strconv.ParseFloat(number, 64)
	for i := range f.sections {
		if s := &f.sections[i]; s.serves(value) {
			return s
		}
	}
	return &generalSection
}

func (s *section) serves(value float64) bool {
	switch {
	case s.operator == "":
		return true
	case value < s.bound:
		return strings.Contains(s.operator, "<")
	case value > s.bound:
		return strings.Contains(s.operator, ">")
	default:
		return strings.Contains(s.operator, "=")
	}
}

// display returns a number as the section shows it, or unchanged if that would
// hide a digit or add nothing but looks.
func (s *section) display(number string) string {
	digits, negative := strings.CutPrefix(number, "-")
	if !s.displayed || negative && s.isCode {
		return number
	}
	whole, decimals, _ := strings.Cut(digits, ".")
	if s.percent {
		decimals += "00"
		whole += decimals[:2]
		decimals = strings.TrimRight(decimals[2:], "0")
	}
	if len(decimals) > len(s.decimals) {
		return number
	}
	shown := make([]byte, 0, 64)
	if negative && !strings.Contains(s.whole[0].before, "-") {
		shown = append(shown, '-')
	}
	shown = s.appendWhole(shown, strings.TrimLeft(whole, "0"))
	padding := max(strings.LastIndexByte(s.decimals, '0')+1-len(decimals), 0)
	if len(decimals)+padding > 0 {
		shown = append(shown, '.')
		shown = append(shown, decimals...)
		shown = append(shown, strings.Repeat("0", padding)...)
	}
	text := strings.TrimSpace(string(append(shown, s.suffix...)))
	if !strings.ContainsAny(text, "0123456789") {
		return number
	}
	return text
}

// appendWhole fills the placeholders from the right. The first takes the digits that are left over.
func (s *section) appendWhole(shown []byte, digits string) []byte {
	for i, p := range s.whole {
		shown = append(shown, p.before...)
		later := len(s.whole) - 1 - i
		if surplus := len(digits) - later; surplus > 0 {
			shown = append(shown, digits[:surplus]...)
			digits = digits[surplus:]
		} else if p.padded {
			shown = append(shown, '0')
		}
	}
	return shown
}
