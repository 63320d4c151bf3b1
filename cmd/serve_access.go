package cmd

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	_ "embed" // for the sign-in page
	"encoding/hex"
	"html/template"
	"net"
	"net/http"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/report/problem"
)

const tokenVariable = "ROWSTEP_TOKEN" //nolint:gosec // the name, not the token

// accessOptions are the flags that say who may reach serve.
type accessOptions struct {
	listen  string
	token   string
	noToken bool
}

// access is where serve listens, and whom it lets in.
type access struct {
	addr      *net.TCPAddr
	token     string // "" lets in whoever calls from this machine
	generated bool   // serve made the token, so it must show it
}

func (o accessOptions) resolve() (access, error) {
	addr, err := net.ResolveTCPAddr("tcp", o.listen)
	if err != nil {
		return access{}, usagef("--listen: %v; give a host and a port, such as 127.0.0.1:8080", err)
	}
	token := strings.TrimSpace(cmp.Or(o.token, os.Getenv(tokenVariable)))
	switch {
	case token != "" && o.noToken:
		return access{}, usagef("--no-token contradicts --token or %s; leave out one of them", tokenVariable)
	case token == "" && !addr.IP.IsLoopback():
		return access{}, usagef("--listen %s lets other machines in, so it needs a token; "+
			"set %s to a long random secret, or listen on 127.0.0.1", o.listen, tokenVariable)
	case token == "" && !o.noToken:
		return access{addr: addr, token: rand.Text(), generated: true}, nil
	}
	return access{addr: addr, token: token}, nil
}

// guard lets through the requests that may be answered.
func (a access) guard(next http.Handler) http.Handler {
	if a.token == "" {
		return localOnly(next)
	}
	// Browsers send a cookie to every port of a host, so each token has a name of its own.
	session := hmac.New(sha256.New, []byte(a.token))
	session.Write([]byte("browser session"))
	sum := hex.EncodeToString(session.Sum(nil))
	return &tokenGuard{next: next, token: a.token, cookie: http.Cookie{
		Name: "rowstep-" + sum[:8], Value: sum[8:], Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode,
	}}
}

var forwardingHeaders = []string{
	"Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-Ip",
}

// localOnly admits those who call a loopback name directly. A web page can make its
// own host name resolve to this machine, but not leave that name out of the Host header.
func localOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := (&url.URL{Host: r.Host}).Hostname()
		switch {
		case !strings.EqualFold(host, "localhost") && !net.ParseIP(host).IsLoopback():
			problem.New(http.StatusForbidden, "this server answers to localhost and loopback addresses; "+
				"to reach it as %q, start it with a token", r.Host).Send(w)
		case slices.ContainsFunc(forwardingHeaders, func(name string) bool { return r.Header[name] != nil }):
			problem.New(http.StatusForbidden, "this server answers no forwarded request; "+
				"to reach it through a proxy, start it with a token").Send(w)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// tokenGuard admits the callers who have the token, and the browsers that have signed in with it.
type tokenGuard struct {
	next   http.Handler
	token  string
	cookie http.Cookie
}

func (g *tokenGuard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	switch {
	case r.Method == http.MethodGet && query.Has("token"):
		g.signIn(w, r, query.Get("token"))
	case r.Method == http.MethodPost && query.Has("sign-in"):
		r.Body = http.MaxBytesReader(w, r.Body, 16<<10)
		g.signIn(w, r, r.PostFormValue("token"))
	case r.URL.Path == "/healthz" || g.admits(r):
		g.next.ServeHTTP(w, r)
	default:
		refuse(w, r, false)
	}
}

func (g *tokenGuard) admits(r *http.Request) bool {
	if cookie, err := r.Cookie(g.cookie.Name); err == nil && sameSecret(cookie.Value, g.cookie.Value) {
		return true
	}
	if scheme, value, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return sameSecret(strings.TrimSpace(value), g.token)
	}
	_, password, _ := r.BasicAuth()
	return sameSecret(password, g.token)
}

// signIn sets the cookie, and sends the browser to the same page without the token in its address.
func (g *tokenGuard) signIn(w http.ResponseWriter, r *http.Request, given string) {
	if !sameSecret(strings.TrimSpace(given), g.token) {
		refuse(w, r, true)
		return
	}
	cookie := g.cookie
	cookie.Secure = strings.HasPrefix(r.Header.Get("X-Forwarded-Proto"), "https") ||
		strings.Contains(r.Header.Get("Forwarded"), "proto=https") || strings.HasPrefix(r.Header.Get("Origin"), "https:")
	http.SetCookie(w, &cookie)
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Location", samePage(r, ""))
	w.WriteHeader(http.StatusSeeOther)
}

// samePage is the request's address without what signing in adds to it, and with the
// parameter extra, if any. It is relative, so it holds behind a proxy that changes
// the scheme, the host or the prefix.
func samePage(r *http.Request, extra string) string {
	query := r.URL.Query()
	query.Del("token")
	query.Del("sign-in")
	if extra != "" {
		query.Set(extra, "")
	}
	_, page := path.Split(r.URL.Path)
	return (&url.URL{Path: "./" + page, RawQuery: query.Encode()}).String()
}

func sameSecret(given, secret string) bool {
	got, want := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(secret)) // of one length
	return hmac.Equal(got[:], want[:])
}

//go:embed sign_in.html
var signInPage string

// refuse gives a browser the sign-in page, and any other caller a problem document.
func refuse(w http.ResponseWriter, r *http.Request, wrongToken bool) {
	header := w.Header()
	header.Set("Cache-Control", "no-store")
	if !strings.Contains(r.Header.Get("Accept"), "text/html") {
		if r.Header.Get("Sec-Fetch-Dest") == "" { // for a page's own request, a browser would open a dialog
			header.Add("WWW-Authenticate", `Basic realm="rowstep", charset="UTF-8"`)
		}
		header.Add("WWW-Authenticate", `Bearer realm="rowstep"`)
		problem.New(http.StatusUnauthorized,
			"the token is missing or wrong; send it as a bearer token, or as the password of any user name").Send(w)
		return
	}
	header.Set("WWW-Authenticate", `Bearer realm="rowstep"`)
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("Content-Security-Policy",
		"default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'")
	header.Set("Referrer-Policy", "same-origin")
	w.WriteHeader(http.StatusUnauthorized)
	page := struct {
		Action     string
		WrongToken bool
	}{samePage(r, "sign-in"), wrongToken || r.Header.Get("Authorization") != ""}
	_ = template.Must(template.New("").Parse(signInPage)).Execute(w, page) // fails only if the caller has left
}
