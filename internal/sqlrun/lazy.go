package sqlrun

import "github.com/rowstep/rowstep/internal/sqlrun/dialect/drivers"

// Lazy returns a DB that is opened on first use, from a URL.
func Lazy(url func() (string, error)) *DB {
	db := New(drivers.Lazy(url))
	db.Keep = DefaultKeep
	return db
}
