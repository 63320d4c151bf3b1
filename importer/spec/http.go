package spec

import (
	"encoding/json"
	"maps"
	"strings"

	"github.com/rowstep/rowstep/importer/httpstep"
)

// requestFields are the keys that a request and its undo share.
func requestFields(r *httpstep.Request) fields {
	return fields{
		"method":  text(&r.Method),
		"url":     text(&r.URL),
		"headers": textMap(&r.Headers),
		"body":    body(&r.Body),
	}
}

func (s *step) httpFields() fields {
	f := requestFields(&s.request)
	maps.Copy(f, fields{
		"outputs":         textMap(&s.request.Outputs),
		"record_id":       text(&s.request.RecordID),
		"max_reply_bytes": integer(&s.request.MaxReplyBytes, 1),
		"rate":            fixed(text(&s.Rate)),
		"timeout":         duration(&s.Timeout),
	})
	return f
}

func (s *step) readRequest(n *node) error {
	for _, key := range []string{"each", "when", "undo"} {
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
	if err := requestFields(s.request.Undo).read(n); err != nil {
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
	switch literal := json.RawMessage(strings.ToLower(n.text)); {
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
		if elements = append(elements, value); child.key != nil {
			members[child.key.text] = value
		}
	}
	if n.kind == listKind {
		return json.Marshal(elements)
	}
	return json.Marshal(members)
}
