package sqlrun

import (
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/sqlrun/sqltext"
)

// relate works out what follows from the actions together.
func (p *program) relate() {
	p.undoable = true
	var lead *action
	for i, a := range p.actions {
		if a.kind == upsertAction && a.each == "" && (lead == nil || a.distinct && !lead.distinct) {
			lead = a
		}
		for _, st := range a.run {
			p.undoable = p.undoable && (st.onlyReads() || a.undo != nil)
			a.needs = append(a.needs, refillNeeds(st, p.actions[i+1:])...)
		}
		for _, earlier := range p.actions[:i] {
			p.entangled = p.entangled || a.mayMeet(earlier) || earlier.mayMeet(a)
		}
	}
	if lead != nil {
		lead.leads = true
	}
}

// mayMeet reports whether the action may read or write rows that the other wrote for another record.
func (a *action) mayMeet(other *action) bool {
	var written []string
	if other.tableName != "" {
		written = append(written, other.tableName)
	}
	for _, st := range other.run {
		switch {
		case st.onlyReads():
		case st.Table == "" || st.ReadOnly || !st.HasWord(1, st.Verb): // it may write anywhere
			return true
		default:
			written = append(written, st.Table)
		}
	}
	return slices.ContainsFunc(written, func(table string) bool {
		if a.kind != sqlAction {
			return sameTable(a.tableName, table) && (!a.distinct || !other.distinct)
		}
		return slices.ContainsFunc(a.run, func(st *statement) bool { return st.Mentions(table) })
	})
}

// sameTable compares the names of tables, whether or not they have a schema.
func sameTable(a, b string) bool { return strings.EqualFold(bareName(a), bareName(b)) }

func bareName(table string) string {
	parts := sqltext.SplitName(table)
	return parts[len(parts)-1]
}

// refillNeeds returns, for a DELETE, the columns without which later actions would
// not put back what it removes.
func refillNeeds(st *statement, later []*action) (needs []int) {
	refills := func(other *statement) bool { return other.Verb == "INSERT" && sameTable(other.Table, st.Table) }
	for _, a := range later {
		if st.Verb != "DELETE" || !slices.ContainsFunc(a.run, refills) {
			continue
		}
		if list := a.scope.List(); list >= 0 { // a default must not replace the stored rows
			a.needs = append(a.needs, list)
		}
		needs = append(needs, a.needs...)
	}
	return needs
}

// describe tells the engine what kind of step the program is.
func (p *program) describe(s *plan.Step) {
	s.DryRun = true
	if !s.Once {
		s.Idle = p.idle
	}
	goesRowByRow := func(a *action) bool { return a.kind == sqlAction && !a.onlyInserts() }
	s.Quick = !p.entangled && !slices.ContainsFunc(p.actions, goesRowByRow)
	for _, a := range p.actions {
		if a.kind == sqlAction {
			continue
		}
		s.Overwrites = true
		if a.kind == missingAction {
			s.RetiresWithin = a.scopingParams()
		}
		if s.Key == nil && a.kind == upsertAction && a.each == "" {
			s.Key = a.keyColumns()
		}
		s.Adds = s.Adds || slices.ContainsFunc(a.columns, func(m *mapping) bool { return m.add })
		// Where records can write or name the same rows, they must run in the file's order.
		if s.Concurrency == 0 && !s.Once && (!a.distinct || !s.Ordered && a.seemsToNameOwnTable()) {
			s.Concurrency = 1
		}
	}
}

// onlyInserts reports whether the action is one INSERT of nothing but parameters and literals.
func (a *action) onlyInserts() bool { return len(a.run) == 1 && a.run[0].OnlyValues }

// keyColumns returns the importer's columns whose values pick the action's row.
func (a *action) keyColumns() (columns []int) {
	for _, m := range a.by {
		for _, s := range m.sources {
			if s.ref.Kind == scope.Column {
				columns = append(columns, s.ref.Column)
			}
		}
	}
	return columns
}

// scopingParams names the parameters by which a missing picks stored rows.
func (a *action) scopingParams() (names []string) {
	sources := slices.Clone(a.missing.params)
	for _, m := range a.by {
		sources = append(sources, m.sources...)
	}
	for _, s := range sources {
		if name, isParam := strings.CutPrefix(s.ref.Name, "params."); isParam {
			names = append(names, name)
		}
	}
	return names
}

// idle is [plan.Step.Idle].
func (p *program) idle(imp *plan.Import) (absent string) {
	for _, a := range p.actions {
		switch column := a.lackedColumn(imp); {
		case column < 0 && a.subject != "":
			return ""
		case column >= 0 && absent == "":
			absent = imp.Plan.Columns[column].Title
		}
	}
	return absent
}

// lackedColumn returns a column without which the action cannot run on this file, or -1.
func (a *action) lackedColumn(imp *plan.Import) int {
	if column := firstLacking(imp, a.needs); column >= 0 {
		return column
	}
	for _, st := range a.run {
		if kept, column := st.forFile(imp, nil); kept == nil {
			return column
		}
	}
	if a.kind != syncAction {
		return -1
	}
	// Children that the file does not describe at all must not replace those stored.
	column := -1
	for _, m := range a.columns {
		if absent := firstLacking(imp, m.needs); absent >= 0 {
			column = absent
		} else if m.cells != nil || slices.ContainsFunc(m.sources, (*source).isOutput) {
			return -1
		}
	}
	return column
}
