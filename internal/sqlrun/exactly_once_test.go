package sqlrun_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/rowstep/rowstep/internal/dev/testserver"
	"github.com/rowstep/rowstep/internal/dev/testserver/testdb"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/workflow"
)

const (
	plainTable  = "CREATE TABLE t (id {serial}, n integer); CREATE TABLE undone (id integer)"
	plainInsert = `
columns: [{name: n, type: integer}]
workflow:
  - sql: INSERT INTO t (n) VALUES (:n) RETURNING id
    undo: INSERT INTO undone VALUES (:id)
`
	counted = "SELECT count(*), count(DISTINCT n) FROM t"
)

func wantWait(t *testing.T, it *plan.Item, err error) {
	t.Helper()
	if halt, ok := errors.AsType[*plan.Halt](err); !ok || halt.Kind != plan.Unavailable {
		t.Fatalf("got %v, want the import to wait", err)
	}
	for _, o := range it.Outcomes {
		if o.State != outcome.None {
			t.Fatalf("an outcome, %s, survived the halt", o.State)
		}
	}
}

// persist delivers an item as the engine would, until the database lets it through.
func persist(it *plan.Item) error {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		err := deliver(it)
		if halt, ok := errors.AsType[*plan.Halt](err); !ok || halt.Kind != plan.Unavailable || time.Now().After(deadline) {
			return err
		}
	}
}

// succeed may be called from any goroutine.
func succeed(t *testing.T, it *plan.Item) {
	err := persist(it)
	for _, o := range it.Outcomes {
		if err != nil || o.State != outcome.Succeeded {
			t.Errorf("a record is %s %q: %v", o.State, o.Message, err)
			return
		}
	}
}

func TestRedeliveryCutDifferently(t *testing.T) {
	onAll(t, func(t *testing.T, d *database) {
		d.exec(plainTable)
		imp := d.load(plainInsert)
		first, again := item(t, imp, 1000, 1100), item(t, imp, 900, 2100)
		must(t, deliver(first))
		must(t, deliver(again))
		d.want(counted, "1200 1200")
		for i, o := range first.Outcomes {
			replayed := again.Outcomes[100+i]
			if replayed.State != outcome.Succeeded || replayed.RecordID != o.RecordID || replayed.Outputs[0] != o.Outputs[0] {
				t.Fatalf("first %+v, then %+v", o, replayed)
			}
		}
		// The tracker never heard of any output, and record 899 never ran.
		for _, span := range [][2]int{{1020, 1030}, {899, 2100}} {
			undo := item(t, imp, span[0], span[1])
			undo.Undo, undo.Pass = true, 2
			must(t, deliver(undo))
			if skipped := undo.Outcomes[0].State == outcome.Skipped; skipped != (span[0] == 899) {
				t.Errorf("record %d is %s", span[0], undo.Outcomes[0].State)
			}
		}
		d.want("SELECT count(*), count(DISTINCT id) FROM undone JOIN t USING (id)", "1200 1200")

		late := item(t, imp, 1000, 1100)
		wantWait(t, late, deliver(late))
		d.want(counted, "1200 1200")
	})
}

func TestWorkersRaceForTheSameRecords(t *testing.T) {
	for _, unique := range []string{"", "; CREATE UNIQUE INDEX one ON t (n)"} {
		t.Run(fmt.Sprint("unique=", unique != ""), func(t *testing.T) {
			onAll(t, func(t *testing.T, d *database) {
				d.exec(plainTable + unique)
				var workers sync.WaitGroup
				for w := range 4 {
					imp, size := d.load(plainInsert), 150+70*w
					workers.Go(func() {
						for from := 0; from < 1200; from += size {
							succeed(t, item(t, imp, from, min(from+size, 1200)))
						}
					})
				}
				workers.Wait()
				d.want(counted, "1200 1200")
			})
		})
	}
}

func TestLostLeaseCommitsNothing(t *testing.T) {
	onAll(t, func(t *testing.T, d *database) {
		d.exec(plainTable)
		it := item(t, d.load(plainInsert), 0, 10)
		it.Held = func(context.Context) error { return errors.New("the lease is lost") }
		wantWait(t, it, deliver(it))
		d.want(counted, "0 0")
	})
}

func TestKeyResumesInANewStore(t *testing.T) {
	onAll(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE t (n integer)")
		imp := d.load(`
setup: DELETE FROM t
columns: [{name: n, type: integer}]
workflow:
  - {name: first, sql: "INSERT INTO t VALUES (:n)", undo: "DELETE FROM t WHERE n = :n"}
  - {name: second, sql: "INSERT INTO later VALUES (:n)", undo: "DELETE FROM later WHERE n = :n"}
`)
		key := workflow.SubmitOptions{Key: "march"}
		if r := d.run(imp, numbered(50), key); r.State != workflow.Paused {
			t.Fatalf("the import is %s", r.State)
		}
		d.exec("CREATE TABLE later (n integer); INSERT INTO t VALUES (-1)")
		r := d.run(imp, numbered(50), key)
		d.want(counted, "51 51")
		d.want("SELECT count(*) FROM later", "50")

		r.Revert()
		d.want(counted, "1 1")
		d.run(imp, numbered(50), key)
		d.want(counted, "50 50")
	})
}

