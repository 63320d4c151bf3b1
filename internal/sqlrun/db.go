// Package sqlrun runs steps in a SQL database, exactly once for each record.
//
// A step is compiled once (compile.go). An item of it is a transaction, which also
// writes the ledger (runner.go, item.go). Its records go through the actions in
// chunks, each under a savepoint and with one statement for all of its rows (chunk.go).
// A chunk that fails is taken back and narrowed down to the records at fault (narrow.go).
package sqlrun

import (
	"context"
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
	// DefaultKeep is how long a YAML importer keeps an import's ledger entries.
	DefaultKeep = 90 * 24 * time.Hour
	// upkeepInterval is how often a process makes sure of the ledger and prunes it.
	upkeepInterval = time.Hour
	// hookLease ends a frozen process's transaction where no item gives a lease.
	hookLease = 10 * time.Second
)

// DB is a database that steps write to. It is safe for concurrent use, but its
// fields must be set before the first use.
type DB struct {
	// Keep is the age at which an importer prunes its own ledger entries; zero is never.
	Keep time.Duration
	// OnBegin is called at the start of each transaction that serves an import. It may be nil.
	OnBegin func(ctx context.Context, tx *dialect.Tx, imp *plan.Import) error
	// Reject is asked first about a database's error for one record. What it returns,
	// unless nil, is the record's failure. It may be nil.
	Reject func(err error) error

	conn       *dialect.DB
	upkeep     sync.Mutex   // so that one of the first items sees to the ledger, and not each in turn
	lastUpkeep atomic.Int64 // in Unix seconds

	mu        sync.Mutex
	dryRuns   map[*plan.DryRun]*dryRun
	importers map[*plan.Plan]*declarations
}

// declarations are what one importer has declared for a database, in order.
type declarations struct {
	actions       []*action
	setup, export []*statement
	hasFunc       bool // a step is a Go function
}

// New returns a DB over the connections.
func New(conn *dialect.DB) *DB {
	return &DB{conn: conn, dryRuns: map[*plan.DryRun]*dryRun{}, importers: map[*plan.Plan]*declarations{}}
}

func (db *DB) declared(p *plan.Plan) *declarations {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.importers[p] == nil {
		db.importers[p] = &declarations{}
	}
	return db.importers[p]
}

// LedgerDDL returns the statements that create the ledger.
func (db *DB) LedgerDDL() (string, error) {
	traits, err := db.conn.Traits()
	if err != nil {
		return "", err
	}
	return ledger.DDL(traits), nil
}

// Target names the database without a secret and without connecting.
func (db *DB) Target() string {
	identity, _ := db.conn.Identity() // a URL that cannot be read names none
	return identity
}

// Close ends the connections that rowstep opened itself.
func (db *DB) Close() error { return db.conn.Close() }

// Recorded reports whether the ledger holds anything of the import.
func (db *DB) Recorded(ctx context.Context, imp *plan.Import) (recorded bool, err error) {
	err = db.ifLedger(ctx, dialect.Options{ReadOnly: true}, func(tx *dialect.Tx) (err error) {
		recorded, err = ledger.Recorded(ctx, tx, imp.Identity)
		return err
	})
	return recorded, err
}

var ledgerUpkeep = dialect.Options{Lease: hookLease, Turns: []string{"ledger"}}

// Prune removes the ledger entries of all imports that have written nothing for age.
func (db *DB) Prune(ctx context.Context, age time.Duration) error {
	return db.ifLedger(ctx, ledgerUpkeep, func(tx *dialect.Tx) error {
		return ledger.Prune(ctx, tx, "", time.Now().Add(-age))
	})
}

func (db *DB) purge(ctx context.Context, imp *plan.Import) error {
	return db.ifLedger(ctx, ledgerUpkeep, func(tx *dialect.Tx) error {
		return ledger.Purge(ctx, tx, imp.Identity, imp.ID)
	})
}

// ifLedger calls fn in a transaction, unless there is no ledger.
func (db *DB) ifLedger(ctx context.Context, opts dialect.Options, fn func(*dialect.Tx) error) error {
	if db.conn.MissingFile() != "" {
		return nil
	}
	return db.conn.Transact(ctx, opts, func(tx *dialect.Tx) error {
		if exists, err := ledger.Exists(ctx, tx); !exists {
			return err
		}
		return fn(tx)
	})
}

