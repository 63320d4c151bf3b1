package spec

import (
	"encoding/json"
	"maps"
	"strings"

	"github.com/rowstep/rowstep/importer/httpstep"
)

// requestFields are the keys of every request, also of a notification.
func requestFields(r *httpstep.Request) fields {
	return fields{
		"method":  text(&r.Method),
		"url":     text(&r.URL),
		"headers": textMap(&r.Headers),
		"body":    body(&r.Body),
		"form":    textMap(&r.Form),
		"auth": func(n *node) error {
			r.Auth = &httpstep.Auth{}
			return authFields(r.Auth).read(n)
		},
		"reject": func(n *node) error {
			r.Reject = &httpstep.Reject{}
			return rejectFields(r.Reject).read(n)
		},
	}
}

func authFields(a *httpstep.Auth) fields {
	return fields{
		"token_url":     text(&a.TokenURL),
		"client_id":     text(&a.ClientID),
		"client_secret": text(&a.ClientSecret),
		"scope":         text(&a.Scope),
	}
}

func rejectFields(r *httpstep.Reject) fields {
	return fields{"when": fixed(text(&r.When)), "message": text(&r.Message)}
}

// undoFields are the keys that a step's request and its undo share.
func undoFields(r *httpstep.Request) fields {
	f := requestFields(r)
	maps.Copy(f, fields{
		"records_per_request": integer(&r.RecordsPerRequest, 1),
		"replies":             fixed(text(&r.Replies)),
		"max_reply_bytes":     integer(&r.MaxReplyBytes, 1),
	})
	return f
}

func (s *step) httpFields() fields {
	f := undoFields(&s.request)
	maps.Copy(f, fields{
		"outputs":   textMap(&s.request.Outputs),
		"record_id": text(&s.request.RecordID),
		"rate":      fixed(text(&s.Rate)),
		"timeout":   duration(&s.Timeout),
	})
	return f
}

func (s *step) readRequest(n *node) error {
	for _, key := range []string{"each", "when", "undo", "once"} {
		if c := n.child(key); c != nil {
			return c.key.errorf("%s belongs to the step; put it beside http", key)
		}
	}
	if err := s.httpFields().read(n); err != nil {
		return err
	}
	return n.require("http", "url")
}

func (s *step) readUndoRequest(n *node) error {
	s.request.Undo = &httpstep.Request{}
	if err := undoFields(s.request.Undo).read(n); err != nil {
		return err
	}
	return n.require("undo", "url")
}

// body reads a mapping or a list as JSON, and a text as JSON already.
func body(to *string) reader {
	return func(n *node) error {
		if n.scalar() {
			*to = n.text
			return nil
		}
		value, err := n.json()
		*to = string(value)
		return err
	}
}

func (n *node) json() (json.RawMessage, error) {
	literal := json.RawMessage(strings.ToLower(n.text))
	switch {
	case n.kind == nullKind:
		return json.RawMessage("null"), nil
	case n.kind == simpleKind && json.Valid(literal):
		return literal, nil
	case n.scalar(): // 007 too, which JSON has no number for
		return json.Marshal(n.text)
	case n.unquotedName():
		return nil, errUnquoted(n)
	}
	elements, members := []json.RawMessage{}, map[string]json.RawMessage{}
	for _, child := range n.children {
		value, err := child.json()
		if err != nil {
			return nil, err
		}
		elements = append(elements, value)
		if child.key != nil {
			members[child.key.text] = value
		}
	}
	if n.kind == listKind {
		return json.Marshal(elements)
	}
	return json.Marshal(members)
}
