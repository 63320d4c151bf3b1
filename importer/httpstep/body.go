package httpstep

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/record"
)

// A node writes one value of a JSON body. It returns [errAbsent] for a column
// that the file lacks, which is then left out: null could erase what the server has.
type node func(w *bodyWriter, at scope.At) error

var errAbsent = errors.New("the file lacks a column that the body is made of")

const (
	// eachKey makes an object into an array, with that object for each row, element or record.
	eachKey = "$each"
	// valueKey, beside eachKey, gives what stands in the array in place of an object.
	valueKey = "$value"
	// eachRecord is the value of eachKey for the records of a bulk request.
	eachRecord = "records"
)

type bodyWriter struct {
	bytes.Buffer
	records [][]byte // the records' parts of a bulk body
}

func (w *bodyWriter) writeText(text string) {
	isPlain := !strings.ContainsFunc(text, func(r rune) bool {
		return r < ' ' || r > '~' || r == '"' || r == '\\' || r == '<' || r == '>' || r == '&'
	})
	if isPlain {
		w.WriteByte('"')
		w.WriteString(text)
		w.WriteByte('"')
		return
	}
	quoted, _ := json.Marshal(text) // a string cannot fail
	w.Write(quoted)
}

// writeList writes n values with commas between them, but for those that are absent.
func (w *bodyWriter) writeList(opening, closing byte, n int, write func(i int) error) error {
	w.WriteByte(opening)
	empty := w.Len()
	for i := range n {
		before := w.Len()
		if before > empty {
			w.WriteByte(',')
		}
		if err := write(i); errors.Is(err, errAbsent) && opening == '{' {
			w.Truncate(before)
		} else if err != nil {
			return err
		}
	}
	return w.WriteByte(closing)
}

func (c *compiler) body(text string) (node, error) {
	e := c.endpoint
	if strings.TrimSpace(text) == "" {
		return c.defaultBody()
	}
	var value json.RawMessage
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return nil, fmt.Errorf(`is not JSON (%w); a name goes in quotes, as in {"price": "{price}"}`, err)
	}
	n, err := c.node(value)
	if err == nil && e.bulkSize > 0 && e.recordBody == nil {
		return nil, fmt.Errorf(`has no place for the records; give it one, as in {"items": {%q: %q, …}}`, eachKey, eachRecord)
	}
	return n, err
}

func (c *compiler) defaultBody() (node, error) {
	method := c.endpoint.method
	switch {
	case c.endpoint.bulkSize > 0:
		return c.repeat(eachRecord, (*compiler).wholeRow)
	case c.step == nil || c.step.Once, method != http.MethodPost && method != http.MethodPut && method != http.MethodPatch:
		return nil, nil //nolint:nilnil // no body
	}
	return c.wholeRow()
}

// wholeRow is the default body: the columns, and the element or the group's rows.
func (c *compiler) wholeRow() (node, error) {
	names := c.plan.ColumnNames()
	if c.scope.List() >= 0 {
		names = append(names, "item", "index")
	}
	members := map[string]node{}
	// The rows of a group are all in this body, so they need not agree in any column.
	columns := c.scope
	if c.plan.GroupBy >= 0 && !c.scope.Repeats() && !slices.Contains(names, scope.Rows) {
		var err error
		if members[scope.Rows], err = c.repeat(scope.Rows, (*compiler).wholeRow); err != nil {
			return nil, err
		}
		if columns, err = c.scope.Nested(scope.Rows); err != nil {
			return nil, err
		}
	}
	for _, name := range names {
		ref, err := columns.Ref(name)
		if err != nil {
			return nil, err
		}
		members[name] = c.endpoint.typed(&ref, "")
	}
	return object(members), nil
}

// node compiles valid JSON.
func (c *compiler) node(value json.RawMessage) (node, error) {
	var (
		text     string
		elements []json.RawMessage
		members  map[string]json.RawMessage
	)
	switch {
	case value[0] == '"' && json.Unmarshal(value, &text) == nil:
		return c.text(text)
	case value[0] == '[' && json.Unmarshal(value, &elements) == nil:
		return c.array(elements)
	case value[0] == '{' && json.Unmarshal(value, &members) == nil:
		return c.object(members)
	}
	return func(w *bodyWriter, _ scope.At) error {
		_, err := w.Write(value)
		return err
	}, nil
}

func (c *compiler) text(text string) (node, error) {
	t, err := c.template(text)
	if len(t) == 1 && t[0].ref != nil {
		_, as, _ := strings.Cut(strings.TrimSuffix(text, "}"), ":")
		return c.endpoint.typed(t[0].ref, as), nil
	}
	return func(w *bodyWriter, at scope.At) error {
		if c.endpoint.leavesOut(at.Import, t) {
			return errAbsent
		}
		text, err := t.text(at)
		w.writeText(text)
		return err
	}, err
}

