package importer

import (
	"reflect"
	"slices"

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
	// URL is a text that takes a cell's hyperlink, or else a cell that holds an address.
	URL Type = "url"
)

// Case is a letter case.
type Case string

// The letter cases.
const (
	Upper Case = "upper"
	Lower Case = "lower"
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

	// Blank lists texts that count as a blank cell, such as "N/A", in any letter case.
	Blank []string
	// Map replaces a cell, or each element of a list, that matches in any letter
	// case. Other texts pass.
	Map map[string]string
	// Case puts a text in upper or lower case.
	Case Case
	// Convert reads a cell that is not blank in place of the type's own rules, and
	// returns the value as a program writes it. Its error fails the row. A column
	// in Config.Columns with only a Name and Convert gives it to a tagged field.
	Convert func(text string) (string, error)
	// Value works the column out from others, in the language of a YAML step's
	// `when`: "round(price * 1.19, 2)". The column then has no header, unless it names itself.
	Value string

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
	// Headers is a regular expression for a list that is spread over many headers:
	// `Stock: (?P<warehouse>.+)`. Each filled cell under one is an element, whose
	// fields are the named groups and "value". A group named "field" names the
	// cell's field instead, and headers that agree on the other groups are one element.
	Headers string
	// Of is the type of the field "value" of such a list; Text by default.
	Of Type

	// References names the key column, and says that this column's value or
	// elements name other records. A record that names one that failed is
	// blocked. With Element, the field of the key column's name holds the key,
	// or else the only field.
	References string

	// Hint and Example guide the sheet's author in the template.
	Hint, Example string
}

func compileColumns(p *plan.Plan, columns []Column, key []string, groupBy string) error {
	columns = joinConversions(columns)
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
		if err := compileFormula(p, i, columns); err != nil {
			return inColumn(c.Name, err)
		}
	}
	return nil
}

// joinConversions moves the Convert of a column that declares nothing else to the earlier column of its name.
func joinConversions(columns []Column) (joined []Column) {
	for _, c := range columns {
		rest := c
		rest.Name = ""
		rest.Convert = nil
		if c.Convert != nil && reflect.ValueOf(rest).IsZero() {
			if i := slices.IndexFunc(joined, func(earlier Column) bool { return earlier.Name == c.Name }); i >= 0 {
				joined[i].Convert = c.Convert
				continue
			}
		}
		joined = append(joined, c)
	}
	return joined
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
		p.Columns[i].Identifies = true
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
	p.GroupBy = -1
	if groupBy != "" {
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
	c.References = true
	c.Identifies = true
	if c.Fields() == nil {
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
