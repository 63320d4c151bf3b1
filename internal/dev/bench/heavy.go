//go:build linux

package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
)

// heavyShape is 10,000 rows with a key and some other columns.
type heavyShape struct {
	name           string
	columns, bytes int
}

func (h heavyShape) names() []string {
	names := make([]string, h.columns)
	for i := range names {
		names[i] = fmt.Sprint("c", i)
	}
	return names
}

func (h heavyShape) write(w io.Writer, random *rand.Rand) {
	fmt.Fprintln(w, "id,"+strings.Join(h.names(), ","))
	for i := range 10_000 {
		fmt.Fprint(w, i)
		for range h.columns {
			fmt.Fprint(w, ",", phrase(random, h.bytes))
		}
		fmt.Fprintln(w)
	}
}

func (h heavyShape) columnsYAML() string {
	return "name: heavy\nkey: id\ncolumns: [id, " + strings.Join(h.names(), ", ") + "]\n"
}

func (h heavyShape) upsertYAML(database string) string {
	return h.columnsYAML() + fmt.Sprintf(`database: %s
setup: CREATE TABLE heavy (id text PRIMARY KEY, %s text)
workflow:
  - upsert: {table: heavy, key: id, columns: [%s]}
`, database, strings.Join(h.names(), " text, "), strings.Join(h.names(), ", "))
}

// heavyRows measures memory where rows are long or wide.
func (l *lab) heavyRows() {
	target := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer target.Close()
	server, stopServer := l.startPostgres()
	defer stopServer()
	for _, shape := range []heavyShape{{"30,000-character cells", 1, 30_000}, {"500 columns", 500, 8}} {
		path := l.file(fmt.Sprintf("heavy-%d.csv", shape.columns), shape.write)
		reportPeak := func(how string, peak float64) {
			report("memory for 10,000 rows with "+shape.name+", "+how, "under 250 MB", peak < 250, "%.0f MB", peak)
		}
		sender := l.importerOf(shape.columnsYAML() + fmt.Sprintf("workflow:\n  - http: {url: %q}\n", target.URL))
		workers, stop := l.startWorkers(1, l.stock, sender)
		reportPeak("`upload`", peakOf(l.command(l.stock, "upload", sender, path, "--wait")))
		reportPeak("a worker with an `http` step", peakMB(workers[0].PID()))
		stop()

		l.flush()
		server.reset("")
		toPostgres := l.importerOf(shape.upsertYAML(server.URL()))
		reportPeak("`run` into PostgreSQL", peakOf(l.command(l.stock, "run", toPostgres, path)))

		folder := must(os.MkdirTemp(l.dir, "heavy"))
		toSQLite := l.importerOf(shape.upsertYAML("sqlite:" + folder + "/heavy.db"))
		reportPeak("`run` into SQLite, on the local store",
			peakOf(l.withoutRedis("run", toSQLite, path, "--store", folder+"/store")))
		check(os.RemoveAll(folder))
	}
}
