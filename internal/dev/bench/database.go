//go:build linux

package main

import (
	"database/sql"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const (
	products = 100_000

	schema = `
CREATE TABLE products (sku TEXT PRIMARY KEY, name TEXT NOT NULL, price NUMERIC,
	stock INTEGER NOT NULL CHECK (stock >= 0));
CREATE TABLE kit_parts (kit TEXT NOT NULL REFERENCES products (sku), part TEXT NOT NULL REFERENCES products (sku),
	PRIMARY KEY (kit, part));
CREATE TABLE events (sku TEXT NOT NULL REFERENCES products (sku), kind TEXT NOT NULL)`

	productsYAML = `name: products
database: %s
key: sku
columns:
  - {name: sku, required: true}
  - {name: name, required: true}
  - {name: price, type: decimal, min: 0}
  - {name: stock, type: integer}
  - {name: components, type: list, separator: "|", references: sku}
workflow:
  - name: build
    %s
  - name: build_kits
    each: components
    sql: INSERT INTO kit_parts (kit, part) VALUES (:sku, :item)
  - name: event
    sql: INSERT INTO events (sku, kind) VALUES (:sku, 'published')
`
	bySQL    = `sql: INSERT INTO products (sku, name, price, stock) VALUES (:sku, :name, :price, :stock)`
	byUpsert = `upsert: {table: products, key: [sku], columns: [sku, name, price, stock]}`
)

func (l *lab) productsImporter(name, database, build string) string {
	return l.file(name+".yaml", func(w io.Writer, _ *rand.Rand) { fmt.Fprintf(w, productsYAML, database, build) })
}

func (l *lab) postgres() {
	server, stop := l.startPostgres()
	defer stop()
	db := server.db
	into := func(failed int, load func() float64) func() float64 {
		return func() float64 {
			l.flush()
			server.reset(schema)
			defer verify(db, products, failed)
			return load()
		}
	}
	run := func(importer string, failed int) func() float64 {
		path := l.products(products, failed > 0)
		return into(failed, func() float64 { return finish(l.command(l.stock, "run", importer, path), failed) })
	}
	plain := l.productsImporter("postgres", server.URL(), bySQL)
	upsert := l.productsImporter("upsert", server.URL(), byUpsert)
	t := l.inTurn(into(0, func() float64 { return plainLoop(db, l.products(products, false)) }),
		run(plain, 0), run(upsert, 0), run(plain, products/100))
	report("100,000 products into PostgreSQL, `sql` steps, against the plain loop", "3x as fast", t[0] >= 3*t[1],
		"%.2f s against %.2f s: %.1fx as fast", t[1], t[0], t[0]/t[1])
	report("the same with `upsert` first", "no slower than `sql`", t[2] <= t[1],
		"%.2f s: %.2fx the time", t[2], t[2]/t[1])
	report("the same with 1% of rows violating a constraint", "at most 1.5x the time", t[3] <= 1.5*t[1],
		"%.2f s: %.2fx", t[3], t[3]/t[1])
}

// freshSQLite makes the file anew, with the tables and nothing in them.
func (l *lab) freshSQLite() *sql.DB {
	path := filepath.Join(l.dir, "shop.db")
	for _, suffix := range []string{"", "-wal", "-shm"} {
		check(os.RemoveAll(path + suffix))
	}
	db := must(sql.Open("sqlite", path+"?_pragma=foreign_keys(1)"))
	must(db.Exec(schema))
	return db
}

func (l *lab) withoutRedis(args ...string) *exec.Cmd {
	cmd := l.command(l.stock, args...)
	cmd.Env = append(cmd.Env, "ROWSTEP_REDIS=")
	return cmd
}

// runOnSQLite times rowstep with the embedded store.
func (l *lab) runOnSQLite(rows int) func() float64 {
	importer, path := l.productsImporter("sqlite", "sqlite:shop.db", bySQL), l.products(rows, false)
	return func() float64 {
		db := l.freshSQLite()
		defer db.Close()
		defer verify(db, rows, 0)
		return finish(l.withoutRedis("run", importer, path), 0)
	}
}

func (l *lab) sqlite() {
	t := l.inTurn(l.runOnSQLite(products), func() float64 {
		db := l.freshSQLite()
		defer db.Close()
		defer verify(db, products, 0)
		return plainLoop(db, l.products(products, false))
	})
	report("100,000 products into SQLite, embedded store, against the plain loop", "at most 1.2x the time",
		t[0] <= 1.2*t[1], "%.2f s against %.2f s: %.2fx", t[0], t[1], t[0]/t[1])
}

// plainLoop is the baseline: a prepared statement and one transaction for each step.
func plainLoop(db *sql.DB, path string) float64 {
	return seconds(func() {
		rows := slices.Collect(readCSV(path))
		step := func(query string, each func(*sql.Stmt, []string)) {
			tx := must(db.Begin())
			statement := must(tx.Prepare(query))
			for _, row := range rows {
				each(statement, row)
			}
			check(tx.Commit())
		}
		step("INSERT INTO products VALUES ($1, $2, $3, $4)", func(s *sql.Stmt, row []string) {
			must(s.Exec(row[0], row[1], row[2], row[3]))
		})
		step("INSERT INTO kit_parts (kit, part) VALUES ($1, $2)", func(s *sql.Stmt, row []string) {
			for part := range strings.FieldsFuncSeq(row[4], func(r rune) bool { return r == '|' }) {
				must(s.Exec(row[0], part))
			}
		})
		step("INSERT INTO events (sku, kind) VALUES ($1, 'published')", func(s *sql.Stmt, row []string) {
			must(s.Exec(row[0]))
		})
	})
}

// verify makes sure that a contender did the work.
func verify(db *sql.DB, rows, failed int) {
	var got [3]int
	for i, table := range []string{"products", "kit_parts", "events"} {
		check(db.QueryRow("SELECT count(*) FROM " + table).Scan(&got[i]))
	}
	if want := [3]int{rows - failed, rows / 10 * 3, rows - failed}; got != want {
		check(fmt.Errorf("the tables have %v rows, not %v", got, want))
	}
}
