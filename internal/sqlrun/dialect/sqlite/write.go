package sqlite

import (
	"context"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/sqltext"
)

const (
	// rowsPerInsert is how many rows share an INSERT, which saves the driver's cost of a call.
	rowsPerInsert = 32
	maxParams     = 4096
)

func (s *session) bindAll(lists ...[]dialect.Value) {
	s.args = s.args[:0]
	for _, values := range lists {
		for _, v := range values {
			if v.Kind != dialect.Omitted {
				s.bind(toDriver(v))
			}
		}
	}
}

// orAbort keeps a table's ON CONFLICT REPLACE from deleting another row. It is not said
// otherwise, since it would also overrule the statements of triggers.
func orAbort(t *dialect.Table) string {
	if t.Overrides {
		return " OR ABORT"
	}
	return ""
}

// writeRow runs the statement for the set's row number i, whose values are bound.
func (s *session) writeRow(ctx context.Context, set *dialect.Set, sql string, i int) error {
	count, err := s.exec(context.WithoutCancel(ctx), sql)
	if err == nil {
		set.Reached(count)
		return nil
	}
	e := s.db.explain(err)
	if e.Class != dialect.Violated || s.lost() {
		return set.Blame(e, i)
	}
	if set.Rows != nil {
		s.pinpoint(ctx, set, i, e.Violation)
	} else if e.Violation.Rule == dialect.ForeignKey {
		e.Violation.Rule = dialect.Referenced
	}
	if !set.Sift || !set.Table.Plain { // a trigger's RAISE(FAIL) keeps what was done before it
		return set.Blame(e, i)
	}
	set.Refuse(i, e.Violation)
	return nil
}

func sameShape(a, b []dialect.Value) bool {
	return slices.EqualFunc(a, b, func(x, y dialect.Value) bool {
		return (x.Kind == dialect.Omitted) == (y.Kind == dialect.Omitted)
	})
}

func insertSQL(set *dialect.Set, shape []dialect.Value, rows int) string {
	var columns []*dialect.Column
	for i, c := range set.Columns {
		if shape[i].Kind != dialect.Omitted {
			columns = append(columns, c)
		}
	}
	into := "INSERT" + orAbort(set.Table) + " INTO " + set.Table.SQL
	if columns == nil {
		return into + " DEFAULT VALUES"
	}
	tuple := "(?" + strings.Repeat(", ?", len(columns)-1) + ")"
	return into + " (" + dialect.NameList(columns) + ") VALUES " + tuple + strings.Repeat(", "+tuple, rows-1)
}

func (s *session) Insert(ctx context.Context, set *dialect.Set) error {
	for from := 0; from < set.Len(); {
		to := from + 1
		for to < set.Len() && sameShape(set.Rows[from], set.Rows[to]) {
			to++
		}
		if err := s.insertAlike(ctx, set, from, to); err != nil {
			return err
		}
		from = to
	}
	return nil
}

// insertAlike adds rows that omit the same columns. A statement for several that fails is
// taken back whole, and they then go one by one.
func (s *session) insertAlike(ctx context.Context, set *dialect.Set, from, to int) error {
	one, several := insertSQL(set, set.Rows[from], 1), ""
	if set.Table.Plain && to-from >= rowsPerInsert && len(set.Columns)*rowsPerInsert <= maxParams {
		several = insertSQL(set, set.Rows[from], rowsPerInsert)
	}
	for ; from < to; from += rowsPerInsert {
		end := min(from+rowsPerInsert, to)
		if several != "" && several != one && end-from == rowsPerInsert {
			s.bindAll(set.Rows[from:end]...)
			count, err := s.exec(context.WithoutCancel(ctx), several)
			if err == nil {
				set.Reached(count)
				continue
			}
			if e := s.db.explain(err); e.Class != dialect.Violated || s.lost() {
				return set.Blame(e, dialect.Unplaced)
			}
		}
		for i := from; i < end; i++ {
			s.bindAll(set.Rows[i])
			if err := s.writeRow(ctx, set, one, i); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *session) Update(ctx context.Context, set *dialect.Set) error {
	assignments := dialect.Join(set.Columns, ", ", func(_ int, c *dialect.Column) string { return c.SQL + " = ?" })
	sql := "UPDATE" + orAbort(set.Table) + " " + set.Table.SQL + " SET " + assignments +
		" WHERE " + set.Match(numbered(len(set.Columns)))
	for i := range set.Len() {
		s.bindAll(set.Rows[i], set.Keys[i])
		if err := s.writeRow(ctx, set, sql, i); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) Delete(ctx context.Context, set *dialect.Set) error {
	sql := "DELETE FROM " + set.Table.SQL + " WHERE " + set.Match(numbered(0))
	for i := range set.Len() {
		s.bindAll(set.Keys[i])
		if err := s.writeRow(ctx, set, sql, i); err != nil {
			return err
		}
	}
	return nil
}

// Screen does nothing, as a write can go on after a row that failed.
func (s *session) Screen(context.Context, *dialect.Set) error { return nil }

func (s *session) Pinpoint(ctx context.Context, set *dialect.Set, v *dialect.Violation) {
	s.pinpoint(ctx, set, 0, v)
}

// pinpoint names the foreign key or the expression index that the set's row number i broke.
func (s *session) pinpoint(ctx context.Context, set *dialect.Set, i int, v *dialect.Violation) {
	for _, x := range set.Table.Indexes {
		if v.Rule == dialect.Unique && v.Columns == nil && x.Name == v.Constraint {
			v.Table, v.Columns = set.Table.Name, dialect.Names(x.Columns())
		}
	}
	for _, r := range set.Table.ForeignKeys {
		if v.Rule == dialect.ForeignKey && v.Other == "" && s.lacksParent(ctx, set, i, r) {
			v.Table, v.Other, v.Columns = set.Table.Name, r.ToName(), r.FromColumns
		}
	}
}

func (s *session) lacksParent(ctx context.Context, set *dialect.Set, i int, r dialect.Reference) bool {
	s.args = s.args[:0]
	var match []string
	for n, c := range set.Table.Named(r.FromColumns) {
		at := slices.Index(set.Columns, c)
		if at < 0 || dialect.IsNull(set.Rows[i][at]) || set.Rows[i][at].Kind == dialect.Omitted {
			return false
		}
		s.bind(toDriver(set.Rows[i][at]))
		match = append(match, sqltext.Quote(r.ToColumns[n])+" = ?")
	}
	sql := "SELECT 1 FROM " + r.To + " WHERE " + strings.Join(match, " AND ")
	_, count, err := s.query(context.WithoutCancel(ctx), sql, false, nil)
	return err == nil && count == 0
}
