//go:build unix

package main

import (
	"context"
	"database/sql"
	"path/filepath"
	"strings"

	"github.com/rowstep/rowstep/internal/dev/testserver"
)

// target is what a schedule's steps write to. That of a database is the name of its driver.
type target string

const (
	noDatabase target = "go"
	postgres   target = "pgx"
	sqlite     target = "sqlite"
	mariaDB    target = "mysql"
)

func (t target) String() string {
	return map[target]string{noDatabase: "no database", postgres: "PostgreSQL", sqlite: "SQLite", mariaDB: "MariaDB"}[t]
}

// A server is a database server that faults may restart.
type server interface {
	Start() error
	Stop()
	Kill()
	Close()
}

// A database is an empty one for one schedule.
type database struct {
	*sql.DB
	source string // for the driver
	url    string // for a YAML importer
	id     string // the declaration of a generated primary key
	server server // nil for SQLite
}

// openDatabase starts the lane's server if it is not running yet. Only processes
// crash here, never the machine, so the servers need not sync.
func (l *lane) openDatabase(ctx context.Context, kind target, dir string) (d *database, err error) {
	var empty string
	switch kind {
	case postgres:
		if l.postgres == nil {
			l.postgres, err = testserver.StartPostgres(l.dir, "-c", "fsync=off")
		}
		if err != nil {
			return nil, err
		}
		d = &database{source: l.postgres.URL(), url: l.postgres.URL(), id: "serial PRIMARY KEY", server: l.postgres}
		empty = "DROP SCHEMA public CASCADE; CREATE SCHEMA public"
	case mariaDB:
		if err := l.emptyMariaDB(ctx); err != nil {
			return nil, err
		}
		d = &database{
			source: l.mariaDB.DSN("chaos"), url: l.mariaDB.URL("chaos"),
			id: "integer PRIMARY KEY AUTO_INCREMENT", server: l.mariaDB,
		}
	default:
		source := filepath.Join(dir, "target.db") + "?_pragma=journal_mode(wal)"
		d = &database{source: source + "&_pragma=busy_timeout(5000)", url: "sqlite:" + source, id: "integer PRIMARY KEY"}
	}
	d.DB, err = sql.Open(string(kind), d.source)
	if err != nil {
		return nil, err
	}
	d.SetMaxIdleConns(0) // none is left over from before a restart
	return d, d.run(ctx, empty)
}

func (l *lane) emptyMariaDB(ctx context.Context) (err error) {
	if l.mariaDB == nil {
		l.mariaDB, err = testserver.StartMySQL(l.dir, "--innodb-flush-log-at-trx-commit=2", "--debug-no-sync")
		if err != nil {
			return err
		}
	}
	db, err := sql.Open(string(mariaDB), l.mariaDB.DSN(""))
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.ExecContext(ctx, "DROP DATABASE IF EXISTS chaos; CREATE DATABASE chaos")
	return err
}

// run runs a script, in which {id} stands for a generated primary key.
func (d *database) run(ctx context.Context, script string) error {
	if script == "" {
		return nil
	}
	_, err := d.ExecContext(ctx, strings.ReplaceAll(script, "{id}", d.id))
	return err
}

func (l *lane) close() {
	if l.postgres != nil {
		l.postgres.Close()
	}
	if l.mariaDB != nil {
		l.mariaDB.Close()
	}
}
