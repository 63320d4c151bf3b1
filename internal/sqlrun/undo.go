package sqlrun

import (
	"context"
	"fmt"
	"slices"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/ledger"
	"github.com/rowstep/rowstep/internal/wording"
)

// allowCascade names what lets a revert delete a row that others refer to.
var allowCascade = "reverting with " + wording.Option("cascade", "")

// undoing is a change that is being taken back.
type undoing struct {
	*ledger.Change
	member *member
}

// undo takes back the members' changes, the last action's first.
func (c *chunk) undo(ctx context.Context, members []member) error {
	var all []undoing
	for i := range members {
		changes, err := ledger.ReadImage(c.images[members[i].index])
		if err != nil {
			return asHalt(err)
		}
		for n := range slices.Backward(changes) {
			all = append(all, undoing{&changes[n], &members[i]})
		}
	}
	slices.SortStableFunc(all, func(a, b undoing) int { return b.Action - a.Action })
	for len(all) > 0 {
		first := all[0]
		if first.Action >= len(c.program.actions) {
			return misconfigured("step %s had more actions when the import ran", c.Step.Name)
		}
		a, n := c.program.actions[first.Action], 1
		var err error
		if first.Table == "" {
			err = c.undoSQL(ctx, a, first)
		} else {
			n = restorableTogether(all)
			err = c.restore(ctx, a, all[:n])
		}
		if err != nil {
			return err
		}
		all = all[n:]
	}
	return nil
}

// restorableTogether returns how many of the changes are of different rows that one search can find.
func restorableTogether(all []undoing) int {
	first, seen := all[0], map[string]bool{}
	widest := first.Columns
	for n, u := range all {
		shared := min(len(widest), len(u.Columns))
		id := dialect.Fingerprint(u.Key)
		if seen[id] || u.Action != first.Action || u.Table != first.Table || len(u.Key) != len(first.Key) ||
			!slices.Equal(u.Columns[:shared], widest[:shared]) {
			return n
		}
		seen[id] = true
		if len(u.Columns) > len(widest) {
			widest = u.Columns
		}
	}
	return len(all)
}

// undoSQL runs an action's undo at one place where the action wrote something.
func (c *chunk) undoSQL(ctx context.Context, a *action, u undoing) error {
	if a.undo == nil {
		return misconfigured("action %d of step %s had an undo when the import ran, but has none now",
			u.Action+1, c.Step.Name)
	}
	for at := range a.scope.Each(u.member.call) {
		if at.Index != u.Element {
			continue
		}
		for _, o := range u.Outputs {
			u.member.call.SetOutput(o)
		}
		run := &sqlRun{place: place{u.member, at}, action: a}
		for n, st := range a.undo {
			if !u.member.live() || a.leftAlone(st.Table, u.Idle) {
				continue
			}
			if err := c.guardDelete(ctx, st, run); err != nil {
				return err
			}
			if err := c.sendStatement(ctx, st, run, n); err != nil {
				return err
			}
		}
		return nil
	}
	return misconfigured("action %d of step %s had another each when the import ran", u.Action+1, c.Step.Name)
}

// leftAlone reports whether the action's statements for a table were all among those that wrote nothing.
func (a *action) leftAlone(table string, idle []int) bool {
	named := false
	for n, st := range a.run {
		if !st.ReadOnly && table != "" && sameTable(st.Table, table) {
			if !slices.Contains(idle, n) {
				return false
			}
			named = true
		}
	}
	return named
}

// guardDelete fails a member whose undo would delete more than the import wrote: rows of other
// tables, by a foreign key, or a newer row that has been given the same ID.
func (c *chunk) guardDelete(ctx context.Context, declared *statement, run *sqlRun) error {
	if declared.Verb != "DELETE" {
		return nil
	}
	st, err := c.bindStatement(ctx, declared)
	if err != nil || st.table == nil {
		return err
	}
	l := layout{table: st.table}
	guard := c.guardFor(&l, c.Cascade)
	inserted := c.insertedValues(run.action, st, &l)
	if len(guard.references) == 0 && len(inserted) == 0 {
		return nil
	}
	parsed, ok := st.Doomed(dialect.ReadList(l.read))
	if !ok {
		if at := slices.IndexFunc(guard.references, cascading); at >= 0 {
			run.member.reject(stillReferredTo(st.table, &guard.references[at], allowCascade))
		}
		return nil
	}
	if err := c.await(ctx); err != nil {
		return err
	}
	query := st.rewritten(parsed)
	query.Stored = l.read
	var rows [][]dialect.Value
	owner := c.owner(sentWork{action: run.action, place: run.place, statement: st})
	c.tx.Send(ctx, query.Stmt, query.args(nil, run.at), owner, dialect.Collect(&rows))
	if err := c.await(ctx); err != nil {
		return err
	}
	doomed := make([]doomedRow, len(rows))
	for i, row := range rows {
		doomed[i] = doomedRow{run.member, row}
		checkInserted(&l, row, inserted, run.place)
	}
	return c.protect(ctx, guard, doomed, allowCascade)
}

// insertedValue is a column of a layout that an action's INSERT fills from the sheet.
type insertedValue struct {
	index  int
	source *source
}

// insertedValues returns what tells the row that the action inserted from a newer one with its
// ID. That is nothing unless the table uses IDs again and the undo goes by an output.
func (c *chunk) insertedValues(a *action, undo *boundStatement, l *layout) (inserted []insertedValue) {
	isReused := func(column *dialect.Column) bool { return column.Reused }
	if !slices.ContainsFunc(l.table.Columns, isReused) || !slices.ContainsFunc(undo.sources, (*source).isOutput) {
		return nil
	}
	isInsert := func(st *statement) bool { return st.Verb == "INSERT" && sameTable(st.Table, l.table.Name) }
	at := slices.IndexFunc(a.run, isInsert)
	if at < 0 || slices.ContainsFunc(a.run[at+1:], isInsert) {
		return nil
	}
	insert := a.run[at]
	for i, column := range insert.storedColumns(l.table) {
		if column != nil && insert.sources[i].ref.Column >= 0 && !c.changedElsewhere(l.table, column, insert) {
			inserted = append(inserted, insertedValue{l.add(column)[0], insert.sources[i]})
		}
	}
	return inserted
}

// changedElsewhere reports whether another statement of the importer may change a column.
func (c *chunk) changedElsewhere(table *dialect.Table, column *dialect.Column, except *statement) bool {
	changes := func(st *statement) bool {
		return st != except && !st.ReadOnly && !st.OnlyAdds && sameTable(st.Table, table.Name) && st.Mentions(column.Name)
	}
	return slices.ContainsFunc(c.db.declared(c.Import.Plan).actions, func(a *action) bool {
		return slices.ContainsFunc(a.run, changes)
	})
}

func checkInserted(l *layout, stored []dialect.Value, inserted []insertedValue, p place) {
	for _, one := range inserted {
		column := l.read[one.index]
		was, misfit := column.Fit(one.source.value(p.at))
		if is := stored[one.index]; misfit == nil && !is.Holds(was) && !dialect.IsNull(was) && !alike(is, was) {
			p.member.reject(changedSince(l.table, fmt.Sprintf("%s was %s and is now %s", column.Name, quote(was), quote(is))))
		}
	}
}

// alike passes over what a trigger may have done to a text.
func alike(a, b dialect.Value) bool { return looseText(a.Text) == looseText(b.Text) }
