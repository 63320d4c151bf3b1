package sqlrun

import (
	"context"
	"slices"
	"time"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// chunksToSift is for how many chunks after a violation an action checks its rows
// before it writes them.
const chunksToSift = 16

type verb int

// The verbs, in the order in which rows are least in each other's way.
const (
	deleteVerb verb = iota
	updateVerb
	insertVerb
)

// write is what the rows of one statement have in common.
type write struct {
	dialect.Write
	verb verb
	// mappings tell which cells fill the table's columns. It may be nil.
	mappings []*mapping
	// keyed means that rows are inserted because a search by Key did not find them.
	keyed bool
}

// mayRace reports whether the violation could come from a row that another
// transaction has stored since the search.
func (w *write) mayRace(v *dialect.Violation) bool {
	isKey := func(c *dialect.Column) bool { return slices.Contains(w.Key.Columns, c) }
	violated := w.Table.Named(v.Columns)
	return w.keyed && (len(violated) == 0 || slices.Contains(violated, nil) || slices.ContainsFunc(violated, isKey))
}

// rowWrite is one row of a write.
type rowWrite struct {
	place
	write       *write
	key, values []dialect.Value
	// merged means that it holds the changes of several records, so its failure names none.
	merged bool
	tag    int // for the sender

	// After the next await:
	returned [][]dialect.Value // the write's Returning
	refused  bool              // it broke a rule and was left out; its member has failed
}

// sentWork is what a statement was sent for: rows, or else a run of the user's own SQL.
type sentWork struct {
	action *action
	rows   []rowWrite
	result *dialect.Result

	place
	statement *boundStatement
}

// origin is what an error of the database is traced to. Any part may be unknown.
type origin struct {
	place
	action    *action
	table     *dialect.Table
	statement *boundStatement
	write     *write
	values    []dialect.Value // of the write's columns
}

// owner notes work that is about to be sent, and returns the number that its error would carry.
func (c *chunk) owner(work sentWork) int {
	c.sent = append(c.sent, work)
	return len(c.sent)
}

func (c *chunk) originOf(e *dialect.Error) origin {
	if e.Owner == dialect.NoOwner {
		return origin{}
	}
	work := &c.sent[e.Owner-1]
	if work.statement != nil {
		return origin{place: work.place, action: work.action, table: work.statement.table, statement: work.statement}
	}
	if e.Row == dialect.Unplaced || work.rows[e.Row].merged {
		return origin{action: work.action, write: work.rows[0].write, table: work.rows[0].write.Table}
	}
	return work.rows[e.Row].origin(work.action)
}

func (r *rowWrite) origin(a *action) origin {
	return origin{place: r.place, action: a, table: r.write.Table, write: r.write, values: r.values}
}

// send queues the rows in their order, with one statement for each run that has the same write.
func (c *chunk) send(ctx context.Context, a *action, rows []rowWrite) {
	for len(rows) > 0 {
		n := 1
		for n < len(rows) && rows[n].write == rows[0].write && !c.rowByRow {
			n++
		}
		c.sendSet(ctx, a, rows[:n])
		rows = rows[n:]
	}
}

// sortByVerb lets rows share the fewest statements, unless their order is needed to find a fault.
func (c *chunk) sortByVerb(rows []rowWrite) []rowWrite {
	mixed := slices.ContainsFunc(rows, func(r rowWrite) bool { return r.write.verb != rows[0].write.verb })
	if c.rowByRow || !mixed {
		return rows
	}
	sorted := make([]rowWrite, 0, len(rows))
	for verb := deleteVerb; verb <= insertVerb; verb++ {
		for i := range rows {
			if rows[i].write.verb == verb {
				sorted = append(sorted, rows[i])
			}
		}
	}
	return sorted
}

func (c *chunk) sendSet(ctx context.Context, a *action, rows []rowWrite) {
	verb, w := rows[0].write.verb, rows[0].write.Write
	w.Owner = c.owner(sentWork{action: a, rows: rows})
	w.Restore = c.Undo
	w.Sift = c.sifts(a) && len(rows) > 1
	var keys, values [][]dialect.Value
	if verb != insertVerb {
		keys = c.scratch.lists.take(len(rows))
	}
	if verb != deleteVerb {
		values = c.scratch.lists.take(len(rows))
	}
	for i := range rows {
		rows[i].member.writes++
		if keys != nil {
			keys[i] = rows[i].key
		}
		if values != nil {
			values[i] = rows[i].values
		}
	}
	work := sentWork{action: a, rows: rows}
	switch verb {
	case insertVerb:
		work.result = c.tx.Insert(ctx, w, values)
	case updateVerb:
		work.result = c.tx.Update(ctx, w, keys, values)
	case deleteVerb:
		work.result = c.tx.Delete(ctx, w, keys)
	}
	c.awaited = append(c.awaited, work)
}

func (c *chunk) sifts(a *action) bool { return a.chunksToSift.Load() > 0 && !c.guessed }

// await waits for all that was sent, and gives the rows their results.
func (c *chunk) await(ctx context.Context) error {
	awaited := c.awaited
	c.awaited = nil
	if c.awaitsTurn { // if the wait counted as work, items would shrink and so wait more
		c.awaitsTurn = false
		defer c.countAsScan(time.Now())
	}
	if err := c.tx.Flush(ctx); err != nil {
		return err
	}
	for _, work := range awaited {
		if len(work.result.Refused) > 0 {
			work.action.chunksToSift.Store(chunksToSift)
		}
		for i := range work.rows {
			row := &work.rows[i]
			row.returned = work.result.Rows[i]
			if v := work.result.Refused[i]; v != nil {
				c.refuse(work.action, row, v)
			}
		}
	}
	return nil
}

// refuse fails the member of a row that was left out of its write.
func (c *chunk) refuse(a *action, row *rowWrite, v *dialect.Violation) {
	row.refused = true
	if !row.merged {
		row.member.writes--
	}
	from := row.origin(a)
	row.member.fail(explain(v, from.table, &from), c.certaintyOfRule(v, &from))
}

// find returns the rows for each of the keys, after all that was sent has run.
func (c *chunk) find(ctx context.Context, search dialect.Search, keys [][]dialect.Value) ([][][]dialect.Value, error) {
	if !search.Table.Indexed(search.Key) && c.inSets {
		if err := c.await(ctx); err != nil {
			return nil, err
		}
		defer c.countAsScan(time.Now())
	}
	found := c.tx.Find(ctx, search, keys)
	return found.Rows, c.await(ctx)
}
