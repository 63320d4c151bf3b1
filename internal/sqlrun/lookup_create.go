package sqlrun

import (
	"context"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/outcome"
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
