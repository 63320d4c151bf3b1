package sqlrun

import (
	"context"
	"slices"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// trustedNewKeys is the number of new keys in a row after which the next are taken
// to be new without a look. If one is not, its chunk fails and runs again.
const trustedNewKeys = 32

// upserter is one upsert at work on the members of a chunk.
type upserter struct {
	*chunk
	tg *target
	// The first narrow columns of layout are read from a stored row; a new one is known in all.
	layout
	narrow                     int
	locator, outputs           []int
	updatedImage, createdImage imageLayout
	added                      []int // in updatedImage, and so in createdImage
	// inOrder means that the rows must reach the table in the file's order.
	inOrder bool
	// selfNaming has the rows whose look-ups find the row itself, to be set once it is stored.
	selfNaming []row
	unchanged  int // rows so far
}

// slot is a table's row, with the rows of the file that are still to be applied to it.
type slot struct {
	key     []dialect.Value
	waiting []row
}

func (c *chunk) upsert(ctx context.Context, tg *target, members []member) error {
	u := newUpserter(c, tg)
	rows := c.scratch.rows.room(len(members))
	for i := range members {
		_ = tg.places(&members[i], func(p place) error { // this never fails
			rows = append(rows, row{place: p, cells: fill(c.scratch.cells.room(len(tg.fields)), tg.fields, p.at)})
			return nil
		})
	}
	defer u.noteChanges(len(rows))
	for len(rows) > 0 {
		n := tg.independentRows(rows)
		u.selfNaming = nil
		if err := u.apply(ctx, rows[:n]); err != nil {
			return err
		}
		if err := u.apply(ctx, u.selfNaming); err != nil {
			return err
		}
		rows = rows[n:]
	}
	return nil
}

func newUpserter(c *chunk, tg *target) *upserter {
	u := &upserter{chunk: c, tg: tg, layout: layout{tg.table, slices.Clone(tg.read)}}
	key := lastingKey(tg.table, tg.key)
	if tg.takesBlankKeys(c.Import) && hasSurePrimary(tg.table) {
		key = tg.table.Primary
	}
	u.updatedImage = u.image(key, tg.read, false)
	u.locator = u.add(tg.table.Locator.Columns...)
	for _, returned := range tg.upsert.Returning {
		u.outputs = append(u.outputs, u.add(tg.table.Column(returned.Column))...)
	}
	u.narrow = len(u.read)
	if c.keepImages {
		u.createdImage = u.image(key, tg.read, true)
	}
	for i, f := range tg.fields {
		if f.add {
			u.added = append(u.added, slices.Index(u.updatedImage.indexes, i))
		}
	}
	refersToItself := func(r dialect.Reference) bool { return r.To == r.From }
	u.inOrder = c.rowByRow || !tg.table.Plain || slices.ContainsFunc(tg.table.ForeignKeys, refersToItself)
	return u
}

// apply looks up the rows' values and writes them.
func (u *upserter) apply(ctx context.Context, rows []row) error {
	if len(rows) == 0 {
		return nil
	}
	width := len(u.tg.fields)
	if u.tg.upsert.NoUpdate && !rows[0].secondPass { // the other cells matter only where a row is created
		width = u.tg.keyWidth
	}
	if err := u.resolve(ctx, u.tg.action, u.tg.fields[:width], rows, u.findsItself); err != nil {
		return err
	}
	keys := u.scratch.lists.take(len(rows))
	for i := range rows {
		if rows[i].member.live() {
			u.tg.checkKey(&rows[i])
		}
		if rows[i].member.live() {
			keys[i] = u.scratch.valuesOf(rows[i].cells[:u.tg.keyWidth])
		}
	}
	var identities []string
	if len(rows) > 1 && (!u.tg.distinct || u.tg.each != "" || u.tg.finders != nil) {
		var err error
		if identities, err = u.tx.Identify(ctx, u.table, u.tg.key, keys); err != nil {
			return err
		}
	}
	for from := 0; from < len(rows); {
		slots, n := u.group(rows[from:], keys[from:], identities[min(from, len(identities)):])
		var err error
		if u.looksWithoutLock(len(slots)) {
			slots, err = u.passUnchanged(ctx, slots)
		}
		for len(slots) > 0 && err == nil {
			slots, err = u.round(ctx, slots)
		}
		if err != nil {
			return err
		}
		from += n
	}
	return nil
}

// group sorts the first n rows by the table's row that they are for. identities is empty
// if no two are for the same. Rows that must be in order end before one that would wait
// for an earlier one and then write.
func (u *upserter) group(rows []row, keys [][]dialect.Value, identities []string) (slots []slot, n int) {
	if !u.inOrder || len(identities) == 0 {
		slots = u.scratch.slots.room(len(rows))
	}
	known := map[string]int{}
	for i := range rows {
		if !rows[i].member.live() {
			continue
		}
		if len(identities) > 0 {
			if at, seen := known[identities[i]]; seen {
				if u.inOrder && !u.saysTheSame(&slots[at].waiting[0], &rows[i]) {
					return slots, i
				}
				slots[at].waiting = append(slots[at].waiting, rows[i])
				continue
			}
			known[identities[i]] = len(slots)
		}
		slots = append(slots, slot{key: keys[i], waiting: rows[i : i+1 : i+1]})
	}
	return slots, len(rows)
}

// saysTheSame reports whether a row has nothing to change after the other.
func (u *upserter) saysTheSame(a, b *row) bool {
	return u.added == nil && slices.Equal(a.cells, b.cells)
}

// round reads the slots' stored rows, writes what it can with one statement for each
// verb, and returns the slots that have rows left.
func (u *upserter) round(ctx context.Context, slots []slot) ([]slot, error) {
	stored, err := u.readStored(ctx, slots)
	if err != nil {
		return nil, err
	}
	if u.tg.upsert.NoUpdate {
		var created []row
		for i := range slots {
			if len(stored[i]) == 0 {
				created = append(created, slots[i].waiting[0])
			}
		}
		if err := u.resolve(ctx, u.tg.action, u.tg.fields, created, u.findsItself); err != nil {
			return nil, err
		}
	}
	r := u.newRound(len(slots))
	for i := range slots {
		r.plan(&slots[i], stored[i])
	}
	if !u.inOrder {
		r.writes = u.sortByVerb(r.writes)
	}
	r.chooseReturning()
	u.send(ctx, u.tg.action, r.writes)
	if err := u.await(ctx); err != nil {
		return nil, err
	}
	if err := r.report(ctx); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slots, func(s slot) bool { return len(s.waiting) == 0 }), nil
}

