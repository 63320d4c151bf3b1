package postgres

import (
	"context"
	"database/sql"
	"errors"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// lent has the session of each *sql.Tx that the user's code has now.
var lent sync.Map

// Native returns the transaction that a step's function was given, as pgx's own type.
func Native(ctx context.Context, tx *sql.Tx) (pgx.Tx, error) {
	found, ok := lent.Load(tx)
	if !ok {
		return nil, dialect.Misconfiguredf("pgxstep needs a database from pgxstep.DB or sqlstep.Postgres")
	}
	s := found.(*session)
	err := s.conn.use(func(conn *pgx.Conn) (err error) {
		if s.native == nil { // the transaction has begun already
			s.native, err = conn.BeginTx(ctx, pgx.TxOptions{BeginQuery: "-- lent to pgx"})
		}
		return err
	})
	if err != nil {
		return nil, classifyOwn(err)
	}
	return &guardedTx{tx: s.native, session: s, outermost: true}, nil
}

// A guardedTx takes turns with the keep-alive ping, which shares the connection. pgx
// itself allows only one goroutine on it.
type guardedTx struct {
	tx        pgx.Tx
	session   *session
	outermost bool
}

// guarded returns the zero value and an error once the connection is no longer the session's.
func guarded[T any](s *session, fn func() (T, error)) (result T, err error) {
	err = s.conn.use(func(*pgx.Conn) (err error) {
		result, err = fn()
		return err
	})
	return result, err
}

func (s *session) guard(fn func() error) error {
	return s.conn.use(func(*pgx.Conn) error { return fn() })
}

func (g *guardedTx) Begin(ctx context.Context) (pgx.Tx, error) {
	nested, err := guarded(g.session, func() (pgx.Tx, error) { return g.tx.Begin(ctx) })
	if err != nil {
		return nil, err
	}
	return &guardedTx{tx: nested, session: g.session}, nil
}

var errShared = errors.New("a step must not commit or roll back its transaction, which it shares with other records")

func (g *guardedTx) Commit(ctx context.Context) error {
	if g.outermost {
		return dialect.NewError(dialect.Misconfigured, errShared)
	}
	return g.session.guard(func() error { return g.tx.Commit(ctx) })
}

func (g *guardedTx) Rollback(ctx context.Context) error {
	if g.outermost {
		return dialect.NewError(dialect.Misconfigured, errShared)
	}
	return g.session.guard(func() error { return g.tx.Rollback(ctx) })
}

func (g *guardedTx) CopyFrom(
	ctx context.Context, table pgx.Identifier, columns []string, rows pgx.CopyFromSource,
) (int64, error) {
	return guarded(g.session, func() (int64, error) { return g.tx.CopyFrom(ctx, table, columns, rows) })
}

func (g *guardedTx) Prepare(ctx context.Context, name, sql string) (*pgconn.StatementDescription, error) {
	return guarded(g.session, func() (*pgconn.StatementDescription, error) { return g.tx.Prepare(ctx, name, sql) })
}

func (g *guardedTx) Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	return guarded(g.session, func() (pgconn.CommandTag, error) { return g.tx.Exec(ctx, sql, args...) })
}

func (g *guardedTx) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	return g.session.guardRows(func() (pgx.Rows, error) { return g.tx.Query(ctx, sql, args...) })
}

func (g *guardedTx) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	return g.session.guardRow(func() pgx.Row { return g.tx.QueryRow(ctx, sql, args...) })
}

func (g *guardedTx) SendBatch(ctx context.Context, batch *pgx.Batch) pgx.BatchResults {
	// If this fails, so does every call of the results before it reaches them.
	results, _ := guarded(g.session, func() (pgx.BatchResults, error) { return g.tx.SendBatch(ctx, batch), nil })
	return &guardedBatch{results: results, session: g.session}
}

func (g *guardedTx) LargeObjects() pgx.LargeObjects {
	g.session.giveUpLease()
	return g.tx.LargeObjects()
}

func (g *guardedTx) Conn() *pgx.Conn {
	g.session.giveUpLease()
	return g.tx.Conn()
}

// giveUpLease ends the pings, and the timer that they restart, because the user's code is
// about to have the connection without a guard.
func (s *session) giveUpLease() {
	_ = s.conn.use(func(conn *pgx.Conn) error { // the next statement reports a broken connection
		s.unguarded = true
		return conn.PgConn().Exec(context.Background(), noLease).Close()
	})
}

const noLease = "SET LOCAL idle_in_transaction_session_timeout = 0"

type guardedBatch struct {
	results pgx.BatchResults
	session *session
}

func (g *guardedBatch) Exec() (pgconn.CommandTag, error) {
	return guarded(g.session, func() (pgconn.CommandTag, error) { return g.results.Exec() })
}

func (g *guardedBatch) Query() (pgx.Rows, error) {
	return g.session.guardRows(func() (pgx.Rows, error) { return g.results.Query() })
}

func (g *guardedBatch) QueryRow() pgx.Row {
	return g.session.guardRow(func() pgx.Row { return g.results.QueryRow() })
}

// Close runs the batch's callbacks.
func (g *guardedBatch) Close() error {
	return g.session.guard(func() error { return g.results.Close() })
}

func (s *session) guardRow(query func() pgx.Row) pgx.Row {
	row, _ := guarded(s, func() (pgx.Row, error) { return query(), nil }) // Scan fails in the same way
	return guardedRow{row: row, session: s}
}

type guardedRow struct {
	row     pgx.Row
	session *session
}

func (g guardedRow) Scan(dest ...any) error {
	return g.session.guard(func() error { return g.row.Scan(dest...) })
}

func (s *session) guardRows(query func() (pgx.Rows, error)) (pgx.Rows, error) {
	rows, err := guarded(s, query)
	return &guardedRows{Rows: rows, session: s, gone: rows == nil}, err
}

// guardedRows guards the methods that may read from the connection.
type guardedRows struct {
	pgx.Rows
	session *session
	gone    bool // the connection is no longer the session's
}

func (g *guardedRows) Next() bool {
	more, err := guarded(g.session, func() (bool, error) { return g.Rows.Next(), nil })
	g.gone = err != nil
	return more
}

func (g *guardedRows) Err() error {
	if g.gone {
		return sql.ErrConnDone
	}
	return g.Rows.Err()
}

func (g *guardedRows) Scan(dest ...any) error {
	return g.session.guard(func() error { return g.Rows.Scan(dest...) })
}

func (g *guardedRows) Values() ([]any, error) {
	return guarded(g.session, func() ([]any, error) { return g.Rows.Values() })
}

func (g *guardedRows) Close() {
	_ = g.session.guard(func() error { // there is nothing to close on a connection that is gone
		g.Rows.Close()
		return nil
	})
}

// Tx is nil, since a batch within a transaction begins none.
func (g *guardedBatch) Tx() pgx.Tx { return nil }
