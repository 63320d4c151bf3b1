package ledger

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// Why Lock refuses a commit.
var (
	ErrOvertaken = errors.New("another worker has written some of these rows meanwhile")
	ErrOldPass   = errors.New("a later pass of the import has begun")
)

// A Book is one transaction's view of the ledger for some records of one step.
// Open takes no lock, so that items on one page work side by side; they queue
// only from Lock to the commit.
type Book struct {
	tx    *dialect.Tx
	imp   *plan.Import
	step  string
	pass  int
	pages []*page // in rising order, which is the order of locking
}

type page struct {
	number  int
	records []int // ours
	states  states
	part    dialect.Value // the number that our entries get
	added   part
	changed bool
}

var (
	selectPage = prepare(`SELECT states FROM rowstep_ledger_v1 WHERE import_key = :key AND step = :step AND page = :page`)
	selectStep = prepare(`SELECT page, states, CASE WHEN written_at > :time THEN 1 END FROM rowstep_ledger_v1 WHERE import_key = :key AND step = :step`)
	lockPage   = prepare(`INSERT INTO rowstep_ledger_v1 (import_key, step, page, import_id, pass, parts, states, written_at)
		VALUES (:key, :step, :page, '', 0, 1, '', :time)
		ON CONFLICT (import_key, step, page) DO UPDATE SET parts = rowstep_ledger_v1.parts + 1
		RETURNING import_id, pass, parts, states`)
	updatePage = prepare(`UPDATE rowstep_ledger_v1 SET import_id = :id, pass = :pass, states = :states,
		written_at = coalesce(:time, written_at)
		WHERE import_key = :key AND step = :step AND page = :page`)
	deleteStep  = prepare(`DELETE FROM rowstep_ledger_v1 WHERE import_key = :key AND step = :step`)
	deleteParts = prepare(`DELETE FROM rowstep_ledger_v1_entries WHERE import_key = :key AND step = :step`)
	insertPart  = prepare(`INSERT INTO rowstep_ledger_v1_entries (import_key, step, page, part, entries) VALUES (:key, :step, :page, :part, :entries)`)
	selectParts = prepare(`SELECT entries FROM rowstep_ledger_v1_entries WHERE import_key = :key AND step = :step AND page = :page ORDER BY part`)
)

// Open reads the states of records, given in rising order.
func Open(ctx context.Context, tx *dialect.Tx, imp *plan.Import, step string, pass int, records []int) (*Book, error) {
	b := &Book{tx: tx, imp: imp, step: step, pass: pass}
	for len(records) > 0 {
		p := &page{number: records[0] / record.PageSize}
		n, _ := slices.BinarySearch(records, (p.number+1)*record.PageSize)
		p.records, records = records[:n], records[n:]
		b.pages = append(b.pages, p)
		b.send(ctx, selectPage, b.key(p), func(row []dialect.Value) error { return p.states.read(row[0].Text) })
	}
	return b, tx.Flush(ctx)
}

func (b *Book) key(p *page) []dialect.Value {
	return []dialect.Value{dialect.String(b.imp.Identity), dialect.String(b.step), integer(p.number)}
}

func integer(n int) dialect.Value {
	return dialect.Value{Kind: dialect.Integer, Text: strconv.Itoa(n)}
}

func blob(data []byte) dialect.Value { return dialect.Value{Kind: dialect.Blob, Text: string(data)} }

func (b *Book) send(ctx context.Context, st statement, args []dialect.Value, each func(row []dialect.Value) error) {
	b.tx.Send(ctx, st[b.tx.Dialect], args, dialect.NoOwner, func(_ []string, row []dialect.Value) error {
		if row == nil {
			return nil
		}
		return each(row)
	})
}

func (b *Book) pageOf(index int) *page {
	i, _ := slices.BinarySearchFunc(b.pages, index/record.PageSize, func(p *page, number int) int { return p.number - number })
	return b.pages[i]
}

// State returns the state of one of the book's records.
func (b *Book) State(index int) State { return b.pageOf(index).states.get(index) }

