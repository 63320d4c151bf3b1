package httpstep

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/scope"
)

// An answer is a 2xx reply that is being read.
type answer struct {
	*sender
	message *message
	reply   *reply
	body    *document // nil if it is not JSON
}

// parse fails if the reply cannot be read as far as the endpoint needs it.
func (s *sender) parse(m *message, r *reply) (*answer, error) {
	a := &answer{sender: s, message: m, reply: r}
	content := bytes.TrimSpace(r.body)
	needsJSON := len(s.outputs) > 0 || s.recordID != "" || s.replies != "" || s.rejectWhen != nil && len(content) > 0
	if len(r.body) > s.maxReply {
		if needsJSON || bytes.HasPrefix(content, []byte("{")) || bytes.HasPrefix(content, []byte("[")) {
			return nil, a.unusable(fmt.Sprintf("is longer than %d bytes (max_reply_bytes)", s.maxReply), nil)
		}
		return a, nil
	}
	a.body = parseDocument(content)
	if a.body == nil && needsJSON {
		return nil, a.unusable("is not JSON", r.body)
	}
	return a, nil
}

// receive sends a request for one record or notice, and reads the reply.
func (s *sender) receive(ctx context.Context, m *message) error {
	r, err := s.send(ctx, m)
	if err != nil {
		return err
	}
	a, err := s.parse(m, r)
	if err != nil {
		return err
	}
	refused := a.body.saysNo() || slices.ContainsFunc(a.body.children(), (*document).saysNo)
	if s.rejectWhen == nil && !refused && r.status == http.StatusMultiStatus {
		return a.unusable("is 207 Multi-Status, so a part may have failed; say with reject how to tell", r.body)
	}
	return a.settle(m.at, a.body, refused)
}

// settle judges a record by its entry, or by the whole reply, and keeps its
// outputs. refusedByDefault counts unless the endpoint has a condition of its own.
func (a *answer) settle(at scope.At, entry *document, refusedByDefault bool) error {
	refused := refusedByDefault
	at.Reply = entry.value
	if a.rejectWhen != nil {
		var err error
		if refused, err = a.rejectWhen.Holds(at); err != nil {
			return a.unusable("does not fit the condition of reject", []byte(err.Error()))
		}
	}
	if refused {
		return a.rejection(at, entry)
	}
	for _, wanted := range a.outputs {
		field := entry.field(wanted.field)
		if field == nil {
			return a.lacksField(wanted.field, entry)
		}
		value := field.scalar()
		at.Call.SetOutput(outcome.Output{Name: wanted.name, Type: value.Type, Value: value.Text})
	}
	if a.recordID != "" {
		field := entry.field(a.recordID)
		if field.isEmpty() {
			return a.lacksField(a.recordID, entry)
		}
		at.Call.Draft.RecordID = field.scalar().Text
	}
	return nil
}

func (a *answer) rejection(at scope.At, entry *document) error {
	text, err := a.rejectMessage.text(at)
	if (err != nil || text == "") && entry != nil {
		text = string(entry.text)
	}
	const cause = "the server refused it"
	detail := a.excerpt(a.message, text)
	return &plan.Rejection{
		Message: withDetail(cause, detail),
		Facts:   codeRefused.With("status", strconv.Itoa(a.reply.status), "reply", detail),
	}
}

func (a *answer) lacksField(path string, entry *document) error {
	rejection := a.unusable("has no field "+path, entry.text)
	rejection.Facts.Values[fieldFact] = path
	return rejection
}

// unusable fails a record that the server may well have stored. fault reads on from "its reply".
func (a *answer) unusable(fault string, quoted []byte) *plan.Rejection {
	cause := "the server accepted the request, but its reply " + fault
	detail := a.excerpt(a.message, string(quoted))
	return &plan.Rejection{
		Message: withDetail(cause, detail), Cause: cause,
		Facts: codeUnusableReply.With("status", strconv.Itoa(a.reply.status), "reply", detail),
	}
}
