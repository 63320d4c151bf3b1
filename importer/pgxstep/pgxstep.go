// Package pgxstep runs steps whose code takes a [pgx.Tx], as that of sqlc does, on a service's
// own pool. They are steps of package sqlstep in all else: exactly once for each record,
// through the same ledger.
//
//	db := pgxstep.DB(pool)
//	save := pgxstep.Func(db, func(ctx context.Context, tx pgx.Tx, row *importer.Row[Product]) error {
//		return queries.WithTx(tx).SaveProduct(ctx, row.Value.SKU)
//	})
package pgxstep

import (
	"context"
	"database/sql"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/importer/sqlstep"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect/postgres"
)

// DB returns a database over the pool, for [Func] and for all of package sqlstep. It holds a
// connection only during a transaction. Make one for each pool.
func DB(pool *pgxpool.Pool) *sqlstep.DB {
	if pool == nil {
		return nil
	}
	return sqlstep.Postgres(stdlib.OpenDBFromPool(pool))
}

// Func is [sqlstep.Func] for a function that takes a [pgx.Tx]. db is from [DB] or
// [sqlstep.Postgres].
//
// run must close the rows and batches that it opens. tx refuses Commit and Rollback; its Begin
// makes a savepoint as usual. Once run calls Conn or LargeObjects, the server no longer ends
// that transaction if the process freezes.
func Func[T any](db *sqlstep.DB, run func(ctx context.Context, tx pgx.Tx, row *importer.Row[T]) error) importer.Action {
	return FuncWithUndo(db, run, nil)
}

// FuncWithUndo is [sqlstep.FuncWithUndo] for functions that take a [pgx.Tx].
func FuncWithUndo[T any](
	db *sqlstep.DB, run, undo func(ctx context.Context, tx pgx.Tx, row *importer.Row[T]) error,
) importer.Action {
	return sqlstep.FuncWithUndo(db, adapt(run), adapt(undo))
}

// OnBegin is [sqlstep.DB.OnBegin] for a function that takes a [pgx.Tx].
func OnBegin(db *sqlstep.DB, fn func(ctx context.Context, tx pgx.Tx, imp importer.Import) error) {
	db.OnBegin(adapt(fn))
}

func adapt[A any](fn func(context.Context, pgx.Tx, A) error) func(context.Context, *sql.Tx, A) error {
	if fn == nil {
		return nil
	}
	return func(ctx context.Context, tx *sql.Tx, arg A) error {
		native, err := postgres.Native(ctx, tx)
		if err != nil {
			return err
		}
		return fn(ctx, native, arg)
	}
}
