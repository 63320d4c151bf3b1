package sqlrun

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/sqltext"
)

func (o *origin) table() string {
	switch {
	case o.statement != nil:
		return o.statement.Table
	case o.action != nil:
		return o.action.table
	}
	return ""
}

// source returns what the statement writes into a column, or nil.
func (o *origin) source(column string) *source {
	if o == nil || o.at.Call == nil {
		return nil
	}
	if st := o.statement; st != nil {
		if i := slices.IndexFunc(st.Params, func(p sqltext.Param) bool { return strings.EqualFold(p.Column, column) }); i >= 0 {
			return st.sources[i]
		}
		return nil
	}
	for _, m := range slices.Concat(o.action.by, o.action.columns) {
		if strings.EqualFold(m.column, column) {
			return m.source
		}
	}
	return nil
}

// pinpoint finds out which foreign key failed where the database does not say.
// The record's earlier writes must still be there.
func (c *chunk) pinpoint(ctx context.Context, v *dialect.Violation, from *origin) {
	if v.Rule != dialect.ForeignKey || v.Other != "" || c.tx.Dialect != dialect.SQLite {
		return
	}
	if from.removes || from.statement != nil && from.statement.Verb == "DELETE" {
		v.Rule = dialect.Referenced
	} else if table, _ := c.table(ctx, from.table()); table != nil {
		c.tx.NameMissingParent(ctx, table, v, func(column string) (value dialect.Value) {
			if s := from.source(column); s != nil {
				value = s.value(from.at)
			}
			return value
		})
	}
}

// explain words a violation for the sheet's author. table and from may be nil.
func explain(v *dialect.Violation, table *dialect.Table, from *origin) *plan.Rejection {
	if table != nil && v.Table != "" && !strings.EqualFold(table.Name, v.Table) { // a trigger wrote elsewhere
		table, from = nil, nil
	}
	where, columns := cmp.Or(v.Table, "the database"), v.Columns
	if table != nil {
		where = table.Name
	}
	var predicate string
	switch v.Rule {
	case dialect.Raised:
		return &plan.Rejection{Message: v.Message}
	case dialect.Referenced:
		return &plan.Rejection{Message: "a row cannot be removed or given another key, because " + cmp.Or(v.Other, "another table") + " still refers to it"}
	case dialect.NotNull:
		return explainBlank(where, strings.Join(columns, ", "), from)
	case dialect.Unique:
		if predicate = "is already in " + where; from != nil && from.action != nil && from.action.kind == syncing {
			predicate = "is listed twice, or " + predicate
		}
	case dialect.ForeignKey:
		predicate = "is not in " + cmp.Or(v.Other, "the table that it refers to")
	case dialect.Check:
		rule := table.Check(v.Constraint)
		predicate, columns = fmt.Sprintf("breaks a rule of %s: %s", where, rule.Condition), rule.Columns
	case dialect.Unfit:
		return explainUnfit(v, table, from)
	}
	var sources []*source
	for _, column := range columns {
		if s := from.source(column); s != nil {
			sources = append(sources, s)
		}
	}
	if len(sources) > 0 {
		return blame(sources, from.at, predicate)
	}
	subject := cmp.Or(strings.Join(columns, ", "), "a value")
	r := &plan.Rejection{Message: subject + " " + predicate, Cause: subject + " " + predicate}
	if v.Values != "" {
		r.Message = subject + " " + quote(dialect.String(v.Values)) + " " + predicate
	}
	return r
}

func explainBlank(where, column string, from *origin) *plan.Rejection {
	switch s := from.source(column); {
	case s == nil:
		return &plan.Rejection{Message: fmt.Sprintf("%s needs a value for %s", where, cmp.Or(column, "a column"))}
	case s.absent(from.at.Import):
		return &plan.Rejection{Message: fmt.Sprintf("the file has no column %s, which a new row of %s needs", s.title, where)}
	default:
		return reject(s, fmt.Sprintf("%s is blank, but %s needs a value", s.title, where))
	}
}

// sized matches the types whose overflow PostgreSQL reports without the column.
var sized = regexp.MustCompile(`^(character|numeric)[a-z ]*\((\d+)(?:,(\d+))?\)$`)

func explainUnfit(v *dialect.Violation, table *dialect.Table, from *origin) *plan.Rejection {
	var s *source
	switch {
	case from == nil:
	case len(v.Columns) > 0:
		s = from.source(v.Columns[0])
	case from.statement != nil && 0 <= v.Param && v.Param < len(from.statement.sources):
		s = from.statement.sources[v.Param]
	case 0 <= v.Param && v.Param < len(from.columns):
		s = from.source(from.columns[v.Param].Name)
	case table != nil:
		for _, column := range table.Columns {
			if r := overflow(column, from); r != nil {
				return r
			}
		}
	}
	if s == nil {
		return &plan.Rejection{Message: "the database cannot take a value: " + v.Message, Cause: "the database cannot take a value"}
	}
	r := blame([]*source{s}, from.at, "does not suit the database")
	r.Message += ": " + v.Message
	return r
}

// overflow rejects a value that is too long or too large for its column.
func overflow(column *dialect.Column, from *origin) *plan.Rejection {
	s, m := from.source(column.Name), sized.FindStringSubmatch(column.Type)
	if s == nil || m == nil {
		return nil
	}
	text := s.value(from.at).String()
	size, _ := strconv.Atoi(m[2])
	scale, _ := strconv.Atoi(m[3])
	whole, _, _ := strings.Cut(strings.TrimLeft(text, "-0"), ".")
	switch {
	case m[1] == "character" && utf8.RuneCountInString(text) > size:
		return blame([]*source{s}, from.at, fmt.Sprintf("is longer than %d characters", size))
	case m[1] == "numeric" && len(whole) > size-scale:
		return blame([]*source{s}, from.at, fmt.Sprintf("has more than %d digits before the point", size-scale))
	}
	return nil
}

// blame returns a rejection that names the sources with their values.
func blame(sources []*source, at scope.At, predicate string) *plan.Rejection {
	var titles, named []string
	for _, s := range sources {
		if one := s.title + " " + quote(s.value(at)); !slices.Contains(named, one) {
			titles, named = append(titles, s.title), append(named, one)
		}
	}
	r := reject(sources[len(sources)-1], strings.Join(named, " with ")+" "+predicate)
	if r.Cause = strings.Join(titles, " with ") + " " + predicate; at.Row != &at.Call.Record.Rows[0] {
		r.Message = fmt.Sprintf("row %d: %s", at.Row.Number, r.Message)
	}
	return r
}

// reject marks the source's cell, if it has one.
func reject(s *source, message string) *plan.Rejection {
	return &plan.Rejection{Message: message, Column: s.cell}
}

func quote(v dialect.Value) string {
	const longest = 60
	switch text := v.String(); {
	case v.Kind == dialect.Null:
		return "(blank)"
	case utf8.RuneCountInString(text) > longest:
		return fmt.Sprintf("%.*q…", longest, text)
	default:
		return strconv.Quote(text)
	}
}
