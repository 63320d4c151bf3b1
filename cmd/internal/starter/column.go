package starter

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rowstep/rowstep/internal/intake"
	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/intake/spelling"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording"
)

// A column is what the cells under one header have shown so far.
type column struct {
	cell        int
	title, name string
	words       []string // of the title

	firstValue, firstBlank int          // row numbers, or 0
	values                 int          // the cells that have one, null words aside
	lists                  int          // of those, the JSON arrays
	nullWords              []string     // such as N/A, as they were typed
	candidates             []*candidate // the types that most values have had, narrowest first
	codeReason             string       // why its digits are not a quantity, if so
	tooLongForFloat        bool
	truths                 map[string]bool // by the word, for the values that could be booleans
	sections               sections
	keyValues              *keyValues // nil unless the header could be that of a key

	keepsSamples bool
	samples      []string // the first distinct values
}

// A candidate is a type that a column may have.
type candidate struct {
	typ       record.Type
	spelling  *spelling.Column
	ambiguous string // the first value that was
	mixed     bool
	misfits   int
	misfit    spelling.Sample // the first
}

const (
	maxSamples   = 100
	maxNullWords = 12

	reasonIdentifier = "an identifier: text keeps every digit"
)

func newColumn(cell int, title string, locale spelling.Locale) *column {
	c := &column{cell: cell, title: title, words: words(title), truths: map[string]bool{}}
	for _, typ := range []record.Type{record.Integer, record.Decimal, record.Boolean, record.Date, record.Datetime} {
		c.candidates = append(c.candidates, &candidate{typ: typ, spelling: spelling.NewColumn(typ, locale)})
	}
	if namesCode(c.words) {
		c.codeReason = reasonIdentifier
	}
	if _, ok := identified(c.words, cell); ok {
		c.keyValues = newKeyValues()
	}
	return c
}

func (c *column) see(cell sheet.Cell, row int) {
	text := spelling.Trim(cell.Shown())
	plain, _ := record.Unprotect(text)
	if c.keyValues != nil {
		c.keyValues.see(plain, row)
	}
	if text == "" {
		c.firstBlank = cmp.Or(c.firstBlank, row)
		return
	}
	c.firstValue = cmp.Or(c.firstValue, row)
	if cell.Fault() != "" || spelling.IsError(text) {
		return // a broken cell fails its row in any type
	}
	if spelling.IsNullWord(text) {
		c.seeNullWord(text)
		return
	}
	c.values++
	if cell.Kind == sheet.List {
		c.lists++
	}
	if c.keepsSamples && len(c.samples) < maxSamples && !slices.Contains(c.samples, plain) {
		c.samples = append(c.samples, strings.Clone(plain))
	}
	if c.codeReason == "" && len(c.candidates) > 0 {
		c.codeReason = c.whyCode(cell, text)
	}
	c.candidates = slices.DeleteFunc(c.candidates, func(t *candidate) bool { return !c.try(t, cell, row) })
}

func (c *column) seeNullWord(word string) {
	known := slices.ContainsFunc(c.nullWords, func(other string) bool { return strings.EqualFold(other, word) })
	if !known && len(c.nullWords) < maxNullWords {
		c.nullWords = append(c.nullWords, strings.Clone(word))
	}
}

// try reads the cell as a type, and reports whether that is worth trying again.
func (c *column) try(t *candidate, cell sheet.Cell, row int) bool {
	const patience = 20 // misfits, before their share counts
	value, fault := intake.Value(&cell, row, t.typ, t.spelling)
	switch {
	case fault == spelling.Ambiguous || fault == spelling.Contrary:
		t.mixed = t.mixed || fault == spelling.Contrary
		if t.ambiguous == "" {
			t.ambiguous = strings.Clone(cell.Text)
		}
		// Only a decimal is sure to hold both readings of 1.234.
		return t.typ != record.Integer
	case fault != "":
		t.misfits++
		if t.misfits == 1 {
			t.misfit = spelling.Sample{Text: strings.Clone(cell.Text), Row: row}
		}
		return t.misfits < patience || c.mostlyFits(t)
	case t.typ == record.Boolean:
		c.truths[strings.ToLower(spelling.Trim(cell.Text))] = value == "true"
	case t.typ == record.Decimal:
		digits := strings.Trim(strings.Replace(value, ".", "", 1), "-0")
		c.tooLongForFloat = c.tooLongForFloat || len(digits) > sheet.Precision
	}
	return t.spelling.DroppedTime.Text == ""
}

func (c *column) mostlyFits(t *candidate) bool { return 4*t.misfits <= c.values }

// digitsAroundE matches a code such as 12E3. A number in scientific notation has a point or a sign.
var digitsAroundE = regexp.MustCompile(`^\d+[eE]\d+$`)

// whyCode returns why a number would not keep what the cell shows, or "".
func (c *column) whyCode(cell sheet.Cell, text string) string {
	hasCodeFormat := cell.Kind == sheet.Number && text != cell.Text && !strings.ContainsAny(text, ".%")
	switch {
	case hasCodeFormat, looksLikeCode(text) && !cell.Rounded():
		return reasonIdentifier
	case cell.Kind != sheet.Text:
		return ""
	case strings.ContainsAny(text, "eE") && digitsAroundE.MatchString(text):
		return "a code: as a number, the E in " + wording.Quote(text) + " would be an exponent"
	case !namesAmount(c.words) && c.sections.see(text):
		return "a code: as a number, " + wording.Quote(c.sections.zeroEnded) + " would lose its last zero"
	}
	return ""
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

// sections recognises numbering such as 1.9, 1.10. Quantities are written with a
// fixed number of decimals, or with no zero at the end, but not in both ways.
type sections struct {
	oneDigit, endsInZero [100]bool // by the number before the point
	zeroEnded            string    // the last value such as 1.10
}

// see reports whether the values so far are such a numbering.
func (s *sections) see(text string) bool {
	before, after, _ := strings.Cut(text, ".")
	chapter, err := strconv.ParseUint(before, 10, 8)
	if after == "" || err != nil || chapter >= 100 || strings.Trim(after, "0123456789") != "" {
		return false
	}
	switch {
	case len(after) == 1:
		s.oneDigit[chapter] = true
	case len(after) == 2 && after[0] != '0' && after[1] == '0':
		s.endsInZero[chapter] = true
		s.zeroEnded = before + "." + after
	}
	return s.oneDigit[chapter] && s.endsInZero[chapter]
}