// typed writes a value as results do, or as a "number" or a "text".
func (e *endpoint) typed(ref *scope.Ref, as string) node {
	return func(w *bodyWriter, at scope.At) error {
		v := ref.Get(at)
		switch {
		case e.lacks(at.Import, ref.Column):
			return errAbsent
		case v.Text == "":
			w.WriteString("null")
		case as == "number":
			number, err := record.Decimal.Literal(v.Text)
			if err != nil || number == "" {
				return unfit(at, ref, "is not a number")
			}
			w.WriteString(number)
		case as == "" && (v.Type == record.Integer || v.Type == record.Boolean):
			w.WriteString(v.Text)
		case as == "" && v.Type == record.List:
			elements := record.Elements(v.Text)
			return w.writeList('[', ']', len(elements), func(i int) error {
				w.writeText(elements[i])
				return nil
			})
		default:
			text, _ := part{ref: ref}.text(at) // only a variable can fail
			w.writeText(text)
		}
		return nil
	}
}

func (c *compiler) array(elements []json.RawMessage) (n node, err error) {
	nodes := make([]node, len(elements))
	for i, element := range elements {
		if nodes[i], err = c.node(element); err != nil {
			return nil, err
		}
	}
	return func(w *bodyWriter, at scope.At) error {
		return w.writeList('[', ']', len(nodes), func(i int) error {
			err := nodes[i](w, at)
			// An element keeps its place, unless that would replace a stored array.
			if errors.Is(err, errAbsent) && c.endpoint.method != http.MethodPatch {
				_, err = w.WriteString("null")
			}
			return err
		})
	}, nil
}

func (c *compiler) object(members map[string]json.RawMessage) (n node, err error) {
	if _, repeats := members[eachKey]; repeats {
		return c.repeatedObject(members)
	}
	nodes := map[string]node{}
	for name, value := range members {
		if name == valueKey {
			return nil, fmt.Errorf("%s needs %s beside it, and nothing else", valueKey, eachKey)
		}
		if nodes[name], err = c.node(value); err != nil {
			return nil, err
		}
		var text string
		if json.Unmarshal(value, &text) == nil {
			c.endpoint.secrets.addField(name, text)
		}
	}
	return object(nodes), nil
}

func (c *compiler) repeatedObject(members map[string]json.RawMessage) (node, error) {
	var each string
	if json.Unmarshal(members[eachKey], &each) != nil || each == "" {
		return nil, fmt.Errorf("%s needs the name of a list column, or rows, or records", eachKey)
	}
	delete(members, eachKey)
	return c.repeat(each, func(inner *compiler) (node, error) {
		if value := members[valueKey]; value != nil && len(members) == 1 {
			return inner.node(value)
		}
		return inner.object(members)
	})
}

func object(members map[string]node) node {
	var keys [][]byte
	var values []node
	for _, name := range slices.Sorted(maps.Keys(members)) {
		key, _ := json.Marshal(name) // a string cannot fail
		keys = append(keys, append(key, ':'))
		values = append(values, members[name])
	}
	return func(w *bodyWriter, at scope.At) error {
		return w.writeList('{', '}', len(keys), func(i int) error {
			w.Write(keys[i])
			return values[i](w, at)
		})
	}
}

// repeat returns an array with a value for each place of each.
func (c *compiler) repeat(each string, compile func(*compiler) (node, error)) (n node, err error) {
	switch {
	case each == eachRecord && c.forRecord != nil:
		return c.repeatForRecords(compile)
	case each == eachRecord && c.plan.Column(each) < 0:
		return nil, fmt.Errorf("%s: %s needs records_per_request, and stands once", eachKey, eachRecord)
	case c.forRecord != nil || c.step == nil || c.step.Once:
		return nil, fmt.Errorf("there is no record here whose %s %s could go through", each, eachKey)
	}
	inner := *c
	if inner.scope, err = c.scope.Nested(each); err != nil {
		return nil, err
	}
	element, err := compile(&inner)
	return func(w *bodyWriter, at scope.At) error {
		if c.endpoint.lacks(at.Import, inner.scope.List()) {
			return errAbsent
		}
		places := slices.Collect(inner.scope.Within(at))
		return w.writeList('[', ']', len(places), func(i int) error { return element(w, places[i]) })
	}, err
}

func (c *compiler) repeatForRecords(compile func(*compiler) (node, error)) (n node, err error) {
	if c.endpoint.recordBody != nil {
		return nil, fmt.Errorf("has %s: %s twice", eachKey, eachRecord)
	}
	c.endpoint.recordBody, err = compile(c.forRecord)
	return func(w *bodyWriter, _ scope.At) error {
		return w.writeList('[', ']', len(w.records), func(i int) error {
			_, err := w.Write(w.records[i])
			return err
		})
	}, err
}
