package sqlrun

import (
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
	for _, f := range fields {
		cells = append(cells, f.cell(at))
	}
	return cells
}

func (f *field) cell(at scope.At) cell {
	if f.finder != nil {
		return f.lookupCell(at)
	}
	c := cell{Value: f.source.value(at), firm: f.source.given(at) || f.clear && !f.absent(at.Import)}
	if f.add {
		return c // it is the sum that must fit
	}
	fitted, misfit := f.dbColumn.Fit(c.Value)
	if misfit != nil {
		c.pending = &pendingValue{err: blameMisfit(f.blamed(), at, misfit)}
	} else {
		c.Value = fitted
	}
	return c
}

// values returns the values of some cells.
func values(cells []cell) []dialect.Value {
	all := make([]dialect.Value, len(cells))
	for i := range cells {
		all[i] = cells[i].Value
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
