package subject

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	_ "github.com/jackc/pgx/v5/stdlib" // the driver "pgx"
	_ "modernc.org/sqlite"             // the driver "sqlite"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/importer/sqlstep"
)

// No constraint stops a second write of the same row: only the ledger does.
const schema = `
CREATE TABLE writes (
  id %s PRIMARY KEY, step integer NOT NULL, sheet_row integer NOT NULL, fate text, fate_at integer,
  CHECK (NOT (fate = 'reject' AND fate_at = step)));
CREATE TABLE undone (write_id integer NOT NULL)`

var declared = sqlstep.SQL{
	Run: fmt.Sprintf(`INSERT INTO writes (step, sheet_row, fate, fate_at) VALUES (%d, :row, :fate, :at) RETURNING id AS %s`,
		DeclaredStep, TokenOutput(DeclaredStep)),
	Undo: fmt.Sprintf(`INSERT INTO undone VALUES (:%s)`, TokenOutput(DeclaredStep)),
}

func isPostgres(database string) bool { return strings.HasPrefix(database, "postgres://") }

// Open returns the database, or nil if the schedule has none.
func (c Config) Open() (*sql.DB, error) {
	switch {
	case c.Database == "":
		return nil, nil
	case isPostgres(c.Database):
		return sql.Open("pgx", c.Database)
	}
	return sql.Open("sqlite", c.Database+"?_pragma=busy_timeout(5000)&_pragma=journal_mode(wal)")
}

// CreateTables empties the database and makes the importer's tables.
func (c Config) CreateTables(ctx context.Context, db *sql.DB) error {
	statements := fmt.Sprintf(schema, "integer")
	if isPostgres(c.Database) {
		statements = "DROP SCHEMA public CASCADE; CREATE SCHEMA public;" + fmt.Sprintf(schema, "serial")
	}
	_, err := db.ExecContext(ctx, statements)
	return err
}

func dialect(database string, db *sql.DB) *sqlstep.DB {
	if isPostgres(database) {
		return sqlstep.Postgres(db)
	}
	return sqlstep.SQLite(db)
}

func (s *subject) insert(ctx context.Context, tx *sql.Tx, row *importer.Row[Row]) error {
	return s.call(row, func() (id string, err error) {
		const insert = `INSERT INTO writes (step, sheet_row) VALUES ($1, $2) RETURNING id`
		err = tx.QueryRowContext(ctx, insert, slices.Index(Steps, row.Step()), row.Number()).Scan(&id)
		return id, err
	})
}

func undo(ctx context.Context, tx *sql.Tx, row *importer.Row[Row]) error {
	pause()
	_, err := tx.ExecContext(ctx, `INSERT INTO undone VALUES ($1)`, row.Output(TokenOutput(slices.Index(Steps, row.Step()))))
	return err
}

// Write is a row of the table writes.
type Write struct {
	ID        string
	Step, Row int
	Undone    int // how many times
}

// ReadWrites returns the committed writes in the order in which they were made.
func ReadWrites(ctx context.Context, db *sql.DB) ([]Write, error) {
	rows, err := db.QueryContext(ctx,
		`SELECT id, step, sheet_row, (SELECT count(*) FROM undone WHERE write_id = id) FROM writes ORDER BY id`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var writes []Write
	for rows.Next() {
		var w Write
		if err := rows.Scan(&w.ID, &w.Step, &w.Row, &w.Undone); err != nil {
			return nil, err
		}
		writes = append(writes, w)
	}
	return writes, rows.Err()
}
