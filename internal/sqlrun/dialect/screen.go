package dialect

import (
	"slices"
	"strconv"
	"strings"
)

// A Screen finds the rows of a write that would break a rule of the table, with one query.
type Screen struct {
	set   *Set
	rules []screened
}

type screened struct {
	broken    string // the condition
	columns   []*Column
	violation Violation
}

// StoredRow is the name that a [Screen] of an update expects for the row as it is stored.
const StoredRow = "rowstep_stored"

// NewScreen refuses the set's nulls that its columns do not take, and readies the other
// rules. given spells the value of the set's column number i. quote spells a name, and fence
// ends a subquery so that it runs for each row.
func NewScreen(set *Set, given func(i int) string, quote func(string) string, fence string) *Screen {
	s := &Screen{set: set}
	t := set.Table
	s.refuseNulls()
	value := func(c *Column) string {
		if i := slices.Index(set.Columns, c); i >= 0 {
			return given(i)
		}
		return StoredRow + "." + c.SQL
	}
	for _, check := range t.Checks {
		columns := t.Mentioned(check.Condition)
		s.add("NOT ("+Substitute(check.Condition, columns, value)+")", columns,
			Violation{Rule: Check, Constraint: check.Name})
	}
	for _, x := range t.Indexes {
		// What an update collides with may be gone by its turn.
		if x.Unique && !x.Deferred && x.Where == "" && set.Keys == nil {
			var equal []string
			for _, part := range x.Parts {
				equal = append(equal, part.Stored()+" = "+part.Given(value))
			}
			taken := "EXISTS (SELECT 1 FROM " + t.SQL + " WHERE " + strings.Join(equal, " AND ") + fence + ")"
			s.add(taken, x.Columns(), Violation{Rule: Unique, Constraint: x.Name, Columns: Names(x.Columns())})
		}
	}
	for _, r := range t.ForeignKeys {
		if r.Parent == "" || r.To == t.FullName {
			continue
		}
		columns := t.Named(r.FromColumns)
		filled := Join(columns, " AND ", func(_ int, c *Column) string { return value(c) + " IS NOT NULL" })
		equal := Join(columns, " AND ", func(i int, c *Column) string { return quote(r.ToColumns[i]) + " = " + value(c) })
		missing := filled + " AND NOT EXISTS (SELECT 1 FROM " + r.Parent + " WHERE " + equal + fence + ")"
		s.add(missing, columns, Violation{Rule: ForeignKey, Constraint: r.Name, Columns: r.FromColumns, Other: r.ToName()})
	}
	return s
}

func (s *Screen) refuseNulls() {
	for column, c := range s.set.Columns {
		for i := 0; c.NotNull && !c.Serial && i < s.set.Len(); i++ {
			if s.set.Rows[i][column].Kind == Null {
				s.refuse(i, Violation{Rule: NotNull, Columns: []string{c.Name}})
			}
		}
	}
}

func (s *Screen) add(broken string, columns []*Column, v Violation) {
	written := func(c *Column) bool { return slices.Contains(s.set.Columns, c) }
	generated := func(c *Column) bool { return c.Generated }
	known := Within(columns, s.set.Columns) || s.set.Keys != nil && !slices.ContainsFunc(columns, generated)
	if known && slices.ContainsFunc(columns, written) {
		s.rules = append(s.rules, screened{broken: broken, columns: columns, violation: v})
	}
}

func (s *Screen) refuse(i int, v Violation) {
	v.Table, v.Param = s.set.Table.Name, Unplaced
	v.Message = "the row breaks a rule of " + v.Table
	s.set.Refuse(i, &v)
}

// Verdict returns the SQL for the number of the first rule that a row breaks, which is null
// if it breaks none. It returns "" if there are no rules.
func (s *Screen) Verdict() string {
	if s.rules == nil {
		return ""
	}
	var sql strings.Builder
	for i, rule := range s.rules {
		sql.WriteString(" WHEN " + rule.broken + " THEN " + strconv.Itoa(i))
	}
	return "CASE" + sql.String() + " END"
}

// Judge takes the verdict on the row number i, in which an Omitted value was given as a null.
func (s *Screen) Judge(i int, verdict Value) {
	number, err := strconv.Atoi(verdict.Text)
	if err != nil {
		return
	}
	rule := s.rules[number]
	for column, c := range s.set.Columns {
		if s.set.Rows[i][column].Kind == Omitted && slices.Contains(rule.columns, c) {
			return
		}
	}
	s.refuse(i, rule.violation)
}
