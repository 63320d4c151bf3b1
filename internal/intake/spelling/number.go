package spelling

import (
	"bytes"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rowstep/rowstep/internal/record"
)

const maxDigits = 1000

// A numeral is a number taken apart, but for the marks among its digits.
type numeral struct {
	negative bool
	percent  bool
	currency string
	body     string // digits with their group and decimal marks
	exponent int
}

// ReadNumber takes a number that the file stores as one, in canonical form, and
// whether it is shown in per cent.
func (c *Column) ReadNumber(number string, percent bool, row int) (string, Fault) {
	if fault := CheckNumber(c.typ, number); fault != "" {
		return "", fault
	}
	c.current = Sample{number, row}
	return c.withUnit(number, "", percent)
}

func (c *Column) withUnit(number, currency string, percent bool) (string, Fault) {
	if fault := c.units.check(number, currency, percent, c.current); fault != "" {
		return "", fault
	}
	return number, ""
}

func (c *Column) readNumeral(text string) (string, Fault) {
	if value, ok := c.plainNumber(text); ok {
		return c.withUnit(value, "", false)
	}
	n, ok := splitNumeral(strings.TrimPrefix(text, "'")) // the apostrophe keeps a spreadsheet from reading a formula
	if !ok {
		return "", NotNumber
	}
	if c.typ == record.Integer && n.exponent > 10 && IsShortened(text) {
		return "", Shortened
	}
	var room [2][32]byte
	point, pointOK := n.appendTo(room[0][:0], '.', ',')
	comma, commaOK := n.appendTo(room[1][:0], ',', '.')
	pointOK = pointOK && c.all&DecimalPoint != 0
	commaOK = commaOK && c.all&DecimalComma != 0

	value, valid := point, DecimalPoint
	switch {
	case !pointOK && !commaOK:
		return "", c.notNumber(n)
	case !pointOK:
		value, valid = comma, DecimalComma
	case !commaOK:
	case bytes.Equal(point, comma):
		valid = c.all
	case c.open == DecimalComma:
		value, valid = comma, DecimalComma
	case c.open != DecimalPoint:
		c.pointGroups = c.pointGroups || strings.Contains(n.body, ".")
		c.commaGroups = c.commaGroups || bytes.IndexByte(comma, '.') >= 0
		return "", Ambiguous
	}
	return c.acceptNumber(n, value, valid)
}

func (c *Column) acceptNumber(n numeral, value []byte, valid Readings) (string, Fault) {
	number := c.keep(append(c.scratch, value...))
	if fault := CheckNumber(c.typ, number); fault != "" {
		return "", fault
	}
	if fault := c.narrow(valid); fault != "" {
		return "", fault
	}
	return c.withUnit(number, n.currency, n.percent)
}

func (c *Column) notNumber(n numeral) Fault {
	if _, ok := n.appendTo(nil, '.', ','); ok {
		return NotNumber + " with a decimal comma"
	}
	if _, ok := n.appendTo(nil, ',', '.'); ok {
		return NotNumber + " with a decimal point"
	}
	return NotNumber
}

// SettleWhole settles an integer column that has been read to its end, if its
// only ambiguous values are like 1,234, which is whole in one reading alone.
func (c *Column) SettleWhole() {
	if c.typ == record.Integer && c.commaGroups && !c.pointGroups && !c.Settled() {
		c.open = DecimalPoint
	}
}

// CheckNumber says why a decimal in canonical form is not of that type, if it is not.
func CheckNumber(typ record.Type, number string) Fault {
	switch {
	case len(number) > maxDigits:
		return outOfRange
	case typ != record.Integer:
		return ""
	case strings.IndexByte(number, '.') >= 0:
		return notWhole
	case len(number) > 18:
		if _, err := strconv.ParseInt(number, 10, 64); err != nil {
			return outOfRange
		}
	}
	return ""
}

// plainNumber is the short way for 17, and for 12.50 or 12,50 once the decimal mark is known.
func (c *Column) plainNumber(text string) (value string, ok bool) {
	whole, rest := cutDigits(text)
	if whole == "" || len(text) > 18 || whole[0] == '0' && len(whole) > 1 {
		return "", false
	}
	if rest == "" {
		return text, true
	}
	isDecimalMark := rest[0] == '.' && c.open == DecimalPoint || rest[0] == ',' && c.open == DecimalComma
	fraction, after := cutDigits(rest[1:])
	if !isDecimalMark || c.typ != record.Decimal || after != "" {
		return "", false
	}
	fraction = strings.TrimRight(fraction, "0")
	switch {
	case fraction == "":
		return whole, true
	case rest[0] == '.':
		return text[:len(whole)+1+len(fraction)], true
	}
	return c.keep(append(append(append(c.scratch, whole...), '.'), fraction...)), true
}

