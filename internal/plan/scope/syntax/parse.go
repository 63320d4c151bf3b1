package syntax

import (
	"errors"
	"fmt"
	"strings"

	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser/lexer"
	"github.com/expr-lang/expr/parser/operator"
	"github.com/expr-lang/expr/parser/utils"
)

// Error is a source that is no expression.
type Error struct {
	Message string
	Offset  int // in characters
}

func (e *Error) Error() string { return e.Message }

// maxTokens bounds how deep the parser, and whatever walks its nodes, may recurse.
const maxTokens = 50_000

// Parse reads one expression. Its error is an [*Error].
func Parse(source string) (Node, error) {
	tokens, err := lexer.Lex(file.NewSource(source))
	if unreadable, ok := errors.AsType[*file.Error](err); ok {
		return nil, &Error{unreadable.Message, unreadable.From}
	}
	if err != nil || len(tokens) > maxTokens {
		return nil, &Error{Message: "the condition is too long"}
	}
	p := &parser{source: []rune(source), tokens: tokens}
	node := p.expression()
	p.expect(lexer.EOF)
	if p.err != nil {
		return nil, p.err
	}
	return node, nil
}

// A parser keeps its first error and then stands at the end, where every loop stops.
type parser struct {
	source []rune
	tokens []lexer.Token // the last is EOF
	at     int
	err    *Error
}

func (p *parser) peek() lexer.Token { return p.tokens[p.at] }

func (p *parser) take() lexer.Token {
	token := p.peek()
	p.at = min(p.at+1, len(p.tokens)-1)
	return token
}

// accept takes the next token if it has that kind and, if any is given, one of the values.
func (p *parser) accept(kind lexer.Kind, values ...string) bool {
	if !p.peek().Is(kind, values...) {
		return false
	}
	p.take()
	return true
}

func (p *parser) expect(kind lexer.Kind, values ...string) {
	if !p.accept(kind, values...) {
		p.unexpected(p.peek())
	}
}

func (p *parser) fail(token lexer.Token, message string) {
	if p.err == nil {
		p.err = &Error{message, token.From}
	}
	p.at = len(p.tokens) - 1
}

// unexpected fails with advice for an author who knows SQL better.
func (p *parser) unexpected(token lexer.Token) {
	if token.Is(lexer.EOF) {
		p.fail(token, "the condition ends too early")
		return
	}
	advice := `a condition looks like price > 0 and kind == "kit"`
	switch strings.ToLower(token.Value) {
	case "=":
		advice = "write == to compare"
	case ">":
		advice = `write != for "is not", and >= for "at least"`
	case "is":
		advice = "write == nil or != nil to ask for a blank"
	case "and", "or", "not", "in":
		advice = "write and, or, not and in between values, in lower case"
	case "like":
		advice = "write contains, startsWith, endsWith or matches"
	case ":", "{":
		advice = "a condition has bare names, without a colon or braces"
	}
	p.fail(token, fmt.Sprintf("unexpected %q; %s", token.Value, advice))
}

// since is the place of what has been read from first on. Messages point at mark.
func (p *parser) since(first, mark lexer.Token) place {
	if p.err != nil {
		return place{}
	}
	return place{mark.From, string(p.source[first.From:p.tokens[p.at-1].To])}
}

func (p *parser) expression() Node {
	first := p.peek()
	condition := p.operation(0)
	mark := p.peek()
	if !p.accept(lexer.Operator, "?") {
		return condition
	}
	then := p.expression()
	p.expect(lexer.Operator, ":")
	otherwise := p.expression()
	return &Choice{p.since(first, mark), condition, then, otherwise}
}

// operation reads operands and the operators between them, as long as those bind
// tighter than the given precedence.
func (p *parser) operation(above int) Node {
	first := p.peek()
	left := p.operand()
	var previous *Binary
	for {
		token, negated := p.nextOperator()
		precedence := operator.Binary[token.Value].Precedence
		if !token.Is(lexer.Operator) || precedence <= above {
			return left
		}
		if previous != nil && previous.Operator == "??" && token.Value != "??" {
			p.fail(token, fmt.Sprintf("it is unclear whether ?? or %s comes first; add parentheses", token.Value))
		}
		if negated {
			p.take()
		}
		p.take()
		right := p.operation(precedence)
		whole := p.since(first, token)
		latest := &Binary{whole, token.Value, left, right}
		switch {
		case negated:
			left = &Unary{whole, "not", latest}
		case previous != nil && operator.IsComparison(previous.Operator) && operator.IsComparison(token.Value):
			latest.Left = previous.Right // a < b < c is a < b and b < c
			left = &Binary{whole, "and", left, latest}
		default:
			left = latest
		}
		previous = latest
	}
}

// nextOperator looks past the "not" of "not in" and the like.
func (p *parser) nextOperator() (token lexer.Token, negated bool) {
	if p.peek().Is(lexer.Operator, "not") && operator.AllowedNegateSuffix(p.tokens[p.at+1].Value) {
		return p.tokens[p.at+1], true
	}
	return p.peek(), false
}

func (p *parser) operand() Node {
	first := p.peek()
	if prefix, ok := operator.Unary[first.Value]; ok && p.accept(lexer.Operator) {
		node := p.operation(prefix.Precedence)
		return &Unary{p.since(first, first), first.Value, node}
	}
	node := p.value()
	for {
		mark := p.peek()
		var property Node
		switch {
		case p.accept(lexer.Operator, "."):
			property = p.field()
		case p.accept(lexer.Bracket, "["):
			property = p.expression()
			p.expect(lexer.Bracket, "]")
		default:
			return node
		}
		node = &Member{p.since(first, mark), node, property}
	}
}

// field reads the word after a dot, which may also be that of an operator.
func (p *parser) field() Node {
	word := p.take()
	if !word.Is(lexer.Identifier) && (!word.Is(lexer.Operator) || !utils.IsValidIdentifier(word.Value)) {
		p.unexpected(word)
	}
	return &Text{p.since(word, word), word.Value}
}

func (p *parser) value() Node {
	token := p.take()
	switch {
	case token.Is(lexer.Identifier, "nil"):
		return &Nil{p.since(token, token)}
	case token.Is(lexer.Identifier, "true", "false"):
		return &Bool{p.since(token, token), token.Value == "true"}
	case token.Is(lexer.Identifier) && p.accept(lexer.Bracket, "("):
		arguments := p.list(")")
		return &Call{p.since(token, token), token.Value, arguments}
	case token.Is(lexer.Identifier):
		return &Name{p.since(token, token)}
	case token.Is(lexer.Number):
		return &Number{p.since(token, token), strings.ReplaceAll(token.Value, "_", "")}
	case token.Is(lexer.String):
		return &Text{p.since(token, token), token.Value}
	case token.Is(lexer.Bracket, "["):
		nodes := p.list("]")
		return &Array{p.since(token, token), nodes}
	case token.Is(lexer.Bracket, "("):
		node := p.expression()
		p.expect(lexer.Bracket, ")")
		return node
	}
	p.unexpected(token)
	return nil
}

// list reads expressions with commas between them, and the bracket that ends them.
func (p *parser) list(end string) (nodes []Node) {
	for p.err == nil && !p.accept(lexer.Bracket, end) {
		nodes = append(nodes, p.expression())
		if !p.peek().Is(lexer.Bracket, end) {
			p.expect(lexer.Operator, ",")
		}
	}
	return nodes
}
