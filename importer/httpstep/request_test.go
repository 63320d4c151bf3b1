package httpstep_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/importer/httpstep"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
)

func TestValuesAreEscapedForTheirPlace(t *testing.T) {
	a := serve(t, nil)
	t.Setenv("API", a.URL+"/v2/")
	t.Setenv("KEY", "a+b&c")
	const sku = `A/1 "ü"?#&${KEY}{price}`
	expect(t, outcome.Succeeded, "")(send(t, httpstep.Request{
		Method: "put", URL: "${API}/größe s/{sku}?q={sku}&key=${KEY}&p={parts}",
		Headers: map[string]string{"x-sku": "is {sku}", "X-Blank": "{price}", "Accept": "text/plain"},
		Body:    `{"label": "is {sku}", "kept": "{{sku}} $${KEY} { sku }"}`,
	}, cells{"sku": sku, "parts": "a | b"}))
	got := a.only(t)
	for _, pair := range [][2]string{
		{got.method, "PUT"},
		{got.uri, "/v2/gr%C3%B6%C3%9Fe%20s/A%2F1%20%22%C3%BC%22%3F%23&$%7BKEY%7D%7Bprice%7D" +
			"?q=A%2F1%20%22%C3%BC%22%3F%23%26%24%7BKEY%7D%7Bprice%7D&key=a%2Bb%26c&p=a%7Cb"},
		{got.header.Get("X-Sku"), "is " + sku},
		{fmt.Sprint(got.header["X-Blank"], got.header["Accept"], got.header["Content-Type"]),
			"[] [text/plain] [application/json]"},
		{got.body, `{"kept":"{sku} ${KEY} { sku }","label":"is A/1 \"ü\"?#\u0026${KEY}{price}"}`},
	} {
		if pair[0] != pair[1] {
			t.Errorf("got  %s\nwant %s", pair[0], pair[1])
		}
	}
}

