package sqlrun

import (
	"context"
	"os"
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
	lost bool
}

// rehearse runs the item in the dry run's transaction.
func (r *runner) rehearse(ctx context.Context, j *job) error {
	return r.db.inDryRun(ctx, j.Import.DryRun, j.Step.Timeout, func(tx *dialect.Tx) error {
		j.begin(tx)
		if err := j.time(ctx, r.work); err != nil {
			return err
		}
		return j.held(ctx)
	})
}

// inDryRun keeps what fn did, until the dry run ends, unless fn fails.
func (db *DB) inDryRun(ctx context.Context, run *plan.DryRun, timeout time.Duration, fn func(*dialect.Tx) error) error {
	d := db.dryRun(run)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.tx == nil {
		if err := d.begin(ctx, db, run); err != nil {
			return err
		}
	}
	var err error
	if d.lost = d.lost || d.tx.Nest(ctx, timeout) != nil; !d.lost {
		err = fn(d.tx)
		d.lost = d.tx.Unnest(ctx, err == nil) != nil
	}
	if d.lost {
		return misconfigured("the dry run's transaction ended early, so later steps could not see the earlier ones; nothing was changed")
	}
	return err
}

func (db *DB) dryRun(run *plan.DryRun) *dryRun {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.dryRuns[run] == nil {
		db.dryRuns[run] = &dryRun{}
		run.Defer(func() {
			db.mu.Lock()
			defer db.mu.Unlock()
			delete(db.dryRuns, run)
		})
	}
	return db.dryRuns[run]
}

func (d *dryRun) begin(ctx context.Context, db *DB, run *plan.DryRun) (err error) {
	made := db.conn.MissingFile()
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, cancel) // only the wait to begin ends with the item
	d.tx, err = db.conn.Begin(lasting, dialect.Options{Lease: hookLease})
	stop()
	if err != nil {
		cancel()
		return err
	}
	run.Defer(func() {
		defer cancel()
		d.mu.Lock()
		defer d.mu.Unlock()
		d.lost = true
		d.tx.Rollback()
		db.conn.CloseIdle()
		if file, err := os.Stat(made); err == nil && file.Size() == 0 {
			_ = os.Remove(made) // an empty file does no harm
		}
	})
	return nil
}
