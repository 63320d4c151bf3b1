package importer

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/record"
)

var columnNamePattern = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)

// compileColumn checks the settings of a column that do not depend on other columns.
func compileColumn(c Column) (plan.Column, *plan.DeclarationError) {
	out := plan.Column{
		Name: c.Name, Title: cmp.Or(c.Title, c.Name), Aliases: slices.Clone(c.Aliases),
		Required: c.Required, FillDown: c.FillDown, Convert: c.Convert,
		PatternText: c.Pattern, Hint: c.Hint, Example: c.Example,
	}
	if !columnNamePattern.MatchString(c.Name) {
		return out, wrong("name", `must be letters, digits and "_", not starting with a digit; put the header in the title`)
	}
	for _, compile := range []func(*plan.Column, Column) *plan.DeclarationError{
		compileType, compileWide, compileCleaning, compileRules, compileBounds, compileDefault,
	} {
		if err := compile(&out, c); err != nil {
			return out, err
		}
	}
	return out, nil
}

func compileType(out *plan.Column, c Column) *plan.DeclarationError {
	out.Type = record.Type(cmp.Or(c.Type, Text))
	switch {
	case c.Type == URL:
		out.Type = record.Text
		out.Link = true
	case !slices.Contains(record.Types, out.Type):
		return wrong("type", "%q is not text, integer, decimal, boolean, date, datetime, url or list", c.Type)
	case c.Type == List:
		out.Separator = cmp.Or(c.Separator, ",")
		return nil
	}
	switch {
	case c.Separator != "":
		return wrong("separator", "is for lists only")
	case c.Element != "":
		return wrong("element", "is for lists only")
	case c.Headers != "":
		return wrong("headers", "is for lists only")
	}
	return nil
}

func compileWide(out *plan.Column, c Column) *plan.DeclarationError {
	of := record.Type(cmp.Or(c.Of, Text))
	switch {
	case c.Headers == "" && c.Of != "":
		return wrong("of", "is for a list with headers")
	case c.Headers == "":
		return nil
	case !slices.Contains(record.Types, of) || of == record.List:
		return wrong("of", "%q is not text, integer, decimal, boolean, date or datetime", c.Of)
	case c.Separator+c.Element+c.Default+c.Value+c.Pattern != "" || c.FillDown || c.Allowed != nil || c.Convert != nil:
		return wrong("headers", "cannot be combined with separator, element, default, value, pattern, allowed or fill_down")
	}
	var err error
	out.Wide, err = plan.NewWide(c.Headers, of)
	if err != nil {
		return wrong("headers", "%w", err)
	}
	if c.Of != "" && !slices.Contains(out.Wide.Cells, plan.ValueField) {
		return wrong("of", "is the type of the field value, which these headers do not have")
	}
	return nil
}

func compileCleaning(out *plan.Column, c Column) *plan.DeclarationError {
	if len(c.Blank) > 0 {
		out.Blank = map[string]bool{}
	}
	for _, text := range c.Blank {
		out.Blank[plan.FoldText(text)] = true
	}
	if len(c.Map) > 0 {
		out.Map = map[string]string{}
	}
	for _, from := range slices.Sorted(maps.Keys(c.Map)) {
		folded, to := plan.FoldText(from), strings.TrimSpace(c.Map[from])
		if other, twice := out.Map[folded]; twice && other != to {
			return wrong("map", "%q stands for both %q and %q; letter case does not count", from, other, to)
		}
		if folded == "" {
			return wrong("map", "cannot map a blank cell; give the column a default")
		}
		if _, err := out.CellType().Literal(to); err != nil {
			return wrong("map", "%w", err)
		}
		out.Map[folded] = to
	}
	switch typ := out.CellType(); {
	case c.Case == "":
	case c.Case != Upper && c.Case != Lower:
		return wrong("case", "%q is not upper or lower", c.Case)
	case typ != record.Text && typ != record.List:
		return wrong("case", "is for texts and lists only")
	case c.Case == Upper:
		out.Recase = strings.ToUpper
	default:
		out.Recase = strings.ToLower
	}
	return nil
}

func compileRules(out *plan.Column, c Column) *plan.DeclarationError {
	var err error
	if c.Pattern != "" {
		_, err = regexp.Compile(c.Pattern)
		if err != nil {
			return wrong("pattern", "%w", err)
		}
		out.Pattern, err = regexp.Compile(`^(?:` + c.Pattern + `)$`)
		if err != nil {
			return wrong("pattern", "%w", err)
		}
	}
	if c.Element != "" {
		out.Element, err = regexp.Compile(c.Element)
		if err != nil {
			return wrong("element", "%w", err)
		}
		if len(out.Fields()) == 0 {
			return wrong("element", "needs a named group, such as (?P<sku>[^,]+)")
		}
	}
	for _, text := range c.Allowed {
		value, err := out.Type.Literal(text)
		if err != nil {
			return wrong("allowed", "%w", err)
		}
		out.Allowed = append(out.Allowed, value)
	}
	return nil
}

func compileBounds(out *plan.Column, c Column) *plan.DeclarationError {
	bound := out.Type
	if bound == record.Text || bound == record.List {
		bound = record.Integer
	}
	if bound == record.Boolean && strings.TrimSpace(c.Min+c.Max) != "" {
		return wrong("", "a boolean has no min or max")
	}
	var err error
	out.Min, err = bound.Literal(c.Min)
	if err != nil {
		return wrong("min", "%w", err)
	}
	out.Max, err = bound.Literal(c.Max)
	if err != nil {
		return wrong("max", "%w", err)
	}
	if out.Min != "" && out.Max != "" && bound.Compare(out.Min, out.Max) > 0 {
		return wrong("min", "%s is more than max, %s", out.Min, out.Max)
	}
	return nil
}

func compileDefault(out *plan.Column, c Column) *plan.DeclarationError {
	value, err := out.Literal(c.Default)
	if err != nil {
		return wrong("default", "%w", err)
	}
	if value == "" {
		return nil
	}
	var violation *plan.Violation
	out.Default, violation = out.Check(value)
	if violation != nil {
		return wrong("default", "%w", violation)
	}
	return nil
}

// compileFormula compiles the value of the plan's column i. Values are worked
// out in the order of the columns, so one cannot use a later one.
func compileFormula(p *plan.Plan, i int, declared []Column) *plan.DeclarationError {
	c := declared[i]
	if strings.TrimSpace(c.Value) == "" {
		return nil
	}
	formula, err := scope.Formula(p, i, c.Value)
	if err != nil {
		return wrong("value", "%w", err)
	}
	for _, input := range formula.Inputs {
		if input > i && declared[input].Value != "" {
			return wrong("value", "uses %q, which has a value too; declare that column first", declared[input].Name)
		}
	}
	readsCell := c.FillDown || c.Blank != nil || c.Map != nil || c.Case != "" || c.Aliases != nil || c.Convert != nil
	switch {
	case !formula.OwnCell && readsCell:
		return wrong("value", "does not name its own column, so there is no cell for aliases, fill_down, blank, map or case")
	case i == p.GroupBy && slices.ContainsFunc(formula.Inputs, func(input int) bool { return declared[input].FillDown }):
		return wrong("value", "cannot work out the group from a column with fill_down, which stays within a group")
	}
	p.Columns[i].Formula = formula
	return nil
}
