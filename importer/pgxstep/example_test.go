package pgxstep_test

import (
	"context"
	"errors"
	"log"
	"os"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/importer/pgxstep"
)

type Product struct {
	SKU  string `sheet:"SKU,required,key"`
	Name string `sheet:"Name"`
}

// products is an importer for a table whose row-level security goes by the setting app.tenant.
func products(pool *pgxpool.Pool) (*importer.Importer, error) {
	db := pgxstep.DB(pool)
	pgxstep.OnBegin(db, func(ctx context.Context, tx pgx.Tx, imp importer.Import) error {
		_, err := tx.Exec(ctx, "SELECT set_config('app.tenant', $1, true)", imp.Tenant)
		return err
	})
	db.OnError(func(err error) error {
		if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.ConstraintName == "one_name" {
			return importer.RejectColumn("Name", "another product has this name")
		}
		return nil
	})
	save := func(ctx context.Context, tx pgx.Tx, row *importer.Row[Product]) error {
		_, err := tx.Exec(ctx, "INSERT INTO products (sku, name) VALUES ($1, $2)", row.Value.SKU, row.Value.Name)
		return err
	}
	remove := func(ctx context.Context, tx pgx.Tx, row *importer.Row[Product]) error {
		_, err := tx.Exec(ctx, "DELETE FROM products WHERE sku = $1", row.Value.SKU)
		return err
	}
	return importer.New(importer.Config[Product]{Name: "products", Action: pgxstep.FuncWithUndo(db, save, remove)})
}

func Example() {
	pool, err := pgxpool.New(context.Background(), os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Close()
	if _, err := products(pool); err != nil { // give the importer to a workflow.Worker
		log.Print(err)
	}
}
