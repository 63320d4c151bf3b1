package dialect

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/rowstep/rowstep/internal/sqlrun/sqltext"
)

// Tx is a transaction. It is not safe for concurrent use.
//
// A method without an error result only queues its work: the work runs in order, by
// the next [Tx.Flush] at the latest, which costs one round trip for all of it. After
// a failure nothing more runs until Flush has reported it.
type Tx struct {
	db      *DB
	dialect Dialect
	session Session
	catalog string
	tables  map[string]*Table
	checked map[*Stmt]bool // by checkTarget

	failure error     // the first since the last Flush
	writes  []*queued // to be checked once they have run
	awaited bool      // something queued has a result that could still fail it
	marked  bool
	marks   int
	ended   bool
}

// Traits describes the kind of database.
func (tx *Tx) Traits() *Traits { return tx.dialect.Traits() }

// SQL returns the transaction for the user's own code, if [Options.Lend] was set. Flush first.
func (tx *Tx) SQL() *sql.Tx { return tx.session.SQL() }

func (tx *Tx) queue(work func() error) {
	if tx.failure == nil {
		tx.failure = work()
	}
}

// Send queues a statement. args may be reused at once. owner comes back in the
// statement's [*Error].
func (tx *Tx) Send(ctx context.Context, st *Stmt, args []Value, owner int, sink Sink) {
	if tx.failure == nil && !st.Internal && tx.Traits().UnsafeTables {
		tx.failure = tx.checkTarget(ctx, st)
	}
	if tx.failure != nil {
		return
	}
	if st.ChangesSchema {
		clear(tx.tables)
		tx.db.forgetTables()
	}
	tx.awaited = tx.awaited || sink.Wanted()
	tx.failure = tx.session.Send(ctx, st, args, owner, sink)
}

// checkTarget refuses a statement that writes to an unsafe table.
func (tx *Tx) checkTarget(ctx context.Context, st *Stmt) error {
	if st.ReadOnly || st.Table == "" || tx.checked[st] {
		return nil
	}
	table, err := tx.Table(ctx, st.Table)
	if table != nil && table.Unsafe != "" {
		return Misconfiguredf("%s", table.Unsafe)
	}
	tx.checked[st] = err == nil
	return err
}

// Failed reports whether Flush is already bound to fail.
func (tx *Tx) Failed() bool { return tx.failure != nil }

// Flush waits for all that was queued, and returns the first failure as an [*Error].
// It costs nothing if nothing was. After a failure, Rewind or end the transaction.
func (tx *Tx) Flush(ctx context.Context) error {
	err, writes := tx.failure, tx.writes
	tx.failure, tx.writes, tx.awaited = nil, nil, false
	if err == nil {
		err = tx.session.Flush(ctx)
	}
	for i := 0; i < len(writes) && err == nil; i++ {
		err = tx.confirm(ctx, writes[i])
	}
	if err == nil {
		return nil
	}
	e := tx.Classify(err)
	if e.Class == Misconfigured || e.Class == Stale {
		tx.db.forgetTables()
	}
	return e
}

// Exec sends a statement and flushes.
func (tx *Tx) Exec(ctx context.Context, st *Stmt, args ...Value) error {
	tx.Send(ctx, st, args, NoOwner, Sink{})
	return tx.Flush(ctx)
}

// Query sends a statement, flushes, and returns its rows.
func (tx *Tx) Query(ctx context.Context, st *Stmt, args ...Value) ([][]Value, error) {
	var rows [][]Value
	tx.Send(ctx, st, args, NoOwner, Collect(&rows))
	err := tx.Flush(ctx)
	return rows, err
}

// Prepare has the database check a statement without running it. After an error, Rewind.
func (tx *Tx) Prepare(ctx context.Context, st *Stmt) error {
	tx.queue(func() error { return tx.session.Prepare(ctx, st) })
	return tx.Flush(ctx)
}

// Classify is [Classify] that also knows the driver's errors, as the user's code returns them.
func (tx *Tx) Classify(err error) *Error { return tx.classifyOr(Unknown, err) }

func (tx *Tx) classifyOr(otherwise Class, err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if e := tx.dialect.Classify(err); e != nil {
		return e
	}
	return NewError(otherwise, err)
}

