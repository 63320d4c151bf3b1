// Package mysql is the dialect of MySQL 8 and MariaDB 10.6 and later, on
// github.com/go-sql-driver/mysql. It does not import the driver, so that only programs that
// use it link it.
//
// All that is queued goes out as one script, with its values as literals. So there is no
// limit on placeholders, and a script is cut to fit the server's max_allowed_packet.
package mysql

import (
	"context"
	"database/sql"
	"strings"
	"sync/atomic"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/sqltext"
)

var traits = &dialect.Traits{
	Name: "MySQL", Syntax: sqltext.MySQL, UnsafeTables: true,
	NameType: "varchar(255)", BytesType: "longblob", TimeType: "varchar(32)",
	TableOptions: " ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_bin",
	TableExists: dialect.MustStmt(
		"SELECT 1 FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = :name"),
	OnConflict: func(_, assignment string) string { return "ON DUPLICATE KEY UPDATE " + assignment },
}

type database struct {
	pool     *sql.DB
	identity string // "" for the user's pool
	server   atomic.Pointer[server]
}

// server is what the first connection tells.
type server struct {
	mariaDB   bool
	maxPacket int
	scripts   bool // the pool has multiStatements
}

// New returns the dialect over the user's pool, which must be of github.com/go-sql-driver/mysql.
func New(pool *sql.DB) dialect.Dialect { return &database{pool: pool} }

// Own returns the dialect over a pool that it is to close. identity is [dialect.Dialect.Identity].
func Own(pool *sql.DB, identity string) dialect.Dialect {
	return &database{pool: pool, identity: identity}
}

func (db *database) Traits() *dialect.Traits { return traits }
func (db *database) Identity() string        { return db.identity }
func (db *database) MissingFile() string     { return "" }

func (db *database) Close() error {
	if db.identity == "" {
		return nil
	}
	return db.pool.Close()
}

func (db *database) describeServer(ctx context.Context, conn *sql.Conn) (*server, error) {
	if known := db.server.Load(); known != nil {
		return known, nil
	}
	var s server
	var version string
	row := conn.QueryRowContext(ctx, "SELECT VERSION(), @@max_allowed_packet")
	if err := row.Scan(&version, &s.maxPacket); err != nil {
		return nil, err
	}
	const driverMaxPacket = 64 << 20
	s.mariaDB, s.maxPacket = strings.Contains(version, "MariaDB"), min(s.maxPacket, driverMaxPacket)
	_, err := conn.ExecContext(ctx, "DO 0; DO 0")
	if err != nil && numberOf(err) != syntaxError {
		return nil, err
	}
	s.scripts = err == nil
	db.server.Store(&s)
	return &s, nil
}

func quote(parts ...string) string {
	quoted := make([]string, len(parts))
	for i, part := range parts {
		quoted[i] = "`" + strings.ReplaceAll(part, "`", "``") + "`"
	}
	return strings.Join(quoted, ".")
}
