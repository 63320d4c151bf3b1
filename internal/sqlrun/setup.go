package sqlrun

import (
	"context"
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
	c := compiler{db: db, plan: p, scope: scope.OfImport(p)}
	statements, err := c.statements("setup", texts)
	if err != nil {
		return nil, err
	}
	p.Use(db)
	db.declared(p).setup = statements
	return func(ctx context.Context, imp *plan.Import) error {
		if imp.DryRun != nil {
			return asHalt(db.inDryRun(ctx, imp, 0, func(tx *dialect.Tx) error {
				_, err := runSetup(ctx, tx, imp, statements)
				return err
			}))
		}
		err := db.setUpOnce(ctx, imp, statements)
		if err != nil && dialect.Classify(err).Class == dialect.Stale {
			err = db.setUpOnce(ctx, imp, statements)
		}
		return asHalt(err)
	}, nil
}

func (db *DB) setUpOnce(ctx context.Context, imp *plan.Import, statements []*statement) error {
	if err := db.ensureLedger(ctx, imp.Plan, nil); err != nil {
		return err
	}
	// Two CREATE TABLE IF NOT EXISTS at once can fail, so setups take turns.
	opts := dialect.Options{Lease: hookLease, Schema: true, Create: true, Turns: []string{"setup"}}
	return db.transact(ctx, imp, opts, func(tx *dialect.Tx) error {
		view := ledger.Open(ctx, tx, imp, setupStep, 1, []int{0})
		if err := db.awaitLedger(ctx, tx); err != nil {
			return err
		}
		if view.State(0) == ledger.Applied {
			entries, err := view.Entries(ctx)
			imp.SetupChangedRows = entries[0].Outcome.Effect == outcome.Updated
			return err
		}
		effect, err := runSetup(ctx, tx, imp, statements)
		if err != nil {
			return err
		}
		imp.SetupChangedRows = effect == outcome.Updated
		view.Lock(ctx)
		if err := tx.Flush(ctx); err != nil {
			return err
		}
		view.Apply(0, &outcome.Outcome{State: outcome.Succeeded, Effect: effect}, nil)
		view.Write(ctx)
		return nil
	})
}

// runSetup returns Updated if a statement changed stored rows.
func runSetup(ctx context.Context, tx *dialect.Tx, imp *plan.Import, statements []*statement) (outcome.Effect, error) {
	effect := outcome.Unchanged
	for i, st := range statements {
		sink := dialect.Sink{Done: func(_ []string, count int) error {
			if st.ChangesRows && (count > 0 || !st.countsRows()) {
				effect = outcome.Updated
			}
			return nil
		}}
		tx.Send(ctx, st.Stmt, st.args(nil, scope.At{Import: imp}), dialect.NoOwner, sink)
		err := tx.Flush(ctx)
		switch {
		case err == nil:
		case dialect.Classify(err).Class == dialect.Violated:
			return effect, misconfigured("setup, statement %d: %w", i+1, err)
		default:
			return effect, fmt.Errorf("setup, statement %d: %w", i+1, err)
		}
	}
	return effect, nil
}
