// Package sqlrun runs steps in a SQL database, exactly once for each record.
//
// An item is one transaction, which also writes the ledger (runner.go). Declared
// actions go through it in chunks of records, each under a savepoint (chunk.go).
package sqlrun

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/ledger"
)

const (
	// DefaultKeep is how long a [Lazy] database keeps an import's ledger entries.
	DefaultKeep = 90 * 24 * time.Hour
	// tendEvery is how often a process makes sure of the ledger and prunes it.
	tendEvery = time.Hour
	// hookLease ends a frozen process's transaction where no item gives a lease.
	hookLease = 10 * time.Second
)

// DB is a database that steps write to. It is safe for concurrent use.
type DB struct {
	// Keep is the age at which ledger entries are pruned as imports run; zero is
	// never. It must be set before the first use.
	Keep time.Duration

	conn   *dialect.DB
	tended atomic.Int64 // in Unix seconds

	mu      sync.Mutex
	dryRuns map[*plan.DryRun]*dryRun
	actions map[*plan.Plan][]*action // all that are declared, in order
}

// New returns a DB over the caller's pool.
func New(pool *sql.DB, kind dialect.Dialect) *DB { return over(dialect.New(pool, kind), 0) }

// Lazy returns a DB that is opened on first use, from a URL of the form
// postgres://… or sqlite:PATH. For the latter the caller links modernc.org/sqlite.
func Lazy(url func() (string, error)) *DB { return over(dialect.Lazy(url), DefaultKeep) }

func over(conn *dialect.DB, keep time.Duration) *DB {
	return &DB{Keep: keep, conn: conn, dryRuns: map[*plan.DryRun]*dryRun{}, actions: map[*plan.Plan][]*action{}}
}

// serial is [plan.Step.Serial]. A URL that cannot be read is an error of the first item.
func (db *DB) serial() bool {
	kind, err := db.conn.Dialect()
	return err == nil && kind == dialect.SQLite
}

// transact commits what fn did unless it fails.
func (db *DB) transact(ctx context.Context, opts dialect.Options, fn func(*dialect.Tx) error) error {
	tx, err := db.conn.Begin(ctx, opts)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if err := fn(tx); err != nil {
		return err
	}
	return tx.Commit(ctx)
}

// withLedger is transact for a transaction that needs the ledger's tables.
func (db *DB) withLedger(ctx context.Context, opts dialect.Options, fn func(*dialect.Tx) error) error {
	if now := time.Now(); now.Sub(time.Unix(db.tended.Load(), 0)) > tendEvery {
		upkeep := dialect.Options{Lease: opts.Lease, Stop: opts.Stop, Turn: "ledger"}
		err := db.transact(ctx, upkeep, func(tx *dialect.Tx) error {
			if err := ledger.Create(ctx, tx); err != nil {
				return fmt.Errorf("creating the ledger's tables: %w", err)
			}
			if db.Keep == 0 {
				return nil
			}
			return ledger.Prune(ctx, tx, now.Add(-db.Keep))
		})
		if err != nil {
			return err
		}
		db.tended.Store(now.Unix())
	}
	return db.transact(ctx, opts, fn)
}

// openBook has the next transaction look for the ledger again if it is gone, as
// it is after someone has made the database anew.
func (db *DB) openBook(ctx context.Context, tx *dialect.Tx, imp *plan.Import, step string, pass int, records []int) (*ledger.Book, error) {
	book, err := ledger.Open(ctx, tx, imp, step, pass, records)
	if err != nil && dialect.Classify(err).Class == dialect.Misconfigured {
		db.tended.Store(0)
		return nil, &dialect.Error{Class: dialect.Stale, Err: err}
	}
	return book, err
}

// Prune removes the ledger entries of imports not written to for age.
func (db *DB) Prune(ctx context.Context, age time.Duration) error {
	return db.ifLedger(ctx, func(tx *dialect.Tx) error { return ledger.Prune(ctx, tx, time.Now().Add(-age)) })
}

func (db *DB) purge(ctx context.Context, imp *plan.Import) error {
	return db.ifLedger(ctx, func(tx *dialect.Tx) error { return ledger.Purge(ctx, tx, imp.Identity, imp.ID) })
}

// ifLedger calls fn in a transaction, unless there is no ledger.
func (db *DB) ifLedger(ctx context.Context, fn func(*dialect.Tx) error) error {
	if db.conn.MissingFile() != "" {
		return nil
	}
	return db.transact(ctx, dialect.Options{Lease: hookLease, Turn: "ledger"}, func(tx *dialect.Tx) error {
		if exists, err := ledger.Exists(ctx, tx); !exists {
			return err
		}
		return fn(tx)
	})
}

// halt turns trouble that is no record's fault into a [*plan.Halt], and returns
// other errors as they are.
func halt(err error) error {
	if _, halted := errors.AsType[*plan.Halt](err); halted || err == nil {
		return err
	}
	switch class := dialect.Classify(err).Class; {
	case errors.Is(err, record.ErrNewerFormat), errors.Is(err, ledger.ErrOldPass), errors.Is(err, ledger.ErrOvertaken):
		return &plan.Halt{Kind: plan.Unavailable, Err: err}
	case class == dialect.Misconfigured, class == dialect.Stale, errors.Is(err, ledger.ErrDamaged):
		return &plan.Halt{Kind: plan.Misconfigured, Err: err}
	case class == dialect.Locked, class == dialect.Deadlocked:
		return &plan.Halt{Kind: plan.Unavailable, Err: errors.New("another transaction is using what this step writes to")}
	case class == dialect.Down:
		return &plan.Halt{Kind: plan.Unavailable, Err: unavailable(err)}
	}
	return err
}

// unavailable keeps the last line of pgx's error, which has one for each address
// and each way of connecting.
func unavailable(err error) error {
	text := err.Error()
	return errors.New("the database is unavailable: " + strings.TrimSpace(text[strings.LastIndexByte(text, '\n')+1:]))
}

func misconfigured(format string, args ...any) error {
	return &plan.Halt{Kind: plan.Misconfigured, Err: fmt.Errorf(format, args...)}
}
