package spec

import (
	"cmp"
	"errors"
	"strings"

	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/sqlrun"
)

// action is a `sql`, an `upsert`, a `sync` or a `missing`, with the keys that go with it.
type action struct {
	sqlrun.Action
	node *node
}

func (a *action) fields() fields {
	return fields{
		"each": text(&a.Each),
		"when": fixed(text(&a.When)),
		"sql":  fixed(texts(&a.SQL)),
		"undo": fixed(texts(&a.Undo)),
		"upsert": fixed(func(n *node) error {
			a.Upsert = &sqlrun.Upsert{}
			return upsertFields(a.Upsert).read(n)
		}),
		"sync": fixed(func(n *node) error {
			a.Sync = &sqlrun.Sync{}
			return a.syncFields(a.Sync).read(n)
		}),
		"missing": fixed(func(n *node) error {
			a.Missing = &sqlrun.Missing{}
			return missingFields(a.Missing).read(n)
		}),
	}
}

func upsertFields(u *sqlrun.Upsert) fields {
	return fields{
		"table":     text(&u.Table),
		"key":       texts(&u.Key),
		"columns":   columns(&u.Columns),
		"clear":     texts(&u.Clear),
		"returning": returned(&u.Returning),
		"create":    negated(&u.NoCreate),
		"update":    negated(&u.NoUpdate),
	}
}

func (a *action) syncFields(s *sqlrun.Sync) fields {
	return fields{
		"table":   text(&s.Table),
		"parent":  columns(&s.Parent),
		"each":    text(&a.Each),
		"key":     texts(&s.Key),
		"columns": columns(&s.Columns),
		"cascade": boolean(&s.Cascade),
	}
}

func missingFields(m *sqlrun.Missing) fields {
	return fields{
		"table":   text(&m.Table),
		"key":     texts(&m.Key),
		"columns": columns(&m.Columns),
		"where":   text(&m.Where),
		"set":     columns(&m.Set),
		"delete":  boolean(&m.Delete),
		"cascade": boolean(&m.Cascade),
		"max":     text(&m.Max),
	}
}

func lookupFields(l *sqlrun.Lookup) fields {
	return fields{
		"lookup":      columns(&l.By),
		"table":       text(&l.Table),
		"gives":       text(&l.Gives),
		"ignore_case": boolean(&l.IgnoreCase),
		"create":      boolean(&l.Create),
	}
}

func (a *action) check() error {
	if undo := a.node.child("undo"); undo != nil && a.SQL == nil {
		return undo.key.errorf("upsert, sync and missing undo themselves; remove this undo")
	}
	return a.node.notBoth(a.node.child("sync"), "each")
}

// negated reads a boolean that is true unless the file says otherwise.
func negated(isFalse *bool) reader {
	return func(n *node) error {
		var value bool
		err := boolean(&value)(n)
		*isFalse = !value
		return err
	}
}

// returned reads names of columns, or a mapping from outputs to columns.
func returned(to *[]sqlrun.Returned) reader {
	return list(func(n *node) error {
		if n.kind != mappingKind {
			*to = append(*to, sqlrun.Returned{Output: n.text, Column: n.text})
			return text(new(string))(n)
		}
		for _, child := range n.children {
			one := sqlrun.Returned{Output: child.key.text}
			if err := text(&one.Column)(child); err != nil {
				return err
			}
			*to = append(*to, one)
		}
		return nil
	})
}

// columns reads a list of names, or a mapping from a table's columns to sources.
func columns(to *sqlrun.Columns) reader {
	return func(n *node) error {
		*to = sqlrun.Columns{}
		if n.kind != mappingKind {
			var names []string
			err := texts(&names)(n)
			for _, name := range names {
				(*to)[name] = sqlrun.Source{Name: name}
			}
			return err
		}
		for _, child := range n.children {
			source, err := readColumnSource(child)
			if err != nil {
				return err
			}
			(*to)[child.key.text] = source
		}
		return nil
	}
}

func readColumnSource(n *node) (sqlrun.Source, error) {
	value, added := n.child("value"), n.child("add")
	switch {
	case n.scalar():
		return sqlrun.Source{Name: n.text}, nil
	case n.kind == nullKind && strings.Contains(strings.ToLower(n.source.lines[n.key.line-1]), "null"):
		return sqlrun.Source{Name: "null"}, nil // but not a key that was left without a value
	case n.child("lookup") != nil:
		lookup := &sqlrun.Lookup{Line: n.key.line}
		return sqlrun.Source{Lookup: lookup}, lookupFields(lookup).read(n)
	case len(n.children) == 1 && added != nil && added.scalar():
		return sqlrun.Source{Name: added.text, Add: true}, nil
	case len(n.children) == 1 && value != nil && value.scalar():
		return sqlrun.Source{Name: "'" + strings.ReplaceAll(value.text, "'", "''") + "'"}, nil
	}
	return sqlrun.Source{}, n.want("a name, a number, true, false, null, {value: TEXT}, {add: NAME} or {lookup: …}")
}

// constantAdvice is for a source that is no name, and may be meant as a text.
func constantAdvice(err error) string {
	placed, _ := errors.AsType[*sqlrun.PlaceError](err)
	unknown, _ := errors.AsType[*scope.Error](err)
	if placed == nil || unknown == nil || placed.Column == "" || placed.Column == unknown.Name {
		return ""
	}
	return " (to store that text itself, write {value: " + unknown.Name + "})"
}

func (a *action) locate(err *sqlrun.PlaceError) place {
	n := a.node
	if n.child(err.Setting) == nil {
		n = cmp.Or(n.child("upsert"), n.child("sync"), n.child("missing"), n)
	}
	switch setting := n.child(err.Setting); {
	case setting == nil:
		return n.place
	case err.Setting == "sql" || err.Setting == "undo" || err.Setting == "where":
		return setting.entry(err.Index).at(err.Offset)
	case err.Column == "":
		return setting.entry(err.Index).pinpoint(err.Err)
	default:
		for _, c := range setting.children {
			if c.key != nil && c.key.text == err.Column || c.key == nil && c.text == err.Column {
				return c.place
			}
		}
		return setting.place
	}
}
