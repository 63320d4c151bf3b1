package sqlrun_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/importer/sqlstep"
	"github.com/rowstep/rowstep/internal/dev/testserver/testdb"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/workflow"
)

type number struct {
	N int `sheet:"n"`
}

type numberFunc = func(context.Context, *sql.Tx, *importer.Row[number]) error

// inserting returns an importer whose step inserts the row and then calls then.
func (d *database) inserting(step importer.Step[number], then numberFunc) *importer.Importer {
	step.Name = "build"
	step.Action = sqlstep.FuncWithUndo(d.steps(), func(ctx context.Context, tx *sql.Tx, row *importer.Row[number]) error {
		return row.Save(ctx, func(ctx context.Context) error {
			var id string
			if _, err := tx.ExecContext(ctx, fmt.Sprintf("INSERT INTO t (n) VALUES (%d)", row.Value.N)); err != nil {
				return fmt.Errorf("saving: %w", err)
			}
			if err := tx.QueryRowContext(ctx, fmt.Sprint("SELECT id FROM t WHERE n = ", row.Value.N)).Scan(&id); err != nil {
				return err
			}
			row.SetRecordID(id)
			return then(ctx, tx, row)
		})
	}, func(ctx context.Context, tx *sql.Tx, row *importer.Row[number]) error {
		_, err := tx.ExecContext(ctx, "DELETE FROM t WHERE id = "+row.RecordID())
		return err
	})
	imp, err := importer.New(importer.Config[number]{
		Name: "test", Workflow: []importer.Step[number]{step},
		AroundSave: func(ctx context.Context, row *importer.Row[number], save func(context.Context) error) error {
			if err := save(ctx); err != nil || row.Value.N != 1000 {
				return err
			}
			return importer.Reject("vetoed after the save")
		},
	})
	must(d, err)
	return imp
}

func TestFuncKeepsOnlySuccesses(t *testing.T) {
	onAll(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE t (id {serial}, n integer UNIQUE)")
		step := importer.Step[number]{Attempts: 2, Backoff: time.Millisecond}
		imp := d.inserting(step, func(_ context.Context, _ *sql.Tx, row *importer.Row[number]) error {
			switch n := row.Value.N; {
			case n == 1:
				return importer.Reject("no")
			case n == 2:
				return importer.ErrSkip
			case n == 3 && row.Attempt() == 1:
				panic("once")
			case n == 4:
				return errors.New("broken")
			}
			return nil
		})
		r := d.run(imp, numbered(6)+"5\n1000")
		taken := map[testdb.Kind]string{
			testdb.Postgres: `n "5" is already in t`, testdb.SQLite: "n is already in t",
			testdb.MySQL: `a value "5" is already in the database`,
		}[d.kind]
		wantRows(t, r, "succeeded", "no", "succeeded", "succeeded", "broken", "succeeded", taken, "vetoed after the save")
		d.want("SELECT n FROM t ORDER BY n", "0; 3; 5")
		r.Revert()
		d.want(counted, "0 0")
	})
}

func TestFuncThatOutlivesItsTimeout(t *testing.T) {
	onAll(t, func(t *testing.T, d *database) {
		d.exec(plainTable)
		wake, woke := make(chan struct{}), make(chan error, 1)
		step := importer.Step[number]{Attempts: 1, Timeout: 2 * time.Second}
		imp := d.inserting(step, func(_ context.Context, tx *sql.Tx, row *importer.Row[number]) error {
			if row.Value.N == 1 {
				<-wake
				_, err := tx.Exec("INSERT INTO t (n) VALUES (-1)")
				woke <- err
			}
			return nil
		})
		wantRows(t, d.run(imp, numbered(3)), "succeeded", "timed out after 2s", "succeeded")
		close(wake)
		if <-woke == nil {
			t.Error("the abandoned call could still write")
		}
		d.want("SELECT n FROM t ORDER BY n", "0; 2")
	})
}

func TestFuncHaltKeepsEarlierRecords(t *testing.T) {
	onAll(t, func(t *testing.T, d *database) {
		d.exec(plainTable)
		down := true
		imp := d.inserting(importer.Step[number]{}, func(_ context.Context, _ *sql.Tx, row *importer.Row[number]) error {
			if row.Value.N == 2 && down {
				return importer.Unavailable(errors.New("the price service is down"), 0)
			}
			return nil
		})
		it := item(t, imp, 0, 4)
		err := deliver(it)
		if err == nil || err.Error() != "the price service is down" || it.Outcomes[1].State != outcome.Succeeded {
			t.Fatalf("%v, %+v", err, it.Outcomes)
		}
		d.want(counted, "2 2")
		down = false
		must(t, deliver(item(t, imp, 0, 4)))
		d.want(counted, "4 4")
	})
}

func TestFuncMustLeaveTheTransactionOpen(t *testing.T) {
	onAll(t, func(t *testing.T, d *database) {
		d.exec(plainTable)
		r := d.run(d.inserting(importer.Step[number]{}, func(_ context.Context, tx *sql.Tx, _ *importer.Row[number]) error {
			return tx.Rollback()
		}), numbered(3))
		if r.State != workflow.Paused || !strings.Contains(r.Reason, "must leave open") {
			t.Errorf("%s: %s", r.State, r.Reason)
		}
	})
}

func TestSlowFuncOutlastsItsLease(t *testing.T) {
	t.Parallel()
	d := postgres(t)
	d.exec(plainTable)
	it := item(t, d.inserting(importer.Step[number]{}, func(context.Context, *sql.Tx, *importer.Row[number]) error {
		time.Sleep(3 * time.Second)
		return nil
	}), 0, 1)
	it.Lease = 2 * time.Second
	must(t, deliver(it))
	d.want(counted, "1 1")
}

func TestFuncStaysUnderTheSavepointLimit(t *testing.T) {
	t.Parallel()
	d := postgres(t)
	d.exec("CREATE TABLE t (id {serial}, n integer, tx bigint DEFAULT txid_current())")
	succeed(t, item(t, d.inserting(importer.Step[number]{}, func(context.Context, *sql.Tx, *importer.Row[number]) error {
		return nil
	}), 0, 200))
	d.want("SELECT sum(n), max(n) < 64 FROM (SELECT count(*) AS n FROM t GROUP BY tx) AS each", "200 true")
}

func TestAroundSaveWrapsDeclaredActions(t *testing.T) {
	onAll(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE t (n integer PRIMARY KEY CHECK (n <> 1))")
		var seen []string
		imp, err := importer.New(importer.Config[number]{
			Name: "test", Action: sqlstep.Do(d.steps(), sqlstep.Upsert{Table: "t", Key: []string{"n"}}),
			AroundSave: func(ctx context.Context, row *importer.Row[number], save func(context.Context) error) error {
				err := save(ctx)
				seen = append(seen, fmt.Sprint(row.Value.N, err != nil))
				if row.Value.N == 2 {
					return importer.Reject("vetoed after the save")
				}
				return err
			},
		})
		must(t, err)
		r := d.run(imp, numbered(4))
		if got := strings.Join(seen, ", "); got != "0 false, 1 true, 2 false, 3 false" || r.Created != 2 {
			t.Errorf("AroundSave saw %s, and %d were created", got, r.Created)
		}
		d.want("SELECT n FROM t ORDER BY n", "0; 3")
		r.Revert()
		d.want(counted, "0 0")
	})
}
