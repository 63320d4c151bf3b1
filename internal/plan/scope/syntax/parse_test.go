package syntax_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"

	"github.com/rowstep/rowstep/internal/plan/scope/syntax"
)

func group(head string, parts ...string) string {
	return "(" + strings.ReplaceAll(head, "&&", "and") + " " + strings.Join(parts, " ") + ")"
}

func each[N any](spell func(N) string, nodes ...N) (spelled []string) {
	for _, node := range nodes {
		spelled = append(spelled, spell(node))
	}
	return spelled
}

// ours spells a tree with parentheses around every node.
func ours(node syntax.Node) string {
	switch n := node.(type) {
	case *syntax.Text:
		return strconv.Quote(n.Value)
	case *syntax.Member:
		return group(".", each(ours, n.Node, n.Property)...)
	case *syntax.Call:
		return group(n.Function, each(ours, n.Arguments...)...)
	case *syntax.Array:
		return group("[]", each(ours, n.Nodes...)...)
	case *syntax.Unary:
		return group(n.Operator, ours(n.Node))
	case *syntax.Binary:
		return group(n.Operator, each(ours, n.Left, n.Right)...)
	case *syntax.Choice:
		return group("?", each(ours, n.If, n.Then, n.Else)...)
	}
	return node.String()
}

// theirs spells Expr's tree in the same way.
func theirs(node ast.Node) string {
	switch n := node.(type) {
	case *ast.MemberNode:
		return group(".", each(theirs, n.Node, n.Property)...)
	case *ast.CallNode:
		return group(n.Callee.String(), each(theirs, n.Arguments...)...)
	case *ast.ArrayNode:
		return group("[]", each(theirs, n.Nodes...)...)
	case *ast.UnaryNode:
		return group(n.Operator, theirs(n.Node))
	case *ast.BinaryNode:
		return group(n.Operator, each(theirs, n.Left, n.Right)...)
	case *ast.ConditionalNode:
		return group("?", each(theirs, n.Cond, n.Exp1, n.Exp2)...)
	}
	return node.String()
}

var (
	values = []string{"a", "größe", "7", "2.5", `"x"`, "'y'", "nil", "true", "a.b", "a.in", "f()", "[]"}
	shapes = []string{
		"(_)", "not _", "!_", "- _", "f(_, _)", "[_, _,]", "a[_]", "(_).b", "_ ? _ : _", "_ ?? _",
		"_ or _", "_ || _", "_ and _", "_ && _", "_ == _", "_ != _", "_ < _", "_ >= _", "_ in _", "_ not in _",
		"_ contains _", "_ not matches _", "_ + _", "_ - _", "_ * _", "_ / _", "_ % _",
	}
)

func draw(random *rand.Rand, depth int) string {
	if depth == 0 || random.IntN(5) == 0 {
		return values[random.IntN(len(values))]
	}
	source := shapes[random.IntN(len(shapes))]
	for strings.Contains(source, "_") {
		source = strings.Replace(source, "_", draw(random, depth-1), 1)
	}
	return source
}

func TestTreesAreThoseOfExpr(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		source := draw(random, 4)
		node, err := syntax.Parse(source)
		tree, theirErr := parser.Parse(source)
		if (err == nil) != (theirErr == nil) {
			t.Fatalf("%s: %v, but Expr says %v", source, err, theirErr)
		}
		if err == nil && ours(node) != theirs(tree.Node) {
			t.Fatalf("%s is read as %s, want %s", source, ours(node), theirs(tree.Node))
		}
	}
}

func TestDamagedSourcesAreReadOrRefused(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 5000 {
		whole := []rune(draw(random, 3))
		source := string(whole[:random.IntN(len(whole))]) + string(whole[random.IntN(len(whole)):])
		node, err := syntax.Parse(source)
		if _, refused := errors.AsType[*syntax.Error](err); !refused && !strings.Contains(source, node.String()) {
			t.Fatalf("%s gives %v, %v", source, node, err)
		}
	}
}

func TestMistakes(t *testing.T) {
	for source, want := range map[string]string{
		"größe = 1":                 `6: unexpected "="; write == to compare`,
		"a <> 1":                    `3: unexpected ">"; write !=`,
		"a is nil":                  `2: unexpected "is"; write == nil`,
		"a ?? 0 + 1":                "7: it is unclear whether ?? or + comes first",
		"f(a":                       "ends too early",
		`a == "b`:                   "not terminated",
		strings.Repeat("(", 60_000): "too long",
	} {
		_, err := syntax.Parse(source)
		mistake, ok := errors.AsType[*syntax.Error](err)
		if !ok || !strings.Contains(fmt.Sprintf("%d: %v", mistake.Offset, err), want) {
			t.Errorf("%.20s gives %#v, want %s", source, err, want)
		}
	}
}
