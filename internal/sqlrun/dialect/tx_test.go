package dialect_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/rowstep/rowstep/internal/dev/testserver/testdb"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/ledger"
)

func TestStatementsReportTheirRows(t *testing.T) {
	each(t, shop, func(r *rig) {
		r.begin("brands")
		var counts []int
		sink := dialect.Sink{Done: func(_ []string, count int) error {
			counts = append(counts, count)
			return nil
		}}
		passOver := "INSERT INTO brands (name) VALUES (:n) ON CONFLICT DO NOTHING"
		if r.app.Kind == testdb.MySQL {
			passOver = "INSERT INTO brands (name) VALUES (:n) ON DUPLICATE KEY UPDATE name = name"
		}
		for _, sql := range []string{passOver, "UPDATE brands SET name = name WHERE name = :n",
			"SELECT id FROM brands WHERE name = :n"} {
			st := r.stmt(sql)
			r.tx.Send(ctx, st, []dialect.Value{dialect.String("Acme")}, 1, sink)
			r.tx.Send(ctx, st, []dialect.Value{dialect.String("it's ? \\" + sql[:6])}, 2, sink)
		}
		r.flush()
		r.equal(fmt.Sprint(counts), "[0 1 1 0 1 0]")

		add := r.stmt("INSERT INTO brands (name) VALUES (:n)")
		for owner, name := range []string{"B", "C", "B", "D"} {
			r.tx.Send(ctx, add, []dialect.Value{dialect.String(name)}, owner+1, dialect.Sink{})
		}
		r.equal(fmt.Sprint(r.fails(dialect.Violated).Owner), "3")
		r.tx.Send(ctx, add, []dialect.Value{dialect.String("E")}, 5, dialect.Sink{Done: func([]string, int) error {
			return errors.New("no")
		}})
		r.equal(fmt.Sprint(r.fails(dialect.Refused).Owner), "5")
		r.tx.Send(ctx, r.stmt("INSERT INTO nothing VALUES (:n)"), []dialect.Value{{}}, 1, dialect.Sink{})
		r.fails(dialect.Misconfigured)
		r.must(r.tx.Exec(ctx, add, dialect.String("F")))
		r.must(r.tx.Prepare(ctx, add))
		if r.tx.Prepare(ctx, r.stmt("SELECT nothing FROM brands WHERE id = :n")) == nil {
			r.Error("a missing column passes")
		}
		r.commit()
		r.want("SELECT name FROM brands ORDER BY name", "Acme", "F")
	})
}

func TestDecimalsCalculateAsNumbers(t *testing.T) {
	each(t, "CREATE TABLE t (code {text}); INSERT INTO t VALUES ('9.5')", func(r *rig) {
		r.begin("t")
		least := "LEAST"
		if r.app.Kind == testdb.SQLite {
			least = "min"
		}
		small, large := sheet(record.Decimal, "9.5"), sheet(record.Decimal, "100.5")
		r.equal(r.query("SELECT "+least+"(:a, 100), "+least+"(:a, :b)", small, small, large), "9.5|9.5")
		r.equal(r.query("SELECT code FROM t WHERE code = :a", small), "9.5")
	})
}

func TestSelectStreamsRowsUnderACondition(t *testing.T) {
	each(t, shop+"; INSERT INTO brands (name) VALUES ('B'), ('C')", func(r *rig) {
		brands := r.begin("brands")
		st, err := r.tx.Select(brands, columns(brands, "name"), "id > :low AND name <> 'C' -- a remark")
		r.must(err)
		rows, err := r.tx.Query(ctx, st, dialect.Int(1))
		r.must(err)
		r.equal(spell(rows), "B")
	})
}

func TestTurnsQueue(t *testing.T) {
	each(t, shop, func(r *rig) {
		first := r.beginWith(dialect.Options{})
		first.TakeTurn(ctx, "brands")
		r.insert(r.table("brands"), "name", "B")
		r.flush()
		count, seen := r.stmt("SELECT count(*) FROM brands"), make(chan string)
		go func() {
			var rows [][]dialect.Value
			err := r.db.Transact(ctx, dialect.Options{Turns: []string{"brands"}}, func(tx *dialect.Tx) (err error) {
				rows, err = tx.Query(ctx, count)
				return err
			})
			seen <- fmt.Sprint(spell(rows), " ", err)
		}()
		time.Sleep(100 * time.Millisecond) // the test only proves less if the other has not begun
		r.commit()
		r.equal(<-seen, "2 <nil>")
	})
}

