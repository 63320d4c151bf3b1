// Package sqlstep makes steps whose writes to PostgreSQL, MySQL or SQLite happen
// exactly once for each record, on the program's own *sql.DB.
//
//	db := sqlstep.Postgres(pool)
//
// # Declaring what to write
//
// [Do] makes a step of one or more actions, which are atomic for each record.
// [Upsert] creates or updates a row, [Sync] gives a parent exactly the listed
// children, and [SQL] runs statements of your own:
//
//	{Name: "build", Action: sqlstep.Do(db,
//		sqlstep.Upsert{Table: "products", Key: []string{"sku"}, Columns: sqlstep.Named("name", "price")},
//		sqlstep.SQL{Run: "INSERT INTO log (sku, import) VALUES (:sku, :import.id)"},
//	)}
//
// A [Lookup] turns a name in the sheet into an ID, and [Missing] retires the stored
// rows that the file does not name.
//
// Such steps write many records with one statement, run in dry runs, and tell the
// sheet's author which cell broke a constraint. All but SQL undo themselves in a revert.
//
// # Writing in Go
//
// [Func] makes a step of a function, which gets the transaction:
//
//	{Name: "build", Action: sqlstep.Func(db, func(ctx context.Context, tx *sql.Tx, row *importer.Row[Product]) error {
//		_, err := tx.ExecContext(ctx, "INSERT INTO products (sku) VALUES ($1)", row.Value.SKU)
//		return err
//	})}
//
// The importer's AroundSave wraps what the function passes to row.Save, and the
// actions of a [Do]. It runs inside the transaction, so it returns before the commit.
//
// # The ledger
//
// Many records share a transaction, which also notes their outcomes in two tables
// of the same database. A record that is delivered again gets its outcome from
// there and is not written twice. The first step to run creates the tables; put
// [DB.LedgerDDL] in a migration if the program may not.
//
// docs/sql.md is the reference.
package sqlstep
