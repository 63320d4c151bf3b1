package sqlstep

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"reflect"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/sqlrun"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// Func returns a step that calls run for each record, with a transaction.
//
// What run writes through tx is kept exactly once if it returns nil, and not at
// all otherwise. run itself may be called again for a record whose writes were
// rolled back, so it should have no other effect. It must not commit or roll
// back tx, which it shares with other records. It returns what any step does
// (see [importer.Step]); a database error may be returned as it is or wrapped,
// and is then treated as for a declared step.
func Func[T any](db *DB, run func(ctx context.Context, tx *sql.Tx, row *importer.Row[T]) error) importer.Action {
	return FuncWithUndo(db, run, nil)
}

// FuncWithUndo is [Func] for a step that can be reverted. undo is called under
// the same rules as run, for each record for which run returned nil, and sees
// the record ID and outputs that run set.
func FuncWithUndo[T any](
	db *DB, run, undo func(ctx context.Context, tx *sql.Tx, row *importer.Row[T]) error,
) importer.Action {
	return importer.Action(plan.NewAction(func(p *plan.Plan, s *plan.Step) error {
		newRow, ok := p.RowMaker.(func(*plan.Call) *importer.Row[T])
		switch {
		case db == nil:
			return errNoDB
		case run == nil:
			return errors.New("sqlstep.Func needs a function")
		case !ok:
			return fmt.Errorf("the function takes rows of %s, which is not the importer's type", reflect.TypeFor[T]())
		}
		adapt := func(fn func(context.Context, *sql.Tx, *importer.Row[T]) error) sqlrun.Func {
			if fn == nil {
				return nil
			}
			return func(ctx context.Context, tx *dialect.Tx, c *plan.Call) error { return fn(ctx, tx.SQL(), newRow(c)) }
		}
		db.run.BindFunc(p, s, adapt(run), adapt(undo))
		return nil
	}))
}

var errNoDB = errors.New("the database is nil; make one with sqlstep.Postgres, sqlstep.MySQL or sqlstep.SQLite")
