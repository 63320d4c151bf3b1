// Package postgres is the dialect of PostgreSQL, on pgx. A set of rows travels as one array
// for each column, or by COPY, and all that is queued goes out in one pipeline. Nothing outlives
// a transaction on its connection, so a pooler in transaction mode can stand between.
package postgres

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/sqltext"
)

var traits = &dialect.Traits{
	Name: "PostgreSQL", Syntax: sqltext.Standard,
	NameType: "text", BytesType: "bytea", TimeType: "timestamptz",
	KeepUncompressed: func(table, column string) string {
		return "ALTER TABLE " + table + " ALTER " + column + " SET STORAGE EXTERNAL"
	},
	TableExists: dialect.MustStmt("SELECT 1 WHERE to_regclass(:name) IS NOT NULL"),
	OnConflict: func(key, assignment string) string {
		return "ON CONFLICT (" + key + ") DO UPDATE SET " + assignment
	},
}

type database struct {
	pool     *sql.DB
	identity string // "" for the user's pool
	// signatures has a *signature for each *dialect.Stmt that has run.
	signatures sync.Map
	distance   distance
}

// New returns the dialect over the user's pool, which must be of pgx's package stdlib.
func New(pool *sql.DB) dialect.Dialect { return &database{pool: pool} }

// Open returns the dialect over a pool of its own. Its error never quotes the URL, which
// may hold a password.
func Open(url string) (dialect.Dialect, error) {
	const maxConnections = 16 // a server allows 100 by default, for all its clients
	config, err := pgx.ParseConfig(url)
	if err != nil || splitsPassword(url) {
		return nil, errors.New("the database URL is not valid, or names a certificate that cannot be read; " +
			"its form is postgres://USER:PASSWORD@HOST:PORT/NAME, with any @ / ? # % in the password percent-encoded")
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 10*time.Second)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "rowstep")
	pool := stdlib.OpenDB(*config)
	pool.SetMaxOpenConns(maxConnections)
	pool.SetMaxIdleConns(maxConnections)
	pool.SetConnMaxIdleTime(5 * time.Second)
	identity := fmt.Sprintf("postgres://%s:%d/%s", config.Host, config.Port, cmp.Or(config.Database, config.User))
	return &database{pool: pool, identity: identity}, nil
}

// splitsPassword reports whether a part of the password would be taken for the
// host or the database, and so appear in errors.
func splitsPassword(url string) bool {
	_, rest, _ := strings.Cut(url, "://")
	user := rest[:max(strings.LastIndexByte(rest, '@'), 0)]
	_, query, _ := strings.Cut(user, "?")
	return strings.Contains(user, ":") && strings.ContainsAny(user, "@/?#") && !strings.Contains(query, "=")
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
