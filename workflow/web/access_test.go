package web_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/rowstep/rowstep/workflow/web"
)

func tenantSites(t *testing.T) (nobody, acme, globex *site) {
	s := newSite(t, web.Options{Tenant: func(r *http.Request) string { return r.Header.Get("X-Tenant") }})
	s.work()
	return s, s.with("X-Tenant", "acme"), s.with("X-Tenant", "globex")
}

// A tenant gets the same answers about another's import as it does once that is deleted.
func TestAnotherTenantsImportIsLikeNone(t *testing.T) {
	_, acme, globex := tenantSites(t)
	id := acme.finished(mixedSheet)
	ask := func() (answers []string) {
		note := func(r reply) { answers = append(answers, http.StatusText(r.status)+" "+r.body) }
		for _, name := range []string{id, strings.ToLower(id), id[:20], id[:4]} {
			for _, path := range []string{"", "/events", "/rows", "/rows/2", "/failures", "/results"} {
				note(globex.get("/api/imports/" + name + path).is(http.StatusNotFound))
			}
			for _, path := range []string{
				"pause", "resume", "cancel", "retry", "revert", "dead-letters/requeue", "dead-letters/drop",
			} {
				note(globex.post("/api/imports/"+name+"/"+path, "").is(http.StatusNotFound))
			}
			for _, path := range []string{"/imports/" + name, "/imports/" + name + "/rows", "/imports/" + name + "/rows/2",
				"/api/dead-letters?import=" + name, "/dead-letters?import=" + name, "/api/imports?before=" + name} {
				note(globex.get(path))
			}
			note(globex.send(http.MethodDelete, "/api/imports/"+name, "", nil))
			note(globex.post("/imports/"+name, "action=delete"))
			note(globex.post("/dead-letters", "action=drop&row=5&id="+name))
		}
		for _, path := range []string{
			"/", "/api/imports", "/api/imports?importer=products", "/dead-letters", "/api/dead-letters",
		} {
			note(globex.get(path).is(http.StatusOK))
		}
		return answers
	}
	while := ask()
	acme.get("/api/imports/"+id).is(http.StatusOK, `"pass":1`, `"dead":1`, `"tenant":"acme"`)
	acme.get("/api/dead-letters").is(http.StatusOK, id)
	acme.send(http.MethodDelete, "/api/imports/"+id, "", nil).is(http.StatusNoContent)
	for i, answer := range ask() {
		equal(t, "the answer", while[i], answer)
	}
}

func TestTenantIsNotTheCallersChoice(t *testing.T) {
	nobody, acme, globex := tenantSites(t)
	acme.tryUpload(goodSheet, "tenant=globex").refused(http.StatusForbidden, "another tenant")
	acme.get("/api/imports?tenant=globex").refused(http.StatusForbidden, "another tenant")
	acme.get("/api/dead-letters?tenant=globex").refused(http.StatusForbidden, "another tenant")
	acme.get("/api/workers").refused(http.StatusForbidden, "workers")
	nobody.get("/api/imports").refused(http.StatusForbidden, "no tenant")
	nobody.get("/healthz").is(http.StatusOK)

	if acme.with("Idempotency-Key", "k").upload(goodSheet).ID == globex.with("Idempotency-Key", "k").upload(goodSheet).ID {
		t.Error("two tenants share a key")
	}
}

func TestCrossOriginWritesAreRefused(t *testing.T) {
	s := newSite(t, web.Options{})
	id := s.upload(goodSheet).ID
	for _, other := range []*site{s.with("Sec-Fetch-Site", "cross-site"), s.with("Origin", "https://other.example")} {
		other.tryUpload(goodSheet).refused(http.StatusForbidden, "another origin")
		other.post("/api/imports/"+id+"/cancel", "").refused(http.StatusForbidden, "another origin")
		other.post("/imports/"+id, "action=cancel").is(http.StatusForbidden)
	}
	s.with("Origin", s.server.URL).post("/api/imports/"+id+"/pause", "").is(http.StatusOK, `"state":"paused"`)
	equal(t, "imports", s.importCount(), 1)
}
