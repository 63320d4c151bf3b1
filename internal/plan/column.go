package plan

import (
	"encoding/json"
	"errors"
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
	"github.com/rowstep/rowstep/internal/wording"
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

	// Blank has the texts that count as a blank cell, and Map those that stand for
	// another text. Both go by [FoldText]. Recase, if set, changes a text's letter case.
	Blank  map[string]bool
	Map    map[string]string
	Recase func(string) string
	// Convert, if set, reads a cell's text in place of the type's own spellings.
	Convert func(text string) (string, error)
	Formula *Formula

	// Link means that the value is a URL: a cell's hyperlink, or else its text.
	Link bool
	// Wide is set for a list whose elements have headers of their own.
	Wide *Wide
	// Rest means that the value is a JSON object of the cells that no other column takes.
	Rest bool
	// Occurrence means that the value counts the rows whose keys are otherwise equal.
	Occurrence bool

	// Fit, if set, says why a value cannot be stored in the column's Go field. It
	// returns the value as the field's type spells it.
	Fit func(value string) (string, error)

	// The rest is for actions to set when they are bound.

	// Identifies means that values name things. Texts that look alike are then stored alike.
	Identifies bool
	// ReadOnce means that a step reads the column once for a whole group.
	ReadOnce bool
}

// A Formula works out a column's value from the row.
type Formula struct {
	Source string // as declared
	Inputs []int  // the columns that it names
	// OwnCell means that the column is among its inputs, and so has a header.
	OwnCell bool
	// Optional means that it provides for inputs that have no value.
	Optional bool
	Value    func(ParsedRow) (string, error)
}

// ErrUnreadable is a formula's error if it needs a cell that did not parse.
var ErrUnreadable = errors.New("needs a cell that could not be read")

// Computed reports whether the column has no header of its own in a template.
func (c *Column) Computed() bool { return c.Derived() || c.Wide != nil || c.Rest || c.Occurrence }

// Derived reports whether the column's values come from other columns alone.
func (c *Column) Derived() bool { return c.Formula != nil && !c.Formula.OwnCell }

// CellType returns the type as which the column's cells are read.
func (c *Column) CellType() record.Type {
	if c.Wide != nil {
		return c.Wide.Type
	}
	return c.Type
}

// Rewrites reports whether a value can be something else than its parsed cell.
func (c *Column) Rewrites() bool {
	return c.Map != nil || c.Convert != nil || c.Formula != nil && c.Formula.OwnCell
}

// The codes of values that break a rule of their column.
const (
	BelowMin       wording.Code = "below_min"
	AboveMax       wording.Code = "above_max"
	NoPatternMatch wording.Code = "no_pattern_match"
	NotAllowed     wording.Code = "not_allowed"
	NotConvertible wording.Code = "not_convertible"
)

// A Violation is a rule of its column that a value breaks.
type Violation struct {
	Value string // the value or element at fault
	Rule  string // reads on from the value: "is less than 0"
	Facts wording.Facts
}

func (v *Violation) Error() string { return fmt.Sprintf("%q %s", v.Value, v.Rule) }

// HasRules reports whether Check can refuse or respell a value.
func (c *Column) HasRules() bool {
	return c.Min != "" || c.Max != "" || c.Pattern != nil || c.Allowed != nil || c.Element != nil || c.Fit != nil
}

// Check applies the column's rules to a value in canonical form that is not
// blank. It returns the value, respelled if it matched an allowed value in
// another letter case.
func (c *Column) Check(value string) (string, *Violation) {
	if c.Min != "" || c.Max != "" {
		if violation := c.checkBounds(value); violation != nil {
			return "", violation
		}
	}
	if c.Pattern != nil || c.Allowed != nil || c.Element != nil {
		parts := []string{value}
		if c.Type == record.List {
			parts = record.Elements(value)
		}
		for i, part := range parts {
			var violation *Violation
			if parts[i], violation = c.checkPart(part); violation != nil {
				return "", violation
			}
		}
		value = strings.Join(parts, record.ElementSeparator)
	}
	if c.Fit == nil {
		return value, nil
	}
	fitted, err := c.Fit(value)
	if err != nil {
		return "", &Violation{c.Spell(value), err.Error(), NotConvertible.With("reason", err.Error())}
	}
	return fitted, nil
}

