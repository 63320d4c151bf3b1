package sqlrun

import (
	"slices"
	"strconv"
	"strings"

	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

func (c *compiler) upsert(a *action, u *Upsert) (err error) {
	a.kind, a.tableName, a.subject, a.upsert = upsertAction, u.Table, u.Table, *u
	switch {
	case strings.TrimSpace(u.Table) == "":
		return missingSetting("table", "name the table to write to")
	case len(u.Key) == 0:
		return missingSetting("key", "name the table's columns that find a row")
	}
	if a.columns, err = c.mappings("columns", u.Columns); err != nil {
		return err
	}
	if err := c.takeKey(a, u.Key); err != nil {
		return err
	}
	for i, name := range u.Clear {
		if slices.Contains(u.Key, name) {
			return wrongEntry("clear", i, "%q is part of the key, which cannot be blank", name)
		}
		if u.Columns[name].Add {
			return wrongEntry("clear", i, "%q has add, for which a blank adds nothing", name)
		}
	}
	cleared, err := pick("clear", u.Clear, a.columns)
	for _, m := range cleared {
		m.clear = true
	}
	a.distinct = c.namesRecord(a.by)
	outputs := []string{}
	for _, returned := range u.Returning {
		outputs = append(outputs, returned.Output)
	}
	if len(outputs) > 0 {
		c.declareOutputs(outputs)
	}
	return err
}

// takeKey moves the key's mappings from the action's columns to its by.
func (c *compiler) takeKey(a *action, key []string) error {
	for i, name := range key {
		if slices.Contains(key[:i], name) {
			return wrongEntry("key", i, "%q is named twice", name)
		}
		var m *mapping
		if at := slices.Index(columnNames(a.columns), name); at >= 0 {
			m = a.columns[at]
			a.columns = slices.Delete(a.columns, at, at+1)
		} else {
			s, err := c.source(name)
			if err != nil {
				return &PlaceError{Setting: "key", Index: i, Err: err}
			}
			m = plainMapping(name, s)
		}
		if m.add {
			return wrongEntry("key", i, "%q has add, so it cannot find a row", name)
		}
		c.markIdentifying(m)
		a.by = append(a.by, m)
		a.needs = append(a.needs, m.needs...)
	}
	return nil
}

// namesRecord reports whether the mappings hold all of the importer's key, or the
// ID of a row that has it.
func (c *compiler) namesRecord(by []*mapping) bool {
	var sources []*source
	for _, m := range by {
		sources = append(sources, m.sources...)
	}
	for _, a := range c.earlier {
		isID := func(s *source) bool {
			return s.ref.Kind == scope.Output && s.outputName() == a.upsert.Returning[0].Output
		}
		if a.distinct && len(a.upsert.Returning) > 0 && slices.ContainsFunc(sources, isID) {
			return true
		}
	}
	key := c.plan.Layout().Key
	for _, column := range key {
		isColumn := func(s *source) bool { return s.ref.Kind == scope.Column && s.ref.Column == column }
		if !slices.ContainsFunc(sources, isColumn) {
			return false
		}
	}
	return len(key) > 0
}

func (c *compiler) sync(a *action, s *Sync) (err error) {
	a.kind, a.tableName, a.subject, a.cascade = syncAction, s.Table, s.Table, s.Cascade
	switch {
	case strings.TrimSpace(s.Table) == "":
		return missingSetting("table", "name the table of the children")
	case len(s.Parent) == 0:
		return missingSetting("parent", "name the table's columns that tie a child to its parent")
	case !c.scope.Repeats():
		return missingSetting("each", "name the list column that has the children, or rows")
	case len(s.Columns) == 0:
		return missingSetting("columns", "say what a child holds")
	}
	if a.columns, err = c.mappings("columns", s.Columns); err != nil {
		return err
	}
	for _, m := range a.columns {
		if _, twice := s.Parent[m.column]; twice {
			return wrongColumn("columns", m.column, "%q is also in parent; keep it there alone", m.column)
		}
		m.clear = true
	}
	keys, err := pick("key", s.Key, a.columns)
	if err != nil {
		return err
	}
	if c.scope, err = scope.New(c.plan, c.step, ""); err != nil { // a parent is the record's, not an element's
		return err
	}
	if a.by, err = c.mappings("parent", s.Parent); err != nil {
		return err
	}
	a.distinct = c.namesRecord(a.by)
	for _, m := range slices.Concat(a.by, keys) {
		m.key = true
		a.needs = append(a.needs, m.needs...)
	}
	return nil
}

// missingRule is what a [Missing] has beyond its table, key and set.
type missingRule struct {
	where  string
	params []*source // of where
	delete bool
	// At most maxCount rows may go or, if isShare, maxPercent of them.
	isShare    bool
	maxCount   int
	maxPercent float64
	// stamped has the columns that are set to the time of the step.
	stamped []string
}

// nowSource, in the set of a missing, stands for the time of the step.
const nowSource = "now"

func (c *compiler) missing(a *action, m *Missing) (err error) {
	a.kind, a.tableName, a.subject, a.cascade = missingAction, m.Table, m.Table, m.Cascade
	switch {
	case strings.TrimSpace(m.Table) == "":
		return missingSetting("table", "name the table whose rows the file lists")
	case len(m.Key) == 0:
		return missingSetting("key", "name the table's columns by which the file names a row")
	case m.Delete == (len(m.Set) > 0):
		return wrongSetting("", "missing needs either set or delete: true")
	}
	a.missing.delete = m.Delete
	if err := c.missingKey(a, m); err != nil {
		return err
	}
	if err := a.missing.readMax(m.Max); err != nil {
		return err
	}
	c.scope = scope.OfImport(c.plan) // a missing row has no cells
	if err := c.missingSet(a, m.Set); err != nil {
		return err
	}
	if strings.TrimSpace(m.Where) == "" {
		return nil
	}
	where, err := c.statements("where", []string{m.Where})
	if err != nil {
		return err
	}
	if len(where) > 1 || strings.HasSuffix(strings.TrimSpace(m.Where), ";") {
		return wrongSetting("where", "a condition cannot hold a semicolon")
	}
	a.missing.where, a.missing.params = m.Where, where[0].sources
	return nil
}

func (c *compiler) missingKey(a *action, m *Missing) (err error) {
	if a.columns, err = c.mappings("columns", m.Columns); err != nil {
		return err
	}
	for _, earlier := range slices.Backward(c.earlier) {
		if earlier.kind != upsertAction || earlier.each != "" && earlier.each != scope.Rows ||
			!sameTable(earlier.tableName, m.Table) {
			continue
		}
		for _, inherited := range earlier.mappings() {
			if slices.Contains(m.Key, inherited.column) && !slices.Contains(columnNames(a.columns), inherited.column) {
				a.columns = append(a.columns, inherited)
			}
		}
	}
	if err := c.takeKey(a, m.Key); err != nil {
		return err
	}
	if len(a.columns) > 0 {
		return wrongColumn("columns", a.columns[0].column, "%q is not in the key; to change it, put it under set",
			a.columns[0].column)
	}
	for i, part := range a.by {
		if slices.ContainsFunc(part.sources, (*source).isOutput) {
			return wrongEntry("key", i, "%q comes from an output, which a failed row does not have; use a look-up",
				part.column)
		}
	}
	if !slices.ContainsFunc(a.by, func(part *mapping) bool { return part.cells != nil }) {
		return wrongSetting("key", "no part of it comes from the file")
	}
	return nil
}

func (c *compiler) missingSet(a *action, set Columns) error {
	given := Columns{}
	for column, from := range set {
		if from.Lookup != nil {
			return wrongColumn("set", column, "set takes constants, now, import.id, import.tenant and params.NAME")
		}
		if from.Name == nowSource {
			a.missing.stamped = append(a.missing.stamped, column)
		} else {
			given[column] = from
		}
	}
	var err error
	a.columns, err = c.mappings("set", given)
	slices.Sort(a.missing.stamped)
	for _, column := range a.missing.stamped {
		a.columns = append(a.columns, plainMapping(column, constantSource(column, dialect.Value{})))
	}
	return err
}

func (r *missingRule) readMax(text string) error {
	if text == "" {
		text = "10%"
	}
	number, isShare := strings.CutSuffix(strings.TrimSpace(text), "%")
	r.isShare = isShare
	var err error
	if isShare {
		if number, err = record.Decimal.Literal(strings.TrimSpace(number)); err == nil {
			r.maxPercent, err = strconv.ParseFloat(number, 64)
		}
	} else {
		r.maxCount, err = strconv.Atoi(number)
	}
	if err != nil || r.maxCount < 0 || r.maxPercent < 0 || r.maxPercent > 100 {
		return wrongSetting("max", "%q is neither a count such as 25 nor a share such as 10%%", text)
	}
	return nil
}
