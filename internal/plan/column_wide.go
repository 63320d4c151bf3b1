package plan

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/record"
)

// Wide describes a list whose elements stand under headers of their own, such
// as one for each warehouse. An element's fields are the pattern's named groups,
// then the cells: "value", or what the group "field" matches.
type Wide struct {
	Pattern string      // as declared
	Type    record.Type // of the field "value"
	// Groups are the fields that come from the header, and Cells those that come from cells.
	Groups, Cells []string

	header *regexp.Regexp
	tree   *syntax.Regexp
}

// The names that a wide column gives a meaning.
const (
	fieldGroup = "field"
	ValueField = "value"
)

// NewWide compiles a pattern for whole headers, in any letter case.
func NewWide(pattern string, typ record.Type) (*Wide, error) {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, err
	}
	w := &Wide{Pattern: pattern, Type: typ, tree: tree, Cells: []string{ValueField}}
	if w.header, err = regexp.Compile(`(?i)^(?:` + pattern + `)$`); err != nil {
		return nil, err
	}
	for _, name := range tree.CapNames() {
		if name != "" && name != fieldGroup {
			w.Groups = append(w.Groups, name)
		}
	}
	if group := findGroup(tree, fieldGroup); group != nil {
		if w.Cells = choices(group); w.Cells == nil {
			return nil, errors.New("the group field must list its names, as in (?P<field>name|value)")
		}
	}
	switch fields := w.Fields(); {
	case len(w.Groups) == 0:
		return nil, errors.New("needs a named group that tells the headers apart, as in Stock: (?P<warehouse>.+)")
	case len(slices.Compact(slices.Sorted(slices.Values(fields)))) < len(fields):
		return nil, fmt.Errorf("the fields of an element, %s, need different names", strings.Join(fields, ", "))
	}
	return w, nil
}

func findGroup(tree *syntax.Regexp, name string) *syntax.Regexp {
	if tree.Op == syntax.OpCapture && tree.Name == name {
		return tree
	}
	for _, sub := range tree.Sub {
		if group := findGroup(sub, name); group != nil {
			return group
		}
	}
	return nil
}

// choices returns all the texts that a pattern matches, in lower case, or nil if they are many.
func choices(tree *syntax.Regexp) []string {
	const most = 64
	var all []string
	switch tree.Op {
	case syntax.OpEmptyMatch:
		all = []string{""}
	case syntax.OpLiteral:
		all = []string{strings.ToLower(string(tree.Rune))}
	case syntax.OpCharClass:
		for span := range slices.Chunk(tree.Rune, 2) {
			for r := span[0]; r <= span[1] && len(all) <= most; r++ {
				all = append(all, strings.ToLower(string(r)))
			}
		}
	case syntax.OpCapture, syntax.OpAlternate:
		for _, sub := range tree.Sub {
			some := choices(sub)
			if some == nil {
				return nil
			}
			all = append(all, some...)
		}
	case syntax.OpConcat:
		all = []string{""}
		for i := 0; i < len(tree.Sub) && len(all) <= most; i++ {
			all = product(all, choices(tree.Sub[i]))
		}
	}
	if len(all) > most {
		return nil
	}
	return all
}

func product(starts, ends []string) (all []string) {
	for _, start := range starts {
		for _, end := range ends {
			all = append(all, start+end)
		}
	}
	return all
}

// Fields returns the names of an element's fields, in the order in which they are stored.
func (w *Wide) Fields() []string { return slices.Concat(w.Groups, w.Cells) }

// Match reads a header. It returns the element's fields that the header gives,
// and the index in Cells of the field that the cells under it give.
func (w *Wide) Match(header string) (groups []string, cell int, ok bool) {
	m := w.header.FindStringSubmatch(strings.Join(strings.Fields(header), " "))
	if m == nil {
		return nil, 0, false
	}
	for _, name := range w.Groups {
		groups = append(groups, AsField(m[w.header.SubexpIndex(name)]))
	}
	if i := w.header.SubexpIndex(fieldGroup); i >= 0 {
		cell = slices.Index(w.Cells, strings.ToLower(m[i]))
	}
	return groups, cell, cell >= 0
}

var separators = strings.NewReplacer(record.ElementSeparator, " ", record.FieldSeparator, " ")

// AsField returns a text in the form in which it can be a field of an element.
func AsField(text string) string { return strings.TrimSpace(separators.Replace(text)) }

func (w *Wide) field(element, name string) string {
	at := slices.Index(w.Groups, name)
	if cell := slices.Index(w.Cells, name); cell >= 0 {
		at = len(w.Groups) + cell
	}
	for field := range strings.SplitSeq(element, record.FieldSeparator) {
		if at == 0 {
			return field
		}
		at--
	}
	return ""
}

