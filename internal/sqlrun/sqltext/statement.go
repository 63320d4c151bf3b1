// Package sqltext reads as much of a user's SQL as running it takes: where the
// statements end, where their :names are, and what they write and return. It
// checks no grammar; the database does.
package sqltext

import (
	"fmt"
	"slices"
	"strings"
)

// Statement is one SQL statement.
type Statement struct {
	Offset int    // in bytes, in the text that was parsed
	Verb   string // SELECT, INSERT and so on; after WITH, the main statement's
	Table  string // what it writes to, or else first reads from, as [SplitName] takes it
	Params []Param

	Selects  bool // it has a SELECT somewhere
	ReadOnly bool // it is a SELECT with no write inside
	LooksUp  bool // it is ReadOnly and has a FROM, so it is not there to call a function
	OnlyAdds bool // it is an INSERT that changes no existing row
	// ChangesSchema means that it creates, alters or drops something.
	ChangesSchema bool
	// ChangesRows means that it may add, change or remove stored rows. A CREATE does not, nor
	// does an INSERT that passes over the rows that are there.
	ChangesRows bool
	Conditional bool // it is an INSERT that may add nothing
	Pure        bool // it is a SELECT that calls only functions known to have no effect
	// OnlyValues means that it is INSERT INTO table (columns) VALUES (parameters), and no more.
	// Beside a parameter, the values may have Literals.
	OnlyValues bool
	Literals   []Literal

	Returns bool // it is a SELECT or has RETURNING
	// Outputs has a name for each column returned, "" for an unnamed expression.
	// It is nil if there is a *.
	Outputs []string

	pieces []string // the text around the parameters
	source string
	syntax Syntax
	tokens phrase
	// Positions in tokens.
	verb, afterTable int
}

// Param is one occurrence of a :name.
type Param struct {
	Name   string
	Offset int
	// Column is the column to which the statement assigns the value as it is, if any.
	Column string
	// Position stands in for Column in an INSERT with no list of columns. It counts from 1.
	Position int

	Cast      bool // followed by ::
	Ordered   bool // compared by size, or with a number
	Coalesced bool // an argument of coalesce, and not its last
	Textual   bool // joined to a text, matched with a pattern, or only tested for equality with a column
}

// A Literal is a text or a whole number that every database reads in the same way, and that an INSERT stores.
type Literal struct {
	Value  string
	Number bool
	// Column and Position are as in a [Param].
	Column   string
	Position int
}

// Error is a mistake at an offset in bytes.
type Error struct {
	Offset  int
	Message string
}

func (e *Error) Error() string { return e.Message }

// Parse is [Syntax.Parse] for a database that is not known: any syntax will do.
func Parse(source string) ([]Statement, error) {
	statements, err := Standard.Parse(source)
	if err == nil {
		return statements, nil
	}
	if statements, otherErr := MySQL.Parse(source); otherErr == nil {
		return statements, nil
	}
	return nil, err
}

// MustParse reads one of rowstep's own statements, which may also control the transaction.
func MustParse(source string) Statement {
	tokens, err := Standard.tokenize(source)
	if err != nil {
		panic(err)
	}
	return Standard.read(source, tokens)
}

// Parse splits source into statements. Its error is an [*Error].
func (x Syntax) Parse(source string) ([]Statement, error) {
	tokens, err := x.tokenize(source)
	if err != nil {
		return nil, err
	}
	var statements []Statement
	for rest := phrase(tokens); len(rest) > 0; {
		end := statementEnd(rest)
		if p := rest[:end]; len(p) > 0 {
			if err := check(p); err != nil {
				return nil, err
			}
			statements = append(statements, x.read(source, p))
		}
		rest = rest[min(end+1, len(rest)):]
	}
	if len(statements) == 0 {
		return nil, &Error{0, "there is no statement"}
	}
	return statements, nil
}

// statementEnd finds the closing semicolon, passing over those in the
// BEGIN … END of a trigger or a function.
func statementEnd(p phrase) int {
	end := p.find(0, ";")
	if head := p[:end]; !p[0].is("CREATE") || head.find(head.find(0, "TRIGGER", "FUNCTION", "PROCEDURE"), "BEGIN") == end {
		return end
	}
	for end < len(p) && !p.at(end+1).is("END") {
		end = p.find(end+1, ";")
	}
	return p.find(end+1, ";")
}

