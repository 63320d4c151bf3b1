package sqlrun

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/ledger"
)

// createMissing adds the rows that live members' look-ups did not find. It first takes the
// tables' turns and searches again, so that each is created once without a unique index.
func (c *chunk) createMissing(ctx context.Context, a *action, fields []*field, rows []row) error {
	finders, byFinder := requests(fields, rows)
	byTable := func(a, b *finder) int { return strings.Compare(a.table.FullName, b.table.FullName) }
	for _, f := range slices.SortedFunc(slices.Values(finders), byTable) {
		c.takeTurn(ctx, f.table)
	}
	for _, f := range finders {
		search, err := c.startSearch(ctx, f, byFinder[f])
		if err == nil {
			err = c.await(ctx)
		}
		if err != nil {
			return err
		}
		search.answer()
		if err := c.createRows(ctx, a, search); err != nil {
			return err
		}
	}
	return nil
}

// creation is a new row with the requests that wait for it.
type creation struct {
	key     []dialect.Value
	waiting []request
}

// createRows inserts the keys that a search did not find.
func (c *chunk) createRows(ctx context.Context, a *action, s *lookupSearch) error {
	creations, err := c.withoutTwins(ctx, s)
	if err != nil || len(creations) == 0 {
		return err
	}
	l := layout{table: s.table}
	image := l.image([]*dialect.Column{s.gives}, s.key.Columns, true)
	w := &write{verb: insertVerb, mappings: s.by, keyed: true}
	w.Write = dialect.Write{Table: s.table, Columns: s.key.Columns, Key: s.key, Returning: l.read}
	writes := make([]rowWrite, len(creations))
	for i, created := range creations {
		writes[i] = rowWrite{place: created.waiting[0].place, write: w, values: created.key}
	}
	c.send(ctx, a, writes)
	if err := c.await(ctx); err != nil {
		return err
	}
	for i, created := range creations {
		first := created.waiting[0]
		if len(writes[i].returned) != 1 {
			first.member.fail(suppressed(s.table, "stored"), contingent)
			for _, r := range created.waiting[1:] {
				r.member.fail(first.member.failure.err, first.member.failure.certainty)
			}
			continue
		}
		stored := writes[i].returned[0]
		for _, r := range created.waiting {
			r.take(stored[0])
		}
		c.noteCreated(s.finder, first, created.key)
		if c.keepImages {
			c.created = append(c.created, ledger.Change{
				Table: s.table.FullName, Key: stored[:1], Columns: image.names, Watched: image.watched,
				After: [][]dialect.Value{stored},
			})
		}
	}
	return nil
}

func (c *chunk) noteCreated(f *finder, by request, key []dialect.Value) {
	draft := &by.member.call.Draft
	draft.Count(f.table.Name+" rows created", 1)
	if c.Import.DryRun == nil {
		return
	}
	var names []dialect.Value
	for i, part := range f.fields {
		if !isNoCell(part) {
			names = append(names, key[i])
		}
	}
	draft.Changes = append(draft.Changes, outcome.Change{Field: f.where(), New: spell(names, " ")})
}

// withoutTwins returns the rows to create. A name that differs only in letter case or spacing
// from a stored one, or from an earlier new one, fails instead.
func (c *chunk) withoutTwins(ctx context.Context, s *lookupSearch) ([]creation, error) {
	var keys [][]dialect.Value
	var waiting [][]request
	for i, rows := range s.found {
		if len(rows) == 0 {
			keys = append(keys, s.keys[i])
			waiting = append(waiting, s.waiting[i])
		}
	}
	if keys == nil {
		return nil, nil
	}
	identities, err := c.tx.Identify(ctx, s.table, s.key, keys)
	twins := make([][][]dialect.Value, len(keys))
	if err == nil && !s.IgnoreCase && slices.ContainsFunc(s.fields, (*field).isName) {
		twins, err = c.findLoosely(ctx, s.finder, keys)
	}
	if err != nil {
		return nil, err
	}
	var creations []creation
	byIdentity, byLooseKey := map[string]int{}, map[string]int{}
	for i, key := range keys {
		same, isSame := byIdentity[identities[i]]
		similar, isSimilar := byLooseKey[s.looseKey(key)]
		switch {
		case isSame:
			creations[same].waiting = append(creations[same].waiting, waiting[i]...)
		case len(twins[i]) > 0:
			for _, r := range waiting[i] {
				r.member.fail(s.nearlyThere(r, twins[i][0][1:]), contingent)
			}
		case isSimilar:
			for _, r := range waiting[i] {
				r.member.fail(s.nearlyThere(r, creations[similar].key), contingent)
			}
		default:
			byIdentity[identities[i]] = len(creations)
			byLooseKey[s.looseKey(key)] = len(creations)
			creations = append(creations, creation{key, waiting[i]})
		}
	}
	return creations, nil
}

// lookupCleaner removes, at the end of a revert, the rows that a step's look-ups created.
type lookupCleaner struct {
	db   *DB
	step string
}

// cleanUp is one run of a lookupCleaner.
type cleanUp struct {
	binder
	// unenforced has the references that the importer's look-ups make, with or without a foreign key.
	unenforced []dialect.Reference
	amounts    outcome.Outcome
}

