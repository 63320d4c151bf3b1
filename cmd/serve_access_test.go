//go:build unix

package cmd

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/rowstep/rowstep/internal/dev/testserver"
)

// A browser keeps cookies, follows redirects and asks for HTML.
type browser struct {
	*testing.T
	client *http.Client
	at     *url.URL
}

func newBrowser(t *testing.T, transport http.RoundTripper) *browser {
	jar, err := cookiejar.New(nil)
	must(t, err)
	return &browser{T: t, client: &http.Client{Jar: jar, Transport: transport}}
}

// want opens an address, posting the form if there is one, and returns the page.
func (b *browser) want(status int, text, address string, form url.Values) string {
	b.Helper()
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(b.Context(), method, address, strings.NewReader(form.Encode()))
	must(b.T, err)
	request.Header.Set("Accept", "text/html")
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	reply, err := b.client.Do(request)
	must(b.T, err)
	defer reply.Body.Close()
	page, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode != status || !strings.Contains(string(page), text) {
		b.Fatalf("%s: want status %d with %q, got %d, %v: %s", address, status, text, reply.StatusCode, err, page)
	}
	b.at = reply.Request.URL
	return string(page)
}

func TestServePrintsAnAddressThatSignsIn(t *testing.T) {
	t.Parallel()
	addr := reservePort(t).Addr()
	command := newSite(t, "").command("serve", "--listen", addr)
	stdout, err := command.StdoutPipe()
	must(t, err)
	process, err := testserver.StartProcess(command)
	must(t, err)
	defer process.Kill()
	var address string
	_, err = fmt.Fscanf(bufio.NewReader(stdout), "open %s\n", &address)
	must(t, err)

	b := newBrowser(t, nil)
	b.want(http.StatusUnauthorized, "Sign in", "http://"+addr+"/", nil)
	b.want(http.StatusUnauthorized, "That token is wrong", address+"X", nil)
	b.want(http.StatusOK, "Imports", address, nil)
	if b.at.RawQuery != "" {
		t.Errorf("the token stays in the address: %s", b.at)
	}
	b.want(http.StatusOK, "", "http://"+addr+"/api/imports", nil)
}

func TestSigningInBehindAProxyThatEndsTLS(t *testing.T) {
	t.Parallel()
	s := newSite(t, "", tokenVariable+"=sesame").startServe()
	proxy := httptest.NewTLSServer(http.StripPrefix("/tools", &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(&url.URL{Scheme: "http", Host: s.addr})
			r.SetXForwarded()
		},
	}))
	defer proxy.Close()

	b := newBrowser(t, proxy.Client().Transport)
	wanted := proxy.URL + "/tools/?state=failed"
	page := b.want(http.StatusUnauthorized, "Sign in", wanted, nil)
	action := regexp.MustCompile(`action="(.*?)"`).FindStringSubmatch(page)[1]
	target, err := b.at.Parse(strings.ReplaceAll(action, "&amp;", "&"))
	must(t, err)
	b.want(http.StatusUnauthorized, "That token is wrong", target.String(), url.Values{"token": {"sesam"}})
	b.want(http.StatusOK, "Imports", target.String(), url.Values{"token": {"sesame"}})
	if b.at.String() != wanted {
		t.Errorf("signing in led to %s, want %s", b.at, wanted)
	}
}

func TestOnlyLoopbackNeedsNoTokenOfTheUsers(t *testing.T) {
	t.Setenv(tokenVariable, "")
	for addr, needsToken := range map[string]bool{
		"127.0.0.1:8080": false, "localhost:0": false, "[::1]:8080": false,
		"": true, ":8080": true, "0.0.0.0:8080": true, "[::]:8080": true, "192.0.2.1:8080": true,
	} {
		for _, noToken := range []bool{false, true} {
			_, err := accessOptions{listen: addr, noToken: noToken}.resolve()
			if needsToken != (err != nil) || needsToken && !strings.Contains(err.Error(), tokenVariable) {
				t.Errorf("%q without a token: %v", addr, err)
			}
		}
		if _, err := (accessOptions{listen: addr, token: "sesame"}).resolve(); err != nil {
			t.Errorf("%q with a token: %v", addr, err)
		}
	}
	if _, err := (accessOptions{listen: "8080"}).resolve(); !strings.Contains(fmt.Sprint(err), "a host and a port") {
		t.Errorf("a port alone: %v", err)
	}
}
