package sqlrun

import (
	"context"
	"slices"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// setInsert is the user's INSERT of one row as a write of many.
type setInsert struct {
	*boundStatement
	write    *write
	literals []dialect.Value // for the write's last columns
}

// asSet returns nil unless one INSERT for many rows does just what one for each would.
func (st *boundStatement) asSet() *setInsert {
	if st.table == nil || !st.table.Plain {
		return nil
	}
	insert := &setInsert{boundStatement: st}
	columns, sources := slices.Clone(st.columns), slices.Clone(st.sources)
	for _, literal := range st.Literals {
		value, family := dialect.String(literal.Value), dialect.TextFamily
		if literal.Number {
			value.Kind = dialect.Integer
			family = dialect.IntegerFamily
		}
		column := columnAt(st.table, literal.Column, literal.Position)
		if column == nil || column.Family != family { // the database reads it in its own way
			return nil
		}
		if fitted, misfit := column.Fit(value); misfit != nil || fitted != value {
			return nil
		}
		columns = append(columns, column)
		sources = append(sources, constantSource(column.Name, value))
		insert.literals = append(insert.literals, value)
	}
	isSpecial := func(column *dialect.Column) bool { return column == nil || column.Serial || column.Generated }
	refersToItself := func(r dialect.Reference) bool { return r.To == r.From }
	if st.Params[0].Column == "" && len(columns) != len(st.table.Columns) ||
		slices.ContainsFunc(columns, isSpecial) || slices.ContainsFunc(st.table.ForeignKeys, refersToItself) {
		return nil
	}
	insert.write = &write{verb: insertVerb, Write: dialect.Write{Table: st.table, Columns: columns}}
	for i, s := range sources {
		insert.write.mappings = append(insert.write.mappings, plainMapping(columns[i].Name, s))
	}
	return insert
}

func (c *chunk) insertAsSet(ctx context.Context, a *action, insert *setInsert, members []member) error {
	if insert.waits {
		if err := c.await(ctx); err != nil {
			return err
		}
	}
	rows := c.scratch.writes.room(len(members))
	for i := range members {
		m, before := &members[i], len(rows)
		_ = a.places(m, func(p place) error { // this never fails
			values := insert.fit(c.scratch.values.room(len(insert.write.Columns)), p)
			rows = append(rows, rowWrite{place: p, write: insert.write, values: append(values, insert.literals...)})
			m.ran = true
			m.sqlWrote = true
			if a.undo != nil {
				m.sqlRuns = append(m.sqlRuns, &sqlRun{place: p, action: a})
			}
			return nil
		})
		if !m.live() {
			rows = rows[:before]
		}
	}
	c.send(ctx, a, rows)
	if c.sifts(a) { // later actions must not go on with the members that it leaves out
		return c.await(ctx)
	}
	return nil
}
