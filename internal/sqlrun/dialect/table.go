package dialect

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rowstep/rowstep/internal/sqlrun/sqltext"
)

// Table is a table's definition, and makes statements for it. It belongs to
// one transaction.
type Table struct {
	Name    string // without its schema
	Columns []*Column
	// Primary is the primary key. Locator finds a row again within one
	// transaction: it is the primary key, or the row's address.
	Primary, Locator []*Column
	Uniques          [][]*Column // the primary key among them
	// Plain means that an INSERT stores its rows as it returns them, or fails: no
	// trigger, rule or conflict clause can come between. It is known of PostgreSQL only.
	Plain bool

	dialect     Dialect
	quoted      string
	checks      map[string]CheckRule
	indexed     []*Column    // those that lead an index
	foreignKeys []foreignKey // SQLite only

	statements map[string]*Stmt
}

// Column is a column of a [Table].
type Column struct {
	Name       string
	Type       string // as declared
	NotNull    bool
	HasDefault bool
	Generated  bool // it cannot be written
	Time       bool // it holds a point in time

	position int
	quoted   string
	cast     string // PostgreSQL's name for the type, without a length
}

// CheckRule is a CHECK constraint.
type CheckRule struct {
	Condition string
	Columns   []string
}

// Table looks a table up. It returns nil if there is none.
func (tx *Tx) Table(ctx context.Context, name string) (*Table, error) {
	return tx.session.describe(ctx, tx, sqltext.SplitName(name))
}

func (t *Table) add(c *Column) *Column {
	c.position, c.quoted = len(t.Columns), sqltext.Quote(c.Name)
	t.Columns = append(t.Columns, c)
	return c
}

// Column returns the column of that name, in any letter case, or nil.
func (t *Table) Column(name string) *Column {
	var found *Column
	for _, c := range t.Columns {
		if c.Name == name || found == nil && strings.EqualFold(c.Name, name) {
			found = c
		}
	}
	return found
}

// Check returns a CHECK constraint by its name, or by its condition, which is what
// SQLite reports for one without a name. t may be nil.
func (t *Table) Check(name string) CheckRule {
	if t == nil {
		return CheckRule{Condition: name}
	}
	rule := t.checks[name]
	if rule.Condition = cmp.Or(rule.Condition, name); rule.Columns == nil {
		for _, c := range t.Columns {
			if sqltext.Mentions(rule.Condition, c.Name) {
				rule.Columns = append(rule.Columns, c.Name)
			}
		}
	}
	return rule
}

// Unique reports whether no two rows can agree in the columns.
func (t *Table) Unique(columns []*Column) bool {
	return slices.ContainsFunc(t.Uniques, func(unique []*Column) bool { return Within(unique, columns) })
}

// Within reports whether all of some are among others.
func Within(some, others []*Column) bool {
	return !slices.ContainsFunc(some, func(c *Column) bool { return !slices.Contains(others, c) })
}

// Names returns the columns' names.
func Names(columns []*Column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}

// Insert returns the statement that adds rows. The values of identity columns
// are taken as given. returning may be nil.
func (t *Table) Insert(columns []*Column, rows int, returning []*Column) *Stmt {
	return t.statement('i', rows, columns, returning, func() string {
		tuples := make([]string, rows)
		for row := range tuples {
			tuples[row] = "(" + join(columns, ", ", func(i int, _ *Column) string { return t.dialect.Placeholder(row*len(columns) + i) }) + ")"
		}
		override := ""
		if t.dialect == Postgres {
			override = " OVERRIDING SYSTEM VALUE"
		}
		quoted := func(_ int, c *Column) string { return c.quoted }
		sql := fmt.Sprintf("INSERT INTO %s (%s)%s VALUES %s", t.quoted, join(columns, ", ", quoted), override, strings.Join(tuples, ", "))
		if returning != nil {
			sql += " RETURNING " + join(returning, ", ", quoted)
		}
		return sql
	})
}

// Update returns the statement that takes the values of set, then those of where.
func (t *Table) Update(set, where []*Column) *Stmt {
	return t.statement('u', 0, set, where, func() string {
		return fmt.Sprintf("UPDATE %s SET %s WHERE %s", t.quoted, t.equate(set, 0, ", "), t.equate(where, len(set), " AND "))
	})
}

// Delete returns the statement that removes the rows with the values of where.
func (t *Table) Delete(where []*Column) *Stmt {
	return t.statement('d', 0, nil, where, func() string {
		return fmt.Sprintf("DELETE FROM %s WHERE %s", t.quoted, t.equate(where, 0, " AND "))
	})
}

func (t *Table) equate(columns []*Column, firstParam int, separator string) string {
	return join(columns, separator, func(i int, c *Column) string { return c.quoted + " = " + t.dialect.Placeholder(firstParam+i) })
}

func join(columns []*Column, separator string, spell func(int, *Column) string) string {
	parts := make([]string, len(columns))
	for i, c := range columns {
		parts[i] = spell(i, c)
	}
	return strings.Join(parts, separator)
}

// statement builds each statement once. verb, rows and the columns tell them apart.
func (t *Table) statement(verb byte, rows int, first, second []*Column, build func() string) *Stmt {
	var buffer [64]byte
	key := binary.AppendUvarint(append(buffer[:0], verb), uint64(rows))
	for _, columns := range [][]*Column{first, second} {
		key = binary.AppendUvarint(key, uint64(len(columns)))
		for _, c := range columns {
			key = binary.AppendVarint(key, int64(c.position))
		}
	}
	st := t.statements[string(key)]
	if st == nil {
		st = &Stmt{SQL: build(), replan: verb == 'f' || verb == 'l'}
		t.statements[string(key)] = st
	}
	return st
}

// A Search finds the rows that have given values in some columns.
type Search struct {
	Table   *Table
	By      []*Column
	Columns []*Column // those to read
	Lock    bool      // until the transaction ends
}

// Find returns the rows for each of the keys, with one statement. A key has no
// null in it. One that is nil is passed over, and if all are, nothing is flushed.
func (tx *Tx) Find(ctx context.Context, s Search, keys [][]Value) ([][][]Value, error) {
	found := make([][][]Value, len(keys))
	var places []int
	for i, key := range keys {
		if key != nil {
			places = append(places, i)
		}
	}
	if places == nil {
		return found, nil
	}
	verb, build, encode := byte('f'), s.postgresSQL, postgresKeys
	if s.Lock {
		verb = 'l'
	}
	if tx.Dialect == SQLite {
		build, encode = s.sqliteSQL, sqliteKeys
	}
	st := s.Table.statement(verb, 0, s.By, s.Columns, build)
	firsts := make([][]Value, len(keys)) // most keys have one row
	args := encode(len(places), func(n int) []Value { return keys[places[n]] })
	tx.Send(ctx, st, args, NoOwner, func(_ []string, row []Value) error {
		if row == nil {
			return nil
		}
		n, err := strconv.Atoi(row[0].Text)
		i := places[n]
		if found[i] == nil {
			found[i] = firsts[i : i : i+1]
		}
		found[i] = append(found[i], row[1:])
		return err
	})
	return found, tx.Flush(ctx)
}

// indexed reports whether an index serves the search. Then it is spelled so as
// to use that index whatever the statistics say, as they lag behind an import.
func (s Search) indexed() bool {
	return slices.ContainsFunc(s.By, func(c *Column) bool { return slices.Contains(s.Table.indexed, c) })
}
