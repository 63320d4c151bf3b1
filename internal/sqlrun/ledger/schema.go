// Package ledger notes, in the target database and in the same transaction as a
// step's writes, which records the step has been applied to. It is kept by fixed
// pages of records, so it answers however a second run cuts them into items.
package ledger

import (
	"context"
	"strings"
	"time"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/sqltext"
)

const (
	pagesTable   = "rowstep_ledger_v1"
	entriesTable = "rowstep_ledger_v1_entries"

	ddl = `CREATE TABLE IF NOT EXISTS rowstep_ledger_v1 (
  import_key text NOT NULL,
  step       text NOT NULL,
  page       integer NOT NULL,
  import_id  text NOT NULL,
  pass       integer NOT NULL,
  parts      integer NOT NULL,
  states     bytea NOT NULL,
  written_at timestamptz NOT NULL,
  PRIMARY KEY (import_key, step, page)
);
CREATE TABLE IF NOT EXISTS rowstep_ledger_v1_entries (
  import_key text NOT NULL,
  step       text NOT NULL,
  page       integer NOT NULL,
  part       integer NOT NULL,
  entries    bytea NOT NULL,
  PRIMARY KEY (import_key, step, page, part)
);
`
)

// DDL returns the statements that create the ledger.
func DDL(kind dialect.Dialect) string {
	if kind == dialect.SQLite {
		return strings.NewReplacer("bytea", "blob", "timestamptz", "text").Replace(ddl)
	}
	return ddl
}

// A statement has its form in each dialect.
type statement [2]*dialect.Stmt

func prepare(sql string) statement {
	parsed, err := sqltext.Parse(sql)
	if err != nil {
		panic(err)
	}
	var st statement
	for _, kind := range []dialect.Dialect{dialect.Postgres, dialect.SQLite} {
		st[kind] = &dialect.Stmt{SQL: parsed[0].Render(kind.Placeholder)}
	}
	return st
}

var countTables = statement{
	dialect.Postgres: {SQL: "SELECT 1 WHERE to_regclass($1) IS NOT NULL AND to_regclass($2) IS NOT NULL"},
	dialect.SQLite:   {SQL: "SELECT count(*) FROM sqlite_master WHERE name IN (?, ?) HAVING count(*) = 2"},
}

// Exists reports whether the ledger's tables are there.
func Exists(ctx context.Context, tx *dialect.Tx) (bool, error) {
	rows, err := tx.Query(ctx, countTables[tx.Dialect], dialect.String(pagesTable), dialect.String(entriesTable))
	return len(rows) > 0, err
}

// Create makes the tables if they are missing. It looks first, since even
// CREATE TABLE IF NOT EXISTS needs the right to create.
func Create(ctx context.Context, tx *dialect.Tx) error {
	if exists, err := Exists(ctx, tx); exists || err != nil {
		return err
	}
	for sql := range strings.SplitSeq(strings.TrimSuffix(DDL(tx.Dialect), ";\n"), ";\n") {
		tx.Send(ctx, &dialect.Stmt{SQL: sql}, nil, dialect.NoOwner, nil)
	}
	return tx.Flush(ctx)
}

var (
	selectWriters = prepare(`SELECT DISTINCT import_id FROM rowstep_ledger_v1 WHERE import_key = :key`)
	selectOld     = prepare(`SELECT import_key FROM rowstep_ledger_v1 GROUP BY import_key HAVING max(written_at) < :time`)
	deletePages   = prepare(`DELETE FROM rowstep_ledger_v1 WHERE import_key = :key`)
	deleteEntries = prepare(`DELETE FROM rowstep_ledger_v1_entries WHERE import_key = :key`)
)

// Purge removes an import's entries, unless a later import of the same
// identity has taken them over.
func Purge(ctx context.Context, tx *dialect.Tx, identity, importID string) error {
	key := dialect.String(identity)
	writers, err := tx.Query(ctx, selectWriters[tx.Dialect], key)
	if err != nil {
		return err
	}
	for _, writer := range writers {
		if writer[0].Text > importID { // IDs sort by time
			return nil
		}
	}
	return remove(ctx, tx, key)
}

// Prune removes the entries of imports that last wrote before the time.
func Prune(ctx context.Context, tx *dialect.Tx, before time.Time) error {
	old, err := tx.Query(ctx, selectOld[tx.Dialect], timestamp(before))
	for i := 0; i < len(old) && err == nil; i++ {
		err = remove(ctx, tx, old[i][0])
	}
	return err
}

func remove(ctx context.Context, tx *dialect.Tx, key dialect.Value) error {
	tx.Send(ctx, deletePages[tx.Dialect], []dialect.Value{key}, dialect.NoOwner, nil)
	return tx.Exec(ctx, deleteEntries[tx.Dialect], key)
}

// timestamp has a fixed width, so that SQLite can compare it as text.
func timestamp(t time.Time) dialect.Value {
	return dialect.String(t.UTC().Format("2006-01-02T15:04:05.000000Z"))
}
