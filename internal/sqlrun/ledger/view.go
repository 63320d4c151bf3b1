package ledger

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// Why the flush after Lock fails.
var (
	ErrOvertaken = errors.New("another worker has written some of these rows meanwhile")
	ErrOldPass   = errors.New("a later pass of the import has begun")
)

// A View is what one transaction sees of the ledger for some records of one step.
// Open takes no lock, so that items on one page work side by side; they queue
// only from Lock to the commit.
type View struct {
	tx     *dialect.Tx
	imp    *plan.Import
	step   string
	pass   int
	pages  []*page // in rising order, which is the order of locking
	latest int     // in pages: the one that was asked for last
	owned  bool    // the ledger names the import's importer
}

type page struct {
	number  int
	records []int // ours
	states  states
	part    int // the number before those that our entries get
	added   []*part
	changed bool
}

const wherePage = ` WHERE import_key = :key AND step = :step AND page = :page`

var (
	selectPage = dialect.MustStmt(`SELECT states FROM rowstep_ledger_v1` + wherePage)
	selectLock = dialect.MustStmt(`SELECT import_id, pass, parts, states FROM rowstep_ledger_v1` + wherePage)
	selectStep = dialect.MustStmt(`SELECT page, states, CASE WHEN written_at > :time THEN 1 END FROM rowstep_ledger_v1
		WHERE import_key = :key AND step = :step AND page >= 0`)
	updatePage = dialect.MustStmt(`UPDATE rowstep_ledger_v1 SET import_id = :id, pass = :pass, parts = :parts,
		states = :states, written_at = coalesce(:time, written_at)` + wherePage)
	deleteStep  = dialect.MustStmt(`DELETE FROM rowstep_ledger_v1 WHERE import_key = :key AND step = :step AND page >= 0`)
	deleteParts = dialect.MustStmt(`DELETE FROM rowstep_ledger_v1_entries WHERE import_key = :key AND step = :step`)
	insertPart  = dialect.MustStmt(`INSERT INTO rowstep_ledger_v1_entries (import_key, step, page, part, entries)
		VALUES (:key, :step, :page, :part, :entries)`)
	selectParts = dialect.MustStmt(`SELECT entries FROM rowstep_ledger_v1_entries` + wherePage + ` ORDER BY part`)

	lockPages sync.Map // by *dialect.Traits
)

// lockPage returns the statement that makes a page's row, or else locks it.
func lockPage(traits *dialect.Traits) *dialect.Stmt {
	st, ok := lockPages.Load(traits)
	if !ok {
		st, _ = lockPages.LoadOrStore(traits, dialect.MustStmt(`INSERT INTO rowstep_ledger_v1
			(import_key, step, page, import_id, pass, parts, states, written_at)
			VALUES (:key, :step, :page, '', 0, 0, '', :time) `+
			traits.OnConflict("import_key, step, page", "parts = rowstep_ledger_v1.parts")))
	}
	return st.(*dialect.Stmt)
}

// Open queues the reading of the states of records, given in rising order. The view can
// be used after the next flush.
func Open(ctx context.Context, tx *dialect.Tx, imp *plan.Import, step string, pass int, records []int) *View {
	v := &View{tx: tx, imp: imp, step: step, pass: pass}
	for len(records) > 0 {
		p := &page{number: records[0] / record.PageSize}
		n, _ := slices.BinarySearch(records, (p.number+1)*record.PageSize)
		p.records = records[:n]
		records = records[n:]
		v.pages = append(v.pages, p)
		v.query(ctx, selectPage, v.key(p), func(row []dialect.Value) error { return p.states.read(row[0].Text) })
	}
	v.query(ctx, selectPage, v.ownerKey(), func([]dialect.Value) error {
		v.owned = true
		return nil
	})
	return v
}

func stepKey(imp *plan.Import, step string) []dialect.Value {
	return []dialect.Value{dialect.String(imp.Identity), dialect.String(step)}
}

func (v *View) key(p *page) []dialect.Value {
	return append(stepKey(v.imp, v.step), dialect.Int(p.number))
}

func (v *View) ownerKey() []dialect.Value {
	return append(stepKey(v.imp, v.imp.Plan.Name), dialect.Int(ownerPage))
}

func blob(data string) dialect.Value { return dialect.Value{Kind: dialect.Blob, Text: data} }

func (v *View) send(ctx context.Context, st *dialect.Stmt, args []dialect.Value) {
	v.tx.Send(ctx, st, args, dialect.NoOwner, dialect.Sink{})
}

func (v *View) query(ctx context.Context, st *dialect.Stmt, args []dialect.Value, each func([]dialect.Value) error) {
	sink := dialect.Sink{Row: func(_ []string, row []dialect.Value) error { return each(row) }}
	v.tx.Send(ctx, st, args, dialect.NoOwner, sink)
}

