package sqltext

import (
	"slices"
	"strings"
)

// columnAt reports whether the token at i could name a column, and not a function, a type or a collation.
func columnAt(p phrase, i int) bool {
	return p[i].isName() && !p.at(i+1).is("(", ".") && !p.at(i-1).is("::", "COLLATE", "AS", "USING")
}

// ColumnNames returns the names in an expression that could be columns.
func ColumnNames(expression string) []string {
	var names []string
	ReplaceColumns(expression, func(name string) string {
		names = append(names, name)
		return ""
	})
	return names
}

// ReplaceColumns returns an expression with what replace makes of each name that could be
// a column. A name for which it returns "" stays.
func ReplaceColumns(expression string, replace func(name string) string) string {
	tokens, _ := Standard.tokenize(expression) // what cannot be read has no names
	var sql strings.Builder
	from := 0
	for i, t := range tokens {
		if !columnAt(tokens, i) {
			continue
		}
		if other := replace(t.name()); other != "" {
			sql.WriteString(expression[from:t.at] + other)
			from = t.end()
		}
	}
	return sql.String() + expression[from:]
}

func (p phrase) text(source string) string {
	if len(p) == 0 {
		return ""
	}
	return source[p[0].at:p[len(p)-1].end()]
}

// ReadIndex returns the indexed expressions of a CREATE INDEX, and its condition if it is partial.
func ReadIndex(definition string) (parts []string, where string) {
	tokens, _ := Standard.tokenize(definition)
	p := phrase(tokens)
	inner, next := p.inside(p.find(0, "("))
	for _, part := range inner.list() {
		if part.at(len(part)-1).is("ASC", "DESC") {
			part = part[:len(part)-1]
		}
		parts = append(parts, part.text(definition))
	}
	if p.at(next).is("WHERE") {
		where = p[next+1:].text(definition)
	}
	return parts, where
}

// TableDefinition is what only the text of a CREATE TABLE tells in SQLite.
type TableDefinition struct {
	Checks        map[string]string // the conditions of the named ones
	Collations    map[string]string // by column, in upper case
	OnConflict    bool              // a constraint has its own answer to a conflict
	Autoincrement bool

	checked []string // the names in any CHECK
}

// Checked reports whether a CHECK, named or not, mentions the column.
func (d TableDefinition) Checked(column string) bool {
	return slices.ContainsFunc(d.checked, func(name string) bool { return strings.EqualFold(name, column) })
}

// ReadTable reads a CREATE TABLE.
func ReadTable(definition string) TableDefinition {
	tokens, _ := Standard.tokenize(definition)
	p := phrase(tokens)
	d := TableDefinition{Checks: map[string]string{}, Collations: map[string]string{}}
	for i, t := range p {
		d.OnConflict = d.OnConflict || t.is("ON") && p.at(i+1).is("CONFLICT")
		d.Autoincrement = d.Autoincrement || t.is("AUTOINCREMENT")
		if !t.is("CHECK") {
			continue
		}
		condition, _ := p.inside(i + 1)
		d.checked = append(d.checked, ColumnNames(condition.text(definition))...)
		if p.at(i - 2).is("CONSTRAINT") {
			d.Checks[p[i-1].name()] = condition.text(definition)
		}
	}
	columns, _ := p.inside(p.find(0, "("))
	for _, column := range columns.list() {
		if collate := column.find(0, "COLLATE"); collate < len(column) {
			name := column[0].name()
			if column[0].is("[") {
				name = column[1:column.find(0, "]")].text(definition)
			}
			d.Collations[name] = strings.ToUpper(column.at(collate + 1).name())
		}
	}
	return d
}

// CreatedIfMissing returns what a CREATE TABLE IF NOT EXISTS or CREATE INDEX IF NOT EXISTS
// would make: the table as [SplitName] takes it, and the index's name if it is one.
func (s *Statement) CreatedIfMissing() (table, index string) {
	p := s.tokens
	exists := p.find(0, "EXISTS")
	if !p.at(0).is("CREATE") || !p.at(exists-1).is("NOT") || !p.at(exists-3).is("TABLE", "INDEX") {
		return "", ""
	}
	name := exists + 1
	if p.at(exists - 3).is("INDEX") {
		index = p.at(name).name()
		name = p.find(name, "ON") + 1
	}
	parts := []string{p.at(name).name()}
	if p.at(name + 1).is(".") {
		parts = append(parts, p.at(name+2).name())
	}
	return Quote(parts...), index
}

// HasWord reports whether one of the keywords is among the statement's first n tokens.
func (s *Statement) HasWord(n int, keywords ...string) bool {
	return slices.ContainsFunc(s.tokens[:min(n, len(s.tokens))], func(t token) bool { return t.is(keywords...) })
}

// RenderOrAbort is [Statement.Render] for SQLite, where it makes an INSERT or an UPDATE fail
// on a conflict whatever the table says, unless the statement has its own answer.
func (s *Statement) RenderOrAbort(placeholder func(param int) string) string {
	if !s.tokens.at(s.verb).is("INSERT", "UPDATE") || s.tokens.at(s.verb+1).is("OR") {
		return s.Render(placeholder)
	}
	return s.renderRange(0, s.verb+1, placeholder) + " OR ABORT " + s.renderRange(s.verb+1, len(s.tokens), placeholder)
}

// RenderCount returns a SELECT that counts the rows which an UPDATE of MySQL matches.
func (s *Statement) RenderCount(placeholder func(param int) string) string {
	p := s.tokens
	tables, set := s.verb+1, p.find(s.verb, "SET")
	for p.at(tables).is("LOW_PRIORITY", "IGNORE") {
		tables++
	}
	return s.renderRange(0, s.verb, placeholder) + " SELECT count(*) FROM (SELECT 1 FROM " +
		s.renderRange(tables, set, placeholder) + " " +
		s.renderRange(p.find(set, "WHERE", "ORDER", "LIMIT"), len(p), placeholder) + ") matched"
}

// RenderReturning returns the statement without its RETURNING, and what followed that word.
func (s *Statement) RenderReturning(placeholder func(param int) string) (statement, returning string) {
	at := s.tokens.find(0, "RETURNING")
	return s.renderRange(0, at, placeholder), s.renderRange(at+1, len(s.tokens), placeholder)
}

// renderRange renders the tokens from one position up to another.
func (s *Statement) renderRange(from, to int, placeholder func(param int) string) string {
	if from >= to {
		return ""
	}
	var sql strings.Builder
	at, end := s.tokens[from].at, s.tokens[to-1].end()
	for i, p := range s.Params {
		if at <= p.Offset && p.Offset < end {
			sql.WriteString(s.source[at:p.Offset] + placeholder(i))
			at = p.Offset + len(":") + len(p.Name)
		}
	}
	return sql.String() + s.source[at:end]
}
