package spelling

import (
	"fmt"
	"strconv"

	"github.com/rowstep/rowstep/internal/wording"
)

const (
	// usualCentury is the first of the hundred years that a year of two digits is taken to lie in.
	usualCentury = 1950
	// Programs disagree on the years from 30 to 68: Excel starts at 1930, and POSIX at 1969.
	firstDisputed, lastDisputed = 30, 68
)

// ParseCentury reads the first of the hundred years that years of two digits lie in. It gives 0 for "".
func ParseCentury(text string) (int, error) {
	if text == "" {
		return 0, nil
	}
	year, err := strconv.Atoi(text)
	if err != nil || year < 1000 || year > 9900 {
		return 0, fmt.Errorf("%s is not the first of a hundred years, such as 1900, 1930 or 2000", wording.Quote(text))
	}
	return year, nil
}

// inCentury returns the year with those last two digits among the hundred from first on.
func inCentury(digits, first int) int { return first + (digits-first%100+100)%100 }

// SetBounds gives a column of dates its least and greatest value in canonical
// form, or "" for none. Where they allow only one century, a year of two digits has that.
func (c *Column) SetBounds(least, greatest string) {
	const date = len("2026-03-25")
	c.firstDay = least[:min(len(least), date)]
	c.lastDay = greatest[:min(len(greatest), date)]
}

func (c *Column) inBounds(d day) bool {
	var room [10]byte
	date := string(d.appendTo(room[:0]))
	return d.exists() && date >= c.firstDay && (c.lastDay == "" || date <= c.lastDay)
}

// settleCentury takes a day whose year of two digits was put in the usual century.
func (c *Column) settleCentury(usual day) day {
	if c.century != 0 {
		return usual
	}
	other := usual
	other.year += 100
	if usual.year >= 2000 {
		other.year = usual.year - 100
	}
	switch usualFits, otherFits := c.inBounds(usual), c.inBounds(other); {
	case otherFits && !usualFits:
		return other
	case !otherFits:
	case usual.year >= 2000:
		c.yearsAfter2000.add(usual.year, c.current)
	default:
		c.yearsBefore2000.add(usual.year, c.current)
	}
	return usual
}

// A yearSpan has the first and last of the years whose century was assumed.
type yearSpan struct {
	first, last             int
	firstSample, lastSample Sample
}

func (s *yearSpan) add(year int, at Sample) {
	if s.first == 0 || year < s.first {
		s.first = year
		s.firstSample = at.clone()
	}
	if year > s.last {
		s.last = year
		s.lastSample = at.clone()
	}
}

// checkCentury refuses a column in which the usual century would tear apart years
// that belong together, such as 47 and 52.
func (c *Column) checkCentury() error {
	early, late := &c.yearsBefore2000, &c.yearsAfter2000
	if early.first == 0 || late.last%100 < firstDisputed {
		return nil
	}
	gapAround1950, gapAround2000 := early.first-(late.last-100), late.first-early.last
	if early.first%100 > lastDisputed && gapAround2000 <= gapAround1950 {
		return nil
	}
	a, b := late.lastSample, early.firstSample
	return mismatch(CodeCentury, a, b).Errorf("%s would be in %d, but %s in %d; write the years in full, "+
		"or name the first of the hundred years that they lie in, such as with %s",
		a, late.last, b, early.first, wording.Option("century", "1900"))
}