func TestDryRunLeavesNothing(t *testing.T) {
	each(t, shop, func(r *rig) {
		tx := r.beginWith(dialect.Options{DryRun: true})
		for _, name := range []string{"kept", "dropped"} {
			r.must(tx.Nest(ctx, time.Minute))
			r.must(tx.Exec(ctx, r.stmt("CREATE TABLE IF NOT EXISTS brands (id integer)")))
			tx.Mark(ctx)
			r.insert(r.table("brands"), "name", name)
			r.must(tx.Unnest(ctx, name == "kept"))
		}
		r.equal(r.query("SELECT name FROM brands ORDER BY id"), "Acme kept")
		err := tx.Exec(ctx, r.stmt("CREATE TABLE fresh (id integer)"))
		if refused := err != nil; refused != (r.app.Kind == testdb.MySQL) {
			r.Errorf("DDL gives %v", err)
		}
		tx.Rollback()
		r.want("SELECT name FROM brands", "Acme")
		r.app.Exec(r, "CREATE TABLE fresh (id integer)")
	})
}

func TestDryRunDoesNotHoldUpTheApplication(t *testing.T) {
	each(t, shop, func(r *rig) {
		tx := r.beginWith(dialect.Options{DryRun: true})
		r.update(r.table("brands"), "id", "1", "name", "Dry")
		r.flush()
		r.app.Exec(r, "UPDATE brands SET name = 'Live'")
		err := tx.Exec(ctx, r.stmt("SELECT 1"))
		if gaveUp := errors.Is(err, dialect.ErrBlocking); gaveUp == (r.app.Kind == testdb.SQLite) {
			r.Errorf("the dry run goes on with %v", err)
		}
		r.want("SELECT name FROM brands", "Live")
	})
}

func TestLedger(t *testing.T) {
	each(t, "", func(r *rig) {
		r.must(r.db.Transact(ctx, dialect.Options{Schema: true},
			func(tx *dialect.Tx) error { return ledger.Create(ctx, tx) }))
		apply := func(imp *plan.Import, pass int, between func()) error {
			return r.db.Transact(ctx, dialect.Options{}, func(tx *dialect.Tx) error {
				view := ledger.Open(ctx, tx, imp, "load", pass, []int{3, 2000})
				r.must(tx.Flush(ctx))
				between()
				view.Lock(ctx)
				if err := tx.Flush(ctx); err != nil {
					return err
				}
				view.Apply(2000, &outcome.Outcome{State: outcome.Succeeded, RecordID: imp.ID}, []byte{0, 255, '\''})
				view.Write(ctx)
				ledger.AddShared(ctx, tx, imp, "load", []ledger.Change{{Action: 1, Idle: []int{2}}})
				return nil
			})
		}
		imports := map[string]*plan.Import{}
		for _, name := range []string{"a", "A", "b"} {
			imports[name] = &plan.Import{Plan: &plan.Plan{Name: name}, ID: name, Identity: name}
		}
		r.must(apply(imports["a"], 2, func() {}))
		r.must(apply(imports["A"], 1, func() {}))
		if err := apply(imports["a"], 1, func() {}); !errors.Is(err, ledger.ErrOldPass) {
			r.Errorf("an old pass gives %v", err)
		}
		if !r.db.OneWriter() {
			err := apply(imports["b"], 1, func() { r.must(apply(imports["b"], 1, func() {})) })
			if !errors.Is(err, ledger.ErrOvertaken) {
				r.Errorf("a second writer gives %v", err)
			}
		}

		tx := r.beginWith(dialect.Options{})
		r.must(ledger.Prune(ctx, tx, "a", time.Now().Add(-time.Hour)))
		r.must(ledger.Prune(ctx, tx, "A", time.Now().Add(time.Hour)))
		view := ledger.Open(ctx, tx, imports["a"], "load", 2, []int{3, 2000})
		r.flush()
		entries, err := view.Entries(ctx)
		r.must(err)
		shared, err := ledger.Shared(ctx, tx, imports["a"], "load")
		r.must(err)
		pruned, err := ledger.Recorded(ctx, tx, "A")
		r.must(err)
		r.equal(fmt.Sprintf("%d %d %v %v %t", view.State(3), view.State(2000), entries[2000].Image, shared[0].Idle, pruned),
			"0 1 [0 255 39] [2] false")
	})
}

func TestALentTransactionEndsWhenItsConnectionBreaks(t *testing.T) {
	for kind, sql := range map[testdb.Kind]struct{ id, kill string }{
		testdb.Postgres: {"SELECT pg_backend_pid()", "SELECT pg_terminate_backend(%s, 10000)"},
		testdb.MySQL:    {"SELECT CONNECTION_ID()", "KILL %s"},
	} {
		t.Run(string(kind), func(t *testing.T) {
			r := on(t, kind, "CREATE TABLE t (n integer)")
			tx := r.beginWith(dialect.Options{Lend: true})
			r.app.Exec(r, fmt.Sprintf(sql.kill, r.query(sql.id)))
			for range 3 { // a driver may report it in another way once it knows
				if err := tx.Exec(ctx, r.stmt("INSERT INTO t VALUES (1)")); dialect.Classify(err).Class != dialect.Down {
					t.Fatalf("got %v", err)
				}
			}
			tx.Rollback()
			r.begin("t")
			r.equal(r.query("SELECT count(*) FROM t"), "0")
		})
	}
}
