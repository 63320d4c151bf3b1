package httpstep

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/record"
)

// A document is a JSON value that is taken apart as far as it is asked about. The
// nil document is a field that is not there.
type document struct {
	text json.RawMessage

	opened   bool
	members  map[string]*document
	elements []*document
}

// parseDocument returns nil for a body that is not JSON.
func parseDocument(body []byte) *document {
	d := &document{text: bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff")))}
	if d.open() != nil || !d.isObject() && !d.isArray() && !json.Valid(d.text) {
		return nil
	}
	return d
}

// UnmarshalJSON keeps text, which is a part of a reply that is never written to.
func (d *document) UnmarshalJSON(text []byte) error {
	d.text = text
	return nil
}

func (d *document) isObject() bool { return d != nil && bytes.HasPrefix(d.text, []byte("{")) }
func (d *document) isArray() bool  { return d != nil && bytes.HasPrefix(d.text, []byte("[")) }

func (d *document) open() error {
	if d.opened {
		return nil
	}
	d.opened = true
	switch {
	case d.isObject():
		return json.Unmarshal(d.text, &d.members)
	case d.isArray():
		return json.Unmarshal(d.text, &d.elements)
	}
	return nil
}

// null is what the decoder's nil for a JSON null is turned into. It never changes.
var null = &document{text: json.RawMessage("null"), opened: true}

// children returns an array's elements.
func (d *document) children() []*document {
	if !d.isArray() {
		return nil
	}
	_ = d.open() // the whole has been parsed
	for i, element := range d.elements {
		if element == nil {
			d.elements[i] = null
		}
	}
	return d.elements
}

// field follows a path such as data.items.0.id. "" and "." are the document itself.
func (d *document) field(path string) *document {
	if path == "" || path == "." {
		return d
	}
	for name := range strings.SplitSeq(path, ".") {
		d = d.child(name)
	}
	return d
}

func (d *document) child(name string) *document {
	if d.isObject() {
		_ = d.open() // the whole has been parsed
		member, ok := d.members[name]
		if ok && member == nil {
			return null
		}
		return member
	}
	if i, err := strconv.Atoi(name); err == nil && 0 <= i && i < len(d.children()) {
		return d.elements[i]
	}
	return nil
}

func (d *document) is(literal string) bool { return d != nil && string(d.text) == literal }

// isEmpty reports whether there is nothing in d: it is missing, null, "", [] or {}.
func (d *document) isEmpty() bool {
	if d.isObject() || d.isArray() {
		return len(bytes.TrimSpace(d.text[1:len(d.text)-1])) == 0
	}
	return d == nil || d.is("null") || d.is(`""`)
}

// scalar returns a string, number or boolean with its type, and anything else as its JSON.
func (d *document) scalar() scope.Value {
	v := scope.Value{Type: record.Text}
	if d.text[0] == '"' || d.is("null") {
		_ = json.Unmarshal(d.text, &v.Text) // the whole has been parsed
		return v
	}
	v.Text = string(d.text)
	if d.isObject() || d.isArray() {
		return v
	}
	for _, typ := range []record.Type{record.Integer, record.Decimal, record.Boolean} {
		if text, err := typ.Literal(v.Text); err == nil {
			return scope.Value{Type: typ, Text: text}
		}
	}
	return v
}

// value returns a field as a condition or a message sees it: an array is a list,
// and whatever is empty is blank.
func (d *document) value(path string) scope.Value {
	field := d.field(path)
	if field.isEmpty() {
		return scope.Value{Type: record.Text}
	}
	if !field.isArray() {
		return field.scalar()
	}
	var elements []string
	for _, element := range field.children() {
		elements = append(elements, element.scalar().Text)
	}
	return scope.Value{Type: record.List, Text: strings.Join(elements, record.ElementSeparator)}
}

// saysNo is the default reading of a 2xx reply.
func (d *document) saysNo() bool {
	isSet := func(name string) bool {
		field := d.child(name)
		return !field.isEmpty() && !field.is("false") && !field.is("0")
	}
	return isSet("errors") || isSet("error") || d.is("false") || d.child("ok").is("false") ||
		d.child("success").is("false")
}

// entrySaysNo is the default reading of one record's entry, which may have a status of its own.
func (d *document) entrySaysNo() bool {
	if status := d.child("status"); status != nil && len(status.text) == 3 {
		if code, _ := strconv.Atoi(string(status.text)); 400 <= code && code < 600 {
			return true
		}
	}
	return d.saysNo()
}

// hasRefusedEntry reports whether d, or one of its members, is an array with an entry that says no.
func (d *document) hasRefusedEntry() bool {
	for _, member := range d.members {
		if slices.ContainsFunc(member.children(), (*document).entrySaysNo) {
			return true
		}
	}
	return slices.ContainsFunc(d.children(), (*document).entrySaysNo)
}
