package sqlrun

import (
	"context"
	"fmt"
	"slices"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// childRules say which stored row a listed child is, and which stored rows may be removed.
type childRules struct {
	// identifying has the fields that tell one child from another. If none do, a changed
	// child is removed and added.
	identifying []int
	childKey    dialect.Key // over the parent's columns and those
	// unfilled has the columns that tell children apart, or that the action would fill,
	// and that this file lacks. partlyKnown means that some tell children apart.
	unfilled    []int
	partlyKnown bool
	// A row is removed only if its values for the scoping fields are among those covered. These
	// are the constants that do not find the rows, and what a list takes from its headers.
	scoping []int
	covered [][]dialect.Value
}

// childIndexes returns the unique indexes that have a column which varies between children.
func childIndexes(table *dialect.Table, children []*field) (indexes []*dialect.Index) {
	for _, x := range table.Indexes {
		has := func(f *field) bool { return !f.isFixed() && slices.Contains(x.Columns(), f.dbColumn) }
		if x.Unique && slices.ContainsFunc(children, has) {
			indexes = append(indexes, x)
		}
	}
	return indexes
}

// newChildRules takes the declared key, or else the table's one unique index over the
// children's columns.
func newChildRules(tg *target, l *layout) (r childRules) {
	var indexed []*dialect.Column
	declared := slices.ContainsFunc(tg.columns, func(m *mapping) bool { return m.key })
	if indexes := childIndexes(tg.table, tg.fields[tg.keyWidth:]); !declared && len(indexes) == 1 {
		indexed = indexes[0].Columns()
	}
	keyColumns := slices.Clone(tg.key.Columns)
	for i := tg.keyWidth; i < len(tg.fields); i++ {
		if f := tg.fields[i]; f.key || slices.Contains(indexed, f.dbColumn) {
			r.identifying = append(r.identifying, i)
			keyColumns = append(keyColumns, f.dbColumn)
		}
	}
	r.childKey = tg.table.Key(keyColumns)
	for _, column := range indexed {
		if !slices.Contains(tg.read, column) {
			r.unfilled = append(r.unfilled, l.add(column)...)
			r.partlyKnown = true
		}
	}
	for _, m := range tg.omitted {
		if column := tg.table.Column(m.column); column != nil {
			r.unfilled = append(r.unfilled, l.add(column)...)
		}
	}
	return r
}

// listSource returns the list that a sync goes through.
func (tg *target) listSource(imp *plan.Import) *source {
	column := &imp.Plan.Columns[tg.scope.List()]
	return &source{ref: scope.Ref{Column: tg.scope.List()}, title: column.Title, cell: column.Name}
}

// findCovered works out which stored rows the file speaks of.
func (s *syncer) findCovered(ctx context.Context, at scope.At) error {
	elements := []string{""}
	if list := s.tg.scope.List(); list >= 0 {
		if stored := storedColumn(s.Import, list); stored != nil && len(stored.Elements) > 0 {
			elements = stored.Elements
		}
	}
	at.Item = elements[0]
	notFromHeader := func(from *source) bool {
		return at.Item == "" || from.ref.Kind != scope.ItemField || !from.given(at)
	}
	var fields []*field
	for i := s.tg.keyWidth; i < len(s.tg.fields); i++ {
		f := s.tg.fields[i]
		if f.isFixed() || f.cells != nil && !slices.ContainsFunc(f.cells, notFromHeader) {
			s.scoping = append(s.scoping, i)
			fields = append(fields, f)
		}
	}
	rows := make([]row, len(elements))
	for i, element := range elements {
		at.Item = element
		rows[i] = row{place: place{&member{call: at.Call}, at}, cells: fill(nil, fields, at)}
	}
	if err := s.lookUp(ctx, fields, rows); err != nil {
		return err
	}
	for _, r := range rows {
		if !slices.ContainsFunc(r.cells, func(c cell) bool { return c.pending != nil }) {
			s.covered = append(s.covered, values(r.cells))
		}
	}
	return nil
}

// mayRemove reports whether a stored row is one that the file speaks of.
func (s *syncer) mayRemove(stored []dialect.Value) bool {
	if s.scoping == nil {
		return true
	}
	given := project(stored, s.scoping)
	return slices.ContainsFunc(s.covered, func(covered []dialect.Value) bool {
		return slices.EqualFunc(given, covered, dialect.Value.Holds)
	})
}

// identifyChildren returns, family by family, a text for each child and then for each stored
// row, which is the same where the database takes their identifying values for the same.
func (s *syncer) identifyChildren(ctx context.Context, families []*family) ([]string, error) {
	count := 0
	for _, f := range families {
		count += len(f.children) + len(f.stored)
	}
	keys := s.scratch.lists.take(count)
	identifies, rest := false, keys
	for _, f := range families {
		own := rest[:len(f.children)+len(f.stored)]
		rest = rest[len(own):]
		if s.identifying == nil || len(f.children) == 0 || len(f.stored) == 0 {
			continue
		}
		identifies = true
		for i, child := range f.children {
			own[i] = s.childKeyOf(f, s.scratch.valuesOf(child.cells))
		}
		for i, stored := range f.stored {
			own[len(f.children)+i] = s.childKeyOf(f, stored)
		}
	}
	if !identifies {
		return make([]string, count), nil
	}
	return s.tx.Identify(ctx, s.table, s.childKey, keys)
}

// childKeyOf returns the values for childKey of one of a family's rows.
func (s *syncer) childKeyOf(f *family, child []dialect.Value) []dialect.Value {
	key := append(s.scratch.values.room(len(s.childKey.Columns)), f.key...)
	for _, i := range s.identifying {
		key = append(key, child[i])
	}
	return key
}

// differs reports whether a child would change a stored row.
func (s *syncer) differs(child row, stored []dialect.Value) bool {
	for i := s.tg.keyWidth; i < len(child.cells); i++ {
		if child.cells[i].firm && !stored[i].Holds(child.cells[i].Value) {
			return true
		}
	}
	return false
}

// match gives each child the stored row that it is, and lists the rows to remove. It
// reports whether there is anything to write. identities is as from identifyChildren.
func (s *syncer) match(f *family, identities []string) (differs bool) {
	f.matches, f.removed = slices.Repeat([]int{-1}, len(f.children)), nil
	if len(f.stored) == 0 {
		return len(f.children) > 0
	}
	if f.assumed {
		return false
	}
	if s.identifying == nil {
		s.bucketByValues(f, identities)
	}
	untaken := make(map[string][]int, len(f.stored))
	for n := range f.stored {
		identity := identities[len(f.children)+n]
		untaken[identity] = append(untaken[identity], n)
	}
	take := func(i int, suits func(stored int) bool) {
		candidates := untaken[identities[i]]
		if at := slices.IndexFunc(candidates, suits); at >= 0 {
			f.matches[i] = candidates[at]
			candidates[at] = candidates[0]
			untaken[identities[i]] = candidates[1:]
		}
	}
	for i, child := range f.children {
		take(i, func(n int) bool { return !s.differs(child, f.stored[n]) })
	}
	if s.partlyKnown && s.isAmbiguous(f, identities, untaken) {
		f.member.fail(s.cannotTellApart(), contingent)
	}
	for i := range f.children {
		if f.matches[i] < 0 {
			differs = true
			take(i, func(int) bool { return s.identifying != nil })
		}
	}
	for _, left := range untaken {
		f.removed = append(f.removed, left...)
	}
	f.removed = slices.DeleteFunc(f.removed, func(n int) bool { return !s.mayRemove(f.stored[n]) })
	slices.Sort(f.removed)
	if s.identifying == nil && slices.Contains(f.matches, -1) && s.losesUnfilled(f) {
		f.member.fail(s.cannotTellApart(), contingent)
	}
	return differs || len(f.removed) > 0
}

// isAmbiguous reports whether rows that differ only in what the file lacks would be treated differently.
func (s *syncer) isAmbiguous(f *family, identities []string, untaken map[string][]int) bool {
	listed, stored := map[string]int{}, map[string]int{}
	for i, identity := range identities {
		if i < len(f.children) {
			listed[identity]++
		} else {
			stored[identity]++
		}
	}
	for identity, n := range listed {
		several := stored[identity] > 1 || stored[identity] == 1 && n > 1
		if several && (n != stored[identity] || len(untaken[identity]) > 0) {
			return true
		}
	}
	return false
}

// losesUnfilled reports whether a row to be removed has a value that a new row could not get from the file.
func (s *syncer) losesUnfilled(f *family) bool {
	return slices.ContainsFunc(f.removed, func(n int) bool {
		return slices.ContainsFunc(s.unfilled, func(i int) bool { return f.stored[n][i].Text != "" })
	})
}

func (s *syncer) cannotTellApart() *plan.Rejection {
	lacking := s.read[s.unfilled[0]].Name
	message := fmt.Sprintf("the rows of %s cannot be told apart without %s, which the file lacks; "+
		"add that column, or give the sync a key", s.table.Name, lacking)
	return rejection(codeChildrenAlike, message, "table", s.table.Name, "column", lacking)
}

// bucketByValues stands in for identities where children have no key. It goes by the values
// that can be compared as texts, so that long lists stay linear.
func (s *syncer) bucketByValues(f *family, identities []string) {
	var plain []int
	for i := s.tg.keyWidth; i < len(s.tg.fields); i++ {
		isLoose := func(child row) bool { return !child.cells[i].firm || child.cells[i].Kind > dialect.Decimal }
		if !slices.ContainsFunc(f.children, isLoose) {
			plain = append(plain, i)
		}
	}
	for i, child := range f.children {
		identities[i] = bucket(project(values(child.cells), plain))
	}
	for n, stored := range f.stored {
		identities[len(f.children)+n] = bucket(project(stored, plain))
	}
}
