package sqlrun

import (
	"context"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/ledger"
	"github.com/rowstep/rowstep/internal/wording/suggest"
)

// target is an upsert or a sync, fitted to its table and to the file.
type target struct {
	*action
	table *dialect.Table
	// mapped has the action's by, then those of its columns that the file can fill.
	mapped []*mapping
	// read has the columns of mapped, the table's other stored columns with its
	// times last, and from len(names) on those to return or to locate a row by.
	read  []*dialect.Column
	names []string
	// watched is how many of read tell that someone has changed a row. The times
	// that a database keeps by itself do not.
	watched int
	keys    []int // of mapped: what tells a sync's children apart, if anything does
}

// cell is a value for a table's column.
type cell struct {
	dialect.Value
	firm bool // it replaces a stored value
}

func (c *chunk) needTable(ctx context.Context, name string) (*dialect.Table, error) {
	table, err := c.table(ctx, name)
	if table == nil && err == nil {
		err = misconfigured("the database has no table %s; create it, for example in setup", name)
	}
	return table, err
}

func needColumns(table *dialect.Table, names ...string) ([]*dialect.Column, error) {
	columns := make([]*dialect.Column, len(names))
	for i, name := range names {
		if columns[i] = table.Column(name); columns[i] == nil {
			return nil, misconfigured("the table %s has no column %q%s", table.Name, name, suggest.Hint(name, dialect.Names(table.Columns)))
		}
	}
	return columns, nil
}

func (c *chunk) target(ctx context.Context, a *action) (*target, error) {
	if c.targets[a.number] != nil {
		return c.targets[a.number], nil
	}
	table, err := c.needTable(ctx, a.table)
	if err != nil {
		return nil, err
	}
	tg := &target{action: a, table: table}
	for _, m := range slices.Concat(a.by, a.columns) {
		if lacking(c.Import, m.needs) < 0 {
			tg.mapped, tg.names = append(tg.mapped, m), append(tg.names, m.column)
		}
	}
	if tg.read, err = needColumns(table, tg.names...); err != nil {
		return nil, err
	}
	if key := tg.read[:len(a.by)]; a.kind == upserting && !table.Unique(key) {
		return nil, misconfigured("upsert needs a unique index on its key; add one with: CREATE UNIQUE INDEX %s_key ON %s (%s)",
			table.Name, a.table, strings.Join(dialect.Names(key), ", "))
	}
	tg.findKeys()
	for _, times := range []bool{false, true} {
		tg.watched = len(tg.read)
		for _, column := range table.Columns {
			if column.Time == times && !column.Generated && !slices.Contains(tg.read, column) {
				tg.read = append(tg.read, column)
			}
		}
	}
	tg.names = dialect.Names(tg.read)
	last := table.Locator
	if a.kind == upserting {
		if last, err = needColumns(table, a.returning...); err != nil {
			return nil, err
		}
	}
	tg.read = append(tg.read, last...)
	c.targets[a.number] = tg
	return tg, nil
}

// findKeys takes the declared key, or else the table's one unique index over the
// children's columns.
func (tg *target) findKeys() {
	children := tg.read[len(tg.by):]
	var indexes [][]*dialect.Column
	for _, unique := range tg.table.Uniques {
		if slices.ContainsFunc(unique, func(c *dialect.Column) bool { return slices.Contains(children, c) }) {
			indexes = append(indexes, unique)
		}
	}
	declared := slices.ContainsFunc(tg.columns, func(m *mapping) bool { return m.key })
	inferred := !declared && len(indexes) == 1 && dialect.Within(indexes[0], tg.read)
	for i := len(tg.by); i < len(tg.mapped); i++ {
		if tg.mapped[i].key || inferred && slices.Contains(indexes[0], tg.read[i]) {
			tg.keys = append(tg.keys, i)
		}
	}
}

// cells appends the values at a place of some of the mappings.
func cells(to []cell, mapped []*mapping, at scope.At) []cell {
	for _, m := range mapped {
		to = append(to, cell{m.value(at), m.given(at) || m.clear && !m.absent(at.Import)})
	}
	return to
}

// key returns the values of by among a row's cells. None may be blank.
func (tg *target) key(t *task, row []cell, at scope.At) ([]dialect.Value, error) {
	key := make([]dialect.Value, len(tg.by))
	for i, m := range tg.by {
		if key[i] = row[i].Value; key[i].Kind == dialect.Null {
			return nil, &refusal{t, reject(m.source, m.title+" is blank, but it is needed to find the row in "+tg.table.Name)}
		}
		if key[i].Kind == dialect.List {
			key[i] = dialect.String(m.value(at).String())
		}
	}
	return key, nil
}

// change returns the before-image of the rows with the key, in their first n columns.
func (tg *target) change(key []dialect.Value, n int, before, after [][]dialect.Value) ledger.Change {
	return ledger.Change{
		Action: tg.number, Table: tg.action.table, Key: key,
		Columns: tg.names[:n], Watched: min(n, tg.watched), Before: before, After: after,
	}
}

// fingerprint is the same for equal values.
func fingerprint(values []dialect.Value) string {
	if len(values) == 1 && values[0].Kind != dialect.Null {
		return values[0].Text
	}
	var text strings.Builder
	for _, v := range values {
		if text.WriteString(v.Text); v.Kind == dialect.Null {
			text.WriteByte(1)
		}
		text.WriteByte(0)
	}
	return text.String()
}
