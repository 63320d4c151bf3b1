package httpstep_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/rowstep/rowstep/importer/httpstep"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
)

func TestARefusalInsideA2xxFailsTheRow(t *testing.T) {
	byCode := &httpstep.Reject{When: `reply.result.code != 0`, Message: "{sku}: {reply.result.texts.0}"}
	for _, tc := range []struct {
		status int
		body   string
		reject *httpstep.Reject
		want   string // "" for success
	}{
		{200, `{"errors": [{"message": "no such colour"}]}`, nil, "no such colour"},
		{200, `{"ok": false, "error": "channel_not_found"}`, nil, "channel_not_found"},
		{201, `{"success": false}`, nil, "refused"},
		{200, `[{"success": false}]`, nil, "refused"},
		{200, `false`, nil, "refused"},
		{207, `<multistatus/>`, nil, "207"},
		{200, `{"ok": true, "errors": [ ], "error": null}`, nil, ""},
		{200, `{"errors": false, "data": {"ok": false}}`, nil, ""},
		{200, `thanks`, nil, ""},
		{200, `{"result": {"code": 7, "texts": ["too heavy"]}}`, byCode, "the server refused it: A: too heavy"},
		{207, `{"errors": ["only a hint"], "result": {"code": 0}}`, byCode, ""},
		{200, `thanks`, byCode, "is not JSON"},
		{200, `{"faults": []}`, &httpstep.Reject{When: "reply.faults != nil"}, ""},
		{200, `{"faults": [{"a": 1}]}`, &httpstep.Reject{When: "reply.faults != nil"}, `{"faults": [{"a": 1}]}`},
	} {
		serve(t, answer(tc.status, tc.body))
		state := outcome.Rejected
		if tc.want == "" {
			state = outcome.Succeeded
		}
		expect(t, state, tc.want)(send(t, httpstep.Request{URL: "${API}", Reject: tc.reject}, row))
	}
}

func TestAKeyInFlightIsTriedAgain(t *testing.T) {
	serve(t, answer(409, `{"title": "A request is outstanding for this Idempotency-Key"}`))
	expect(t, outcome.Erred, "409")(send(t, post, row))

	serve(t, answer(409, ""))
	it := newItem(t, products(post), row)
	it.Attempt = 2
	expect(t, outcome.Erred, "409")(work(t.Context(), it))
}

func TestARedirectToALoginPagePauses(t *testing.T) {
	for _, status := range []int{303, 307} {
		for target, page := range map[string]string{"/users/sign_in": "who are you?", "/anmelden": "<html><form>"} {
			serve(t, func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/products" {
					answer(status, "", "Location", target)(w, r)
				} else {
					fmt.Fprint(w, page)
				}
			})
			_ = expectHalt(t, plan.Misconfigured, target+", which looks like a login page")(send(t, post, row))
		}
	}
}

func TestAProxysRefusalIsNotTheRowsFault(t *testing.T) {
	for status, kind := range map[int]plan.HaltKind{
		407: plan.Misconfigured, 502: plan.Unavailable, 503: plan.Unavailable,
	} {
		target := serve(t, nil)
		proxy := serve(t, answer(status, ""))
		proxyURL, _ := url.Parse(proxy.URL)
		client := &http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(proxyURL)}}
		c := products(post)
		c.Workflow[0].Action = httpstep.Do(client, httpstep.Request{URL: "https://" + target.Listener.Addr().String()})
		_ = expectHalt(t, kind, http.StatusText(status))(work(t.Context(), newItem(t, c, row)))
		if got := proxy.only(t).method; got != http.MethodConnect {
			t.Errorf("the proxy got a %s", got)
		}
	}
}

func TestEchoedLiteralsAreHidden(t *testing.T) {
	serve(t, func(w http.ResponseWriter, r *http.Request) {
		answer(400, fmt.Sprint(r.RequestURI, r.Header))(w, r)
	})
	o, _ := send(t, httpstep.Request{
		URL:     "${API}/?v=2&shop=zq7%2Fshop&key=zq7&sku={sku}&other=${UNSET:-zq7-default}",
		Headers: map[string]string{"X-Shop": "zq7-literal", "X-Api-Key": "zq7k"},
	}, row)
	if strings.Contains(o.Message, "zq7") || !strings.Contains(o.Message, "?v=2&shop=[hidden]&key=[hidden]&sku=A") {
		t.Error(o.Message)
	}
}

func TestAnErrorPageIsQuotedByItsWords(t *testing.T) {
	serve(t, answer(502, "<html><head><title>502</title></head>\n<body><h1>No upstream</h1><hr>nginx</body></html>"))
	expect(t, outcome.Erred, "502 Bad Gateway: No upstream nginx")(send(t, post, row))
}
