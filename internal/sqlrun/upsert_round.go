package sqlrun

import (
	"cmp"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// upsertRound is the writes of an upsert that go out together, at most one for each table row.
type upsertRound struct {
	*upserter
	insert, update write
	// returned has, for each verb, the columns that only the database can tell afterwards.
	returned [insertVerb + 1][]int
	writes   []rowWrite // tagged with the last of the steps that each carries out
	steps    []upsertStep
}

// upsertStep is what one row of the file does to the table's row.
type upsertStep struct {
	*row
	before, after []dialect.Value // before is nil for a new row, and after if nothing is written
}

func (u *upserter) newRound(slots int) *upsertRound {
	r := &upsertRound{upserter: u, steps: u.scratch.steps.room(slots)}
	tg := u.tg
	r.insert = write{verb: insertVerb, mappings: tg.mappings(), keyed: true}
	r.insert.Write = dialect.Write{Table: tg.table, Columns: tg.read, Key: tg.key}
	r.update = write{verb: updateVerb, mappings: r.insert.mappings}
	r.update.Write = dialect.Write{Table: tg.table, Columns: tg.read[tg.keyWidth:], Key: tg.table.Locator}
	return r
}

func (r *upsertRound) addWrite(w rowWrite) {
	if r.writes == nil {
		r.writes = r.scratch.writes.room(max(cap(r.steps)-len(r.steps), 0) + 1)
	}
	w.tag = len(r.steps) - 1
	r.writes = append(r.writes, w)
}

// plan takes as many of the slot's rows as one write can serve.
func (r *upsertRound) plan(s *slot, stored [][]dialect.Value) {
	if len(stored) == 1 {
		r.planUpdate(s, stored[0])
		return
	}
	for len(s.waiting) > 0 {
		next := &s.waiting[0]
		s.waiting = s.waiting[1:]
		switch {
		case !next.member.live():
		case len(stored) > 1:
			next.member.fail(severalStored(r.tg, next.at), contingent)
		case r.tg.upsert.NoCreate:
			next.member.reject(notStored(r.tg, next.at))
		default:
			r.planInsert(next)
			return
		}
	}
}

func (r *upsertRound) planInsert(next *row) {
	after := r.scratch.values.take(len(r.read))
	for i, f := range r.tg.fields {
		c := next.cells[i]
		if f.add && c.Kind != dialect.Null {
			c.Value = r.sum(next, i, dialect.Value{})
		}
		after[i] = newValue(c, f.dbColumn)
	}
	if next.member.live() {
		r.steps = append(r.steps, upsertStep{row: next, after: after})
		r.addWrite(rowWrite{place: next.place, write: &r.insert, values: after[:len(r.tg.fields)]})
	}
}

// planUpdate lets the changes of several rows share a write where the database could
// have no objection to any but the last.
func (r *upsertRound) planUpdate(s *slot, stored []dialect.Value) {
	current := stored
	var pending *rowWrite
	for mayMerge := true; len(s.waiting) > 0 && mayMerge; s.waiting = s.waiting[1:] {
		next := &s.waiting[0]
		if !next.member.live() {
			continue
		}
		after, unwatched := r.changed(next, current)
		if after != nil && pending != nil && !unwatched {
			break
		}
		if !next.member.live() {
			continue
		}
		r.steps = append(r.steps, upsertStep{row: next, before: current, after: after})
		if after == nil {
			continue
		}
		if pending == nil {
			r.addWrite(rowWrite{place: next.place, write: &r.update, key: project(stored, r.locator)})
			pending = &r.writes[len(r.writes)-1]
		} else {
			pending.merged = true
			pending.tag = len(r.steps) - 1
			next.member.writes++
		}
		pending.values = r.updateValues(stored, after)
		current, mayMerge = after, unwatched
	}
}

// changed returns the stored row as a row of the file would leave it, or nil if that is
// no change. unwatched means that no rule or trigger of the database would notice.
func (r *upsertRound) changed(next *row, stored []dialect.Value) (after []dialect.Value, unwatched bool) {
	if r.tg.upsert.NoUpdate && !next.secondPass {
		return nil, false
	}
	unwatched = !r.inOrder
	for i := r.tg.keyWidth; i < len(next.cells); i++ {
		f, value := r.tg.fields[i], next.cells[i].Value
		if !next.cells[i].firm {
			continue
		}
		if f.add {
			value = r.sum(next, i, stored[i])
		}
		if stored[i].Holds(value) {
			continue
		}
		if after == nil {
			after = r.scratch.values.take(len(stored))
			copy(after, stored)
		}
		after[i] = value
		column := f.dbColumn
		unwatched = unwatched && column.Verbatim() && !column.Constrained && (value.Kind != dialect.Null || !column.NotNull)
	}
	return after, unwatched
}

// updateValues gives all rows of a plain table the same columns, so that they share a statement.
// A trigger may watch for a column being set, so other tables get only what differs.
func (r *upsertRound) updateValues(stored, after []dialect.Value) []dialect.Value {
	values := after[r.tg.keyWidth:len(r.tg.fields)]
	keepsOut := func(f *field) bool { return !r.table.Plain || f.dbColumn.Serial }
	if !slices.ContainsFunc(r.tg.fields[r.tg.keyWidth:], keepsOut) {
		return values
	}
	values = slices.Clone(values)
	for i := range values {
		if at := r.tg.keyWidth + i; values[i] == stored[at] && keepsOut(r.tg.fields[at]) {
			values[i] = dialect.Value{Kind: dialect.Omitted}
		}
	}
	return values
}

// sum returns a stored number with a row's cell added.
func (r *upsertRound) sum(next *row, index int, stored dialect.Value) dialect.Value {
	f := r.tg.fields[index]
	total, misfit := addTo(f.dbColumn, stored, next.cells[index].Value, dialect.Value{})
	if misfit != nil {
		misfit.Predicate = "cannot be added to " + quote(stored) + ": the sum " + misfit.Predicate
		next.member.fail(blameMisfit(f.blamed(), next.at, misfit), contingent)
	}
	return total
}

// addTo returns stored + plus - minus, as the column will hold it. A null counts as zero.
func addTo(column *dialect.Column, stored, plus, minus dialect.Value) (dialect.Value, *dialect.Misfit) {
	const maxExponent = 1000 // beyond which the digits would fill the memory
	var terms [3]decimal.Decimal
	for i, v := range []dialect.Value{stored, plus, minus} {
		term, err := decimal.NewFromString(cmp.Or(v.Text, "0"))
		if err != nil || max(term.Exponent(), -term.Exponent()) > maxExponent {
			return stored, column.Misfit(dialect.CodeWrongType, "is not a number")
		}
		terms[i] = term
	}
	total := dialect.Value{Kind: dialect.Decimal, Text: terms[0].Add(terms[1]).Sub(terms[2]).String()}
	fitted, misfit := column.Fit(total)
	if misfit != nil && stored.Kind == dialect.Float && column.Family != dialect.IntegerFamily {
		return dialect.Value{Kind: dialect.Float, Text: total.Text}, nil // it was no more exact before
	}
	return fitted, misfit
}

// chooseReturning has the writes return the columns whose values cannot be known without asking.
func (r *upsertRound) chooseReturning() {
	omitted := make([]bool, len(r.read))
	for i := range r.writes {
		if r.writes[i].write.verb == insertVerb {
			for at, v := range r.writes[i].values {
				omitted[at] = omitted[at] || v.Kind == dialect.Omitted
			}
		}
	}
	for i, column := range r.read {
		isField := i < len(r.tg.fields)
		unknown := !r.table.Plain || column.Generated || isField && !column.Verbatim()
		if column.Address {
			continue
		}
		if unknown && i < r.narrow {
			r.returned[updateVerb] = append(r.returned[updateVerb], i)
		}
		if unknown || omitted[i] || !isField && (column.HasDefault || column.Serial || column.NotNull) {
			r.returned[insertVerb] = append(r.returned[insertVerb], i)
		}
	}
	for _, w := range []*write{&r.insert, &r.update} {
		if returned := r.returned[w.verb]; returned != nil {
			w.Returning = r.pick(returned)
		}
	}
}
