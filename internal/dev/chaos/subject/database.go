package subject

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	_ "github.com/go-sql-driver/mysql" // the driver "mysql"
	_ "github.com/jackc/pgx/v5/stdlib" // the driver "pgx"
	_ "modernc.org/sqlite"             // the driver "sqlite"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/importer/sqlstep"
)

// Schema makes the importer's tables; {id} stands for a generated primary key. No
// constraint stops a second write of the same row: only the ledger does.
const Schema = `
CREATE TABLE writes (
  id {id}, step integer NOT NULL, sheet_row integer NOT NULL, fate text, fate_at integer,
  CHECK (NOT (fate = 'reject' AND fate_at = step)));
CREATE TABLE undone (write_id integer NOT NULL)`

var declared = sqlstep.SQL{
	Run: fmt.Sprintf(`INSERT INTO writes (step, sheet_row, fate, fate_at) VALUES (%d, :row, :fate, :at)
		RETURNING id AS %s`, DeclaredStep, TokenOutput(DeclaredStep)),
	Undo: fmt.Sprintf(`INSERT INTO undone VALUES (:%s)`, TokenOutput(DeclaredStep)),
}

var byDriver = map[string]func(*sql.DB) *sqlstep.DB{
	"pgx":    sqlstep.Postgres,
	"sqlite": sqlstep.SQLite,
	"mysql":  sqlstep.MySQL,
}

// insert and undo spell their numbers out, since the drivers mark parameters differently.
func (s *subject) insert(ctx context.Context, tx *sql.Tx, row *importer.Row[Row]) error {
	return s.call(row, func() (id string, err error) {
		const insert = `INSERT INTO writes (step, sheet_row) VALUES (%d, %d) RETURNING id`
		err = tx.QueryRowContext(ctx, fmt.Sprintf(insert, slices.Index(Steps, row.Step()), row.Number())).Scan(&id)
		return id, err
	})
}

func undo(ctx context.Context, tx *sql.Tx, row *importer.Row[Row]) error {
	pause()
	id := row.Output(TokenOutput(slices.Index(Steps, row.Step())))
	_, err := tx.ExecContext(ctx, `INSERT INTO undone VALUES (`+id+`)`)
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
