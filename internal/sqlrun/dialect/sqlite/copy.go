package sqlite

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"reflect"
)

// privateCopy returns a pool over a copy of the database for a dry run, since SQLite cannot
// tell whom a long transaction blocks. The copy is a temporary file that has no name. It
// returns nil for a database that is in memory or has others attached.
func (db *database) privateCopy(ctx context.Context) (*sql.DB, error) {
	file, foreignKeys, recursiveTriggers := "", true, false
	if db.MissingFile() == "" {
		var attached int
		err := db.pool.QueryRowContext(ctx, `SELECT file, foreign_keys, recursive_triggers,
				(SELECT count(*) FROM pragma_database_list WHERE name NOT IN ('main', 'temp'))
			FROM pragma_database_list, pragma_foreign_keys, pragma_recursive_triggers WHERE name = 'main'`,
		).Scan(&file, &foreignKeys, &recursiveTriggers, &attached)
		if err != nil || file == "" || attached > 0 {
			return nil, err
		}
	}
	options := fmt.Sprintf("_pragma=foreign_keys(%t)&_pragma=recursive_triggers(%t)&_pragma=cache_size(-16000)",
		foreignKeys, recursiveTriggers)
	return sql.OpenDB(copier{driver: db.pool.Driver(), file: file, options: options}), nil
}

// A copier connects to a new copy of a file, or to an empty database if file is "".
type copier struct {
	driver        driver.Driver
	file, options string
}

// backup is the driver's type of that name.
type backup interface {
	Step(pages int32) (more bool, err error)
	Finish() error
}

func (c copier) Driver() driver.Driver { return c.driver }

func (c copier) Connect(context.Context) (driver.Conn, error) {
	conn, err := c.driver.Open("file:?" + c.options)
	if err != nil || c.file == "" {
		return conn, err
	}
	if err := c.restore(conn); err != nil {
		conn.Close()
		return nil, fmt.Errorf("copying the database for the dry run: %w", err)
	}
	return conn, nil
}

func (c copier) restore(conn driver.Conn) error {
	newRestore, err := driverMethod(conn, "NewRestore")
	if err != nil {
		return err
	}
	results := newRestore.Call([]reflect.Value{reflect.ValueOf(fileURI(c.file) + "?_pragma=busy_timeout(10000)")})
	if err, failed := results[1].Interface().(error); failed {
		return err
	}
	b := results[0].Interface().(backup)
	if _, err := b.Step(-1); err != nil {
		_ = b.Finish() // it has the same error
		return err
	}
	return b.Finish()
}
