package sqlrun

import (
	"context"
	"slices"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// syncer is one sync at work on the members of a chunk.
type syncer struct {
	*chunk
	tg *target
	layout
	image  imageLayout
	guard  *referenceGuard
	writes [insertVerb + 1]write
	childRules
}

// family is a parent with the children that a record lists.
type family struct {
	*row     // the parent's cells
	key      []dialect.Value
	children []row
	// assumed means that the list is the column's default.
	assumed bool

	// What is stored, and what must be done about it:
	stored   [][]dialect.Value
	matches  []int // for each child, the stored row that it is, or -1
	removed  []int
	expected int // how many rows there will be
}

// scopeByConstants moves a sync's constants among the fields that find its rows, so that it
// never sees the parent's other rows. One that a unique index leaves out stays behind, since
// a listed child must then take over the row that it would collide with.
func (tg *target) scopeByConstants() {
	children := tg.fields[tg.keyWidth:]
	var scoping, others []*field
	for _, f := range children {
		leavesOut := func(x *dialect.Index) bool { return !slices.Contains(x.Columns(), f.dbColumn) }
		if f.isFixed() && !slices.ContainsFunc(childIndexes(tg.table, children), leavesOut) {
			scoping = append(scoping, f)
		} else {
			others = append(others, f)
		}
	}
	tg.fields = slices.Concat(tg.fields[:tg.keyWidth], scoping, others)
	tg.keyWidth += len(scoping)
}

func (c *chunk) sync(ctx context.Context, tg *target, members []member) error {
	s := newSyncer(c, tg)
	families, err := s.families(ctx, members)
	if err != nil || len(families) == 0 {
		return err
	}
	if err := s.findCovered(ctx, families[0].at); err != nil {
		return err
	}
	if len(families) == 1 || tg.distinct && tg.finders == nil {
		return s.reconcile(ctx, families)
	}
	identities, err := c.tx.Identify(ctx, tg.table, tg.key, s.keysOf(families))
	if err != nil {
		return err
	}
	from, seen := 0, map[string]bool{}
	for i, identity := range identities {
		if seen[identity] { // the later record must see what the earlier one wrote
			if err := s.reconcile(ctx, families[from:i]); err != nil {
				return err
			}
			from, seen = i, map[string]bool{}
		}
		seen[identity] = true
	}
	return s.reconcile(ctx, families[from:])
}

func newSyncer(c *chunk, tg *target) *syncer {
	s := &syncer{chunk: c, tg: tg, layout: layout{tg.table, slices.Clone(tg.read)}}
	s.image = s.layout.image(tg.key.Columns, tg.read, true)
	s.guard = c.guardFor(&s.layout, tg.cascade)
	s.childRules = newChildRules(tg, &s.layout)
	s.writes = [...]write{
		deleteVerb: {Write: dialect.Write{Key: tg.table.Locator}},
		updateVerb: {Write: dialect.Write{Key: tg.table.Locator, Columns: tg.read[tg.keyWidth:]}},
		insertVerb: {Write: dialect.Write{Key: tg.key, Columns: tg.read}},
	}
	for v := range s.writes {
		s.writes[v].verb, s.writes[v].Table, s.writes[v].mappings = verb(v), tg.table, tg.mappings()
	}
	return s
}

// families returns the parents of the members that the action concerns, with all values looked up.
func (s *syncer) families(ctx context.Context, members []member) ([]*family, error) {
	tg := s.tg
	parents := s.scratch.rows.room(len(members))
	for i := range members {
		whole := place{&members[i], scope.Record(members[i].call)}
		if tg.concerns(whole) {
			cells := fill(s.scratch.cells.room(tg.keyWidth), tg.fields[:tg.keyWidth], whole.at)
			parents = append(parents, row{place: whole, cells: cells})
		}
	}
	if err := s.resolve(ctx, tg.action, tg.fields[:tg.keyWidth], parents, nil); err != nil {
		return nil, err
	}
	all := s.scratch.families.take(len(parents))
	children := s.scratch.rows.room(len(parents))
	for i := range parents {
		f, before := &all[i], len(children)
		f.row = &parents[i]
		if f.member.live() {
			tg.checkKey(f.row)
		}
		f.key = s.scratch.valuesOf(f.cells)
		children = s.appendChildren(children, f.row)
		f.children = slices.Clip(children[before:])
		list := tg.scope.List()
		f.assumed = list >= 0 && len(f.children) > 0 && s.Import.Given(f.at.Row, list) == ""
	}
	if err := s.resolve(ctx, tg.action, tg.fields, children, nil); err != nil {
		return nil, err
	}
	families := make([]*family, 0, len(all))
	for i := range all {
		if all[i].member.live() {
			families = append(families, &all[i])
		}
	}
	return families, nil
}

// concerns asks a condition that is the same for all elements, since it then decides
// whether the stored children are touched at all.
func (tg *target) concerns(whole place) bool {
	if !whole.member.live() || tg.when.Varies() {
		return whole.member.live()
	}
	holds, err := tg.when.Holds(whole.at)
	if err != nil {
		whole.member.reject(err)
	}
	return holds && err == nil
}

func (s *syncer) appendChildren(children []row, parent *row) []row {
	tg := s.tg
	_ = tg.places(parent.member, func(p place) error { // this never fails
		cells := append(s.scratch.cells.room(len(tg.fields)), parent.cells...)
		cells = fill(cells, tg.fields[tg.keyWidth:], p.at)
		for i := tg.keyWidth; i < len(cells); i++ { // what a default would fill in stays as it is
			f := tg.fields[i]
			hasDefault := cells[i].Kind != dialect.Null || cells[i].pending != nil || f.dbColumn.HasDefault
			if hasDefault && !f.given(p.at) {
				cells[i].firm = false
			}
		}
		children = append(children, row{place: p, cells: cells})
		return nil
	})
	return children
}

func (s *syncer) keysOf(families []*family) [][]dialect.Value {
	keys := s.scratch.lists.take(len(families))
	for i, f := range families {
		keys[i] = f.key
	}
	return keys
}

// reconcile turns the stored rows of distinct parents into their families' children. It claims
// only the parents that a first look shows to have something to write.
func (s *syncer) reconcile(ctx context.Context, families []*family) (err error) {
	if !s.hasTurn(s.table) && s.table.Indexed(s.tg.key) && len(families) > 1 {
		if families, err = s.compare(ctx, families, dialect.NoLock); err != nil || len(families) == 0 {
			return err
		}
	}
	if err := s.claimParents(ctx, s.tg.action, s.table, s.keysOf(families)); err != nil {
		return err
	}
	if families, err = s.compare(ctx, families, dialect.ForDelete); err != nil || len(families) == 0 {
		return err
	}
	var doomed []doomedRow
	for _, f := range families {
		for _, n := range f.removed {
			doomed = append(doomed, doomedRow{f.member, f.stored[n]})
		}
		if f.removed != nil && s.tg.scope.List() >= 0 {
			s.guardBlankColumn(f.member, []*source{s.tg.listSource(s.Import)}, "would remove rows of "+s.table.Name)
		}
	}
	if err := s.protect(ctx, s.guard, doomed, "`cascade: true` in the sync"); err != nil {
		return err
	}
	most := len(doomed)
	for _, f := range families {
		most += len(f.children)
	}
	writes := s.scratch.writes.room(most)
	for _, f := range families {
		writes = s.appendWrites(writes, f)
	}
	s.send(ctx, s.tg.action, s.sortByVerb(writes))
	after, err := s.rowsAfter(ctx, families, writes)
	if err != nil {
		return err
	}
	return s.report(ctx, families, after)
}

// compare reads the families' stored rows, and returns the families that differ from them.
func (s *syncer) compare(ctx context.Context, families []*family, lock dialect.Lock) ([]*family, error) {
	search := dialect.Search{Table: s.table, Key: s.tg.key, Columns: s.read, Lock: lock}
	stored, err := s.find(ctx, search, s.keysOf(families))
	if err != nil {
		return nil, err
	}
	for i, f := range families {
		f.stored = stored[i]
	}
	identities, err := s.identifyChildren(ctx, families)
	if err != nil {
		return nil, err
	}
	var differing []*family
	for _, f := range families {
		n := len(f.children) + len(f.stored)
		differs := s.match(f, identities[:n])
		identities = identities[n:]
		switch {
		case !f.member.live():
		case differs:
			differing = append(differing, f)
		default:
			f.member.report(s.tg.action, outcome.Unchanged)
		}
	}
	return differing, nil
}
