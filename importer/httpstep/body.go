package httpstep

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/record"
)

// A node makes one value of a JSON body. It gives nil for a column that the
// file lacks, which is then left out: null could erase what the server has.
type node func(at scope.At) (json.RawMessage, error)

// eachKey makes an object into an array, with that object for each row or element.
const eachKey = "$each"

func (c *compiler) body(method, text string) (node, error) {
	if strings.TrimSpace(text) == "" {
		if method != http.MethodPost && method != http.MethodPut && method != http.MethodPatch {
			return nil, nil //nolint:nilnil // no body
		}
		return c.wholeRow()
	}
	var value json.RawMessage
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return nil, fmt.Errorf(`is not JSON (%w); a name goes in quotes, as in {"price": "{price}"}`, err)
	}
	return c.node(value)
}

// wholeRow is the default body: the columns, and the element or the group's rows.
func (c *compiler) wholeRow() (node, error) {
	names := c.plan.ColumnNames()
	if c.scope.List() >= 0 {
		names = append(names, "item", "index")
	}
	members := map[string]node{}
	for _, name := range names {
		ref, err := c.scope.Ref(name)
		if err != nil {
			return nil, err
		}
		members[name] = typed(&ref, "")
	}
	if c.plan.GroupBy >= 0 && !c.scope.Repeats() && members[scope.Rows] == nil {
		rows, err := c.repeat(scope.Rows, (*compiler).wholeRow)
		if err != nil {
			return nil, err
		}
		members[scope.Rows] = rows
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
	return func(scope.At) (json.RawMessage, error) { return value, nil }, nil
}

func (c *compiler) text(text string) (node, error) {
	t, err := c.template(text)
	if len(t) == 1 && t[0].ref != nil {
		_, as, _ := strings.Cut(strings.TrimSuffix(text, "}"), ":")
		return typed(t[0].ref, as), nil
	}
	return func(at scope.At) (json.RawMessage, error) {
		text, err := t.text(at)
		if err != nil {
			return nil, err
		}
		return json.Marshal(text)
	}, err
}

// typed gives a value as results do, or as a "number" or a "text".
func typed(ref *scope.Ref, as string) node {
	return func(at scope.At) (json.RawMessage, error) {
		switch v := ref.Get(at); {
		case lacking(at.Import, ref):
			return nil, nil
		case v.Text == "":
			return json.RawMessage("null"), nil
		case as == "number":
			number, err := record.Decimal.Literal(v.Text)
			if err != nil || number == "" {
				return nil, unfit(at, ref, "is not a number")
			}
			return json.RawMessage(number), nil
		case as == "" && (v.Type == record.Integer || v.Type == record.Boolean):
			return json.RawMessage(v.Text), nil
		case as == "" && v.Type == record.List:
			return json.Marshal(record.Elements(v.Text))
		}
		text, _ := part{ref: ref}.text(at)
		return json.Marshal(text)
	}
}

func (c *compiler) array(elements []json.RawMessage) (n node, err error) {
	nodes := make([]node, len(elements))
	for i, element := range elements {
		if nodes[i], err = c.node(element); err != nil {
			return nil, err
		}
	}
	return func(at scope.At) (_ json.RawMessage, err error) {
		values := make([]json.RawMessage, len(nodes))
		for i, n := range nodes {
			if values[i], err = n(at); err != nil {
				return nil, err
			}
		}
		return json.Marshal(values)
	}, nil
}

func (c *compiler) object(members map[string]json.RawMessage) (n node, err error) {
	if written, ok := members[eachKey]; ok {
		var each string
		if json.Unmarshal(written, &each) != nil || each == "" {
			return nil, fmt.Errorf("%s needs the name of a list column, or rows", eachKey)
		}
		delete(members, eachKey)
		return c.repeat(each, func(inner *compiler) (node, error) { return inner.object(members) })
	}
	nodes := map[string]node{}
	for name, value := range members {
		if nodes[name], err = c.node(value); err != nil {
			return nil, err
		}
	}
	return object(nodes), nil
}

func object(members map[string]node) node {
	return func(at scope.At) (json.RawMessage, error) {
		values := make(map[string]json.RawMessage, len(members))
		for name, member := range members {
			value, err := member(at)
			if err != nil {
				return nil, err
			}
			if value != nil {
				values[name] = value
			}
		}
		return json.Marshal(values)
	}
}

// repeat returns an array with a value for each place of each.
func (c *compiler) repeat(each string, compile func(*compiler) (node, error)) (n node, err error) {
	inner := *c
	if inner.scope, err = scope.New(c.plan, c.step, each); err != nil {
		return nil, err
	}
	element, err := compile(&inner)
	return func(at scope.At) (json.RawMessage, error) {
		if inner.scope.Lacks(at.Import) {
			return nil, nil
		}
		values := []json.RawMessage{}
		for at := range inner.scope.Within(at) {
			value, err := element(at)
			if err != nil {
				return nil, err
			}
			values = append(values, value)
		}
		return json.Marshal(values)
	}, err
}
