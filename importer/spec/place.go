package spec

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/goccy/go-yaml/token"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/scope"
)

// A place in the file. Both count from 1, and column in runes.
type place struct{ line, column int }

func placeOf(t *token.Token) place { return place{t.Position.Line, t.Position.Column} }

type placedError struct {
	place
	err error
}

func (e *placedError) Error() string { return fmt.Sprintf("%d:%d: %v", e.line, e.column, e.err) }
func (e *placedError) Unwrap() error { return e.err }

func (p place) errorf(format string, args ...any) error {
	return &placedError{p, fmt.Errorf(format, args...)}
}

// at returns the place of a byte of a scalar's text. The file has the same
// characters in the same order, with other spacing and with escapes between them.
func (n *node) at(offset int) place {
	wanted := slices.DeleteFunc([]rune(n.text[:min(offset, len(n.text))]), unicode.IsSpace)
	next, _ := utf8.DecodeRuneInString(n.text[min(offset, len(n.text)):])
	if next != utf8.RuneError && !unicode.IsSpace(next) {
		wanted = append(wanted, next)
	}
	for line := max(n.starts.line, 1); line <= len(n.source.lines) && len(wanted) > 0; line++ {
		for i, r := range []rune(n.source.lines[line-1]) {
			if r != wanted[0] || line == n.starts.line && i+1 < n.starts.column {
				continue
			}
			wanted = wanted[1:]
			if len(wanted) == 0 {
				return place{line, i + 1}
			}
		}
	}
	return n.place
}

// find returns the place of the first match in any scalar under n.
func (n *node) find(pattern *regexp.Regexp) (place, bool) {
	if span := pattern.FindStringIndex(n.text); span != nil {
		return n.at(span[0]), true
	}
	for _, c := range n.children {
		if p, ok := c.find(pattern); ok {
			return p, true
		}
	}
	return place{}, false
}

// descend follows a path such as "undo.url" as far as the file has it.
func (n *node) descend(path string) *node {
	for path != "" {
		key, rest, _ := strings.Cut(path, ".")
		if whole := n.child(path); whole != nil {
			return whole
		}
		if n.child(key) == nil {
			break
		}
		n = n.child(key)
		path = rest
	}
	return n
}

// entry returns a list's element. A lone value stands for a list of itself.
func (n *node) entry(i int) *node {
	if n.kind == listKind && 0 <= i && i < len(n.children) {
		return n.children[i]
	}
	return n
}

var quoted = regexp.MustCompile(`"([^"]+)"`)

// pinpoint narrows an error about n down to the word at fault, where it can.
func (n *node) pinpoint(err error) place {
	mistake, _ := errors.AsType[*scope.Error](err)
	var pattern string
	switch m := quoted.FindStringSubmatch(err.Error()); {
	case mistake != nil && mistake.Source != "" && n.scalar():
		runes := []rune(n.text)
		return n.at(len(string(runes[:min(mistake.Offset, len(runes))])))
	case mistake != nil && mistake.Name != "":
		name := regexp.QuoteMeta(mistake.Name)
		pattern = `^` + name + `$|\{` + name + `[:}]`
	case m != nil && n.kind == listKind:
		pattern = `^` + regexp.QuoteMeta(m[1]) + `$`
	default:
		return n.place
	}
	p, _ := n.find(regexp.MustCompile(pattern))
	return cmp.Or(p, n.place)
}

// locate gives an error of importer.New its place.
func (f *file) locate(root *node, err error) error {
	if placed, ok := errors.AsType[*placedError](err); ok {
		return placed
	}
	declared, ok := errors.AsType[*plan.DeclarationError](err)
	if !ok {
		return &placedError{root.place, err}
	}
	// Of two columns or steps of one name, the later is at fault.
	for _, s := range slices.Backward(f.steps) {
		if s.Name == declared.Step {
			return s.locate(declared).errorf("%w%s", declared, constantAdvice(declared))
		}
	}
	n := root
	for i, c := range f.config.Columns {
		if c.Name == declared.Column {
			n = root.child("columns").entry(i)
		}
	}
	return &placedError{n.descend(declared.Setting).pinpoint(declared.Err), declared}
}
