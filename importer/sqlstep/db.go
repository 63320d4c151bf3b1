package sqlstep

import (
	"context"
	"database/sql"
	"time"

	"github.com/rowstep/rowstep/internal/sqlrun"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect/postgres"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect/sqlite"
)

// DB is a database that steps write to. Make one for each *sql.DB and share it
// between steps and importers. It is safe for concurrent use.
type DB struct {
	run *sqlrun.DB
}

// Postgres returns a DB over a PostgreSQL pool, which must use the driver of
// github.com/jackc/pgx/v5/stdlib. Its OpenDBFromPool adapts a pgxpool.Pool.
func Postgres(pool *sql.DB) *DB { return &DB{sqlrun.New(dialect.New(postgres.New(pool)))} }

// SQLite returns a DB over a SQLite pool, which must use the driver of modernc.org/sqlite.
func SQLite(pool *sql.DB) *DB { return &DB{sqlrun.New(dialect.New(sqlite.New(pool)))} }

// LedgerDDL returns the SQL that creates the ledger, for programs that keep
// their schema in migrations. Otherwise the first step to run creates it.
func (db *DB) LedgerDDL() string {
	ddl, _ := db.run.LedgerDDL() // it fails only for a URL
	return ddl
}

// Prune removes the ledger entries of imports that have written nothing for
// age. Such an import can no longer be reverted. Entries also go when their
// import is deleted or expires, so Prune is for imports whose Redis is gone.
func (db *DB) Prune(ctx context.Context, age time.Duration) error { return db.run.Prune(ctx, age) }
