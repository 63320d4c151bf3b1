package sqlrun

import (
	"slices"

	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// cell is a value for a table's column.
type cell struct {
	dialect.Value
	firm bool // it replaces a stored value
	// pending is set while the value has yet to be looked up, or does not fit.
	pending *pendingValue
}

type pendingValue struct {
	parts   []cell // a look-up's values, by its finder's fields
	missing bool   // the look-up found no row
	err     error
}

// row is the cells that an action has for a target's fields at one place.
type row struct {
	place
	cells []cell
	// secondPass means that it only sets a look-up that names the row itself.
	secondPass bool
}

// fill appends the cells of the fields at a place.
func fill(cells []cell, fields []*field, at scope.At) []cell {
	cells = slices.Grow(cells, len(fields))
	for _, f := range fields {
		cells = cells[:len(cells)+1]
		f.fill(&cells[len(cells)-1], &at)
	}
	return cells
}

// fill makes c the field's cell at a place. It runs for every cell of a file, and so copies little.
func (f *field) fill(c *cell, at *scope.At) {
	if f.finder != nil {
		*c = f.lookupCell(*at)
		return
	}
	given := f.source.read(&c.Value, at)
	c.firm = given || f.clear && !f.absent(at.Import)
	c.pending = nil
	if f.add || f.dbColumn.TakesAsItIs(&c.Value) { // of an add, it is the sum that must fit
		return
	}
	fitted, misfit := f.dbColumn.Fit(c.Value)
	if misfit != nil {
		c.pending = &pendingValue{err: blameMisfit(f.blamed(), *at, misfit)}
	} else {
		c.Value = fitted
	}
}

// values returns the values of some cells.
func values(cells []cell) []dialect.Value {
	return appendValues(make([]dialect.Value, 0, len(cells)), cells)
}

func appendValues(all []dialect.Value, cells []cell) []dialect.Value {
	for i := range cells {
		all = append(all, cells[i].Value)
	}
	return all
}

// newValue is what a cell gives a new row. A blank leaves the column to the table's
// default, unless it is firm and the column takes a null.
func newValue(c cell, column *dialect.Column) dialect.Value {
	if c.Kind == dialect.Null && (column.HasDefault || column.Serial) && (!c.firm || column.NotNull) {
		return dialect.Value{Kind: dialect.Omitted}
	}
	return c.Value
}
