package spec

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rowstep/rowstep/internal/wording"
	"github.com/rowstep/rowstep/internal/wording/suggest"
)

// A reader stores the value of a node.
type reader func(n *node) error

// fields has a reader for each key that a mapping may have.
type fields map[string]reader

// read reads a mapping. A key without a value is as good as absent.
func (f fields) read(n *node) error {
	known := slices.Sorted(maps.Keys(f))
	if n.kind != mappingKind {
		return n.want("a mapping with keys from " + strings.Join(known, ", "))
	}
	for _, child := range n.children {
		key := child.key
		switch read := f[key.text]; {
		case read == nil:
			return key.errorf("unknown key %q%s", key.text, keyAdvice(child, known))
		case child.kind != nullKind:
			if err := read(child); err != nil {
				return err
			}
		}
	}
	return nil
}

// synonyms are what other tools call our keys and types.
var synonyms = map[string]string{
	"steps": "workflow", "fields": "columns", "retries": "attempts", "enum": "allowed", "regex": "pattern",
	"if": "when", "for_each": "each", "header": "title", "description": "hint", "json": "body", "db": "database",
	"string": "text", "int": "integer", "number": "decimal", "numeric": "decimal", "float": "decimal",
	"bool": "boolean", "timestamp": "datetime", "array": "list",
}

// hint suggests the one of known that word stands for or resembles, if any.
func hint(word string, known []string) string {
	if slices.Contains(known, synonyms[word]) {
		word = synonyms[word]
	}
	return suggest.Hint(word, known)
}

func keyAdvice(n *node, known []string) string {
	switch advice := hint(n.key.text, known); {
	case advice != "":
		return advice
	case n.kind == nullKind:
		return `; inside {…}, put a text that has a comma in quotes, and a space after each ":"`
	}
	return "; the keys here are " + strings.Join(known, ", ")
}

func (n *node) want(what string) error {
	if n.key != nil {
		return n.errorf("%s: needs %s, not %s", n.key.text, what, n.describe())
	}
	return n.errorf("expected %s, not %s", what, n.describe())
}

// require checks that a mapping has values for the keys.
func (n *node) require(what string, keys ...string) error {
	for _, key := range keys {
		if c := n.child(key); c == nil || c.kind == nullKind || c.scalar() && c.text == "" {
			return n.errorf("%s needs the key %q", what, key)
		}
	}
	return nil
}

// unquotedName reports whether n is {name} without quotes, which YAML takes for a mapping.
func (n *node) unquotedName() bool {
	if n.kind != mappingKind || len(n.children) != 1 || n.children[0].kind != nullKind {
		return false
	}
	key := n.children[0].key
	line := n.source.lines[min(key.line, len(n.source.lines))-1]
	return strings.Contains(line, "{"+key.text+"}")
}

func errUnquoted(n *node) error {
	return n.errorf(`put "{%s}" in quotes, or YAML reads it as a mapping`, n.children[0].key.text)
}

func text[S ~string](to *S) reader {
	return func(n *node) error {
		switch {
		case n.unquotedName():
			return errUnquoted(n)
		case !n.scalar():
			return n.want("a single value")
		}
		*to = S(n.text)
		return nil
	}
}

// list calls read for each element. A lone value stands for a list of itself.
func list(read reader) reader {
	return func(n *node) error {
		if n.kind != listKind {
			return read(n)
		}
		for _, child := range n.children {
			if err := read(child); err != nil {
				return err
			}
		}
		return nil
	}
}

// named is [list] for entries that have a name. It tells a lone entry from a
// mapping of names to entries, which is how other tools have them.
func named(known fields, read reader) reader {
	return func(n *node) error {
		isKnown := func(c *node) bool { return known[c.key.text] != nil }
		if n.kind == mappingKind && len(n.children) > 0 && !slices.ContainsFunc(n.children, isKnown) {
			return n.errorf(`%s: needs a list; start each entry as "- name: %s"`, n.key.text, n.children[0].key.text)
		}
		return list(read)(n)
	}
}

func texts(to *[]string) reader {
	return list(func(n *node) error {
		*to = append(*to, "")
		return text(&(*to)[len(*to)-1])(n)
	})
}

func textMap(to *map[string]string) reader {
	return func(n *node) error {
		if n.kind != mappingKind {
			return n.want("a mapping")
		}
		*to = map[string]string{}
		for _, child := range n.children {
			var value string
			if err := text(&value)(child); err != nil {
				return err
			}
			(*to)[child.key.text] = value
		}
		return nil
	}
}

func choice[S ~string](to *S, choices ...S) reader {
	return func(n *node) error {
		*to = S(n.text)
		if slices.Contains(choices, *to) {
			return nil
		}
		var names []string
		for _, c := range choices {
			names = append(names, string(c))
		}
		return n.errorf("%s: %s is not one of %s%s", n.key.text, n.describe(), strings.Join(names, ", "), hint(n.text, names))
	}
}

func boolean(to *bool) reader {
	return func(n *node) error {
		*to = strings.EqualFold(n.text, "true")
		if !*to && !strings.EqualFold(n.text, "false") {
			return n.want("true or false")
		}
		return nil
	}
}

func integer(to *int, least int) reader {
	return func(n *node) (err error) {
		*to, err = strconv.Atoi(n.text)
		if err != nil || *to < least {
			return n.want("a whole number from " + strconv.Itoa(least))
		}
		return nil
	}
}

func duration(to *time.Duration) reader {
	return func(n *node) (err error) {
		*to, err = wording.ParseDuration(n.text)
		if err != nil {
			return n.want("a length of time such as 500ms, 30s, 5m, 48h or 7d")
		}
		return nil
	}
}

var variable = regexp.MustCompile(`\$\{[A-Za-z_]\w*(?::-[^{}]*)?\}`)

// fixed refuses ${NAME} in a setting where it would be taken for plain text.
func fixed(read reader) reader {
	return func(n *node) error {
		if at, found := n.find(variable); found {
			return at.errorf("%s: ${…} is read only in database and in requests; "+
				"steps see an import's parameters as params.NAME", n.key.text)
		}
		return read(n)
	}
}