func (u *upserter) readStored(ctx context.Context, slots []slot) ([][][]dialect.Value, error) {
	isUnique := u.hasUniqueKey()
	if isUnique && u.mayGuess(len(slots)) {
		u.guessed = true
		return make([][][]dialect.Value, len(slots)), nil
	}
	if !isUnique && !u.tg.upsert.NoCreate { // nothing else keeps two writers from creating one key
		u.takeTurn(ctx, u.table)
	}
	keys := u.keysOf(slots)
	search := dialect.Search{Table: u.table, Key: u.tg.key, Columns: u.read[:u.narrow], Lock: dialect.ForUpdate}
	if u.tg.upsert.NoUpdate {
		search.Lock = dialect.NoLock
	}
	if u.rowByRow && len(slots) == 1 { // so that a key which its type refuses names its cell
		key := &write{verb: updateVerb, mappings: u.tg.by, Write: dialect.Write{Table: u.table, Columns: u.tg.key.Columns}}
		asked := rowWrite{place: slots[0].waiting[0].place, write: key, values: keys[0]}
		search.Owner = u.owner(sentWork{action: u.tg.action, rows: []rowWrite{asked}})
	}
	return u.find(ctx, search, keys)
}

func (u *upserter) hasUniqueKey() bool {
	return u.tg.key.Index != nil && !u.tg.takesBlankKeys(u.Import)
}

func (u *upserter) keysOf(slots []slot) [][]dialect.Value {
	keys := u.scratch.lists.take(len(slots))
	for i := range slots {
		keys[i] = slots[i].key
	}
	return keys
}

// mayGuess reports whether to insert without a look, leaving it to the unique index to object.
func (u *upserter) mayGuess(keys int) bool {
	tg := u.tg
	certain := tg.table.Plain && tg.distinct && tg.each == "" && tg.key.Index.Where == "" && !tg.key.Index.Deferred
	wanted := !tg.upsert.NoCreate && !tg.upsert.NoUpdate && !tg.namesOwnTable() && keys > 1
	return certain && wanted && !u.lookFirst && tg.chunksToSift.Load() <= 0 && tg.newKeys.Load() >= trustedNewKeys
}
