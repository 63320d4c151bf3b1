package scope

import (
	"cmp"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/scope/syntax"
	"github.com/rowstep/rowstep/internal/record"
)

var (
	comparisons = map[string]func(order int) bool{
		"==": func(order int) bool { return order == 0 },
		"!=": func(order int) bool { return order != 0 },
		"<":  func(order int) bool { return order < 0 },
		"<=": func(order int) bool { return order <= 0 },
		">":  func(order int) bool { return order > 0 },
		">=": func(order int) bool { return order >= 0 },
	}
	arithmetic = map[string]func(a, b decimal.Decimal) decimal.Decimal{
		"+": decimal.Decimal.Add, "-": decimal.Decimal.Sub, "*": decimal.Decimal.Mul,
		"/": decimal.Decimal.Div, "%": decimal.Decimal.Mod,
	}
	textTests = map[string]func(text, part string) bool{
		"contains": strings.Contains, "startsWith": strings.HasPrefix, "endsWith": strings.HasSuffix,
	}

	errDivisionByZero = errors.New("division by zero")
)

func (c *compiler) unary(n *syntax.Unary) (term, error) {
	if n.Operator == "-" || n.Operator == "+" {
		return c.calculate(n.Operator, &syntax.Number{Value: "0"}, n.Node)
	}
	t, err := c.typed(n.Node, record.Boolean)
	return apply(t, record.Boolean, func(v Value) (Value, error) { return boolean(!v.isTrue()), nil }), err
}

func (c *compiler) binary(n *syntax.Binary) (term, error) {
	switch op := n.Operator; {
	case op == "and" || op == "&&":
		return c.logic(n, false)
	case op == "or" || op == "||":
		return c.logic(n, true)
	case op == "in":
		return c.in(n.Left, n.Right)
	case op == "matches":
		return c.matches(n)
	case op == "??":
		return c.orElse(n)
	case op == "+":
		return c.plus(n)
	case comparisons[op] != nil:
		return c.compare(op, n.Left, n.Right)
	case arithmetic[op] != nil:
		return c.calculate(op, n.Left, n.Right)
	case textTests[op] != nil:
		return c.testText(n)
	}
	return term{}, c.errorAt(n, "the operator %s cannot be used in a condition", n.Operator)
}

func (c *compiler) both(left, right syntax.Node, want record.Type) (a, b term, err error) {
	a, err = c.typed(left, want)
	if err != nil {
		return a, b, err
	}
	b, err = c.typed(right, want)
	return a, b, err
}

// alike compiles two nodes to the type of the first that has one.
func (c *compiler) alike(left, right syntax.Node) (a, b term, err error) {
	a, err = c.compile(left)
	if err != nil {
		return a, b, err
	}
	b, err = c.compile(right)
	if err != nil {
		return a, b, err
	}
	switch {
	case a.typ != "" && b.typ != "" && family(a.typ) != family(b.typ):
		err = c.errorAt(right, "%s is %s and %s is %s; put a text in quotes, or change the column's type",
			left, describe(a.typ), right, describe(b.typ))
	case a.typ != "":
		b, err = c.convert(right, b, a.typ)
	case b.typ != "":
		a, err = c.convert(left, a, b.typ)
	}
	return a, b, err
}

func (c *compiler) logic(n *syntax.Binary, decisive bool) (term, error) {
	a, b, err := c.both(n.Left, n.Right, record.Boolean)
	return shortCircuit(a, b, decisive), err
}

// shortCircuit is "a or b" if decisive is true, else "a and b".
func shortCircuit(a, b term, decisive bool) term {
	return term{typ: record.Boolean, eval: func(at At) (Value, error) {
		v, err := a.eval(at)
		if err == nil && v.isTrue() != decisive {
			v, err = b.eval(at)
		} else if errors.Is(err, plan.ErrUnreadable) {
			// The second part may settle it alone.
			if other, otherErr := b.eval(at); otherErr == nil && other.isTrue() == decisive {
				return other, nil
			}
		}
		return boolean(v.isTrue()), err
	}}
}

func (c *compiler) compare(op string, left, right syntax.Node) (term, error) {
	a, b, err := c.alike(left, right)
	test, equality := comparisons[op], op == "==" || op == "!="
	if typ := a.typ; err == nil && !equality && (typ == record.List || typ == record.Boolean) {
		err = c.errorAt(left, "%s is %s, which has no order", left, describe(typ))
	}
	return combine(a, b, record.Boolean, func(x, y Value) (Value, error) {
		if x.Text == "" || y.Text == "" {
			return boolean(equality && test(strings.Compare(x.Text, y.Text))), nil
		}
		order, err := x.compare(y)
		return boolean(test(order)), err
	}), err
}

func (c *compiler) calculate(op string, left, right syntax.Node) (term, error) {
	a, b, err := c.both(left, right, record.Decimal)
	return calculation(op, a, b), err
}

