// Package sqlite is the dialect of SQLite, on modernc.org/sqlite. It does not import the
// driver, so that only programs that use SQLite link it. Each statement runs at once.
package sqlite

import (
	"database/sql"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/sqltext"
)

var traits = &dialect.Traits{
	Name: "SQLite", Syntax: sqltext.Standard, OneWriter: true,
	NameType: "text", BytesType: "blob", TimeType: "text",
	TableExists: dialect.MustStmt("SELECT 1 FROM sqlite_master WHERE name = :name"),
	OnConflict: func(key, assignment string) string {
		return "ON CONFLICT (" + key + ") DO UPDATE SET " + assignment
	},
}

type database struct {
	pool  *sql.DB
	owned bool   // Open made the pool
	file  string // its absolute path, if it is a file
	// writer is held by the one writing transaction, so that this process's others queue
	// in order and do not poll the file.
	writer chan struct{}
}

// New returns the dialect over the user's pool, which must be of modernc.org/sqlite.
func New(pool *sql.DB) dialect.Dialect { return over(pool) }

func over(pool *sql.DB) *database { return &database{pool: pool, writer: make(chan struct{}, 1)} }

// Open returns the dialect over a pool of its own. address is a path, with any of the
// driver's options after a question mark. The program must link the driver.
func Open(address string) (dialect.Dialect, error) {
	path, query, _ := strings.Cut(address, "?")
	options, err := url.ParseQuery(query)
	if err != nil {
		return nil, errors.New("the options after the database's path are not valid")
	}
	if uri, err := url.Parse(path); err == nil && uri.Scheme == "file" {
		path, _ = url.PathUnescape(uri.Opaque + uri.EscapedPath())
	}
	if path == "" {
		return nil, errors.New("the database's path is missing; write sqlite:PATH")
	}
	// A savepoint's journal stays in memory, and so do the indexes being filled.
	for pragma, value := range map[string]string{"foreign_keys": "1", "temp_store": "memory", "cache_size": "-16000"} {
		if !strings.Contains(query, pragma) {
			options.Add("_pragma", pragma+"("+value+")")
		}
	}
	name, file := ":memory:", ""
	if path != name && options.Get("mode") != "memory" {
		if file, err = filepath.Abs(path); err != nil {
			return nil, err
		}
		name = fileURI(file)
	}
	pool, err := sql.Open("sqlite", name+"?"+strings.ReplaceAll(options.Encode(), "+", "%20"))
	if err != nil {
		return nil, err
	}
	if file == "" {
		pool.SetMaxOpenConns(1) // each connection would be a database of its own
	} else {
		pool.SetConnMaxIdleTime(5 * time.Second)
	}
	db := over(pool)
	db.owned, db.file = true, file
	return db, nil
}

// fileURI is the form of a path in which SQLite heeds options such as mode=ro.
func fileURI(path string) string {
	return "file:" + (&url.URL{Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).EscapedPath()
}

func (db *database) Traits() *dialect.Traits { return traits }

func (db *database) Identity() string {
	if db.file == "" {
		return ""
	}
	return "sqlite:" + db.file
}

func (db *database) MissingFile() string {
	if _, err := os.Stat(db.file); errors.Is(err, fs.ErrNotExist) {
		return db.file
	}
	return ""
}

// Close moves what is in the write-ahead log into the database's own file, also if
// another program has it open, so that a copy of that file is complete.
func (db *database) Close() error {
	if !db.owned {
		return nil
	}
	if info, err := os.Stat(db.file + "-wal"); err == nil && info.Size() > 0 {
		_, _ = db.pool.Exec("PRAGMA wal_checkpoint(PASSIVE)") // the log loses nothing if this fails
	}
	return db.pool.Close()
}
