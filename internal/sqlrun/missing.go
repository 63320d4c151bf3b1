package sqlrun

import (
	"context"
	"fmt"
	"hash/maphash"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/ledger"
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

// keySet holds keys by their hashes, in 8 bytes each. Should two share one, a missing row stays.
type keySet struct {
	seed   maphash.Seed
	hashes []uint64
}

func (s *keySet) add(key string) { s.hashes = append(s.hashes, maphash.String(s.seed, key)) }

// has needs the hashes sorted.
func (s *keySet) has(key string) bool {
	_, found := slices.BinarySearch(s.hashes, maphash.String(s.seed, key))
	return found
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
			if isNull(value) {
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
	r.again = tg.key
	if hasSurePrimary(tg.table) {
		r.again = dialect.Key{Columns: tg.table.Primary}
	}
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
		if found.count++; len(found.rows) < keep {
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
		if isNull(v) && !r.tg.fields[i].isFixed() {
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
		"nothing was changed. If the file is complete, import it with %s",
		wording.Number(found.count), wording.Count(found.eligible, "row"), r.tg.table.Name, wording.List(keys, examples),
		wording.Number(limit), wording.Option("allow_missing", count))
	return rejection(codeTooManyMissing, message, "table", r.tg.table.Name, "count", count, "limit", strconv.Itoa(limit))
}

// spellKey gives the parts of a row's key that come from the file.
func (r *retirer) spellKey(row []dialect.Value) string {
	var parts []dialect.Value
	for i, f := range r.tg.fields[:r.tg.keyWidth] {
		if name := f.show(row[i]); name != "" && !f.isFixed() {
			parts = append(parts, dialect.String(name))
		} else if !f.isFixed() {
			parts = append(parts, row[i])
		}
	}
	return spell(parts, ", ")
}

// write retires some of the rows that the scan found, after locking them and reading them again.
func (r *retirer) write(ctx context.Context, scanned [][]dialect.Value) error {
	tg, deletes := r.tg, r.tg.missing.delete
	l := layout{tg.table, slices.Clone(tg.read)}
	image := l.image(r.again.Columns, tg.read[tg.keyWidth:], deletes || !hasSurePrimary(tg.table))
	guard := r.guardFor(&l, tg.cascade)
	keys := projectAll(scanned, r.againIndexes)
	// An image has all rows with its key, whichever of them an index covers.
	search := dialect.Search{Table: tg.table, Key: dialect.Key{Columns: r.again.Columns}, Columns: l.read}
	search.Lock = dialect.ForDelete
	if !hasSurePrimary(tg.table) && (tg.key.Index == nil || tg.key.Index.Where != "") {
		return misconfigured("missing needs %s to have a primary key, or a unique index on the whole of its key",
			tg.table.Name)
	}
	before, err := r.find(ctx, search, keys)
	if err != nil {
		return err
	}
	w := &write{verb: deleteVerb, Write: dialect.Write{Table: tg.table, Key: tg.table.Locator}}
	if !deletes {
		w.verb, w.Columns = updateVerb, tg.read[tg.keyWidth:]
	}
	var writes []rowWrite
	var doomed []doomedRow
	for i, rows := range before {
		if len(rows) != 1 || r.isSet(rows[0]) || !slices.Equal(rows[0][:tg.keyWidth], scanned[i][:tg.keyWidth]) {
			keys[i] = nil // someone has come between
			continue
		}
		writes = append(writes, rowWrite{place: r.place, write: w, key: project(rows[0], guard.locator), values: r.set})
		if deletes {
			doomed = append(doomed, doomedRow{r.member, rows[0]})
		}
	}
	if err := r.protect(ctx, guard, doomed, "`cascade: true` in the step"); err != nil || !r.member.live() {
		return err
	}
	r.send(ctx, tg.action, writes)
	search.Lock = dialect.NoLock
	after, err := r.find(ctx, search, keys)
	if err == nil && r.Import.DryRun != nil {
		err = r.loadNames(ctx, tg.fields[:tg.keyWidth], scanned)
	}
	for i := 0; i < len(keys) && err == nil; i++ {
		if keys[i] != nil {
			r.report(&image, keys[i], before[i], after[i])
		}
	}
	return err
}

func (r *retirer) report(image *imageLayout, key []dialect.Value, before, after [][]dialect.Value) {
	tg, draft := r.tg, &r.member.call.Draft
	if len(after) > 0 && !r.isSet(after[0]) {
		r.member.reject(suppressed(tg.table, "retired"))
	}
	draft.Count(outcome.Missing, 1)
	r.keep(r.member, ledger.Change{
		Action: tg.number, Table: tg.tableName, Key: key, Columns: image.names, Watched: image.watched,
		Before: projectAll(before, image.indexes), After: projectAll(after, image.indexes),
	})
	if r.Import.DryRun == nil || len(draft.Changes) == listedMissing {
		return
	}
	change := outcome.Change{Field: r.spellKey(before[0]), Old: "stored", New: "deleted"}
	if len(after) > 0 {
		change.Old, change.New = r.spellSet(before[0]), r.spellSet(after[0])
	}
	draft.Changes = append(draft.Changes, change)
}

func (r *retirer) spellSet(row []dialect.Value) string {
	var parts []dialect.Value
	for i := r.tg.keyWidth; i < len(r.tg.fields); i++ {
		parts = append(parts, dialect.String(r.tg.fields[i].column+": "+row[i].String()))
	}
	return spell(parts, ", ")
}
