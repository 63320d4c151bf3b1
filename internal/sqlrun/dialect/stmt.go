package dialect

import (
	"sync"

	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/sqlrun/sqltext"
)

// Stmt is a statement with :names, which each dialect spells in its own way. It is
// safe for concurrent use.
type Stmt struct {
	sqltext.Statement
	// Types has the type of each of Params, so that a decimal compares as a number.
	// It may be nil, and a type may be "".
	Types []record.Type
	// Internal means that rowstep wrote it, so that it is quick and has no side effects to guard against.
	Internal bool
	// Stored has the columns that a statement from [Tx.Select] reads.
	Stored []*Column

	forms sync.Map
}

// NewStmt readies one of the user's statements. It takes a value for each of its Params.
func NewStmt(parsed sqltext.Statement, types []record.Type) *Stmt {
	return &Stmt{Statement: parsed, Types: types}
}

// MustStmt readies one of rowstep's own statements.
func MustStmt(sql string) *Stmt { return &Stmt{Statement: sqltext.MustParse(sql), Internal: true} }

// ParamType returns the type as which a parameter must compare and calculate. It is
// "" if the statement itself says what the value is, by a cast or by storing it.
func (st *Stmt) ParamType(i int) record.Type {
	p := st.Params[i]
	if stored := p.Column != "" || p.Position > 0; st.Types == nil || stored && !p.Coalesced || p.Cast {
		return ""
	}
	return st.Types[i]
}

// Form returns what a dialect makes of the statement, which it builds only once.
func (st *Stmt) Form(traits *Traits, build func() string) string {
	form, ok := st.forms.Load(traits)
	if !ok {
		form, _ = st.forms.LoadOrStore(traits, build())
	}
	return form.(string)
}

// A Sink receives a statement's result. Either function may be nil. An error from one
// fails the statement, with the class Refused. Neither may use the transaction.
type Sink struct {
	// Row receives each row, and may keep it.
	Row func(names []string, row []Value) error
	// Done follows the rows. count is how many rows a SELECT returned, an UPDATE
	// matched, or another statement wrote.
	Done func(names []string, count int) error
}

// Wanted reports whether the sink receives anything.
func (s Sink) Wanted() bool { return s.Row != nil || s.Done != nil }

// Collect returns a sink that appends to rows.
func Collect(rows *[][]Value) Sink {
	return Sink{Row: func(_ []string, row []Value) error {
		*rows = append(*rows, row)
		return nil
	}}
}
