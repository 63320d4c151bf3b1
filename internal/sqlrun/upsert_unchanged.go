package sqlrun

import (
	"context"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// A file that is sent again changes few rows, and to lock a row costs the database a write.
// So an upsert that has lately found little to change looks without a lock first.

// fewestToJudge is how many rows tell what the next are like.
const fewestToJudge = 32

// noteChanges learns from the rows of a chunk whether the next should get such a look.
func (u *upserter) noteChanges(rows int) {
	if rows >= fewestToJudge {
		u.tg.mostlyUnchanged.Store(u.unchanged >= rows*3/4)
	}
}

// looksWithoutLock reports whether to try passUnchanged. A step's other actions may count on the lock.
func (u *upserter) looksWithoutLock(slots int) bool {
	locks := !u.tg.upsert.NoUpdate && !u.tx.Traits().OneWriter
	harmless := len(u.program.actions) == 1 && !u.inOrder && u.added == nil && u.hasUniqueKey()
	return locks && harmless && slots >= fewestToJudge && u.tg.mostlyUnchanged.Load()
}

// passUnchanged settles the slots whose one row is stored already, and returns the others.
func (u *upserter) passUnchanged(ctx context.Context, slots []slot) ([]slot, error) {
	search := dialect.Search{Table: u.table, Key: u.tg.key, Columns: u.read[:u.narrow]}
	stored, err := u.find(ctx, search, u.keysOf(slots))
	if err != nil {
		return nil, err
	}
	r, others := u.newRound(0), slots[:0]
	for i, s := range slots {
		next := &s.waiting[0]
		if len(s.waiting) == 1 && len(stored[i]) == 1 && next.member.live() {
			if after, _ := r.changed(next, stored[i][0]); after == nil {
				r.reportStep(&upsertStep{row: next, before: stored[i][0]})
				continue
			}
		}
		others = append(others, s)
	}
	return others, nil
}
