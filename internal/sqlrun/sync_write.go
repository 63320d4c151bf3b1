package sqlrun

import (
	"context"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/ledger"
)

func (s *syncer) appendWrites(writes []rowWrite, f *family) []rowWrite {
	before := len(writes)
	for _, n := range f.removed {
		key := project(f.stored[n], s.guard.locator)
		writes = append(writes, rowWrite{place: f.place, write: &s.writes[deleteVerb], key: key})
	}
	for i, child := range f.children {
		if n := f.matches[i]; n >= 0 && s.differs(child, f.stored[n]) {
			key, set := project(f.stored[n], s.guard.locator), s.changedValues(child, f.stored[n])
			writes = append(writes, rowWrite{place: child.place, write: &s.writes[updateVerb], key: key, values: set})
		}
	}
	for i, child := range f.children {
		if f.matches[i] < 0 {
			values := s.scratch.values.take(len(child.cells))
			for at, c := range child.cells {
				values[at] = newValue(c, s.read[at])
			}
			writes = append(writes, rowWrite{place: child.place, write: &s.writes[insertVerb], values: values})
		}
	}
	if !f.member.live() {
		return writes[:before]
	}
	names := [...]string{deleteVerb: "removed", updateVerb: "changed", insertVerb: "added"}
	var counts [len(names)]int
	for _, w := range writes[before:] {
		counts[w.write.verb]++
	}
	for v, count := range slices.Backward(counts[:]) {
		if count > 0 {
			f.member.call.Draft.Count(s.table.Name+" rows "+names[v], count)
		}
	}
	f.expected = len(f.stored) - counts[deleteVerb] + counts[insertVerb]
	return writes
}

func (s *syncer) changedValues(child row, stored []dialect.Value) []dialect.Value {
	set := make([]dialect.Value, 0, len(child.cells)-s.tg.keyWidth)
	for i := s.tg.keyWidth; i < len(child.cells); i++ {
		c := child.cells[i]
		if !c.firm || stored[i].Holds(c.Value) {
			c.Value = dialect.Value{Kind: dialect.Omitted}
		} else if c.Kind == dialect.Null {
			f := s.tg.fields[i]
			if f.cells != nil && f.cells[0].ref.Kind == scope.Column {
				s.guardBlankColumn(child.member, f.cells, "would clear "+s.table.Name+"."+f.column)
			}
		}
		set = append(set, c.Value)
	}
	return set
}

// rowsAfter waits for the writes, which are in the families' order, and returns each family's rows. It
// reads them unless the writes only add rows to a table that stores just what it is given.
func (s *syncer) rowsAfter(ctx context.Context, families []*family, writes []rowWrite) ([][][]dialect.Value, error) {
	mayDiffer := func(c *dialect.Column) bool { // even in its spelling, by which a revert pairs the rows
		return !c.Verbatim() || c.Family != dialect.TextFamily && c.Family != dialect.IntegerFamily
	}
	leavesOpen := func(w rowWrite) bool {
		isOmitted := func(v dialect.Value) bool { return v.Kind == dialect.Omitted }
		return w.write.verb != insertVerb || slices.ContainsFunc(w.values, isOmitted)
	}
	if !s.table.Plain || len(s.read) > len(s.tg.fields) || slices.ContainsFunc(s.read, mayDiffer) ||
		slices.ContainsFunc(writes, leavesOpen) {
		return s.find(ctx, dialect.Search{Table: s.table, Key: s.tg.key, Columns: s.read}, s.keysOf(families))
	}
	after := make([][][]dialect.Value, len(families))
	for i, f := range families {
		after[i] = append(s.scratch.lists.room(f.expected), f.stored...)
		for ; len(writes) > 0 && writes[0].member == f.member; writes = writes[1:] {
			after[i] = append(after[i], writes[0].values)
		}
	}
	return after, s.await(ctx)
}

func (s *syncer) report(ctx context.Context, families []*family, after [][][]dialect.Value) error {
	if s.Import.DryRun != nil {
		var rows [][]dialect.Value
		for i, f := range families {
			rows = append(append(rows, f.stored...), after[i]...)
		}
		if err := s.loadNames(ctx, s.tg.fields, rows); err != nil {
			return err
		}
	}
	for i, f := range families {
		m := f.member
		before, now := projectAll(f.stored, s.image.indexes), projectAll(after[i], s.image.indexes)
		switch {
		case !m.live():
			continue
		case len(now) != f.expected:
			m.fail(suppressed(s.table, "stored or removed"), contingent)
		case identicalRows(before, now, s.image.watched): // a trigger has put the values in its own spelling
			m.call.Draft.Amounts = slices.DeleteFunc(m.call.Draft.Amounts, func(a outcome.Amount) bool {
				return strings.HasPrefix(a.Name, s.table.Name+" rows ")
			})
			m.report(s.tg.action, outcome.Unchanged)
			continue
		case len(before) == 0:
			m.report(s.tg.action, outcome.Created)
		default:
			m.report(s.tg.action, outcome.Updated)
		}
		s.keep(m, ledger.Change{
			Action: s.tg.number, Table: s.tg.tableName, Key: f.key,
			Columns: s.image.names, Watched: s.image.watched, Before: before, After: now,
		})
		if s.Import.DryRun != nil {
			s.tg.showChildren(m, f.stored, after[i])
		}
	}
	return nil
}
