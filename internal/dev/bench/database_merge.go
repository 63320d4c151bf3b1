//go:build linux

package main

import (
	"database/sql"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/rowstep/rowstep/internal/dev/testserver"
)

const (
	catalogYAML = `name: catalog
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
    upsert: {table: products, key: [sku], columns: [sku, name, price, stock]}
  - name: build_kits
    sync: {table: kit_parts, parent: {kit: sku}, each: components, columns: {part: item}}
`
	articlesYAML = `name: articles
database: %s
key: sku
columns: [sku, name, {name: cents, type: integer}, {name: stock, type: integer}, barcode, description]
workflow:
  - %s
`
	articlesTable = `CREATE TABLE articles (sku text PRIMARY KEY, name text, cents integer, stock integer, barcode text,
		description text)`

	postgresMerge = `
INSERT INTO products AS p SELECT sku, name, price, stock FROM sheet
	ON CONFLICT (sku) DO UPDATE SET name = excluded.name, price = excluded.price, stock = excluded.stock
	WHERE (p.name, p.price, p.stock) IS DISTINCT FROM (excluded.name, excluded.price, excluded.stock);
DELETE FROM kit_parts k USING sheet s
	WHERE k.kit = s.sku AND k.part <> ALL (coalesce(string_to_array(s.components, '|'), '{}'));
INSERT INTO kit_parts SELECT sku, unnest(string_to_array(components, '|')) FROM sheet ON CONFLICT DO NOTHING`
)

// catalogImporter returns an importer of the products by upsert and sync.
func (l *lab) catalogImporter(database string) string {
	return l.importerOf(fmt.Sprintf(catalogYAML, database))
}

func (l *lab) importerOf(yaml string) string {
	name := fmt.Sprintf("importer-%x.yaml", rand.Uint64())
	return l.file(name, func(w io.Writer, _ *rand.Rand) { fmt.Fprint(w, yaml) })
}

// changedProducts is [lab.products] with another name and stock in every row.
func (l *lab) changedProducts(rows int) string {
	return l.file(fmt.Sprintf("changed-%d.csv", rows), func(w io.Writer, _ *rand.Rand) {
		fmt.Fprintln(w, "sku,name,price,stock,components")
		for row := range readCSV(l.products(rows, false)) {
			fmt.Fprintf(w, "%s,New %s,%s,%d,%s\n", row[0], row[1], row[2], must(strconv.Atoi(row[3]))+1, row[4])
		}
	})
}

// verifyCatalog makes sure that a contender did the work.
func verifyCatalog(db *sql.DB, rows, failed int, changed bool) {
	var got [3]int
	check(db.QueryRow(`SELECT count(*), (SELECT count(*) FROM kit_parts), count(CASE WHEN name LIKE 'New %' THEN 1 END)
		FROM products`).Scan(&got[0], &got[1], &got[2]))
	want := [3]int{rows - failed, rows / 10 * 3, 0}
	if changed {
		want[2] = rows
	}
	if got != want {
		check(fmt.Errorf("the tables have %v rows, not %v", got, want))
	}
}

// benchPostgres is a server with default settings.
type benchPostgres struct {
	*testserver.PostgresServer
	db *sql.DB
}

func (l *lab) startPostgres() (server *benchPostgres, stop func()) {
	dir := must(os.MkdirTemp(l.dir, "postgres"))
	server = &benchPostgres{PostgresServer: must(testserver.StartPostgres(dir))}
	server.db = must(sql.Open("pgx", server.URL()))
	return server, func() {
		server.db.Close()
		server.Close()
		check(os.RemoveAll(dir))
	}
}

func (p *benchPostgres) reset(tables string) {
	must(p.db.Exec("DROP SCHEMA public CASCADE; CREATE SCHEMA public;" + tables))
	must(p.db.Exec("CHECKPOINT"))
}

