package starter

import (
	"hash/maphash"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/intake"
	"github.com/rowstep/rowstep/internal/intake/spelling"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/sheet"
)

// A column is what the cells under one header have shown so far.
type column struct {
	cell        int
	title, name string
	words       []string // of the title

	values     int
	candidates []*candidate // the types that every value has had, narrowest first
	isCode     bool         // its digits are not a quantity
	long       bool         // a value has more digits than a float keeps
	truths     map[string]bool

	seen   map[uint64]struct{} // the values' hashes, while the column may be the key
	unique bool
}

type candidate struct {
	typ       record.Type
	spelling  *spelling.Column
	ambiguous string // the first value that was
	mixed     bool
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
	// A broken cell fails its row in any type.
	if text == "" || cell.Fault() != "" || spelling.IsError(text) {
		return
	}
	c.values++
	if before := len(c.seen); c.seen != nil {
		if c.seen[maphash.String(seed, spelling.Unwrap(text))] = struct{}{}; len(c.seen) == before {
			c.seen = nil
		}
	}
	c.isCode = c.isCode || looksLikeCode(text) && !cell.Rounded() || cell.Kind == sheet.Number && text != cell.Text
	c.candidates = slices.DeleteFunc(c.candidates, func(t *candidate) bool {
		value, fault := intake.Value(cell, row, t.typ, t.spelling)
		switch {
		case fault == spelling.Ambiguous || fault == spelling.Contrary:
			if t.mixed = t.mixed || fault == spelling.Contrary; t.ambiguous == "" {
				t.ambiguous = strings.Clone(text)
			}
			// Only a decimal is sure to hold both readings of 1.234.
			return t.typ == record.Integer
		case t.typ == record.Boolean && fault == "":
			c.truths[strings.ToLower(text)] = value == "true"
		case t.typ == record.Decimal:
			c.long = c.long || len(strings.Trim(value, "-0.")) > sheet.Precision+1
		}
		return fault != "" || t.spelling.DroppedTime.Text != ""
	})
}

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
	for _, t := range c.candidates {
		isNumber := t.typ == record.Integer || t.typ == record.Decimal
		switch {
		case c.values == 0:
			return record.Text, "blank in every row"
		case isNumber && c.isCode:
			return record.Text, "an identifier: text keeps every digit"
		case t.typ == record.Integer && namesAmount(c.words), t.typ == record.Boolean && !c.isYesOrNo():
		case t.mixed || t.ambiguous != "" && !t.spelling.Settled():
			flag := "--date-order"
			if isNumber {
				flag = "--decimal"
			}
			return record.Text, quoteYAML(t.ambiguous) + " can be read in two ways; for type: " + string(t.typ) + ", run with " + flag
		default:
			return t.typ, ""
		}
	}
	return record.Text, ""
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
