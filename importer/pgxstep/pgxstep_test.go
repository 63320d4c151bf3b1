package pgxstep_test

import (
	"context"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/importer/pgxstep"
	"github.com/rowstep/rowstep/importer/sqlstep"
	"github.com/rowstep/rowstep/internal/dev/testserver/testdb"
	"github.com/rowstep/rowstep/workflow"
	"github.com/rowstep/rowstep/workflow/workflowtest"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func openPool(t *testing.T, url string) *pgxpool.Pool {
	pool, err := pgxpool.New(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(pool.Close)
	return pool
}

func TestTheExampleKeepsTenantsApart(t *testing.T) {
	db := testdb.New(t, testdb.Postgres)
	db.Exec(t, `CREATE TABLE products (tenant text DEFAULT current_setting('app.tenant'), sku text, name text,
			CONSTRAINT one_name UNIQUE (tenant, name));
		ALTER TABLE products ENABLE ROW LEVEL SECURITY;
		CREATE POLICY own ON products USING (tenant = current_setting('app.tenant'));
		INSERT INTO products VALUES ('other', 'A', 'Axle');`+pgxstep.DB(openPool(t, db.URL)).LedgerDDL()+`
		CREATE ROLE service LOGIN; GRANT ALL ON ALL TABLES IN SCHEMA public TO service`)
	imp, err := products(openPool(t, strings.Replace(db.URL, "postgres@", "service@", 1)))
	if err != nil {
		t.Fatal(err)
	}
	result := workflowtest.Run(t, imp, strings.NewReader("SKU,Name\nA,Axle\nB,Axle\n"),
		workflow.SubmitOptions{Tenant: "acme"})
	if row := result.Row(3); result.Succeeded != 1 || row.Message != "another product has this name" {
		t.Errorf("%+v\n%+v", result.Status, row)
	}
	db.Want(t, "SELECT * FROM products ORDER BY 1", "acme|A|Axle", "other|A|Axle")
	result.Revert()
	db.Want(t, "SELECT * FROM products", "other|A|Axle")
}

func TestMisusePausesTheImport(t *testing.T) {
	db := testdb.New(t, testdb.Postgres)
	postgres := pgxstep.DB(openPool(t, db.URL))
	for want, step := range map[string]importer.Action{
		"must not commit": pgxstep.Func(postgres, func(ctx context.Context, tx pgx.Tx, _ *importer.Row[Product]) error {
			return tx.Commit(ctx)
		}),
		"left rows or a batch open": pgxstep.Func(postgres,
			func(ctx context.Context, tx pgx.Tx, _ *importer.Row[Product]) error {
				_, err := tx.Query(ctx, "SELECT 1")
				return err
			}),
		"needs a database from": pgxstep.Func(sqlstep.SQLite(testdb.New(t, testdb.SQLite).Pool),
			func(context.Context, pgx.Tx, *importer.Row[Product]) error { return nil }),
	} {
		imp, err := importer.New(importer.Config[Product]{Name: "products", Action: step})
		if err != nil {
			t.Fatal(err)
		}
		result := workflowtest.Run(t, imp, strings.NewReader("SKU\nA\n"))
		if result.State != workflow.Paused || !strings.Contains(result.Reason, want) {
			t.Errorf("got %+v, want %s", result.Status, want)
		}
	}
}
