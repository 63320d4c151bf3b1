package sqlrun

import (
	"context"
	"hash/maphash"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

const (
	// keysAtOnce is how many of a whole file's keys go to the database together.
	keysAtOnce = 8192
	// cachedImports is for how many imports an action remembers the repeats.
	cachedImports = 16
)

// repeatCache has, by import, the records whose keys differ in the sheet but not to the
// database, with the row number of the first that has each key.
type repeatCache struct {
	mu       sync.Mutex
	byImport map[string]map[int]int
}

// findRepeats sets the target's repeats, if its records must have keys of their own and the
// database may take different texts for the same key. The first item to ask reads the file.
func (c *chunk) findRepeats(ctx context.Context, tg *target) error {
	if tg == nil || !tg.mayRepeatUnseen() {
		return nil
	}
	defer c.countAsOnce(time.Now())
	cache := &tg.action.repeats
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if known, ok := cache.byImport[c.Import.ID]; ok {
		tg.repeats = known
		return nil
	}
	finder := &repeatFinder{chunk: c, tg: tg, seed: maphash.MakeSeed(), firstRows: map[uint64]int32{}}
	if err := finder.readFile(ctx); err != nil {
		return err
	}
	if len(cache.byImport) >= cachedImports || cache.byImport == nil {
		cache.byImport = map[string]map[int]int{}
	}
	cache.byImport[c.Import.ID] = finder.repeats
	tg.repeats = finder.repeats
	return nil
}

func (tg *target) mayRepeatUnseen() bool {
	key := tg.fields[:len(tg.by)]
	hasOutput := func(f *field) bool { return slices.ContainsFunc(f.sources, (*source).isOutput) }
	if !tg.distinct || tg.kind == upsertAction && tg.each != "" || slices.ContainsFunc(key, hasOutput) {
		return false
	}
	return !tg.recordKey().Exact() || slices.ContainsFunc(key, (*field).mergesTexts)
}

// recordKey is the target's key without the constants that a sync adds to it.
func (tg *target) recordKey() dialect.Key {
	if tg.kind == syncAction {
		return dialect.Key{Columns: tg.read[:len(tg.by)]}
	}
	return tg.key
}

// mergesTexts reports whether different cells can become one value of the field's column.
func (f *field) mergesTexts() bool {
	if f.finder != nil {
		return f.finder.IgnoreCase
	}
	from, to := f.source.ref.Type, f.dbColumn.Family
	return f.cells != nil && (from == record.Text && to != dialect.TextFamily && to != dialect.OtherFamily ||
		from == record.Datetime)
}

type repeatFinder struct {
	*chunk
	tg        *target
	seed      maphash.Seed
	firstRows map[uint64]int32 // by a key's hash
	repeats   map[int]int
}

// keyedRecord is a record's key. Its look-ups have no values yet, so their cells stand for them.
type keyedRecord struct {
	index, row int
	key        []dialect.Value
	lookups    string
}

func (r *repeatFinder) readFile(ctx context.Context) error {
	r.repeats = map[int]int{}
	r.tx.Mark(ctx)
	var batch []keyedRecord
	for rec, err := range r.File {
		if err != nil {
			return &plan.Halt{Kind: plan.Unavailable, Err: err}
		}
		if keyed, ok := r.keyOf(rec); ok {
			batch = append(batch, keyed)
		}
		if len(batch) == keysAtOnce {
			if err := r.identify(ctx, batch); err != nil {
				return err
			}
			batch = batch[:0]
		}
	}
	return r.identify(ctx, batch)
}

// keyOf reports false for a record that writes nothing in any case.
func (r *repeatFinder) keyOf(rec *record.Record) (keyedRecord, bool) {
	at := scope.Record(&plan.Call{Item: r.Item, Record: rec})
	for _, condition := range []*scope.Condition{r.program.when, r.tg.when} {
		if holds, err := condition.Holds(at); !holds && err == nil && !condition.Varies() {
			return keyedRecord{}, false
		}
	}
	keyed := keyedRecord{index: rec.Index, row: at.Row.Number, key: make([]dialect.Value, len(r.tg.by))}
	var lookups strings.Builder
	for i, f := range r.tg.fields[:len(r.tg.by)] {
		if f.finder == nil {
			var c cell
			f.fill(&c, &at)
			if c.pending != nil {
				return keyed, false
			}
			keyed.key[i] = c.Value
			continue
		}
		for _, s := range f.sources {
			text := s.value(at).Text
			if f.finder.IgnoreCase {
				text = looseText(text)
			}
			lookups.WriteString(text + "\x00")
		}
	}
	keyed.lookups = lookups.String()
	return keyed, true
}

// identify passes over a key that the database cannot read, whose record will fail by itself.
func (r *repeatFinder) identify(ctx context.Context, batch []keyedRecord) error {
	if len(batch) == 0 {
		return nil
	}
	keys := make([][]dialect.Value, len(batch))
	for i := range batch {
		keys[i] = batch[i].key
	}
	identities, err := r.tx.Identify(ctx, r.tg.table, r.tg.recordKey(), keys)
	if err != nil {
		if class := dialect.Classify(err).Class; class != dialect.Violated && class != dialect.Doubtful {
			return err
		}
		if err := r.tx.Rewind(ctx); err != nil || len(batch) == 1 {
			return err
		}
		if err := r.identify(ctx, batch[:len(batch)/2]); err != nil {
			return err
		}
		return r.identify(ctx, batch[len(batch)/2:])
	}
	for i, keyed := range batch {
		hash := maphash.Comparable(r.seed, [2]string{identities[i], keyed.lookups})
		if first, seen := r.firstRows[hash]; seen {
			r.repeats[keyed.index] = int(first)
		} else {
			r.firstRows[hash] = int32(keyed.row)
		}
	}
	return nil
}