// Entries returns the entries of the book's applied records, by record.
func (b *Book) Entries(ctx context.Context) (map[int]Entry, error) {
	entries := map[int]Entry{}
	for _, p := range b.pages {
		if !slices.ContainsFunc(p.records, func(index int) bool { return p.states.get(index) == Applied }) {
			continue
		}
		b.send(ctx, selectParts, b.key(p), func(row []dialect.Value) error {
			return readPart([]byte(row[0].Text), func(index int, e Entry) { // a later part replaces what was undone
				if _, ours := slices.BinarySearch(p.records, index); ours {
					entries[index] = e
				}
			})
		})
	}
	return entries, b.tx.Flush(ctx)
}

// Progress returns to how many records the step is applied, and whether a state
// has changed since the time. Both count what was noted here.
func (b *Book) Progress(ctx context.Context, since time.Time) (applied int, changed bool, err error) {
	args := append([]dialect.Value{timestamp(since)}, b.key(b.pages[0])[:2]...)
	b.send(ctx, selectStep, args, func(row []dialect.Value) error {
		var s states
		err := s.read(row[1].Text)
		if i := slices.IndexFunc(b.pages, func(p *page) bool { return integer(p.number).Text == row[0].Text }); i >= 0 {
			s, changed = b.pages[i].states, changed || b.pages[i].changed
		}
		for i := range record.PageSize {
			if s.get(i) == Applied {
				applied++
			}
		}
		changed = changed || row[2].Kind != dialect.Null
		return err
	})
	err = b.tx.Flush(ctx)
	return applied, changed, err
}

// Lock locks the book's pages until the transaction ends. It fails with
// [ErrOvertaken] if a record's state is no longer what Open read.
func (b *Book) Lock(ctx context.Context) error {
	now := timestamp(time.Now())
	for _, p := range b.pages {
		b.send(ctx, lockPage, append(b.key(p), now), func(row []dialect.Value) error {
			// Passes are counted per import ID, and an identity can have several.
			if pass, _ := strconv.Atoi(row[1].Text); row[0].Text == b.imp.ID && pass > b.pass {
				return ErrOldPass
			}
			opened := p.states
			if err := p.states.read(row[3].Text); err != nil {
				return err
			}
			if slices.ContainsFunc(p.records, func(index int) bool { return p.states.get(index) != opened.get(index) }) {
				return ErrOvertaken
			}
			p.part = row[2]
			return nil
		})
	}
	return b.tx.Flush(ctx)
}

// Apply notes a success, after Lock and in rising order of records.
func (b *Book) Apply(index int, o *outcome.Outcome, image []byte) {
	b.set(index, Applied).added.add(index, o, image)
}

// Undo notes that a record's success was taken back, after Lock.
func (b *Book) Undo(index int) { b.set(index, Undone) }

func (b *Book) set(index int, state State) *page {
	p := b.pageOf(index)
	p.states.set(index, state)
	p.changed = true
	return p
}

// Forget sends the removal of another step's entries, so that it runs again if
// the same identity comes again.
func (b *Book) Forget(ctx context.Context, step string) {
	for _, st := range []statement{deleteStep, deleteParts} {
		b.tx.Send(ctx, st[b.tx.Dialect], []dialect.Value{dialect.String(b.imp.Identity), dialect.String(step)}, dialect.NoOwner, nil)
	}
}

// Write sends what was noted. It also claims the pages for this pass.
func (b *Book) Write(ctx context.Context) {
	for _, p := range b.pages {
		var now dialect.Value
		if p.changed {
			now = timestamp(time.Now())
		}
		args := append([]dialect.Value{dialect.String(b.imp.ID), integer(b.pass), blob(p.states.bytes()), now}, b.key(p)...)
		b.tx.Send(ctx, updatePage[b.tx.Dialect], args, dialect.NoOwner, nil)
		if p.added.count > 0 {
			b.tx.Send(ctx, insertPart[b.tx.Dialect], append(b.key(p), p.part, blob(p.added.bytes())), dialect.NoOwner, nil)
		}
	}
}
