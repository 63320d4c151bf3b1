package httpstep_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/importer/httpstep"
	"github.com/rowstep/rowstep/workflow"
)

func skus(n int) string {
	sheet := "SKU\n"
	for i := range n {
		sheet += fmt.Sprintf("P%d\n", i)
	}
	return sheet
}

func TestTheRateHoldsAcrossWorkers(t *testing.T) {
	const rows, gap = 30, 50 * time.Millisecond
	a := serve(t, nil)
	c := products(post)
	c.Workflow[0].Rate, c.Workflow[0].ItemSize = "20/s", 1
	var workers [2]atomic.Int32
	c.AroundSave = func(ctx context.Context, _ *importer.Row[struct{}], save func(context.Context) error) error {
		workers[ctx.Value(workerKey{}).(int)].Add(1)
		return save(ctx)
	}
	f := startFleet(t, c)
	start := time.Now()
	f.expect(f.run(skus(rows)), "completed: 30 succeeded, 0 failed, 0 dead, 0 retries")
	// Load can delay a request and so bunch several, but never make one early.
	for i, r := range a.requests() {
		if since := r.at.Sub(start); since < time.Duration(i-1)*gap {
			t.Fatalf("request %d came after only %s", i+1, since)
		}
	}
	if first, second := workers[0].Load(), workers[1].Load(); first == 0 || second == 0 || first+second != rows {
		t.Errorf("the workers sent %d and %d requests", first, second)
	}
}

func TestTheImportWaitsOutRetryAfter(t *testing.T) {
	for _, status := range []int{429, 503} {
		var calls atomic.Int32
		a := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if calls.Add(1) == 2 {
				answer(status, "", "Retry-After", "1")(w, r)
			}
		})
		c := products(post)
		c.Workflow[0].Attempts, c.Workflow[0].Concurrency = 1, 1
		f := startFleet(t, c)
		f.expect(f.run(skus(5)), "completed: 5 succeeded, 0 failed, 0 dead, 0 retries")
		if got := a.requests(); len(got) != 6 || got[2].at.Sub(got[1].at) < time.Second {
			t.Errorf("after %d: %d requests, with a wait of %s", status, len(got), got[2].at.Sub(got[1].at))
		}
	}
}

func TestRefusedCredentialsPauseUntilResumed(t *testing.T) {
	a := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer renewed" {
			answer(401, "token expired")(w, r)
		}
	})
	t.Setenv("TOKEN", "outdated")
	f := startFleet(t, products(httpstep.Request{URL: "${API}",
		Headers: map[string]string{"Authorization": "Bearer ${TOKEN}"}}))
	status := f.run(skus(100))
	f.expect(status, "paused: 0 succeeded, 0 failed, 0 dead, 0 retries")
	refused := len(a.requests())
	if !strings.Contains(status.Reason, "401 Unauthorized: token expired") || refused > 10 {
		t.Errorf("paused after %d requests: %s", refused, status.Reason)
	}
	t.Setenv("TOKEN", "renewed")
	f.expect(f.settle(f.Resume(f.ctx, status.ID)), "completed: 100 succeeded, 0 failed, 0 dead, 0 retries")
	if sent := len(a.requests()) - refused; sent != 100 {
		t.Errorf("%d requests after the resume", sent)
	}
}

