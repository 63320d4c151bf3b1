package httpstep

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"os"
	"sync/atomic"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/wording"
)

// The codes of the errors that HTTP steps give a row.
const (
	codeUnfitValue    wording.Code = "http_unfit_value"    // a value cannot stand in its place in the request
	codeRefused       wording.Code = "http_refused"        // the server said no, by its status or in its reply
	codeUnusableReply wording.Code = "http_unusable_reply" // a 2xx that does not tell what became of the record
	codeFailed        wording.Code = "http_failed"         // no reply, or one that is worth another attempt
)

// A reply is an answer of the server, with as much of its body as was read.
type reply struct {
	status int
	header http.Header
	body   []byte
	url    *url.URL // where it came from, after any redirects
}

// send returns a 2xx reply, or says what the lack of one means for the record and the import.
func (s *sender) send(ctx context.Context, m *message) (*reply, error) {
	m.token = nil
	r, err := s.exchange(ctx, m)
	if err == nil && r.status == http.StatusUnauthorized && m.token != nil { // once more, with a new token
		if m.item != nil && m.item.Step.Rate.Count > 0 {
			if err := m.item.Pace(ctx, false); err != nil {
				return nil, err
			}
		}
		r, err = s.exchange(ctx, m)
	}
	switch {
	case err != nil:
		return nil, err
	case r.status/100 != 2:
		return nil, s.refusal(m, r)
	}
	return r, s.checkRedirect(m, r)
}

func (s *sender) exchange(ctx context.Context, m *message) (*reply, error) {
	header := m.header.Clone()
	if s.auth != nil && (s.authOrigin == nil || s.authOrigin.hasOriginOf(m.url) && header.Get("Authorization") == "") {
		if err := s.signIn(ctx, m); err != nil {
			return nil, err
		}
		header.Set("Authorization", "Bearer "+m.token.value)
	}
	propagator().Inject(ctx, propagation.HeaderCarrier(header))

	var connecting atomic.Bool
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { connecting.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { connecting.Store(false) },
	})
	request, err := http.NewRequestWithContext(traced, s.method, m.url.String(), bytes.NewReader(m.body))
	if err != nil {
		return nil, s.url.misconfigured()
	}
	request.Header = header
	response, err := s.client.Do(request)
	if err != nil {
		return nil, s.transportError(ctx, m, err, connecting.Load())
	}
	defer response.Body.Close()
	r := &reply{status: response.StatusCode, header: response.Header, url: m.url}
	if response.Request != nil {
		r.url = response.Request.URL
	}
	if r.status/100 != 2 {
		r.body, _ = io.ReadAll(io.LimitReader(response.Body, refusalBytes)) // what did arrive will do
		return r, nil
	}
	if r.body, err = io.ReadAll(io.LimitReader(response.Body, int64(s.maxReply)+1)); err != nil {
		return nil, s.transportError(ctx, m, err, false)
	}
	return r, nil
}

// propagator returns the program's own, if it has chosen any, or else W3C Trace Context.
func propagator() propagation.TextMapPropagator {
	global := otel.GetTextMapPropagator()
	if len(global.Fields()) > 0 || os.Getenv("OTEL_PROPAGATORS") != "" { // which may be "none"
		return global
	}
	return propagation.TraceContext{}
}

// transportError says what it means that a request got no whole reply. It wraps
// nothing, since the original may quote secrets. unsent says that there was no
// connection to send it on.
func (s *sender) transportError(ctx context.Context, m *message, err error, unsent bool) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	text := s.redact(m, err.Error())
	operation, _ := errors.AsType[*net.OpError](err)
	switch {
	case refusedByProxy(err):
		return importer.Misconfigured(errors.New("the proxy refuses the connection: " + text))
	case needsPerson(err):
		return importer.Misconfigured(errors.New("no secure connection to the server: " + text))
	case unsent, operation != nil && (operation.Op == "dial" || operation.Op == "proxyconnect"):
		return importer.Unavailable(errors.New("cannot reach the server: "+text), 0)
	case errors.Is(ctx.Err(), context.DeadlineExceeded) && m.item != nil:
		timedOut := m.item.Step.TimedOut()
		return timedOut.Facts.Errorf("%s", timedOut.Message)
	}
	return codeFailed.With().Errorf("the request failed: %s", text)
}
