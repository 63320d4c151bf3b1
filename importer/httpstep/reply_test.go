package httpstep_test

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rowstep/rowstep/importer/httpstep"
	"github.com/rowstep/rowstep/internal/dev/testserver"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
)

var (
	post = httpstep.Request{URL: "${API}/products"}
	row  = cells{"sku": "A"}
)

func TestStatuses(t *testing.T) {
	for status, state := range map[int]outcome.State{
		400: outcome.Rejected, 404: outcome.Rejected, 409: outcome.Rejected, 413: outcome.Rejected, 422: outcome.Rejected,
		408: outcome.Erred, 425: outcome.Erred, 500: outcome.Erred, 502: outcome.Erred,
	} {
		serve(t, answer(status, "no\x1b[0m such\r\n\tcolour"+strings.Repeat("é", 5000)))
		want := fmt.Sprintf("the server answered %d %s: no [0m such colouré", status, http.StatusText(status))
		if o := expect(t, state, want)(send(t, post, row)); len(o.Message) > 700 {
			t.Errorf("the message has %d bytes", len(o.Message))
		}
	}
	for status, kind := range map[int]plan.HaltKind{
		401: plan.Misconfigured, 403: plan.Misconfigured, 429: plan.Unavailable, 503: plan.Unavailable,
	} {
		serve(t, answer(status, ""))
		_ = expectHalt(t, kind, http.StatusText(status))(send(t, post, row))
	}
}

func TestRetryAfter(t *testing.T) {
	for _, tc := range []struct {
		status int
		value  string
		kind   plan.HaltKind
		want   time.Duration
	}{
		{429, "7", plan.RateLimited, 7 * time.Second},
		{429, "Wed, 25 Mar 2026 11:31:30 GMT", plan.RateLimited, 90 * time.Second},
		{503, "120", plan.Unavailable, 2 * time.Minute},
		{503, "Wed, 25 Mar 2026 11:00:00 GMT", plan.Unavailable, 0},
		{429, "99999999999999999999", plan.RateLimited, 24 * time.Hour},
		{429, "NaN", plan.Unavailable, 0},
	} {
		serve(t, answer(tc.status, "", "Retry-After", tc.value, "Date", "Wed, 25 Mar 2026 11:30:00 GMT"))
		if halt := expectHalt(t, tc.kind, "")(send(t, post, row)); halt.After != tc.want {
			t.Errorf("Retry-After: %s waits %s, want %s", tc.value, halt.After, tc.want)
		}
	}
}

func TestABusyServerDoesNotRestartAList(t *testing.T) {
	var calls atomic.Int32
	a := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if calls.Add(1) == 2 {
			answer(429, "", "Retry-After", "1")(w, r)
		}
	})
	expect(t, outcome.Succeeded, "")(send(t, httpstep.Request{URL: "${API}/{item}", Each: "parts"}, cells{"parts": "a|b"}))
	if got := a.requests(); len(got) != 3 || got[2].uri != "/b" {
		t.Errorf("sent %v", got)
	}
}

func TestNoReply(t *testing.T) {
	port, err := testserver.ReservePort()
	if err != nil {
		t.Fatal(err)
	}
	defer port.Release()
	t.Setenv("API", "http://"+port.Addr())
	_ = expectHalt(t, plan.Unavailable, "cannot reach the server: dial tcp ${API}")(send(t, post, row))

	serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	expect(t, outcome.Erred, "the request failed")(send(t, post, row))

	serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	c := products(post)
	c.Workflow[0].Timeout = 200 * time.Millisecond
	expect(t, outcome.Erred, "timed out after 200ms")(work(t.Context(), newItem(t, c, row)))
}

func TestOwnClient(t *testing.T) {
	server := httptest.NewUnstartedServer(answer(204, ""))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	t.Setenv("API", server.URL)
	_ = expectHalt(t, plan.Misconfigured, "certificate")(send(t, post, row))

	c := products(post)
	c.Workflow[0].Action = httpstep.Do(server.Client(), post)
	expect(t, outcome.Succeeded, "")(work(t.Context(), newItem(t, c, row)))
	if server.Client().CheckRedirect != nil {
		t.Error("the caller's client was changed")
	}
}

