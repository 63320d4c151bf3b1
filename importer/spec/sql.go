package spec

import (
	"cmp"
	"errors"
	"strings"

	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/sqlrun"
)

// action is a `sql`, an `upsert` or a `sync`, with the keys that go with it.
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
	}
}

func upsertFields(u *sqlrun.Upsert) fields {
	return fields{
		"table":     text(&u.Table),
		"key":       texts(&u.Key),
		"columns":   columns(&u.Columns),
		"clear":     texts(&u.Clear),
		"returning": texts(&u.Returning),
	}
}

func (a *action) syncFields(s *sqlrun.Sync) fields {
	return fields{
		"table":   text(&s.Table),
		"parent":  columns(&s.Parent),
		"each":    text(&a.Each),
		"key":     texts(&s.Key),
		"columns": columns(&s.Columns),
	}
}

func (a *action) check() error {
	if undo := a.node.child("undo"); undo != nil && (a.Upsert != nil || a.Sync != nil) {
		return undo.key.errorf("upsert and sync undo themselves; remove this undo")
	}
	return a.node.notBoth(a.node.child("sync"), "each")
}

// columns reads a list of names, or a mapping from a table's columns to sources.
func columns(to *sqlrun.Columns) reader {
	return func(n *node) error {
		*to = sqlrun.Columns{}
		if n.kind != mappingKind {
			var names []string
			err := texts(&names)(n)
			for _, name := range names {
				(*to)[name] = name
			}
			return err
		}
		for _, child := range n.children {
			source, err := readSource(child)
			if err != nil {
				return err
			}
			(*to)[child.key.text] = source
		}
		return nil
	}
}

// readSource returns a name, or a constant as SQL spells it.
func readSource(n *node) (string, error) {
	value := n.child("value")
	switch {
	case n.scalar():
		return n.text, nil
	case n.kind == nullKind && strings.Contains(strings.ToLower(n.source.lines[n.key.line-1]), "null"):
		return "null", nil // but not a key that was left without a value
	case value == nil || len(n.children) > 1 || !value.scalar():
		return "", n.want("a name, a number, true, false, null or {value: TEXT}")
	}
	return "'" + strings.ReplaceAll(value.text, "'", "''") + "'", nil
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
		n = cmp.Or(n.child("upsert"), n.child("sync"), n)
	}
	switch setting := n.child(err.Setting); {
	case setting == nil:
		return n.place
	case err.Setting == "sql" || err.Setting == "undo":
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