// run is [plan.Step.AfterRevert].
func (l *lookupCleaner) run(ctx context.Context, imp *plan.Import, _ int) ([]outcome.Amount, error) {
	if err := l.db.ensureLedger(ctx, imp.Plan, nil); err != nil {
		return nil, asHalt(err)
	}
	var amounts []outcome.Amount
	opts := dialect.Options{Lease: hookLease, Turns: []string{"look-ups of " + imp.Identity}}
	err := l.db.transact(ctx, imp, opts, func(tx *dialect.Tx) error {
		created, err := ledger.Shared(ctx, tx, imp, l.step)
		if err != nil || len(created) == 0 {
			return err
		}
		c := &cleanUp{binder: binder{tx: tx, imp: imp}}
		c.findReferences(ctx, l.db.declared(imp.Plan).actions)
		// A row may be held only by another that was created, so go on while any go.
		for before := len(created) + 1; len(created) > 0 && len(created) < before && err == nil; {
			before = len(created)
			created, err = c.removeUnused(ctx, created)
		}
		for _, kept := range created {
			c.amounts.Count(bareName(kept.Table)+" rows kept, being in use or changed", 1)
		}
		amounts = c.amounts.Amounts
		ledger.SetShared(ctx, tx, imp, l.step, created)
		return err
	})
	return amounts, asHalt(err)
}

func (c *cleanUp) findReferences(ctx context.Context, actions []*action) {
	var note func(from *dialect.Table, fields []*field)
	note = func(from *dialect.Table, fields []*field) {
		for _, f := range fields {
			if f.finder == nil || f.finder.gives == nil || from.Column(f.column) == nil {
				continue
			}
			c.unenforced = append(c.unenforced, dialect.Reference{
				From: from.FullName, FromColumns: []string{f.column},
				To: f.finder.table.FullName, ToColumns: []string{f.finder.gives.Name},
			})
			note(f.finder.table, f.finder.fields)
		}
	}
	for _, a := range actions {
		if a.kind == upsertAction || a.kind == syncAction {
			if table := c.table(ctx, a.tableName); table != nil {
				note(table, c.fields(ctx, table, a.mappings(), new([]*finder)))
			}
		}
	}
	c.problems = nil // a table that is gone refers to nothing
}

// removeUnused returns the changes whose rows stay.
func (c *cleanUp) removeUnused(ctx context.Context, created []ledger.Change) (kept []ledger.Change, err error) {
	var shapes []string
	byShape := map[string][]ledger.Change{}
	for _, change := range created {
		shape := change.Table + "\x00" + strings.Join(change.Columns, "\x00")
		if byShape[shape] == nil {
			shapes = append(shapes, shape)
		}
		byShape[shape] = append(byShape[shape], change)
	}
	for _, shape := range slices.Backward(shapes) {
		staying, err := c.removeFromTable(ctx, byShape[shape])
		if err != nil {
			return nil, err
		}
		kept = append(staying, kept...)
	}
	return kept, nil
}

func (c *cleanUp) removeFromTable(ctx context.Context, created []ledger.Change) (kept []ledger.Change, err error) {
	table := c.table(ctx, created[0].Table)
	if table == nil {
		return nil, c.firstError()
	}
	l := layout{table, c.columns(table, created[0].Columns)}
	if err := c.firstError(); err != nil {
		return nil, err
	}
	references := slices.Clone(table.ReferencedBy)
	for _, r := range c.unenforced {
		isSame := func(other dialect.Reference) bool {
			return other.From == r.From && slices.Equal(other.FromColumns, r.FromColumns)
		}
		if r.To == table.FullName && !slices.ContainsFunc(references, isSame) {
			references = append(references, r)
		}
	}
	guard := newReferenceGuard(&l, references)
	keys := make([][]dialect.Value, len(created))
	for i := range created {
		keys[i] = created[i].Key
	}
	search := dialect.Search{Table: table, Key: dialect.Key{Columns: l.read[:1]}, Columns: l.read, Lock: dialect.ForDelete}
	stored := c.tx.Find(ctx, search, keys)
	if err := c.tx.Flush(ctx); err != nil {
		return nil, err
	}
	var unchanged []ledger.Change
	var rows [][]dialect.Value
	for i, change := range created {
		switch {
		case len(stored.Rows[i]) == 0:
		case stillHold(stored.Rows[i], change.After, change.Watched):
			unchanged = append(unchanged, change)
			rows = append(rows, stored.Rows[i][0])
		default:
			kept = append(kept, change)
		}
	}
	holders, err := guard.holders(ctx, c.tx, rows, nil)
	if err != nil {
		return nil, err
	}
	var locators [][]dialect.Value
	for i, holder := range holders {
		if holder != nil {
			kept = append(kept, unchanged[i])
		} else {
			locators = append(locators, project(rows[i], guard.locator))
		}
	}
	c.tx.Mark(ctx)
	c.tx.Delete(ctx, dialect.Write{Table: table, Key: table.Locator}, locators)
	err = c.tx.Flush(ctx)
	if e, ok := errors.AsType[*dialect.Error](err); ok && e.Class == dialect.Violated { // a trigger objects
		return created, c.tx.Rewind(ctx)
	}
	c.amounts.Count(table.Name+" rows removed", len(locators))
	return kept, err
}
