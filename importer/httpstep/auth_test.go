package httpstep_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rowstep/rowstep/importer/httpstep"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
)

const clientSecret = "zq7-client/secret"

// issuer is a token endpoint, at ${TOKEN_URL}, whose latest token alone is valid.
type issuer struct {
	mu       sync.Mutex
	issued   int
	revoked  bool
	lifetime int              // in seconds
	inForm   bool             // it wants the secret in the form, and not in a header
	trouble  http.HandlerFunc // answers in its place
}

var signedIn = &httpstep.Auth{
	TokenURL: "${TOKEN_URL}", ClientID: "shop", ClientSecret: "${SECRET}", Scope: "read write",
}

func startIssuer(t *testing.T, i *issuer) *issuer {
	server := httptest.NewServer(i)
	t.Cleanup(server.Close)
	t.Setenv("TOKEN_URL", fmt.Sprintf("%s/%p", server.URL, i)) // a port may be used again
	t.Setenv("SECRET", clientSecret)
	return i
}

func (i *issuer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	i.mu.Lock()
	defer i.mu.Unlock()
	_, secret, _ := r.BasicAuth()
	if i.inForm {
		secret = r.PostFormValue("client_secret")
	}
	w.Header().Set("Content-Type", "application/json")
	switch {
	case i.trouble != nil:
		i.trouble(w, r)
	case strings.ReplaceAll(secret, "%2F", "/") != clientSecret, r.PostFormValue("scope") != "read write",
		r.PostFormValue("grant_type") != "client_credentials":
		answer(401, fmt.Sprintf(`{"error": "invalid_client", "error_description": "not %s"}`, secret))(w, r)
	default:
		i.issued++
		i.revoked = false
		fmt.Fprintf(w, `{"access_token": "zq7-token-%d", "token_type": "Bearer", "expires_in": %d}`, i.issued, i.lifetime)
	}
}

func (i *issuer) guard(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		i.mu.Lock()
		valid := !i.revoked && r.Header.Get("Authorization") == fmt.Sprintf("Bearer zq7-token-%d", i.issued)
		i.mu.Unlock()
		if !valid {
			answer(401, "bad token")(w, r)
			return
		}
		next(w, r)
	}
}

func (i *issuer) change(fn func()) int {
	i.mu.Lock()
	defer i.mu.Unlock()
	fn()
	return i.issued
}

func (i *issuer) count() int { return i.change(func() {}) }

func TestOneTokenIsSharedAndRenewedOnceAfterA401(t *testing.T) {
	i := startIssuer(t, &issuer{lifetime: 3600, inForm: true})
	serve(t, i.guard(answer(200, "")))
	for want := 1; want <= 2; want++ {
		var sending sync.WaitGroup
		for range 8 {
			it := newItem(t, products(httpstep.Request{URL: "${API}", Auth: signedIn}), row)
			sending.Go(func() { expect(t, outcome.Succeeded, "")(work(t.Context(), it)) })
		}
		sending.Wait()
		if issued := i.change(func() { i.revoked = true }); issued != want {
			t.Fatalf("%d tokens were issued, want %d", issued, want)
		}
	}
}

func TestATokenIsRenewedBeforeItEnds(t *testing.T) {
	i := startIssuer(t, &issuer{lifetime: 1})
	a := serve(t, i.guard(answer(200, "")))
	request := httpstep.Request{URL: "${API}", Auth: signedIn}
	expect(t, outcome.Succeeded, "")(send(t, request, row))
	time.Sleep(800 * time.Millisecond)
	expect(t, outcome.Succeeded, "")(send(t, request, row))
	if i.count() != 2 || len(a.requests()) != 2 {
		t.Errorf("%d tokens for %d requests", i.count(), len(a.requests()))
	}
}

func TestTroubleWithTokensIsNoRowsFault(t *testing.T) {
	request := httpstep.Request{URL: "${API}", Auth: signedIn}
	a := serve(t, func(w http.ResponseWriter, r *http.Request) { answer(401, r.Header.Get("Authorization"))(w, r) })
	check := func(kind plan.HaltKind, want string) {
		t.Helper()
		if halt := expectHalt(t, kind, want)(send(t, request, row)); strings.Contains(halt.Error(), "zq7") {
			t.Errorf("a secret is in: %v", halt)
		}
	}
	i := startIssuer(t, &issuer{lifetime: 3600})
	check(plan.Misconfigured, "401 Unauthorized: Bearer [hidden]")
	if i.count() != 2 || len(a.requests()) != 2 {
		t.Errorf("%d tokens for %d requests", i.count(), len(a.requests()))
	}

	startIssuer(t, &issuer{inForm: true})
	t.Setenv("SECRET", "zq7-wrong")
	check(plan.Misconfigured, "the token endpoint answered 401 Unauthorized: invalid_client")

	startIssuer(t, &issuer{trouble: answer(503, clientSecret)})
	check(plan.Unavailable, "the token endpoint answered 503")
	startIssuer(t, &issuer{trouble: func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }})
	check(plan.Unavailable, "the token endpoint gave no token")
	startIssuer(t, &issuer{trouble: answer(200, "{}")})
	check(plan.Misconfigured, "missing access_token")
}

func TestAnUndoGetsTheTokenOnlyAtTheSameOrigin(t *testing.T) {
	startIssuer(t, &issuer{})
	other := serve(t, nil)
	same := serve(t, nil)
	for a, want := range map[*api]string{same: "Bearer zq7-token-1", other: ""} {
		undo := &httpstep.Request{Method: "DELETE", URL: a.URL + "/{sku}"}
		it := newItem(t, products(httpstep.Request{URL: "${API}/products/{sku}", Auth: signedIn, Undo: undo}), row)
		it.Undo = true
		expect(t, outcome.Succeeded, "")(work(t.Context(), it))
		if got := a.only(t).header.Get("Authorization"); got != want {
			t.Errorf("the undo has %q, want %q", got, want)
		}
	}
}
