package mysql

import (
	"context"
	"database/sql"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

const (
	blockedInMariaDB = `SELECT count(*) FROM information_schema.innodb_lock_waits
		JOIN information_schema.innodb_trx ON trx_id = blocking_trx_id WHERE trx_mysql_thread_id = `
	blockedInMySQL = `SELECT count(*) FROM performance_schema.data_lock_waits
		JOIN performance_schema.threads ON thread_id = blocking_thread_id WHERE processlist_id = `
	// Any user may ask whether some session waits for a row, though not for whose.
	blockedAnywhere = "SHOW GLOBAL STATUS LIKE 'Innodb_row_lock_current_waits'"
)

func (s *session) beginWatch(ctx context.Context) error {
	var rows [][]dialect.Value
	s.query(&rows, "SELECT CONNECTION_ID()")
	if err := s.Flush(ctx); err != nil {
		return err
	}
	id, query, pool := rows[0][0].Text, blockedInMySQL, s.db.pool
	if s.server.mariaDB {
		query = blockedInMariaDB
	}
	s.watch = dialect.StartWatch(
		func(ctx context.Context) bool { return blocks(ctx, pool, query+id) },
		func(ctx context.Context) { _, _ = pool.ExecContext(ctx, "KILL "+id) }, // it fails if the session is gone
	)
	return nil
}

func blocks(ctx context.Context, pool *sql.DB, query string) bool {
	var name string
	var waiting int
	if err := pool.QueryRowContext(ctx, query).Scan(&waiting); err == nil {
		return waiting > 0
	}
	return pool.QueryRowContext(ctx, blockedAnywhere).Scan(&name, &waiting) == nil && waiting > 0
}
