package httpstep

import (
	"regexp"
	"strings"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/environ"
	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/record"
)

// A template is a text with {names} and ${VARIABLES}. It is split once, when it
// is declared, so nothing that is put into it is ever expanded in turn.
type template []part

// A part is a name's value if ref is set, or else literal text or a variable.
type part struct {
	environ.Part
	ref *scope.Ref
}

type compiler struct {
	plan      *plan.Plan
	step      *plan.Step
	scope     *scope.Scope
	variables *[]string // collects the names of the variables in use
}

const namePattern = `[\pL_][\pL\pN_.-]*(?::number|:text)?`

// placeholder matches {name}, and {{name}}, which stands for the text {name}.
var placeholder = regexp.MustCompile(`\{\{` + namePattern + `\}\}|\{` + namePattern + `\}`)

func (c *compiler) template(text string) (template, error) {
	parts, err := environ.Parse(text)
	if err != nil {
		return nil, err
	}
	var t template
	for _, p := range parts {
		if p.Name != "" {
			*c.variables = append(*c.variables, p.Name)
			t = append(t, part{Part: p})
		} else if t, err = c.appendNames(t, p.Text); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (c *compiler) appendNames(t template, text string) (template, error) {
	literal := func(text string) {
		if text != "" {
			t = append(t, part{Part: environ.Part{Text: text}})
		}
	}
	done := 0
	for _, span := range placeholder.FindAllStringIndex(text, -1) {
		literal(text[done:span[0]])
		done = span[1]
		name := text[span[0]+1 : span[1]-1]
		if name[0] == '{' {
			literal(name)
			continue
		}
		name, _, _ = strings.Cut(name, ":")
		ref, err := c.scope.Ref(name)
		if err != nil {
			return nil, err
		}
		t = append(t, part{ref: &ref})
	}
	literal(text[done:])
	return t, nil
}

// text returns the part's text, unescaped.
func (p part) text(at scope.At) (string, error) {
	if p.ref == nil {
		text, err := p.Value()
		if err != nil {
			return "", importer.Misconfigured(err)
		}
		return text, nil
	}
	v := p.ref.Get(at)
	if p.ref.Kind == scope.Column {
		return at.Import.Plan.Columns[p.ref.Column].Spell(v.Text), nil
	}
	return strings.ReplaceAll(v.Text, record.ElementSeparator, ","), nil
}

func (t template) text(at scope.At) (string, error) {
	var all strings.Builder
	for _, p := range t {
		text, err := p.text(at)
		if err != nil {
			return "", err
		}
		all.WriteString(text)
	}
	return all.String(), nil
}

// unfit rejects a record because of a name's value. rule reads on from the name.
func unfit(at scope.At, ref *scope.Ref, rule string) error {
	r := &plan.Rejection{Message: ref.Name + " " + rule}
	if ref.Column >= 0 {
		column := &at.Import.Plan.Columns[ref.Column]
		r.Column, r.Message = column.Name, column.Title+" "+rule
	}
	r.Cause = r.Message
	return r
}

// lacking reports whether a name reads a column that has neither cells nor a default.
func lacking(imp *plan.Import, ref *scope.Ref) bool {
	return ref.Absent(imp) && imp.Plan.Columns[ref.Column].Default == ""
}