// Table returns a table's definition, or nil if there is no such table. It flushes
// unless the definition is known already; see [Options.Catalog].
func (tx *Tx) Table(ctx context.Context, name string) (*Table, error) {
	if table := tx.tables[name]; table != nil {
		return table, nil
	}
	shared := sharedName{catalog: tx.catalog, table: name}
	table := tx.db.sharedTable(shared)
	if table == nil {
		tx.queue(func() (err error) {
			table, err = tx.session.Describe(ctx, sqltext.SplitName(name))
			return err
		})
		if err := tx.Flush(ctx); err != nil || table == nil {
			return nil, err
		}
		if tx.catalog != "" {
			tx.db.shareTable(shared, table)
		}
	}
	tx.tables[name] = table
	return table, nil
}

// TakeTurn queues a wait until no other transaction holds the turn of that name, which
// this one then holds to its end. What is queued after it sees what those committed.
// The wait has no limit, except that a deadlock ends it. Rewind may give the turn up.
func (tx *Tx) TakeTurn(ctx context.Context, name string) {
	tx.queue(func() error { return tx.session.TakeTurn(ctx, name) })
}

// AdvanceSequences has Commit move the table's sequences past the values stored. Call it
// if the user's statement fills a column that is [Column.Serial]; Insert does so itself.
func (tx *Tx) AdvanceSequences(table *Table) { tx.session.AdvanceSequences(table) }

var (
	setMark    = MustStmt("SAVEPOINT rowstep_mark")
	dropMark   = MustStmt("RELEASE SAVEPOINT rowstep_mark")
	backToMark = MustStmt("ROLLBACK TO SAVEPOINT rowstep_mark")
)

// Mark queues a savepoint, in place of the one before.
func (tx *Tx) Mark(ctx context.Context) {
	if tx.awaited { // what could yet fail must not end up before the savepoint
		tx.failure = tx.Flush(ctx)
	}
	if tx.marked {
		tx.Send(ctx, dropMark, nil, NoOwner, Sink{})
	}
	tx.Send(ctx, setMark, nil, NoOwner, Sink{})
	tx.marked = true
	tx.marks++
}

// Crowded reports whether a few more Marks would slow the server down. It is then time to commit.
func (tx *Tx) Crowded() bool {
	limit := tx.session.MaxSavepoints()
	return limit > 0 && tx.marks >= limit
}

// Rewind takes back all since the last Mark that ran, which stays in place. After an
// error the transaction cannot go on, except in a dry run after [Tx.Unnest].
func (tx *Tx) Rewind(ctx context.Context) error {
	tx.writes = nil
	_ = tx.Flush(ctx) // the Mark may still be among what was queued
	err := tx.Exec(ctx, backToMark)
	if err != nil && Classify(err).Class != Down && !errors.Is(err, ErrBlocking) {
		return NewError(Stale, fmt.Errorf("%w: %w", ErrLost, err))
	}
	return err
}

// CheckDeferred queues a statement that fails if a deferred constraint is broken.
func (tx *Tx) CheckDeferred(ctx context.Context) {
	tx.queue(func() error { return tx.session.CheckDeferred(ctx) })
}

// Nest starts a transaction within a dry run's, with its own Timeout, for Unnest to end.
func (tx *Tx) Nest(ctx context.Context, timeout time.Duration) error {
	tx.marks = 0
	tx.queue(func() error { return tx.session.Nest(ctx, timeout) })
	return tx.Flush(ctx)
}

// Unnest keeps or takes back all since Nest. After an error the dry run cannot go on.
func (tx *Tx) Unnest(ctx context.Context, keep bool) error {
	tx.marked = false
	if !keep {
		tx.writes = nil
		clear(tx.tables)
		_ = tx.Flush(ctx) // a failure is taken back with the rest
	}
	tx.queue(func() error { return tx.session.Unnest(ctx, keep) })
	return tx.Flush(ctx)
}

// EndedByUser reports whether Commit or Rollback was called on [Tx.SQL].
func (tx *Tx) EndedByUser(ctx context.Context) bool {
	lent := tx.SQL()
	if lent == nil {
		return false
	}
	_, err := lent.ExecContext(ctx, "SELECT 1")
	return errors.Is(err, sql.ErrTxDone) && ctx.Err() == nil
}

// Commit commits, in one round trip with what is queued unless that has a result.
// After an error of the class Down the outcome is unknown.
func (tx *Tx) Commit(ctx context.Context) error {
	defer tx.Rollback()
	if tx.awaited || tx.failure != nil {
		if err := tx.Flush(ctx); err != nil {
			return err
		}
	}
	if err := tx.session.Commit(ctx); err != nil {
		return tx.classifyOr(Down, err)
	}
	return nil
}

// Rollback does nothing if the transaction has ended.
func (tx *Tx) Rollback() {
	if !tx.ended {
		tx.ended = true
		tx.session.Close()
	}
}
