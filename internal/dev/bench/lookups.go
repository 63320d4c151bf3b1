//go:build linux

package main

import (
	"database/sql"
	"fmt"
	"io"
	"math/rand/v2"
)

const (
	catalogSchema = `
CREATE TABLE categories (id serial PRIMARY KEY, name text NOT NULL UNIQUE);
CREATE TABLE brands (id serial PRIMARY KEY, name text NOT NULL UNIQUE);
CREATE TABLE models (id serial PRIMARY KEY, name text NOT NULL UNIQUE);
CREATE TABLE goods (sku text PRIMARY KEY, category_id integer REFERENCES categories,
  brand_id integer REFERENCES brands, model_id integer REFERENCES models);
INSERT INTO categories SELECT n, 'Name ' || n FROM generate_series(1, 200) AS n;
INSERT INTO brands SELECT n, 'Name ' || n FROM generate_series(1, 5000) AS n;
INSERT INTO models SELECT n, 'Name ' || n FROM generate_series(1, 50000) AS n;
ANALYZE categories, brands, models`

	catalogByID = `
columns: [sku, {name: category, type: integer}, {name: brand, type: integer}, {name: model, type: integer}]
workflow:
  - upsert: {table: goods, key: sku, columns: {category_id: category, brand_id: brand, model_id: model}}
`
	catalogByName = `
columns: [sku, category, brand, model]
workflow:
  - upsert:
      table: goods
      key: sku
      columns:
        category_id: {lookup: {name: category}}
        brand_id: {lookup: {name: brand}}
        model_id: {lookup: {name: model}}
`
	feedImporter = `
columns: [sku, name, {name: stock, type: integer}]
workflow:
  - {name: build, upsert: {table: feed, key: sku, columns: {name: name, stock: stock, active: true}}}
`
	feedRetires = "  - {name: retire, missing: {table: feed, key: sku, set: {active: false}}}\n"
)

func (l *lab) keyedImporter(name, database, rest string) string {
	return l.file(name+".yaml", func(w io.Writer, _ *rand.Rand) {
		fmt.Fprintf(w, "name: %s\ndatabase: %s\nkey: sku%s", name, database, rest)
	})
}

// wantCount makes sure that a contender did the work.
func wantCount(db *sql.DB, query string, want int) {
	var got int
	check(db.QueryRow(query).Scan(&got))
	if got != want {
		check(fmt.Errorf("%s gives %d, not %d", query, got, want))
	}
}

func (l *lab) lookups() {
	const rows = 100_000
	server, stop := l.startPostgres()
	defer stop()
	db := server.db
	must(db.Exec("DROP SCHEMA public CASCADE; CREATE SCHEMA public;" + catalogSchema))
	run := func(name, importer, prefix string) func() float64 {
		importer = l.keyedImporter(name, server.URL(), importer)
		sheet := l.file(name+".csv", func(w io.Writer, random *rand.Rand) {
			fmt.Fprintln(w, "sku,category,brand,model")
			for i, n := range random.Perm(rows) {
				fmt.Fprintf(w, "P%06d,%[2]s%[3]d,%[2]s%[4]d,%[2]s%[5]d\n", i, prefix, n%200+1, n%5000+1, n%50_000+1)
			}
		})
		return func() float64 {
			l.flush()
			must(db.Exec("TRUNCATE goods"))
			must(db.Exec("CHECKPOINT"))
			defer wantCount(db, "SELECT count(DISTINCT model_id) FROM goods", 50_000)
			return finish(l.command(l.stock, "run", importer, sheet), 0)
		}
	}
	t := l.inTurn(run("by-id", catalogByID, ""), run("by-name", catalogByName, "Name "))
	report("100,000 rows with three look-ups (200, 5,000 and 50,000 names), against the same rows with IDs",
		"at most 1.5x the time", t[1] <= 1.5*t[0], "%.2f s against %.2f s: %.2fx", t[1], t[0], t[1]/t[0])
}

func (l *lab) missing() {
	const stored, listed = 1_000_000, 990_000
	server, stop := l.startPostgres()
	defer stop()
	db := server.db
	must(db.Exec(fmt.Sprintf(`DROP SCHEMA public CASCADE; CREATE SCHEMA public;
		CREATE TABLE feed AS SELECT 'P' || (10000000 + n) AS sku, 'Product ' || n AS name, n %% 90 AS stock, true AS active
			FROM generate_series(1, %d) AS n;
		ALTER TABLE feed ADD PRIMARY KEY (sku)`, stored)))
	must(db.Exec("VACUUM ANALYZE feed"))
	sheet := l.file("feed.csv", func(w io.Writer, _ *rand.Rand) {
		fmt.Fprintln(w, "sku,name,stock")
		for n := 1; n <= stored; n++ {
			if n%(stored/(stored-listed)) != 0 {
				fmt.Fprintf(w, "P%d,Product %d,%d\n", 10_000_000+n, n, n%90)
			}
		}
	})
	var workerMB float64
	run := func(name, steps string, retired int) func() float64 {
		importer := l.keyedImporter(name, server.URL(), steps)
		return func() float64 {
			workers, stop := l.startWorkers(1, l.stock, importer)
			defer stop()
			took := finish(l.command(l.stock, "upload", importer, sheet, "--wait"), 0)
			if retired > 0 {
				workerMB = max(workerMB, peakMB(workers[0].PID()))
			}
			wantCount(db, "SELECT count(*) FROM feed WHERE NOT active", retired)
			must(db.Exec("UPDATE feed SET active = true WHERE NOT active"))
			return took
		}
	}
	t := l.inTurn(run("feed", feedImporter, 0), run("retiring", feedImporter+feedRetires, stored-listed))
	report("`missing` over 1,000,000 stored rows and a file of 990,000 unchanged ones, against the `upsert` alone",
		"at most 1.25x the time, and 150 MB", t[1] <= 1.25*t[0] && workerMB < 150,
		"%.2f s against %.2f s: %.2fx; the worker's peak is %.0f MB", t[1], t[0], t[1]/t[0], workerMB)
}
