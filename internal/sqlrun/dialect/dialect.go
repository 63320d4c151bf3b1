// Package dialect is all that the runner knows of a database. A [Tx] sends
// statements without waiting for their replies, reads and writes rows a set at a
// time, and reports errors by whose fault they are. Values travel as text.
//
// What differs between databases is behind [Dialect] and [Session], which the
// packages postgres, sqlite and mysql implement. The tests of this package are
// the conformance suite that each of them passes.
package dialect

import (
	"cmp"
	"context"
	"database/sql"
	"time"

	"github.com/rowstep/rowstep/internal/sqlrun/sqltext"
)

// A Dialect is a pool of connections to one kind of database.
type Dialect interface {
	Traits() *Traits
	// Begin takes a connection and starts a transaction, or queues its start.
	Begin(ctx context.Context, opts Options) (Session, error)
	// Classify finds the driver's error in err's chain, or returns nil.
	Classify(err error) *Error
	// Identity names the database without a secret or a connection. It is "" for the user's own pool.
	Identity() string
	// MissingFile returns the path of a database that a transaction would create, or "".
	MissingFile() string
	// Close ends the connections, unless the pool is the user's.
	Close() error
}

// Traits are the facts about a kind of database that need no connection.
type Traits struct {
	Name   string // as people write it
	Syntax sqltext.Syntax
	// OneWriter means that writing transactions run one after another.
	OneWriter bool
	// UnsafeTables means that a table can be [Table.Unsafe].
	UnsafeTables bool

	// The types of the ledger's columns, and what follows its CREATE TABLE.
	NameType, BytesType, TimeType, TableOptions string
	// KeepUncompressed, if set, is the statement that spares a table's column of bytes a second compression.
	KeepUncompressed func(table, column string) string
	// TableExists takes a name, and gives a row if a statement would find a table by it.
	TableExists *Stmt
	// OnConflict returns the clause that makes an INSERT do the assignment to the
	// stored row that has its primary key.
	OnConflict func(key, assignment string) string
}

// A Session is one transaction as a dialect runs it. Its methods may queue their
// work until Flush. After an error, nothing queued later has any effect.
type Session interface {
	Send(ctx context.Context, st *Stmt, args []Value, owner int, sink Sink) error
	Flush(ctx context.Context) error

	// Prepare flushes, and has the database check a statement without running it.
	Prepare(ctx context.Context, st *Stmt) error
	// Describe flushes. It returns nil if there is no such table.
	Describe(ctx context.Context, name []string) (*Table, error)
	Find(ctx context.Context, set *Set) error
	Insert(ctx context.Context, set *Set) error
	Update(ctx context.Context, set *Set) error
	Delete(ctx context.Context, set *Set) error
	// Identify gives each key one row, which is the same for keys that are equal.
	Identify(ctx context.Context, set *Set) error
	// Screen refuses those rows of an insert or an update that are sure to fail. A
	// session that can go on after a failed row may leave that to the write itself.
	Screen(ctx context.Context, set *Set) error
	// Pinpoint adds to v what the database's error left out about the set's one row.
	Pinpoint(ctx context.Context, set *Set, v *Violation)

	TakeTurn(ctx context.Context, name string) error
	AdvanceSequences(table *Table)
	CheckDeferred(ctx context.Context) error
	// Nest and Unnest serve [Tx.Nest] and [Tx.Unnest].
	Nest(ctx context.Context, timeout time.Duration) error
	Unnest(ctx context.Context, keep bool) error
	// MaxSavepoints is how many savepoints a transaction should keep, or 0 for any number.
	MaxSavepoints() int

	// SQL returns the transaction for the user's own code, if [Options.Lend] was set.
	SQL() *sql.Tx
	// Commit flushes and commits. Close follows in any case.
	Commit(ctx context.Context) error
	// Close rolls back what was not committed, and gives the connection back as it was.
	Close()
}

// Options are a transaction's purpose and limits. A zero duration is no limit.
type Options struct {
	ReadOnly bool
	// DryRun means that it is never committed. It then moves no sequence back, sends
	// nothing that would commit, and ends with [ErrBlocking] rather than hold up others.
	DryRun bool
	// Schema allows statements that change the schema, also where those commit.
	Schema bool
	// Create allows a database that is a file to be created. Only an importer's setup can fill a new one.
	Create bool
	// Lend means that the user's code gets the transaction, from [Tx.SQL].
	Lend bool
	// Catalog makes the transactions that give the same text, such as an import's ID
	// and pass, share the definitions of tables for a few seconds.
	Catalog string
	// Turns are taken at the start, as by [Tx.TakeTurn], in sorted order.
	Turns []string

	// Lease is how long a server keeps the transaction once this process has stopped running.
	Lease time.Duration
	// Timeout bounds each statement.
	Timeout time.Duration
	// Stop ends the wait for a database that has one writer, with [ErrStopped].
	Stop <-chan struct{}
}

const (
	// LockWait is how long a statement waits for another transaction's lock.
	LockWait = 3 * time.Second
	// BlockingLimit is how long a dry run may hold up another session.
	BlockingLimit = 2 * time.Second
)

// Raw is [sql.Conn.Raw] for a connection that may be in a [sql.Tx]. That method would wait
// for ever for the transaction's end if fn's error said that the connection is broken.
func Raw(conn *sql.Conn, fn func(driverConn any) error) error {
	var failure error
	err := conn.Raw(func(driverConn any) error {
		failure = fn(driverConn)
		return nil
	})
	return cmp.Or(err, failure)
}
