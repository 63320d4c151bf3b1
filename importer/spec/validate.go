package spec

import (
	"errors"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/wording/suggest"
)

// A rule rejects the rows for which its condition holds, while the sheet is read.
type rule struct {
	node      *node
	when      string
	condition *scope.Condition
	rejection plan.Rejection
}

func (r *rule) fields() fields {
	return fields{
		"when":   fixed(text(&r.when)),
		"reject": text(&r.rejection.Message),
		"column": text(&r.rejection.Column),
	}
}

func (f *file) readRule(n *node) error {
	r := &rule{node: n}
	if err := r.fields().read(n); err != nil {
		return err
	}
	r.rejection.Cause = r.rejection.Message
	f.rules = append(f.rules, r)
	return n.require("a rule", "when", "reject")
}

// finishReading completes the plan with what only a YAML importer says about reading.
func (f *file) finishReading(root *node, p *plan.Plan) (err error) {
	p.AnyParams = false // there is no Go code
	p.Validate, err = compileRules(p, f.rules)
	if err != nil {
		return err
	}
	return checkSources(root, p)
}

// compileRules returns the plan's Validate hook, or nil if there are no rules.
func compileRules(p *plan.Plan, rules []*rule) (hook func(*plan.Call, int) error, err error) {
	if len(rules) == 0 {
		return nil, nil //nolint:nilnil // no hook
	}
	names := scope.OfRow(p)
	for _, r := range rules {
		r.condition, err = names.When(r.when)
		if err != nil {
			return nil, &placedError{r.node.child("when").pinpoint(err), err}
		}
		if name := r.rejection.Column; name != "" && p.Column(name) < 0 {
			hint := suggest.Hint(name, p.ColumnNames())
			return nil, r.node.child("column").errorf("there is no column %q%s", name, hint)
		}
	}
	return func(c *plan.Call, row int) error {
		at := scope.At{Import: c.Item.Import, Row: &c.Record.Rows[row]}
		var faults []error
		for _, r := range rules {
			if holds, err := r.condition.Holds(at); holds {
				faults = append(faults, &r.rejection)
			} else if err != nil {
				faults = append(faults, err)
			}
		}
		return errors.Join(faults...)
	}, nil
}
