package dialect

import (
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/sqlrun/sqltext"
)

// A Key is a way to find rows by the values of some columns. With only Columns set, it
// finds all rows whose columns equal the values. A null finds a null.
type Key struct {
	Columns []*Column
	// Index, if set, is the unique index that decides which values are equal and, if it is
	// partial, which rows count. At most one row is then found for values without a null.
	Index *Index
}

// Key returns the key over the columns, with the unique index that serves it, if any. An
// index over all rows comes before a partial one, and one with expressions before a plain
// one, since it takes more values for the same.
func (t *Table) Key(columns []*Column) Key {
	key, best := Key{Columns: columns}, 0
	for _, x := range t.Indexes {
		if !x.Unique || len(x.Columns()) == 0 || !Within(x.Columns(), columns) {
			continue
		}
		rank := 1
		if x.Where == "" {
			rank += 2
		}
		if x.hasExpression() {
			rank++
		}
		if rank > best {
			key.Index, best = x, rank
		}
	}
	return key
}

func (x *Index) hasExpression() bool {
	return x != nil && slices.ContainsFunc(x.Parts, func(p IndexPart) bool { return p.Expression != "" })
}

// Unique reports whether no two rows of the whole table can agree in the columns.
func (t *Table) Unique(columns []*Column) bool {
	x := t.Key(columns).Index
	return x != nil && x.Where == ""
}

// Exact reports whether two keys from [Column.Fit] are equal to the database only if
// their texts are. [Tx.Identify] then needs no statement.
func (k Key) Exact() bool {
	loose := func(c *Column) bool { return c.Collation != "" || c.Family == OtherFamily && c.Cast != "" }
	return !k.Index.hasExpression() && !slices.ContainsFunc(k.Columns, loose)
}

// Indexed reports whether an index leads to the rows, so that a search does not read the table.
func (t *Table) Indexed(k Key) bool {
	return t.IndexFor(k) != nil || slices.ContainsFunc(k.Columns, func(c *Column) bool { return c.Address })
}

// IndexFor returns the index that narrows a search by the key the most, or nil.
func (t *Table) IndexFor(k Key) *Index {
	if k.Index != nil {
		return k.Index
	}
	var best *Index
	longest := 0
	for _, x := range t.Indexes {
		n := slices.IndexFunc(x.Parts, func(p IndexPart) bool { return p.Expression != "" || !Within(p.Columns, k.Columns) })
		if n < 0 {
			n = len(x.Parts)
		}
		if x.Where == "" && n > longest {
			best, longest = x, n
		}
	}
	return best
}

// Terms returns what a key compares: the index's expressions, and the other columns.
func (k Key) Terms() []IndexPart {
	var terms []IndexPart
	var covered []*Column
	if k.Index != nil {
		for _, part := range k.Index.Parts {
			terms = append(terms, part)
			covered = append(covered, part.Columns...)
		}
	}
	for _, c := range k.Columns {
		if !slices.Contains(covered, c) {
			terms = append(terms, IndexPart{Columns: []*Column{c}})
		}
	}
	return terms
}

// Stored returns the SQL for a term in the table's row.
func (p IndexPart) Stored() string {
	if p.Expression == "" {
		return p.Columns[0].SQL
	}
	return "(" + p.Expression + ")"
}

// Given returns the SQL for a term with other values in place of its columns.
func (p IndexPart) Given(value func(*Column) string) string {
	if p.Expression == "" {
		return value(p.Columns[0])
	}
	return "(" + Substitute(p.Expression, p.Columns, value) + ")"
}

// Substitute returns an expression with other values in place of the columns.
func Substitute(expression string, columns []*Column, value func(*Column) string) string {
	within := Table{Columns: columns}
	return sqltext.ReplaceColumns(expression, func(name string) string {
		if c := within.Column(name); c != nil {
			return "(" + value(c) + ")"
		}
		return ""
	})
}

// Match returns the condition that a row of the table has one of the set's keys. given
// spells the value of the key's column number i, in names that no table's column has.
func (s *Set) Match(given func(i int) string) string {
	isNull := func(c *Column) bool { return s.Keys[0][slices.Index(s.Key.Columns, c)].Kind == Null }
	value := func(c *Column) string { return given(slices.Index(s.Key.Columns, c)) }
	var conditions []string
	for _, term := range s.Key.Terms() {
		condition := term.Stored() + " = " + term.Given(value)
		switch {
		case !slices.ContainsFunc(term.Columns, isNull):
		case term.Expression == "":
			condition = term.Stored() + " IS NULL"
		default:
			condition = "(" + condition + " OR " + term.Stored() + " IS NULL AND " + term.Given(value) + " IS NULL)"
		}
		conditions = append(conditions, condition)
	}
	if x := s.Key.Index; x != nil && x.Where != "" {
		conditions = append(conditions, "("+x.Where+")")
	}
	if conditions == nil {
		return "1 = 1"
	}
	return strings.Join(conditions, " AND ")
}

// Fingerprint is the same for lists of values that have the same texts and nulls.
func Fingerprint(values []Value) string {
	if len(values) == 1 && values[0].Kind != Null && !strings.ContainsRune(values[0].Text, 0) {
		return values[0].Text
	}
	var text strings.Builder
	for _, v := range values {
		text.WriteString(strings.ReplaceAll(v.Text, "\x00", "\x00\x02"))
		text.WriteByte(0)
		if v.Kind == Null {
			text.WriteByte(0)
		} else {
			text.WriteByte(1)
		}
	}
	return text.String()
}
