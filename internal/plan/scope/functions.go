package scope

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"

	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording/suggest"
)

var functions = []string{"has", "len", "lower", "upper", "date", "now", "today"}

func (c *compiler) call(n ast.Node, name string, args []ast.Node) (term, error) {
	switch clock := name == "now" || name == "today"; {
	case !slices.Contains(functions, name):
		return term{}, c.errorAt(n, "unknown function %q%s", name,
			cmp.Or(suggest.Hint(name, functions), "; the functions are "+strings.Join(functions, ", ")))
	case clock && len(args) != 0:
		return term{}, c.errorAt(n, "%s takes no argument", name)
	case !clock && len(args) != 1:
		return term{}, c.errorAt(n, "%s takes one argument", name)
	}
	switch name {
	case "now":
		return present(record.Datetime), nil
	case "today":
		return present(record.Date), nil
	case "has":
		return c.has(args[0])
	case "len":
		return c.length(args[0])
	case "date":
		return c.typed(args[0], record.Date)
	case "lower":
		return c.respell(args[0], strings.ToLower)
	default:
		return c.respell(args[0], strings.ToUpper)
	}
}

func present(typ record.Type) term {
	return term{typ: typ, eval: func(At) (Value, error) {
		return Value{time.Now().UTC().Format(typ.TimeLayout()), typ}, nil
	}}
}

func (c *compiler) has(arg ast.Node) (term, error) {
	name, ok := arg.(*ast.StringNode)
	if !ok {
		return term{}, c.errorAt(arg, "has needs a column's name in quotes, as in has(%q)", arg.String())
	}
	column := c.scope.plan.Column(name.Value)
	if column < 0 {
		return term{}, c.errorAt(arg, "there is no column %q%s", name.Value, suggest.Hint(name.Value, c.scope.plan.ColumnNames()))
	}
	return term{typ: record.Boolean, eval: func(at At) (Value, error) { return boolean(at.Import.Has(column)), nil }}, nil
}

func (c *compiler) length(arg ast.Node) (term, error) {
	t, err := c.compile(arg)
	if err == nil && t.typ != record.List && t.typ != "" {
		t, err = c.convert(arg, t, record.Text)
	}
	return apply(t, record.Integer, func(v Value) (Value, error) {
		n := utf8.RuneCountInString(v.Text)
		if v.Type == record.List && n > 0 {
			n = strings.Count(v.Text, record.ElementSeparator) + 1
		}
		return Value{strconv.Itoa(n), record.Integer}, nil
	}), err
}

func (c *compiler) respell(arg ast.Node, fn func(string) string) (term, error) {
	t, err := c.typed(arg, record.Text)
	return apply(t, record.Text, func(v Value) (Value, error) { return Value{fn(v.Text), record.Text}, nil }), err
}