// copyIn times one transaction of statements before a COPY of the file, and after it.
func (p *benchPostgres) copyIn(before, table, path, after string) float64 {
	return seconds(func() {
		conn := must(pgx.Connect(ctx, p.URL()))
		defer conn.Close(ctx)
		file := must(os.Open(path))
		defer file.Close()
		must(conn.Exec(ctx, "BEGIN;"+before))
		must(conn.PgConn().CopyFrom(ctx, file, "COPY "+table+" FROM STDIN (FORMAT csv, HEADER)"))
		must(conn.Exec(ctx, after+";COMMIT"))
	})
}

// thrice returns three contenders, which load new rows, the same again, and all of them changed.
func (l *lab) thrice(db *sql.DB, rows int, reset, settle func(), load func(path string) float64) []func() float64 {
	paths := []string{l.products(rows, false), l.products(rows, false), l.changedProducts(rows)}
	contenders := make([]func() float64, len(paths))
	for i, path := range paths {
		contenders[i] = func() float64 {
			if i == 0 {
				reset()
			} else {
				settle()
			}
			l.flush()
			defer verifyCatalog(db, rows, 0, i == 2)
			return load(path)
		}
	}
	return contenders
}

var thriceNames = []string{"new", "the same again", "all changed"}

func reportRatio(work string, limit, took, against float64) {
	report(work, fmt.Sprintf("at most %gx the time", limit), took <= limit*against,
		"%.2f s against %.2f s: %.2fx", took, against, took/against)
}

func (l *lab) merge() {
	const rows = 200_000
	server, stop := l.startPostgres()
	defer stop()
	reset := func() { server.reset(schema) }
	settle := func() {
		must(server.db.Exec("VACUUM ANALYZE"))
		must(server.db.Exec("CHECKPOINT"))
	}
	importer := l.catalogImporter(server.URL())
	// After the three, each loads the changed rows once more, out of order.
	shuffled := l.shuffled(l.changedProducts(rows))
	contenders := func(load func(path string) float64) []func() float64 {
		return append(l.thrice(server.db, rows, reset, settle, load), func() float64 {
			settle()
			l.flush()
			defer verifyCatalog(server.db, rows, 0, true)
			return load(shuffled)
		})
	}
	var shares processorShares
	byRowstep := contenders(func(path string) float64 { return shares.finish(l.command(l.stock, "run", importer, path)) })
	byHand := contenders(func(path string) float64 {
		const temporary = "CREATE TEMPORARY TABLE sheet (sku text, name text, price numeric, stock integer, components text)"
		return server.copyIn(temporary, "sheet", path, postgresMerge)
	})
	t := l.inTurn(append(byRowstep, byHand...)...)
	for i, name := range append(slices.Clone(thriceNames), "the same again but shuffled") {
		reportRatio("200,000 products into PostgreSQL by `upsert` and `sync`, "+name+", against COPY and a merge",
			1.3, t[i], t[i+len(byRowstep)])
	}
	shares.report("those imports")
}

func (l *lab) bareCopy() {
	const rows = 200_000
	server, stop := l.startPostgres()
	defer stop()
	path := l.articles(rows)
	into := func(load func() float64) func() float64 {
		return func() float64 {
			l.flush()
			server.reset(articlesTable)
			return load()
		}
	}
	var shares processorShares
	run := func(importer string) func() float64 {
		return into(func() float64 { return shares.finish(l.command(l.stock, "run", importer, path)) })
	}
	upsert := l.importerOf(fmt.Sprintf(articlesYAML, server.URL(),
		"upsert: {table: articles, key: sku, columns: [name, cents, stock, barcode, description]}"))
	insert := l.importerOf(fmt.Sprintf(articlesYAML, server.URL(),
		"sql: INSERT INTO articles VALUES (:sku, :name, :cents, :stock, :barcode, :description)"))
	upload := func() float64 { return seconds(func() { check(l.command(l.stock, "upload", upsert, path).Run()) }) }
	t := l.inTurn(into(func() float64 { return server.copyIn("", "articles", path, "") }),
		run(upsert), run(insert), into(upload))
	reportRatio("200,000 rows into one table of PostgreSQL by `upsert`, against bare COPY", 2, t[1], t[0])
	reportRatio("the same by `sql`", 2, t[2], t[0])
	report("their upload alone, which comes before the first write", "", true, "%.2f s: %.2fx", t[3], t[3]/t[0])
	shares.report("those imports")
}

