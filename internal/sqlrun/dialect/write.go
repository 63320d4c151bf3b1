package dialect

import (
	"context"
	"slices"
)

// A Write is an insert, an update or a delete of a set of rows. Its values come from
// [Column.Fit] or from the database. A row or a key that is nil is passed over. The slices
// must stay as they are until the next Flush.
//
// A write that the database passes over in silence, or whose row is gone, fails with the
// rule Suppressed. One that a trigger sends to another partition does not.
type Write struct {
	Table   *Table
	Columns []*Column // those that an insert or an update sets
	// Key picks the rows of an update or a delete; it is usually the table's Locator. For an
	// insert it is made of some of Columns and finds a new row again: give the narrowest there is.
	Key Key
	// Returning has the columns to read from the rows as an insert or an update has left
	// them, after any trigger. It may be nil.
	Returning []*Column
	// Sift makes an insert or an update leave out the rows that it can tell would break a
	// rule, and list them in [Result.Refused]. Others still fail it. It may cost a round
	// trip, so it is for steps that have met a violation.
	Sift bool
	// Restore means that an insert puts back rows that the table had, so that no sequence has to move.
	Restore bool
	Owner   int
}

// queued is a write that has yet to be confirmed.
type queued struct {
	*Set
	verb verb
}

type verb int

const (
	inserting verb = iota
	updating
	deleting
)

// Insert queues the rows, which get their generated IDs in this order. A value of the
// kind Omitted leaves its column to the table's default.
func (tx *Tx) Insert(ctx context.Context, w Write, rows [][]Value) *Result {
	return tx.write(ctx, inserting, w, nil, rows)
}

// Update queues a change to the rows of each key, no two of which may find the same row.
// A value of the kind Omitted leaves its column as it is; a row must set something.
func (tx *Tx) Update(ctx context.Context, w Write, keys, rows [][]Value) *Result {
	return tx.write(ctx, updating, w, keys, rows)
}

// Delete queues the removal of the rows of each key.
func (tx *Tx) Delete(ctx context.Context, w Write, keys [][]Value) *Result {
	w.Columns, w.Returning, w.Sift = nil, nil, false
	return tx.write(ctx, deleting, w, keys, nil)
}

func (tx *Tx) write(ctx context.Context, does verb, w Write, keys, rows [][]Value) *Result {
	whole := &Set{
		Table: w.Table, Key: w.Key, Keys: keys, Columns: w.Columns, Rows: rows, Owner: w.Owner,
		Sift: w.Sift, Restore: w.Restore, result: newResult(max(len(keys), len(rows))),
	}
	returns := w.Table.Returns || does == updating && w.Table.movesOnUpdate(w.Key)
	if returns {
		whole.Returning = w.Returning
	}
	if w.Sift && w.Table.Plain {
		for _, set := range whole.split() {
			tx.queue(func() error { return tx.session.Screen(ctx, set) })
		}
		tx.failure = tx.Flush(ctx)
	}
	run := map[verb]func(context.Context, *Set) error{
		inserting: tx.session.Insert, updating: tx.session.Update, deleting: tx.session.Delete,
	}[does]
	for _, set := range whole.split() {
		if w.Table.Unsafe != "" {
			tx.queue(func() error { return Misconfiguredf("%s", w.Table.Unsafe) })
		}
		tx.awaited = true
		tx.writes = append(tx.writes, &queued{Set: set, verb: does})
		tx.queue(func() error { return run(ctx, set) })
	}
	if w.Returning != nil && !returns && tx.failure == nil {
		tx.find(ctx, whole.readBack(w.Returning, whole.result))
	}
	if !w.Table.Plain { // to confirm it before anything else changes the table
		tx.failure = tx.Flush(ctx)
	}
	return whole.result
}

// movesOnUpdate reports whether the key is an address that an update changes, which
// only the update itself can then follow.
func (t *Table) movesOnUpdate(k Key) bool {
	return slices.ContainsFunc(k.Columns, func(c *Column) bool { return c.Address && c.Cast != "" })
}

// readBack returns the search for the set's rows as the write leaves them.
func (s *Set) readBack(columns []*Column, into *Result) *Set {
	keys := make([][]Value, s.Len())
	for i := range keys {
		if !s.passesOver(i) {
			keys[i] = s.keyAfter(i)
		}
	}
	return &Set{Table: s.Table, Key: s.Key, Keys: keys, Returning: columns, Owner: s.Owner, result: into}
}

func (s *Set) keyAfter(i int) []Value {
	key := make([]Value, len(s.Key.Columns))
	if s.Keys != nil {
		copy(key, s.Keys[i])
	}
	for k, c := range s.Key.Columns {
		if at := slices.Index(s.Columns, c); at >= 0 && s.Rows[i][at].Kind != Omitted {
			key[k] = s.Rows[i][at]
		}
	}
	return key
}

// confirm looks at the table if a write reached fewer rows than it was meant to. The
// count alone does not tell: it is also short where a trigger does the work itself.
func (tx *Tx) confirm(ctx context.Context, w *queued) error {
	if w.affected+w.refused >= w.Len() {
		return nil
	}
	read := w.Columns
	if read == nil {
		read = w.Key.Columns
	}
	now := newResult(w.Len())
	if len(w.Key.Columns) > 0 {
		tx.find(ctx, w.readBack(read, now))
		if err := tx.Flush(ctx); err != nil {
			return err
		}
	}
	for i, rows := range now.Rows {
		if !w.passesOver(i) && !w.tookEffect(i, rows) {
			v := Violation{Rule: Suppressed, Table: w.Table.Name, Param: Unplaced}
			v.Message = "a policy, a rule or a trigger of " + w.Table.Name + " kept the row from being " +
				[]string{inserting: "stored", updating: "changed", deleting: "removed"}[w.verb]
			return w.Blame(v.AsError(), i)
		}
	}
	return nil
}

func (w *queued) tookEffect(i int, stored [][]Value) bool {
	switch w.verb {
	case deleting:
		return len(stored) == 0
	case inserting:
		return len(stored) > 0
	default:
		return len(stored) > 0 && slices.EqualFunc(stored[0], w.Rows[i], Value.Holds)
	}
}

// Pinpoint adds to a violation what the database left out: which foreign key failed, or
// which column did not take its value. Call it after Rewind, with the values that the one row
// at fault had for the columns. For a delete, give no columns.
func (tx *Tx) Pinpoint(ctx context.Context, v *Violation, table *Table, columns []*Column, row []Value) {
	switch {
	case v.Rule == ForeignKey && v.Other == "" && columns == nil:
		v.Rule = Referenced
	case table != nil && columns != nil:
		for _, set := range (&Set{Table: table, Columns: columns, Rows: [][]Value{row}, result: newResult(1)}).split() {
			tx.session.Pinpoint(ctx, set, v)
		}
	}
}
