package dialect

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/rowstep/rowstep/internal/record"
)

// Stmt is a statement in one dialect. Each connection prepares it once.
type Stmt struct {
	SQL string
	// Types gives each parameter's type, for those that PostgreSQL cannot infer.
	// It may be nil.
	Types []record.Type
	// Slow means that it may run for long. SQLite can interrupt only these,
	// because watching a statement costs as much as a plain INSERT.
	Slow bool

	replan bool // it is planned anew each time, for tables that grow
}

// A Sink receives each row of a result, which it may keep, and then nil. Its
// error fails the statement. It must not use the transaction.
type Sink func(names []string, row []Value) error

// NoOwner is the owner of a statement that serves no one record.
const NoOwner = -1

// Options are a transaction's limits. A zero duration is no limit.
type Options struct {
	ReadOnly bool
	// Lease is how long PostgreSQL keeps the transaction once this process has
	// stopped running.
	Lease time.Duration
	// Timeout bounds each statement.
	Timeout time.Duration
	// Turn makes transactions with the same Turn run one after another.
	Turn string
	// Stop ends the wait for SQLite's write lock, with [ErrStopped].
	Stop <-chan struct{}
}

// ErrStopped is why Begin gave up waiting.
var ErrStopped = errors.New("stopped while waiting for the database")

// session is what differs between the dialects. After an error in send or
// flush, nothing sent since has run.
type session interface {
	send(ctx context.Context, st *Stmt, args []Value, owner int, sink Sink) error
	flush(ctx context.Context) error
	limit(ctx context.Context, timeout time.Duration) error
	checkDeferred(ctx context.Context) error
	describe(ctx context.Context, tx *Tx, name []string) (*Table, error)
	// finish commits or rolls back through end, and restores the connection.
	finish(end func() error) error
}

// Tx is a transaction. It is not safe for concurrent use.
type Tx struct {
	Dialect Dialect
	SQL     *sql.Tx // for the user's own statements; Flush first

	conn    *sql.Conn
	session session
	release func()
	failure error // the first since the last Flush
	marked  bool
	ended   bool
}

// Begin starts a transaction. On SQLite, unless it is read-only, it holds the
// write lock. ctx must outlive it. The error is an [*Error] or [ErrStopped].
func (db *DB) Begin(ctx context.Context, opts Options) (*Tx, error) {
	dialect, err := db.Dialect()
	if err != nil {
		return nil, err
	}
	tx := &Tx{Dialect: dialect, release: func() {}}
	if dialect == SQLite && !opts.ReadOnly {
		select {
		case db.writer <- struct{}{}:
			tx.release = func() { <-db.writer }
		case <-opts.Stop:
			return nil, ErrStopped
		case <-ctx.Done():
			return nil, ErrStopped
		}
	}
	if tx.conn, err = db.pool.Conn(ctx); err == nil && dialect == SQLite {
		err = beginSQLite(ctx, tx, opts)
	} else if err == nil {
		err = beginPostgres(ctx, tx, opts)
	}
	if err == nil {
		return tx, nil
	}
	tx.Rollback()
	if errors.Is(err, ErrStopped) {
		return nil, err
	}
	e := Classify(err)
	if e.Class == Unknown {
		e.Class = Down
	}
	if db.file != "" && e.Class == Misconfigured {
		e.Err = fmt.Errorf("%s: %w", db.file, e.Err)
	}
	return nil, e
}

// Send runs a statement now or at the next Flush. args may be reused at once.
// owner comes back in the statement's [*Error]. After a failure Send does
// nothing until Flush has reported it.
func (tx *Tx) Send(ctx context.Context, st *Stmt, args []Value, owner int, sink Sink) {
	if tx.failure == nil {
		tx.failure = tx.session.send(ctx, st, args, owner, sink)
	}
}

// Failed reports whether Flush is already bound to fail.
func (tx *Tx) Failed() bool { return tx.failure != nil }

// Flush waits for all that was sent, and returns the first failure as an [*Error].
func (tx *Tx) Flush(ctx context.Context) error {
	err := tx.failure
	if tx.failure = nil; err == nil {
		err = tx.session.flush(ctx)
	}
	return err
}

