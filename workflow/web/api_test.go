package web_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/rowstep/rowstep/internal/dev/testserver"
	"github.com/rowstep/rowstep/workflow"
	"github.com/rowstep/rowstep/workflow/web"
)

type importList struct {
	Imports []workflow.Status
	Next    string
}

type deadLetterList struct {
	DeadLetters []workflow.DeadLetter `json:"dead_letters"`
	Next        string
}

func TestImportsArePagedAndFiltered(t *testing.T) {
	s := newSite(t, web.Options{})
	for n := range 5 {
		s.upload(goodSheet, fmt.Sprint("param=n=", n), fmt.Sprint("tenant=t", n%2))
	}
	s.post("/api/imports/"+s.upload(goodSheet, "param=n=5").ID+"/pause", "").is(http.StatusOK)
	for query, want := range map[string]string{
		"?limit=2": "54|32|10|", "?limit=2&tenant=t0": "42|0|", "?state=paused": "5|", "?param=n=3": "3|",
		"?importer=orders": "|",
	} {
		got := ""
		for next := query; next != ""; {
			page := decode[importList](s.get("/api/imports"+next).is(http.StatusOK, `"imports":[`), http.StatusOK)
			for _, status := range page.Imports {
				got += status.Params["n"]
			}
			got, next = got+"|", page.Next
		}
		equal(t, query, got, want)
	}
}

func TestRowsFailuresAndResults(t *testing.T) {
	s := newSite(t, web.Options{})
	s.work()
	id := s.finished(mixedSheet)
	at := "/api/imports/" + id
	s.get("/api/imports/"+strings.ToLower(id[:12])).is(http.StatusOK, id, `"state":"completed"`, `"done":10`)

	for query, want := range map[string]string{
		"?limit=3": "234|56|", "?state=failed,dead&limit=2": "34|5|", "?state=pending": "|",
	} {
		got := ""
		for next := query; next != ""; {
			page := decode[struct {
				Rows []workflow.Row
				Next string
			}](s.get(at+"/rows"+next), http.StatusOK)
			for _, row := range page.Rows {
				got += fmt.Sprint(row.Number)
			}
			got, next = got+"|", page.Next
		}
		equal(t, query, got, want)
	}
	s.get(at+"/rows/5").is(http.StatusOK, `"record_id":"id-FLAKY-4"`, `"events":[`, "the shop hung up")
	s.get(at+"/rows/99").refused(http.StatusNotFound, "99")
	s.get(at+"/failures").is(http.StatusOK, "is discontinued", "cheap", "the shop hung up")

	r := s.get(at + "/results").is(http.StatusOK)
	equal(t, "disposition", r.header.Get("Content-Disposition"),
		"attachment; filename=products-results-"+path.Base(at)+".xlsx")
	_, err := excelize.OpenReader(strings.NewReader(r.body))
	s.check(err)
	equal(t, "lines of all results", strings.Count(s.get(at+"/results?format=jsonl").body, "\n"), 5)
	equal(t, "lines of failed results", strings.Count(s.get(at+"/results?format=csv&failed=true").body, "\n"), 1+3)
}

func TestControl(t *testing.T) {
	s := newSite(t, web.Options{})
	id := s.upload(mixedSheet).ID
	at := "/api/imports/" + id
	s.post(at+"/pause", "").is(http.StatusOK, `"state":"paused"`)
	s.post(at+"/retry", "").refused(http.StatusConflict, "")
	s.send(http.MethodDelete, at, "", nil).refused(http.StatusConflict, "")
	s.post(at+"/resume", "").is(http.StatusOK)
	s.post(at+"/cancel", "").is(http.StatusOK, `"state":"canceled"`)
	s.work()
	equal(t, "succeeded once canceled", s.wait(id).Succeeded, 0)

	s.post(at+"/retry", "max_errors=0").is(http.StatusOK, `"pass":2`)
	equal(t, "state under the new limit", s.wait(id).State, workflow.Failed)
	s.post(at+"/retry?max_errors=100%25", "").is(http.StatusOK)
	equal(t, "succeeded once retried", s.wait(id).Succeeded, 2)

	equal(t, "steps", fmt.Sprint(s.post(at+"/revert", "").refused(http.StatusConflict, "publish").Steps), "[publish]")
	s.post(at+"/revert", "force=true").is(http.StatusOK)
	equal(t, "state", s.wait(id).State, workflow.Reverted)

	s.send(http.MethodDelete, at, "", nil).is(http.StatusNoContent)
	s.get(at).refused(http.StatusNotFound, id)
}

