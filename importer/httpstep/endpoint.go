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

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/wording"
	"github.com/rowstep/rowstep/internal/wording/suggest"
)

// endpoint is a compiled [Request].
type endpoint struct {
	client *http.Client
	scope  *scope.Scope
	when   *scope.Condition

	method  string
	url     template
	headers []namedTemplate
	form    []namedTemplate
	body    node // nil for none
	secrets secrets

	auth       *credentials
	authOrigin template // if set, auth is only for the origin of this URL

	bulkSize   int
	recordBody node // one record's part of a bulk body
	replies    string

	rejectWhen    *scope.Condition
	rejectMessage template
	outputs       []output
	recordID      string
	maxReply      int
}

// A namedTemplate is a header or a field of a form.
type namedTemplate struct {
	name  string
	value template
}

type output struct{ name, field string }

const (
	defaultMaxReply     = 1 << 20
	defaultMaxBulkReply = 16 << 20
	maxBulkSize         = 10_000
)

var (
	methods       = []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"}
	headerPattern = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$")
	outputPattern = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)
)

func compileStep(p *plan.Plan, s *plan.Step, client *http.Client, r Request) (*endpoint, error) {
	if err := checkCombinations(p, s, r); err != nil {
		return nil, err
	}
	c := &compiler{plan: p, step: s, scope: scope.OfImport(p), endpoint: &endpoint{client: client}}
	if !s.Once {
		var err error
		if c.scope, err = scope.New(p, s, r.Each); err != nil {
			return nil, err
		}
	}
	return c.endpoint, c.compile(r)
}

// checkCombinations refuses settings that cannot work together.
func checkCombinations(p *plan.Plan, s *plan.Step, r Request) error {
	bulk, keepsReply := r.RecordsPerRequest > 0, len(r.Outputs) > 0 || r.RecordID != ""
	for _, rule := range []struct {
		broken           bool
		setting, message string
	}{
		{r.RecordsPerRequest < 0 || r.RecordsPerRequest > maxBulkSize,
			"records_per_request", "must be from 1 to " + wording.Number(maxBulkSize)},
		{keepsReply && r.Each != "", "each", "gives a record several replies, so it cannot go with outputs or record_id"},
		{s.Once && r.Each != "", "each", "a step that runs once has no record to go through"},
		{s.Once && keepsReply, "once", "there is no record to keep outputs or a record_id for"},
		{s.Once && bulk, "records_per_request", "a step that runs once has no records to send"},
		{bulk && r.Each != "", "each", "cannot go with records_per_request; put $each in the record's part of the body"},
		{bulk && len(r.Form) > 0, "form", "cannot hold several records; records_per_request needs a body"},
		{bulk && p.AroundSave != nil, "records_per_request", "AroundSave wraps one record, and cannot wrap such a request"},
		{bulk && keepsReply && r.Replies == "", "records_per_request", "outputs and record_id need replies, " +
			"the array in the reply that has an entry for each record"},
		{!bulk && r.Replies != "", "replies", "needs records_per_request"},
	} {
		if rule.broken {
			return within(rule.setting, errors.New(rule.message))
		}
	}
	return nil
}

// compile fills in the compiler's endpoint.
func (c *compiler) compile(r Request) (err error) {
	e := c.endpoint
	e.scope = c.scope
	e.bulkSize = r.RecordsPerRequest
	e.method = strings.ToUpper(cmp.Or(r.Method, http.MethodPost))
	if !slices.Contains(methods, e.method) {
		return within("method",
			fmt.Errorf("%q is not one of %s%s", r.Method, strings.Join(methods, ", "), suggest.Hint(r.Method, methods)))
	}
	if e.when, err = c.scope.When(r.When); err != nil {
		return err
	}
	if err := c.forRequest().compileMessage(r); err != nil {
		return err
	}
	if r.Auth != nil {
		if e.auth, err = c.credentials(r); err != nil {
			return within("auth", err)
		}
	}
	return c.compileReply(r)
}

// forRequest returns the compiler for what a request has once, however many
// records are in it.
func (c *compiler) forRequest() *compiler {
	if c.endpoint.bulkSize == 0 {
		return c
	}
	outer := *c
	outer.scope = scope.OfImport(c.plan)
	outer.forRecord = c
	return &outer
}

func (c *compiler) compileMessage(r Request) (err error) {
	e := c.endpoint
	if e.url, err = c.url(r.URL); err != nil {
		return within("url", err)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Headers)) {
		if err := c.addHeader(name, r.Headers[name]); err != nil {
			return within("headers."+name, err)
		}
	}
	if len(r.Form) > 0 {
		return c.compileForm(r)
	}
	if e.body, err = c.body(r.Body); err != nil {
		return within("body", err)
	}
	return nil
}

func (c *compiler) addHeader(name, value string) error {
	canonical := http.CanonicalHeaderKey(name)
	switch {
	case !headerPattern.MatchString(name):
		return errors.New("is not a valid header name")
	case canonical == "Host" || canonical == "Content-Length" || canonical == "Transfer-Encoding":
		return errors.New("follows from the URL and the body, and cannot be set")
	}
	t, err := c.template(strings.TrimSpace(value))
	c.endpoint.headers = append(c.endpoint.headers, namedTemplate{name, t})
	c.endpoint.secrets.addHeader(canonical, t)
	return err
}

func (c *compiler) compileReply(r Request) error {
	e := c.endpoint
	e.recordID = r.RecordID
	e.replies = r.Replies
	e.maxReply = cmp.Or(r.MaxReplyBytes, defaultMaxReply)
	if e.bulkSize > 0 {
		e.maxReply = cmp.Or(r.MaxReplyBytes, defaultMaxBulkReply)
	}
	if e.maxReply < 0 {
		return within("max_reply_bytes", errors.New("must not be negative"))
	}
	for _, name := range slices.Sorted(maps.Keys(r.Outputs)) {
		if !outputPattern.MatchString(name) || r.Outputs[name] == "" {
			return within("outputs."+name,
				errors.New(`needs a name of letters, digits and "_", and a field of the reply such as data.id`))
		}
		e.outputs = append(e.outputs, output{name, r.Outputs[name]})
	}
	if r.Reject == nil {
		return nil
	}
	if err := c.compileReject(r.Reject); err != nil {
		return within("reject", err)
	}
	return nil
}

func (c *compiler) compileReject(reject *Reject) (err error) {
	if strings.TrimSpace(reject.When) == "" {
		return within("when", errors.New("is required"))
	}
	withReply := *c
	withReply.scope = c.scope.WithReply()
	if c.endpoint.rejectWhen, err = withReply.scope.When(reject.When); err != nil {
		return err
	}
	if c.endpoint.rejectMessage, err = withReply.template(reject.Message); err != nil {
		return within("message", err)
	}
	return nil
}

func (e *endpoint) runner() plan.Runner {
	if e.bulkSize > 0 {
		return e.runInBulk
	}
	return e.runPerRecord
}
