package sqlstep

import (
	"context"
	"database/sql"
	"maps"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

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
