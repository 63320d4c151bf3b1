package scope

import (
	"fmt"
	"slices"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
)

// Formula compiles the `value` of a column, an index into the plan's. Its error is an [*Error].
func Formula(p *plan.Plan, column int, source string) (*plan.Formula, error) {
	node, err := parse(source)
	if err != nil {
		return nil, err
	}
	c := &compiler{scope: OfRow(p), source: source}
	root, err := c.compile(node)
	if err != nil {
		return nil, err
	}
	target := &p.Columns[column]
	if !converts(root.typ, target.Type) {
		return nil, c.errorAt(node, "%s is %s, but the column holds %s", node, describe(root.typ), describe(target.Type))
	}
	return &plan.Formula{
		Source: source, Inputs: c.columns, OwnCell: slices.Contains(c.columns, column), Optional: c.optional,
		Value: func(row plan.ParsedRow) (string, error) {
			v, err := root.eval(Parsed(row))
			if err != nil {
				return "", err
			}
			return store(v, &p.Columns[column])
		},
	}, nil
}

// converts reports whether values of one type can be stored in a column of another.
func converts(from, to record.Type) bool {
	return from == "" || from == record.Text || family(from) == family(to) || to == record.Text && from != record.List
}

// store returns a formula's result in the canonical form of its column.
func store(v Value, c *plan.Column) (string, error) {
	switch {
	case v.Text == "" || v.Type == record.List:
		return v.Text, nil
	case v.Type == record.Datetime && c.Type == record.Date:
		return v.Text[:len(record.Date.TimeLayout())], nil
	case v.Type == record.Date && c.Type == record.Datetime:
		return v.Text + "T00:00:00Z", nil
	}
	value, err := c.Literal(v.Text)
	if err != nil && c.Type == record.Integer && family(v.Type) == record.Decimal {
		return "", fmt.Errorf("%s is not a whole number of 64 bits", v.Text)
	}
	return value, err
}

// Exclusion compiles a condition of `exclude`. Its error is an [*Error].
func Exclusion(p *plan.Plan, source string) (plan.Exclusion, error) {
	condition, err := OfRow(p).condition(source)
	if err != nil {
		return plan.Exclusion{}, err
	}
	holds := func(row plan.ParsedRow) (bool, error) { return condition.Holds(Parsed(row)) }
	return plan.Exclusion{Condition: source, Inputs: condition.columns, Holds: holds}, nil
}
