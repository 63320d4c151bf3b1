package scope

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/scope/syntax"
	"github.com/rowstep/rowstep/internal/record"
)

// Condition is a compiled `when`. The nil condition always holds.
//
// The syntax is Expr's. Its virtual machine is not used: it
// computes in float64 and fails on nil, and a condition must do neither.
type Condition struct {
	source  string
	root    term
	varies  bool
	columns []int // those that it names
}

// A term is a compiled subexpression.
type term struct {
	// typ is "" where only the value tells: for nil, an output, and the texts
	// that no column types, which take the type of what they are compared with.
	typ     record.Type
	literal bool // eval needs no place
	eval    func(At) (Value, error)
}

// When compiles a condition; "" gives nil. Its error is a
// [*plan.DeclarationError] around an [*Error].
func (s *Scope) When(source string) (*Condition, error) {
	if strings.TrimSpace(source) == "" {
		return nil, nil //nolint:nilnil // the nil condition is valid
	}
	condition, err := s.condition(source)
	if err != nil {
		return nil, wrong("when", err)
	}
	return condition, nil
}

func (s *Scope) condition(source string) (*Condition, error) {
	node, err := parse(source)
	if err != nil {
		return nil, err
	}
	c := &compiler{scope: s, source: source}
	root, err := c.typed(node, record.Boolean)
	if err != nil {
		return nil, err
	}
	return &Condition{source: source, root: root, varies: c.varies, columns: c.columns}, nil
}

func parse(source string) (syntax.Node, error) {
	node, err := syntax.Parse(source)
	if mistake, ok := errors.AsType[*syntax.Error](err); ok {
		return nil, &Error{Message: mistake.Message, Source: source, Offset: mistake.Offset}
	}
	return node, err
}

// Holds evaluates the condition. It fails with a [*plan.Rejection] if a value
// cannot be read as the type that the condition needs. A condition that needs
// a cell that did not parse does not hold.
func (c *Condition) Holds(at At) (bool, error) {
	if c == nil {
		return true, nil
	}
	v, err := c.root.eval(at)
	if errors.Is(err, plan.ErrUnreadable) {
		return false, nil
	}
	if err != nil {
		cause := fmt.Sprintf("cannot tell whether %s", c.source)
		return false, &plan.Rejection{Message: cause + ": " + err.Error(), Cause: cause}
	}
	return v.isTrue(), nil
}

// Varies reports whether the condition can differ between the elements or rows
// of one record. If not, it is a condition on the action as a whole.
func (c *Condition) Varies() bool { return c != nil && c.varies }

type compiler struct {
	scope  *Scope
	source string

	varies   bool
	columns  []int // those that the source names
	optional bool  // the source provides for blanks
}

func (c *compiler) errorAt(node syntax.Node, format string, args ...any) error {
	return &Error{Message: fmt.Sprintf(format, args...), Source: c.source, Offset: node.Offset()}
}

func (c *compiler) compile(node syntax.Node) (term, error) {
	switch n := node.(type) {
	case *syntax.Nil:
		c.optional = true
		return constant(Value{}, ""), nil
	case *syntax.Bool:
		return constant(boolean(n.Value), record.Boolean), nil
	case *syntax.Text:
		return constant(Value{n.Value, record.Text}, ""), nil
	case *syntax.Number:
		return c.number(n)
	case *syntax.Name:
		return c.name(node)
	case *syntax.Member:
		return c.member(n)
	case *syntax.Choice:
		return c.choose(n)
	case *syntax.Unary:
		return c.unary(n)
	case *syntax.Binary:
		return c.binary(n)
	case *syntax.Call:
		return c.call(n, n.Function, n.Arguments)
	}
	return term{}, c.errorAt(node, "%s cannot be used in a condition", node)
}

// typed compiles a node whose value must have the given type.
func (c *compiler) typed(node syntax.Node, want record.Type) (term, error) {
	t, err := c.compile(node)
	if err != nil {
		return t, err
	}
	return c.convert(node, t, want)
}

func (c *compiler) convert(node syntax.Node, t term, want record.Type) (term, error) {
	switch {
	case t.typ != "" && family(t.typ) == family(want):
		return t, nil
	case t.typ != "" && want == record.Boolean:
		return t, c.errorAt(node, "%s is %s, not true or false; compare it, as in %[1]s != nil", node, describe(t.typ))
	case t.typ != "":
		return t, c.errorAt(node, "%s is %s, where %s is needed", node, describe(t.typ), describe(want))
	}
	converted := apply(t, want, func(v Value) (Value, error) { return v.as(want) })
	if !t.literal {
		return converted, nil
	}
	v, err := converted.eval(At{})
	if err != nil {
		return t, c.errorAt(node, "%v", err)
	}
	return constant(v, want), nil
}

func (c *compiler) number(n *syntax.Number) (term, error) {
	text, err := record.Decimal.Literal(n.Value)
	if err != nil {
		return term{}, c.errorAt(n, "%v", err)
	}
	return constant(Value{text, record.Decimal}, record.Decimal), nil
}

// dotted returns a chain of members such as reply.errors[0].code as the name
// reply.errors.0.code, and the node at its start.
func dotted(node syntax.Node) (name string, first syntax.Node) {
	member, ok := node.(*syntax.Member)
	if !ok {
		return node.String(), node
	}
	name, first = dotted(member.Node)
	if property, ok := member.Property.(*syntax.Text); ok {
		return name + "." + property.Value, first
	}
	return name + "." + member.Property.String(), first
}

func (c *compiler) member(n *syntax.Member) (term, error) {
	_, first := dotted(n)
	if _, named := n.Property.(*syntax.Text); named || c.scope.reply && first.String() == "reply" {
		return c.name(n)
	}
	return c.element(n)
}

func (c *compiler) name(node syntax.Node) (term, error) {
	name, first := dotted(node)
	ref, err := c.scope.Ref(name)
	if err != nil {
		return term{}, c.errorAt(first, "%v", err)
	}
	switch ref.Kind {
	case Item, ItemField, Index:
		c.varies = true
	case Column, RowNumber:
		c.varies = c.varies || c.scope.rows
	default:
	}
	if ref.Kind == Column && !slices.Contains(c.columns, ref.Column) {
		c.columns = append(c.columns, ref.Column)
	}
	t := term{typ: ref.Type, eval: func(at At) (Value, error) {
		if at.unreadable != nil && ref.Kind == Column && at.unreadable[ref.Column] {
			return Value{}, plan.ErrUnreadable
		}
		return ref.Get(at), nil
	}}
	if ref.Kind != Column && ref.Type == record.Text {
		t.typ = ""
	}
	return t, nil
}

func constant(v Value, typ record.Type) term {
	return term{typ: typ, literal: true, eval: func(At) (Value, error) { return v, nil }}
}

// apply returns the term fn(t).
func apply(t term, typ record.Type, fn func(Value) (Value, error)) term {
	return term{typ: typ, eval: func(at At) (Value, error) {
		v, err := t.eval(at)
		if err != nil {
			return v, err
		}
		return fn(v)
	}}
}

// combine returns the term fn(a, b).
func combine(a, b term, typ record.Type, fn func(x, y Value) (Value, error)) term {
	return term{typ: typ, eval: func(at At) (Value, error) {
		x, err := a.eval(at)
		if err != nil {
			return x, err
		}
		y, err := b.eval(at)
		if err != nil {
			return y, err
		}
		return fn(x, y)
	}}
}
