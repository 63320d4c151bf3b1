package httpstep

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/wording/suggest"
)

// Request declares what to send for a record. In the URL, the headers' values
// and the body's strings, {name} stands for a column, an output or another of
// the names that SQL steps bind, and ${NAME} or ${NAME:-default} for an
// environment variable.
type Request struct {
	Method  string // POST by default
	URL     string // {name} may stand in the path and the query
	Headers map[string]string
	// Body is JSON. A string that is just "{name}" gives the value with its
	// type. By default POST, PUT and PATCH send the row, and others no body.
	Body string

	// Each names a list column, or is "rows" for the rows of a group. A request
	// is then sent for each element, as {item} and {index}.
	Each string
	// When is a condition, such as "price > 0", without which nothing is sent.
	// With Each it is asked of every element.
	When string

	// Outputs maps the names of outputs to fields of the JSON reply, such as
	// "data.items.0.id". RecordID is the field that holds the record ID.
	Outputs  map[string]string
	RecordID string
	// MaxReplyBytes bounds how much of a reply is read. The default is 1 MiB.
	MaxReplyBytes int

	// Undo is sent for each request that succeeded when the import is reverted,
	// and sees the outputs. It has a Method, URL, Headers and Body only.
	Undo *Request
}

// Do returns a step that sends the request through client, or through a default
// client if that is nil. [importer.New] reports mistakes in the request.
func Do(client *http.Client, request Request) importer.Action {
	return importer.Action(plan.NewAction(func(p *plan.Plan, s *plan.Step) error {
		forward, err := compile(p, s, request)
		if err != nil {
			return err
		}
		forward.client = guard(cmp.Or(client, defaultClient))
		s.Run, s.SelfPaced, s.DryRun = forward.run, true, false
		for _, output := range forward.outputs {
			s.Outputs = append(s.Outputs, output.name)
		}
		if request.Undo == nil {
			return nil
		}
		back, err := compileUndo(p, s, request)
		if err != nil {
			return within("undo", err)
		}
		back.client, s.Undo = forward.client, back.run
		return nil
	}))
}

// endpoint is a compiled [Request].
type endpoint struct {
	client *http.Client
	scope  *scope.Scope
	when   *scope.Condition

	method    string
	url       template
	headers   []header
	body      node     // nil for none
	variables []string // the environment variables that all of these read

	outputs  []output
	recordID string
	maxReply int
}

type header struct {
	name  string
	value template
}

type output struct{ name, field string }

const defaultMaxReply = 1 << 20

var (
	methods       = []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"}
	headerPattern = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$")
	outputPattern = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)
)

func compile(p *plan.Plan, s *plan.Step, r Request) (e *endpoint, err error) {
	e = &endpoint{method: strings.ToUpper(cmp.Or(r.Method, http.MethodPost))}
	if !slices.Contains(methods, e.method) {
		return nil, within("method", fmt.Errorf("%q is not one of %s%s", r.Method, strings.Join(methods, ", "), suggest.Hint(r.Method, methods)))
	}
	if e.scope, err = scope.New(p, s, r.Each); err != nil {
		return nil, err
	}
	if e.when, err = e.scope.When(r.When); err != nil {
		return nil, err
	}
	c := &compiler{plan: p, step: s, scope: e.scope, variables: &e.variables}
	if e.url, err = c.url(r.URL); err != nil {
		return nil, within("url", err)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Headers)) {
		h, err := c.header(name, r.Headers[name])
		if err != nil {
			return nil, within("headers."+name, err)
		}
		e.headers = append(e.headers, h)
	}
	if e.body, err = c.body(e.method, r.Body); err != nil {
		return nil, within("body", err)
	}
	return e, e.compileReply(r)
}

func (c *compiler) header(name, value string) (header, error) {
	switch canonical := http.CanonicalHeaderKey(name); {
	case !headerPattern.MatchString(name):
		return header{}, errors.New("is not a valid header name")
	case canonical == "Host" || canonical == "Content-Length" || canonical == "Transfer-Encoding":
		return header{}, errors.New("follows from the URL and the body, and cannot be set")
	}
	t, err := c.template(strings.TrimSpace(value))
	return header{name, t}, err
}

func (e *endpoint) compileReply(r Request) error {
	e.recordID, e.maxReply = r.RecordID, cmp.Or(r.MaxReplyBytes, defaultMaxReply)
	for _, name := range slices.Sorted(maps.Keys(r.Outputs)) {
		if !outputPattern.MatchString(name) || r.Outputs[name] == "" {
			return within("outputs."+name, errors.New(`needs a name of letters, digits and "_", and a field of the reply such as data.id`))
		}
		e.outputs = append(e.outputs, output{name, r.Outputs[name]})
	}
	switch {
	case e.maxReply < 0:
		return within("max_reply_bytes", errors.New("must not be negative"))
	case e.readsReply() && r.Each != "":
		return within("each", errors.New("gives a record several replies, so it cannot go with outputs or record_id"))
	}
	return nil
}

func compileUndo(p *plan.Plan, s *plan.Step, r Request) (*endpoint, error) {
	undo := *r.Undo
	if undo.Each+undo.When+undo.RecordID != "" || len(undo.Outputs) > 0 || undo.MaxReplyBytes != 0 || undo.Undo != nil {
		return nil, errors.New("has a method, URL, headers and body only")
	}
	// A record whose condition failed was skipped and is not undone. Which of
	// its elements were sent is not stored, so the condition tells again.
	if r.Each != "" {
		undo.Each, undo.When = r.Each, r.When
	}
	return compile(p, s, undo)
}

// within says in which setting a mistake lies, as a path of YAML keys.
func within(setting string, err error) error {
	if inner, ok := errors.AsType[*plan.DeclarationError](err); ok {
		return &plan.DeclarationError{Setting: setting + "." + inner.Setting, Err: inner.Err}
	}
	return &plan.DeclarationError{Setting: setting, Err: err}
}