func TestRedirects(t *testing.T) {
	other := serve(t, nil)
	for _, tc := range []struct {
		status   int
		location string
		followed bool
	}{
		{307, "/moved", true}, {308, "/moved", true}, {303, "/moved", true},
		{301, "/moved", false}, {302, "/moved", false}, {307, "/products", false},
		{307, other.URL + "/moved?session=s3cret", false}, {303, other.URL, false},
	} {
		a := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/products" {
				answer(tc.status, "", "Location", tc.location)(w, r)
			}
		})
		if !tc.followed {
			halt := expectHalt(t, plan.Misconfigured, "not followed")(send(t, post, row))
			if strings.Contains(halt.Error(), "s3cret") {
				t.Error(halt)
			}
			continue
		}
		expect(t, outcome.Succeeded, "")(send(t, post, row))
		if got := a.requests(); len(got) != 2 || tc.status != 303 && got[1].body != got[0].body {
			t.Errorf("after %d: %v", tc.status, got)
		}
	}
	if got := other.requests(); len(got) != 0 {
		t.Errorf("another origin got %v", got)
	}
}

func TestEchoedSecretsStayOutOfMessages(t *testing.T) {
	t.Setenv("KEY", "zq7/Xy+w=<zq7")
	request := httpstep.Request{
		URL: "${API}/?key=${KEY}", RecordID: "id", Body: `{"key": "${KEY}"}`,
		Headers: map[string]string{"X-Key": "${KEY}", "Authorization": "Bearer literal-zq7"},
	}
	for _, status := range []int{200, 400, 401, 429, 500} {
		for _, padding := range []int{0, 290} { // the second cuts the excerpt inside a secret
			serve(t, func(w http.ResponseWriter, r *http.Request) {
				w.WriteHeader(status)
				_ = json.NewEncoder(w).Encode([]string{
					strings.Repeat("x", padding), r.Header.Get("X-Key"), r.RequestURI, r.Header.Get("Authorization"),
				})
			})
			o, err := send(t, request, row)
			if text := fmt.Sprint(o, err); strings.Contains(text, "zq7") || !strings.Contains(text, "${") {
				t.Errorf("status %d: %s", status, text)
			}
		}
	}
}

func TestOutputsReachTheUndo(t *testing.T) {
	a := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodDelete {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = io.WriteString(w, `{"data": {"id": 9007199254740993, "tags": ["a/b", 1.50, true, null, [1]]}}`)
	})
	it := newItem(t, products(httpstep.Request{
		URL: "${API}", RecordID: "data.id",
		Outputs: map[string]string{
			"a": "data.tags.0", "b": "data.tags.1", "c": "data.tags.2", "d": "data.tags.3", "e": "data.tags.4",
		},
		Undo: &httpstep.Request{Method: "DELETE", URL: "${API}/{record_id}/{a}"},
	}), row)
	o := expect(t, outcome.Succeeded, "")(work(t.Context(), it))
	if got := fmt.Sprint(o.Outputs); got != "[{a text a/b} {b decimal 1.5} {c boolean true} {d text } {e text [1]}]" {
		t.Error(got)
	}
	it.Undo, it.Calls[0].Earlier = true, &o
	undone := expect(t, outcome.Succeeded, "")(work(t.Context(), it))
	if got := a.requests()[1].uri; got != "/9007199254740993/a%2Fb" || len(undone.Notes) != 1 {
		t.Errorf("undo went to %s, with notes %q", got, undone.Notes)
	}
}

func TestUnusableReplies(t *testing.T) {
	request := httpstep.Request{URL: "${API}", RecordID: "items.0.id", MaxReplyBytes: 100}
	for body, want := range map[string]string{
		`{"items": []}`:          `has no field items.0.id: {"items": []}`,
		`{"items": null}`:        "has no field",
		"<html>":                 "is not JSON: <html>",
		strings.Repeat("1", 101): "is longer than 100 bytes",
	} {
		serve(t, answer(200, body))
		expect(t, outcome.Rejected, "the server accepted the request, but its reply "+want)(send(t, request, row))
	}
	serve(t, func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 64<<10))
		}
	})
	expect(t, outcome.Succeeded, "")(send(t, post, row)) // an endless reply that nobody needs
}
