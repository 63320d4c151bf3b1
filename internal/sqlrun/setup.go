package sqlrun

import (
	"context"
	"errors"
	"fmt"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/ledger"
)

// setupStep is the name under which the ledger notes a setup, as its record 0.
const setupStep = ""

// DeclareSetup returns p's Setup hook, which runs the statements once for each
// import: one that empties a table must not do so again when the import resumes.
// They may name what an export's query may. Its errors are [*PlaceError].
func (db *DB) DeclareSetup(p *plan.Plan, texts []string) (func(context.Context, *plan.Import) error, error) {
	c := compiler{plan: p, scope: scope.OfImport(p)}
	statements, err := c.statements("setup", texts)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, imp *plan.Import) error {
		run := func(tx *dialect.Tx) error { return setUp(ctx, tx, imp, statements) }
		if imp.DryRun != nil {
			return halt(db.inDryRun(ctx, imp.DryRun, 0, run))
		}
		// Two CREATE TABLE IF NOT EXISTS at once fail in PostgreSQL.
		opts := dialect.Options{Lease: hookLease, Turn: "setup"}
		once := func(tx *dialect.Tx) error {
			book, err := db.openBook(ctx, tx, imp, setupStep, 1, []int{0})
			if err != nil || book.State(0) == ledger.Applied {
				return err
			}
			if err := run(tx); err != nil {
				return err
			}
			if err := book.Lock(ctx); err != nil {
				return err
			}
			book.Apply(0, &outcome.Outcome{State: outcome.Succeeded}, nil)
			book.Write(ctx)
			return nil
		}
		err := db.withLedger(ctx, opts, once)
		if err != nil && dialect.Classify(err).Class == dialect.Stale {
			err = db.withLedger(ctx, opts, once)
		}
		return halt(err)
	}, nil
}

func setUp(ctx context.Context, tx *dialect.Tx, imp *plan.Import, statements []*statement) error {
	for i, st := range statements {
		err := tx.Exec(ctx, st.forms[tx.Dialect], st.args(nil, scope.At{Import: imp})...)
		if err == nil {
			continue
		}
		err = fmt.Errorf("setup, statement %d: %w", i+1, err)
		if e, ok := errors.AsType[*dialect.Error](err); ok && e.Class == dialect.Violated {
			return misconfigured("%w", err)
		}
		return err
	}
	return nil
}