// Spell returns a value in canonical form as it would be typed in a cell. That
// of a wide column, which takes several cells, is a JSON array of objects.
func (c *Column) Spell(value string) string {
	switch {
	case c.Wide != nil:
		return c.Wide.json(value)
	case c.Type == record.List:
		return record.JoinList(value, c.Separator)
	}
	return value
}

// Field returns a named field of one of the column's list elements, trimmed.
func (c *Column) Field(element, name string) string {
	if c.Wide != nil {
		return c.Wide.field(element, name)
	}
	if m, i := c.Element.FindStringSubmatch(element), c.Element.SubexpIndex(name); m != nil && i >= 0 {
		return strings.TrimSpace(m[i])
	}
	return ""
}

func (c *Column) checkBounds(value string) *Violation {
	typ, measure := c.Type, value
	below, above := "is less than %s", "is more than %s"
	switch c.Type {
	case record.Text:
		typ, measure = record.Integer, strconv.Itoa(utf8.RuneCountInString(value))
		below, above = "is shorter than %s characters", "is longer than %s characters"
	case record.List:
		typ, measure = record.Integer, strconv.Itoa(strings.Count(value, record.ElementSeparator)+1)
		below, above = "has fewer than %s elements", "has more than %s elements"
	case record.Date, record.Datetime:
		below, above = "is before %s", "is after %s"
	default:
	}
	switch {
	case c.Min != "" && typ.Compare(measure, c.Min) < 0:
		return &Violation{c.Spell(value), fmt.Sprintf(below, c.Min), BelowMin.With("min", c.Min)}
	case c.Max != "" && typ.Compare(measure, c.Max) > 0:
		return &Violation{c.Spell(value), fmt.Sprintf(above, c.Max), AboveMax.With("max", c.Max)}
	}
	return nil
}

func (c *Column) checkPart(part string) (respelled string, violation *Violation) {
	if c.Pattern != nil && !c.Pattern.MatchString(part) {
		facts := NoPatternMatch.With("pattern", c.PatternText)
		return "", &Violation{part, "does not match the pattern " + c.PatternText, facts}
	}
	if c.Element != nil && !c.Element.MatchString(part) {
		facts := NoPatternMatch.With("pattern", c.Element.String())
		return "", &Violation{part, "does not have the form " + c.Element.String(), facts}
	}
	if c.Allowed == nil {
		return part, nil
	}
	for _, allowed := range c.Allowed {
		if allowed == part {
			return part, nil
		}
		if respelled == "" && strings.EqualFold(allowed, part) {
			respelled = allowed
		}
	}
	if respelled != "" {
		return respelled, nil
	}
	allowed := wording.List(c.Allowed, 12)
	return "", &Violation{part, "is not one of " + allowed, NotAllowed.With("allowed", allowed)}
}

// Fields returns the names of an element's fields.
func (c *Column) Fields() []string {
	if c.Wide != nil {
		return c.Wide.Fields()
	}
	if c.Element == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(c.Element.SubexpNames()), func(name string) bool { return name == "" })
}

// Literal returns the canonical form of a value as a program spells it.
func (c *Column) Literal(text string) (string, error) {
	switch {
	case c.Wide != nil:
		return c.Wide.literal(text)
	case c.Rest:
		if _, err := decodeJSON[map[string]json.RawMessage](text); err != nil {
			return "", fmt.Errorf("needs a JSON object: %w", err)
		}
	case c.Type == record.List:
		return record.SplitList(text, c.Separator), nil
	}
	return c.Type.Literal(text)
}

// Headers returns the headers under which a file may have the column.
func (c *Column) Headers() []string { return append([]string{c.Title, c.Name}, c.Aliases...) }

// FoldText returns the form in which a cell is looked up in Blank and Map.
func FoldText(text string) string { return strings.ToLower(norm.NFC.String(strings.TrimSpace(text))) }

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
