package httpstep

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/scope"
)

// A message is a request that is ready to be sent.
type message struct {
	item   *plan.Item // nil for a notification
	at     scope.At
	url    *url.URL
	header http.Header
	body   []byte
	token  *token // the one that it was last sent with, if the endpoint has auth
}

// compose makes the request for a place. records are the parts of a bulk body.
func (e *endpoint) compose(item *plan.Item, at scope.At, key string, records [][]byte) (m *message, err error) {
	m = &message{item: item, at: at, header: http.Header{
		"Accept":          {"application/json"},
		"Idempotency-Key": {key},
		"User-Agent":      {"rowstep"},
	}}
	if m.url, err = e.url.url(at); err != nil {
		return nil, err
	}
	switch {
	case e.form != nil:
		m.body, err = e.encodeForm(at)
		m.header.Set("Content-Type", "application/x-www-form-urlencoded")
	case e.body != nil:
		w := bodyWriter{records: records}
		err = e.body(&w, at)
		m.body = w.Bytes()
		m.header.Set("Content-Type", "application/json")
	}
	if err != nil {
		return nil, err
	}
	for _, h := range e.headers {
		value, err := headerValue(h, at)
		if err != nil {
			return nil, err
		}
		if value == "" {
			m.header.Del(h.name)
		} else {
			m.header.Set(h.name, value)
		}
	}
	return m, nil
}

func headerValue(h namedTemplate, at scope.At) (string, error) {
	var value string
	for _, p := range h.value {
		text, err := p.text(at)
		if err != nil {
			return "", err
		}
		if p.Name != "" {
			text = strings.TrimRight(text, "\r\n") // as when it was read from a file
		}
		broken := strings.ContainsFunc(text, func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f })
		switch {
		case broken && p.ref != nil:
			return "", unfit(at, p.ref, "has a line break or control character, which the header "+h.name+" cannot hold")
		case broken:
			return "", importer.Misconfigured(fmt.Errorf("the header %s has a line break or control character", h.name))
		}
		value += text
	}
	return value, nil
}
