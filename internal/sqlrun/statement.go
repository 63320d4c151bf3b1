package sqlrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/ledger"
	"github.com/rowstep/rowstep/internal/sqlrun/sqltext"
)

// statement is one of the user's own, with a source for each parameter.
type statement struct {
	sqltext.Statement
	sources []*source
	forms   [2]*dialect.Stmt // by kind
	// waits means that it binds an output that may still be on its way.
	waits bool
}

func (c *compiler) sql(a *action, declared Action) (err error) {
	if len(declared.SQL) == 0 {
		return &PlaceError{Setting: "sql", Err: errors.New("there is no statement")}
	}
	if a.run, err = c.statements("sql", declared.SQL); err != nil {
		return err
	}
	// A null for an absent column does no harm in a plain INSERT. Elsewhere it
	// would overwrite a value, or find nothing.
	replaces := slices.ContainsFunc(a.run, func(st *statement) bool { return !st.OnlyAdds && !st.ReadOnly })
	for _, st := range a.run {
		if !st.ReadOnly {
			a.subject = cmp.Or(a.subject, st.Table, "the database")
		}
		for i, p := range st.Params {
			if (replaces || st.ReadOnly) && !p.Coalesced {
				a.needs = append(a.needs, st.sources[i].needs...)
			}
		}
	}
	c.current = nil
	a.undo, err = c.statements("undo", declared.Undo)
	return err
}

func (c *compiler) statements(setting string, texts []string) ([]*statement, error) {
	var all []*statement
	for index, text := range texts {
		parsed, err := sqltext.Parse(text)
		if mistake, ok := errors.AsType[*sqltext.Error](err); ok {
			return nil, &PlaceError{Setting: setting, Index: index, Offset: mistake.Offset, Err: err}
		}
		for _, one := range parsed {
			st := &statement{Statement: one}
			for _, p := range st.Params {
				s, err := c.source(p.Name)
				if err != nil {
					return nil, &PlaceError{Setting: setting, Index: index, Offset: p.Offset, Err: err}
				}
				st.sources, st.waits = append(st.sources, s), st.waits || s.fresh
			}
			st.forms = [2]*dialect.Stmt{st.form(dialect.Postgres), st.form(dialect.SQLite)}
			if all = append(all, st); st.Returns {
				c.declare(st.Outputs)
			}
		}
	}
	return all, nil
}

func (st *statement) form(kind dialect.Dialect) *dialect.Stmt {
	form := &dialect.Stmt{Slow: !st.OnlyAdds || st.Selects}
	form.SQL = st.Render(func(i int) string {
		p, typ := st.Params[i], st.sources[i].ref.Type
		if p.Column != "" || p.Cast { // the statement says what it is
			typ = record.Text
		}
		if form.Types = append(form.Types, typ); p.Ordered {
			return kind.TypedPlaceholder(i, typ)
		}
		return kind.Placeholder(i)
	})
	return form
}

func (st *statement) args(args []dialect.Value, at scope.At) []dialect.Value {
	for _, s := range st.sources {
		args = append(args, s.value(at))
	}
	return args
}

// state runs an action's statements at each of its places.
func (c *chunk) state(ctx context.Context, a *action, tasks []task) error {
	for i := range tasks {
		t := &tasks[i]
		err := a.places(t, func(at scope.At) error {
			if t.ran = true; a.undo != nil && c.keepImages {
				t.changes = append(t.changes, ledger.Change{Action: a.number, Element: at.Index})
			}
			return c.send(ctx, a, a.run, t, at)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *chunk) send(ctx context.Context, a *action, statements []*statement, t *task, at scope.At) error {
	var got *returned
	for _, st := range statements {
		if st.waits {
			if err := c.tx.Flush(ctx); err != nil {
				return err
			}
		}
		var sink dialect.Sink
		if st.Returns {
			if got == nil {
				got = &returned{action: a, task: t, at: at, change: len(t.changes) - 1}
			}
			sink = got.sink(st)
		}
		c.args = st.args(c.args[:0], at)
		c.tx.Send(ctx, st.forms[c.tx.Dialect], c.args, c.own(origin{task: t, at: at, action: a, statement: st}), sink)
	}
	return nil
}

// returned gathers the outputs of an action's statements at one place.
type returned struct {
	action  *action
	task    *task
	at      scope.At
	change  int // in task.changes
	outputs []outcome.Output
}

func (r *returned) sink(st *statement) dialect.Sink {
	rows := 0
	return func(names []string, row []dialect.Value) error {
		if row != nil {
			if rows++; rows == 1 {
				r.take(st, names, row)
			}
			return nil
		}
		if st.Verb == "SELECT" && (rows == 0 || rows > 1 && st.LooksUp) {
			return st.notOne(r.at, rows)
		}
		for _, name := range st.Outputs { // an earlier element's are not this one's
			set := func(o outcome.Output) bool { return o.Name == name }
			if r.action.scope.Repeats() && name != "" && !slices.ContainsFunc(r.outputs, set) {
				r.set(outcome.Output{Name: name, Type: record.Text})
			}
		}
		return nil
	}
}

func (r *returned) take(st *statement, names []string, row []dialect.Value) {
	if st.Outputs != nil { // as written, whatever the database makes of the letter case
		names = st.Outputs
	}
	for i, v := range row {
		if i < len(names) && names[i] != "" {
			r.set(output(names[i], v))
		}
	}
	if draft := &r.task.call.Draft; st.Verb != "SELECT" && !r.action.scope.Repeats() && draft.RecordID == "" {
		draft.RecordID = row[0].String()
	}
}

func (r *returned) set(o outcome.Output) {
	r.task.call.SetOutput(o)
	r.outputs = append(r.outputs, o)
	if a := r.action; a.scope.Repeats() && a.undo != nil && r.change >= 0 {
		r.task.changes[r.change].Outputs = r.outputs
	}
}

func output(name string, v dialect.Value) outcome.Output {
	if v.Kind != dialect.Text {
		if text, err := v.As(v.Type(), ""); err == nil {
			return outcome.Output{Name: name, Type: v.Type(), Value: text}
		}
	}
	return outcome.Output{Name: name, Type: record.Text, Value: v.String()}
}

// notOne rejects a record for which a look-up found no row, or several.
func (st *statement) notOne(at scope.At, rows int) error {
	where := cmp.Or(st.Table, "the database")
	sources := slices.DeleteFunc(slices.Clone(st.sources), func(s *source) bool { return s.ref.Column < 0 })
	if len(sources) == 0 {
		sources = st.sources
	}
	predicate := "matches nothing in " + where
	if rows > 1 {
		predicate = "matches more than one row of " + where
	}
	if len(sources) == 0 {
		return &plan.Rejection{Message: fmt.Sprintf("the look-up of %s %s", strings.Join(st.Outputs, ", "), predicate)}
	}
	return blame(sources, at, predicate)
}
