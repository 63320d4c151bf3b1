package sqlrun

import (
	"maps"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording/suggest"
)

// mapping is a table's column with where its value comes from.
type mapping struct {
	column string
	source *source // nil for a look-up
	lookup *lookup
	// sources has all that the value depends on. cells has those that the sheet's author would
	// call its cells: of a look-up its own, or else those of the look-ups within it.
	sources, cells []*source
	needs          []int // of all its sources

	add   bool // the value is added to the stored one
	clear bool // a blank replaces the stored value
	key   bool // it tells a sync's children apart
}

// lookup is a compiled [Lookup].
type lookup struct {
	Lookup
	column string // that gets the value
	by     []*mapping
}

func (c *compiler) mappings(setting string, columns Columns) ([]*mapping, error) {
	var all []*mapping
	for _, column := range slices.Sorted(maps.Keys(columns)) {
		m, err := c.mapping(setting, column, columns[column])
		if err != nil {
			return nil, err
		}
		all = append(all, m)
	}
	return all, nil
}

func (c *compiler) mapping(setting, column string, from Source) (*mapping, error) {
	if from.Lookup != nil {
		return c.lookup(setting, column, from.Lookup)
	}
	if v, ok := constant(from.Name); ok && c.plan.Column(from.Name) < 0 {
		return c.checkAdd(setting, plainMapping(column, constantSource(column, v)), from.Add)
	}
	s, err := c.source(from.Name)
	if err != nil {
		return nil, &PlaceError{Setting: setting, Column: column, Err: err}
	}
	return c.checkAdd(setting, plainMapping(column, s), from.Add)
}

func plainMapping(column string, s *source) *mapping {
	m := &mapping{column: column, source: s, sources: []*source{s}, needs: s.needs}
	if s.ref.Column >= 0 {
		m.cells = m.sources
	}
	return m
}

func (c *compiler) checkAdd(setting string, m *mapping, add bool) (*mapping, error) {
	m.add = add
	typ := m.source.ref.Type
	switch {
	case !add:
	case c.current.kind != upsertAction || setting != "columns":
		return nil, wrongColumn(setting, m.column, "only the columns of an upsert can have add")
	case m.source.ref.Kind == scope.Column && typ != record.Integer && typ != record.Decimal:
		return nil, wrongColumn(setting, m.column, "add needs a number; give column %q the type integer or decimal",
			m.source.cell)
	}
	return m, nil
}

func (c *compiler) lookup(setting, column string, declared *Lookup) (*mapping, error) {
	if len(declared.By) == 0 {
		return nil, wrongColumn(setting, column, "the look-up for %s names no column to search by", column)
	}
	by, err := c.mappings(setting, declared.By)
	if err != nil {
		placed := inAction(0, err)
		placed.Column = column
		return nil, placed
	}
	m := &mapping{column: column, lookup: &lookup{Lookup: *declared, column: column, by: by}}
	var nestedCells []*source
	for _, part := range by {
		if part.add {
			return nil, wrongColumn(setting, column, "a look-up cannot have add")
		}
		m.sources = append(m.sources, part.sources...)
		m.needs = append(m.needs, part.needs...)
		if part.lookup == nil {
			m.cells = append(m.cells, part.cells...)
		} else {
			nestedCells = append(nestedCells, part.cells...)
		}
	}
	if m.cells == nil {
		m.cells = nestedCells
	}
	c.markIdentifying(m)
	return m, nil
}

// markIdentifying has the sheet's reader store texts that look alike as the same.
func (c *compiler) markIdentifying(m *mapping) {
	for _, s := range m.sources {
		if s.ref.Column >= 0 {
			c.plan.Columns[s.ref.Column].Identifies = true
		}
	}
}

// title is what the sheet's author calls the value.
func (m *mapping) title() string { return m.blamed()[0].title }

// blamed returns the sources to name when the value is at fault. There is at least one.
func (m *mapping) blamed() []*source {
	if m.cells != nil {
		return m.cells
	}
	return m.sources
}

// absent reports whether the file has nothing to say about the value.
func (m *mapping) absent(imp *plan.Import) bool {
	return firstLacking(imp, m.needs) >= 0 || slices.ContainsFunc(m.cells, func(s *source) bool { return s.absent(imp) })
}

// isFixed reports whether the value is the same for all records.
func (m *mapping) isFixed() bool {
	return !slices.ContainsFunc(m.sources, func(s *source) bool { return !s.isFixed() })
}

// anyLookup reports whether one of the look-ups in the mappings, at any depth, passes the test.
func anyLookup(mappings []*mapping, test func(*lookup) bool) bool {
	return slices.ContainsFunc(mappings, func(m *mapping) bool {
		return m.lookup != nil && (test(m.lookup) || anyLookup(m.lookup.by, test))
	})
}

func (a *action) mappings() []*mapping { return slices.Concat(a.by, a.columns) }

func (a *action) createsByLookup() bool {
	return a.kind != missingAction && anyLookup(a.mappings(), func(l *lookup) bool { return l.Create })
}

// seemsToNameOwnTable reports whether a look-up may find rows that the action writes. Only the
// database knows where a foreign key leads, so one that searches by the action's key counts.
func (a *action) seemsToNameOwnTable() bool {
	return anyLookup(a.mappings(), func(l *lookup) bool {
		if l.Table != "" {
			return sameTable(l.Table, a.tableName)
		}
		_, isTree := l.By[a.by[0].column]
		return isTree || strings.Contains(strings.ToLower(l.column), "parent")
	})
}

func columnNames(mappings []*mapping) []string {
	names := make([]string, len(mappings))
	for i, m := range mappings {
		names[i] = m.column
	}
	return names
}

// pick returns the mappings of the named columns.
func pick(setting string, names []string, from []*mapping) ([]*mapping, error) {
	known := columnNames(from)
	var picked []*mapping
	for i, name := range names {
		at := slices.Index(known, name)
		if at < 0 {
			return nil, wrongEntry(setting, i, "%q is not among the columns%s", name, suggest.Hint(name, known))
		}
		picked = append(picked, from[at])
	}
	return picked, nil
}
