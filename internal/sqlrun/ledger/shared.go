package ledger

import (
	"context"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// What belongs to a step and to none of its records is stored among the entries, under a
// random negative page and a random part, so that transactions need not agree on a number.
// It is a version byte, the time in 8 bytes, and an image.
var (
	selectShared = dialect.MustStmt(`SELECT entries FROM rowstep_ledger_v1_entries
		WHERE import_key = :key AND step = :step AND page < 0`)
	deleteShared = dialect.MustStmt(`DELETE FROM rowstep_ledger_v1_entries
		WHERE import_key = :key AND step = :step AND page < 0`)
)

const sharedHeader = 1 + 8

// AddShared queues a note of changes that belong to the whole step, such as the rows that
// look-ups created. Its transaction must also [View.Write].
func AddShared(ctx context.Context, tx *dialect.Tx, imp *plan.Import, step string, changes []Change) {
	if len(changes) == 0 {
		return
	}
	data := binary.BigEndian.AppendUint64([]byte{partVersion}, uint64(time.Now().UnixNano()))
	page, part := -1-int(rand.Int32()), int(rand.Int32())
	args := append(stepKey(imp, step), dialect.Int(page), dialect.Int(part), blob(string(AppendImage(data, changes))))
	tx.Send(ctx, insertPart, args, dialect.NoOwner, dialect.Sink{})
}

// Shared returns what AddShared noted, in the order of the writers' clocks.
func Shared(ctx context.Context, tx *dialect.Tx, imp *plan.Import, step string) ([]Change, error) {
	rows, err := tx.Query(ctx, selectShared, stepKey(imp, step)...)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(rows, func(a, b []dialect.Value) int { return strings.Compare(a[0].Text, b[0].Text) })
	var all []Change
	for _, row := range rows {
		data := []byte(row[0].Text)
		if len(data) < sharedHeader {
			return nil, ErrDamaged
		}
		if data[0] != partVersion {
			return nil, newer(data[0])
		}
		changes, err := ReadImage(data[sharedHeader:])
		if err != nil {
			return nil, err
		}
		all = append(all, changes...)
	}
	return all, nil
}

// SetShared queues the replacement of all that AddShared noted.
func SetShared(ctx context.Context, tx *dialect.Tx, imp *plan.Import, step string, changes []Change) {
	tx.Send(ctx, deleteShared, stepKey(imp, step), dialect.NoOwner, dialect.Sink{})
	AddShared(ctx, tx, imp, step, changes)
}
