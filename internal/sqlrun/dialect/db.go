// Package dialect hides the differences between PostgreSQL and SQLite behind
// one transaction type: statements are sent without waiting for their replies,
// values travel as text, and errors come classified.
package dialect

import (
	"cmp"
	"database/sql"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/rowstep/rowstep/internal/record"
)

// For the pools that a DB opens itself.
const (
	maxConnections = 16 // a PostgreSQL server allows 100 by default, for all its clients
	idleTime       = 5 * time.Second
	sqliteIdle     = 2 // database/sql's default
)

// Dialect is a kind of database.
type Dialect int

// The dialects.
const (
	Postgres Dialect = iota
	SQLite
)

// Placeholder returns the mark of a statement's parameter, counted from 0.
func (d Dialect) Placeholder(param int) string {
	if d == SQLite {
		return "?"
	}
	return "$" + strconv.Itoa(param+1)
}

// TypedPlaceholder is Placeholder for a value that must compare as its type,
// whatever it is compared with.
func (d Dialect) TypedPlaceholder(param int, typ record.Type) string {
	if typ == record.Decimal || typ == record.Integer && d == Postgres {
		return "CAST(" + d.Placeholder(param) + " AS " + map[record.Type]string{record.Decimal: "numeric", record.Integer: "bigint"}[typ] + ")"
	}
	return d.Placeholder(param)
}

// DB is a pool of connections. It is safe for concurrent use.
type DB struct {
	url func() (string, error) // nil for a pool that the user opened
	// writer is held by SQLite's one writing transaction, so that this
	// process's others queue in order and do not poll the file.
	writer chan struct{}

	mu      sync.Mutex
	pool    *sql.DB
	dialect Dialect
	file    string // of a SQLite database that we opened
}

// New returns a DB over the caller's pool.
func New(pool *sql.DB, dialect Dialect) *DB {
	return &DB{pool: pool, dialect: dialect, writer: make(chan struct{}, 1)}
}

// Lazy returns a DB that is opened on first use.
func Lazy(url func() (string, error)) *DB { return &DB{url: url, writer: make(chan struct{}, 1)} }

// Dialect opens the pool if need be, but no connection.
func (db *DB) Dialect() (Dialect, error) {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.pool == nil {
		if err := db.open(); err != nil {
			return 0, &Error{Class: Misconfigured, Err: err}
		}
	}
	return db.dialect, nil
}

// MissingFile returns the path of a SQLite database that does not exist yet,
// which a transaction would create. Otherwise it returns "".
func (db *DB) MissingFile() string {
	if _, err := db.Dialect(); err != nil || db.file == "" {
		return ""
	}
	if _, err := os.Stat(db.file); errors.Is(err, fs.ErrNotExist) {
		return db.file
	}
	return ""
}

// CloseIdle lets go of a SQLite file that the DB opened itself, so that it can be removed.
func (db *DB) CloseIdle() {
	if db.file != "" {
		db.pool.SetMaxIdleConns(0)
		db.pool.SetMaxIdleConns(sqliteIdle)
	}
}

// open never quotes the URL in an error, since it may hold a password.
func (db *DB) open() error {
	if db.url == nil {
		return errors.New("the *sql.DB is nil")
	}
	address, err := db.url()
	if err != nil {
		return err
	}
	switch scheme, rest, _ := strings.Cut(strings.TrimSpace(address), ":"); scheme {
	case "postgres", "postgresql":
		return db.openPostgres(scheme + ":" + rest)
	case "sqlite":
		return db.openSQLite(strings.TrimPrefix(rest, "//"))
	}
	return errors.New("the database must be given as postgres://USER:PASSWORD@HOST/NAME or sqlite:PATH")
}

func (db *DB) openPostgres(address string) error {
	config, err := pgx.ParseConfig(address)
	if err != nil || splitsPassword(address) {
		return errors.New("the database URL is not valid, or names a certificate that cannot be read; " +
			"its form is postgres://USER:PASSWORD@HOST:PORT/NAME, with any @ / ? # % in the password percent-encoded")
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 10*time.Second)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "rowstep")
	db.pool, db.dialect = stdlib.OpenDB(*config), Postgres
	db.pool.SetMaxOpenConns(maxConnections)
	db.pool.SetMaxIdleConns(maxConnections)
	db.pool.SetConnMaxIdleTime(idleTime)
	return nil
}

// splitsPassword reports whether a part of the password would be taken for the
// host or the database, and so appear in errors.
func splitsPassword(address string) bool {
	_, rest, _ := strings.Cut(address, "://")
	user := rest[:max(strings.LastIndexByte(rest, '@'), 0)]
	_, query, _ := strings.Cut(user, "?")
	return strings.Contains(user, ":") && strings.ContainsAny(user, "@/?#") && !strings.Contains(query, "=")
}

func (db *DB) openSQLite(address string) error {
	path, options, _ := strings.Cut(address, "?")
	if path == "" {
		return errors.New("the database's path is missing; write sqlite:PATH")
	}
	if _, err := url.ParseQuery(options); err != nil {
		return errors.New("the options after the database's path are not valid")
	}
	// A savepoint's journal stays in memory, and so do the indexes being filled.
	defaults := map[string]string{"foreign_keys": "1", "temp_store": "memory", "cache_size": "-16000"}
	for pragma, value := range defaults {
		if !strings.Contains(options, pragma) {
			options += "&_pragma=" + pragma + "(" + value + ")"
		}
	}
	pool, err := sql.Open("sqlite", path+"?"+strings.TrimPrefix(options, "&"))
	if err != nil {
		return err
	}
	db.pool, db.dialect = pool, SQLite
	if path == ":memory:" {
		pool.SetMaxOpenConns(1) // each connection would be a database of its own
	} else if !strings.HasPrefix(path, "file:") {
		db.file = path
		pool.SetConnMaxIdleTime(idleTime)
	}
	return nil
}
