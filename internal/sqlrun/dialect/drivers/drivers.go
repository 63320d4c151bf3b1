// Package drivers opens a database by its URL. It links the driver of every database, so
// only what reads importers from YAML imports it.
package drivers

import (
	"errors"
	"strings"

	_ "modernc.org/sqlite" // for sqlite.Open

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect/postgres"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect/sqlite"
)

// Lazy returns the database whose URL url gives when it is first needed. No error quotes
// the URL, which may hold a password.
func Lazy(url func() (string, error)) *dialect.DB {
	return dialect.Lazy(func() (dialect.Dialect, error) {
		address, err := url()
		if err != nil {
			return nil, err
		}
		return open(strings.TrimSpace(address))
	})
}

func open(url string) (dialect.Dialect, error) {
	switch scheme, rest, _ := strings.Cut(url, ":"); scheme {
	case "postgres", "postgresql":
		return postgres.Open(url)
	case "mysql", "mariadb":
		return openMySQL(url)
	case "sqlite":
		return sqlite.Open(strings.TrimPrefix(rest, "//"))
	}
	return nil, errors.New("the database must be given as postgres://USER:PASSWORD@HOST/NAME, " +
		"mysql://USER:PASSWORD@HOST/NAME or sqlite:PATH")
}
