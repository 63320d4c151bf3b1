package sqlrun

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/wording"
)

// The codes of a record's failure in a SQL step. Most have the value "table", and those
// that blame a cell also "column" and "value".
const (
	codeAlreadyStored   wording.Code = "already_stored"
	codeNotStored       wording.Code = "not_stored"
	codeSeveralStored   wording.Code = "several_stored"
	codeNoSuchParent    wording.Code = "foreign_key_not_found" // with "other_table"
	codeStillReferenced wording.Code = "still_referenced"      // with "other_table"
	codeWouldCascade    wording.Code = "would_cascade"         // with "other_table"
	codeValueNeeded     wording.Code = "value_needed"
	codeCheckFailed     wording.Code = "check_failed" // with "condition"
	codeUnfit           wording.Code = "unfit_for_database"
	codeRaised          wording.Code = "refused_by_database"
	codeSuppressed      wording.Code = "write_suppressed"
	codeNotKept         wording.Code = "key_not_kept"
	codeBlankKey        wording.Code = "blank_table_key"
	codeRepeatedKey     wording.Code = "same_key_to_database" // with "row"
	codeBlankColumn     wording.Code = "column_left_blank"
	codeChildrenAlike   wording.Code = "children_alike"
	codeLookupNoMatch   wording.Code = "lookup_no_match"  // maybe with "suggestion"
	codeLookupAmbiguous wording.Code = "lookup_ambiguous" // maybe with "matches"
	codeLookupTwin      wording.Code = "lookup_twin"      // with "suggestion"
	codeLookupBlank     wording.Code = "lookup_gives_blank"
	codeChangedSince    wording.Code = "changed_since"
	codeNotInLedger     wording.Code = "not_in_ledger"
	codeTooManyMissing  wording.Code = "too_many_missing" // with "count" and "limit"
	codeMissingUnsure   wording.Code = "missing_unsure"
)

// sources returns what fills a table's column, or nil.
func (o *origin) sources(column string) []*source {
	switch {
	case o == nil || o.member == nil:
	case o.statement != nil:
		for i, p := range o.statement.Params {
			stored := o.statement.columns[i]
			if strings.EqualFold(p.Column, column) || stored != nil && strings.EqualFold(stored.Name, column) {
				return o.statement.sources[i : i+1]
			}
		}
	case o.write != nil:
		for _, m := range o.write.mappings {
			if strings.EqualFold(m.column, column) {
				return m.blamed()
			}
		}
	}
	return nil
}

// pinpoint has the database say what its error left out, after a Rewind.
func (c *chunk) pinpoint(ctx context.Context, v *dialect.Violation, from *origin) {
	switch st := from.statement; {
	case from.write != nil && from.write.verb == deleteVerb, st != nil && st.Verb == "DELETE":
		c.tx.Pinpoint(ctx, v, from.table, nil, nil)
	case from.write != nil && from.values != nil:
		c.tx.Pinpoint(ctx, v, from.table, from.write.Columns, from.values)
	case st != nil:
		var columns []*dialect.Column
		var row []dialect.Value
		for i, value := range st.fit(nil, from.place) {
			if column := st.columns[i]; column != nil && !slices.Contains(columns, column) {
				columns = append(columns, column)
				row = append(row, value)
			}
		}
		if columns != nil {
			c.tx.Pinpoint(ctx, v, from.table, columns, row)
		}
	}
}

// explain words a violation for the sheet's author. table and from may be nil.
func explain(v *dialect.Violation, table *dialect.Table, from *origin) *plan.Rejection {
	if table != nil && v.Table != "" && !strings.EqualFold(table.Name, v.Table) { // a trigger wrote elsewhere
		table, from = nil, nil
	}
	where := cmp.Or(v.Table, "the database")
	if table != nil {
		where = table.Name
	}
	switch v.Rule {
	case dialect.Referenced:
		return referenced(cmp.Or(v.Other, "another table"))
	case dialect.Suppressed:
		return rejection(codeSuppressed, v.Message, "table", where)
	case dialect.NotNull:
		return explainBlank(where, strings.Join(v.Columns, ", "), from)
	case dialect.Unfit:
		return explainUnfit(v, from)
	case dialect.Unique:
		predicate := "is already in " + where
		if from != nil && from.action != nil && from.action.kind == syncAction {
			predicate = "is listed twice, or " + predicate
		}
		return explainColumns(codeAlreadyStored.With("table", where), v, v.Columns, from, predicate)
	case dialect.ForeignKey:
		predicate := "is not in " + cmp.Or(v.Other, "the table that it refers to")
		return explainColumns(codeNoSuchParent.With("table", where, "other_table", v.Other), v, v.Columns, from, predicate)
	case dialect.Check:
		rule := table.Check(v.Constraint)
		facts := codeCheckFailed.With("table", where, "condition", rule.Condition)
		return explainColumns(facts, v, rule.Columns, from, fmt.Sprintf("breaks a rule of %s: %s", where, rule.Condition))
	default:
		return rejection(codeRaised, v.Message, "table", where)
	}
}

