package importer

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording/suggest"
)

// Type is a column's type.
type Type string

// The column types.
const (
	Text     Type = "text"
	Integer  Type = "integer"
	Decimal  Type = "decimal"
	Boolean  Type = "boolean"
	Date     Type = "date"
	Datetime Type = "datetime"
	List     Type = "list"
)

// Column declares a column. Struct tags are a shorter way to say the same; see
// the package documentation. Values are written as in a program: 12.5, true,
// 2026-03-25, 2026-03-25T11:30:00Z.
type Column struct {
	// Name is what steps, options and results call the column: letters, digits and "_".
	Name string
	// Title is the header in templates and messages; by default the name. A
	// file's header may be the name, the title or an alias, in any case or spacing.
	Title   string
	Aliases []string
	Type    Type // Text by default

	// Required refuses a file without the column and fails a row that leaves it blank.
	Required bool
	// Default stands in for a blank cell or an absent column.
	Default string
	// FillDown fills a blank cell from the row above, within its group.
	FillDown bool

	// Min and Max bound a number or a time, the length of a text, or the number
	// of a list's elements.
	Min, Max string
	// Pattern is a regular expression for the whole value, or each whole element.
	Pattern string
	// Allowed lists the values or elements that may occur, in any letter case.
	Allowed []string

	// Separator stands between a list's elements; by default a comma.
	Separator string
	// Element is a regular expression whose named groups are an element's fields.
	Element string

	// References names the key column, and says that this column's value or
	// elements name other records. A record that names one that failed is
	// blocked. With Element, the field of the key column's name holds the key,
	// or else the only field.
	References string

	// Hint and Example guide the sheet's author in the template.
	Hint, Example string
}

var columnNamePattern = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)

func compileColumns(p *plan.Plan, columns []Column, key []string, groupBy string) error {
	if len(columns) == 0 {
		return wrong("columns", "needs at least one column")
	}
	inColumn := func(name string, err *plan.DeclarationError) error {
		err.Column = name
		return err
	}
	headers := map[string]string{}
	for i, c := range columns {
		if c.Name == "" {
			return wrong("columns", "column %d has no name", i+1)
		}
		compiled, err := compileColumn(c)
		if err != nil {
			return inColumn(c.Name, err)
		}
		if p.Column(c.Name) >= 0 {
			return inColumn(c.Name, wrong("name", "is declared twice"))
		}
		for _, header := range compiled.Headers() {
			folded := plan.FoldHeader(header)
			if other, taken := headers[folded]; taken && other != c.Name {
				return inColumn(c.Name, wrong("", "the header %q would also match column %q", header, other))
			}
			headers[folded] = c.Name
		}
		p.Columns = append(p.Columns, compiled)
	}
	if err := compileKeys(p, key, groupBy); err != nil {
		return err
	}
	for i, c := range columns {
		if err := compileReference(p, &p.Columns[i], c.References); err != nil {
			return inColumn(c.Name, err)
		}
	}
	return nil
}

func compileKeys(p *plan.Plan, key []string, groupBy string) (err error) {
	find := func(setting, name string) (int, error) {
		i := p.Column(name)
		if i < 0 {
			return 0, wrong(setting, "there is no column %q%s", name, suggest.Hint(name, p.ColumnNames()))
		}
		if p.Columns[i].Type == record.List {
			return 0, wrong(setting, "column %q is a list", name)
		}
		return i, nil
	}
	for _, name := range key {
		i, err := find("key", name)
		if err != nil {
			return err
		}
		if !slices.Contains(p.Key, i) {
			p.Key = append(p.Key, i)
		}
	}
	if p.GroupBy = -1; groupBy != "" {
		p.GroupBy, err = find("group_by", groupBy)
	}
	return err
}

// theKey stands for the name of the key column in the tag option "references".
const theKey = "\x00key"

func compileReference(p *plan.Plan, c *plan.Column, target string) *plan.DeclarationError {
	if target == "" {
		return nil
	}
	key := p.Layout().Key
	if len(key) != 1 {
		return wrong("references", "needs the importer to have a key of one column")
	}
	keyName := p.Columns[key[0]].Name
	if target != keyName && target != theKey {
		return wrong("references", "%q is not the key column, %q", target, keyName)
	}
	if c.Name == keyName {
		return wrong("references", "the key column cannot refer to itself")
	}
	if c.References = true; c.Element == nil {
		return nil
	}
	switch names := c.Fields(); {
	case slices.Contains(names, keyName):
		c.ReferenceField = keyName
	case len(names) == 1:
		c.ReferenceField = names[0]
	default:
		return wrong("references", "name the element's group that holds the key (?P<%s>…)", keyName)
	}
	return nil
}

func compileColumn(c Column) (plan.Column, *plan.DeclarationError) {
	out := plan.Column{
		Name: c.Name, Title: cmp.Or(c.Title, c.Name), Aliases: slices.Clone(c.Aliases),
		Type: record.Type(cmp.Or(c.Type, Text)), Required: c.Required, FillDown: c.FillDown,
		PatternText: c.Pattern, Hint: c.Hint, Example: c.Example,
	}
	switch isList := out.Type == record.List; {
	case !columnNamePattern.MatchString(c.Name):
		return out, wrong("name", `must be letters, digits and "_", not starting with a digit; put the header in the title`)
	case !slices.Contains(record.Types, out.Type):
		return out, wrong("type", "%q is not text, integer, decimal, boolean, date, datetime or list", c.Type)
	case !isList && c.Separator != "":
		return out, wrong("separator", "is for lists only")
	case !isList && c.Element != "":
		return out, wrong("element", "is for lists only")
	case isList:
		out.Separator = cmp.Or(c.Separator, ",")
	}
	if err := compileRules(&out, c); err != nil {
		return out, err
	}
	value, err := out.Literal(c.Default)
	if err != nil {
		return out, wrong("default", "%w", err)
	}
	if value != "" {
		var violation *plan.Violation
		if out.Default, violation = out.Check(value); violation != nil {
			return out, wrong("default", "%w", violation)
		}
	}
	return out, nil
}

func compileRules(out *plan.Column, c Column) *plan.DeclarationError {
	var err error
	if c.Pattern != "" {
		if _, err = regexp.Compile(c.Pattern); err != nil {
			return wrong("pattern", "%w", err)
		}
		if out.Pattern, err = regexp.Compile(`^(?:` + c.Pattern + `)$`); err != nil {
			return wrong("pattern", "%w", err)
		}
	}
	if c.Element != "" {
		if out.Element, err = regexp.Compile(c.Element); err != nil {
			return wrong("element", "%w", err)
		}
		if len(out.Fields()) == 0 {
			return wrong("element", "needs a named group, such as (?P<sku>[^,]+)")
		}
	}
	for _, text := range c.Allowed {
		value, err := out.Type.Literal(text)
		if err != nil {
			return wrong("allowed", "%w", err)
		}
		out.Allowed = append(out.Allowed, value)
	}
	bound := out.Type
	if bound == record.Text || bound == record.List {
		bound = record.Integer
	}
	if bound == record.Boolean && strings.TrimSpace(c.Min+c.Max) != "" {
		return wrong("", "a boolean has no min or max")
	}
	if out.Min, err = bound.Literal(c.Min); err != nil {
		return wrong("min", "%w", err)
	}
	if out.Max, err = bound.Literal(c.Max); err != nil {
		return wrong("max", "%w", err)
	}
	if out.Min != "" && out.Max != "" && bound.Compare(out.Min, out.Max) > 0 {
		return wrong("min", "%s is more than max, %s", out.Min, out.Max)
	}
	return nil
}
