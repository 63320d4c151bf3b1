package dialect

import "slices"

// A Set is the rows of one statement, as a [Session] gets them. It is never empty. Its
// keys have their nulls in the same columns. Only an insert's rows have Omitted values,
// and no column is Omitted in all of them.
type Set struct {
	Table   *Table
	Key     Key
	Keys    [][]Value // nil for an insert
	Columns []*Column
	Rows    [][]Value // nil for a search or a delete
	// Returning has the columns to give to Found.
	Returning []*Column
	Lock      Lock
	Any       bool
	Sift      bool
	Restore   bool
	Owner     int

	result            *Result
	places            []int // in the result; nil if they are the same
	affected, refused int
}

// Len is the number of keys or rows.
func (s *Set) Len() int { return max(len(s.Keys), len(s.Rows)) }

func (s *Set) place(i int) int {
	if s.places == nil {
		return i
	}
	return s.places[i]
}

// Found notes a row for the key or the row number i.
func (s *Set) Found(i int, row []Value) {
	r, at := s.result, s.place(i)
	if r.Rows[at] == nil {
		r.Rows[at] = r.firsts[at : at : at+1]
	}
	r.Rows[at] = append(r.Rows[at], row)
}

// Reached notes that a write has affected so many more rows.
func (s *Set) Reached(count int) {
	s.affected += count
	s.result.Affected += count
}

// Refuse notes that the row number i is left out, unless it is already.
func (s *Set) Refuse(i int, v *Violation) {
	if s.result.Refused == nil {
		s.result.Refused = map[int]*Violation{}
	}
	if s.result.Refused[s.place(i)] == nil {
		s.result.Refused[s.place(i)] = v
		s.refused++
	}
}

// Blame gives an error the set's owner, and the row number i, which may be Unplaced.
func (s *Set) Blame(e *Error, i int) *Error {
	if s.Len() == 1 {
		i = 0
	}
	e.Owner = s.Owner
	if i != Unplaced {
		e.Row = s.place(i)
	}
	return e
}

func (s *Set) passesOver(i int) bool {
	return s.Keys != nil && s.Keys[i] == nil || s.Rows != nil && s.Rows[i] == nil || s.result.Refused[s.place(i)] != nil
}

// split sorts what a caller gave into sets that one statement each can serve.
func (s *Set) split() []*Set {
	if s.hasOneShape() {
		return []*Set{s.subset(nil)}
	}
	var groups [][]int
	byShape := map[string]int{}
	var shape []byte
	for i := range s.Len() {
		if s.passesOver(i) {
			continue
		}
		shape = s.appendShape(shape[:0], i)
		group, seen := byShape[string(shape)]
		if !seen {
			group = len(groups)
			byShape[string(shape)] = group
			groups = append(groups, nil)
		}
		groups[group] = append(groups[group], i)
	}
	sets := make([]*Set, len(groups))
	for i, places := range groups {
		sets[i] = s.subset(places)
	}
	return sets
}

// hasOneShape reports whether one statement can serve the whole set, as it usually can.
func (s *Set) hasOneShape() bool {
	var first, shape []byte
	for i := range s.Len() {
		if s.passesOver(i) {
			return false
		}
		shape = s.appendShape(shape[:0], i)
		if i == 0 {
			first = slices.Clone(shape)
		} else if !slices.Equal(shape, first) {
			return false
		}
	}
	return s.Len() > 0
}

// appendShape appends where a key has nulls and an update leaves columns alone. The rows
// of an insert have one shape, since they must stay in order.
func (s *Set) appendShape(shape []byte, i int) []byte {
	if s.Keys == nil {
		return shape
	}
	mark := func(values []Value, kind Kind) {
		for _, v := range values {
			if v.Kind == kind {
				shape = append(shape, 1)
			} else {
				shape = append(shape, 0)
			}
		}
	}
	mark(s.Keys[i], Null)
	if s.Rows != nil {
		mark(s.Rows[i], Omitted)
	}
	return shape
}

// subset returns the rows at the places, or all for nil, without the columns that none of them sets.
func (s *Set) subset(places []int) *Set {
	part := *s
	if places != nil {
		part.places, part.Keys, part.Rows = places, pick(s.Keys, places), pick(s.Rows, places)
	}
	var used []int
	for column := range s.Columns {
		if slices.ContainsFunc(part.Rows, func(row []Value) bool { return row[column].Kind != Omitted }) {
			used = append(used, column)
		}
	}
	if len(used) < len(s.Columns) {
		rows, cells := make([][]Value, len(part.Rows)), make([]Value, 0, len(part.Rows)*len(used))
		for i, row := range part.Rows {
			for _, column := range used {
				cells = append(cells, row[column])
			}
			rows[i] = cells[len(cells)-len(used):]
		}
		part.Columns, part.Rows = pick(s.Columns, used), rows
	}
	return &part
}

func pick[T any](all []T, places []int) []T {
	if all == nil {
		return nil
	}
	picked := make([]T, len(places))
	for i, place := range places {
		picked[i] = all[place]
	}
	return picked
}
