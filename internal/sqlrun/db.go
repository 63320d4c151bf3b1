// Package sqlrun runs steps in a SQL database, exactly once for each record.
package sqlrun

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/rowstep/rowstep/internal/plan"
)

// Dialect is a kind of database.
type Dialect int

// The dialects.
const (
	Postgres Dialect = iota
	SQLite
)

// DB is a database that steps write to. It is safe for concurrent use.
type DB struct {
	pool    *sql.DB
	dialect Dialect
	url     func() (string, error)
}

var errUnwritten = errors.New("SQL steps are not written yet")

// New returns a DB over the caller's pool.
func New(pool *sql.DB, dialect Dialect) *DB { return &DB{pool: pool, dialect: dialect} }

// Lazy returns a DB that is opened on first use, from a URL of the form
// postgres://… or sqlite:PATH. For the latter the caller links modernc.org/sqlite.
func Lazy(url func() (string, error)) *DB { return &DB{url: url} }

// Setup returns a plan's Setup hook, which runs the statements.
func (db *DB) Setup(statements []string) func(context.Context, *plan.Import) error {
	return func(context.Context, *plan.Import) error { return errUnwritten }
}

// Export returns p's Export hook, which runs the query. The query may name
// import.tenant and params.NAME. Its errors are [*PlaceError], with Offset.
func (db *DB) Export(p *plan.Plan, query string) (func(context.Context, *plan.Import, func([]string) error) error, error) {
	return func(context.Context, *plan.Import, func([]string) error) error { return errUnwritten }, nil
}

// Func is a Go function that writes one record in a transaction.
type Func func(ctx context.Context, tx *sql.Tx, c *plan.Call) error

// BindFunc makes s run a Go function. undo may be nil.
func (db *DB) BindFunc(s *plan.Step, run, undo Func) {}

// LedgerDDL returns the statements that create the ledger.
func (db *DB) LedgerDDL() string { return "" }

// Prune removes the ledger entries of imports not written to for age.
func (db *DB) Prune(ctx context.Context, age time.Duration) error { return errUnwritten }

func (db *DB) bind(p *plan.Plan, s *plan.Step, step Step) error {
	s.AnyOutputs = true
	s.Run = func(context.Context, *plan.Item) error { return errUnwritten }
	return nil
}