// splitNumeral takes the sign, a currency, a percent sign and the
// exponent off a number: -$5, (5.00), 5-, 5 €, EUR 5, 12.5%, 1.5E-3.
func splitNumeral(text string) (n numeral, ok bool) {
	const digits = "0123456789"
	first, last := strings.IndexAny(text, digits), strings.LastIndexAny(text, digits)
	if first < 0 || len(text) > maxDigits {
		return n, false
	}
	before, after := text[:first], text[last+1:]
	if endsInMark(before) {
		before = before[:len(before)-1]
	}
	if after == "." || after == "," {
		after = ""
	}
	n.body = text[len(before) : len(text)-len(after)]
	if e := strings.IndexAny(n.body, "eE"); e >= 0 {
		exponent, err := strconv.Atoi(n.body[e+1:])
		if err != nil || exponent > maxDigits || exponent < -maxDigits {
			return n, false
		}
		n.body = n.body[:e]
		n.exponent = exponent
	}
	ok = n.readSigns(before, after)
	return n, ok
}

// endsInMark reports whether the text before a number's first digit ends in
// its decimal mark, as in $.50. The dot of Fr.50 belongs to the currency.
func endsInMark(before string) bool {
	rest := strings.TrimRight(before, ".,")
	last, _ := utf8.DecodeLastRuneInString(rest)
	return len(rest) < len(before) && !unicode.IsLetter(last)
}

// readSigns reads what stands before and after a number's digits.
func (n *numeral) readSigns(before, after string) (ok bool) {
	signs, units, open := 0, 0, false
	for side, text := range [2]string{before, after} {
		for text != "" {
			r, size := utf8.DecodeRuneInString(text)
			rest := text[size:]
			switch {
			case r == '-' || r == '−' || r == '–' && side == 0:
				n.negative = true
				signs++
			case r == '+' && side == 0:
				signs++
			case r == '(' && side == 0:
				n.negative = true
				open = true
				signs++
			case r == ')' && open && side == 1:
				open = false
			case r == '%' && side == 1:
				n.percent = true
				n.exponent -= 2
				units++
			case !unicode.IsSpace(r):
				n.currency, rest = cutCurrency(text)
				if n.currency == "" {
					return false
				}
				units++
			}
			text = rest
		}
	}
	return signs <= 1 && units <= 1 && !open
}

// appendTo appends the canonical form of the numeral under one reading.
func (n *numeral) appendTo(dst []byte, decimalMark, groupMark byte) ([]byte, bool) {
	whole, fraction := n.body, ""
	if i := strings.IndexByte(whole, decimalMark); i >= 0 {
		whole, fraction = whole[:i], whole[i+1:]
	}
	var room [32]byte
	digits, ok := appendUngrouped(room[:0], whole, rune(groupMark))
	if _, rest := cutDigits(fraction); !ok || rest != "" || len(digits)+len(fraction) == 0 {
		return nil, false
	}
	digits = append(digits, fraction...)
	significant := bytes.TrimLeft(digits, "0")
	point := len(significant) - len(fraction) + n.exponent
	significant = bytes.TrimRight(significant, "0")
	if len(significant) == 0 {
		return append(dst, '0'), true
	}
	if n.negative {
		dst = append(dst, '-')
	}
	switch {
	case point <= 0:
		return append(appendZeros(append(dst, "0."...), -point), significant...), true
	case point >= len(significant):
		return appendZeros(append(dst, significant...), point-len(significant)), true
	default:
		return append(append(append(dst, significant[:point]...), '.'), significant[point:]...), true
	}
}

func appendZeros(dst []byte, n int) []byte {
	for range n {
		dst = append(dst, '0')
	}
	return dst
}

// appendUngrouped appends the digits of a whole number. If they are grouped, it
// is by one mark and in threes (1,234,567), or the Indian way (12,34,567).
func appendUngrouped(dst []byte, whole string, groupMark rune) ([]byte, bool) {
	group, rest := cutDigits(whole)
	dst = append(dst, group...)
	if rest == "" {
		return dst, true
	}
	mark, size := utf8.DecodeRuneInString(rest)
	if group == "" || group[0] == '0' || len(group) > 3 ||
		mark != groupMark && mark != '\'' && mark != '’' && !unicode.Is(unicode.Zs, mark) {
		return nil, false
	}
	separator, threes, twos := rest[:size], true, mark == ',' && len(group) < 3
	for strings.HasPrefix(rest, separator) {
		group, rest = cutDigits(rest[size:])
		dst = append(dst, group...)
		if rest != "" {
			threes = threes && len(group) == 3
			twos = twos && len(group) == 2
		}
	}
	return dst, rest == "" && len(group) == 3 && (threes || twos)
}
