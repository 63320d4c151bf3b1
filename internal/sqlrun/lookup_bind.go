package sqlrun

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// finder is a look-up fitted to its table.
type finder struct {
	*lookup
	table  *dialect.Table
	fields []*field
	key    dialect.Key
	gives  *dialect.Column
	depth  int // 0 if no look-up is within it
	// names has, in a dry run, what the sheet would call the rows, by their IDs.
	names map[string]string
}

// finder fits the look-up for a column of a table, and appends it to all. It returns
// nil after a problem.
func (b *binder) finder(ctx context.Context, from *dialect.Table, l *lookup, all *[]*finder) *finder {
	tableName, gives := b.lookupTarget(ctx, from, l)
	if tableName == "" {
		return nil
	}
	table := b.table(ctx, tableName)
	if table == nil {
		return nil
	}
	f := &finder{lookup: l, table: table, fields: b.fields(ctx, table, l.by, all)}
	switch {
	case gives != "":
		f.gives = b.column(table, gives)
	case len(table.Primary) == 1:
		f.gives = table.Primary[0]
	default:
		b.problem("%s: %s has no primary key of one column; name the column to take with gives", l.describe(from), table.Name)
	}
	f.key = table.Key(columnsOf(f.fields))
	for _, part := range f.fields {
		if part.finder != nil {
			f.depth = max(f.depth, part.finder.depth+1)
		}
	}
	*all = append(*all, f)
	return f
}

// lookupTarget returns the table to search and the column to take, as far as the look-up or
// its column's foreign key tells.
func (b *binder) lookupTarget(ctx context.Context, from *dialect.Table, l *lookup) (table, gives string) {
	if l.Table != "" && l.Gives != "" || from.Column(l.column) == nil {
		return l.Table, l.Gives
	}
	type choice struct{ table, gives string }
	var choices []choice
	for _, reference := range from.ForeignKeys {
		at := slices.IndexFunc(reference.FromColumns, func(name string) bool { return strings.EqualFold(name, l.column) })
		if at < 0 || l.Table != "" && !b.isTable(ctx, l.Table, reference.To) {
			continue
		}
		c := choice{reference.To, reference.ToColumns[at]}
		if l.Gives != "" {
			c.gives = l.Gives
		}
		if !slices.Contains(choices, c) {
			choices = append(choices, c)
		}
	}
	switch {
	case len(choices) == 1:
		return choices[0].table, choices[0].gives
	case len(choices) > 1:
		b.problem("%s is ambiguous: the column has foreign keys to %s.%s and to %s.%s; choose with table and gives",
			l.describe(from), bareName(choices[0].table), choices[0].gives, bareName(choices[1].table), choices[1].gives)
		return "", ""
	case l.Table == "":
		b.problem("%s needs table, because the column has no foreign key", l.describe(from))
	}
	return l.Table, ""
}

func (b *binder) isTable(ctx context.Context, name, fullName string) bool {
	if b.err != nil {
		return false
	}
	var table *dialect.Table
	table, b.err = b.tx.Table(ctx, name)
	return table != nil && table.FullName == fullName
}

func (l *lookup) describe(from *dialect.Table) string {
	text := fmt.Sprintf("the look-up for %s.%s", from.Name, l.column)
	if l.Line > 0 {
		text += fmt.Sprintf(" on line %d", l.Line)
	}
	return text
}
