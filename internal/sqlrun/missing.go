package sqlrun

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/wording"
)

const (
	// examples is how many keys a refusal names.
	examples = 5
	// listedMissing is how many missing rows a dry run lists.
	listedMissing = 10_000
)

// retirer is a missing at work: it changes or deletes the stored rows that the file does not name.
type retirer struct {
	*chunk
	tg *target
	place
	// set has a value for each of the target's fields after the key.
	set   []dialect.Value
	named namedKeys
	// again is the key that finds a row again, and where its columns are in what the scan reads.
	again        dialect.Key
	againIndexes []int
}

func (c *chunk) retire(ctx context.Context, tg *target, m *member) error {
	r := &retirer{chunk: c, tg: tg, place: place{m, scope.Record(m.call)}}
	m.ran = true
	if err := r.readValues(ctx); err != nil || !m.live() {
		return err
	}
	if err := r.readNamed(ctx); err != nil || !m.live() {
		return err
	}
	c.takeTurn(ctx, tg.table)
	// Rows beyond any limit that the file's size allows are only counted.
	found, err := r.findMissing(ctx, r.limit(2*len(r.named.texts.hashes))+examples)
	if err != nil {
		return err
	}
	limit := r.limit(found.eligible)
	if found.count > limit {
		m.reject(r.tooMany(found, limit))
		return nil
	}
	if len(found.rows) < found.count {
		if found, err = r.findMissing(ctx, limit); err != nil {
			return err
		}
	}
	for rows := range slices.Chunk(found.rows, keysAtOnce) {
		if err := r.write(ctx, rows); err != nil || !m.live() {
			return err
		}
	}
	return nil
}

// readValues works out the values of set.
func (r *retirer) readValues(ctx context.Context) error {
	fields := r.tg.fields[r.tg.keyWidth:]
	one := []row{{place: r.place, cells: fill(nil, fields, r.at)}}
	now := dialect.Value{Kind: dialect.Datetime, Text: time.Now().UTC().Format(time.RFC3339)}
	for i, f := range fields {
		if slices.Contains(r.tg.missing.stamped, f.column) {
			stamp := now
			if f.dbColumn.Family == dialect.DateFamily {
				stamp = dialect.Value{Kind: dialect.Date, Text: now.Text[:len(time.DateOnly)]}
			}
			fitted, misfit := f.dbColumn.Fit(stamp)
			if misfit != nil {
				return misconfigured("the time of the step %s", misfit.Predicate)
			}
			one[0].cells[i].Value = fitted
		}
	}
	err := r.resolve(ctx, r.tg.action, fields, one, nil)
	r.set = values(one[0].cells)
	return err
}

// limit returns how many rows may go, of so many that could.
func (r *retirer) limit(eligible int) int {
	rule := &r.tg.missing
	limit := rule.maxCount
	if rule.isShare {
		limit = int(float64(eligible) * rule.maxPercent / 100)
	}
	return max(limit, r.Import.AllowMissing)
}

// isSet reports whether a stored row has been retired already. Values that differ between
// imports count only if there are no others.
func (r *retirer) isSet(stored []dialect.Value) bool {
	fields := r.tg.fields[r.tg.keyWidth:]
	varies := func(f *field) bool { return f.source.constant == nil }
	allVary := !slices.ContainsFunc(fields, func(f *field) bool { return !varies(f) })
	for i, f := range fields {
		value := stored[r.tg.keyWidth+i]
		switch {
		case slices.Contains(r.tg.missing.stamped, f.column), allVary && f.source.ref.Kind == scope.ImportID:
			if dialect.IsNull(value) {
				return false
			}
		case (allVary || !varies(f)) && !value.Holds(r.set[i]):
			return false
		}
	}
	return len(fields) > 0
}

// missingRows are what a scan found.
type missingRows struct {
	eligible int // the rows in where that are not yet so set
	count    int // those of them that the file does not name
	rows     [][]dialect.Value
}

// findMissing reads the table once, and keeps up to so many of the missing rows.
func (r *retirer) findMissing(ctx context.Context, keep int) (found missingRows, err error) {
	tg := r.tg
	l := layout{tg.table, slices.Clone(tg.read)}
	r.again = dialect.Key{Columns: uniqueColumns(tg.table, tg.key)}
	r.againIndexes = l.add(r.again.Columns...)
	q := &scanQuery{table: tg.table, key: tg.key, columns: l.read}
	if rule := &tg.missing; rule.where != "" {
		q.where = []string{rule.where}
		for _, s := range rule.params {
			q.args = append(q.args, s.value(r.at))
		}
	}
	for i, f := range tg.fields[:tg.keyWidth] {
		if f.isFixed() {
			q.fix(f.dbColumn, r.named.sample[i])
		}
	}
	if !tg.key.Exact() {
		keep = math.MaxInt
	}
	mayBeBlank := tg.takesBlankKeys(r.Import)
	err = r.scan(ctx, q, func(row []dialect.Value) {
		key := row[:tg.keyWidth]
		if r.isSet(row) || !mayBeBlank && r.hasBlank(key) { // no file can name such a row
			return
		}
		found.eligible++
		if r.named.texts.has(r.keyText(key)) {
			return
		}
		found.count++
		if len(found.rows) < keep {
			found.rows = append(found.rows, slices.Clone(row))
		}
	})
	if err != nil || tg.key.Exact() {
		return found, err
	}
	found.rows, err = r.withoutNamedOtherwise(ctx, found.rows)
	found.count = len(found.rows)
	return found, err
}

func (r *retirer) hasBlank(key []dialect.Value) bool {
	for i, v := range key {
		if dialect.IsNull(v) && !r.tg.fields[i].isFixed() {
			return true
		}
	}
	return false
}

// withoutNamedOtherwise drops the rows that the file names in another spelling.
func (r *retirer) withoutNamedOtherwise(ctx context.Context, rows [][]dialect.Value) ([][]dialect.Value, error) {
	var left [][]dialect.Value
	for batch := range slices.Chunk(rows, keysAtOnce) {
		keys := make([][]dialect.Value, len(batch))
		for i, row := range batch {
			keys[i] = row[:r.tg.keyWidth]
		}
		identities, err := r.tx.Identify(ctx, r.tg.table, r.tg.key, keys)
		if err != nil {
			return nil, err
		}
		for i, identity := range identities {
			if !r.named.identities.has(identity) {
				left = append(left, batch[i])
			}
		}
	}
	return left, nil
}

func (r *retirer) tooMany(found missingRows, limit int) *plan.Rejection {
	var keys []string
	for _, row := range found.rows[:min(examples, len(found.rows))] {
		keys = append(keys, wording.Quote(r.spellKey(row)))
	}
	count := strconv.Itoa(found.count)
	message := fmt.Sprintf("the file does not name %s of the %s in %s, such as %s, and at most %s may go; "+
		"none was retired. If the file is complete, retry or import it with %s",
		wording.Number(found.count), wording.Count(found.eligible, "row"), r.tg.table.Name, wording.List(keys, examples),
		wording.Number(limit), wording.Option("allow_missing", count))
	return rejection(codeTooManyMissing, message, "table", r.tg.table.Name, "count", count, "limit", strconv.Itoa(limit))
}
