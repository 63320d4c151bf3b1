package spec

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A node is a YAML value that knows its place and, if it is a scalar, how it
// was written. Decoding into Go values would lose both: 0.10 and 007 would pass
// through a number.
type node struct {
	place
	kind     kind
	text     string  // of a scalar
	children []*node // of a list or a mapping
	key      *node   // of a mapping's child

	source *source
	starts place // where text begins: after the quote, or below the "|"
}

type kind int

const (
	nullKind   kind = iota
	textKind        // a scalar that YAML takes for a string
	simpleKind      // a number or a boolean
	listKind
	mappingKind
)

func (n *node) scalar() bool { return n.kind == textKind || n.kind == simpleKind }

// child returns a mapping's value for a key, or nil. So does the nil node.
func (n *node) child(key string) *node {
	if n != nil && n.kind == mappingKind {
		for _, c := range n.children {
			if c.key.text == key {
				return c
			}
		}
	}
	return nil
}

// The limits keep a small file from taking much time or memory.
const (
	maxDepth  = 64
	maxTokens = 40_000
	maxNodes  = 200_000 // with aliases written out
)

// source is a file on its way to becoming nodes.
type source struct {
	lines   []string
	anchors map[string]ast.Node
	nodes   int
}

func parseTree(data []byte) (*node, error) {
	text, err := decodeText(data)
	if err != nil {
		return nil, err
	}
	tokens := lexer.Tokenize(text)
	if err := checkSize(tokens); err != nil {
		return nil, err
	}
	parsed, err := parser.Parse(tokens, 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		return nil, placeOf(syntax.GetToken()).errorf("%s%s", syntax.GetMessage(), syntaxAdvice(text, syntax))
	} else if err != nil {
		return nil, err
	}
	var body ast.Node
	for _, doc := range parsed.Docs {
		switch {
		case doc.Body == nil || doc.Body.Type() == ast.DirectiveType:
		case body != nil:
			start := place{placeOf(doc.Body.GetToken()).line, 1}
			return nil, start.errorf("a file holds one importer; move this one to a file of its own")
		default:
			body = doc.Body
		}
	}
	if body == nil {
		return nil, errors.New("the file is empty; an importer has at least a name and columns")
	}
	return (&source{lines: strings.Split(text, "\n"), anchors: map[string]ast.Node{}}).convert(body, 0)
}

func decodeText(data []byte) (string, error) {
	if len(data) > maxFileBytes {
		return "", errors.New("the file is larger than 1 MiB; is it the YAML importer?")
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", err
	}
	number := 0
	for line := range bytes.Lines(data) {
		if number++; !utf8.Valid(line) {
			return "", place{number, 1}.errorf("this line is not UTF-8; save the file as UTF-8")
		}
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n"), nil
}

// checkSize runs before the parser, whose memory grows with the square of the
// depth, and its time with the square of a mapping's length.
func checkSize(tokens token.Tokens) error {
	if len(tokens) > maxTokens {
		return placeOf(tokens[maxTokens]).errorf(
			"the file has more than %d keys, values and signs; keep long lists in the database", maxTokens)
	}
	brackets, dashes := 0, 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets = max(brackets-1, 0)
		case token.SequenceEntryType, token.MappingKeyType:
			dashes++
		default:
			dashes = 0
		}
		if brackets+dashes > maxDepth {
			return placeOf(t).errorf("nested more than %d deep", maxDepth)
		}
	}
	return nil
}

func syntaxAdvice(text string, err yaml.Error) string {
	lines, at := strings.Split(text, "\n"), placeOf(err.GetToken()).line
	switch line := lines[min(max(at, 1), len(lines))-1]; {
	case strings.Contains(err.GetMessage(), "already defined"):
		return ""
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		return "; indent with spaces, not tabs"
	case strings.Contains(err.GetMessage(), "escape"):
		return "; put a text with backslashes in single quotes"
	}
	return `; check the indentation, and put a text in quotes if it has any of : # | " [ ] { }`
}

func (s *source) convert(from ast.Node, depth int) (*node, error) {
	at := placeOf(from.GetToken())
	if s.nodes++; s.nodes > maxNodes || depth > maxDepth {
		return nil, at.errorf("with its aliases written out, the file is too large or too deep")
	}
	n := &node{place: at, starts: at, source: s, text: from.GetToken().Value}
	switch v := from.(type) {
	case *ast.AnchorNode:
		s.anchors[v.Name.GetToken().Value] = v.Value
		return s.convert(v.Value, depth)
	case *ast.AliasNode:
		name := v.Value.GetToken().Value
		if s.anchors[name] == nil {
			return nil, at.errorf("there is no anchor &%s above", name)
		}
		return s.convert(s.anchors[name], depth+1)
	case *ast.TagNode:
		return nil, at.errorf(`YAML tags are not used here; put a text that starts with "!" in quotes`)
	case *ast.MappingNode:
		return n, s.convertMapping(n, v.Values, depth)
	case *ast.MappingValueNode:
		return n, s.convertMapping(n, []*ast.MappingValueNode{v}, depth)
	case *ast.SequenceNode:
		n.kind = listKind
		n.text = ""
		for _, value := range v.Values {
			child, err := s.convert(value, depth+1)
			if err != nil {
				return nil, err
			}
			n.children = append(n.children, child)
		}
	case *ast.NullNode:
		n.kind = nullKind
		n.text = ""
	case *ast.LiteralNode:
		if strings.TrimSpace(v.Value.Value) == "" {
			return nil, at.errorf("%q starts a text on the lines below, and there is none; "+
				"for the character itself, put it in quotes", n.text)
		}
		n.kind = textKind
		n.text = v.Value.Value
		n.starts = place{at.line + 1, 1}
	case *ast.StringNode:
		n.kind = textKind
		if v.Token.Indicator == token.QuotedScalarIndicator {
			n.starts.column++
		}
	case ast.ScalarNode:
		n.kind = simpleKind
	default:
		return nil, at.errorf("this kind of YAML is not used here")
	}
	return n, nil
}

func (s *source) convertMapping(n *node, pairs []*ast.MappingValueNode, depth int) error {
	n.kind = mappingKind
	n.text = ""
	var merged []*node
	own := map[string]bool{}
	for i, pair := range pairs {
		key, err := s.convert(pair.Key, depth+1)
		if err != nil {
			return err
		}
		value, err := s.convert(pair.Value, depth+1)
		switch {
		case err != nil:
			return err
		case pair.Key.IsMergeKey() && value.kind != mappingKind:
			return key.errorf("<< needs one mapping")
		case pair.Key.IsMergeKey():
			merged = value.children
		case own[key.text]:
			return key.errorf("the key %q is given twice", key.text)
		default:
			value.key = key
			own[key.text] = true
			n.children = append(n.children, value)
		}
		if i == 0 {
			n.place = key.place
		}
	}
	for _, value := range merged {
		if !own[value.key.text] {
			n.children = append(n.children, value)
		}
	}
	return nil
}

func (n *node) describe() string {
	switch n.kind {
	case listKind:
		return "a list"
	case mappingKind:
		return "a mapping"
	case nullKind:
		return "nothing"
	default:
		return fmt.Sprintf("%q", n.text)
	}
}
