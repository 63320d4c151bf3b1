package dialect

import (
	"context"
	"slices"

	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/sqlrun/sqltext"
)

// Lock is what a search keeps others from doing to its rows until the transaction ends.
type Lock int

// The locks.
const (
	NoLock    Lock = iota
	ForUpdate      // others cannot change the rows
	ForDelete      // nor make new rows refer to them
)

// A Search finds rows by a key.
type Search struct {
	Table   *Table
	Key     Key
	Columns []*Column // those to read
	Lock    Lock
	// Any means that one row for each key is enough. There may still be more.
	Any   bool
	Owner int
}

// Result is filled by the next Flush that succeeds. It is by the place of a key or a
// row among those that were given.
type Result struct {
	// Rows has the rows that were found for each key, or that a write left there.
	Rows [][][]Value
	// Affected is how many rows the database says that a write reached.
	Affected int
	// Refused has the rows that [Write.Sift] left out.
	Refused map[int]*Violation

	firsts [][]Value // backs Rows, as most keys have one row
}

// Find queues one search for all the keys, whose values come from [Column.Fit] or from
// the database. A key that is nil is passed over. Keys may repeat. Without an index
// the table is read once, not once for each key.
func (tx *Tx) Find(ctx context.Context, s Search, keys [][]Value) *Result {
	whole := Set{
		Table: s.Table, Key: s.Key, Keys: keys, Returning: s.Columns, Lock: s.Lock, Any: s.Any, Owner: s.Owner,
		result: newResult(len(keys)),
	}
	tx.find(ctx, &whole)
	return whole.result
}

func (tx *Tx) find(ctx context.Context, whole *Set) {
	if !whole.Table.Lockable {
		whole.Lock = NoLock
	}
	for _, set := range whole.split() {
		tx.awaited = true
		tx.queue(func() error { return tx.session.Find(ctx, set) })
	}
}

func newResult(n int) *Result { return &Result{Rows: make([][][]Value, n), firsts: make([][]Value, n)} }

// Identify returns a text for each key, which is the same for keys that the database
// takes for equal, in any transaction. A nil key gets "". It flushes unless the key is [Key.Exact].
func (tx *Tx) Identify(ctx context.Context, table *Table, key Key, keys [][]Value) ([]string, error) {
	if !key.Exact() {
		whole := Set{Table: table, Key: key, Keys: keys, result: newResult(len(keys))}
		for _, set := range whole.split() {
			tx.queue(func() error { return tx.session.Identify(ctx, set) })
		}
		if err := tx.Flush(ctx); err != nil {
			return nil, err
		}
		keys = whole.result.firsts
	}
	identities := make([]string, len(keys))
	for i, values := range keys {
		identities[i] = Fingerprint(PlainNumbers(values))
	}
	return identities, nil
}

// PlainNumbers spells the numbers among some values as [Column.Fit] does, wherever they came from.
func PlainNumbers(values []Value) []Value {
	for i, v := range values {
		if v.Kind != Decimal && v.Kind != Float {
			continue
		}
		if text, err := record.Decimal.Literal(v.Text); err == nil && text != v.Text {
			values = slices.Clone(values)
			values[i].Text = text
		}
	}
	return values
}

// Select returns a statement that reads the columns of the table's rows without loss, for
// [Tx.Send], which hands them over one by one. where is the user's condition, or "". The
// statement takes a value for each of its Params, whose types the caller may put in Types.
func (tx *Tx) Select(table *Table, columns []*Column, where string) (*Stmt, error) {
	sql := "SELECT " + ReadList(columns) + " FROM " + table.SQL
	if where != "" {
		sql += " WHERE (" + where + "\n)"
	}
	parsed, err := tx.Traits().Syntax.Parse(sql)
	if err == nil && len(parsed) > 1 {
		err = &sqltext.Error{Message: "a condition cannot hold a semicolon"}
	}
	if err != nil {
		return nil, NewError(Misconfigured, err)
	}
	return &Stmt{Statement: parsed[0], Stored: columns}, nil
}
