package dialect

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/rowstep/rowstep/internal/sqlrun/sqltext"
)

// catalogAge is how long transactions share a table's definition.
const catalogAge = 5 * time.Second

// DB is a database. It is safe for concurrent use.
type DB struct {
	open func() (Dialect, error)

	mu      sync.Mutex
	dialect Dialect
	tables  map[sharedName]sharedTable
}

type sharedName struct{ catalog, table string }

type sharedTable struct {
	table *Table
	read  time.Time
}

// New returns a DB over a pool.
func New(d Dialect) *DB { return &DB{dialect: d} }

// Lazy returns a DB that calls open when it is first needed, and again if that failed.
func Lazy(open func() (Dialect, error)) *DB { return &DB{open: open} }

func (db *DB) opened() (Dialect, error) {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.dialect == nil {
		d, err := db.open()
		if err != nil {
			return nil, NewError(Misconfigured, err)
		}
		db.dialect = d
	}
	return db.dialect, nil
}

// Traits opens the pool if need be, but no connection.
func (db *DB) Traits() (*Traits, error) {
	d, err := db.opened()
	if err != nil {
		return nil, err
	}
	return d.Traits(), nil
}

// OneWriter is [Traits.OneWriter], and false for a database whose URL cannot be read.
func (db *DB) OneWriter() bool {
	traits, err := db.Traits()
	return err == nil && traits.OneWriter
}

// Parse splits the user's SQL by the database's rules for quotes and comments. If the
// URL cannot be read, as in a check without the variables, any database's rules will do.
func (db *DB) Parse(source string) ([]sqltext.Statement, error) {
	if traits, err := db.Traits(); err == nil {
		return traits.Syntax.Parse(source)
	}
	return sqltext.Parse(source)
}

// Identity is [Dialect.Identity].
func (db *DB) Identity() (string, error) {
	d, err := db.opened()
	if err != nil {
		return "", err
	}
	return d.Identity(), nil
}

// MissingFile returns the path of a database that does not exist yet, which a
// transaction would create. Otherwise it returns "".
func (db *DB) MissingFile() string {
	d, err := db.opened()
	if err != nil {
		return ""
	}
	return d.MissingFile()
}

// Close ends the connections of a DB from [Lazy], which opens them again if it is used again.
func (db *DB) Close() error {
	db.mu.Lock()
	d := db.dialect
	if db.open != nil {
		db.dialect = nil
	}
	db.mu.Unlock()
	if d == nil {
		return nil
	}
	return d.Close()
}

// Begin starts a transaction, which ctx must outlive. It may not reach the database
// before the first Flush. The error is an [*Error] or [ErrStopped].
func (db *DB) Begin(ctx context.Context, opts Options) (*Tx, error) {
	d, err := db.opened()
	if err != nil {
		return nil, err
	}
	opts.Turns = slices.Compact(slices.Sorted(slices.Values(opts.Turns)))
	session, err := d.Begin(ctx, opts)
	if errors.Is(err, ErrStopped) {
		return nil, err
	}
	tx := &Tx{
		db: db, dialect: d, session: session, catalog: opts.Catalog,
		tables: map[string]*Table{}, checked: map[*Stmt]bool{},
	}
	if err != nil {
		return nil, tx.classifyOr(Down, err)
	}
	if opts.DryRun || opts.Schema { // its tables may never be anyone else's
		tx.catalog = ""
	}
	return tx, nil
}

// Transact commits what fn did, unless it fails.
func (db *DB) Transact(ctx context.Context, opts Options, fn func(*Tx) error) error {
	tx, err := db.Begin(ctx, opts)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if err := fn(tx); err != nil {
		return err
	}
	return tx.Commit(ctx)
}

func (db *DB) sharedTable(name sharedName) *Table {
	db.mu.Lock()
	defer db.mu.Unlock()
	if shared := db.tables[name]; time.Since(shared.read) < catalogAge {
		return shared.table
	}
	return nil
}

func (db *DB) shareTable(name sharedName, table *Table) {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.tables == nil {
		db.tables = map[sharedName]sharedTable{}
	}
	for other, shared := range db.tables {
		if time.Since(shared.read) >= catalogAge {
			delete(db.tables, other)
		}
	}
	db.tables[name] = sharedTable{table: table, read: time.Now()}
}

func (db *DB) forgetTables() {
	db.mu.Lock()
	defer db.mu.Unlock()
	clear(db.tables)
}
