package project

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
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
	"github.com/rowstep/rowstep/internal/dev/project/release"
	"github.com/rowstep/rowstep/internal/dev/testserver"
	"github.com/rowstep/rowstep/internal/dev/testserver/testdb"
	"github.com/rowstep/rowstep/workflow"
	"github.com/rowstep/rowstep/workflow/embedded"
)

// Every release must pass these tests with the data of every earlier one unchanged.

// openStock returns an empty database, which stock.yaml then writes to.
func openStock(t *testing.T, kind testdb.Kind) *sql.DB {
	db := testdb.New(t, kind)
	t.Setenv("STOCK_DATABASE", db.URL)
	return db.Pool
}

func loadImporter(t *testing.T, dir string) *importer.Importer {
	imp, err := spec.Load(filepath.Join(dir, "stock.yaml"))
	check(t, err)
	return imp
}

func startWorker(t *testing.T, rdb redis.UniversalClient, imp *importer.Importer) (stop func()) {
	logger := slog.New(slog.NewTextHandler(t.Output(), nil))
	worker, err := workflow.NewWorker(rdb, workflow.WorkerOptions{ShutdownTimeout: time.Second, Logger: logger}, imp)
	check(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = worker.Run(ctx) })
	return func() { cancel(); running.Wait() }
}

func TestWhatEachReleaseStoredOpensOnSQLite(t *testing.T) {
	for _, folder := range releases(t) {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			store, err := embedded.Open()
			check(t, err)
			defer store.Close()
			restore(t, folder, store.Client(), openStock(t, testdb.SQLite), strings.NewReplacer()).exercise()
		})
	}
}

func TestWhatEachReleaseStoredOpensOnRedisAndPostgres(t *testing.T) {
	types := strings.NewReplacer("blob", "bytea", "written_at text", "written_at timestamptz")
	for _, folder := range releases(t) {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			restore(t, folder, testserver.Redis(t).Client(), openStock(t, testdb.Postgres), types).exercise()
		})
	}
}

// restored is a release's dump, loaded into a store and a database.
type restored struct {
	*release.Dump
	t      *testing.T
	folder string
	rdb    redis.UniversalClient
	db     *sql.DB
	client *workflow.Client
}

func restore(t *testing.T, folder string, rdb redis.UniversalClient, db *sql.DB, types *strings.Replacer) *restored {
	ddl, err := os.ReadFile(filepath.Join(folder, "schema.sql"))
	check(t, err)
	_, err = db.Exec(types.Replace(string(ddl)))
	check(t, err)
	dump, err := release.ReadDump(filepath.Join(folder, "dump.json"))
	check(t, err)
	check(t, dump.Restore(t.Context(), rdb, db))
	return &restored{dump, t, folder, rdb, db, workflow.NewClient(rdb, workflow.ClientOptions{})}
}

func (r *restored) expect(what, query, want string) {
	r.t.Helper()
	var got string
	check(r.t, r.db.QueryRow(query).Scan(&got))
	if got != want {
		r.t.Errorf("%s: %s, want %s", what, got, want)
	}
}

// exercise reads, finishes, retries and reverts the imports.
func (r *restored) exercise() {
	t := r.t
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	r.read(ctx)

	// C and D are in the ledger and the log, under a dead worker's lease.
	const logged = "SELECT string_agg(sku, ' ' ORDER BY sku) FROM log"
	r.expect("the log before", logged, "A B C D NEW OLD")
	defer startWorker(t, r.rdb, loadImporter(t, r.folder))()
	status, err := r.client.Wait(ctx, r.HalfDone)
	check(t, err)
	if status.State != workflow.Completed || status.Done != 12 || status.Succeeded != 6 {
		t.Errorf("the half-done import ended as %+v", status)
	}
	r.expect("the log after", logged, "A B C D E F NEW OLD")

	if _, err := r.client.Retry(ctx, r.Finished, workflow.RetryOptions{}); !errors.Is(err, workflow.ErrConflict) {
		check(t, err)
	}
	status, err = r.client.Wait(ctx, r.Finished)
	check(t, err)
	if status.Succeeded != 2 || status.Failed != 1 || status.Blocked != 1 {
		t.Errorf("the retry ended as %+v", status)
	}

	_, err = r.client.Revert(ctx, r.Finished, workflow.RevertOptions{})
	check(t, err)
	_, err = r.client.Wait(ctx, r.Finished)
	check(t, err)
	r.expect("the log after the revert", logged, "A B C D E F")
	r.expect("the products after the revert",
		"SELECT string_agg(sku || '=' || price, ' ') FROM products WHERE sku > 'F'", "OLD=1")
}

func (r *restored) read(ctx context.Context) {
	t := r.t
	list, err := r.client.List(ctx, workflow.ListOptions{Tenant: "north"})
	check(t, err)
	if len(list) != 2 || list[0].Done != 8 || list[0].Meta["aws_message_id"] != "m-1" ||
		list[1].Updated != 1 || list[1].Created != 1 {
		t.Fatalf("the imports are %+v", list)
	}
	var rows strings.Builder
	for row, err := range r.client.Rows(ctx, r.Finished, workflow.RowsOptions{}) {
		check(t, err)
		fmt.Fprintf(&rows, "%s %s: %s\n", row.Values["sku"], row.State, row.Message)
	}
	const want = `"KIT" blocked: needs BAD (row 3), which failed
"BAD" failed: column B (price): "x" is not a number
"OLD" succeeded: 
"NEW" succeeded: 
`
	if rows.String() != want {
		t.Errorf("the finished import's rows are\n%s", &rows)
	}
	var results bytes.Buffer
	check(t, r.client.WriteResults(ctx, r.Finished, &results, workflow.ResultsOptions{Format: workflow.CSV}))
	if !strings.Contains(results.String(), "kept") {
		t.Errorf("the results lack the unknown column's cell:\n%s", &results)
	}
}
