package httpstep_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/importer/httpstep"
	"github.com/rowstep/rowstep/workflow"
)

// story tells the requests in order, each with the number of the first that had its key.
func (a *api) story(tell func(received) string) string {
	var keys, lines []string
	for _, r := range a.requests() {
		keys = append(keys, r.header.Get("Idempotency-Key"))
		lines = append(lines, fmt.Sprint(tell(r), "#", slices.Index(keys, keys[len(keys)-1])))
	}
	return strings.Join(lines, " ")
}

func byAddress(r received) string { return r.method + r.uri }
func byBody(r received) string    { return strings.ReplaceAll(r.body, `"`, "") }

func (f *fleet) retry(s *workflow.Status) *workflow.Status {
	f.t.Helper()
	return f.settle(f.Retry(f.ctx, s.ID, workflow.RetryOptions{}))
}

func TestElementsThatWereAcceptedAreNotSentAgainAndAreUndone(t *testing.T) {
	var refused atomic.Value
	refused.Store("/b")
	a := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == refused.Load() {
			w.WriteHeader(http.StatusUnprocessableEntity)
		}
	})
	undo := &httpstep.Request{Method: "DELETE", URL: "${API}/{item}"}
	f := startFleet(t, products(httpstep.Request{URL: "${API}/{item}", Each: "parts", Undo: undo}))
	status := f.run("SKU,parts\nK,a|b|c|d\n")
	refused.Store("/d")
	status = f.retry(status)
	f.expect(status, "completed: 0 succeeded, 1 failed, 0 dead, 0 retries")
	status = f.settle(f.Revert(f.ctx, status.ID, workflow.RevertOptions{}))
	const want = "POST/a#0 POST/b#1 POST/b#2 POST/c#3 POST/d#4 DELETE/a#5 DELETE/b#6 DELETE/c#7"
	if got := a.story(byAddress); got != want || status.Reverted != 1 {
		t.Errorf("got  %s\nwant %s\n%+v", got, want, status)
	}
}

func TestAReplyWithoutItsOutputKeepsItsKeyAndIsNotCalledReverted(t *testing.T) {
	a := serve(t, answer(200, "{}"))
	undo := &httpstep.Request{Method: "DELETE", URL: "${API}/{sku}"}
	f := startFleet(t, products(httpstep.Request{URL: "${API}/{sku}", RecordID: "id", Undo: undo}))
	status := f.retry(f.run("SKU\nA\n"))
	status = f.settle(f.Revert(f.ctx, status.ID, workflow.RevertOptions{}))
	if got := a.story(byAddress); got != "POST/A#0 POST/A#0" {
		t.Error(got)
	}
	row := f.rows(status.ID)[0]
	if row.State != workflow.RowFailed || !strings.Contains(row.Message, "remove it by hand") {
		t.Errorf("%+v", row)
	}
}

func TestABulkRequestIsRepeatedAsItWas(t *testing.T) {
	replies := make(chan http.HandlerFunc, 5)
	replies <- answer(500, "")
	replies <- answer(200, `[{"id": 1}, {"id": 2}]`)
	replies <- answer(207, `[{"id": 1}, {"status": 422}, {}]`)
	replies <- answer(200, `[{"id": 4}]`)
	a := serve(t, func(w http.ResponseWriter, r *http.Request) { (<-replies)(w, r) })
	c := products(httpstep.Request{
		URL: "${API}", When: `sku != "S"`, RecordsPerRequest: 10, Replies: ".", RecordID: "id",
		Body: `{"$each": "records", "$value": "{sku}"}`,
	})
	c.Workflow[0].Backoff = time.Millisecond
	f := startFleet(t, c)
	status := f.run("SKU\nA\nS\nB\nC\n")
	f.expect(status, "completed: 1 succeeded, 3 failed, 0 dead, 3 retries")
	if message := f.rows(status.ID)[0].Message; !strings.Contains(message, "has 2 entries for 3 records") {
		t.Error(message)
	}
	status = f.retry(f.retry(status))
	if got := a.story(byBody); got != "[A,B,C]#0 [A,B,C]#0 [A,B,C]#0 [B]#3" || status.Succeeded != 3 {
		t.Errorf("%s\n%+v", got, f.rows(status.ID))
	}
}

func TestABulkReplyThatHidesItsErrorsIsNoSuccess(t *testing.T) {
	for reply, replies := range map[string]string{
		`{"results": [{"ok": true}]}`: "",
		`[41]`:                        "",
		`[true, false]`:               "",
		`[false, false]`:              ".",
		`{"results": [{"ok": true}, {"ok": false}]}`:                       "",
		`{"errors": true, "items": [{"index": {"error": "x"}}, {"a": 1}]}`: "items",
	} {
		serve(t, answer(200, reply))
		f := startFleet(t, products(httpstep.Request{URL: "${API}", RecordsPerRequest: 10, Replies: replies}))
		f.expect(f.run(skus(2)), "completed: 0 succeeded, 2 failed, 0 dead, 0 retries")
	}
}

func TestAFileThatGivesNoStepAnythingToDoIsRefused(t *testing.T) {
	imp, err := importer.New(products(httpstep.Request{URL: "${API}/{sku}"}))
	if err != nil {
		t.Fatal(err)
	}
	_, err = workflow.Check(t.Context(), imp, strings.NewReader("price\n1\n"), workflow.CheckOptions{})
	if !errors.Is(err, workflow.ErrInvalidFile) || !strings.Contains(err.Error(), "SKU") {
		t.Errorf("got %v", err)
	}
}

func TestOnceAndNotify(t *testing.T) {
	var hookIsUp atomic.Bool
	a := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/hook" && !hookIsUp.Swap(true) {
			w.WriteHeader(http.StatusBadGateway)
		}
	})
	c := products(httpstep.Request{URL: "${API}/refresh"})
	c.Workflow[0].Once = true
	c.Notify = []importer.Notifier{
		httpstep.Notify(nil, httpstep.Request{URL: "${API}/hook"}),
		httpstep.Notify(nil, httpstep.Request{URL: "${API}/chat", Body: `["{event}", "{status.succeeded}"]`}),
		httpstep.Notify(nil, httpstep.Request{URL: "${API}/pager"}, importer.Failed),
	}
	f := startFleet(t, c)
	f.expect(f.run(skus(3)), "completed: 3 succeeded, 0 failed, 0 dead, 0 retries")
	for len(a.requests()) < 4 {
		f.check(f.ctx.Err())
		time.Sleep(20 * time.Millisecond)
	}
	got := map[string][]received{}
	for _, r := range a.requests() {
		got[r.uri] = append(got[r.uri], r)
	}
	if len(got["/refresh"]) != 1 || len(got["/chat"]) != 1 || len(got["/hook"]) != 2 {
		t.Fatal(a.story(byAddress))
	}
	var told struct{ Event, Text, State string }
	first, second := got["/hook"][0], got["/hook"][1]
	f.check(json.Unmarshal([]byte(second.body), &told))
	if told.Event != "completed" || told.State != "completed" || told.Text == "" ||
		first.header.Get("Idempotency-Key") != second.header.Get("Idempotency-Key") {
		t.Errorf("the hook got %v and %v", first, second)
	}
	if body := got["/chat"][0].body; body != `["completed",3]` {
		t.Error(body)
	}
}
