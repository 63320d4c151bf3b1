package sqlrun

import (
	"slices"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// imageLayout says which of a layout's columns make a before-image.
type imageLayout struct {
	indexes  []int // those that find the rows again come first
	names    []string
	keyWidth int
	// watched is how many of them tell that someone has changed a row. The times
	// that a database keeps by itself do not.
	watched int
}

// image adds what a before-image needs to the layout: the key, the columns that are
// written and, if whole, all other stored columns.
func (l *layout) image(key, written []*dialect.Column, whole bool) imageLayout {
	var image layout
	image.add(key...)
	image.add(written...)
	watched := len(image.read)
	if whole {
		stored := slices.DeleteFunc(slices.Clone(l.table.Columns), func(c *dialect.Column) bool { return c.Generated })
		image.add(slices.DeleteFunc(slices.Clone(stored), func(c *dialect.Column) bool { return c.Time })...)
		watched = len(image.read)
		image.add(stored...)
	}
	return imageLayout{
		indexes: l.add(image.read...), names: dialect.Names(image.read), keyWidth: len(key), watched: watched,
	}
}

// lastingKey returns the columns that find a row again whatever becomes of it: the
// key itself if a plain unique index has it, or else the primary key if there is one.
func lastingKey(table *dialect.Table, key dialect.Key) []*dialect.Column {
	isExpression := func(p dialect.IndexPart) bool { return p.Expression != "" }
	if x := key.Index; x != nil && x.Where == "" && !slices.ContainsFunc(x.Parts, isExpression) || !hasSurePrimary(table) {
		return key.Columns
	}
	return table.Primary
}

// uniqueColumns returns columns in which no two rows agree, but for nulls; or nil. It prefers those of the key.
func uniqueColumns(table *dialect.Table, key dialect.Key) []*dialect.Column {
	coversAll := func(x *dialect.Index) bool { return x != nil && x.Unique && x.Where == "" && x.Columns() != nil }
	switch at := slices.IndexFunc(table.Indexes, coversAll); {
	case hasSurePrimary(table):
		return table.Primary
	case coversAll(key.Index):
		return key.Columns
	case at >= 0:
		return table.Indexes[at].Columns()
	}
	return table.Primary
}

// hasSurePrimary reports whether the table has a primary key that holds no null.
func hasSurePrimary(table *dialect.Table) bool {
	mayBeNull := func(c *dialect.Column) bool { return !c.NotNull && !c.Serial || c.Generated }
	return table.Primary != nil && !slices.ContainsFunc(table.Primary, mayBeNull)
}

// layout is the columns that are read from a table, each once.
type layout struct {
	table *dialect.Table
	read  []*dialect.Column
}

// add returns where the columns are, after adding those that were not there.
func (l *layout) add(columns ...*dialect.Column) []int {
	indexes := make([]int, len(columns))
	for n, column := range columns {
		indexes[n] = slices.Index(l.read, column)
		if indexes[n] < 0 {
			indexes[n] = len(l.read)
			l.read = append(l.read, column)
		}
	}
	return indexes
}

func (l *layout) pick(indexes []int) []*dialect.Column {
	columns := make([]*dialect.Column, len(indexes))
	for n, i := range indexes {
		columns[n] = l.read[i]
	}
	return columns
}

// project returns some of a row's values. It copies them only if they are not its first.
func project(row []dialect.Value, indexes []int) []dialect.Value {
	isPrefix := true
	for n, i := range indexes {
		isPrefix = isPrefix && n == i
	}
	if isPrefix {
		return row[:len(indexes):len(indexes)]
	}
	values := make([]dialect.Value, len(indexes))
	for n, i := range indexes {
		values[n] = row[i]
	}
	return values
}

func projectAll(rows [][]dialect.Value, indexes []int) [][]dialect.Value {
	projected := make([][]dialect.Value, len(rows))
	for i, row := range rows {
		projected[i] = project(row, indexes)
	}
	return projected
}
