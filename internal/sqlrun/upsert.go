package sqlrun

import (
	"context"
	"slices"

	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// trustedStreak is the number of new keys in a row after which the next are taken
// to be new without a look. If one is not, its chunk fails and runs again.
const trustedStreak = 32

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
	keys  [][]dialect.Value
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

func (w *wave) add(u upserted, key []dialect.Value) bool {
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
func (c *chunk) upsertWave(ctx context.Context, tg *target, w *wave) (err error) {
	by, quick := tg.read[:len(tg.by)], tg.table.Plain
	narrow := dialect.Search{Table: tg.table, By: by, Columns: slices.Concat(tg.read[:len(tg.mapped)], tg.read[len(tg.names):]), Lock: true}
	before := make([][][]dialect.Value, len(w.keys))
	if !quick || !tg.own || tg.streak.Load() < trustedStreak || c.lookFirst || len(c.tasks) == 1 {
		if before, err = c.find(ctx, narrow, w.keys); err != nil {
			return err
		}
	}
	if quick {
		c.inserts.returning, c.inserts.returned = tg.read, nil
		defer func() { c.inserts.returning = nil }()
	}
	created, updated := c.write(ctx, tg, w, before)
	narrow.Lock = false
	afterUpdate, err := c.find(ctx, narrow, updated)
	if err != nil {
		return err
	}
	afterCreate, err := c.readCreated(ctx, tg, created)
	for i := 0; i < len(w.rows) && err == nil; i++ {
		u := &w.rows[i]
		after := before[u.key]
		if len(after) == 0 {
			after = afterCreate[u.key]
			tg.streak.Add(1)
		} else if tg.streak.Store(0); updated[u.key] != nil {
			after = afterUpdate[u.key]
		}
		err = c.upserted(tg, u, w.keys[u.key], before[u.key], after)
	}
	w.rows, w.keys = w.rows[:0], w.keys[:0]
	clear(w.first)
	return err
}

// write returns the wave's keys twice, with nil for those that it did not create
// and for those that it did not update.
func (c *chunk) write(ctx context.Context, tg *target, w *wave, before [][][]dialect.Value) (created, updated [][]dialect.Value) {
	created, updated = make([][]dialect.Value, len(w.keys)), make([][]dialect.Value, len(w.keys))
	for _, u := range w.rows {
		from, key := origin{task: u.task, at: u.at, action: tg.action}, w.keys[u.key]
		if u.repeat {
			continue
		} else if len(before[u.key]) == 0 {
			c.create(ctx, tg, u.row, from)
			created[u.key] = key
		} else if e := tg.differences(before[u.key][0], u.row); e.columns != nil {
			c.update(ctx, tg.table, e, tg.read[:len(key)], key, from)
			updated[u.key] = key
		}
	}
	return created, updated
}

// readCreated is find, but for the rows that their INSERT has returned.
func (c *chunk) readCreated(ctx context.Context, tg *target, keys [][]dialect.Value) ([][][]dialect.Value, error) {
	var returned [][]dialect.Value
	if c.inserts.returning != nil {
		if err := c.tx.Flush(ctx); err != nil {
			return nil, err
		}
		returned = c.inserts.returned
	}
	known := make([][][]dialect.Value, len(keys))
	for i, key := range keys {
		if key == nil || len(returned) == 0 {
			continue
		}
		if slices.EqualFunc(returned[0][:len(key)], key, dialect.Value.Holds) { // their order is not promised
			known[i], keys[i] = returned[:1], nil
		}
		returned = returned[1:]
	}
	found, err := c.find(ctx, dialect.Search{Table: tg.table, By: tg.read[:len(tg.by)], Columns: tg.read}, keys)
	for i := range known {
		if known[i] == nil {
			known[i] = found[i]
		}
	}
	return known, err
}
