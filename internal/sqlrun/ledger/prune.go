package ledger

import (
	"context"
	"time"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// ownerPage is the page of the row that names an import's importer, in its column step.
// An import from before there were such rows has none, so no importer prunes it.
const ownerPage = -1

var (
	selectWriters = dialect.MustStmt(`SELECT DISTINCT import_id FROM rowstep_ledger_v1 WHERE import_key = :key`)
	selectOld     = dialect.MustStmt(`SELECT import_key FROM rowstep_ledger_v1 GROUP BY import_key
		HAVING max(written_at) < :time`)
	selectOwnOld = dialect.MustStmt(`SELECT import_key FROM rowstep_ledger_v1 GROUP BY import_key
		HAVING max(written_at) < :time AND max(CASE WHEN page = -1 AND step = :importer THEN 1 END) = 1`)
	deletePages   = dialect.MustStmt(`DELETE FROM rowstep_ledger_v1 WHERE import_key = :key`)
	deleteEntries = dialect.MustStmt(`DELETE FROM rowstep_ledger_v1_entries WHERE import_key = :key`)
)

// Recorded reports whether the ledger, which must exist, has anything of an import.
func Recorded(ctx context.Context, tx *dialect.Tx, identity string) (bool, error) {
	writers, err := tx.Query(ctx, selectWriters, dialect.String(identity))
	return len(writers) > 0, err
}

// Purge removes an import's entries, unless a later import of the same
// identity has taken them over.
func Purge(ctx context.Context, tx *dialect.Tx, identity, importID string) error {
	key := dialect.String(identity)
	writers, err := tx.Query(ctx, selectWriters, key)
	if err != nil {
		return err
	}
	for _, writer := range writers {
		if writer[0].Text > importID { // IDs sort by time
			return nil
		}
	}
	return remove(ctx, tx, [][]dialect.Value{{key}})
}

// Prune removes the entries of an importer's imports that last wrote before the time.
// The importer "" stands for all.
func Prune(ctx context.Context, tx *dialect.Tx, importer string, before time.Time) error {
	st, args := selectOld, []dialect.Value{timestamp(before)}
	if importer != "" {
		st = selectOwnOld
		args = append(args, dialect.String(importer))
	}
	old, err := tx.Query(ctx, st, args...)
	if err != nil {
		return err
	}
	return remove(ctx, tx, old)
}

func remove(ctx context.Context, tx *dialect.Tx, keys [][]dialect.Value) error {
	for _, key := range keys {
		tx.Send(ctx, deletePages, key, dialect.NoOwner, dialect.Sink{})
		tx.Send(ctx, deleteEntries, key, dialect.NoOwner, dialect.Sink{})
	}
	return tx.Flush(ctx)
}
