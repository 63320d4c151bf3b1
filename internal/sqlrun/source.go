package sqlrun

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// source is where a bound value comes from: a name, or a constant.
type source struct {
	ref      scope.Ref
	constant *dialect.Value
	// title is what the sheet's author calls it.
	title     string
	cell      string // the name of the column that it comes from, if any
	separator string
	// needs are the columns without which it has no value: its own, unless that has
	// a default, or those that the action needs whose output it is.
	needs []int
	// fresh means that it may be an output of the step that reads it.
	fresh bool
}

var numberPattern = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)

// constant reads 'text', 12.5, true, false or null.
func constant(text string) (v dialect.Value, ok bool) {
	switch lower := strings.ToLower(text); {
	case len(text) >= 2 && text[0] == '\'' && text[len(text)-1] == '\'':
		return dialect.String(strings.ReplaceAll(text[1:len(text)-1], "''", "'")), true
	case lower == "true", lower == "false":
		return dialect.FromSheet(record.Boolean, lower, ""), true
	case numberPattern.MatchString(text):
		if whole, err := record.Integer.Literal(text); err == nil {
			return dialect.FromSheet(record.Integer, whole, ""), true
		}
		number, err := record.Decimal.Literal(text)
		return dialect.FromSheet(record.Decimal, number, ""), err == nil
	default:
		return v, lower == "null"
	}
}

func constantSource(title string, v dialect.Value) *source {
	return &source{constant: &v, title: title, ref: scope.Ref{Column: -1, Kind: scope.Param}}
}

func (c *compiler) source(name string) (*source, error) {
	ref, err := c.scope.Ref(name)
	if err != nil {
		return nil, err
	}
	s := &source{ref: ref, title: name}
	if ref.Column >= 0 {
		column := &c.plan.Columns[ref.Column]
		s.title, s.cell, s.separator = column.Title, column.Name, column.Separator
		if column.Default == "" {
			s.needs = []int{ref.Column}
		}
	}
	if s.isOutput() {
		return s, c.traceOutput(s)
	}
	return s, nil
}

// traceOutput has an output depend on what the action that sets it depends on.
func (c *compiler) traceOutput(s *source) error {
	name := s.outputName()
	s.fresh = c.hasOutputs
	if c.current == nil || slices.Contains(c.current.outputs, name) {
		return nil
	}
	for _, setter := range slices.Backward(c.earlier) {
		if !slices.Contains(setter.outputs, name) && (s.ref.Kind != scope.RecordID || setter.outputs == nil) {
			continue
		}
		c.current.unrehearsed = cmp.Or(c.current.unrehearsed, setter.unrehearsed)
		if s.ref.Kind == scope.RecordID { // it may come from any of several
			return nil
		}
		s.needs = setter.needs
		if setter.each != "" && setter.each == c.current.each && setter.step != c.step {
			return &scope.Error{Name: s.ref.Name, Message: fmt.Sprintf(
				"%q has a value for each of %s only within step %s; put both actions under one do",
				name, setter.each, setter.step.Name)}
		}
		return nil
	}
	maySet := func(step *plan.Step) bool {
		return !step.DryRun && (step.AnyOutputs || s.ref.Kind == scope.RecordID || slices.Contains(step.Outputs, name))
	}
	if slices.ContainsFunc(c.plan.Steps, maySet) {
		c.current.unrehearsed = name
	}
	return nil
}

func (s *source) isOutput() bool { return s.ref.Kind == scope.Output || s.ref.Kind == scope.RecordID }

func (s *source) outputName() string { return strings.TrimPrefix(s.ref.Name, "output.") }

// isFixed reports whether the value is the same for all records of an import, and can
// be the same in the next import.
func (s *source) isFixed() bool { return s.ref.Kind == scope.Param || s.ref.Kind == scope.Tenant }

func (s *source) value(at scope.At) dialect.Value {
	if s.constant != nil {
		return *s.constant
	}
	v := s.ref.Get(at)
	if v.Type == record.List && s.ref.Kind == scope.Column && at.Import.Plan.Columns[s.ref.Column].Wide != nil {
		return dialect.FromSheet(record.Text, at.Import.Plan.Columns[s.ref.Column].Spell(v.Text), "")
	}
	return dialect.FromSheet(v.Type, v.Text, s.separator)
}

// read is value and given at once.
func (s *source) read(into *dialect.Value, at *scope.At) (given bool) {
	if text := s.ref.Cell(at); text != "" && s.ref.Type != record.List {
		*into = dialect.FromSheet(s.ref.Type, text, "")
		return true
	}
	*into = s.value(*at)
	return s.given(*at)
}

// given reports whether the value is neither a blank nor a default.
func (s *source) given(at scope.At) bool { return s.constant != nil || s.ref.Given(at) }

// absent reports whether the file has nothing to say about the value.
func (s *source) absent(imp *plan.Import) bool {
	return s.ref.Absent(imp) || firstLacking(imp, s.needs) >= 0
}

// firstLacking returns the first of the columns that the file lacks, or -1.
func firstLacking(imp *plan.Import, columns []int) int {
	for _, column := range columns {
		if !imp.Has(column) {
			return column
		}
	}
	return -1
}
