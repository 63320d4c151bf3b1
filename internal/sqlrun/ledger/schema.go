// Package ledger notes, in the target database and in the same transaction as a
// step's writes, which records the step has been applied to. It is kept by fixed
// pages of records, so it answers however a second run cuts them into items.
package ledger

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/sqltext"
)

var tables = []struct{ name, columns string }{
	{"rowstep_ledger_v1", `
  import_key {name} NOT NULL,
  step       {name} NOT NULL,
  page       integer NOT NULL,
  import_id  {name} NOT NULL,
  pass       integer NOT NULL,
  parts      integer NOT NULL,
  states     {bytes} NOT NULL,
  written_at {time} NOT NULL,
  PRIMARY KEY (import_key, step, page)
`},
	{"rowstep_ledger_v1_entries", `
  import_key {name} NOT NULL,
  step       {name} NOT NULL,
  page       integer NOT NULL,
  part       integer NOT NULL,
  entries    {bytes} NOT NULL,
  PRIMARY KEY (import_key, step, page, part)
`},
}

// ErrCannotCreate is wrapped by the error of [Create] if the database refused.
var ErrCannotCreate = errors.New("the ledger's tables are missing, and could not be created")

// statements returns those that create the ledger.
func statements(traits *dialect.Traits) (all []string) {
	types := strings.NewReplacer("{name}", traits.NameType, "{bytes}", traits.BytesType, "{time}", traits.TimeType)
	for _, table := range tables {
		all = append(all, "CREATE TABLE IF NOT EXISTS "+table.name+" ("+types.Replace(table.columns)+")"+traits.TableOptions)
	}
	return all
}

// DDL returns the statements that create the ledger.
func DDL(traits *dialect.Traits) string { return strings.Join(statements(traits), ";\n") + ";\n" }

// Exists reports whether the ledger's tables are there.
func Exists(ctx context.Context, tx *dialect.Tx) (bool, error) {
	var rows [][]dialect.Value
	for _, table := range tables {
		tx.Send(ctx, tx.Traits().TableExists, []dialect.Value{dialect.String(table.name)}, dialect.NoOwner,
			dialect.Collect(&rows))
	}
	err := tx.Flush(ctx)
	return len(rows) == len(tables), err
}

// Create makes the tables if they are missing, in a transaction with [dialect.Options.Schema].
// It looks first, since even CREATE TABLE IF NOT EXISTS needs the right to create.
func Create(ctx context.Context, tx *dialect.Tx) error {
	if exists, err := Exists(ctx, tx); exists || err != nil {
		return err
	}
	for _, sql := range statements(tx.Traits()) {
		tx.Send(ctx, plainStmt(sql), nil, dialect.NoOwner, dialect.Sink{})
	}
	if keep := tx.Traits().KeepUncompressed; keep != nil {
		tx.Send(ctx, plainStmt(keep(tables[1].name, "entries")), nil, dialect.NoOwner, dialect.Sink{})
	}
	return adviseOnCreating(tx.Flush(ctx))
}

// TryCreate is [Create] for a dry run. Where that would commit, it only asks whether it may.
func TryCreate(ctx context.Context, tx *dialect.Tx) error {
	err := Create(ctx, tx)
	if errors.Is(err, dialect.ErrWouldCommit) {
		return adviseOnCreating(tx.Prepare(ctx, plainStmt(statements(tx.Traits())[0])))
	}
	return err
}

func plainStmt(sql string) *dialect.Stmt { return &dialect.Stmt{Statement: sqltext.MustParse(sql)} }

func adviseOnCreating(err error) error {
	if err != nil && dialect.Classify(err).Class == dialect.Misconfigured {
		return fmt.Errorf("%w: %w; `rowstep ledger-ddl IMPORTER` prints the SQL for an administrator to run, "+
			"and so does LedgerDDL in Go", ErrCannotCreate, err)
	}
	return err
}

// timestamp has a fixed width, so that a database without a type for times can compare it as text.
func timestamp(t time.Time) dialect.Value {
	return dialect.String(t.UTC().Format("2006-01-02T15:04:05.000000Z"))
}
