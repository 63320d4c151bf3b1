package postgres

import (
	"context"
	"database/sql"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// A connection is borrowed from a pool of one kind or the other.
type connection interface {
	// use calls fn while nothing else uses the connection. It is safe for concurrent use.
	use(fn func(*pgconn.PgConn) error) error
	// lend begins a transaction that the user's code can be given, and end commits it or rolls it back.
	lend(ctx context.Context, readOnly bool) error
	end(ctx context.Context, commit bool) error
	release()
}

type sqlConnection struct {
	conn *sql.Conn
	tx   *sql.Tx
}

func (c *sqlConnection) use(fn func(*pgconn.PgConn) error) error {
	return c.conn.Raw(func(driverConn any) error {
		conn, ok := driverConn.(*stdlib.Conn)
		if !ok {
			return dialect.Misconfiguredf(
				"the pool's connections are %T; open it with github.com/jackc/pgx/v5/stdlib, unwrapped", driverConn)
		}
		return fn(conn.Conn().PgConn())
	})
}

func (c *sqlConnection) lend(ctx context.Context, readOnly bool) (err error) {
	if err := c.use(func(*pgconn.PgConn) error { return nil }); err != nil {
		return err
	}
	c.tx, err = c.conn.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted, ReadOnly: readOnly})
	return err
}

func (c *sqlConnection) end(_ context.Context, commit bool) error {
	if commit {
		return c.tx.Commit()
	}
	return c.tx.Rollback()
}

func (c *sqlConnection) release() { c.conn.Close() }
