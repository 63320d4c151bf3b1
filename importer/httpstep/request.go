package httpstep

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/plan"
)

// Request declares what to send for a record. In the URL, the headers' and the
// form's values and the body's strings, {name} stands for a column, an output or
// another of the names that SQL steps bind, and ${NAME} or ${NAME:-default} for an
// environment variable.
type Request struct {
	Method  string // POST by default
	URL     string // {name} may stand in the path and the query
	Headers map[string]string
	Auth    *Auth
	// Body is JSON. A string that is just "{name}" gives the value with its
	// type. By default POST, PUT and PATCH send the row, and others no body.
	Body string
	// Form is sent URL-encoded, in place of a Body.
	Form map[string]string

	// Each names a list column, or is "rows" for the rows of a group. A request
	// is then sent for each element, as {item} and {index}.
	Each string
	// When is a condition, such as "price > 0", without which nothing is sent.
	// With Each it is asked of every element.
	When string

	// RecordsPerRequest sends up to that many records in one request. They stand
	// where the Body has {"$each": "records", …}; by default the body is the array
	// of their rows.
	RecordsPerRequest int
	// Replies is the field of the reply that holds an array with an entry for each
	// record, in order, or "." if the reply is that array. Reject, Outputs and
	// RecordID then read the record's entry.
	Replies string
	// Reject tells a refusal inside a 2xx reply. By default that is JSON with
	// "errors" or "error", or with "ok" or "success" false.
	Reject *Reject

	// Outputs maps the names of outputs to fields of the JSON reply, such as
	// "data.items.0.id". RecordID is the field that holds the record ID.
	Outputs  map[string]string
	RecordID string
	// MaxReplyBytes bounds how much of a reply is read. The default is 1 MiB, and
	// 16 MiB with RecordsPerRequest.
	MaxReplyBytes int

	// Undo is sent for each request that the server accepted when the import is
	// reverted, and sees the outputs. It has no Each, When, Outputs or RecordID, and
	// inherits only Auth, for the same scheme, host and port.
	Undo *Request
}

// Auth signs requests in with an OAuth 2 token, by the client credentials grant.
// Its values may have ${VARIABLES}. A process shares one token among all steps
// with the same values, and renews it before it ends and after a 401.
type Auth struct {
	TokenURL     string
	ClientID     string
	ClientSecret string
	Scope        string // optional; several are separated by spaces
}

// Reject says which 2xx replies fail their record. Both fields may name
// reply.FIELD, beside the record's names.
type Reject struct {
	When    string // a condition, such as `reply.ok == false`
	Message string // such as "{reply.error}"; by default the start of the reply
}

// Do returns a step that sends the request through client, or through a default
// client if that is nil. [importer.New] reports mistakes in the request.
func Do(client *http.Client, request Request) importer.Action {
	return importer.Action(plan.NewAction(func(p *plan.Plan, s *plan.Step) error {
		forward, err := compileStep(p, s, guard(client), request)
		if err != nil {
			return err
		}
		s.Run = forward.runner()
		s.Idle = forward.missingColumn
		s.SelfPaced = true
		s.DryRun = false
		s.BulkSize = forward.bulkSize
		for _, output := range forward.outputs {
			s.Outputs = append(s.Outputs, output.name)
		}
		if request.Undo == nil {
			return nil
		}
		undo, err := compileUndo(p, s, forward, request)
		if err != nil {
			return within("undo", err)
		}
		s.Undo = undo.runner()
		s.BulkSize = cmp.Or(s.BulkSize, undo.bulkSize)
		return nil
	}))
}

func compileUndo(p *plan.Plan, s *plan.Step, forward *endpoint, r Request) (*endpoint, error) {
	undo := *r.Undo
	if undo.Each+undo.When+undo.RecordID != "" || len(undo.Outputs) > 0 || undo.Undo != nil {
		return nil, errors.New("takes no each, when, outputs, record_id or undo")
	}
	// A record whose condition failed was skipped and is not undone. Which of
	// its elements were sent is not stored, so the condition tells again.
	if r.Each != "" {
		undo.Each = r.Each
		undo.When = r.When
	}
	if s.BulkSize > 0 {
		undo.RecordsPerRequest = min(undo.RecordsPerRequest, s.BulkSize)
	}
	e, err := compileStep(p, s, forward.client, undo)
	if err != nil {
		return nil, err
	}
	if e.auth == nil && forward.auth != nil {
		e.auth = forward.auth
		e.authOrigin = forward.url
		e.secrets.add(forward.secrets)
	}
	return e, nil
}

// within says in which setting a mistake lies, as a path of YAML keys.
func within(setting string, err error) error {
	if inner, ok := errors.AsType[*plan.DeclarationError](err); ok {
		return &plan.DeclarationError{Setting: setting + "." + inner.Setting, Err: inner.Err}
	}
	return &plan.DeclarationError{Setting: setting, Err: err}
}