func explainColumns(
	facts wording.Facts, v *dialect.Violation, columns []string, from *origin, predicate string,
) *plan.Rejection {
	var sources []*source
	for _, column := range columns {
		sources = append(sources, from.sources(column)...)
	}
	if len(sources) > 0 {
		return blame(facts, sources, from.at, predicate)
	}
	subject := cmp.Or(strings.Join(columns, ", "), "a value")
	r := &plan.Rejection{Message: subject + " " + predicate, Cause: subject + " " + predicate, Facts: facts}
	if v.Values != "" {
		r.Message = subject + " " + wording.Quote(v.Values) + " " + predicate
	}
	return r
}

func explainBlank(table, column string, from *origin) *plan.Rejection {
	sources := from.sources(column)
	if sources == nil {
		message := fmt.Sprintf("%s needs a value for %s", table, cmp.Or(column, "a column"))
		return rejection(codeValueNeeded, message, "table", table)
	}
	s := sources[0]
	if s.absent(from.at.Import) {
		message := fmt.Sprintf("the file has no column %s, which a new row of %s needs", s.title, table)
		return rejection(codeValueNeeded, message, "table", table, "column", s.title)
	}
	message := fmt.Sprintf("%s is blank, but %s needs a value", s.title, table)
	r := rejection(codeValueNeeded, message, "table", table, "column", s.title)
	r.Column = s.cell
	return r
}

func explainUnfit(v *dialect.Violation, from *origin) *plan.Rejection {
	var sources []*source
	switch {
	case from == nil:
	case len(v.Columns) > 0:
		sources = from.sources(v.Columns[0])
	case from.statement != nil && 0 <= v.Param && v.Param < len(from.statement.sources):
		sources = from.statement.sources[v.Param : v.Param+1]
	}
	switch {
	case sources == nil:
		const cause = "the database cannot take a value"
		return &plan.Rejection{Message: cause + ": " + v.Message, Cause: cause, Facts: codeUnfit.With()}
	case v.Misfit != nil:
		return blameMisfit(sources, from.at, v.Misfit)
	}
	r := blame(codeUnfit.With(), sources, from.at, "does not suit the database")
	r.Message += ": " + v.Message
	return r
}

func notInLedger() *plan.Rejection {
	return rejection(codeNotInLedger,
		"the database's ledger has no entry for this row; it was pruned, or this is another database")
}

func referenced(by string) *plan.Rejection {
	return rejection(codeStillReferenced,
		"a row cannot be removed or given another key, because "+by+" still refers to it", "other_table", by)
}

func suppressed(table *dialect.Table, participle string) *plan.Rejection {
	message := "a policy, a rule or a trigger of " + table.Name + " kept the row from being " + participle
	return rejection(codeSuppressed, message, "table", table.Name)
}

func blankKey(m *mapping, at scope.At, table *dialect.Table) *plan.Rejection {
	sources := m.blamed()
	s := sources[max(slices.IndexFunc(sources, func(s *source) bool { return dialect.IsNull(s.value(at)) }), 0)]
	r := rejection(codeBlankKey, s.title+" is blank, but it is needed to find the row in "+table.Name,
		"table", table.Name, "column", s.title)
	r.Column = s.cell
	return r
}

// keySources returns the cells that make the target's key, or else all that does.
func (tg *target) keySources() (sources []*source) {
	for _, m := range tg.by {
		sources = append(sources, m.cells...)
	}
	if sources == nil {
		return tg.by[0].sources
	}
	return sources
}

func repeatedKey(tg *target, at scope.At, firstRow int) *plan.Rejection {
	facts := codeRepeatedKey.With("table", tg.table.Name, "row", strconv.Itoa(firstRow))
	r := blame(facts, tg.keySources(), at, "is, to "+tg.table.Name+", the same key as in an earlier row")
	r.Message = strings.TrimSuffix(r.Message, "an earlier row") + "row " + strconv.Itoa(firstRow)
	return r
}

func notStored(tg *target, at scope.At) *plan.Rejection {
	predicate := "is not in " + tg.table.Name + ", and this importer creates no rows there"
	return blame(codeNotStored.With("table", tg.table.Name), tg.keySources(), at, predicate)
}

func severalStored(tg *target, at scope.At) *plan.Rejection {
	predicate := "matches several rows of " + tg.table.Name + ", so none is changed"
	return blame(codeSeveralStored.With("table", tg.table.Name), tg.keySources(), at, predicate)
}
