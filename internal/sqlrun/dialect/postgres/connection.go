package postgres

import (
	"context"
	"database/sql"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// A connection is borrowed from the pool.
type connection struct{ *sql.Conn }

func (db *database) connect(ctx context.Context) (connection, error) {
	if db.pool == nil {
		return connection{}, dialect.Misconfiguredf("the pool is nil")
	}
	conn, err := db.pool.Conn(ctx)
	if err != nil {
		return connection{}, err
	}
	c := connection{conn}
	if err := c.use(func(*pgx.Conn) error { return nil }); err != nil {
		conn.Close()
		return connection{}, err
	}
	return c, nil
}

// use calls fn while nothing else uses the connection. It is safe for concurrent use.
func (c connection) use(fn func(*pgx.Conn) error) error {
	return dialect.Raw(c.Conn, func(driverConn any) error {
		conn, ok := driverConn.(*stdlib.Conn)
		if !ok {
			return dialect.Misconfiguredf(
				"the pool's connections are %T; open it with github.com/jackc/pgx/v5/stdlib, unwrapped", driverConn)
		}
		return fn(conn.Conn())
	})
}
