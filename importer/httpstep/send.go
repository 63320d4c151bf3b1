package httpstep

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"go.opentelemetry.io/otel/propagation"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/plan/scope"
)

// defaultClient keeps a connection for each of a worker's concurrent calls,
// where net/http's own keeps two.
var defaultClient = &http.Client{Transport: &http.Transport{
	Proxy:               http.ProxyFromEnvironment,
	DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
	TLSHandshakeTimeout: 10 * time.Second,
	ForceAttemptHTTP2:   true,
	MaxIdleConnsPerHost: 256,
	IdleConnTimeout:     time.Minute,
}}

const maxRedirects = 10

// guard returns a copy of client that follows no redirect to another origin,
// which would get the headers and the body, and none that turns a write into a
// GET, which would pass for a success.
func guard(client *http.Client) *http.Client {
	guarded := *client
	guarded.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		first := via[0].URL
		switch {
		case len(via) >= maxRedirects,
			next.URL.Scheme != first.Scheme || !strings.EqualFold(next.URL.Host, first.Host),
			next.Method != via[len(via)-1].Method && next.Response.StatusCode != http.StatusSeeOther:
			return http.ErrUseLastResponse
		case client.CheckRedirect != nil:
			return client.CheckRedirect(next, via)
		}
		return nil
	}
	return &guarded
}

// A message is a request that is ready to be sent.
type message struct {
	at     scope.At
	url    *url.URL
	header http.Header
	body   []byte
}

func (e *endpoint) compose(at scope.At) (m *message, err error) {
	m = &message{at: at, header: http.Header{
		"Accept":          {"application/json"},
		"Idempotency-Key": {at.Call.IdempotencyKey(at.Index)},
		"User-Agent":      {"rowstep"},
	}}
	if m.url, err = e.url.url(at); err != nil {
		return nil, err
	}
	if e.body != nil {
		if m.body, err = e.body(at); err != nil {
			return nil, err
		}
		m.header.Set("Content-Type", "application/json")
	}
	for _, h := range e.headers {
		value, err := h.text(at)
		if err != nil {
			return nil, err
		}
		if m.header.Set(h.name, value); value == "" {
			m.header.Del(h.name)
		}
	}
	return m, nil
}

func (h header) text(at scope.At) (string, error) {
	var value string
	for _, p := range h.value {
		text, err := p.text(at)
		if p.Name != "" {
			text = strings.TrimRight(text, "\r\n") // as when it was read from a file
		}
		switch broken := strings.ContainsFunc(text, func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }); {
		case err != nil:
			return "", err
		case broken && p.ref != nil:
			return "", unfit(at, p.ref, "has a line break or control character, which the header "+h.name+" cannot hold")
		case broken:
			return "", importer.Misconfigured(fmt.Errorf("the header %s has a line break or control character", h.name))
		}
		value += text
	}
	return value, nil
}

func (s *sender) send(ctx context.Context, m *message) error {
	request, err := http.NewRequestWithContext(ctx, s.method, m.url.String(), bytes.NewReader(m.body))
	if err != nil {
		return s.url.misconfigured()
	}
	request.Header = m.header.Clone()
	propagation.TraceContext{}.Inject(ctx, propagation.HeaderCarrier(request.Header))
	reply, err := s.client.Do(request)
	if err != nil {
		return s.transportError(ctx, m, err)
	}
	defer reply.Body.Close()
	return s.receive(ctx, m, reply)
}

// transportError says what it means that a request got no whole reply. It wraps
// nothing, since the original may quote secrets.
func (s *sender) transportError(ctx context.Context, m *message, err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	text := s.redact(m, err.Error())
	operation, _ := errors.AsType[*net.OpError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case operation != nil && (operation.Op == "dial" || operation.Op == "proxyconnect"):
		return importer.Unavailable(errors.New("cannot reach the server: "+text), 0)
	case untrusted || errors.Is(err, http.ErrSchemeMismatch):
		return importer.Misconfigured(errors.New("no secure connection to the server: " + text))
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Errorf("timed out after %s", m.at.Call.Item.Step.Timeout)
	}
	return errors.New("the request failed: " + text)
}

// redact takes the variables' values and the request's credentials out of a
// text from outside.
func (s *sender) redact(m *message, text string) string {
	text = s.redactor()(text)
	sent := http.Request{Header: m.header.Clone()}
	if user := m.url.User; user != nil && sent.Header.Get("Authorization") == "" {
		password, _ := user.Password()
		sent.SetBasicAuth(user.Username(), password)
	}
	if words := strings.Fields(sent.Header.Get("Authorization")); len(words) > 0 {
		text = strings.ReplaceAll(text, words[len(words)-1], "[hidden]")
	}
	return text
}
