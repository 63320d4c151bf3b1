package project

import (
	"bytes"
	"context"
	"database/sql"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/importer/spec"
	"github.com/rowstep/rowstep/internal/dev/testserver"
	"github.com/rowstep/rowstep/workflow"
	"github.com/rowstep/rowstep/workflow/embedded"
)

// Later releases must pass this file's tests with the file and its data unchanged.

const release1 = "testdata/release1"

func openSQLite(t *testing.T) *sql.DB {
	path := filepath.Join(t.TempDir(), "stock.db")
	t.Setenv("STOCK_DATABASE", "sqlite:"+path)
	return open(t, "sqlite", path+"?_pragma=busy_timeout(10000)")
}

func open(t *testing.T, driver, source string) *sql.DB {
	db, err := sql.Open(driver, source)
	check(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func loadImporter(t *testing.T, dir string) *importer.Importer {
	imp, err := spec.Load(filepath.Join(dir, "stock.yaml"))
	check(t, err)
	return imp
}

func startWorker(t *testing.T, rdb redis.UniversalClient, imp *importer.Importer) (stop func()) {
	worker, err := workflow.NewWorker(rdb, workflow.WorkerOptions{ShutdownTimeout: time.Second, Logger: slog.New(slog.NewTextHandler(t.Output(), nil))}, imp)
	check(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = worker.Run(ctx) })
	return func() { cancel(); running.Wait() }
}

func TestRelease1OnSQLite(t *testing.T) {
	store, err := embedded.Open()
	check(t, err)
	defer store.Close()
	opensRelease1(t, store.Client(), openSQLite(t), strings.NewReplacer())
}

func TestRelease1OnRedisAndPostgres(t *testing.T) {
	url := testserver.Postgres(t).URL()
	t.Setenv("STOCK_DATABASE", url)
	opensRelease1(t, testserver.Redis(t).Client(), open(t, "pgx", url), strings.NewReplacer("blob", "bytea", "written_at text", "written_at timestamptz"))
}

func opensRelease1(t *testing.T, rdb redis.UniversalClient, db *sql.DB, dialect *strings.Replacer) {
	ddl, err := os.ReadFile(release1 + "/schema.sql")
	check(t, err)
	_, err = db.Exec(dialect.Replace(string(ddl)))
	check(t, err)
	d := readDump(t, release1+"/dump.json")
	d.restore(t, rdb, db)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	client := workflow.NewClient(rdb, workflow.ClientOptions{})
	same := func(what, got, want string) {
		if t.Helper(); got != want {
			t.Errorf("%s:\n%s\nwant\n%s", what, got, want)
		}
	}
	query := func(sql string) (text string) {
		check(t, db.QueryRow(sql).Scan(&text))
		return text
	}
	const logged = "SELECT string_agg(sku, ' ' ORDER BY sku) FROM log"

	list, err := client.List(ctx, workflow.ListOptions{Tenant: "north"})
	if check(t, err); len(list) != 2 || list[0].Done != 8 || list[0].Meta["aws_message_id"] != "m-1" || list[1].Updated != 1 || list[1].Created != 1 {
		t.Fatalf("the imports are %+v", list)
	}
	var results bytes.Buffer
	for row, err := range client.Rows(ctx, d.Finished, workflow.RowsOptions{}) {
		check(t, err)
		results.WriteString(string(row.Values["sku"]) + " " + string(row.State) + " " + row.Message + "\n")
	}
	same("the finished import's rows", results.String(), `"KIT" blocked needs BAD (row 3), which failed
"BAD" failed column B (price): "x" is not a number
"OLD" succeeded 
"NEW" succeeded 
`)
	if check(t, client.WriteResults(ctx, d.Finished, &results, workflow.ResultsOptions{Format: workflow.CSV})); !strings.Contains(results.String(), "kept") {
		t.Errorf("the results lack the unknown column's cell:\n%s", &results)
	}

	// C and D are in the ledger and the log, under a dead worker's lease.
	same("the log before", query(logged), "A B C D NEW OLD")
	defer startWorker(t, rdb, loadImporter(t, release1))()
	s, err := client.Wait(ctx, d.HalfDone)
	if check(t, err); s.State != workflow.Completed || s.Done != 12 || s.Succeeded != 6 {
		t.Errorf("the half-done import ended as %+v", s)
	}
	same("the log after", query(logged), "A B C D E F NEW OLD")

	_, err = client.Revert(ctx, d.Finished, workflow.RevertOptions{})
	check(t, err)
	_, err = client.Wait(ctx, d.Finished)
	check(t, err)
	same("the log after the revert", query(logged), "A B C D E F")
	same("the products after the revert", query("SELECT string_agg(sku || '=' || price, ' ') FROM products WHERE sku > 'F'"), "OLD=1")
}