func calculation(op string, a, b term) term {
	fn, divides := arithmetic[op], op == "/" || op == "%"
	return combine(a, b, record.Decimal, func(x, y Value) (Value, error) {
		switch {
		case x.Text == "" || y.Text == "":
			return Value{Type: record.Decimal}, nil
		case divides && y.Text == "0":
			return y, errDivisionByZero
		}
		m, errX := decimal.NewFromString(x.Text)
		n, errY := decimal.NewFromString(y.Text)
		if err := cmp.Or(errX, errY); err != nil {
			return y, err
		}
		return Value{fn(m, n).String(), record.Decimal}, nil
	})
}

func (c *compiler) in(element, set syntax.Node) (term, error) {
	if array, ok := set.(*syntax.Array); ok {
		_, err := c.compile(element)
		found := constant(boolean(false), record.Boolean)
		for i := 0; i < len(array.Nodes) && err == nil; i++ {
			var equal term
			equal, err = c.compare("==", element, array.Nodes[i])
			found = shortCircuit(found, equal, true)
		}
		return found, err
	}
	a, err := c.typed(element, record.Text)
	if err != nil {
		return a, err
	}
	list, err := c.typed(set, record.List)
	return combine(a, list, record.Boolean, func(x, y Value) (Value, error) {
		for element := range strings.SplitSeq(y.Text, record.ElementSeparator) {
			if element == x.Text {
				return boolean(element != ""), nil
			}
		}
		return boolean(false), nil
	}), err
}

func (c *compiler) testText(n *syntax.Binary) (term, error) {
	if left, err := c.compile(n.Left); err == nil && left.typ == record.List && n.Operator == "contains" {
		return c.in(n.Right, n.Left)
	}
	a, b, err := c.both(n.Left, n.Right, record.Text)
	test := textTests[n.Operator]
	return combine(a, b, record.Boolean, func(x, y Value) (Value, error) {
		return boolean(y.Text != "" && test(x.Text, y.Text)), nil
	}), err
}

func (c *compiler) matches(n *syntax.Binary) (term, error) {
	written, ok := n.Right.(*syntax.Text)
	if !ok {
		return term{}, c.errorAt(n.Right, "matches needs a pattern in quotes")
	}
	pattern, err := regexp.Compile(written.Value)
	if err != nil {
		return term{}, c.errorAt(written, "%v", err)
	}
	t, err := c.typed(n.Left, record.Text)
	return apply(t, record.Boolean, func(v Value) (Value, error) {
		return boolean(v.Text != "" && pattern.MatchString(v.Text)), nil
	}), err
}

// orElse compiles a ?? b.
func (c *compiler) orElse(n *syntax.Binary) (term, error) {
	c.optional = true
	a, b, err := c.alike(n.Left, n.Right)
	return term{typ: cmp.Or(a.typ, b.typ), eval: func(at At) (Value, error) {
		if v, err := a.eval(at); err != nil || v.Text != "" {
			return v, err
		}
		return b.eval(at)
	}}, err
}

// choose compiles a ? b : c.
func (c *compiler) choose(n *syntax.Choice) (term, error) {
	test, err := c.typed(n.If, record.Boolean)
	if err != nil {
		return test, err
	}
	a, b, err := c.alike(n.Then, n.Else)
	return term{typ: cmp.Or(a.typ, b.typ), eval: func(at At) (Value, error) {
		switch v, err := test.eval(at); {
		case err != nil:
			return v, err
		case v.isTrue():
			return a.eval(at)
		}
		return b.eval(at)
	}}, err
}

// plus joins two values if either is a text, and adds them otherwise.
func (c *compiler) plus(n *syntax.Binary) (term, error) {
	a, err := c.compile(n.Left)
	if err != nil {
		return a, err
	}
	b, err := c.compile(n.Right)
	if err != nil {
		return b, err
	}
	if !isText(n.Left, a) && !isText(n.Right, b) {
		a, errA := c.convert(n.Left, a, record.Decimal)
		b, errB := c.convert(n.Right, b, record.Decimal)
		return calculation("+", a, b), cmp.Or(errA, errB)
	}
	if a.typ == record.List || b.typ == record.List {
		return a, c.errorAt(n, "a list cannot be joined to a text")
	}
	return combine(a, b, record.Text, func(x, y Value) (Value, error) {
		return Value{x.Text + y.Text, record.Text}, nil
	}), nil
}

func isText(node syntax.Node, t term) bool {
	_, inQuotes := node.(*syntax.Text)
	return inQuotes || t.typ == record.Text
}

// element compiles list[n], which counts from 0, or from the end if n is negative.
func (c *compiler) element(n *syntax.Member) (term, error) {
	list, err := c.typed(n.Node, record.List)
	if err != nil {
		return list, err
	}
	index, err := c.typed(n.Property, record.Integer)
	return combine(list, index, "", func(x, y Value) (Value, error) {
		elements := record.Elements(x.Text)
		i, err := strconv.Atoi(y.Text)
		if i < 0 {
			i += len(elements)
		}
		if err != nil || i < 0 || i >= len(elements) {
			return Value{Type: record.Text}, nil
		}
		return Value{elements[i], record.Text}, nil
	}), err
}
