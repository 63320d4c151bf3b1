package sqlrun

import (
	"context"
	"fmt"
	"slices"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/ledger"
)

// undone is a change that is being taken back.
type undone struct {
	*ledger.Change
	task *task
}

// undo takes back the tasks' changes, the last action's first.
func (c *chunk) undo(ctx context.Context, tasks []task) error {
	var all []undone
	for i := range tasks {
		changes, err := ledger.ReadImage(c.images[tasks[i].index])
		if err != nil {
			return halt(err)
		}
		for n := range slices.Backward(changes) {
			all = append(all, undone{&changes[n], &tasks[i]})
		}
	}
	slices.SortStableFunc(all, func(a, b undone) int { return b.Action - a.Action })
	for len(all) > 0 {
		n, restore := 1, c.unstate
		if all[0].Table != "" {
			n, restore = together(all), c.restore
		}
		if err := restore(ctx, all[:n]); err != nil {
			return err
		}
		all = all[n:]
	}
	return nil
}

// together returns how many of the changes can be looked up at once.
func together(all []undone) int {
	first, seen := all[0], map[string]bool{}
	for n, u := range all {
		id := fingerprint(u.Key)
		if seen[id] || u.Table != first.Table || !slices.Equal(u.Columns[:len(u.Key)], first.Columns[:len(first.Key)]) {
			return n
		}
		seen[id] = true
	}
	return len(all)
}

// unstate runs an action's undo at one place where the action ran.
func (c *chunk) unstate(ctx context.Context, one []undone) error {
	u, actions := one[0], c.program.actions
	if u.Action >= len(actions) || actions[u.Action].undo == nil {
		return misconfigured("action %d of step %s had an undo when the import ran, but has none now", u.Action+1, c.Step.Name)
	}
	a := actions[u.Action]
	for _, o := range u.Outputs {
		u.task.call.SetOutput(o)
	}
	for at := range a.scope.Each(u.task.call) {
		if at.Index == u.Element {
			return c.send(ctx, a, a.undo, u.task, at)
		}
	}
	return misconfigured("action %d of step %s had another each when the import ran", u.Action+1, c.Step.Name)
}

// restore puts back what upserts or syncs found.
func (c *chunk) restore(ctx context.Context, changes []undone) error {
	table, err := c.needTable(ctx, changes[0].Table)
	if err != nil {
		return err
	}
	// The widest image has the columns of all, unless the table changed during the import.
	widest := slices.MaxFunc(changes, func(a, b undone) int { return len(a.Columns) - len(b.Columns) })
	columns, err := needColumns(table, widest.Columns...)
	if err != nil {
		return err
	}
	keys := make([][]dialect.Value, len(changes))
	for i, u := range changes {
		if keys[i] = u.Key; !slices.Equal(u.Columns, widest.Columns[:len(u.Columns)]) {
			if err := c.restore(ctx, changes[:len(changes)/2]); err != nil {
				return err
			}
			return c.restore(ctx, changes[len(changes)/2:])
		}
	}
	search := dialect.Search{Table: table, By: columns[:len(widest.Key)], Columns: slices.Concat(columns, table.Locator), Lock: true}
	now, err := c.find(ctx, search, keys)
	if err != nil {
		return err
	}
	for i, u := range changes {
		switch {
		case sameRows(now[i], u.After, u.Watched):
			c.putBack(ctx, table, columns[:len(u.Columns)], u, now[i])
		case !sameRows(now[i], u.Before, u.Watched): // or someone has done it for us
			return &refusal{u.task, changedSince(table, u, now[i])}
		}
	}
	c.sendInserts(ctx)
	return nil
}

func (c *chunk) putBack(ctx context.Context, table *dialect.Table, columns []*dialect.Column, u undone, now [][]dialect.Value) {
	identity := identity(table, columns, len(u.Key))
	missing := map[string][][]dialect.Value{}
	for _, row := range u.Before {
		missing[identity(row)] = append(missing[identity(row)], row)
	}
	take := func(id string) (row []dialect.Value) {
		if rows := missing[id]; len(rows) > 0 {
			row, missing[id] = rows[0], rows[1:]
		}
		return row
	}
	from := origin{task: u.task}
	was := make([][]dialect.Value, len(now))
	for i, row := range now {
		if was[i] = take(identity(row)); was[i] == nil {
			c.remove(ctx, table, row, from)
		}
	}
	for i, row := range slices.Backward(now) {
		var e edit
		for n, v := range was[i] {
			if v != row[n] {
				e.set(columns[n], v)
			}
		}
		if e.columns != nil {
			c.update(ctx, table, e, table.Locator, locator(table, row), from)
		}
	}
	for _, row := range u.Before {
		if row = take(identity(row)); row != nil {
			c.insert(ctx, table, columns, row, from)
		}
	}
}

// identity returns what tells apart the rows that share their first keyWidth columns.
func identity(table *dialect.Table, columns []*dialect.Column, keyWidth int) func([]dialect.Value) string {
	if table.Unique(columns[:keyWidth]) {
		return func([]dialect.Value) string { return "" }
	}
	return func(row []dialect.Value) string {
		var values []dialect.Value
		for i, column := range columns {
			if table.Primary == nil || slices.Contains(table.Primary, column) {
				values = append(values, row[i])
			}
		}
		return fingerprint(values)
	}
}

func changedSince(table *dialect.Table, u undone, now [][]dialect.Value) error {
	cause := "the row in " + table.Name + " was changed after the import, so it is left as it is"
	detail := fmt.Sprintf("the rows for %q are no longer those that the import left", spell(u.Key, ", "))
	if len(now) == 0 {
		detail = fmt.Sprintf("%q was deleted", spell(u.Key, ", "))
	}
	for i := 0; len(now) == 1 && len(u.After) == 1 && i < u.Watched; i++ {
		if was, is := u.After[0][i], now[0][i]; was != is {
			detail = fmt.Sprintf("%s of %q was %s and is now %s", u.Columns[i], spell(u.Key, ", "), quote(was), quote(is))
			break
		}
	}
	return &plan.Rejection{Message: cause + ": " + detail, Cause: cause}
}