func TestACellStaysInItsSegment(t *testing.T) {
	a := serve(t, nil)
	pieces := []string{".", "..", "/", `\`, "%2e", "%", "?", "#", "@", ":", ";", "a", "é", "\n", "&"}
	random, sent := rand.New(rand.NewPCG(3, 4)), 0
	for range 300 {
		var sku string
		for range 1 + random.IntN(4) {
			sku += pieces[random.IntN(len(pieces))]
		}
		o, err := send(t, httpstep.Request{URL: "${API}/a b/{sku}/z"}, cells{"sku": sku})
		if o.State == outcome.Rejected && o.Column == "sku" {
			continue
		}
		expect(t, outcome.Succeeded, "")(o, err)
		segments := strings.Split(a.requests()[sent].uri, "/")
		got, _ := url.PathUnescape(segments[2])
		if len(segments) != 4 || got != strings.TrimSpace(sku) || got == ".." || got == "." {
			t.Fatalf("%q became %q", sku, segments)
		}
		sent++
	}
	if sent < 150 {
		t.Errorf("only %d of 300 values were sent", sent)
	}
}

func TestUnfitCellsFailTheirRow(t *testing.T) {
	a := serve(t, nil)
	request := httpstep.Request{URL: "${API}/products/{sku}", Headers: map[string]string{"X-Sku": "{sku}"}}
	for sku, want := range map[string]string{
		"": "SKU is blank", "..": "dots lead", "a/../b": "dots lead", `..\b`: "dots lead", "a\r\nb: c": "line break",
	} {
		expect(t, outcome.Rejected, want)(send(t, request, cells{"sku": sku}))
	}
	expect(t, outcome.Rejected, `for "b*two": parts is not a number`)(send(t,
		httpstep.Request{URL: "${API}", Each: "parts", Body: `["{item.qty:number}"]`}, cells{"parts": "a*1|b*two"}))
	if got := a.requests(); len(got) != 0 {
		t.Errorf("sent %v", got)
	}
}

func TestBodies(t *testing.T) {
	full := cells{"sku": "007", "price": "12345678901234567890.10", "stock": "3", "active": "true", "parts": "a*2|b"}
	for _, tc := range []struct {
		request httpstep.Request
		row     cells
		want    string
	}{
		{httpstep.Request{}, full,
			`{"active":true,"parts":["a*2","b"],"price":"12345678901234567890.1","sku":"007","stock":3}`},
		{httpstep.Request{}, cells{"sku": "A", "price": ""}, `{"price":null,"sku":"A"}`},
		{httpstep.Request{Each: "parts"}, cells{"parts": "a"}, `{"index":1,"item":"a","parts":["a"]}`},
		{httpstep.Request{Method: "DELETE"}, full, ``},
		{httpstep.Request{Body: ` [1.10, null, "{price:number}", "{stock:text}", "{parts:text}", "{row}"] `}, full,
			`[1.10,null,12345678901234567890.1,"3","a*2|b",2]`},
		{httpstep.Request{Body: `{"p": "{price}", "l": {"$each": "parts"}}`}, cells{"sku": "A"}, `{}`},
		{httpstep.Request{Body: `{"$each": "parts", "id": "{item.sku}", "n": "{item.qty:number}"}`}, full,
			`[{"id":"a","n":2},{"id":"b","n":null}]`},
	} {
		a := serve(t, nil)
		tc.request.URL = "${API}"
		expect(t, outcome.Succeeded, "")(send(t, tc.request, tc.row))
		if got := a.only(t).body; got != tc.want {
			t.Errorf("got  %s\nwant %s", got, tc.want)
		}
	}
}

func TestAnAbsentColumnsDefaultServesNewRecordsOnly(t *testing.T) {
	for _, tc := range []struct {
		request httpstep.Request
		want    string
	}{
		{httpstep.Request{}, `{"parts":["x"],"price":"1","sku":"A","stock":0}`},
		{httpstep.Request{Method: "PATCH"}, `{"price":"1","sku":"A"}`},
		{httpstep.Request{Method: "PATCH", Body: `{"a": "{stock} left", "b": ["{stock}"], "c": {"$each": "parts"}}`}, `{}`},
		{httpstep.Request{Form: map[string]string{"s": "{stock}", "a": "{active}", "n": "a&b {sku}"}}, `n=a%26b+A&s=0`},
		{httpstep.Request{Method: "PATCH", Form: map[string]string{"s": "{stock}", "p": "{price}"}}, `p=1`},
	} {
		a := serve(t, nil)
		tc.request.URL = "${API}"
		c := products(tc.request)
		c.Columns[1].Default = "1"
		c.Columns[2].Default = "0"
		c.Columns[4].Default = "x"
		expect(t, outcome.Succeeded, "")(work(t.Context(), newItem(t, c, cells{"sku": "A", "price": ""})))
		got := a.only(t)
		isForm := strings.Contains(got.header.Get("Content-Type"), "form")
		if got.body != tc.want || isForm != (tc.request.Form != nil) {
			t.Errorf("got  %s as %s\nwant %s", got.body, got.header.Get("Content-Type"), tc.want)
		}
	}
}

func TestAGroupIsSentWithItsRows(t *testing.T) {
	a := serve(t, nil)
	c := products(httpstep.Request{URL: "${API}"})
	c.GroupBy = "sku"
	expect(t, outcome.Succeeded, "")(work(t.Context(),
		newItem(t, c, cells{"sku": "A", "stock": "1"}, cells{"sku": "A", "stock": "2"})))
	if got := a.only(t).body; got != `{"rows":[{"sku":"A","stock":1},{"sku":"A","stock":2}],"sku":"A","stock":1}` {
		t.Error(got)
	}
}

func TestSkips(t *testing.T) {
	a := serve(t, nil)
	for want, request := range map[string]httpstep.Request{
		"[]": {URL: "${API}", When: "price > 0"},
		"[no request was sent: the file has no column parts]": {URL: "${API}", Each: "parts"},
		"[no request was sent: the file has no column SKU]":   {URL: "${API}/{sku}"},
	} {
		if o := expect(t, outcome.Skipped, "")(send(t, request, cells{"price": ""})); fmt.Sprint(o.Notes) != want {
			t.Errorf("notes %q, want %s", o.Notes, want)
		}
	}
	if got := a.requests(); len(got) != 0 {
		t.Errorf("sent %v", got)
	}
}

func TestIdempotencyKeys(t *testing.T) {
	a := serve(t, nil)
	it := newItem(t, products(httpstep.Request{
		URL: "${API}/{item}", Each: "parts", When: `item != "b"`,
		Undo: &httpstep.Request{Method: "DELETE", URL: "${API}/{item}"},
	}), cells{"parts": "a|b|c"})
	for _, change := range []func(){
		func() {}, func() { it.Attempt++ }, func() { it.Calls[0].Rejections++ }, func() { it.Undo = true },
	} {
		change()
		expect(t, outcome.Succeeded, "")(work(t.Context(), it))
	}
	var keys, got []string
	for _, r := range a.requests() {
		key := r.header.Get("Idempotency-Key")
		keys = append(keys, key)
		got = append(got, fmt.Sprint(r.method, r.uri, slices.Index(keys, key)))
	}
	if want := "POST/a0 POST/c1 POST/a0 POST/c1 POST/a4 POST/c5 DELETE/a6 DELETE/c7"; strings.Join(got, " ") != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestEachRequestIsPacedWrappedAndTraced(t *testing.T) {
	a := serve(t, nil)
	var events []string
	c := products(httpstep.Request{URL: "${API}", Each: "parts"})
	c.Workflow[0].Rate = "5/s"
	c.AroundSave = func(ctx context.Context, row *importer.Row[struct{}], save func(context.Context) error) error {
		deadline, _ := ctx.Deadline()
		events = append(events, fmt.Sprint("save ", row.Text("sku"), " ", time.Until(deadline) <= plan.DefaultTimeout))
		return save(ctx)
	}
	it := newItem(t, c, cells{"sku": "K", "parts": "a|b"})
	it.Pace = func(ctx context.Context, first bool) error {
		_, limited := ctx.Deadline()
		events = append(events, fmt.Sprint("pace ", first, limited))
		return nil
	}
	span := trace.NewSpanContext(trace.SpanContextConfig{
		TraceID: trace.TraceID{1}, SpanID: trace.SpanID{2}, TraceFlags: trace.FlagsSampled,
	})
	expect(t, outcome.Succeeded, "")(work(trace.ContextWithSpanContext(t.Context(), span), it))
	if got := strings.Join(events, ", "); got != "pace true false, save K true, pace false false, save K true" {
		t.Error(got)
	}
	if got := a.requests()[1].header.Get("Traceparent"); got != "00-01000000000000000000000000000000-0200000000000000-01" {
		t.Errorf("traceparent %q", got)
	}
}

func TestBadVariablesPause(t *testing.T) {
	request := httpstep.Request{URL: "${API}/{sku}", Headers: map[string]string{"X-Key": "${KEY}"}}
	a := serve(t, nil)
	for _, tc := range []struct{ api, key, want string }{
		{"", "k", "variable API is not set"},
		{a.URL, "", "variable KEY is not set"},
		{"hidden", "k", "check API"},
		{"http://", "k", "check API"},
		{a.URL, "hidden\nline", "the header X-Key has a line break"},
	} {
		t.Setenv("API", tc.api)
		t.Setenv("KEY", tc.key)
		halt := expectHalt(t, plan.Misconfigured, tc.want)(send(t, request, cells{"sku": a.Listener.Addr().String()}))
		if strings.Contains(halt.Error(), "hidden") {
			t.Error(halt)
		}
	}
	if got := a.requests(); len(got) != 0 {
		t.Errorf("sent %v", got)
	}
}

func TestMistakesInTheDeclaration(t *testing.T) {
	const address = "${API}/products"
	for _, tc := range []struct {
		request httpstep.Request
		want    string
	}{
		{httpstep.Request{}, "url: is required"},
		{httpstep.Request{URL: "{sku}"}, "path or the query only"},
		{httpstep.Request{URL: "https://{sku}.example.com/"}, "path or the query only"},
		{httpstep.Request{URL: "https://example.com:{stock}/"}, "path or the query only"},
		{httpstep.Request{URL: "${API}{sku}"}, "path or the query only"},
		{httpstep.Request{URL: "example.com/{sku}"}, "not a valid http://"},
		{httpstep.Request{URL: "ftp://example.com/"}, "not a valid http://"},
		{httpstep.Request{URL: "${API}/%{sku}"}, "not a valid http://"},
		{httpstep.Request{URL: "${API}/{skuu}"}, `url: unknown name "skuu"; did you mean "sku"?`},
		{httpstep.Request{URL: address, Method: "PSOT"}, `did you mean "POST"?`},
		{httpstep.Request{URL: address, Headers: map[string]string{"host": "{sku}"}}, "headers.host: follows from the URL"},
		{httpstep.Request{URL: address, Headers: map[string]string{"a b": ""}}, "not a valid header name"},
		{httpstep.Request{URL: address, Body: `{"a": {sku}}`}, "body: is not JSON"},
		{httpstep.Request{URL: address, Body: `{"$each": "sku"}`}, "body.each: column \"sku\" is not a list"},
		{httpstep.Request{URL: address, Each: "parts", RecordID: "id"}, "several replies"},
		{httpstep.Request{URL: address + "/{id}", Outputs: map[string]string{"id": "id"}}, `unknown name "id"`},
		{httpstep.Request{URL: address, Undo: &httpstep.Request{URL: "${API}/{id}"}}, `undo.url: unknown name "id"`},
		{httpstep.Request{URL: address, Undo: &httpstep.Request{URL: address, When: "true"}}, "undo: takes no each"},
		{httpstep.Request{URL: address + "/{sku}", RecordsPerRequest: 9}, `url: "sku" belongs to one record`},
		{httpstep.Request{URL: address, RecordsPerRequest: 9, Body: `{"a": 1}`}, "body: has no place for the records"},
		{httpstep.Request{URL: address, RecordsPerRequest: 9, RecordID: "id"}, "record_id need replies"},
		{httpstep.Request{URL: address, RecordsPerRequest: 9, Each: "parts"}, "each: cannot go with"},
		{httpstep.Request{URL: address, Replies: "results"}, "replies: needs records_per_request"},
		{httpstep.Request{URL: address, Body: `{"$each": "records"}`}, "needs records_per_request"},
		{httpstep.Request{URL: address, Body: `1`, Form: map[string]string{"a": "b"}}, "form: takes the place of body"},
		{httpstep.Request{URL: address, Body: `"{reply.id}"`}, `unknown name "reply.id"`},
		{httpstep.Request{URL: address, Reject: &httpstep.Reject{}}, "reject.when: is required"},
		{httpstep.Request{URL: address, Auth: &httpstep.Auth{TokenURL: address}}, "auth.client_id: is required"},
	} {
		if _, err := importer.New(products(tc.request)); !strings.Contains(fmt.Sprint(err), tc.want) {
			t.Errorf("%+v: %v, want %s", tc.request, err, tc.want)
		}
	}
}