func TestKeysOverAttemptsPassesStepsAndImports(t *testing.T) {
	var mended atomic.Bool
	a := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if status := map[string]int{"/one/BAD": 422, "/one/DOWN": 500}[r.URL.Path]; status != 0 && !mended.Load() {
			w.WriteHeader(status)
		}
	})
	c := products(httpstep.Request{URL: "${API}/one/{sku}"})
	c.Workflow[0].Attempts, c.Workflow[0].Backoff = 2, time.Millisecond
	c.Workflow = append(c.Workflow, importer.Step[struct{}]{Name: "again",
		Action: httpstep.Do(nil, httpstep.Request{URL: "${API}/two/{sku}"})})
	f := startFleet(t, c)
	status := f.run("SKU\nOK\nBAD\nDOWN\n")
	f.expect(status, "completed: 1 succeeded, 1 failed, 1 dead, 1 retries")
	mended.Store(true)
	if status = f.settle(f.Retry(f.ctx, status.ID, workflow.RetryOptions{})); status.Succeeded != 3 {
		t.Fatalf("after the retry: %+v", status)
	}
	f.run("SKU\nOK\n")

	// For each address, the number of its requests and of the keys that it alone got.
	got, seen := map[string][2]int{}, map[string]bool{}
	for _, r := range a.requests() {
		n, key := got[r.uri], r.header.Get("Idempotency-Key")
		if n[0]++; !seen[key] {
			n[1]++
		}
		got[r.uri], seen[key] = n, true
	}
	want := "map[/one/BAD:[2 2] /one/DOWN:[3 1] /one/OK:[2 2] /two/BAD:[1 1] /two/DOWN:[1 1] /two/OK:[2 2]]"
	if fmt.Sprint(got) != want {
		t.Errorf("got  %v\nwant %s", got, want)
	}
}

func TestARowThatCannotBeSentFailsAlone(t *testing.T) {
	other := serve(t, nil)
	a := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/LONG":
			_, _ = io.WriteString(w, strings.Repeat(" ", 200))
		case "/OLD":
			http.Redirect(w, r, "/NEW", http.StatusPermanentRedirect)
			return
		}
		_, _ = io.WriteString(w, `{"id": 7}`)
	})
	f := startFleet(t, products(httpstep.Request{URL: "${API}/{sku}", RecordID: "id", MaxReplyBytes: 100}))
	host := other.Listener.Addr().String()
	status := f.run("SKU\nLONG\n..\nOLD\n@" + host + "\n/" + host + "/\n" + other.URL + "\n")
	f.expect(status, "completed: 4 succeeded, 2 failed, 0 dead, 0 retries")
	rows := f.rows(status.ID)
	if !strings.Contains(rows[0].Message, "longer than 100 bytes") || !strings.Contains(rows[1].Message, "dots lead") ||
		rows[2].RecordID != "7" {
		t.Errorf("%+v", rows)
	}
	if len(a.requests()) != 6 || len(other.requests()) != 0 {
		t.Errorf("the step's server got %v, and the other %v", a.requests(), other.requests())
	}
}

func TestSecretsReachNeitherRedisNorLogs(t *testing.T) {
	const secret = "zq7secret"
	t.Setenv("KEY", secret)
	serve(t, func(w http.ResponseWriter, r *http.Request) {
		status := map[string]int{"/A": 200, "/B": 422, "/C": 500, "/D": 401}[r.URL.Path]
		answer(status, "echo of "+r.RequestURI+" "+r.Header.Get("X-Key"))(w, r)
	})
	c := products(httpstep.Request{URL: "${API}/{sku}?key=${KEY}", Headers: map[string]string{"X-Key": "${KEY}"}})
	c.Workflow[0].Attempts, c.Workflow[0].Backoff = 2, time.Millisecond
	// Redis's own journal has every write, also those that are overwritten later.
	dir := t.TempDir()
	f := startFleet(t, c, "--dir", dir, "--appendonly", "yes", "--appendfsync", "no")
	finished, paused := f.run("SKU\nA\nB\nC\n"), f.run("SKU\nD\n")
	f.expect(finished, "completed: 1 succeeded, 1 failed, 1 dead, 1 retries")
	f.expect(paused, "paused: 0 succeeded, 0 failed, 0 dead, 0 retries")

	rows := f.rows(finished.ID)
	for place, text := range map[string]string{
		"the rejection": rows[1].Message, "the dead letter": rows[2].Message, "the reason": paused.Reason,
		"the log": readAll(t, f.log), "Redis": readAll(t, dir+"/*.aof") + readAll(t, dir+"/*/*.aof"),
	} {
		if strings.Contains(text, secret) || !strings.Contains(text, "?key=${KEY} ${KEY}") {
			t.Errorf("%s has the secret, or lacks the reply: %.2000q", place, text)
		}
	}
}

func readAll(t *testing.T, pattern string) (text string) {
	t.Helper()
	paths, _ := filepath.Glob(pattern)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		text += string(data)
	}
	return text
}
