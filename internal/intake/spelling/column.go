// Package spelling reads numbers, dates and booleans as people write them, and
// gives their canonical form.
//
// Some spellings mean one thing here and another there: 1.234, 03/04/2026. A
// [Column] keeps the readings that its values so far allow, and never guesses.
package spelling

import (
	"cmp"
	"fmt"
	"math/bits"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/width"

	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording"
)

// Readings is a set of ways to read a column's values.
type Readings uint8

// The readings of numbers, then those of dates.
const (
	DecimalPoint Readings = 1 << iota
	DecimalComma
	DayFirst
	MonthFirst
	YearFirst
)

// Locale is what the user has said about spellings.
type Locale struct {
	Decimal, DateOrder Readings       // 0 leaves it to each column's values
	Zone               *time.Location // of times that state none
	Century            int            // the first of the hundred years that years of two digits lie in; 0 leaves it open
}

// A Sample is the text of a cell and its row. The zero value is none.
type Sample struct {
	Text string
	Row  int
}

// String returns the sample for a message: "12,5" in row 7.
func (s Sample) String() string { return fmt.Sprintf("%s in row %d", wording.Quote(s.Text), s.Row) }

func (s Sample) clone() Sample { return Sample{strings.Clone(s.Text), s.Row} }

// keepFirst sets s unless it has been set.
func (s *Sample) keepFirst(to Sample) {
	if s.Text == "" {
		*s = to.clone()
	}
}

// mismatch returns the facts of two values that do not go together.
func mismatch(code wording.Code, a, b Sample) wording.Facts {
	return code.With("row", strconv.Itoa(a.Row), "value", a.Text, "other_row", strconv.Itoa(b.Row), "other_value", b.Text)
}

// A Column reads the values of one column.
type Column struct {
	// Witness is the last value that ruled out a reading.
	Witness Sample
	// DroppedTime is the first time of day in a column of dates.
	DroppedTime Sample

	typ       record.Type
	all, open Readings // those that the user allows, and those of them that the values so far allow

	// Of numbers.
	units units
	// What the ambiguous values of an integer column suggest.
	commaGroups, pointGroups bool

	// Of dates.
	zone                            *time.Location
	century                         int
	firstDay, lastDay               string
	yearsBefore2000, yearsAfter2000 yearSpan

	current Sample // the value being read
	scratch []byte
	kept    strings.Builder
}

// NewColumn returns a reader for a column of numbers, booleans, dates or datetimes.
func NewColumn(typ record.Type, l Locale) *Column {
	c := &Column{typ: typ, zone: l.Zone, century: l.Century, all: l.Decimal}
	if c.isTime() {
		c.all = l.DateOrder
	}
	switch {
	case c.all != 0:
	case c.isTime():
		c.all = DayFirst | MonthFirst | YearFirst
	default:
		c.all = DecimalPoint | DecimalComma
	}
	c.open = c.all
	return c
}

func (c *Column) isTime() bool { return c.typ == record.Date || c.typ == record.Datetime }

// Settled reports whether no value can be [Ambiguous] any more.
func (c *Column) Settled() bool {
	return c.typ == record.Boolean || bits.OnesCount8(uint8(c.open)) == 1
}

// Read returns the canonical form of a trimmed text that is not blank, and
// rules out the readings under which it would have none.
func (c *Column) Read(text string, row int) (string, Fault) {
	if !visible(text[0]) {
		text = width.Fold.String(text) // １２３, as East Asian keyboards type it
	}
	c.current = Sample{text, row}
	switch {
	case c.typ == record.Boolean:
		return readBoolean(text)
	case c.isTime():
		return c.readTime(text)
	default:
		return c.readNumeral(text)
	}
}

// Finish must follow a column's last value. An error, which reads on from the
// column's name, means that values which were given out cannot be trusted.
func (c *Column) Finish() error { return cmp.Or(c.checkCentury(), c.units.finish()) }

// narrow takes note of the readings under which the current text is valid, of
// which there is at least one.
func (c *Column) narrow(valid Readings) Fault {
	switch left := c.open & valid; {
	case left == 0:
		return Contrary
	case left != c.open:
		c.open = left
		c.Witness = c.current.clone()
	}
	return ""
}

// keep returns value as a string. Many values share one allocation.
func (c *Column) keep(value []byte) string {
	c.scratch = value[:0]
	if strings.HasPrefix(c.current.Text, string(value)) {
		return c.current.Text[:len(value)]
	}
	if size := c.kept.Cap(); size-c.kept.Len() < len(value) {
		c.kept.Reset()
		c.kept.Grow(max(len(value), min(2*size, 8<<10), 64))
	}
	c.kept.Write(value)
	return c.kept.String()[c.kept.Len()-len(value):]
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

// cutDigits splits text after its leading digits.
func cutDigits(text string) (digits, rest string) {
	i := 0
	for i < len(text) && isDigit(text[i]) {
		i++
	}
	return text[:i], text[i:]
}
