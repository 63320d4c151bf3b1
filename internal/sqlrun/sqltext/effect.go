package sqltext

import (
	"regexp"
	"slices"
	"strings"
)

// harmless has the functions without effects, and the keywords and types that a parenthesis may follow.
var harmless = strings.Fields(`select and or not in as when then else case is between like on from where exists any all
	array row distinct cast convert coalesce ifnull nullif iif if greatest least min max sum avg count abs round ceil
	ceiling floor trunc truncate mod power sqrt sign lower upper lcase ucase initcap trim ltrim rtrim btrim length
	char_length substr substring left right lpad rpad replace translate reverse repeat concat concat_ws format printf
	position strpos instr locate split_part regexp_replace md5 sha1 sha2 sha256 hex encode decode unaccent now date
	time datetime strftime julianday unixepoch extract date_trunc date_part date_add date_sub date_format to_char
	to_date to_number to_timestamp make_date age random rand uuid gen_random_uuid json json_object json_array
	json_extract json_build_object jsonb_build_object to_json to_jsonb string_to_array array_to_string numeric
	decimal varchar char`)

// readEffects takes whether the statement has an UPDATE, a DELETE or the like anywhere in it.
func (s *Statement) readEffects(changes bool) {
	p := s.tokens
	inserts := s.Verb == "INSERT"
	passesOver := inserts && (s.HasWord(s.verb+3, "IGNORE") || p.find(s.verb, "CONFLICT", "DUPLICATE") < len(p))
	s.Conditional = passesOver || inserts && s.Selects
	s.Pure = s.ReadOnly
	for i, t := range p {
		if t.isName() && p.at(i+1).is("(") && (!t.is(harmless...) || p.at(i-1).is(".")) {
			s.Pure = false
		}
	}
	switch s.Verb {
	case "INSERT":
		s.ChangesRows = changes || !passesOver && p.find(s.verb, "EXISTS") == len(p)
	case "TRUNCATE", "CALL", "DO":
		s.ChangesRows = true
	case "DROP":
		s.ChangesRows = p.at(1).is("TABLE", "SCHEMA", "DATABASE")
	case "ALTER":
		s.ChangesRows = p.at(p.find(0, "DROP") + 1).is("COLUMN")
	case "CREATE", "GRANT", "REVOKE", "COMMENT":
	default:
		s.ChangesRows = changes
	}
	if inserts && s.verb == 0 && p.at(1).is("INTO") {
		s.Literals, s.OnlyValues = onlyValues(p, s.afterTable)
	}
}

var plainLiteral = regexp.MustCompile(`^(?:'(?:[^'\\]|'')*'|0|[1-9]\d*)$`)

func onlyValues(p phrase, from int) (literals []Literal, ok bool) {
	names, next := p.inside(from)
	values, end := p.inside(next + 1)
	columns := names.list()
	notName := func(one phrase) bool { return len(one) != 1 || !one[0].isName() }
	if !p.at(next).is("VALUES") || end != len(p) || len(values) == 0 ||
		names != nil && len(columns) != len(values.list()) || slices.ContainsFunc(columns, notName) {
		return nil, false
	}
	for i, value := range values.list() {
		switch {
		case len(value) == 1 && value[0].kind == param:
			ok = true
			continue
		case len(value) != 1 || !plainLiteral.MatchString(value[0].text):
			return nil, false
		}
		literal := Literal{Value: value[0].text, Number: value[0].kind == number, Position: i + 1}
		if !literal.Number {
			literal.Value = strings.ReplaceAll(literal.Value[1:len(literal.Value)-1], "''", "'")
		}
		if names != nil {
			literal.Column = columns[i][0].name()
			literal.Position = 0
		}
		literals = append(literals, literal)
	}
	return literals, ok
}

// Doomed returns a SELECT of the rows that a DELETE would remove, with the same Params.
// columns is what follows SELECT. It reports false unless the statement is a DELETE FROM one
// table with at most a WHERE.
func (s *Statement) Doomed(columns string) (Statement, bool) {
	p := s.tokens
	where, end := p.find(0, "WHERE"), p.find(0, "RETURNING")
	if !p[0].is("DELETE") || !p.at(1).is("FROM") || p.find(0, "USING") < len(p) || min(where, end) > s.afterTable+1 {
		return Statement{}, false
	}
	doomed, err := s.syntax.Parse("SELECT " + columns + " " + p[1:end].text(s.source))
	if err != nil || len(doomed[0].Params) != len(s.Params) {
		return Statement{}, false
	}
	return doomed[0], true
}

// Keeping returns the statement so changed that a stored row keeps each column whose new
// value would come only from absent parameters. It reports false if that cannot be done,
// because the statement replaces whole rows. The result may have fewer Params. columns are
// the table's, for an INSERT that lists none; without them, a parameter may be for any column.
func (s *Statement) Keeping(absent func(param int) bool, columns []string) (Statement, bool) {
	p := s.tokens[min(s.verb, len(s.tokens)):]
	absentAt, absentColumns := map[int]bool{}, []string{}
	for i, param := range s.Params {
		if !absent(i) {
			continue
		}
		absentAt[param.Offset] = true
		switch {
		case param.Position == 0:
			absentColumns = append(absentColumns, param.Column)
		case param.Position <= len(columns):
			absentColumns = append(absentColumns, columns[param.Position-1])
		default:
			absentColumns = append(absentColumns, anyColumn)
		}
	}
	if len(absentAt) == 0 {
		return *s, true
	}
	nested := s.verb > 0 && changesRows(s.tokens[:s.verb])
	if nested || s.Verb == "REPLACE" || s.Verb == "MERGE" || s.Verb == "INSERT" && p.at(2).is("REPLACE") {
		return *s, false
	}
	var sql strings.Builder
	from := s.tokens[0].at
	for _, a := range assignments(p) {
		equals := a.find(0, "=")
		if equals >= len(a)-1 || !onlyFrom(a[equals+1:], absentAt, absentColumns) {
			continue
		}
		if a[0].is("(") {
			return *s, false
		}
		sql.WriteString(s.source[from:a[equals+1].at] + s.storedColumn(a[:equals]))
		from = a[len(a)-1].end()
	}
	sql.WriteString(s.source[from:s.tokens[len(s.tokens)-1].end()])
	kept, err := s.syntax.Parse(sql.String())
	if err != nil {
		return *s, false
	}
	return kept[0], true
}

const anyColumn = "*"

// onlyFrom reports whether a value takes something from the row, and only what is absent.
func onlyFrom(value phrase, absentAt map[int]bool, absentColumns []string) bool {
	takes := false
	for i, t := range value {
		proposed := value.at(i-1).is(".") && value.at(i-2).is("excluded", "new") ||
			value.at(i-1).is("(") && value.at(i-2).is("VALUES", "VALUE")
		sameName := func(name string) bool { return name == anyColumn || strings.EqualFold(name, t.name()) }
		switch {
		case t.kind == param && absentAt[t.at], proposed && slices.ContainsFunc(absentColumns, sameName):
			takes = true
		case t.kind == param, proposed:
			return false
		}
	}
	return takes
}

// storedColumn spells the stored value of an assignment's column.
func (s *Statement) storedColumn(column phrase) string {
	if s.Verb != "INSERT" || len(column) > 1 {
		return column.text(s.source)
	}
	return s.tokens.at(s.afterTable-1).text + "." + column.text(s.source)
}
