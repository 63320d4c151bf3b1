// Package spelling reads numbers, dates and booleans as people write them, and
// gives their canonical form.
//
// Some spellings mean one thing here and another there: 1.234, 03/04/2026. A
// [Column] keeps the readings that its values so far allow, and never guesses.
package spelling

import (
	"math/bits"
	"strings"
	"time"

	"golang.org/x/text/width"

	"github.com/rowstep/rowstep/internal/record"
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
}

// A Fault says why a text has no value. It reads on from the text.
type Fault string

// Two faults are the column's rather than the cell's.
const (
	// Ambiguous means that the readings still open give different values.
	Ambiguous Fault = "can be read in more than one way"
	// Contrary means that the text needs a reading that [Column.Witness] ruled out.
	Contrary Fault = "is not written like the rest of its column"
)

// A Sample is the text of a cell and its row. The zero value is none.
type Sample struct {
	Text string
	Row  int
}

// A Column reads the values of one column.
type Column struct {
	// Witness is the last value that ruled out a reading.
	Witness Sample
	// ShortYear is the first date whose century was assumed, and DroppedTime the
	// first time of day in a column of dates.
	ShortYear, DroppedTime Sample

	typ       record.Type
	zone      *time.Location
	all, open Readings
	currency  rune
	// What the ambiguous values of an integer column suggest.
	commaGroups, pointGroups bool

	at      Sample
	scratch []byte
	kept    strings.Builder
}

// NewColumn returns a reader for a column of numbers, booleans, dates or datetimes.
func NewColumn(typ record.Type, l Locale) *Column {
	c := &Column{typ: typ, zone: l.Zone, all: l.Decimal}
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
	c.at = Sample{text, row}
	switch {
	case c.typ == record.Boolean:
		return readBoolean(text)
	case c.isTime():
		return c.readTime(text)
	default:
		return c.readNumber(text)
	}
}

// narrow takes note of the readings under which the current text is valid, of
// which there is at least one.
func (c *Column) narrow(valid Readings) Fault {
	switch left := c.open & valid; {
	case left == 0:
		return Contrary
	case left != c.open:
		c.open, c.Witness = left, Sample{strings.Clone(c.at.Text), c.at.Row}
	}
	return ""
}

func (c *Column) note(first *Sample) {
	if first.Text == "" {
		*first = Sample{strings.Clone(c.at.Text), c.at.Row}
	}
}

// keep returns value as a string. Many values share one allocation.
func (c *Column) keep(value []byte) string {
	if c.scratch = value[:0]; strings.HasPrefix(c.at.Text, string(value)) {
		return c.at.Text[:len(value)]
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
