package sqltext

import (
	"regexp"
	"strings"
)

type tokenKind int

const (
	symbol tokenKind = iota
	word             // a keyword, or a name without quotes
	quotedName
	text
	number
	param
)

type token struct {
	kind  tokenKind
	text  string // as written
	at    int
	depth int // of the parentheses and brackets around it
}

func (t token) end() int { return t.at + len(t.text) }

// is reports whether t is one of the keywords or symbols.
func (t token) is(options ...string) bool {
	for _, option := range options {
		if t.kind <= word && strings.EqualFold(t.text, option) {
			return true
		}
	}
	return false
}

func (t token) isName() bool { return t.kind == word || t.kind == quotedName }

// name returns the name that t spells.
func (t token) name() string {
	if t.kind != quotedName {
		return t.text
	}
	quote := t.text[:1]
	return strings.ReplaceAll(t.text[1:len(t.text)-1], quote+quote, quote)
}

// Syntax is a database's rules for quotes, escapes and comments.
type Syntax int

// The syntaxes.
const (
	// Standard covers PostgreSQL and SQLite, whose rules do not clash.
	Standard Syntax = iota
	// MySQL has backslash escapes in all texts, texts in double quotes, and # comments.
	MySQL
)

type pattern struct {
	kind  tokenKind
	match *regexp.Regexp
}

var (
	commonPatterns = []pattern{
		{quotedName, regexp.MustCompile("^(?:\"(?:[^\"]|\"\")*\"|`(?:[^`]|``)*`)")},
		{word, regexp.MustCompile(`^[\pL_][\pL\pN_$]*`)},
		{number, regexp.MustCompile(`^(?:\d+\.?\d*|\.\d+)`)},
		{param, regexp.MustCompile(`^:[\pL_][\pL\pN_]*(?:\.[\pL_][\pL\pN_]*)?`)},
		{symbol, regexp.MustCompile(`^(?s:::|<=|>=|<>|!=|==|->>|->|=>|\|\||\$\d+|.)`)},
	}
	texts = [...]*regexp.Regexp{
		Standard: regexp.MustCompile(`^(?s:[eE]'(?:[^'\\]|\\.|'')*'|'(?:[^']|'')*')`),
		// The server runs what is in /*! */, so that is kept whole, like a text.
		MySQL: regexp.MustCompile(`^(?s:'(?:[^'\\]|\\.|'')*'|"(?:[^"\\]|\\.|"")*"|/\*M?!.*?\*/)`),
	}
	blanks = [...]*regexp.Regexp{
		Standard: regexp.MustCompile(`^(?:[\s\p{Z}]+|--[^\n]*)`),
		MySQL: regexp.MustCompile(
			`^(?:[\s\p{Z}]+|(?:#|--[ \t\r])[^\n]*|--(?:\n|$)|(?s:/\*(?:\*/|(?:[^!M]|M[^!]).*?\*/)))`),
	}
	dollarTag = regexp.MustCompile(`^\$(?:[\pL_][\pL\pN_]*)?\$`)
)

// tokenize drops spaces and comments.
func (x Syntax) tokenize(source string) ([]token, error) {
	var tokens []token
	for at, depth := 0, 0; at < len(source); {
		rest := source[at:]
		if skipped := x.blankLength(rest); skipped > 0 {
			at += skipped
			continue
		}
		t := x.firstToken(rest)
		if n := len(tokens); t.kind == param && n > 0 && depth > 0 && endsOperand(tokens[n-1], at) {
			t = token{kind: symbol, text: ":"} // a slice, as in list[1:n]
		}
		switch {
		case t.kind == symbol && strings.HasPrefix(rest, "/*"):
			return nil, &Error{at, "this comment is never closed"}
		case t.text == "" || t.is("'", `"`, "`"):
			return nil, &Error{at, "this quote is never closed"}
		case t.is(")", "]"):
			depth--
		}
		t.at, t.depth = at, depth
		if t.is("(", "[") {
			depth++
		}
		tokens = append(tokens, t)
		at = t.end()
	}
	return tokens, nil
}

func (x Syntax) blankLength(source string) int {
	length := len(blanks[x].FindString(source))
	if x == Standard {
		length = max(length, commentLength(source))
	}
	return length
}

// firstToken returns a token without text for a dollar quote that is never closed.
func (x Syntax) firstToken(source string) token {
	if tag := dollarTag.FindString(source); tag != "" && x == Standard {
		body, _, closed := strings.Cut(source[len(tag):], tag)
		if !closed {
			return token{}
		}
		return token{kind: text, text: tag + body + tag}
	}
	if found := texts[x].FindString(source); found != "" {
		return token{kind: text, text: found}
	}
	for _, p := range commonPatterns {
		if found := p.match.FindString(source); found != "" {
			return token{kind: p.kind, text: found}
		}
	}
	return token{}
}

func endsOperand(t token, at int) bool { return t.end() == at && (t.kind != symbol || t.is(")", "]")) }

// commentLength returns the length of the closed block comment that starts source, or 0.
func commentLength(source string) int {
	if !strings.HasPrefix(source, "/*") {
		return 0
	}
	for i, depth := 2, 1; i+1 < len(source); i++ {
		switch source[i : i+2] {
		case "/*":
			depth++
			i++
		case "*/":
			depth--
			if depth == 0 {
				return i + 2
			}
			i++
		}
	}
	// SQLite's comments do not nest.
	if end := strings.Index(source[2:], "*/"); end >= 0 {
		return end + 4
	}
	return 0
}

// phrase is a run of tokens. Positions outside it give the zero token.
type phrase []token

func (p phrase) at(i int) token {
	if i < 0 || i >= len(p) {
		return token{}
	}
	return p[i]
}

// find returns the position of the first of the keywords that is outside
// parentheses, at or after from, or else len(p).
func (p phrase) find(from int, keywords ...string) int {
	for i := from; i < len(p); i++ {
		if p[i].depth == p[0].depth && p[i].is(keywords...) && !p.at(i-1).is(".") {
			return i
		}
	}
	return len(p)
}

// list splits p at its own commas.
func (p phrase) list() []phrase {
	var parts []phrase
	for len(p) > 0 {
		comma := p.find(0, ",")
		parts = append(parts, p[:comma])
		p = p[min(comma+1, len(p)):]
	}
	return parts
}

// inside returns what the parenthesis at open encloses, and the position after it.
func (p phrase) inside(open int) (inner phrase, next int) {
	if !p.at(open).is("(") {
		return nil, open
	}
	end := open + 1
	for end < len(p) && p[end].depth > p[open].depth {
		end++
	}
	return p[open+1 : end], end + 1
}
