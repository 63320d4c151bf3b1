package plan

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/rowstep/rowstep/internal/record"
)

// Column is a compiled column. Default, Min, Max and Allowed are in canonical form.
type Column struct {
	Name     string
	Title    string
	Aliases  []string
	Type     record.Type
	Required bool
	Default  string
	FillDown bool
	Hint     string
	Example  string // as it would be typed in a cell

	// Min and Max bound the value of a number or a time, the length of a text
	// and the number of a list's elements.
	Min, Max string
	// Pattern and Allowed apply to the whole value, or to each element of a list.
	Pattern     *regexp.Regexp
	PatternText string // as declared, without the anchors
	Allowed     []string

	Separator string         // lists only
	Element   *regexp.Regexp // lists only; its named groups are an element's fields

	// References means that the value, or each element, is the key of another
	// record. With ReferenceField, it is that field of each element.
	References     bool
	ReferenceField string

	// Fits, if set, says why a value cannot be stored in the column's Go field.
	Fits func(value string) error
}

// A Violation is a rule of its column that a value breaks.
type Violation struct {
	Value string // the value or element at fault
	Rule  string // reads on from the value: "is less than 0"
}

func (v *Violation) Error() string { return fmt.Sprintf("%q %s", v.Value, v.Rule) }

// Check applies the column's rules to a value in canonical form that is not
// blank. It returns the value, respelled if it matched an allowed value in
// another letter case.
func (c *Column) Check(value string) (string, *Violation) {
	if c.Min != "" || c.Max != "" {
		if rule := c.checkBounds(value); rule != "" {
			return "", &Violation{c.Spell(value), rule}
		}
	}
	if c.Pattern != nil || c.Allowed != nil || c.Element != nil {
		parts := []string{value}
		if c.Type == record.List {
			parts = record.Elements(value)
		}
		for i, part := range parts {
			var rule string
			if parts[i], rule = c.checkPart(part); rule != "" {
				return "", &Violation{part, rule}
			}
		}
		value = strings.Join(parts, record.ElementSeparator)
	}
	if c.Fits != nil {
		if err := c.Fits(value); err != nil {
			return "", &Violation{c.Spell(value), err.Error()}
		}
	}
	return value, nil
}

// Spell returns a value in canonical form as it would be typed in a cell.
func (c *Column) Spell(value string) string {
	if c.Type == record.List {
		return strings.ReplaceAll(value, record.ElementSeparator, c.Separator)
	}
	return value
}

// Field returns a named field of one of the column's list elements, trimmed.
func (c *Column) Field(element, name string) string {
	if m, i := c.Element.FindStringSubmatch(element), c.Element.SubexpIndex(name); m != nil && i >= 0 {
		return strings.TrimSpace(m[i])
	}
	return ""
}

func (c *Column) checkBounds(value string) (rule string) {
	typ, below, above := c.Type, "is less than %s", "is more than %s"
	switch c.Type {
	case record.Text:
		typ, value = record.Integer, strconv.Itoa(utf8.RuneCountInString(value))
		below, above = "is shorter than %s characters", "is longer than %s characters"
	case record.List:
		typ, value = record.Integer, strconv.Itoa(strings.Count(value, record.ElementSeparator)+1)
		below, above = "has fewer than %s elements", "has more than %s elements"
	case record.Date, record.Datetime:
		below, above = "is before %s", "is after %s"
	default:
	}
	switch {
	case c.Min != "" && typ.Compare(value, c.Min) < 0:
		return fmt.Sprintf(below, c.Min)
	case c.Max != "" && typ.Compare(value, c.Max) > 0:
		return fmt.Sprintf(above, c.Max)
	}
	return ""
}

func (c *Column) checkPart(part string) (respelled, rule string) {
	if c.Pattern != nil && !c.Pattern.MatchString(part) {
		return "", "does not match the pattern " + c.PatternText
	}
	if c.Element != nil && !c.Element.MatchString(part) {
		return "", "does not have the form " + c.Element.String()
	}
	if c.Allowed == nil {
		return part, ""
	}
	for _, allowed := range c.Allowed {
		if allowed == part {
			return part, ""
		}
		if respelled == "" && strings.EqualFold(allowed, part) {
			respelled = allowed
		}
	}
	if respelled != "" {
		return respelled, ""
	}
	const shown = 12
	if len(c.Allowed) > shown {
		return "", fmt.Sprintf("is not one of %s and %d more", strings.Join(c.Allowed[:shown], ", "), len(c.Allowed)-shown)
	}
	return "", "is not one of " + strings.Join(c.Allowed, ", ")
}

// Fields returns the names of an element's fields.
func (c *Column) Fields() []string {
	if c.Element == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(c.Element.SubexpNames()), func(name string) bool { return name == "" })
}

// Literal returns the canonical form of a value as a program spells it.
func (c *Column) Literal(text string) (string, error) {
	if c.Type == record.List {
		return record.SplitList(text, c.Separator), nil
	}
	return c.Type.Literal(text)
}

// Headers returns the headers under which a file may have the column.
func (c *Column) Headers() []string { return append([]string{c.Title, c.Name}, c.Aliases...) }

// FoldHeader returns the form in which headers are compared: without letter
// case, spacing, or the marks that people and templates add.
func FoldHeader(header string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) || strings.ContainsRune("_-.:*", r) {
			return -1
		}
		return r
	}, cases.Fold().String(norm.NFKC.String(header)))
}
