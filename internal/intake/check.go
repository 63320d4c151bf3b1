package intake

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	"github.com/rowstep/rowstep/internal/intake/spelling"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording"
)

// A checker finishes a parsed row: it works out the formulas, applies the
// importer's exclude, and holds the values against their columns' rules.
type checker struct {
	parser *parser
	imp    *plan.Import // bound to the table's parsedLayout

	formulas  []*field
	checked   []*field // the columns that have rules, or are required
	consulted []int    // the columns that are read only for conditions and formulas

	unreadable []bool // by column, for the current row
}

func newChecker(imp *plan.Import, p *parser) (*checker, error) {
	t := p.table
	c := &checker{
		parser: p, unreadable: make([]bool, len(p.byColumn)),
		imp: &plan.Import{Plan: imp.Plan, File: imp.File, Tenant: imp.Tenant, Params: imp.Params},
	}
	for column, f := range p.byColumn {
		parsed, stored := &t.parsedLayout.Columns[column], &t.layout.Columns[column]
		if f.Formula != nil && parsed.Present {
			c.formulas = append(c.formulas, f)
		}
		switch {
		case parsed.Present && !stored.Present:
			c.consulted = append(c.consulted, column)
		case stored.Present && !stored.Set && (f.HasRules() || f.Required && f.Default == ""):
			c.checked = append(c.checked, f)
		}
	}
	return c, c.imp.Bind(t.parsedLayout)
}

// check finishes a row. An error refuses the file.
func (c *checker) check(row *record.Row) error {
	if len(c.formulas) > 0 || len(row.Problems) > 0 || len(c.imp.Plan.Exclude) > 0 {
		c.compute(row)
		c.exclude(row)
	}
	c.dropConsulted(row)
	switch {
	case isExcluded(row):
		row.Problems = row.Problems[:1]
		return nil
	case isUnparsed(row):
		copy(row.Values, c.parser.preset) // results show such a row's cells as they were typed
		row.Problems = row.Problems[:1]
		return nil
	}
	hadProblems := len(row.Problems) > 0
	for _, f := range c.checked {
		if !hadProblems && len(c.formulas) == 0 || !c.unreadable[f.column] {
			checkValue(f, row)
		}
	}
	if !hadProblems {
		return nil
	}
	slices.SortStableFunc(row.Problems, func(a, b record.Problem) int { return cmp.Compare(a.Cell, b.Cell) })
	return refuseUndecided(row)
}

func checkValue(f *field, row *record.Row) {
	value := row.Values[f.column]
	if value == "" {
		if f.Required && f.Default == "" {
			row.Problems = append(row.Problems, f.blankProblem())
		}
		return
	}
	if respelled, violation := f.Check(value); violation != nil {
		row.Problems = append(row.Problems, f.problem(violation.Value, violation.Rule, violation.Facts))
	} else {
		row.Values[f.column] = respelled
	}
}

// refuseUndecided refuses the file for a cell that puts its whole column in doubt.
func refuseUndecided(row *record.Row) error {
	for _, p := range row.Problems {
		if p.Facts.Code == spelling.CodeAmbiguous || p.Facts.Code == spelling.CodeContrary {
			return withValue(p.Facts, "row", strconv.Itoa(row.Number)).Errorf("row %d, %s", row.Number, p.Message)
		}
	}
	return nil
}

func (c *checker) parsed(row *record.Row) plan.ParsedRow {
	return plan.ParsedRow{Import: c.imp, Row: row, Unreadable: c.unreadable}
}

func (c *checker) findUnreadable(row *record.Row) {
	clear(c.unreadable)
	if len(row.Problems) == 0 {
		return
	}
	unparsed := isUnparsed(row)
	for _, f := range c.parser.fields {
		skipped := unparsed && (f.Wide != nil || row.Values[f.column] == "") && spelling.Trim(row.Cells[f.cell]) != ""
		if skipped || problemAt(row, f.cell) >= 0 {
			c.unreadable[f.column] = true
		}
	}
}

// compute works out the row's formulas.
func (c *checker) compute(row *record.Row) {
	c.findUnreadable(row)
	for _, f := range c.formulas {
		value, err := f.Formula.Value(c.parsed(row))
		if f.Type == record.Text && f.Identifies {
			value = unifyLookalikes(value)
		}
		row.Values[f.column] = value
		if err == nil {
			continue
		}
		c.unreadable[f.column] = true
		if !errors.Is(err, plan.ErrUnreadable) { // that cell has a problem of its own
			facts := CodeFormulaFailed.With("reason", err.Error())
			message := "cannot work out " + f.Formula.Source + ": " + err.Error()
			row.Problems = append(row.Problems, f.describe(message, f.Title+" cannot be worked out", facts))
		}
	}
}

// exclude makes the first condition that holds the row's only problem.
func (c *checker) exclude(row *record.Row) {
	if isExcluded(row) {
		return
	}
	for _, e := range c.imp.Plan.Exclude {
		holds, err := e.Holds(c.parsed(row))
		if holds {
			reason := "excluded by the condition " + e.Condition
			row.Problems = append(row.Problems[:0],
				rowProblem(CodeExcludedByCondition.With("condition", e.Condition), reason, reason))
			return
		}
		if err != nil {
			cause := "cannot tell whether " + e.Condition
			row.Problems = append(row.Problems,
				rowProblem(CodeConditionFailed.With("condition", e.Condition), cause, wording.FirstLine(err.Error())))
		}
	}
}

func (c *checker) dropConsulted(row *record.Row) {
	for _, column := range c.consulted {
		row.Values[column] = ""
	}
}