// Exec sends a statement and flushes.
func (tx *Tx) Exec(ctx context.Context, st *Stmt, args ...Value) error {
	tx.Send(ctx, st, args, NoOwner, nil)
	return tx.Flush(ctx)
}

// Query sends a statement, flushes, and returns its rows.
func (tx *Tx) Query(ctx context.Context, st *Stmt, args ...Value) ([][]Value, error) {
	var rows [][]Value
	tx.Send(ctx, st, args, NoOwner, collect(&rows))
	err := tx.Flush(ctx)
	return rows, err
}

func collect(rows *[][]Value) Sink {
	return func(_ []string, row []Value) error {
		if row != nil {
			*rows = append(*rows, row)
		}
		return nil
	}
}

var (
	setMark    = &Stmt{SQL: "SAVEPOINT rowstep_mark"}
	dropMark   = &Stmt{SQL: "RELEASE SAVEPOINT rowstep_mark"}
	backToMark = &Stmt{SQL: "ROLLBACK TO SAVEPOINT rowstep_mark"}
	setNest    = &Stmt{SQL: "SAVEPOINT rowstep_nest"}
	dropNest   = &Stmt{SQL: "RELEASE SAVEPOINT rowstep_nest"}
	backToNest = &Stmt{SQL: "ROLLBACK TO SAVEPOINT rowstep_nest"}
)

// Mark sends a savepoint, in place of the one before.
func (tx *Tx) Mark(ctx context.Context) {
	if tx.marked {
		tx.Send(ctx, dropMark, nil, NoOwner, nil)
	}
	tx.Send(ctx, setMark, nil, NoOwner, nil)
	tx.marked = true
}

// Rewind takes back all since the last Mark that ran. After an error the
// transaction is lost.
func (tx *Tx) Rewind(ctx context.Context) error {
	_ = tx.Flush(ctx) // the Mark may still be among what was sent
	return tx.Exec(ctx, backToMark)
}

// CheckDeferred sends a statement that fails if a deferred constraint is broken.
func (tx *Tx) CheckDeferred(ctx context.Context) {
	if tx.failure == nil {
		tx.failure = tx.session.checkDeferred(ctx)
	}
}

// Nest starts a transaction within this one, with its own Timeout, for Unnest to end.
func (tx *Tx) Nest(ctx context.Context, timeout time.Duration) error {
	if err := tx.session.limit(ctx, timeout); err != nil {
		return err
	}
	return tx.Exec(ctx, setNest)
}

// Unnest keeps or takes back all since Nest. After an error the transaction is lost.
func (tx *Tx) Unnest(ctx context.Context, keep bool) error {
	if tx.marked = false; !keep {
		_ = tx.Flush(ctx) // a failure is taken back with the rest
		tx.Send(ctx, backToNest, nil, NoOwner, nil)
	}
	return tx.Exec(ctx, dropNest)
}

// EndedByUser reports whether Commit or Rollback was called on tx.SQL.
func (tx *Tx) EndedByUser(ctx context.Context) bool {
	_, err := tx.SQL.ExecContext(ctx, "SELECT 1")
	return errors.Is(err, sql.ErrTxDone) && ctx.Err() == nil
}

// Commit flushes and commits. After an error of class Down the outcome is unknown.
func (tx *Tx) Commit(ctx context.Context) error {
	if err := tx.Flush(ctx); err != nil {
		return err
	}
	if err := tx.end(tx.SQL.Commit); err != nil {
		e := Classify(err)
		if e.Class == Unknown {
			e.Class = Down
		}
		return e
	}
	return nil
}

// Rollback does nothing if the transaction has ended.
func (tx *Tx) Rollback() {
	_ = tx.end(func() error { // a failure means that the database has rolled back by itself
		if tx.SQL == nil {
			return nil
		}
		return tx.SQL.Rollback()
	})
}

func (tx *Tx) end(how func() error) error {
	if tx.ended {
		return nil
	}
	tx.ended = true
	defer tx.release()
	if tx.conn != nil {
		defer tx.conn.Close()
	}
	if tx.session == nil {
		return how()
	}
	return tx.session.finish(how)
}
