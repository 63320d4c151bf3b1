package sqlrun

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/ledger"
)

// boundStatement is a statement fitted to the file and to the table that it writes.
type boundStatement struct {
	*statement
	table   *dialect.Table    // nil if it is not known
	columns []*dialect.Column // by parameter, where it is stored as it is
}

// sqlRun is an action's statements at one place.
type sqlRun struct {
	place
	action  *action
	idle    []int // the statements that wrote nothing
	outputs []outcome.Output
}

// tableOf returns the table that a statement writes, or nil.
func (c *chunk) tableOf(ctx context.Context, st *statement) (*dialect.Table, error) {
	if st.ReadOnly || st.Table == "" {
		return nil, nil
	}
	return c.tx.Table(ctx, st.Table)
}

func (c *chunk) bindStatement(ctx context.Context, declared *statement) (*boundStatement, error) {
	if bound := c.statements[declared]; bound != nil {
		return bound, nil
	}
	table, err := c.tableOf(ctx, declared)
	if err != nil {
		return nil, err
	}
	var names []string
	if table != nil {
		names = dialect.Names(table.Columns)
	}
	st, _ := declared.forFile(c.Import, names)
	bound := &boundStatement{statement: cmp.Or(st, declared), table: table}
	bound.columns = bound.storedColumns(bound.table)
	isSerial := func(column *dialect.Column) bool { return column != nil && column.Serial }
	if !c.Undo && bound.Verb == "INSERT" && slices.ContainsFunc(bound.columns, isSerial) {
		c.tx.AdvanceSequences(bound.table)
	}
	c.statements[declared] = bound
	return bound, nil
}

// fit appends the statement's values at a place, and rejects the member if a column would not hold one.
func (st *boundStatement) fit(args []dialect.Value, p place) []dialect.Value {
	for i, s := range st.sources {
		var v dialect.Value
		s.read(&v, &p.at)
		if column := st.columns[i]; column != nil && !column.TakesAsItIs(&v) {
			var misfit *dialect.Misfit
			if v, misfit = column.Fit(v); misfit != nil {
				p.member.reject(blameMisfit([]*source{s}, p.at, misfit))
			}
		}
		args = append(args, v)
	}
	return args
}

// runSQL runs an action's statements at each of its places.
func (c *chunk) runSQL(ctx context.Context, a *action, members []member) error {
	if a.onlyInserts() && len(members) > 1 && !c.rowByRow {
		st, err := c.bindStatement(ctx, a.run[0])
		if err != nil {
			return err
		}
		if insert := st.asSet(); insert != nil {
			return c.insertAsSet(ctx, a, insert, members)
		}
	}
	for i := range members {
		err := a.places(&members[i], func(p place) error {
			run := &sqlRun{place: p, action: a}
			p.member.ran = true
			p.member.sqlRuns = append(p.member.sqlRuns, run)
			for n, st := range a.run {
				if err := c.sendStatement(ctx, st, run, n); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil || c.tx.Failed() {
			return err
		}
	}
	return nil
}

// sendStatement sends one statement of a run, which has the number among its action's.
func (c *chunk) sendStatement(ctx context.Context, declared *statement, run *sqlRun, number int) error {
	if declared.waits {
		if err := c.await(ctx); err != nil {
			return err
		}
	}
	st, err := c.bindStatement(ctx, declared)
	if err != nil || !run.member.live() {
		return err
	}
	c.args = st.fit(c.args[:0], run.place)
	if !run.member.live() {
		return nil
	}
	if !st.onlyReads() {
		run.member.writes++
	}
	owner := c.owner(sentWork{action: run.action, place: run.place, statement: st})
	c.tx.Send(ctx, st.Stmt, c.args, owner, run.sink(st.statement, number))
	return nil
}

func (r *sqlRun) sink(st *statement, number int) (sink dialect.Sink) {
	if !st.Returns && !st.mayWriteNothing() {
		return sink
	}
	rows := 0
	if st.Returns {
		sink.Row = func(names []string, row []dialect.Value) error {
			rows++
			if rows == 1 {
				r.take(st, names, row)
			}
			return nil
		}
	}
	sink.Done = func(_ []string, count int) error {
		if count == 0 && rows == 0 && st.mayWriteNothing() {
			r.idle = append(r.idle, number)
		}
		if st.Verb == "SELECT" && (rows == 0 || rows > 1 && st.LooksUp) {
			r.member.fail(st.notOneRow(r.at, rows), contingent)
		}
		for _, name := range st.Outputs { // an earlier element's are not this one's
			isSet := func(o outcome.Output) bool { return o.Name == name }
			if r.action.each != "" && name != "" && !slices.ContainsFunc(r.outputs, isSet) {
				r.set(outcome.Output{Name: name, Type: record.Text})
			}
		}
		return nil
	}
	return sink
}

func (r *sqlRun) take(st *statement, names []string, row []dialect.Value) {
	if st.Outputs != nil { // as written, whatever the database makes of the letter case
		names = st.Outputs
	}
	for i, v := range row {
		if i < len(names) && names[i] != "" {
			r.set(output(names[i], v))
		}
	}
	if draft := &r.member.call.Draft; st.Verb != "SELECT" && r.action.each == "" && draft.RecordID == "" {
		draft.RecordID = row[0].String()
	}
}

func (r *sqlRun) set(o outcome.Output) {
	r.action.setOutput(r.place, o)
	r.outputs = append(r.outputs, o)
}

func output(name string, v dialect.Value) outcome.Output {
	if v.Kind != dialect.Text {
		if text, err := v.As(v.Type(), ""); err == nil {
			return outcome.Output{Name: name, Type: v.Type(), Value: text}
		}
	}
	return outcome.Output{Name: name, Type: record.Text, Value: v.String()}
}

// concludeSQL notes what a run wrote, once all its statements have answered.
func (c *chunk) concludeSQL(m *member, run *sqlRun) {
	a := run.action
	wrote, mayWrite := false, false
	for n, st := range a.run {
		isIdle := slices.Contains(run.idle, n)
		if isIdle && st.Verb == "UPDATE" {
			m.note("an UPDATE of " + st.Table + " matched no row")
		}
		mayWrite = mayWrite || !st.onlyReads()
		wrote = wrote || !st.onlyReads() && !isIdle
	}
	m.sqlWrote = m.sqlWrote || wrote
	if a.undo == nil || mayWrite && !wrote {
		return
	}
	change := ledger.Change{Action: a.number, Element: run.at.Index, Idle: run.idle, Outputs: run.outputs}
	if a.each != "" {
		change.Outputs = m.elements[element{a.each, run.at.Index}]
	}
	c.keep(m, change)
}

// notOneRow rejects a record for which a SELECT found no row, or several.
func (st *statement) notOneRow(at scope.At, rows int) *plan.Rejection {
	table := cmp.Or(st.Table, "the database")
	sources := slices.DeleteFunc(slices.Clone(st.sources), func(s *source) bool { return s.ref.Column < 0 })
	if len(sources) == 0 {
		sources = st.sources
	}
	code, predicate := codeLookupNoMatch, "matches nothing in "+table
	if rows > 1 {
		code, predicate = codeLookupAmbiguous, "matches more than one row of "+table
	}
	if len(sources) == 0 {
		return rejection(code, fmt.Sprintf("the look-up of %s %s", strings.Join(st.Outputs, ", "), predicate), "table", table)
	}
	return blame(code.With("table", table), sources, at, predicate)
}
