package spelling

import (
	"cmp"
	"strings"
	"time"

	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording"
)

type day struct {
	year, month, day int
	shortYear        bool
}

// dateParts are the three parts of a date in the order written.
type dateParts struct {
	text    [3]string
	month   int // the index of a month's name, or -1
	dotted  bool
	century int // the first of the hundred years that a year of two digits lies in
}

func (c *Column) readTime(text string) (string, Fault) {
	if c.typ == record.Date && isCanonicalDate(text) {
		return text, ""
	}
	parts, rest, ok := splitDate(text)
	if !ok {
		return "", NotDate
	}
	at, fault := parseClock(rest)
	if fault != "" {
		return "", fault
	}
	parts.century = cmp.Or(c.century, usualCentury)
	d, fault := c.resolve(&parts)
	if fault != "" {
		return "", fault
	}
	if d.shortYear {
		d = c.settleCentury(d)
	}
	if c.typ == record.Datetime {
		t, fault := at.on(d, c.zone)
		if fault != "" {
			return "", fault
		}
		return c.keep(t.AppendFormat(c.scratch, time.RFC3339Nano)), ""
	}
	if !at.midnight() {
		if at.zoned {
			return "", zonedDate
		}
		c.DroppedTime.keepFirst(c.current)
	}
	return c.keep(d.appendTo(c.scratch)), ""
}

// isCanonicalDate is a quick test for the commonest spelling, 2026-03-25.
func isCanonicalDate(text string) bool {
	if len(text) != len(time.DateOnly) || text[4] != '-' || text[7] != '-' {
		return false
	}
	for i := range len(text) {
		if i != 4 && i != 7 && !isDigit(text[i]) {
			return false
		}
	}
	return day{year: atoi(text[:4]), month: atoi(text[5:7]), day: atoi(text[8:])}.exists()
}

// resolve finds the day that the parts mean in this column.
func (c *Column) resolve(p *dateParts) (found day, fault Fault) {
	if order := p.evidentOrder(c.all); order != 0 {
		if d, ok := p.in(order); ok {
			return d, ""
		}
		return found, NotDate
	}
	var valid Readings
	for order := DayFirst; order <= YearFirst; order <<= 1 {
		// Nobody writes 26.03.25 for 2026, unless the user says so.
		d, ok := p.in(order)
		if !ok || order == YearFirst && p.dotted && c.all != YearFirst {
			continue
		}
		valid |= order
		if c.open&order == 0 {
			continue
		}
		if found.year != 0 && found != d {
			fault = Ambiguous
		}
		found = d
	}
	switch {
	case valid == 0:
		return found, NotDate
	case valid&c.all == 0:
		return found, NotDate + Fault(" in the order that "+wording.Option("date_order", "")+" gives")
	}
	if contrary := c.narrow(valid); contrary != "" {
		return found, contrary
	}
	return found, fault
}

// evidentOrder returns the order of parts that can be read in one way only, or 0.
func (p *dateParts) evidentOrder(allowed Readings) Readings {
	switch {
	case p.month == 0:
		return MonthFirst
	case len(p.text[0]) == 4:
		return YearFirst
	case p.month == 1 && allowed == YearFirst && len(p.text[2]) <= 2:
		return YearFirst
	case p.month == 1:
		return DayFirst
	}
	return 0
}

func (p *dateParts) in(order Readings) (d day, ok bool) {
	y, m, dd := 2, 1, 0
	switch order { //nolint:exhaustive // DayFirst is the default
	case MonthFirst:
		m, dd = 0, 1
	case YearFirst:
		y, dd = 0, 2
	}
	if len(p.text[dd]) > 2 || len(p.text[y]) != 2 && len(p.text[y]) != 4 {
		return d, false
	}
	switch {
	case p.month == m:
		d.month = monthNumber(p.text[m])
	case p.month < 0 && len(p.text[m]) <= 2:
		d.month = atoi(p.text[m])
	default:
		return d, false
	}
	d.year = atoi(p.text[y])
	d.day = atoi(p.text[dd])
	d.shortYear = len(p.text[y]) == 2
	if d.shortYear {
		d.year = inCentury(d.year, p.century)
	}
	return d, d.exists()
}

func (d day) exists() bool {
	return d.year > 0 && 1 <= d.month && d.month <= 12 && d.day >= 1 &&
		(d.day <= 28 || d.day <= time.Date(d.year, time.Month(d.month)+1, 0, 0, 0, 0, 0, time.UTC).Day())
}

func (d day) appendTo(dst []byte) []byte {
	const digits = "0123456789"
	return append(dst, digits[d.year/1000], digits[d.year/100%10], digits[d.year/10%10], digits[d.year%10],
		'-', digits[d.month/10], digits[d.month%10], '-', digits[d.day/10], digits[d.day%10])
}

// splitDate takes a date off the start of text: 2026-03-25, 25.3.2026, 20260325,
// 25-Mar-26, Wednesday, March 25th, 2026, or 2026年3月25日.
func splitDate(text string) (p dateParts, rest string, ok bool) {
	p.month = -1
	if digits, rest := cutDigits(text); len(digits) == 8 {
		p.text = [3]string{digits[:4], digits[4:6], digits[6:]}
		return p, rest, digits[0] == '1' || digits[0] == '2'
	}
	if word, after := cutLetters(text); isWeekday(word) {
		text = strings.TrimLeft(after, ",. ")
	}
	for i := range p.text {
		if i > 0 {
			p.dotted = strings.HasPrefix(text, ".")
			text = skipDateSeparator(text)
		}
		p.text[i], text = cutDigits(text)
		if p.text[i] != "" {
			continue
		}
		p.text[i], text = cutLetters(text)
		if p.month >= 0 || monthNumber(p.text[i]) == 0 {
			return p, "", false
		}
		p.month = i
	}
	return p, strings.TrimPrefix(text, "日"), true
}

func skipDateSeparator(text string) string {
	if len(text) > 1 && (text[0] == '-' || text[0] == '/' || text[0] == '.') && isDigit(text[1]) {
		return text[1:]
	}
	switch word, rest := cutLetters(text); strings.ToLower(word) {
	case "st", "nd", "rd", "th":
		text = rest
	}
	return strings.TrimLeft(text, "-/., \u00a0年月")
}

func cutLetters(text string) (letters, rest string) {
	i := 0
	for i < len(text) && text[i]|0x20-'a' < 26 {
		i++
	}
	return text[:i], text[i:]
}

func abbreviates(word, name string) bool {
	return 3 <= len(word) && len(word) <= len(name) && strings.EqualFold(word, name[:len(word)])
}

func monthNumber(word string) int {
	for m := time.January; m <= time.December; m++ {
		if abbreviates(word, m.String()) {
			return int(m)
		}
	}
	return 0
}

func isWeekday(word string) bool {
	for d := time.Sunday; word != "" && d <= time.Saturday; d++ {
		if abbreviates(word, d.String()) {
			return true
		}
	}
	return false
}

// atoi reads a few digits.
func atoi(digits string) (n int) {
	for i := range len(digits) {
		n = n*10 + int(digits[i]-'0')
	}
	return n
}
