package sqlrun

import (
	"context"
	"fmt"
	"slices"

	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// given reports whether the value is neither a blank nor a default.
func (m *mapping) given(at scope.At) bool {
	return !slices.ContainsFunc(m.blamed(), func(s *source) bool { return !s.given(at) })
}

// lookupCell returns a look-up's cell, which is blank if a cell that it searches for is.
func (f *field) lookupCell(at scope.At) cell {
	c := cell{firm: f.given(at) || f.clear && !f.absent(at.Import)}
	isBlank := func(s *source) bool { return s.constant == nil && s.value(at).Kind == dialect.Null }
	if !slices.ContainsFunc(f.blamed(), isBlank) {
		c.pending = &pendingValue{parts: fill(make([]cell, 0, len(f.finder.fields)), f.finder.fields, at)}
	}
	return c
}

// request is a cell that a finder has yet to fill.
type request struct {
	*row
	field *field
	cell  *cell
}

// requests returns the cells of the rows, at any depth, that are still to be looked up, by finder.
// The finders are in the order in which they can be asked.
func requests(fields []*field, rows []row) (finders []*finder, byFinder map[*finder][]request) {
	var gather func(r *row, fields []*field, cells []cell)
	gather = func(r *row, fields []*field, cells []cell) {
		for i, f := range fields {
			if pending := cells[i].pending; pending != nil && pending.err == nil {
				if byFinder == nil {
					byFinder = map[*finder][]request{}
				}
				if byFinder[f.finder] == nil {
					finders = append(finders, f.finder)
				}
				byFinder[f.finder] = append(byFinder[f.finder], request{r, f, &cells[i]})
				gather(r, f.finder.fields, pending.parts)
			}
		}
	}
	for i := range rows {
		if rows[i].member.live() {
			gather(&rows[i], fields, rows[i].cells)
		}
	}
	slices.SortStableFunc(finders, func(a, b *finder) int { return a.depth - b.depth })
	return finders, byFinder
}

// resolve fills the rows' look-ups, creating what may be created, and rejects the members for
// which a value is not found or does not fit. excuse, if given, may take over a look-up
// among the fields that found nothing.
func (c *chunk) resolve(
	ctx context.Context, a *action, fields []*field, rows []row, excuse func(*row, int) bool,
) error {
	if !slices.ContainsFunc(fields, func(f *field) bool { return f.finder != nil }) {
		rejectUnresolved(fields, rows)
		return nil
	}
	if err := c.lookUp(ctx, fields, rows); err != nil {
		return err
	}
	for i := 0; i < len(rows) && excuse != nil; i++ {
		for at := range fields {
			if pending := rows[i].cells[at].pending; pending != nil && pending.missing {
				excuse(&rows[i], at)
			}
		}
	}
	finders, byFinder := requests(fields, rows)
	for _, f := range finders {
		if !f.Create {
			if err := c.explainMisses(ctx, f, byFinder[f]); err != nil {
				return err
			}
		}
	}
	rejectUnresolved(fields, rows)
	if err := c.createMissing(ctx, a, fields, rows); err != nil {
		return err
	}
	rejectUnresolved(fields, rows)
	return nil
}

func rejectUnresolved(fields []*field, rows []row) {
	for i := range rows {
		if err := firstError(rows[i].cells[:len(fields)]); err != nil {
			rows[i].member.reject(err)
		}
	}
}

// firstError returns why one of the cells has no value. It takes the innermost reason.
func firstError(cells []cell) error {
	for i := range cells {
		if pending := cells[i].pending; pending != nil {
			if err := firstError(pending.parts); err != nil {
				return err
			}
			if pending.err != nil {
				return pending.err
			}
		}
	}
	return nil
}

// lookUp fills the look-ups that find one row, with a round trip for each level of nesting.
func (c *chunk) lookUp(ctx context.Context, fields []*field, rows []row) error {
	finders, byFinder := requests(fields, rows)
	for len(finders) > 0 {
		var searches []*lookupSearch
		for depth := finders[0].depth; len(finders) > 0 && finders[0].depth == depth; finders = finders[1:] {
			search, err := c.startSearch(ctx, finders[0], byFinder[finders[0]])
			if err != nil {
				return err
			}
			searches = append(searches, search)
		}
		if err := c.await(ctx); err != nil {
			return err
		}
		for _, search := range searches {
			search.answer()
		}
	}
	return nil
}

// lookupSearch is one finder's search for the distinct values of its requests.
type lookupSearch struct {
	*finder
	keys    [][]dialect.Value
	waiting [][]request // by key
	found   [][][]dialect.Value
}

// distinctKeys sorts the requests that have all their values. The others cannot be found.
func (f *finder) distinctKeys(all []request) *lookupSearch {
	s := &lookupSearch{finder: f}
	known := map[string]int{}
	for i, r := range all {
		pending := r.cell.pending
		if pending == nil || !r.member.live() {
			continue
		}
		pending.missing = true
		if slices.ContainsFunc(pending.parts, func(part cell) bool { return part.pending != nil }) {
			continue
		}
		key := values(pending.parts)
		text := dialect.Fingerprint(key)
		if f.IgnoreCase {
			text = f.looseKey(key)
		}
		if at, seen := known[text]; seen {
			s.waiting[at] = append(s.waiting[at], r)
			continue
		}
		known[text] = len(s.keys)
		s.keys = append(s.keys, key)
		s.waiting = append(s.waiting, all[i:i+1:i+1])
	}
	return s
}

// startSearch has the search's result ready after the next await.
func (c *chunk) startSearch(ctx context.Context, f *finder, all []request) (s *lookupSearch, err error) {
	s = f.distinctKeys(all)
	search := dialect.Search{Table: f.table, Key: f.key, Columns: []*dialect.Column{f.gives}}
	switch {
	case len(s.keys) == 0:
	case f.IgnoreCase:
		s.found, err = c.findLoosely(ctx, f, s.keys)
	case f.table.Indexed(f.key):
		s.found = c.tx.Find(ctx, search, s.keys).Rows
	default:
		s.found, err = c.find(ctx, search, s.keys)
	}
	return s, err
}

// answer fills the cells for which one row was found, and fails those with several.
func (s *lookupSearch) answer() {
	for i, rows := range s.found {
		for _, r := range s.waiting[i] {
			switch {
			case len(rows) == 1:
				r.take(rows[0][0])
			case len(rows) > 1:
				r.fail(s.severalMatches(r, len(rows)))
			}
		}
	}
}

func (r request) fail(err error) {
	r.cell.pending.missing = false
	r.cell.pending.err = err
}

// take makes an ID the cell's value.
func (r request) take(id dialect.Value) {
	f := r.field.finder
	fitted, misfit := r.field.dbColumn.Fit(id)
	switch {
	case misfit != nil:
		misfit.Predicate = "gives " + quote(id) + ", which " + misfit.Predicate
		r.fail(blameMisfit(r.field.blamed(), r.at, misfit))
	case id.Kind == dialect.Null:
		predicate := fmt.Sprintf("is in %s, but has no %s there", f.table.Name, f.gives.Name)
		r.fail(blame(codeLookupBlank.With("table", f.table.Name), r.field.blamed(), r.at, predicate))
	default:
		r.cell.Value = fitted
		r.cell.pending = nil
	}
}
