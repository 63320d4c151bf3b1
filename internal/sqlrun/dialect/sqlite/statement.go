package sqlite

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/sqltext"
)

type driverStmt interface {
	driver.StmtExecContext
	driver.StmtQueryContext
	io.Closer
}

// A form is how this transaction runs a statement.
type form struct {
	sql    string
	onView bool // its triggers do the writing, which its own count leaves out
	raw    bool // its dates come back as they are stored
}

func (s *session) form(ctx context.Context, st *dialect.Stmt) (*form, error) {
	if f := s.forms[st]; f != nil {
		return f, nil
	}
	placeholder := func(i int) string {
		if st.Params[i].Ordered && st.ParamType(i) == record.Decimal {
			return "CAST(? AS numeric)"
		}
		return "?"
	}
	f := &form{sql: st.Form(traits, func() string { return st.Render(placeholder) })}
	f.raw = st.Internal || st.Stored != nil || !st.ReadOnly
	if !st.Internal && !st.ReadOnly && st.Table != "" {
		entry, err := s.schemaEntry(ctx, sqltext.SplitName(st.Table))
		if err != nil {
			return nil, err
		}
		f.onView = entry.view
		if sqltext.ReadTable(entry.definition).OnConflict {
			f.sql = st.RenderOrAbort(placeholder)
		}
	}
	s.forms[st] = f
	return f, nil
}

func (s *session) Prepare(ctx context.Context, st *dialect.Stmt) error {
	f, err := s.form(ctx, st)
	if err != nil {
		return err
	}
	_, err = s.prepare(f.sql)
	return err
}

func (s *session) Send(
	ctx context.Context, st *dialect.Stmt, args []dialect.Value, owner int, sink dialect.Sink,
) error {
	running := context.Background()
	if !st.Internal && (!st.OnlyAdds || st.Selects) { // watching a statement costs as much as a plain INSERT
		running = ctx
		if s.timeout > 0 {
			var cancel context.CancelFunc
			running, cancel = context.WithTimeout(ctx, s.timeout)
			defer cancel()
		}
	}
	err := s.send(running, st, args, sink)
	if err == nil {
		return nil
	}
	e := s.db.explain(err)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		e.Class = dialect.TimedOut
	}
	e.Owner = owner
	return e
}

func (s *session) send(ctx context.Context, st *dialect.Stmt, args []dialect.Value, sink dialect.Sink) error {
	f, err := s.form(ctx, st)
	if err != nil {
		return err
	}
	before := 0
	if f.onView {
		before = s.totalChanges(ctx)
	}
	s.args = s.args[:0]
	for i, v := range args {
		s.bind(paramValue(st, i, v))
	}
	var names []string
	var count int
	if st.Returns && sink.Wanted() || sink.Row != nil {
		names, count, err = s.queryAsStored(ctx, f, sink.Row)
	} else {
		count, err = s.exec(ctx, f.sql)
	}
	if st.ChangesSchema {
		clear(s.forms)
		count = 0 // it is an earlier statement's
	}
	if err != nil || sink.Done == nil {
		return err
	}
	if f.onView {
		count = s.totalChanges(ctx) - before
	}
	if err := sink.Done(names, count); err != nil {
		return dialect.NewError(dialect.Refused, err)
	}
	return nil
}

func (s *session) totalChanges(ctx context.Context) int {
	rows, err := s.rows(ctx, "SELECT total_changes()")
	if err != nil {
		return 0
	}
	return rows[0][0].Number()
}

// paramValue binds a decimal as a number where it is calculated with, if no digit is lost.
func paramValue(st *dialect.Stmt, i int, v dialect.Value) driver.Value {
	if p := st.Params[i]; v.Kind == dialect.Decimal && p.Column == "" && p.Position == 0 && !p.Textual {
		if number, ok := exactNumber(v.Text); ok {
			v = number
		}
	}
	return toDriver(v)
}

// respelledError is how a query stops whose dates the driver would parse.
type respelledError struct{ names []string }

func (*respelledError) Error() string { return "the driver would respell a date" }