// delayed returns a URL whose server, at addr, is a round trip away.
func delayed(url, addr string, roundTrip time.Duration) (string, func()) {
	proxy := must(testserver.StartDelay(addr, roundTrip))
	return strings.Replace(url, addr, proxy.Addr(), 1), proxy.Close
}

func (l *lab) distant() {
	server, stop := l.startPostgres()
	defer stop()
	near, stopNear := delayed(server.URL(), server.Addr(), 2*time.Millisecond)
	defer stopNear()
	far, stopFar := delayed(server.URL(), server.Addr(), 20*time.Millisecond)
	defer stopFar()
	farRedis, stopRedis := delayed(l.redis.URL(), l.redis.Client().Options().Addr, 20*time.Millisecond)
	defer stopRedis()
	runOf := func(rows int, database, redis string, failed int) func() float64 {
		importer, path := l.catalogImporter(database), l.products(rows, failed > 0)
		return func() float64 {
			l.flush()
			server.reset(schema)
			defer verifyCatalog(server.db, rows, failed, false)
			cmd := l.command(l.stock, "run", importer, path)
			cmd.Env = append(cmd.Env, "ROWSTEP_REDIS="+redis)
			return finish(cmd, failed)
		}
	}
	run := func(database, redis string, failed int) func() float64 {
		return runOf(products, database, redis, failed)
	}
	redis := l.redis.URL()
	t := l.inTurn(run(server.URL(), redis, 0), run(far, redis, 0), run(near, redis, 0), run(server.URL(), farRedis, 0),
		run(server.URL(), redis, products/100), run(far, redis, products/100), runOf(10, server.URL(), farRedis, 0))
	reportRatio("100,000 products by `upsert` and `sync`, PostgreSQL 20 ms away, against next door", 2, t[1], t[0])
	reportRatio("the same, 2 ms away", 1.2, t[2], t[0])
	reportRatio("the same, Redis 20 ms away", 1.5, t[3], t[0])
	report("10 rows with Redis 20 ms away: the round trips that any import has", "", true,
		"%.2f s: %.2fx those 100,000 next door", t[6], t[6]/t[0])
	reportRatio("the same next door with 1% of rows violating a constraint, against the clean run", 1.5, t[4], t[0])
	reportRatio("the same 20 ms away with 1% violating, against the clean run there", 3, t[5], t[1])
}

// growth times ten times the work where a cost could grow faster than the job.
func (l *lab) growth() {
	unindexed := l.catalogImporter("sqlite:shop.db")
	kits := func(rows int) func() float64 {
		path := l.products(rows, false)
		return func() float64 {
			db := l.freshSQLite()
			defer db.Close()
			must(db.Exec("DROP TABLE kit_parts; CREATE TABLE kit_parts (kit TEXT NOT NULL, part TEXT NOT NULL)"))
			defer verifyCatalog(db, rows, 0, false)
			return finish(l.withoutRedis("run", unindexed, path), 0)
		}
	}
	t := l.inTurn(kits(4000), kits(40_000), kits(400_000))
	reportRatio("40,000 products into SQLite with no index on the parent of a `sync`, against 4,000", 12, t[1], t[0])
	reportRatio("400,000 against 40,000", 12, t[2], t[1])

	server, stop := l.startPostgres()
	defer stop()
	server.reset(articlesTable)
	oneRow := l.importerOf(fmt.Sprintf(articlesYAML, server.URL(),
		`upsert: {table: articles, key: sku, columns: {sku: "'one'", name: name}}`))
	dryRun := func(rows int) func() float64 {
		path := l.articles(rows)
		return func() float64 {
			return seconds(func() { check(l.withoutRedis("run", oneRow, path, "--dry-run").Run()) })
		}
	}
	t = l.inTurn(dryRun(1000), dryRun(10_000))
	reportRatio("a dry run on PostgreSQL in which 10,000 records update one row, against 1,000", 12, t[1], t[0])
}