func TestLedgerIsPurgedAndPruned(t *testing.T) {
	onAll(t, func(t *testing.T, d *database) {
		const imports = "SELECT import_key FROM rowstep_ledger_v1 " +
			"UNION SELECT import_key FROM rowstep_ledger_v1_entries ORDER BY 1"
		must(t, d.steps().Prune(t.Context(), time.Hour))
		d.exec(plainTable + ";" + d.steps().LedgerDDL())
		write := func(identity string) *plan.Item {
			it := item(t, d.load(plainInsert), 0, 3)
			it.Import.Identity = identity
			must(t, deliver(it))
			return it
		}
		age := func(identity string, by time.Duration) {
			d.exec(fmt.Sprintf("UPDATE rowstep_ledger_v1 SET written_at = '%s' WHERE import_key = '%s'",
				time.Now().Add(-by).UTC().Format(time.RFC3339), identity))
		}
		it, _, _ := write("a"), write("b"), write("c")
		must(t, it.Step.Purge(t.Context(), it.Import))
		d.want(imports, "b; c")

		age("b", 2*time.Hour)
		must(t, d.steps().Prune(t.Context(), time.Hour))
		d.want(imports, "c")

		age("c", 100*24*time.Hour)
		write("d")
		d.want(imports, "d")
	})
}

func TestLedgerIsMadeAgain(t *testing.T) {
	onAll(t, func(t *testing.T, d *database) {
		d.exec(plainTable)
		imp := d.load(plainInsert)
		must(t, deliver(item(t, imp, 0, 3)))
		d.exec("DROP TABLE rowstep_ledger_v1; DROP TABLE rowstep_ledger_v1_entries")
		must(t, deliver(item(t, imp, 3, 6)))
		d.want(counted, "6 6")
	})
}

func TestOutageMakesTheImportWait(t *testing.T) {
	t.Parallel()
	server := testserver.Postgres(t)
	d := openPostgres(t, server.URL())
	d.exec(plainTable)
	imp := d.load(plainInsert)
	it := item(t, imp, 0, 10)
	it.Held = func(context.Context) error {
		server.Kill()
		return nil
	}
	wantWait(t, it, deliver(it))
	it = item(t, imp, 0, 10)
	wantWait(t, it, deliver(it))
	must(t, server.Start())
	must(t, persist(it))
	openPostgres(t, d.url).want(counted, "10 10")
}

func TestLocksAreWaitedFor(t *testing.T) {
	onAll(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE t (n integer); INSERT INTO t VALUES (0)")
		tx, err := d.pool.Begin()
		must(t, err)
		_, err = tx.Exec("UPDATE t SET n = 10")
		must(t, err)
		time.AfterFunc(300*time.Millisecond, func() { _ = tx.Commit() }) // the sum below tells if it failed
		r := d.run(d.load("columns: [n]\nworkflow: [{sql: UPDATE t SET n = n + 1}]"), numbered(3))
		d.want("SELECT n FROM t", "13")
		if r.Retries > 0 {
			t.Errorf("%d attempts were spent", r.Retries)
		}
	})
}

func TestDeadlockIsRetried(t *testing.T) {
	t.Parallel()
	d := postgres(t)
	d.exec("CREATE TABLE t (k integer PRIMARY KEY, hits integer); INSERT INTO t VALUES (0, 0), (1, 0)")
	imp := d.load(`
columns: [{name: n, type: integer}]
workflow:
  - sql: UPDATE t SET hits = hits + 1 WHERE k = :n; SELECT pg_sleep(0.3); UPDATE t SET hits = hits + 1 WHERE k <> :n
`)
	var workers sync.WaitGroup
	for n := range 2 {
		workers.Go(func() {
			succeed(t, item(t, imp, n, n+1))
		})
	}
	workers.Wait()
	d.want("SELECT hits FROM t", "2; 2")
}

func TestImportsAtOnceShareKeys(t *testing.T) {
	onAll(t, func(t *testing.T, d *database) {
		d.exec(`CREATE TABLE t (n integer PRIMARY KEY); CREATE TABLE orphans (n integer, place integer);
			CREATE TABLE children (n integer, place integer, FOREIGN KEY (n) REFERENCES t (n))`)
		const children = ", parent: n, each: rows, columns: {place: index}}"
		for n, step := range []string{
			"upsert: {table: t, key: n}", "sync: {table: orphans" + children, "sync: {table: children" + children,
		} {
			var imports sync.WaitGroup
			for i := range 4 {
				it := item(t, d.load("key: n\ncolumns: [{name: n, type: integer}]\nworkflow:\n  - "+step), 0, 500)
				it.Import.Identity = fmt.Sprint(i, n)
				imports.Go(func() { succeed(t, it) })
			}
			imports.Wait()
		}
		for _, table := range []string{"t", "orphans", "children"} {
			d.want("SELECT count(*) FROM "+table, "500")
		}
	})
}

func TestSyncsOfOtherParentsDoNotWait(t *testing.T) {
	on(t, func(t *testing.T, d *database) {
		d.exec(`CREATE TABLE t (n integer PRIMARY KEY); INSERT INTO t VALUES (0), (1), (2), (3);
			CREATE TABLE children (n integer, place integer, PRIMARY KEY (n, place), FOREIGN KEY (n) REFERENCES t (n))`)
		imp := d.load("key: n\ncolumns: [{name: n, type: integer}]\n" +
			"workflow: [{sync: {table: children, parent: n, each: rows, columns: {place: index}}}]")
		first, second := item(t, imp, 0, 2), item(t, imp, 2, 4)
		second.Import.Identity = "another"
		first.Held = func(context.Context) error { return deliver(second) } // just before the first commits
		succeed(t, first)
		d.want("SELECT count(*) FROM children", "4")
	}, testdb.Postgres, testdb.MySQL)
}
