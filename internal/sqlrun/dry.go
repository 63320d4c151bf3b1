package sqlrun

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// dryRun is the transaction that all of a dry run's steps share. It is never
// committed, and so needs no ledger.
type dryRun struct {
	mu   sync.Mutex
	tx   *dialect.Tx
	lost error // why the transaction cannot go on
}

// rehearse runs the item in the dry run's transaction.
func (r *runner) rehearse(ctx context.Context, run *itemRun) error {
	return r.db.inDryRun(ctx, run.Import, run.Step.Timeout, func(tx *dialect.Tx) error {
		run.begin(tx)
		if err := run.timed(ctx, r.work); err != nil {
			return err
		}
		return run.confirmLease(ctx)
	})
}

// inDryRun keeps what fn did, until the dry run ends, unless fn fails.
func (db *DB) inDryRun(ctx context.Context, imp *plan.Import, timeout time.Duration, fn func(*dialect.Tx) error) error {
	d := db.dryRun(imp.DryRun)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.tx == nil {
		if err := d.begin(ctx, db, imp); err != nil {
			return err
		}
	}
	if d.lost == nil {
		d.lost = d.tx.Nest(ctx, timeout)
	}
	var err error
	if d.lost == nil {
		err = fn(d.tx)
		d.lost = d.tx.Unnest(ctx, err == nil)
	}
	switch {
	case d.lost == nil:
		return err
	case errors.Is(d.lost, dialect.ErrBlocking), errors.Is(err, dialect.ErrBlocking):
		d.lost = dialect.ErrBlocking
		return misconfigured("%w", d.lost)
	default:
		return misconfigured("the dry run's transaction ended early, and nothing was changed: %w", d.lost)
	}
}

func (db *DB) dryRun(lifetime *plan.DryRun) *dryRun {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.dryRuns[lifetime] == nil {
		db.dryRuns[lifetime] = &dryRun{}
		lifetime.Defer(func() {
			db.mu.Lock()
			defer db.mu.Unlock()
			delete(db.dryRuns, lifetime)
		})
	}
	return db.dryRuns[lifetime]
}

func (d *dryRun) begin(ctx context.Context, db *DB, imp *plan.Import) error {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, cancel) // only the wait to begin ends with the item
	defer stop()
	declared := db.declared(imp.Plan)
	tx, err := db.conn.Begin(lasting, dialect.Options{
		DryRun: true, Schema: true, Lease: hookLease,
		Lend: db.OnBegin != nil || declared.hasFunc, Create: declared.setup != nil,
	})
	if err != nil {
		cancel()
		return err
	}
	err = tx.Flush(ctx)
	if err == nil {
		err = db.callOnBegin(ctx, tx, imp)
	}
	if err != nil {
		tx.Rollback()
		cancel()
		return err
	}
	d.tx = tx
	imp.DryRun.Defer(func() {
		defer cancel()
		d.mu.Lock()
		defer d.mu.Unlock()
		d.lost = context.Canceled
		tx.Rollback()
	})
	return nil
}
