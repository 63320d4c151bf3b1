package sqlrun

import (
	"context"
	"slices"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// claimParents queues the wait until no other transaction can change the children of some parents,
// which no lock on the children themselves could ensure. It locks the parents' own rows, so that
// transactions with other parents go on. Where no foreign key leads to those, it takes the table's turn.
func (c *chunk) claimParents(ctx context.Context, a *action, children *dialect.Table, keys [][]dialect.Value) error {
	if c.hasTurn(children) {
		return nil
	}
	reference, places := a.parentReference(children)
	parentKeys := projectAll(keys, places)
	hasNull := func(key []dialect.Value) bool { return slices.ContainsFunc(key, dialect.IsNull) }
	if reference == nil || slices.ContainsFunc(parentKeys, hasNull) {
		c.takeTurn(ctx, children)
		return nil
	}
	parents, err := c.tx.Table(ctx, reference.To)
	if err != nil {
		return err
	}
	if parents == nil || !parents.Lockable || len(parents.Lacks) > 0 {
		c.takeTurn(ctx, children)
		return nil
	}
	key := dialect.Key{Columns: parents.Named(reference.ToColumns)}
	c.tx.Find(ctx, dialect.Search{Table: parents, Key: key, Columns: key.Columns, Lock: dialect.ForUpdate}, parentKeys)
	return nil
}

// parentReference returns the foreign key that leads from a sync's children to the row of their
// parent, or nil, and where its columns are among the parent's.
func (a *action) parentReference(children *dialect.Table) (*dialect.Reference, []int) {
	for i, reference := range children.ForeignKeys {
		var places []int
		for _, column := range children.Named(reference.FromColumns) {
			places = append(places, slices.IndexFunc(a.by, func(m *mapping) bool { return children.Column(m.column) == column }))
		}
		tellsParentsApart := reference.Parent != "" && !slices.Contains(places, -1)
		for place, m := range a.by {
			tellsParentsApart = tellsParentsApart && (m.isFixed() || slices.Contains(places, place))
		}
		if tellsParentsApart {
			return &children.ForeignKeys[i], places
		}
	}
	return nil, nil
}
