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
