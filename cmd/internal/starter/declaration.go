package starter

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording"
)

// A declaration is one entry of the importer's `columns`.
type declaration struct {
	*column
	typ      record.Type
	settings []string // such as "required: true"
	comment  string
}

// infer returns the declaration that the column's cells call for.
func (c *column) infer() declaration {
	d := declaration{column: c, typ: record.Text}
	t := c.likeliestType()
	switch {
	case c.firstValue == 0:
		d.comment = "blank in every row"
	case c.values > 0 && c.lists == c.values:
		d.typ = record.List
	case t == nil:
	case isNumber(t.typ) && c.codeReason != "":
		d.comment = c.codeReason
	case t.misfits > 0:
		d.comment = fmt.Sprintf("would be type: %s, but row %d has %.40q", t.typ, t.misfit.Row, t.misfit.Text)
	default:
		d.comment = t.doubt()
		if d.comment == "" {
			d.typ = t.typ
		}
	}
	return d
}

func isNumber(typ record.Type) bool { return typ == record.Integer || typ == record.Decimal }

// likeliestType returns the narrowest of the types that fit best, or nil for text.
func (c *column) likeliestType() *candidate {
	fitting := slices.DeleteFunc(slices.Clone(c.candidates), func(t *candidate) bool {
		wholeByChance := t.typ == record.Integer && c.codeReason == "" && namesAmount(c.words)
		return !c.mostlyFits(t) || wholeByChance || t.typ == record.Boolean && !c.isYesOrNo()
	})
	if c.values == 0 || len(fitting) == 0 {
		return nil
	}
	return slices.MinFunc(fitting, func(a, b *candidate) int { return a.misfits - b.misfits })
}

// doubt says why a run would refuse the column's values as that type, or is "".
func (t *candidate) doubt() string {
	if t.mixed || t.ambiguous != "" && !t.spelling.Settled() {
		flag := "--date-order"
		if isNumber(t.typ) {
			flag = "--decimal"
		}
		return fmt.Sprintf("%s can be read in two ways; for type: %s, run with %s", strconv.Quote(t.ambiguous), t.typ, flag)
	}
	if err := t.spelling.Finish(); err != nil {
		return fmt.Sprintf("would be type: %s, but it %s", t.typ, wording.Respell(err.Error(), asFlag))
	}
	return ""
}

// isYesOrNo tells booleans from a column that happens to hold only F, or NO for Norway.
func (c *column) isYesOrNo() bool {
	has := func(word string) bool {
		_, ok := c.truths[word]
		return ok
	}
	seen := map[bool]bool{}
	for _, truth := range c.truths {
		seen[truth] = true
	}
	return has("true") || has("false") || has("yes") || len(seen) == 2 && has("f") == has("t")
}

// addBlankWords has null words count as blank cells where they cannot be values.
// In a text, "None" or "NA" may be meant; NULL and \N are not, if the file has
// them for numbers or dates too.
func addBlankWords(all []declaration) {
	written := map[string]bool{}
	for _, d := range all {
		for _, word := range d.nullWords {
			written[word] = written[word] || d.typ != record.Text && (word == "NULL" || word == `\N`)
		}
	}
	for i := range all {
		d := &all[i]
		blanks := slices.DeleteFunc(slices.Clone(d.nullWords), func(word string) bool {
			return d.typ == record.Text && !written[word]
		})
		if len(blanks) > 0 {
			d.settings = slices.Insert(d.settings, 0, "blank: "+sequence(blanks))
		}
	}
}

func writeColumns(b *strings.Builder, all []declaration) {
	addBlankWords(all)
	b.WriteString("\ncolumns:\n")
	for _, d := range all {
		entries := []string{"name: " + scalar(d.name)}
		if d.title != d.name {
			entries = append(entries, "title: "+scalar(strings.Join(strings.Fields(d.title), " ")))
		}
		if d.typ != record.Text {
			entries = append(entries, "type: "+string(d.typ))
		}
		b.WriteString("  - {" + strings.Join(append(entries, d.settings...), ", ") + "}" + comment(d.comment) + "\n")
	}
}