// queryAsStored hides the columns' types from the driver, if it would parse dates by them.
func (s *session) queryAsStored(ctx context.Context, f *form, each rowFunc) ([]string, int, error) {
	names, count, err := s.query(ctx, f.sql, !f.raw, each)
	respelled, ok := errors.AsType[*respelledError](err)
	f.raw = true
	if !ok {
		return names, count, err
	}
	inner, outer := make([]string, len(respelled.names)), make([]string, len(respelled.names))
	for i, name := range respelled.names {
		inner[i] = "c" + strconv.Itoa(i)
		outer[i] = "+" + inner[i] + " AS " + sqltext.Quote(name)
	}
	f.sql = "WITH rowstep_query (" + strings.Join(inner, ", ") + ") AS (" + f.sql + ") SELECT " +
		strings.Join(outer, ", ") + " FROM rowstep_query"
	return s.query(ctx, f.sql, false, each)
}

func (s *session) bind(v driver.Value) {
	s.args = append(s.args, driver.NamedValue{Ordinal: len(s.args) + 1, Value: v})
}

func (s *session) prepare(sql string) (driverStmt, error) {
	if stmt := s.prepared[sql]; stmt != nil {
		return stmt, nil
	}
	err := s.conn.Raw(func(driverConn any) error {
		stmt, err := driverConn.(driver.Conn).Prepare(sql)
		if err == nil {
			s.prepared[sql] = stmt.(driverStmt)
		}
		return err
	})
	if err != nil {
		return nil, s.db.explain(err)
	}
	return s.prepared[sql], nil
}

// run calls fn with the prepared statement, while nothing else uses the connection.
func (s *session) run(sql string, fn func(driverStmt) error) error {
	stmt, err := s.prepare(sql)
	if err != nil {
		return err
	}
	err = s.conn.Raw(func(any) error { return fn(stmt) })
	if err == nil {
		return nil
	}
	e := s.db.explain(err)
	if isGeneric(err) && !schemaFault.MatchString(e.Error()) { // it compiled, so a value is at fault, as in malformed JSON
		e.Class = dialect.Violated
		e.Violation = &dialect.Violation{Rule: dialect.Unfit, Param: dialect.Unplaced, Message: e.Error()}
	}
	return e
}

// exec runs a statement with the values bound, and returns how many rows it wrote.
func (s *session) exec(ctx context.Context, sql string) (count int, _ error) {
	err := s.run(sql, func(stmt driverStmt) error {
		result, err := stmt.ExecContext(ctx, s.args)
		if err != nil {
			return err
		}
		affected, err := result.RowsAffected()
		count = int(affected)
		return err
	})
	return count, err
}

type rowFunc = func(names []string, row []dialect.Value) error

// query runs a statement with the values bound. each may be nil.
func (s *session) query(
	ctx context.Context, sql string, guardDates bool, each rowFunc,
) (names []string, count int, _ error) {
	err := s.run(sql, func(stmt driverStmt) error {
		rows, err := stmt.QueryContext(ctx, s.args)
		if err != nil {
			return err
		}
		names = rows.Columns()
		if guardDates && hasDates(rows) {
			err = &respelledError{names}
		} else {
			count, err = readRows(rows, each)
		}
		if err != nil {
			rows.Close()
			return err
		}
		return rows.Close()
	})
	return names, count, err
}

func hasDates(rows driver.Rows) bool {
	typed, ok := rows.(driver.RowsColumnTypeDatabaseTypeName)
	for i := 0; ok && i < len(rows.Columns()); i++ {
		if slices.Contains([]string{"DATE", "DATETIME", "TIMESTAMP"}, typed.ColumnTypeDatabaseTypeName(i)) {
			return true
		}
	}
	return false
}

func readRows(rows driver.Rows, each rowFunc) (count int, _ error) {
	names := rows.Columns()
	cells := make([]driver.Value, len(names))
	for ; ; count++ {
		if err := rows.Next(cells); errors.Is(err, io.EOF) {
			return count, nil
		} else if err != nil {
			return count, err
		}
		if each == nil {
			continue
		}
		row := make([]dialect.Value, len(cells))
		for i, cell := range cells {
			row[i] = fromDriver(cell)
		}
		if err := each(names, row); err != nil {
			return count, dialect.NewError(dialect.Refused, err)
		}
	}
}

// rows runs one of the dialect's own queries.
func (s *session) rows(ctx context.Context, sql string, args ...driver.Value) ([][]dialect.Value, error) {
	s.args = s.args[:0]
	for _, arg := range args {
		s.bind(arg)
	}
	var rows [][]dialect.Value
	_, _, err := s.query(context.WithoutCancel(ctx), sql, false, dialect.Collect(&rows).Row)
	return rows, err
}
