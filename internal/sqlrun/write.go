package sqlrun

import (
	"context"
	"slices"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// maxParams bounds one INSERT of several rows.
const maxParams = 4096

// inserts are rows for the same columns that wait to be sent together.
type inserts struct {
	table   *dialect.Table
	columns []*dialect.Column
	values  []dialect.Value
	rows    int
	// While returning is set, those columns of the rows sent come back in returned.
	returning []*dialect.Column
	returned  [][]dialect.Value

	// Reused for the row at hand.
	nextColumns []*dialect.Column
	nextValues  []dialect.Value
}

// create adds a row. A blank leaves a column to the table's default, unless it is
// firm and the column takes a null.
func (c *chunk) create(ctx context.Context, tg *target, row []cell, from origin) {
	columns, values := c.inserts.nextColumns[:0], c.inserts.nextValues[:0]
	for i, v := range row {
		if column := tg.read[i]; v.Kind != dialect.Null || !column.HasDefault || v.firm && !column.NotNull {
			columns, values = append(columns, column), append(values, v.Value)
		}
	}
	c.inserts.nextColumns, c.inserts.nextValues = columns, values
	c.insert(ctx, tg.table, columns, values, from)
}

func (c *chunk) insert(ctx context.Context, table *dialect.Table, columns []*dialect.Column, values []dialect.Value, from origin) {
	in := &c.inserts
	if c.careful {
		from.columns = slices.Clone(columns)
		c.tx.Send(ctx, table.Insert(columns, 1, in.returning), values, c.own(from), in.sink())
		return
	}
	if in.rows > 0 && (in.table != table || !slices.Equal(in.columns, columns)) {
		c.sendInserts(ctx)
	}
	if in.rows == 0 {
		in.table, in.columns, in.values = table, append(in.columns[:0], columns...), in.values[:0]
	}
	in.values, in.rows = append(in.values, values...), in.rows+1
}

// sendInserts uses statements of a few sizes, since each is prepared.
func (c *chunk) sendInserts(ctx context.Context) {
	in := &c.inserts
	values, width := in.values, len(in.columns)
	for _, size := range []int{64, 8, 1} {
		for ; in.rows >= size && (size == 1 || size*width <= maxParams); in.rows -= size {
			c.tx.Send(ctx, in.table.Insert(in.columns, size, in.returning), values[:size*width], dialect.NoOwner, in.sink())
			values = values[size*width:]
		}
	}
}

func (in *inserts) sink() dialect.Sink {
	if in.returning == nil {
		return nil
	}
	return func(_ []string, row []dialect.Value) error {
		if row != nil {
			in.returned = append(in.returned, row)
		}
		return nil
	}
}

// edit is the columns to set in a row, with their values.
type edit struct {
	columns []*dialect.Column
	values  []dialect.Value
}

func (e *edit) set(column *dialect.Column, v dialect.Value) {
	e.columns, e.values = append(e.columns, column), append(e.values, v)
}

// differences returns what the cells change in a stored row.
func (tg *target) differences(stored []dialect.Value, row []cell) (e edit) {
	for i := len(tg.by); i < len(row); i++ {
		if row[i].firm && !stored[i].Holds(row[i].Value) {
			e.set(tg.read[i], row[i].Value)
		}
	}
	return e
}

func (c *chunk) update(ctx context.Context, table *dialect.Table, e edit, where []*dialect.Column, key []dialect.Value, from origin) {
	c.sendInserts(ctx)
	from.columns = e.columns
	c.tx.Send(ctx, table.Update(e.columns, where), append(e.values, key...), c.own(from), nil)
}

// remove deletes a row that was read with its locator last.
func (c *chunk) remove(ctx context.Context, table *dialect.Table, row []dialect.Value, from origin) {
	c.sendInserts(ctx)
	from.removes = true
	c.tx.Send(ctx, table.Delete(table.Locator), locator(table, row), c.own(from), nil)
}

func locator(table *dialect.Table, row []dialect.Value) []dialect.Value {
	return row[len(row)-len(table.Locator):]
}

// find returns the rows for each of the keys, after all that was sent has run.
func (c *chunk) find(ctx context.Context, search dialect.Search, keys [][]dialect.Value) ([][][]dialect.Value, error) {
	c.sendInserts(ctx)
	return c.tx.Find(ctx, search, keys)
}
