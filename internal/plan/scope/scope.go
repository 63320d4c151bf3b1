// Package scope gives meaning to the names in SQL statements, URLs and
// conditions. Names are resolved once, when an action is bound to its step, and
// read without a look-up for each record.
package scope

import (
	"fmt"
	"iter"
	"strings"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording/suggest"
)

// Rows is the value of `each` that goes through the rows of a record.
const Rows = "rows"

// Scope is what one action can name.
type Scope struct {
	plan *plan.Plan
	step *plan.Step // nil outside a step
	list int        // the column whose elements the action goes through, or -1
	rows bool
	// withinRows means that the action is part of one that goes through the rows.
	withinRows bool
	parsing    bool // the row is being read, and no step has seen it
	reply      bool
}

// New returns the scope of an action of the step that is being bound. each is
// "", [Rows] or a list column. The scope sees the outputs that the step has
// declared by the time a name is resolved.
func New(p *plan.Plan, step *plan.Step, each string) (*Scope, error) {
	return newScope(p, step, each, false)
}

// Nested returns the scope of a repetition inside the action, for [Scope.Within].
func (s *Scope) Nested(each string) (*Scope, error) {
	return newScope(s.plan, s.step, each, s.rows || s.withinRows)
}

func newScope(p *plan.Plan, step *plan.Step, each string, withinRows bool) (*Scope, error) {
	s := &Scope{plan: p, step: step, list: -1, withinRows: withinRows}
	switch i := p.Column(each); {
	case each == "":
	case s.hasNoRow():
		return nil, wrong("each", &Error{Name: each, Message: "cannot be combined with once, which has no row"})
	case i >= 0 && p.Columns[i].Type == record.List:
		s.list = i
		s.noteRead(i)
	case each == Rows:
		s.rows = true
		p.ReadsEachRow = true
	case i >= 0:
		message := fmt.Sprintf("column %q is not a list; give it the type list", each)
		return nil, wrong("each", &Error{Name: each, Message: message})
	default:
		return nil, wrong("each", &Error{Name: each, Message: fmt.Sprintf("%q is neither a list column nor rows%s",
			each, suggest.Hint(each, append(p.ColumnNames(), Rows)))})
	}
	return s, nil
}

// OfImport returns the scope of a statement that runs for no record, such as an
// export's query. It has import.id, import.tenant and params.NAME, which are
// read at At{Import: imp}.
func OfImport(p *plan.Plan) *Scope { return &Scope{plan: p, list: -1} }

// OfRow returns the scope of a condition or formula that is applied to each row
// while the sheet is read. It has the columns, row, import.tenant and params.NAME.
func OfRow(p *plan.Plan) *Scope { return &Scope{plan: p, list: -1, parsing: true} }

// WithReply returns the scope with the names reply and reply.PATH, which read [At.Reply].
func (s *Scope) WithReply() *Scope {
	with := *s
	with.reply = true
	return &with
}

// readsOnce reports whether the scope reads a column once for all rows of a group.
func (s *Scope) readsOnce() bool {
	return s.plan.GroupBy >= 0 && !s.parsing && !s.rows && !s.withinRows
}

// noteRead tells the plan that a column is read, so that the rows of a group are made to agree in it.
func (s *Scope) noteRead(column int) {
	if s.readsOnce() {
		s.plan.Columns[column].ReadOnce = true
	}
}

// List returns the index of the list column that the action goes through, or -1.
func (s *Scope) List() int { return s.list }

// Repeats reports whether the action has an `each`.
func (s *Scope) Repeats() bool { return s.rows || s.list >= 0 }

// Lacks reports whether the action goes through a list that has neither a
// column in the file nor a default.
func (s *Scope) Lacks(imp *plan.Import) bool {
	return s.list >= 0 && !imp.Has(s.list) && s.plan.Columns[s.list].Default == ""
}

// At is a place at which names have values: a record, or one of its rows or
// list elements.
type At struct {
	Import *plan.Import
	Call   *plan.Call
	Row    *record.Row
	Item   string // the list element
	Index  int    // of the element or row, from 1; 0 without `each`
	// Reply gives a field of a web API's reply; "" is all of it.
	Reply func(path string) Value

	unreadable []bool // by column, while the row is being read
}

// rowFor returns the row that has a column's value. For one that is read once
// for a group, that is the first row that fills it.
func (at *At) rowFor(column int, once bool) *record.Row {
	if !once || at.Call == nil {
		return at.Row
	}
	for i := range at.Call.Record.Rows {
		if row := &at.Call.Record.Rows[i]; at.Import.Given(row, column) != "" {
			return row
		}
	}
	return at.Row
}

// Parsed returns the place of a row that is being read.
func Parsed(r plan.ParsedRow) At { return At{Import: r.Import, Row: r.Row, unreadable: r.Unreadable} }

// Record returns the place of the record as a whole. A column has the value of the first row that fills it.
func Record(c *plan.Call) At { return At{Import: c.Item.Import, Call: c, Row: &c.Record.Rows[0]} }

// Each yields the places at which the action runs for a record: the record
// itself, its rows, or the elements of its first row's list.
func (s *Scope) Each(c *plan.Call) iter.Seq[At] { return s.Within(Record(c)) }

// Within is [Scope.Each] inside another repetition: a list is that of outer's row.
func (s *Scope) Within(outer At) iter.Seq[At] {
	return func(yield func(At) bool) {
		at := At{Import: outer.Import, Call: outer.Call, Row: outer.Row}
		switch {
		case s.rows:
			for i := range at.Call.Record.Rows {
				at.Row = &at.Call.Record.Rows[i]
				at.Index++
				if !yield(at) {
					return
				}
			}
		case s.list >= 0:
			for rest := at.Import.Value(at.rowFor(s.list, s.readsOnce()), s.list); rest != ""; {
				at.Item, rest, _ = strings.Cut(rest, record.ElementSeparator)
				at.Index++
				if !yield(at) {
					return
				}
			}
		default:
			yield(at)
		}
	}
}

// Error is a mistake in a name or a condition. Its fields let a YAML loader
// point at the very word.
type Error struct {
	Message string
	Name    string // the name at fault, if a name is
	Source  string // the condition at fault, if one is
	Offset  int    // into Source, in runes
}

func (e *Error) Error() string { return e.Message }

func wrong(setting string, err error) error {
	return &plan.DeclarationError{Setting: setting, Err: err}
}
