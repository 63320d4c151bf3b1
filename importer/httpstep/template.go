package httpstep

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/environ"
	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording"
)

// A template is a text with {names} and ${VARIABLES}. It is split once, when it
// is declared, so nothing that is put into it is ever expanded in turn.
type template []part

// A part is a name's value if ref is set, or else literal text or a variable.
type part struct {
	environ.Part
	ref *scope.Ref
}

// A compiler turns the texts of a [Request] into parts of an endpoint.
type compiler struct {
	plan     *plan.Plan
	step     *plan.Step // nil for a notification
	scope    *scope.Scope
	endpoint *endpoint
	// forRecord is set outside the records of a bulk request, and compiles what is inside them.
	forRecord *compiler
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
			c.endpoint.secrets.addVariable(p)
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
		ref, err := c.resolve(name)
		if err != nil {
			return nil, err
		}
		t = append(t, part{ref: &ref})
	}
	literal(text[done:])
	return t, nil
}

func (c *compiler) resolve(name string) (scope.Ref, error) {
	if c.step == nil {
		return resolveInNotice(c.scope, name)
	}
	ref, err := c.scope.Ref(name)
	if err != nil && c.forRecord != nil {
		if _, inRecord := c.forRecord.scope.Ref(name); inRecord == nil {
			return ref, &scope.Error{Name: name, Message: fmt.Sprintf(
				"%q belongs to one record, so it can stand only in the body, under %s: %s", name, eachKey, eachRecord)}
		}
	}
	return ref, err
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
		r.Column = column.Name
		r.Message = column.Title + " " + rule
	}
	r.Cause = r.Message
	r.Facts = codeUnfitValue.With("name", ref.Name, "value", wording.Shorten(ref.Get(at).Text))
	return r
}

// lacks reports whether there is nothing to send for a column, which may be -1 for
// none. The default of an absent column serves new records only, so a PATCH does
// not send it, unless it helps to name the record.
func (e *endpoint) lacks(imp *plan.Import, column int) bool {
	if column < 0 || imp.Has(column) {
		return false
	}
	return imp.Plan.Columns[column].Default == "" || e.method == http.MethodPatch && !slices.Contains(imp.Plan.Key, column)
}

// leavesOut reports whether a text of a body or a form is not sent, since it is just
// an absent column, or would change a stored value by means of one.
func (e *endpoint) leavesOut(imp *plan.Import, t template) bool {
	return (len(t) == 1 || e.method == http.MethodPatch) &&
		slices.ContainsFunc(t, func(p part) bool { return p.ref != nil && e.lacks(imp, p.ref.Column) })
}
