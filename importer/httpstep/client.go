package httpstep

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"time"
)

// defaultClient keeps a connection for each of a worker's concurrent calls,
// where net/http's own keeps two.
var defaultClient = &http.Client{Transport: &http.Transport{
	Proxy:                  http.ProxyFromEnvironment,
	OnProxyConnectResponse: nameProxyRefusal,
	DialContext:            (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
	TLSHandshakeTimeout:    10 * time.Second,
	ForceAttemptHTTP2:      true,
	MaxIdleConnsPerHost:    256,
	IdleConnTimeout:        time.Minute,
}}

// nameProxyRefusal gives a refused CONNECT the standard words for its status.
// net/http reports only the proxy's own words, and drops the number.
func nameProxyRefusal(_ context.Context, _ *url.URL, _ *http.Request, reply *http.Response) error {
	if reply.StatusCode == http.StatusOK {
		return nil
	}
	return errors.New(cmp.Or(http.StatusText(reply.StatusCode), reply.Status))
}

// needsPerson reports whether waiting cannot mend a failure to connect.
func needsPerson(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	operation, _ := errors.AsType[*net.OpError](err)
	alerted := operation != nil && operation.Op == "remote error" // the server has refused the TLS handshake
	return untrusted || alerted || errors.Is(err, http.ErrSchemeMismatch) || refusedByProxy(err)
}

func refusedByProxy(err error) bool {
	text := err.Error()
	return text == http.StatusText(http.StatusProxyAuthRequired) || text == http.StatusText(http.StatusForbidden)
}

const maxRedirects = 10

// guard returns a copy of client, or of the default for nil, that follows no
// redirect to another origin, which would get the headers and the body, and none
// that turns a write into a GET, which would pass for a success.
func guard(client *http.Client) *http.Client {
	client = cmp.Or(client, defaultClient)
	guarded := *client
	guarded.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		switch {
		case len(via) >= maxRedirects, !sameOrigin(next.URL, via[0].URL),
			next.Method != via[len(via)-1].Method && next.Response.StatusCode != http.StatusSeeOther:
			return http.ErrUseLastResponse
		case client.CheckRedirect != nil:
			return client.CheckRedirect(next, via)
		}
		return nil
	}
	return &guarded
}
