package dialect_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rowstep/rowstep/internal/dev/testserver/testdb"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

func TestSQLiteConflictClausesFail(t *testing.T) {
	r := on(t, testdb.SQLite, `CREATE TABLE t (sku TEXT, code TEXT UNIQUE ON CONFLICT REPLACE,
		n NOT NULL ON CONFLICT IGNORE);
		INSERT INTO t VALUES ('A', 'a', 1), ('B', 'b', 1)`)
	table := r.begin("t")
	r.insert(table, "sku code n", "C|a|1")
	r.breaks(dialect.Unique)
	r.update(table, "sku", "B", "code", "a")
	r.breaks(dialect.Unique)
	r.insert(table, "sku code n", "C|c|NULL")
	r.breaks(dialect.NotNull)
	r.tx.Send(ctx, r.stmt("INSERT INTO t VALUES ('C', :code, 1)"), []dialect.Value{dialect.String("a")}, 1, dialect.Sink{})
	r.breaks(dialect.Unique)
	r.commit()
	r.want("SELECT sku FROM t", "A", "B")
}

func TestSQLiteRollbackLosesOneItemOfADryRun(t *testing.T) {
	r := on(t, testdb.SQLite, `PRAGMA journal_mode = wal; CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (0);
		CREATE TRIGGER r BEFORE INSERT ON t WHEN NEW.n = 13 BEGIN SELECT RAISE(ROLLBACK, 'unlucky'); END`)
	tx := r.beginWith(dialect.Options{DryRun: true})
	r.must(tx.Nest(ctx, 0))
	r.insert(r.table("t"), "n", "1")
	r.must(tx.Unnest(ctx, true))
	r.must(tx.Nest(ctx, 0))
	tx.Mark(ctx)
	r.insert(r.table("t"), "n", "2", "13")
	if e := dialect.Classify(tx.Flush(ctx)); e.Class != dialect.Violated || e.Row != 1 ||
		e.Violation.Message != "unlucky" {
		t.Errorf("%+v", e)
	}
	if err := tx.Rewind(ctx); !errors.Is(err, dialect.ErrLost) {
		t.Error(err)
	}
	r.must(tx.Unnest(ctx, false))
	r.equal(r.query("SELECT n FROM t"), "0 1")
	r.want("SELECT n FROM t", "0")
}

func TestSQLiteNullsAndCollationsInKeys(t *testing.T) {
	r := on(t, testdb.SQLite, `CREATE TABLE t (a TEXT, b TEXT, PRIMARY KEY (a, b)); INSERT INTO t VALUES ('Red', NULL);
		CREATE UNIQUE INDEX loose ON t (a COLLATE NOCASE)`)
	table := r.begin("t")
	key := table.Key(columns(table, "a"))
	ids, err := r.tx.Identify(ctx, table, key, r.rows(key.Columns, "red", "Red"))
	r.must(err)
	r.equal(ids[0], ids[1])
	found := r.tx.Find(ctx, dialect.Search{Table: table, Key: key, Columns: table.Locator.Columns},
		r.rows(key.Columns, "red", "x"))
	r.flush()
	r.tx.Delete(ctx, dialect.Write{Table: table, Key: table.Locator}, found.Rows[0])
	r.commit()
	r.want("SELECT * FROM t")
}

func TestSQLiteTimesKeepTheirSpelling(t *testing.T) {
	stored := []string{
		"'2026-03-25 18:00:00'", "'2026-03-25T18:00:00.000Z'", "'2026-03-25 18:00:00+00:00'", "'2026-03-25 18:00'",
		"'2026-03-25 18:00:00 +0000 UTC'", "1774461600", "1774461600000", "2461125.25",
	}
	schema := "CREATE TABLE t (fresh DATETIME DEFAULT CURRENT_TIMESTAMP"
	for i := range stored {
		schema += fmt.Sprintf(", c%d DATETIME", i)
	}
	r := on(t, testdb.SQLite, schema+"); INSERT INTO t VALUES (NULL, "+strings.Join(stored, ", ")+")")
	table, given := r.begin("t"), sheet(record.Datetime, "2026-03-25T19:00:00+01:00")
	r.equal(r.fit(table.Columns[0], given).Plain().Text, "2026-03-25 18:00:00")
	rows, err := r.tx.Query(ctx, r.stmt("SELECT * FROM t"))
	r.must(err)
	for i, literal := range stored {
		want := strings.Trim(literal, "'")
		r.equal(r.fit(table.Columns[i+1], given).Plain().Text, want)
		r.equal(rows[0][i+1].Text, want)
		exported, _ := rows[0][i+1].As(record.Datetime, "")
		r.equal(exported, "2026-03-25T18:00:00Z")
	}
}

func TestSQLiteFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "my 100% shop.db")
	r := newRig(t, &testdb.DB{Kind: testdb.SQLite, URL: "sqlite:" + path + "?_pragma=journal_mode(wal)"})
	if _, err := r.db.Begin(ctx, dialect.Options{}); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("a missing file gives %v", err)
	}
	r.beginWith(dialect.Options{DryRun: true, Create: true}).Rollback()
	r.equal(r.db.MissingFile(), path)

	r.beginWith(dialect.Options{Create: true})
	r.query("CREATE TABLE t (n)")
	r.commit()
	reader := r.through("_pragma=journal_mode(wal)", "mode=ro")
	err := reader.db.Transact(ctx, dialect.Options{},
		func(tx *dialect.Tx) error { return tx.Exec(ctx, r.stmt("DELETE FROM t")) })
	if dialect.Classify(err).Class != dialect.Misconfigured || !strings.Contains(err.Error(), "readonly") {
		t.Errorf("mode=ro gives %v", err)
	}
	r.must(r.db.Close()) // while the reader has the file open
	data, err := os.ReadFile(path)
	r.must(err)
	if !strings.Contains(string(data), "CREATE TABLE t") {
		t.Error("the table is only in the log")
	}
}
