// Package shape tells the rows of a table from what people put around them:
// titles, totals, notes and other tables. It judges by form alone, and knows
// nothing of importers.
package shape

import (
	"slices"
	"strings"
	"unicode"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/intake/spelling"
)

// Blank reports whether a cell shows nothing.
func Blank(c sheet.Cell) bool { return spelling.IsBlank(c.Text) }

// Filled counts the cells that are not blank.
func Filled(cells []sheet.Cell) (n int) {
	for i := range cells {
		if !Blank(cells[i]) {
			n++
		}
	}
	return n
}

// textAt returns a cell's trimmed text, or "" if the row is shorter.
func textAt(cells []sheet.Cell, i int) string {
	if i >= len(cells) {
		return ""
	}
	return spelling.Trim(cells[i].Text)
}

// firstText returns the text of the first cell that is not blank.
func firstText(cells []sheet.Cell) string {
	for i := range cells {
		if text := textAt(cells, i); text != "" {
			return text
		}
	}
	return ""
}

// isWord reports whether a cell could be a header: it is text, and neither an amount nor a word for "no value".
func isWord(c sheet.Cell) bool {
	text := spelling.Trim(c.Text)
	_, isAmount := readAmount(text)
	return c.Kind == sheet.Text && strings.ContainsFunc(text, unicode.IsLetter) && !isAmount && !spelling.IsNullWord(text)
}

func allWords(cells []sheet.Cell) bool {
	return !slices.ContainsFunc(cells, func(c sheet.Cell) bool { return !Blank(c) && !isWord(c) })
}

// isFigure reports whether a cell holds a number, a date or a time.
func isFigure(c sheet.Cell) bool {
	return !Blank(c) && !isWord(c) && hasDigit(c.Text)
}

func hasDigit(text string) bool { return strings.ContainsAny(text, "0123456789") }

// wordsOf returns the words of a text's start in lower case, without digits and punctuation.
func wordsOf(text string) []string {
	const enough = 200
	return strings.FieldsFunc(strings.ToLower(text[:min(len(text), enough)]), func(r rune) bool {
		return !unicode.IsLetter(r)
	})
}

// An amount is a number under both readings of its marks: 1,234 is 1234 or 1.234.
type amount struct {
	readings
	digits   uint64 // all of them, without the marks
	decimals int    // after the last mark
}

// readings are a number or a sum as it is read with a decimal point, and with a decimal comma.
type readings struct{ point, comma float64 }

func (r readings) plus(other readings) readings {
	return readings{r.point + other.point, r.comma + other.comma}
}

func (r readings) minus(other readings) readings {
	return readings{r.point - other.point, r.comma - other.comma}
}

var tenths = [...]float64{1, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9, 1e-10, 1e-11, 1e-12, 1e-13, 1e-14,
	1e-15, 1e-16, 1e-17, 1e-18}

// readAmount reads a trimmed number loosely and quickly, for the sake of sums.
// The values of an import are read by package spelling.
func readAmount(text string) (a amount, ok bool) {
	sign := 1.0
	if text == "" || !isDigit(text[0]) || !isDigit(text[len(text)-1]) {
		text, sign = withoutUnit(text)
		if text == "" {
			return a, false
		}
	}
	var mark byte
	count, countAtMark := 0, 0
	for i := range len(text) {
		switch b := text[i]; {
		case isDigit(b):
			a.digits = a.digits*10 + uint64(b-'0')
			count++
		case b == '.' || b == ',':
			if mark != 0 && count-countAtMark != 3 {
				return a, false // a date or a version
			}
			mark = b
			countAtMark = count
		case b != ' ' && b != '\'' && b < 0x80: // the others are spaces between thousands
			return a, false
		}
	}
	if count >= len(tenths) {
		return a, false
	}
	whole := sign * float64(a.digits)
	if mark != 0 {
		a.decimals = count - countAtMark
	}
	fraction := whole * tenths[a.decimals]
	switch {
	case a.decimals != 3:
		a.readings = readings{fraction, fraction}
	case mark == '.':
		a.readings = readings{fraction, whole}
	default:
		a.readings = readings{whole, fraction}
	}
	return a, true
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

var currencyCodes = []string{"EUR", "USD", "GBP", "CHF", "CAD", "AUD", "JPY", "SEK", "NOK", "DKK", "PLN", "R$", "kr"}

// withoutUnit takes the sign and currency off a number. It returns "" if something else stands around its digits.
func withoutUnit(text string) (digits string, sign float64) {
	first, last := strings.IndexAny(text, "0123456789"), strings.LastIndexAny(text, "0123456789")
	if first < 0 {
		return "", 0
	}
	around := text[:first] + text[last+1:]
	unit := strings.TrimFunc(around, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("-−+()'", r) })
	isSign := func(r rune) bool { return unicode.Is(unicode.Sc, r) }
	if strings.TrimFunc(unit, isSign) != "" && !slices.Contains(currencyCodes, unit) {
		return "", 0
	}
	if strings.ContainsAny(around, "-−(") {
		return text[first : last+1], -1
	}
	return text[first : last+1], 1
}
