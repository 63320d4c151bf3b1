package sqlrun

import (
	"slices"
	"strings"
)

// independentRows returns how many of the rows can be looked up together, because
// none of them may name a row that an earlier one writes.
func (tg *target) independentRows(rows []row) int {
	if !tg.namesOwnTable() {
		return len(rows)
	}
	type name struct {
		finder *finder
		text   string
	}
	written := map[name]bool{}
	for n := range rows {
		finders, byFinder := requests(tg.fields, rows[n:n+1])
		for _, f := range finders {
			if written[name{f, plainText(f.fields, byFinder[f][0].cell.pending.parts, tg.fields)}] {
				return n
			}
		}
		for _, f := range tg.finders {
			if tg.isOwnTable(f) {
				written[name{f, plainText(tg.fields, rows[n].cells, f.fields)}] = true
			}
		}
	}
	return len(rows)
}

// plainText spells loosely the cells of those fields whose columns the others have too,
// leaving out look-ups, whose values are not known yet.
func plainText(fields []*field, cells []cell, others []*field) string {
	var parts []string
	for i, f := range fields {
		isPlainToo := func(other *field) bool { return other.finder == nil && other.dbColumn.Name == f.dbColumn.Name }
		if f.finder == nil && slices.ContainsFunc(others, isPlainToo) {
			parts = append(parts, f.dbColumn.Name+"="+looseText(cells[i].Text))
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, "\x00")
}

// findsItself reports whether a look-up that found nothing names the row itself, as the top
// of a tree may. The value is then left out, and written in a second pass.
func (u *upserter) findsItself(r *row, index int) bool {
	f, parts := u.tg.fields[index], r.cells[index].pending.parts
	if index < u.tg.keyWidth || !u.tg.isOwnTable(f.finder) || r.secondPass {
		return false
	}
	for i, part := range f.finder.fields {
		own := slices.Index(columnNames(u.tg.filled()), part.column)
		if own < 0 || r.cells[own].pending != nil || !f.finder.sameValue(i, r.cells[own].Value, parts[i].Value) {
			return false
		}
	}
	again := row{place: r.place, cells: make([]cell, len(r.cells)), secondPass: true}
	copy(again.cells, r.cells[:u.tg.keyWidth])
	again.cells[index] = cell{firm: true, pending: &pendingValue{parts: parts}}
	u.selfNaming = append(u.selfNaming, again)
	r.cells[index] = cell{}
	return true
}

func (tg *target) filled() []*mapping {
	mappings := make([]*mapping, len(tg.fields))
	for i, f := range tg.fields {
		mappings[i] = f.mapping
	}
	return mappings
}

// namesOwnTable reports whether a look-up searches the table that is written.
func (tg *target) namesOwnTable() bool { return slices.ContainsFunc(tg.finders, tg.isOwnTable) }

func (tg *target) isOwnTable(f *finder) bool { return f.table.FullName == tg.table.FullName }
