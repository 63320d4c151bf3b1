package starter

import (
	"fmt"
	"hash/maphash"
	"slices"
	"strconv"
	"strings"

	"github.com/rowstep/rowstep/internal/intake"
	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/intake/spelling"
	"github.com/rowstep/rowstep/internal/record"
)

// A column is what the cells under one header have shown so far.
type column struct {
	cell        int
	title, name string
	words       []string // of the title

	values     int
	blanks     int
	merged     int          // the cells that are merged with the one above
	candidates []*candidate // the types that most values have had, narrowest first
	isCode     bool         // its digits are not a quantity
	long       bool         // a value has more digits than a float keeps
	truths     map[string]bool

	seen   map[uint64]struct{} // the values' hashes, while the column may be the key
	notKey string              // why it is not, although its header says so
}

type candidate struct {
	typ       record.Type
	spelling  *spelling.Column
	ambiguous string // the first value that was
	mixed     bool
	misfits   int
	misfit    spelling.Sample // the first
}

var seed = maphash.MakeSeed()

func newColumn(cell int, title string, locale spelling.Locale) *column {
	c := &column{cell: cell, title: title, words: words(title), truths: map[string]bool{}}
	for _, typ := range []record.Type{record.Integer, record.Decimal, record.Boolean, record.Date, record.Datetime} {
		c.candidates = append(c.candidates, &candidate{typ: typ, spelling: spelling.NewColumn(typ, locale)})
	}
	if c.isCode = namesCode(c.words); namesKey(c.words, cell) {
		c.seen = map[uint64]struct{}{}
	}
	return c
}

func (c *column) see(cell sheet.Cell, row int) {
	text := spelling.Trim(cell.Shown())
	if c.seen != nil {
		c.seeAsKey(spelling.Unwrap(text), row)
	}
	if text == "" {
		c.blanks++
	}
	// A broken cell fails its row in any type.
	if text == "" || cell.Fault() != "" || spelling.IsError(text) {
		return
	}
	c.values++
	c.isCode = c.isCode || looksLikeCode(text) && !cell.Rounded() || cell.Kind == sheet.Number && text != cell.Text
	c.candidates = slices.DeleteFunc(c.candidates, func(t *candidate) bool { return !c.try(t, cell, row) })
}

func (c *column) seeAsKey(text string, row int) {
	before := len(c.seen)
	switch c.seen[maphash.String(seed, text)] = struct{}{}; {
	case text == "":
		c.seen, c.notKey = nil, fmt.Sprintf("not the key: it is blank in row %d", row)
	case len(c.seen) == before:
		c.seen, c.notKey = nil, fmt.Sprintf("not the key: row %d repeats a value", row)
	}
}

// try reads the cell as a type, and reports whether that is worth trying again.
func (c *column) try(t *candidate, cell sheet.Cell, row int) bool {
	const patience = 20 // misfits, before their share counts
	switch value, fault := intake.Value(cell, row, t.typ, t.spelling); {
	case fault == spelling.Ambiguous || fault == spelling.Contrary:
		if t.mixed = t.mixed || fault == spelling.Contrary; t.ambiguous == "" {
			t.ambiguous = strings.Clone(cell.Text)
		}
		// Only a decimal is sure to hold both readings of 1.234.
		return t.typ != record.Integer
	case fault != "":
		if t.misfits++; t.misfits == 1 {
			t.misfit = spelling.Sample{Text: strings.Clone(cell.Text), Row: row}
		}
		return t.misfits < patience || c.mostlyFits(t)
	case t.typ == record.Boolean:
		c.truths[strings.ToLower(spelling.Trim(cell.Text))] = value == "true"
	case t.typ == record.Decimal:
		c.long = c.long || len(strings.Trim(strings.Replace(value, ".", "", 1), "-0")) > sheet.Precision
	}
	return t.spelling.DroppedTime.Text == ""
}

func (c *column) mostlyFits(t *candidate) bool { return 4*t.misfits <= c.values }

// looksLikeCode holds for digits that a number would not keep, or that are too
// many for a quantity: 007, +4930123456, 8712345678901.
func looksLikeCode(text string) bool {
	if strings.HasPrefix(text, `="`) || spelling.IsShortened(text) {
		return true
	}
	digits := strings.TrimPrefix(text, "+")
	return strings.Trim(digits, "0123456789 ") == "" &&
		(len(digits) > 1 && digits[0] == '0' || len(digits) >= 11 || len(digits) > 6 && digits != text)
}

// conclude returns the column's type and, if that needs explaining, a comment.
func (c *column) conclude() (typ record.Type, comment string) {
	if c.values == 0 {
		return record.Text, "blank in every row"
	}
	fitting := slices.DeleteFunc(slices.Clone(c.candidates), func(t *candidate) bool {
		return !c.mostlyFits(t) || t.typ == record.Integer && !c.isCode && namesAmount(c.words) || t.typ == record.Boolean && !c.isYesOrNo()
	})
	if len(fitting) == 0 {
		return record.Text, ""
	}
	t := slices.MinFunc(fitting, func(a, b *candidate) int { return a.misfits - b.misfits })
	isNumber := t.typ == record.Integer || t.typ == record.Decimal
	switch {
	case isNumber && c.isCode:
		return record.Text, "an identifier: text keeps every digit"
	case t.misfits > 0:
		return record.Text, fmt.Sprintf("would be type: %s, but row %d has %.40q", t.typ, t.misfit.Row, t.misfit.Text)
	case t.mixed || t.ambiguous != "" && !t.spelling.Settled():
		flag := "--date-order"
		if isNumber {
			flag = "--decimal"
		}
		return record.Text, fmt.Sprintf("%s can be read in two ways; for type: %s, run with %s", strconv.Quote(t.ambiguous), t.typ, flag)
	}
	return t.typ, ""
}

// isYesOrNo tells booleans from a column that happens to hold only F, or NO for Norway.
func (c *column) isYesOrNo() bool {
	has := func(word string) bool { _, ok := c.truths[word]; return ok }
	seen := map[bool]bool{}
	for _, truth := range c.truths {
		seen[truth] = true
	}
	return has("true") || has("false") || has("yes") || len(seen) == 2 && has("f") == has("t")
}
