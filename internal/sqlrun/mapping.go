package sqlrun

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/wording/suggest"
)

// mapping is a table's column with its source.
type mapping struct {
	*source
	column string
	clear  bool // a blank replaces the stored value
	key    bool // it tells a sync's children apart
}

func (c *compiler) mappings(setting string, columns Columns) ([]*mapping, error) {
	var all []*mapping
	for _, column := range slices.Sorted(maps.Keys(columns)) {
		m := &mapping{column: column}
		var err error
		if v, ok := constant(columns[column]); ok && c.plan.Column(columns[column]) < 0 {
			m.source = &source{constant: &v, title: column, ref: scope.Ref{Column: -1, Kind: scope.Param}}
		} else if m.source, err = c.source(columns[column]); err != nil {
			return nil, &PlaceError{Setting: setting, Column: column, Err: err}
		}
		all = append(all, m)
	}
	return all, nil
}

// pick returns the mappings of the named columns.
func pick(setting string, names []string, from []*mapping) ([]*mapping, error) {
	var known []string
	for _, m := range from {
		known = append(known, m.column)
	}
	var picked []*mapping
	for i, name := range names {
		at := slices.Index(known, name)
		if at < 0 {
			return nil, &PlaceError{Setting: setting, Index: i, Err: fmt.Errorf("%q is not among the columns%s", name, suggest.Hint(name, known))}
		}
		picked = append(picked, from[at])
	}
	return picked, nil
}

func missing(setting, advice string) error {
	return &PlaceError{Setting: setting, Err: errors.New("it is missing; " + advice)}
}

func (c *compiler) upsert(a *action, u *Upsert) (err error) {
	a.kind, a.table, a.subject, a.returning = upserting, u.Table, u.Table, u.Returning
	switch {
	case strings.TrimSpace(u.Table) == "":
		return missing("table", "name the table to write to")
	case len(u.Key) == 0:
		return missing("key", "name the table's columns that find a row")
	}
	if a.columns, err = c.mappings("columns", u.Columns); err != nil {
		return err
	}
	for i, name := range u.Key {
		m := &mapping{column: name}
		if slices.Contains(u.Key[:i], name) {
			return &PlaceError{Setting: "key", Index: i, Err: fmt.Errorf("%q is named twice", name)}
		} else if slices.Contains(u.Clear, name) {
			return &PlaceError{Setting: "clear", Index: slices.Index(u.Clear, name), Err: fmt.Errorf("%q is part of the key, which cannot be blank", name)}
		} else if at := slices.IndexFunc(a.columns, func(m *mapping) bool { return m.column == name }); at >= 0 {
			m = a.columns[at]
			a.columns = slices.Delete(a.columns, at, at+1)
		} else if m.source, err = c.source(name); err != nil {
			return &PlaceError{Setting: "key", Index: i, Err: err}
		}
		a.by, a.needs = append(a.by, m), append(a.needs, m.needs...)
	}
	cleared, err := pick("clear", u.Clear, a.columns)
	for _, m := range cleared {
		m.clear = true
	}
	a.own = c.namesRecord(a.by)
	c.declare(append([]string{}, u.Returning...))
	return err
}

// namesRecord reports whether the mappings hold all of the importer's key, or the
// ID of a row that has it.
func (c *compiler) namesRecord(by []*mapping) bool {
	for _, a := range c.earlier {
		if a.own && len(a.returning) > 0 && slices.ContainsFunc(by, func(m *mapping) bool { return m.ref.Kind == scope.Output && m.ref.Name == a.returning[0] }) {
			return true
		}
	}
	key := c.plan.Layout().Key
	return len(key) > 0 && !slices.ContainsFunc(key, func(column int) bool {
		return !slices.ContainsFunc(by, func(m *mapping) bool { return m.ref.Kind == scope.Column && m.ref.Column == column })
	})
}

func (c *compiler) sync(a *action, s *Sync) (err error) {
	a.kind, a.table, a.subject = syncing, s.Table, s.Table
	switch {
	case strings.TrimSpace(s.Table) == "":
		return missing("table", "name the table of the children")
	case len(s.Parent) == 0:
		return missing("parent", "name the table's columns that tie a child to its parent")
	case !c.scope.Repeats():
		return missing("each", "name the list column that has the children, or rows")
	case len(s.Columns) == 0:
		return missing("columns", "say what a child holds")
	}
	if a.columns, err = c.mappings("columns", s.Columns); err != nil {
		return err
	}
	for _, m := range a.columns {
		if m.clear = true; s.Parent[m.column] != "" {
			return &PlaceError{Setting: "columns", Column: m.column, Err: fmt.Errorf("%q is also in parent; keep it there alone", m.column)}
		}
	}
	keys, err := pick("key", s.Key, a.columns)
	if err != nil {
		return err
	}
	c.scope, _ = scope.New(c.plan, c.step, "") // a parent is the record's, not an element's
	if a.by, err = c.mappings("parent", s.Parent); err != nil {
		return err
	}
	a.own = c.namesRecord(a.by)
	for _, m := range slices.Concat(a.by, keys) {
		m.key, a.needs = true, append(a.needs, m.needs...)
	}
	return nil
}
