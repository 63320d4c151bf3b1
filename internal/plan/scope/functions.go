package scope

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/shopspring/decimal"

	"github.com/rowstep/rowstep/internal/plan/scope/syntax"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording/suggest"
)

var functions = []string{"has", "len", "lower", "upper", "trim", "replace", "split", "round", "date", "now", "today"}

// arguments returns how many arguments a function takes, and the same in words.
func arguments(function string) (least, most int, words string) {
	switch function {
	case "now", "today":
		return 0, 0, "no argument"
	case "round":
		return 1, 2, "a number, and optionally how many decimals to keep"
	case "trim":
		return 1, 2, "a text, and optionally the characters to remove"
	case "split":
		return 2, 2, "a text and a separator"
	case "replace":
		return 3, 3, "a text, what to find in it, and what to put there"
	}
	return 1, 1, "one argument"
}

func (c *compiler) call(n syntax.Node, name string, args []syntax.Node) (term, error) {
	switch least, most, words := arguments(name); {
	case !slices.Contains(functions, name):
		return term{}, c.errorAt(n, "unknown function %q%s", name,
			cmp.Or(suggest.Hint(name, functions), "; the functions are "+strings.Join(functions, ", ")))
	case len(args) < least || len(args) > most:
		return term{}, c.errorAt(n, "%s takes %s", name, words)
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
	case "round":
		return c.function(args, record.Decimal, record.Decimal, round)
	case "trim":
		return c.function(args, record.Text, record.Text, trim)
	case "replace":
		return c.function(args, record.Text, record.Text, replace)
	case "split":
		return c.function(args, record.Text, record.List, split)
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

func (c *compiler) has(arg syntax.Node) (term, error) {
	name, ok := arg.(*syntax.Text)
	if !ok {
		return term{}, c.errorAt(arg, "has needs a column's name in quotes, as in has(%q)", arg.String())
	}
	column := c.scope.plan.Column(name.Value)
	if column < 0 {
		hint := suggest.Hint(name.Value, c.scope.plan.ColumnNames())
		return term{}, c.errorAt(arg, "there is no column %q%s", name.Value, hint)
	}
	c.optional = true
	return term{typ: record.Boolean, eval: func(at At) (Value, error) {
		return boolean(at.Import.Has(column)), nil
	}}, nil
}

func (c *compiler) length(arg syntax.Node) (term, error) {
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

func (c *compiler) respell(arg syntax.Node, fn func(string) string) (term, error) {
	t, err := c.typed(arg, record.Text)
	return apply(t, record.Text, func(v Value) (Value, error) { return Value{fn(v.Text), record.Text}, nil }), err
}

// function compiles a call whose arguments all have one type. A blank first argument gives a blank.
func (c *compiler) function(
	args []syntax.Node, takes, gives record.Type, fn func(args []string) (string, error),
) (term, error) {
	terms := make([]term, len(args))
	for i, arg := range args {
		var err error
		terms[i], err = c.typed(arg, takes)
		if err != nil {
			return term{}, err
		}
	}
	return term{typ: gives, eval: func(at At) (Value, error) {
		texts := make([]string, len(terms))
		for i, t := range terms {
			v, err := t.eval(at)
			if err != nil || i == 0 && v.Text == "" {
				return Value{Type: gives}, err
			}
			texts[i] = v.Text
		}
		text, err := fn(texts)
		return Value{text, gives}, err
	}}, nil
}

// round rounds a half away from zero, as spreadsheets do.
func round(args []string) (string, error) {
	var decimals int64
	if len(args) > 1 {
		var err error
		decimals, err = strconv.ParseInt(args[1], 10, 8)
		if err != nil {
			return "", fmt.Errorf("cannot round to %q decimals", args[1])
		}
	}
	number, err := decimal.NewFromString(args[0])
	return number.Round(int32(decimals)).String(), err
}

func trim(args []string) (string, error) {
	if len(args) > 1 {
		return strings.Trim(args[0], args[1]), nil
	}
	return strings.TrimSpace(args[0]), nil
}

// maxTextBytes bounds what replace can make of a cell.
const maxTextBytes = 16 << 20

func replace(args []string) (string, error) {
	text, old, replacement := args[0], args[1], args[2]
	if old == "" {
		return text, nil
	}
	if strings.Count(text, old) > maxTextBytes/max(len(replacement), 1) {
		return "", errors.New("the text would be too long")
	}
	return strings.ReplaceAll(text, old, replacement), nil
}

func split(args []string) (string, error) {
	if args[1] == "" {
		return args[0], nil
	}
	return record.ListOf(strings.Split(args[0], args[1])), nil
}