func (v *View) pageOf(index int) *page {
	if number := index / record.PageSize; v.pages[v.latest].number != number {
		v.latest, _ = slices.BinarySearchFunc(v.pages, number, func(p *page, number int) int { return p.number - number })
	}
	return v.pages[v.latest]
}

// State returns the state of one of the view's records.
func (v *View) State(index int) State { return v.pageOf(index).states.get(index) }

// Entries returns the entries of the view's applied records, by record. It flushes only if there are any.
func (v *View) Entries(ctx context.Context) (map[int]Entry, error) {
	var entries map[int]Entry
	for _, p := range v.pages {
		if !slices.ContainsFunc(p.records, func(index int) bool { return p.states.get(index) == Applied }) {
			continue
		}
		if entries == nil {
			entries = map[int]Entry{}
		}
		v.query(ctx, selectParts, v.key(p), func(row []dialect.Value) error {
			return readPart([]byte(row[0].Text), func(index int, e Entry) { // a later part replaces what was undone
				if _, ours := slices.BinarySearch(p.records, index); ours {
					entries[index] = e
				}
			})
		})
	}
	if entries == nil {
		return nil, nil
	}
	return entries, v.tx.Flush(ctx)
}

// Progress returns to how many records the step is applied, and whether a state
// has changed since the time. Both count what was noted here.
func (v *View) Progress(ctx context.Context, since time.Time) (applied int, changed bool, err error) {
	args := append([]dialect.Value{timestamp(since)}, stepKey(v.imp, v.step)...)
	v.query(ctx, selectStep, args, func(row []dialect.Value) error {
		var s states
		err := s.read(row[1].Text)
		if i := slices.IndexFunc(v.pages, func(p *page) bool { return strconv.Itoa(p.number) == row[0].Text }); i >= 0 {
			s = v.pages[i].states
			changed = changed || v.pages[i].changed
		}
		for i := range record.PageSize {
			if s.get(i) == Applied {
				applied++
			}
		}
		changed = changed || row[2].Kind != dialect.Null
		return err
	})
	err = v.tx.Flush(ctx)
	return applied, changed, err
}

// Lock queues the locking of the view's pages, until the transaction ends. The next flush
// fails with [ErrOvertaken] if a record's state is no longer what Open read. After a
// Rewind to before it, Lock again.
func (v *View) Lock(ctx context.Context) {
	now, lock := timestamp(time.Now()), lockPage(v.tx.Traits())
	for _, p := range v.pages {
		v.send(ctx, lock, append(v.key(p), now))
		v.query(ctx, selectLock, v.key(p), func(row []dialect.Value) error {
			// Passes are counted per import ID, and an identity can have several.
			if pass, _ := strconv.Atoi(row[1].Text); row[0].Text == v.imp.ID && pass > v.pass {
				return ErrOldPass
			}
			opened := p.states
			if err := p.states.read(row[3].Text); err != nil {
				return err
			}
			if slices.ContainsFunc(p.records, func(index int) bool { return p.states.get(index) != opened.get(index) }) {
				return ErrOvertaken
			}
			p.part, _ = strconv.Atoi(row[2].Text)
			return nil
		})
	}
}

// Apply notes a success, after Lock's flush and in rising order of records.
func (v *View) Apply(index int, o *outcome.Outcome, image []byte) {
	p := v.set(index, Applied)
	if len(p.added) == 0 || p.added[len(p.added)-1].size > partBytes {
		p.added = append(p.added, &part{images: make([][]byte, 0, len(p.records))})
	}
	p.added[len(p.added)-1].add(index, o, image)
}

// Undo notes that a record's success was taken back, after Lock's flush.
func (v *View) Undo(index int) { v.set(index, Undone) }

func (v *View) set(index int, state State) *page {
	p := v.pageOf(index)
	p.states.set(index, state)
	p.changed = true
	return p
}

// Forget queues the removal of another step's entries, so that it runs again if
// the same identity comes again.
func (v *View) Forget(ctx context.Context, step string) {
	v.send(ctx, deleteStep, stepKey(v.imp, step))
	v.send(ctx, deleteParts, stepKey(v.imp, step))
}

// Write queues what was noted. It also claims the pages for this pass.
func (v *View) Write(ctx context.Context) {
	now := timestamp(time.Now())
	for _, p := range v.pages {
		var written dialect.Value
		if p.changed {
			written = now
		}
		for _, added := range p.added {
			p.part++
			v.send(ctx, insertPart, append(v.key(p), dialect.Int(p.part), blob(added.encode())))
		}
		args := []dialect.Value{
			dialect.String(v.imp.ID), dialect.Int(v.pass), dialect.Int(p.part), blob(p.states.encode()), written,
		}
		v.send(ctx, updatePage, append(args, v.key(p)...))
	}
	if !v.owned {
		v.send(ctx, lockPage(v.tx.Traits()), append(v.ownerKey(), now))
	}
}
