package sqlrun

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/sqltext"
)

// statement is one of the user's own, with a source for each parameter.
type statement struct {
	*dialect.Stmt
	sources []*source
	// waits means that it binds an output that may still be on its way.
	waits bool
	// variants has what forFile made of it, by the table's columns and the parameters that a file lacks.
	variants sync.Map
}

func newStatement(parsed sqltext.Statement, sources []*source) *statement {
	types := make([]record.Type, len(sources))
	for i, s := range sources {
		types[i] = s.ref.Type
	}
	st := &statement{Stmt: dialect.NewStmt(parsed, types), sources: sources}
	st.waits = slices.ContainsFunc(sources, func(s *source) bool { return s.fresh })
	return st
}

func (c *compiler) sql(a *action, declared Action) (err error) {
	if len(declared.SQL) == 0 {
		return wrongSetting("sql", "there is no statement")
	}
	if a.run, err = c.statements("sql", declared.SQL); err != nil {
		return err
	}
	// A null for an absent column does no harm in a plain INSERT. Elsewhere it
	// would overwrite a value, or find nothing.
	replaces := slices.ContainsFunc(a.run, func(st *statement) bool { return !st.OnlyAdds && !st.ReadOnly })
	for _, st := range a.run {
		if !st.onlyReads() {
			a.subject = cmp.Or(a.subject, st.Table, "the database")
		}
		for i, p := range st.Params {
			if (replaces || st.ReadOnly) && !p.Coalesced {
				a.needs = append(a.needs, st.sources[i].needs...)
			}
		}
	}
	c.current = nil
	a.undo, err = c.statements("undo", declared.Undo)
	return err
}

func (c *compiler) statements(setting string, texts []string) ([]*statement, error) {
	var all []*statement
	for index, text := range texts {
		parsed, err := c.db.conn.Parse(text)
		if mistake, ok := errors.AsType[*sqltext.Error](err); ok {
			return nil, &PlaceError{Setting: setting, Index: index, Offset: mistake.Offset, Err: err}
		}
		for _, one := range parsed {
			sources := make([]*source, len(one.Params))
			for i, p := range one.Params {
				if sources[i], err = c.source(p.Name); err != nil {
					return nil, &PlaceError{Setting: setting, Index: index, Offset: p.Offset, Err: err}
				}
			}
			all = append(all, newStatement(one, sources))
			if one.Returns && setting != "where" {
				c.declareOutputs(one.Outputs)
			}
		}
	}
	return all, nil
}

// onlyReads reports whether the statement is a SELECT that is not there for a function's effect.
func (st *statement) onlyReads() bool { return st.LooksUp || st.Pure }

// countsRows reports whether the database says how many rows the statement wrote.
func (st *statement) countsRows() bool {
	return slices.Contains([]string{"INSERT", "UPDATE", "DELETE", "MERGE", "REPLACE"}, st.Verb) && st.HasWord(1, st.Verb)
}

// mayWriteNothing reports whether the statement can succeed, and be known to have left everything as it was.
func (st *statement) mayWriteNothing() bool {
	return st.countsRows() && (st.Verb != "INSERT" || st.Conditional)
}

// forFile returns the statement so changed that the default of a column that the file lacks
// replaces no stored value. If that cannot be done, it returns nil and the column. columns
// are those of its table, and may be nil where only the question is whether it can be done.
func (st *statement) forFile(imp *plan.Import, columns []string) (kept *statement, column int) {
	isDefaulted := func(s *source) bool { return s.ref.Kind == scope.Column && s.needs == nil && s.ref.Absent(imp) }
	first := slices.IndexFunc(st.sources, isDefaulted)
	if st.OnlyAdds || st.ReadOnly || first < 0 {
		return st, -1
	}
	var lacked strings.Builder
	lacked.WriteString(strings.Join(columns, "\x00") + "\x01")
	for _, s := range st.sources {
		if isDefaulted(s) {
			lacked.WriteString(s.cell + "\x00")
		}
	}
	variant, ok := st.variants.Load(lacked.String())
	if !ok {
		absent := func(param int) bool { return isDefaulted(st.sources[param]) }
		if parsed, ok := st.Keeping(absent, columns); ok {
			kept = st.rewritten(parsed)
		}
		variant, _ = st.variants.LoadOrStore(lacked.String(), kept)
	}
	return variant.(*statement), st.sources[first].ref.Column
}

// rewritten returns a statement that has some of st's parameters.
func (st *statement) rewritten(parsed sqltext.Statement) *statement {
	sources := make([]*source, len(parsed.Params))
	for i, p := range parsed.Params {
		sources[i] = st.sources[slices.IndexFunc(st.Params, func(own sqltext.Param) bool { return own.Name == p.Name })]
	}
	return newStatement(parsed, sources)
}

func (st *statement) args(args []dialect.Value, at scope.At) []dialect.Value {
	for _, s := range st.sources {
		args = append(args, s.value(at))
	}
	return args
}

// storedColumns returns, for each parameter, the table's column that gets it as it is, or nil.
// table may be nil.
func (st *statement) storedColumns(table *dialect.Table) []*dialect.Column {
	columns := make([]*dialect.Column, len(st.Params))
	for i, p := range st.Params {
		columns[i] = columnAt(table, p.Column, p.Position)
	}
	return columns
}

// columnAt returns the column that has the name or else the position, or nil. table may be nil.
func columnAt(table *dialect.Table, name string, position int) *dialect.Column {
	switch {
	case table == nil:
	case name != "":
		return table.Column(name)
	case position > 0 && position <= len(table.Columns):
		return table.Columns[position-1]
	}
	return nil
}