func TestDeadLetters(t *testing.T) {
	s := newSite(t, web.Options{})
	s.work()
	id := s.finished("SKU,Name\nFLAKY-2,Anvil\nFLAKY-3,Bolt\nFLAKY-4,Clamp\n", "meta=aws_message_id=m-7")
	first := decode[deadLetterList](s.get("/api/dead-letters?limit=2&import="+id), http.StatusOK)
	second := decode[deadLetterList](s.get("/api/dead-letters"+first.Next), http.StatusOK)
	equal(t, "pages", fmt.Sprint(len(first.DeadLetters), len(second.DeadLetters), second.Next), "2 1")
	letter := second.DeadLetters[0]
	equal(t, "letter", fmt.Sprintln(letter.Row, letter.Step, letter.Attempts, letter.Meta["aws_message_id"]),
		"4 publish 2 m-7\n")

	// No row means all of them, so none of these may pass for that.
	at := "/api/imports/" + id + "/dead-letters"
	s.post(at+"/drop", "rows=2").refused(http.StatusBadRequest, `did you mean "row"?`)
	s.post(at+"/drop", "row=").refused(http.StatusBadRequest, "whole number")
	s.post(at+"/drop", `{"row": 2}`).refused(http.StatusBadRequest, "no parameter")
	s.send(http.MethodPost, at+"/drop", "application/json",
		strings.NewReader(`{"row": 2}`)).refused(http.StatusUnsupportedMediaType, "row")

	s.post(at+"/drop", "row=2").is(http.StatusOK)
	s.wait(id)
	s.mended.Store(true)
	s.post(at+"/requeue", "").is(http.StatusOK)
	status := s.wait(id)
	equal(t, "succeeded, failed and dead", fmt.Sprint(status.Succeeded, status.Failed, status.Dead), "2 1 0")
	s.get("/api/dead-letters").is(http.StatusOK, `"dead_letters":[]`)
}

func TestImportersTemplatesAndWorkers(t *testing.T) {
	s := newSite(t, web.Options{})
	s.get("/api/importers").is(http.StatusOK, `"steps":["build","publish"]`,
		`{"name":"sku","title":"SKU","type":"text","required":true}`)
	s.get("/api/importers/orders/template").refused(http.StatusNotFound, "choose from products")
	s.get("/api/openapi.yaml").is(http.StatusOK, "openapi: 3.1")
	s.get("/api/workers").is(http.StatusOK, `"workers":[]`)

	s.work()
	template := s.get("/api/importers/products/template?format=csv").is(http.StatusOK).body
	equal(t, "rows of the filled template", s.wait(s.upload(template+"A-1,Anvil,3\r\n").ID).Succeeded, 1)
	s.get("/api/workers").is(http.StatusOK, `"importers":["products"]`)
}

func TestWrongRequestsGetProblems(t *testing.T) {
	s := newSite(t, web.Options{})
	at := "/api/imports/" + s.upload(goodSheet).ID
	s.get("/api/import").refused(http.StatusNotFound, "/api/import")
	s.get("/api/imports/").refused(http.StatusNotFound, "nothing at")
	s.get("/api/imports/7ZZ").refused(http.StatusNotFound, "no import 7ZZ")
	s.get("/api/imports/"+s.upload(goodSheet).ID[:2]).refused(http.StatusNotFound, "give more of the ID")
	s.get("/api/imports?state=done").refused(http.StatusBadRequest, "completed")
	s.get("/api/imports?limit=0").refused(http.StatusBadRequest, "limit")
	s.get("/api/imports?limit=1001").refused(http.StatusBadRequest, "1000")
	s.get(at+"/rows/first").refused(http.StatusBadRequest, "whole number")
	s.get(at+"/results?format=pdf").refused(http.StatusBadRequest, "xlsx, csv, jsonl")
	r := s.get(at + "/cancel")
	r.refused(http.StatusMethodNotAllowed, "POST")
	equal(t, "Allow", r.header.Get("Allow"), "POST")
}

func TestRedisOutageIsReportedWithoutItsAddress(t *testing.T) {
	server := testserver.Redis(t)
	var log bytes.Buffer
	s := newSiteOn(t, server.Client(), web.Options{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	s.get("/healthz").is(http.StatusOK, `{"status":"ok"}`)
	server.Kill()
	s.get("/healthz").refused(http.StatusServiceUnavailable, "does not answer")
	p := s.get("/api/imports").refused(http.StatusServiceUnavailable, "does not answer")
	if strings.Contains(p.Detail, server.Addr()) {
		t.Errorf("the caller is told %q", p.Detail)
	}
	if s.server.Close(); !strings.Contains(log.String(), server.Addr()) {
		t.Errorf("the log has only %q", &log)
	}
}

func TestNewHandlerRefusesWrongOptions(t *testing.T) {
	s := newSite(t, web.Options{})
	for want, opts := range map[string]web.Options{
		"job version 2": {JobVersion: new(2)}, "upload limit": {MaxUploadBytes: -1}, "retention": {Retention: -1},
		"two importers": {},
	} {
		if _, err := web.NewHandler(s.client, opts, s.products, s.products); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
