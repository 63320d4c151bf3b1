package cmd

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/rowstep/rowstep/internal/report/problem"
)

const tokenVariable = "ROWSTEP_TOKEN" //nolint:gosec // the name, not the token

// listenAddress resolves --listen, and refuses to open the server to others without a token.
func listenAddress(text, token string) (*net.TCPAddr, error) {
	addr, err := net.ResolveTCPAddr("tcp", text)
	if err != nil {
		return nil, usagef("--listen: %v; give a host and a port, such as 127.0.0.1:8080", err)
	}
	if token == "" && !addr.IP.IsLoopback() {
		return nil, usagef("--listen %s lets other machines in, so it needs a token; set %s to a long random secret, or listen on 127.0.0.1",
			text, tokenVariable)
	}
	return addr, nil
}

// guard admits the callers who have the token. Without a token the server is on
// loopback, and guard admits those who call it by a loopback name: a web page
// can make its own host name resolve to this machine, but not leave that name
// out of the Host header.
func guard(next http.Handler, token string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case token == "" && !isLoopbackHost(r.Host):
			problem.New(http.StatusForbidden,
				"this server answers to localhost and loopback addresses; to reach it as %q, start it with a token", r.Host).Send(w)
		case token != "" && r.URL.Path != "/healthz" && !hasToken(r, token):
			w.Header().Add("WWW-Authenticate", `Basic realm="rowstep", charset="UTF-8"`)
			w.Header().Add("WWW-Authenticate", `Bearer realm="rowstep"`)
			problem.New(http.StatusUnauthorized,
				"the token is missing or wrong; send it as a bearer token, or as the password of any user name").Send(w)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func isLoopbackHost(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	return strings.EqualFold(name, "localhost") || net.ParseIP(name).IsLoopback()
}

func hasToken(r *http.Request, token string) bool {
	_, given, _ := r.BasicAuth()
	if scheme, value, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		given = strings.TrimSpace(value)
	}
	got, want := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(token)) // of one length
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1
}
