package importer

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"github.com/rowstep/rowstep/internal/wording/suggest"
)

// tagged is what a struct's tags declare.
type tagged struct {
	columns []Column
	fields  fields // one for each column
	key     []string
	groupBy string
}

var tagOptions = []string{"required", "key", "group_by", "fill_down", "references", "date", "url"}

func readTags(t reflect.Type) (*tagged, error) {
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("the row type must be a struct, not %s", t)
	}
	declared := &tagged{}
	for _, f := range reflect.VisibleFields(t) {
		if tag, ok := f.Tag.Lookup("sheet"); !ok || tag == "-" {
			continue
		}
		if err := declared.add(t, f); err != nil {
			return nil, fmt.Errorf("field %s: %w", f.Name, err)
		}
	}
	return declared, nil
}

func (d *tagged) add(t reflect.Type, f reflect.StructField) error {
	if !f.IsExported() {
		return fmt.Errorf("has a sheet tag but is not exported")
	}
	for depth := 1; depth < len(f.Index); depth++ {
		if t.FieldByIndex(f.Index[:depth]).Type.Kind() == reflect.Pointer {
			return fmt.Errorf("is in an embedded pointer; embed the struct itself")
		}
	}
	typ, ok := columnType(f.Type)
	if !ok {
		return fmt.Errorf("type %s fits no column; use a string, integer, float, bool, decimal.Decimal, time.Time, "+
			"a type with UnmarshalText, a pointer to one of these, or []string", f.Type)
	}
	if declared := Type(f.Tag.Get("type")); declared != "" && declared != typ {
		if !unmarshals(pointedTo(f.Type)) || declared == List {
			return fmt.Errorf("the tag type is for a field with UnmarshalText, to say how its cell is read first")
		}
		typ = declared
	}
	options := strings.Split(f.Tag.Get("sheet"), ",")
	c := Column{
		Name: cmp.Or(f.Tag.Get("name"), snakeCase(f.Name)), Title: cmp.Or(strings.TrimSpace(options[0]), f.Name),
		Type: typ, Aliases: tagList(f, "aliases"), Allowed: tagList(f, "allowed"),
		Default: f.Tag.Get("default"), Min: f.Tag.Get("min"), Max: f.Tag.Get("max"), Pattern: f.Tag.Get("pattern"),
		Separator: f.Tag.Get("separator"), Element: f.Tag.Get("element"),
		Hint: f.Tag.Get("hint"), Example: f.Tag.Get("example"),
		Blank: tagList(f, "blank"), Case: Case(f.Tag.Get("case")), Value: f.Tag.Get("value"),
		Headers: f.Tag.Get("headers"),
	}
	if c.Headers != "" && typ == List && f.Type.Elem().Kind() == reflect.Struct {
		if value, ok := f.Type.Elem().FieldByName("Value"); ok {
			c.Of, _ = columnType(value.Type)
		}
	}
	var err error
	if c.Map, err = tagMap(f, "map"); err != nil {
		return err
	}
	for _, option := range options[1:] {
		if err := d.applyOption(&c, strings.TrimSpace(option)); err != nil {
			return err
		}
	}
	d.columns = append(d.columns, c)
	d.fields = append(d.fields, field{StructField: f, column: c.Name})
	return nil
}

func (d *tagged) applyOption(c *Column, option string) error {
	switch option {
	case "required":
		c.Required = true
	case "fill_down":
		c.FillDown = true
	case "references":
		c.References = theKey
	case "key":
		d.key = append(d.key, c.Name)
	case "group_by":
		if d.groupBy != "" {
			return fmt.Errorf("group_by is already on column %q", d.groupBy)
		}
		d.groupBy = c.Name
	case "date":
		if c.Type != Datetime {
			return fmt.Errorf("the option date needs a time.Time")
		}
		c.Type = Date
	case "url":
		if c.Type != Text {
			return fmt.Errorf("the option url needs a string")
		}
		c.Type = URL
	default:
		return fmt.Errorf("unknown option %q in the sheet tag%s", option, cmp.Or(suggest.Hint(option, tagOptions),
			"; the options are "+strings.Join(tagOptions, ", ")+`, and settings are tags of their own, as in min:"0"`))
	}
	return nil
}

func tagList(f reflect.StructField, name string) []string {
	var list []string
	for part := range strings.SplitSeq(f.Tag.Get(name), "|") {
		if part = strings.TrimSpace(part); part != "" {
			list = append(list, part)
		}
	}
	return list
}

// tagMap reads a tag such as map:"Deutschland=DE|Germany=DE".
func tagMap(f reflect.StructField, name string) (pairs map[string]string, err error) {
	for _, pair := range tagList(f, name) {
		from, to, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, fmt.Errorf(`%s: %q has no "="; write %[1]s:"Germany=DE|France=FR"`, name, pair)
		}
		if pairs == nil {
			pairs = map[string]string{}
		}
		pairs[from] = to
	}
	return pairs, nil
}

var wordStart = regexp.MustCompile(`([\p{Ll}\pN])(\p{Lu})|(\p{Lu})(\p{Lu}\p{Ll}{2})`)

// snakeCase turns UnitPrice into unit_price, and SKUCode into sku_code.
func snakeCase(name string) string {
	return strings.ToLower(wordStart.ReplaceAllString(name, "${1}${3}_${2}${4}"))
}