func check(p phrase) error {
	if p[0].is("BEGIN", "START", "COMMIT", "END", "ROLLBACK", "ABORT", "SAVEPOINT", "RELEASE") {
		return &Error{p[0].at, fmt.Sprintf("leave out %s: the statements already run in a transaction",
			strings.ToUpper(p[0].text))}
	}
	if p[0].is("CREATE") { // a function's body may number its own arguments
		return nil
	}
	for i, t := range p {
		numbered := t.kind == symbol && len(t.text) > 1 && t.text[0] == '$'
		if numbered || t.is("?") && p.at(i-1).is("(", ",", "=") {
			return &Error{t.at, fmt.Sprintf("write :name, with a column's name, in place of %s", t.text)}
		}
	}
	return nil
}

func (x Syntax) read(source string, p phrase) Statement {
	verb := 0
	if p[0].is("WITH") {
		verb = p.find(0, "SELECT", "INSERT", "REPLACE", "UPDATE", "DELETE", "MERGE")
	}
	s := Statement{Offset: p[0].at, source: source, syntax: x, tokens: p, verb: verb}
	s.Verb = strings.ToUpper(p.at(verb).text)
	s.ChangesSchema = p[0].is("CREATE", "ALTER", "DROP", "RENAME")
	s.Selects = slices.ContainsFunc(p, func(t token) bool { return t.is("SELECT") })
	changes := changesRows(p)
	s.OnlyAdds = s.Verb == "INSERT" && !changes
	s.ReadOnly = s.Verb == "SELECT" && !changes && !slices.ContainsFunc(p, func(t token) bool { return t.is("INTO") })
	s.LooksUp = s.ReadOnly && p.find(verb, "FROM") < len(p)
	s.readOutputs(p[verb:])
	assigned := s.readTarget(p[verb:])
	s.readEffects(changes)

	from := p[0].at
	for i, t := range p {
		if t.kind == param {
			s.pieces = append(s.pieces, source[from:t.at])
			from = t.end()
			s.Params = append(s.Params, Param{
				Name: t.text[1:], Offset: t.at, Column: assigned[t.at].column, Position: assigned[t.at].position,
				Cast: p.at(i + 1).is("::"), Ordered: ordered(p, i), Coalesced: coalesced(p, i),
				Textual: textual(p, i),
			})
		}
	}
	s.pieces = append(s.pieces, source[from:p[len(p)-1].end()])
	return s
}

// Render returns the statement with a placeholder for each of Params.
func (s *Statement) Render(placeholder func(param int) string) string {
	var sql strings.Builder
	for i, piece := range s.pieces {
		sql.WriteString(piece)
		if i < len(s.Params) {
			sql.WriteString(placeholder(i))
		}
	}
	return sql.String()
}

// Mentions reports whether the statement has a table's name in it.
func (s *Statement) Mentions(table string) bool {
	parts := SplitName(table)
	return Mentions(s.Render(func(int) string { return "?" }), parts[len(parts)-1])
}

// Mentions reports whether a piece of SQL has the name in it, in any letter case.
func Mentions(sql, name string) bool {
	tokens, _ := Standard.tokenize(sql) // what cannot be read has no names
	return slices.ContainsFunc(tokens, func(t token) bool { return t.isName() && strings.EqualFold(t.name(), name) })
}

// SplitName takes apart a table's name, which may have a schema. Only a part
// with a dot in it needs double quotes.
func SplitName(name string) []string {
	var parts []string
	var part strings.Builder
	quoted := false
	for i := 0; i < len(name); i++ {
		switch c := name[i]; {
		case quoted && strings.HasPrefix(name[i:], `""`):
			part.WriteByte(c)
			i++
		case c == '"' && (quoted || part.Len() == 0):
			quoted = !quoted
		case c == '.' && !quoted:
			parts = append(parts, part.String())
			part.Reset()
		default:
			part.WriteByte(c)
		}
	}
	return append(parts, part.String())
}

// Quote returns the parts of a name as SQL.
func Quote(parts ...string) string {
	quoted := make([]string, len(parts))
	for i, part := range parts {
		quoted[i] = `"` + strings.ReplaceAll(part, `"`, `""`) + `"`
	}
	return strings.Join(quoted, ".")
}