// A HeadedCell is a cell and the header that it belongs under.
type HeadedCell struct{ Header, Text string }

// Spread returns the cells that hold a value of a Wide or Rest column.
func (c *Column) Spread(value string) (cells []HeadedCell) {
	if c.Rest {
		object, _ := decodeJSON[map[string]json.RawMessage](value) // Literal has checked it
		for _, header := range slices.Sorted(maps.Keys(object)) {
			cells = append(cells, HeadedCell{Header: header, Text: jsonText(object[header])})
		}
		return cells
	}
	w := c.Wide
	for _, element := range record.Elements(value) {
		for _, name := range w.Cells {
			header := w.spell(w.tree, func(group string) string { return w.field(element, group) }, name)
			cells = append(cells, HeadedCell{Header: header, Text: w.field(element, name)})
		}
	}
	return cells
}

// SampleHeaders returns the headers of one element, for a template without rows.
func (w *Wide) SampleHeaders() (headers []string) {
	sample := func(group string) string {
		name := strings.ToUpper(group)
		if fits, _ := regexp.MatchString(`^`+findGroup(w.tree, group).String()+`$`, name); fits {
			return name
		}
		return ""
	}
	for _, name := range w.Cells {
		headers = append(headers, w.spell(w.tree, sample, name))
	}
	return headers
}

// spell returns a text that the pattern matches, with the given texts for its named groups.
func (w *Wide) spell(tree *syntax.Regexp, groupText func(string) string, field string) string {
	switch tree.Op {
	case syntax.OpLiteral:
		return string(tree.Rune)
	case syntax.OpCharClass:
		return sampleOfClass(tree.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return " "
	case syntax.OpCapture:
		if tree.Name == fieldGroup {
			return field
		}
		if tree.Name != "" && groupText(tree.Name) != "" {
			return groupText(tree.Name)
		}
		return w.spell(tree.Sub[0], groupText, field)
	case syntax.OpPlus, syntax.OpStar, syntax.OpQuest, syntax.OpAlternate:
		return w.spell(tree.Sub[0], groupText, field)
	case syntax.OpRepeat:
		return strings.Repeat(w.spell(tree.Sub[0], groupText, field), max(tree.Min, 1))
	}
	var text strings.Builder
	for _, sub := range tree.Sub {
		text.WriteString(w.spell(sub, groupText, field))
	}
	return text.String()
}

func sampleOfClass(spans []rune) string {
	for _, r := range "1A " {
		for span := range slices.Chunk(spans, 2) {
			if span[0] <= r && r <= span[1] {
				return string(r)
			}
		}
	}
	return string(spans[:min(len(spans), 1)])
}

// literal reads a JSON array with an object for each element. A group that an
// object lacks is the element's position, as for "Attribute 2 name".
func (w *Wide) literal(text string) (string, error) {
	objects, err := decodeJSON[[]map[string]json.RawMessage](text)
	if err != nil {
		return "", fmt.Errorf("needs a JSON array of objects with the keys %s: %w", strings.Join(w.Fields(), ", "), err)
	}
	var elements []string
	for i, object := range objects {
		var fields []string
		for _, name := range w.Groups {
			fields = append(fields, cmp.Or(AsField(jsonText(object[name])), fmt.Sprint(i+1)))
		}
		filled := false
		for _, name := range w.Cells {
			field := AsField(jsonText(object[name]))
			if name == ValueField {
				if field, err = w.Type.Literal(field); err != nil {
					return "", err
				}
			}
			fields = append(fields, field)
			filled = filled || field != ""
		}
		if filled {
			elements = append(elements, strings.Join(fields, record.FieldSeparator))
		}
	}
	return strings.Join(elements, record.ElementSeparator), nil
}

// json is the reverse of literal.
func (w *Wide) json(value string) string {
	var objects []map[string]string
	for _, element := range record.Elements(value) {
		object := map[string]string{}
		for _, name := range w.Fields() {
			object[name] = w.field(element, name)
		}
		objects = append(objects, object)
	}
	if objects == nil {
		return ""
	}
	return EncodeJSON(objects)
}

// EncodeJSON returns texts as JSON, with the keys of objects in order.
func EncodeJSON[T map[string]string | []map[string]string](value T) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // texts always encode
	return strings.TrimSpace(text.String())
}

func decodeJSON[T any](text string) (value T, err error) {
	if strings.TrimSpace(text) != "" {
		err = json.Unmarshal([]byte(text), &value)
	}
	return value, err
}

// jsonText returns a JSON string's content, "" for null, and any other value as it is written.
func jsonText(raw json.RawMessage) string {
	var text string
	if json.Unmarshal(raw, &text) != nil {
		return string(raw)
	}
	return text
}
