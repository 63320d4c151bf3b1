package sqlrun

import (
	"context"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/scope"
	"github.com/rowstep/rowstep/internal/sqlconn"
)

// upserted is one table row on its way through an upsert.
type upserted struct {
	task *task
	at   scope.At
	row  []cell
	key  int // in wave.keys
	// repeat means that an earlier one of the wave says just the same.
	repeat bool
}

// wave is upserts that can be looked up together: no two write the same row.
type wave struct {
	rows  []upserted
	keys  [][]sqlconn.Value
	first map[string]int // in rows, by the key's fingerprint
}

// upsert reads the stored rows, writes what differs, and reads back what it wrote,
// since a column's type or a trigger may have changed it.
func (c *chunk) upsert(ctx context.Context, a *action, tasks []task) error {
	tg, err := c.target(ctx, a)
	if err != nil {
		return err
	}
	w := wave{rows: make([]upserted, 0, len(tasks)), first: make(map[string]int, len(tasks))}
	all := make([]cell, 0, len(tasks)*len(tg.mapped))
	for i := range tasks {
		t := &tasks[i]
		err := a.places(t, func(at scope.At) error {
			all = cells(all, tg.mapped, at)
			u := upserted{task: t, at: at, row: all[len(all)-len(tg.mapped):]}
			key, err := tg.key(t, u.row, at)
			if err == nil && !w.add(u, key) {
				err = c.upsertWave(ctx, tg, &w)
				w.add(u, key)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return c.upsertWave(ctx, tg, &w)
}

func (w *wave) add(u upserted, key []sqlconn.Value) bool {
	id := fingerprint(key)
	if first, seen := w.first[id]; !seen {
		u.key, w.first[id], w.keys = len(w.keys), len(w.rows), append(w.keys, key)
	} else if u.key, u.repeat = w.rows[first].key, true; !slices.Equal(w.rows[first].row, u.row) {
		return false
	}
	w.rows = append(w.rows, u)
	return true
}

// upsertWave leaves the wave empty.
func (c *chunk) upsertWave(ctx context.Context, tg *target, w *wave) error {
	by, n := tg.read[:len(tg.by)], len(tg.mapped)
	narrow := sqlconn.Search{Table: tg.table, By: by, Columns: slices.Concat(tg.read[:n], tg.read[len(tg.names):]), Lock: true}
	before, err := c.find(ctx, narrow, w.keys)
	if err != nil {
		return err
	}
	created, updated := make([][]sqlconn.Value, len(w.keys)), make([][]sqlconn.Value, len(w.keys))
	for _, u := range w.rows {
		from, key := origin{task: u.task, at: u.at, action: tg.action}, w.keys[u.key]
		if u.repeat {
			continue
		} else if len(before[u.key]) == 0 {
			c.create(ctx, tg, u.row, from)
			created[u.key] = key
		} else if e := tg.differences(before[u.key][0], u.row); e.columns != nil {
			c.update(ctx, tg.table, e, by, key, from)
			updated[u.key] = key
		}
	}
	narrow.Lock = false
	afterUpdate, err := c.find(ctx, narrow, updated)
	if err != nil {
		return err
	}
	afterCreate, err := c.find(ctx, sqlconn.Search{Table: tg.table, By: by, Columns: tg.read}, created)
	for i := 0; i < len(w.rows) && err == nil; i++ {
		u := &w.rows[i]
		after := before[u.key]
		if created[u.key] != nil {
			after = afterCreate[u.key]
		} else if updated[u.key] != nil {
			after = afterUpdate[u.key]
		}
		err = c.upserted(tg, u, w.keys[u.key], before[u.key], after)
	}
	w.rows, w.keys = w.rows[:0], w.keys[:0]
	clear(w.first)
	return err
}

// upserted notes what became of one row.
func (c *chunk) upserted(tg *target, u *upserted, key []sqlconn.Value, before, after [][]sqlconn.Value) error {
	t, n := u.task, len(tg.mapped)
	if len(after) != 1 {
		return &refusal{t, &plan.Rejection{Message: tg.table.Name + " does not keep the row under the key that it was given"}}
	}
	effect, width := outcome.Updated, n
	switch {
	case u.repeat, len(before) > 0 && slices.Equal(before[0][:n], after[0][:n]):
		effect = outcome.Unchanged
	case len(before) == 0:
		effect, width = outcome.Created, tg.watched
	}
	t.report(tg.action, effect)
	if effect != outcome.Unchanged && c.keepImages {
		t.changes = append(t.changes, tg.change(key, width, before, after))
	}
	for i, m := range tg.mapped {
		var old sqlconn.Value
		if len(before) > 0 {
			old = before[0][i]
		}
		if i >= len(tg.by) && !u.row[i].firm && old.Text != "" && m.ref.Column >= 0 && !m.absent(c.Import) {
			t.note("blank " + m.title + " kept the stored value")
		}
		if c.Import.DryRun != nil && !u.repeat && old != after[0][i] {
			t.call.Draft.Changes = append(t.call.Draft.Changes, outcome.Change{Field: tg.field(m), Old: shown(old, m), New: shown(after[0][i], m)})
		}
	}
	tg.identify(t.call, key, after[0][len(after[0])-len(tg.returning):])
	return nil
}

// identify sets the outputs and the record ID.
func (tg *target) identify(call *plan.Call, key, returned []sqlconn.Value) {
	for i, name := range tg.returning {
		call.SetOutput(output(name, returned[i]))
	}
	switch {
	case !tg.leads:
	case len(returned) > 0:
		call.Draft.RecordID = returned[0].String()
	case call.RecordID() == "":
		call.Draft.RecordID = spell(key, "/")
	}
}

// field names a column in a dry run's changes: as the importer does, if it can.
func (tg *target) field(m *mapping) string {
	if m.constant == nil && m.ref.Kind == scope.Column {
		return m.ref.Name
	}
	return tg.table.Name + "." + m.column
}

// shown spells a stored value as the sheet would have it.
func shown(v sqlconn.Value, m *mapping) string {
	if text, err := v.As(m.ref.Type, m.separator); err == nil && v.Kind != sqlconn.Text {
		return sqlconn.FromSheet(m.ref.Type, text, m.separator).String()
	}
	return v.String()
}

func spell(values []sqlconn.Value, separator string) string {
	if len(values) == 1 {
		return values[0].String()
	}
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = v.String()
	}
	return strings.Join(texts, separator)
}