// transact commits what fn did for an import, unless it fails.
func (db *DB) transact(ctx context.Context, imp *plan.Import, opts dialect.Options, fn func(*dialect.Tx) error) error {
	opts.Lend = opts.Lend || db.OnBegin != nil
	return db.conn.Transact(ctx, opts, func(tx *dialect.Tx) error {
		if err := db.callOnBegin(ctx, tx, imp); err != nil {
			return err
		}
		return fn(tx)
	})
}

func (db *DB) callOnBegin(ctx context.Context, tx *dialect.Tx, imp *plan.Import) error {
	if db.OnBegin == nil {
		return nil
	}
	if err := tx.Flush(ctx); err != nil {
		return err
	}
	err := plan.Recover(func() error { return db.OnBegin(ctx, tx, imp) })
	if err == nil || isHalt(err) {
		return err
	}
	if e := tx.Classify(err); isTransient(e.Class) {
		return e
	}
	return misconfigured("the hook at the start of a transaction failed: %w", err)
}

// ensureLedger creates the ledger's tables and prunes them, unless it has done so lately.
func (db *DB) ensureLedger(ctx context.Context, p *plan.Plan, stop <-chan struct{}) error {
	db.upkeep.Lock()
	defer db.upkeep.Unlock()
	now := time.Now()
	if now.Sub(time.Unix(db.lastUpkeep.Load(), 0)) < upkeepInterval {
		return nil
	}
	opts := ledgerUpkeep
	opts.Schema, opts.Stop, opts.Create = true, stop, db.declared(p).setup != nil
	err := db.conn.Transact(ctx, opts, func(tx *dialect.Tx) error {
		if err := ledger.Create(ctx, tx); err != nil || db.Keep == 0 {
			return err
		}
		return ledger.Prune(ctx, tx, p.Name, now.Add(-db.Keep))
	})
	if err == nil {
		db.lastUpkeep.Store(now.Unix())
	}
	return err
}

// awaitLedger flushes a reading of the ledger. If that is gone, as after someone has made
// the database anew, the next transaction creates it again.
func (db *DB) awaitLedger(ctx context.Context, tx *dialect.Tx) error {
	err := tx.Flush(ctx)
	if err != nil && dialect.Classify(err).Class == dialect.Misconfigured {
		db.lastUpkeep.Store(0)
		return dialect.NewError(dialect.Stale, err)
	}
	return err
}

func isHalt(err error) bool {
	_, halted := errors.AsType[*plan.Halt](err)
	return halted
}

// isTransient reports whether trouble of the class passes with no one's help.
func isTransient(class dialect.Class) bool {
	return class == dialect.Deadlocked || class == dialect.Locked || class == dialect.Stale || class == dialect.Down
}

// asHalt turns trouble that is no record's fault into a [*plan.Halt], and returns
// other errors as they are.
func asHalt(err error) error {
	if err == nil || isHalt(err) {
		return err
	}
	switch class := dialect.Classify(err).Class; {
	case errors.Is(err, record.ErrNewerFormat), errors.Is(err, ledger.ErrOldPass), errors.Is(err, ledger.ErrOvertaken):
		return &plan.Halt{Kind: plan.Unavailable, Err: err}
	case class == dialect.Misconfigured, class == dialect.Doubtful, class == dialect.Stale,
		errors.Is(err, ledger.ErrDamaged):
		return &plan.Halt{Kind: plan.Misconfigured, Err: err}
	case class == dialect.Locked, class == dialect.Deadlocked:
		return &plan.Halt{Kind: plan.Unavailable, Err: errors.New("another transaction is using what this step writes to")}
	case class == dialect.Down:
		// A driver's error may have a line for each address and each way of connecting.
		text := err.Error()
		lastLine := strings.TrimSpace(text[strings.LastIndexByte(text, '\n')+1:])
		return &plan.Halt{Kind: plan.Unavailable, Err: errors.New("the database is unavailable: " + lastLine)}
	}
	return err
}

func misconfigured(format string, args ...any) error {
	return &plan.Halt{Kind: plan.Misconfigured, Err: fmt.Errorf(format, args...)}
}
