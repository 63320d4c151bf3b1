package sqlrun

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// family is a parent with the children that a record lists.
type family struct {
	task     *task
	key      []dialect.Value
	children []child
	// assumed means that the list is the column's default.
	assumed bool
}

type child struct {
	at     scope.At
	row    []cell
	stored []dialect.Value // the row that it is already, if any
}

func (c *chunk) sync(ctx context.Context, a *action, tasks []task) error {
	tg, err := c.target(ctx, a)
	if err != nil {
		return err
	}
	families, seen := make([]family, 0, len(tasks)), make(map[string]bool, len(tasks))
	for i := range tasks {
		f, err := tg.family(&tasks[i])
		if err != nil {
			return err
		}
		if f.task == nil {
			continue
		}
		id := fingerprint(f.key)
		if seen[id] { // the later record must see what the earlier one wrote
			if err := c.syncWave(ctx, tg, families); err != nil {
				return err
			}
			families = families[:0]
			clear(seen)
		}
		families, seen[id] = append(families, f), true
	}
	return c.syncWave(ctx, tg, families)
}

// family returns the zero value if the action does not concern the record.
func (tg *target) family(t *task) (f family, err error) {
	whole := scope.Record(t.call)
	if t.skip {
		return f, nil
	}
	if !tg.when.Varies() {
		if holds, err := tg.when.Holds(whole); err != nil {
			return f, &refusal{t, err}
		} else if !holds {
			return f, nil
		}
	}
	parent := slices.Clip(cells(nil, tg.by, whole))
	if f.key, err = tg.key(t, parent, whole); err != nil {
		return f, err
	}
	err = tg.places(t, func(at scope.At) error {
		row := cells(parent, tg.mapped[len(parent):], at)
		for i := len(parent); i < len(row); i++ { // what a default would fill in stays as it is
			if m := tg.mapped[i]; !m.given(at) && (row[i].Kind != dialect.Null || tg.read[i].HasDefault) {
				row[i].firm = false
			}
		}
		f.children = append(f.children, child{at: at, row: row})
		return nil
	})
	list := tg.scope.List()
	f.task, f.assumed = t, list >= 0 && whole.Import.Given(whole.Row, list) == "" && len(f.children) > 0
	return f, err
}

func (c *chunk) syncWave(ctx context.Context, tg *target, families []family) error {
	keys := make([][]dialect.Value, len(families))
	for i := range families {
		keys[i] = families[i].key
	}
	search := dialect.Search{Table: tg.table, By: tg.read[:len(tg.by)], Columns: tg.read, Lock: true}
	before, err := c.find(ctx, search, keys)
	if err != nil {
		return err
	}
	for i := range families {
		if f := &families[i]; f.assumed && len(before[i]) > 0 || !c.reconcile(ctx, tg, f, before[i]) {
			keys[i] = nil
		}
	}
	search.Lock = false
	after, err := c.find(ctx, search, keys)
	if err != nil {
		return err
	}
	for i, f := range families {
		switch t := f.task; {
		case keys[i] == nil, sameRows(before[i], after[i], tg.watched):
			t.report(tg.action, outcome.Unchanged)
			continue
		case len(before[i]) == 0:
			t.report(tg.action, outcome.Created)
		default:
			t.report(tg.action, outcome.Updated)
		}
		if t := f.task; c.keepImages {
			t.changes = append(t.changes, tg.change(f.key, len(tg.names), before[i], after[i]))
		} else if c.Import.DryRun != nil {
			t.call.Draft.Changes = append(t.call.Draft.Changes, outcome.Change{Field: c.listName(tg), Old: tg.list(before[i]), New: tg.list(after[i])})
		}
	}
	return nil
}

// reconcile sends what turns the stored rows into the family's children, and
// reports whether there was anything.
func (c *chunk) reconcile(ctx context.Context, tg *target, f *family, stored [][]dialect.Value) (wrote bool) {
	from := origin{task: f.task, action: tg.action}
	for _, row := range tg.match(f.children, stored) {
		c.remove(ctx, tg.table, row, from)
		wrote = true
	}
	for _, ch := range f.children {
		if from.at = ch.at; ch.stored == nil {
			continue
		}
		if e := tg.differences(ch.stored, ch.row); e.columns != nil {
			c.update(ctx, tg.table, e, tg.table.Locator, locator(tg.table, ch.stored), from)
			wrote = true
		}
	}
	for _, ch := range f.children {
		if from.at = ch.at; ch.stored == nil {
			c.create(ctx, tg, ch.row, from)
			wrote = true
		}
	}
	return wrote
}

// match gives each child the stored row that it is, and returns the rows left over.
func (tg *target) match(children []child, stored [][]dialect.Value) (left [][]dialect.Value) {
	if len(children) == 0 || len(stored) == 0 {
		return stored
	}
	compared := tg.keys
	for i := len(tg.by); tg.keys == nil && i < len(tg.mapped); i++ {
		compared = append(compared, i)
	}
	// Rows are sorted into buckets by their plain values, so that long lists stay linear.
	plain := slices.DeleteFunc(slices.Clone(compared), func(i int) bool {
		return slices.ContainsFunc(children, func(ch child) bool { return !ch.row[i].firm || ch.row[i].Kind > dialect.Decimal })
	})
	buckets, taken := make(map[string][]int, len(stored)), make([]bool, len(stored))
	for n, row := range stored {
		id := bucket(plain, func(i int) string { return row[i].Text })
		buckets[id] = append(buckets[id], n)
	}
	for k := range children {
		ch := &children[k]
		for _, n := range buckets[bucket(plain, func(i int) string { return ch.row[i].Text })] {
			differs := func(i int) bool { return (ch.row[i].firm || tg.keys != nil) && !stored[n][i].Holds(ch.row[i].Value) }
			if !taken[n] && !slices.ContainsFunc(compared, differs) {
				ch.stored, taken[n] = stored[n], true
				break
			}
		}
	}
	for n, row := range stored {
		if !taken[n] {
			left = append(left, row)
		}
	}
	return left
}

// bucket is the same for texts that spell the same number.
func bucket(columns []int, text func(int) string) string {
	var id []byte
	for _, i := range columns {
		value := strings.TrimSpace(text(i))
		if number, err := strconv.ParseFloat(value, 64); err == nil {
			value = strconv.FormatFloat(number, 'g', -1, 64)
		}
		id = append(append(id, value...), 0)
	}
	return string(id)
}

// sameRows compares the first n columns of two sets of rows.
func sameRows(a, b [][]dialect.Value, n int) bool {
	if len(a) != len(b) {
		return false
	}
	counts := map[string]int{}
	for _, row := range a {
		counts[fingerprint(row[:n])]++
	}
	for _, row := range b {
		id := fingerprint(row[:n])
		if counts[id]--; counts[id] < 0 {
			return false
		}
	}
	return true
}
