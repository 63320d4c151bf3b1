package sqlrun

import (
	"context"
	"fmt"
	"slices"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// restorer puts back what one upsert, sync or missing found in different rows of a table.
type restorer struct {
	*chunk
	action *action
	// layout begins with the columns of the widest image, which has those of all.
	layout
	guard                  *referenceGuard
	remove, update, insert write
	doomed                 []doomedRow
	writes                 []rowWrite
}

func (c *chunk) restore(ctx context.Context, a *action, changes []undoing) error {
	b := c.binder()
	table := b.table(ctx, changes[0].Table)
	if table == nil {
		return b.firstError()
	}
	widest := slices.MaxFunc(changes, func(a, b undoing) int { return len(a.Columns) - len(b.Columns) })
	columns := b.columns(table, widest.Columns)
	if err := b.firstError(); err != nil {
		return err
	}
	r := &restorer{chunk: c, action: a, layout: layout{table, slices.Clone(columns)}}
	r.guard = c.guardFor(&r.layout, c.Cascade)
	key := dialect.Key{Columns: columns[:len(widest.Key)]}
	r.remove = write{verb: deleteVerb, Write: dialect.Write{Table: table, Key: table.Locator}}
	r.update = write{verb: updateVerb, Write: dialect.Write{Table: table, Key: table.Locator, Columns: columns}}
	r.insert = write{verb: insertVerb, Write: dialect.Write{Table: table, Key: key, Columns: columns}}
	if a.kind == upsertAction {
		key = table.Key(key.Columns)
	}
	keys := make([][]dialect.Value, len(changes))
	for i, u := range changes {
		keys[i] = u.Key
	}
	search := dialect.Search{Table: table, Key: key, Columns: r.read, Lock: dialect.ForDelete}
	if a.kind == syncAction {
		if err := c.claimParents(ctx, a, table, keys); err != nil {
			return err
		}
	}
	stored, err := c.find(ctx, search, keys)
	if err != nil {
		return err
	}
	for i, u := range changes {
		if !u.member.live() || !r.plan(u, stored[i]) {
			keys[i] = nil
		}
	}
	if err := r.write(ctx); err != nil || table.Plain {
		return err
	}
	return r.confirm(ctx, search, changes, keys, stored)
}

// plan notes the writes that take a change back, and reports whether there are any.
func (r *restorer) plan(u undoing, stored [][]dialect.Value) bool {
	switch {
	case stillHold(stored, u.After, u.Watched):
		r.putBack(u, stored)
		if r.action.kind == missingAction {
			u.member.call.Draft.Count(r.table.Name+" rows restored", 1)
		}
		return true
	case len(u.Added) > 0 && len(stored) == 1 && r.subtract(u, stored[0]):
		return true
	case stillHold(stored, u.Before, u.Watched): // someone has done it for us
	case r.action.kind == missingAction: // one row must not keep all the others from coming back
		u.member.call.Draft.Count(r.table.Name+" rows left as they are, having changed since", 1)
	default:
		u.member.reject(changedSince(r.table, describeChange(u, stored)))
	}
	return false
}

// subtract takes what was added from a row whose other columns are as the import left them.
func (r *restorer) subtract(u undoing, stored []dialect.Value) bool {
	after := u.After[0]
	wanted := slices.Clone(stored[:len(u.Columns)])
	for i := range u.Columns {
		var before dialect.Value
		if len(u.Before) > 0 {
			before = u.Before[0][i]
		}
		switch {
		case slices.Contains(u.Added, i):
			var misfit *dialect.Misfit
			if wanted[i], misfit = addTo(r.read[i], stored[i], before, after[i]); misfit != nil {
				return false
			}
		case i < u.Watched && !holds(stored[i], after[i]):
			return false
		case len(u.Before) > 0:
			wanted[i] = before
		}
	}
	if len(u.Before) == 0 {
		u.member.call.Draft.Count(r.table.Name+" rows kept, since others have added to them", 1)
	}
	r.change(u.member, stored, wanted)
	return true
}

func (r *restorer) putBack(u undoing, stored [][]dialect.Value) {
	identity := r.identity(u)
	gone := map[string][][]dialect.Value{}
	for _, row := range u.Before {
		gone[identity(row)] = append(gone[identity(row)], row)
	}
	take := func(id string) (row []dialect.Value) {
		if rows := gone[id]; len(rows) > 0 {
			row = rows[0]
			gone[id] = rows[1:]
		}
		return row
	}
	p := place{member: u.member}
	were := make([][]dialect.Value, len(stored))
	for i, row := range stored {
		were[i] = take(identity(row))
		if were[i] == nil {
			r.doomed = append(r.doomed, doomedRow{u.member, row})
			r.writes = append(r.writes, rowWrite{place: p, write: &r.remove, key: project(row, r.guard.locator)})
		}
	}
	for i, row := range slices.Backward(stored) {
		if were[i] != nil {
			r.change(u.member, row, were[i])
		}
	}
	for _, row := range u.Before {
		if row = take(identity(row)); row != nil {
			r.writes = append(r.writes, rowWrite{place: p, write: &r.insert, values: r.padded(row)})
		}
	}
}

// padded returns an image's row with a value for each column of the writes.
func (r *restorer) padded(row []dialect.Value) []dialect.Value {
	values := slices.Repeat([]dialect.Value{{Kind: dialect.Omitted}}, len(r.insert.Columns))
	copy(values, row)
	return values
}

func (r *restorer) change(m *member, stored, wanted []dialect.Value) {
	values, differs := r.padded(nil), false
	for i, v := range wanted {
		if v != stored[i] {
			values[i] = v
			differs = true
		}
	}
	if differs {
		key := project(stored, r.guard.locator)
		r.writes = append(r.writes, rowWrite{place: place{member: m}, write: &r.update, key: key, values: values})
	}
}

// identity returns what tells apart the rows that have a change's key.
func (r *restorer) identity(u undoing) func([]dialect.Value) string {
	columns := r.read[:len(u.Columns)]
	isLeftOut := func(c *dialect.Column) bool { return !c.Generated && !slices.Contains(columns, c) }
	isOneRow := len(u.Before) == 1 && len(u.After) == 1
	if isOneRow && (r.action.kind != syncAction || slices.ContainsFunc(r.table.Columns, isLeftOut)) {
		return func([]dialect.Value) string { return "" }
	}
	var identifying []int
	hasPrimary := r.table.Primary != nil && dialect.Within(r.table.Primary, columns)
	for i, column := range columns {
		if !hasPrimary || slices.Contains(r.table.Primary, column) {
			identifying = append(identifying, i)
		}
	}
	return func(row []dialect.Value) string { return dialect.Fingerprint(project(row, identifying)) }
}

func (r *restorer) write(ctx context.Context) error {
	if err := r.protect(ctx, r.guard, r.doomed, allowCascade); err != nil {
		return err
	}
	r.writes = r.sortByVerb(slices.DeleteFunc(r.writes, func(w rowWrite) bool { return !w.member.live() }))
	var others, inserts []rowWrite
	for _, w := range r.writes {
		if w.write.verb == insertVerb && r.reusedID() >= 0 {
			inserts = append(inserts, w)
		} else {
			others = append(others, w)
		}
	}
	r.send(ctx, r.action, others)
	if err := r.giveUpTakenIDs(ctx, inserts); err != nil {
		return err
	}
	// Those that keep their IDs come first, so that no new ID is one of theirs.
	slices.SortStableFunc(inserts, func(a, b rowWrite) int { return a.tag - b.tag })
	r.send(ctx, r.action, inserts)
	return r.await(ctx)
}

// reusedID returns the column whose numbers the table gives out again, or -1.
func (r *restorer) reusedID() int {
	return slices.IndexFunc(r.insert.Columns, func(c *dialect.Column) bool { return c.Reused })
}

// giveUpTakenIDs lets a row come back under a new ID if its old one is now another row's, and tags it.
func (r *restorer) giveUpTakenIDs(ctx context.Context, inserts []rowWrite) error {
	id := r.reusedID()
	if len(inserts) == 0 || id < len(r.insert.Key.Columns) {
		return nil
	}
	keys := make([][]dialect.Value, len(inserts))
	for i := range inserts {
		keys[i] = inserts[i].values[id : id+1]
	}
	column := r.insert.Columns[id : id+1]
	taken, err := r.find(ctx, dialect.Search{Table: r.table, Key: dialect.Key{Columns: column}, Columns: column}, keys)
	for i := 0; i < len(inserts) && err == nil; i++ {
		if len(taken[i]) > 0 {
			inserts[i].values[id] = dialect.Value{Kind: dialect.Omitted}
			inserts[i].tag = 1
		}
	}
	return err
}

// confirm fails the members whose rows a trigger or a policy has kept from coming back.
func (r *restorer) confirm(
	ctx context.Context, search dialect.Search, changes []undoing, keys [][]dialect.Value, were [][][]dialect.Value,
) error {
	search.Lock = dialect.NoLock
	stored, err := r.find(ctx, search, keys)
	for i := 0; i < len(changes) && err == nil; i++ {
		u := changes[i]
		if keys[i] == nil || !u.member.live() || len(u.Added) > 0 {
			continue
		}
		untouched := identicalRows(stored[i], were[i], u.Watched) && !stillHold(stored[i], u.Before, u.Watched)
		if untouched || len(stored[i]) != len(u.Before) {
			u.member.reject(suppressed(r.table, "put back"))
		}
	}
	return err
}

func describeChange(u undoing, stored [][]dialect.Value) string {
	key := quote(dialect.String(spell(u.Key, ", ")))
	if len(stored) == 0 {
		return key + " was deleted"
	}
	for i := 0; len(stored) == 1 && len(u.After) == 1 && i < u.Watched; i++ {
		if was, is := u.After[0][i], stored[0][i]; !holds(is, was) && !slices.Contains(u.Added, i) {
			return fmt.Sprintf("%s of %s was %s and is now %s", u.Columns[i], key, quote(was), quote(is))
		}
	}
	return "the rows for " + key + " are no longer those that the import left"
}

func changedSince(table *dialect.Table, detail string) *plan.Rejection {
	cause := "the row in " + table.Name + " was changed after the import, so it is left as it is"
	return &plan.Rejection{Message: cause + ": " + detail, Cause: cause, Facts: codeChangedSince.With("table", table.Name)}
}
