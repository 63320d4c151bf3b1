package sqlstep

import (
	"context"
	"database/sql"
	"maps"
	"time"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/sqlrun"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect/mysql"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect/postgres"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect/sqlite"
)

// DB is a database that steps write to. Make one for each *sql.DB and share it
// between steps and importers. It is safe for concurrent use.
type DB struct {
	run *sqlrun.DB
}

// Postgres returns a DB over a PostgreSQL pool, which must use the driver of
// github.com/jackc/pgx/v5/stdlib. For a pgxpool.Pool there is pgxstep.DB.
func Postgres(pool *sql.DB) *DB { return &DB{sqlrun.New(dialect.New(postgres.New(pool)))} }

// MySQL returns a DB over a pool of MySQL or MariaDB, which must use the driver of
// github.com/go-sql-driver/mysql. Its option multiStatements=true saves most round trips.
func MySQL(pool *sql.DB) *DB { return &DB{sqlrun.New(dialect.New(mysql.New(pool)))} }

// SQLite returns a DB over a SQLite pool, which must use the driver of modernc.org/sqlite.
func SQLite(pool *sql.DB) *DB { return &DB{sqlrun.New(dialect.New(sqlite.New(pool)))} }

// OnBegin has fn called at the start of each transaction that reads or writes an import's
// rows, such as to SET LOCAL the tenant for row-level security. If fn fails, the import
// pauses with its error, or waits if the database is down. Call OnBegin before db is used.
func (db *DB) OnBegin(fn func(ctx context.Context, tx *sql.Tx, imp importer.Import) error) {
	db.run.OnBegin = func(ctx context.Context, tx *dialect.Tx, imp *plan.Import) error {
		return fn(ctx, tx.SQL(), importer.Import{
			ID: imp.ID, Importer: imp.Plan.Name, File: imp.File,
			Tenant: imp.Tenant, Params: maps.Clone(imp.Params), DryRun: imp.DryRun != nil,
		})
	}
}

// OnError has fn asked first about the error with which a record failed, which has the
// driver's error in its chain. fn returns the record's failure in the service's own words,
// usually by [importer.RejectColumn], or nil to leave the error to rowstep. It is not asked
// about a deadlock or a lost connection, nor where rowstep refuses a value before it is sent.
// Call OnError before db is used.
func (db *DB) OnError(fn func(err error) error) { db.run.Reject = fn }

// LedgerDDL returns the SQL that creates the ledger, for programs that keep
// their schema in migrations. Otherwise the first step to run creates it.
func (db *DB) LedgerDDL() string {
	ddl, _ := db.run.LedgerDDL() // it fails only for a URL
	return ddl
}

// Prune removes the ledger entries of any importer's imports that have written nothing
// for age. Such an import can no longer be reverted. Entries also go when their
// import is deleted or expires, so Prune is for imports whose Redis is gone.
func (db *DB) Prune(ctx context.Context, age time.Duration) error { return db.run.Prune(ctx, age) }
