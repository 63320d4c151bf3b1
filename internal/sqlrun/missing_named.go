package sqlrun

import (
	"context"
	"fmt"
	"hash/maphash"
	"slices"
	"strconv"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// namedKeys are the keys that the file, and any later import's, has rows for.
type namedKeys struct {
	texts keySet
	// identities has them as the database compares them, if that is not by their texts.
	identities keySet
	sample     []dialect.Value // one of this import's
}

// namedRow is a key on its way into namedKeys.
type namedRow struct {
	number int
	// binding means that the row is of this import and not excluded, so its key must be known.
	binding bool
}

// keyText is the same for a key from the sheet and for that key as it is read back.
func (r *retirer) keyText(key []dialect.Value) string {
	for i, v := range key {
		column := r.tg.read[i]
		if v.Kind == dialect.Null || v.Kind == dialect.Integer || column.Family == dialect.TextFamily && column.Length == 0 {
			continue
		}
		text, err := v.As(column.RecordType(), "")
		if err == nil && text != v.Text {
			key = slices.Clone(key)
			key[i].Text = text
		}
	}
	return dialect.Fingerprint(key)
}

// readNamed gathers the named keys, and fails the step if any of this import's cannot be known.
func (r *retirer) readNamed(ctx context.Context) error {
	seed := maphash.MakeSeed()
	r.named = namedKeys{texts: keySet{seed: seed}, identities: keySet{seed: seed}}
	if column := firstLacking(r.Import, r.tg.needs); column >= 0 {
		r.refuse("the file has no column " + r.Import.Plan.Columns[column].Title)
		return nil
	}
	fields := r.tg.fields[:r.tg.keyWidth]
	var rows []row
	var named []namedRow
	cells := make([]cell, 0, keysAtOnce*len(fields))
	for call, err := range r.Named {
		if err != nil {
			return &plan.Halt{Kind: plan.Unavailable, Err: err}
		}
		// A call is valid only until the next, and a look-up is finished later.
		for i := range call.Record.Rows {
			at := scope.Record(call)
			at.Row = &call.Record.Rows[i]
			binding := at.Import.ID == r.Import.ID && !call.Excluded
			if binding && r.isUnreadable(at) {
				r.refuse("the key of row " + strconv.Itoa(at.Row.Number) + " could not be read")
				return nil
			}
			cells = fill(cells, fields, at)
			rows = append(rows, row{place: r.place, cells: cells[len(cells)-len(fields):]})
			named = append(named, namedRow{at.Row.Number, binding})
		}
		if len(rows) >= keysAtOnce {
			if err := r.addNamed(ctx, rows, named); err != nil || !r.member.live() {
				return err
			}
			rows, named, cells = rows[:0], named[:0], cells[:0]
		}
	}
	if err := r.addNamed(ctx, rows, named); err != nil {
		return err
	}
	if r.named.sample == nil {
		r.refuse("the file has no rows")
	}
	slices.Sort(r.named.texts.hashes)
	slices.Sort(r.named.identities.hashes)
	return nil
}

// isUnreadable reports whether a row has a fault that may have changed its key: in one of the
// key's cells, or in how the file holds the row, as with a line that is cut off.
func (r *retirer) isUnreadable(at scope.At) bool {
	return slices.ContainsFunc(at.Row.Problems, func(p record.Problem) bool {
		if p.OfForm && p.Cell < 0 {
			return true
		}
		return slices.ContainsFunc(r.tg.keySources(), func(s *source) bool {
			stored := storedColumn(at.Import, s.ref.Column)
			return stored != nil && p.Cell >= 0 && stored.Cell == p.Cell && (p.OfForm || !s.given(at))
		})
	})
}

func (r *retirer) addNamed(ctx context.Context, rows []row, named []namedRow) error {
	fields := r.tg.fields[:r.tg.keyWidth]
	if err := r.lookUp(ctx, fields, rows); err != nil {
		return err
	}
	isExact, mayBeBlank := r.tg.key.Exact(), r.tg.takesBlankKeys(r.Import)
	var keys [][]dialect.Value
	for i := range rows {
		key := values(rows[i].cells)
		isUnknown := slices.ContainsFunc(rows[i].cells, func(c cell) bool { return c.pending != nil })
		if isUnknown || !mayBeBlank && r.hasBlank(key) {
			if named[i].binding {
				r.refuse("the key of row " + strconv.Itoa(named[i].number) + " could not be read or looked up")
			}
			continue
		}
		if named[i].binding {
			r.named.sample = key
		}
		r.named.texts.add(r.keyText(key))
		if !isExact {
			keys = append(keys, key)
		}
	}
	if keys == nil {
		return nil
	}
	identities, err := r.tx.Identify(ctx, r.tg.table, r.tg.key, keys)
	for _, identity := range identities {
		r.named.identities.add(identity)
	}
	return err
}

func (r *retirer) refuse(why string) {
	message := fmt.Sprintf("%s, so it is not known which rows of %s are missing; none was retired",
		why, r.tg.table.Name)
	r.member.reject(rejection(codeMissingUnsure, message, "table", r.tg.table.Name))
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
