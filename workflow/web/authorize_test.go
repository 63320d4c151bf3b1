package web_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/rowstep/rowstep/workflow/web"
)

// byHeader allows the actions in the header X-May, but none on an import of a secret file.
func byHeader(r *http.Request, access web.Access) error {
	isSecret := access.Import != nil && access.Import.File == "secret.csv"
	if isSecret || !slices.Contains(strings.Fields(r.Header.Get("X-May")), string(access.Action)) {
		return fmt.Errorf("you may not %s %s", access.Action, access.Importer)
	}
	return nil
}

func TestEveryRouteAsksAuthorize(t *testing.T) {
	nobody := newSite(t, web.Options{Authorize: byHeader})
	viewer, clerk := nobody.with("X-May", "view"), nobody.with("X-May", "view upload retry")
	nobody.work()
	id := clerk.finished(mixedSheet)
	at := "/imports/" + id
	for _, path := range []string{
		"/api" + at, "/api" + at + "/events", "/api" + at + "/rows", "/api" + at + "/rows/2", "/api" + at + "/failures",
		"/api" + at + "/results", at, at + "/rows", at + "/rows/2", "/api/importers/products/template",
		"/api/dead-letters?import=" + id,
	} {
		nobody.get(path).is(http.StatusForbidden, "you may not view products")
		viewer.get(path).is(http.StatusOK)
	}
	for _, path := range []string{"/", "/api/imports", "/api/importers", "/upload", "/dead-letters", "/api/dead-letters"} {
		if body := nobody.get(path).is(http.StatusOK).body; strings.Contains(body, "products") {
			t.Errorf("%s shows: %s", path, body)
		}
	}
	for _, path := range []string{
		"pause", "resume", "cancel", "retry", "revert", "dead-letters/requeue", "dead-letters/drop",
	} {
		action := strings.TrimPrefix(path, "dead-letters/")
		viewer.post("/api"+at+"/"+path, "").refused(http.StatusForbidden, "may not "+action)
		viewer.post(at, "action="+action).is(http.StatusForbidden)
		viewer.post("/dead-letters", "action="+action+"&id="+id).is(http.StatusForbidden)
	}
	viewer.send(http.MethodDelete, "/api"+at, "", nil).refused(http.StatusForbidden, "may not delete")
	viewer.get("/api/workers").refused(http.StatusForbidden, "view_workers")
	viewer.tryUpload(goodSheet).refused(http.StatusForbidden, "may not upload")
	clerk.tryUpload(goodSheet, "dry_run=true").refused(http.StatusForbidden, "may not dry_run")
	form := []string{"importer=products", "file=@list.csv:" + goodSheet}
	viewer.postParts("/upload", append(form, "action=start")...).is(http.StatusOK, "may not upload")
	clerk.postParts("/upload", append(form, "action=dry_run")...).is(http.StatusOK, "may not dry_run")
	clerk.postParts("/upload", append(form, "action=download_dry_run")...).is(http.StatusForbidden)

	if page := clerk.get(at).is(http.StatusOK, `id="ask-retry"`).body; strings.Contains(page, `id="ask-delete"`) {
		t.Error("a button is offered that the host would refuse")
	}
	for range 3 {
		clerk.postParts("/api/imports", "importer=products", "file=@secret.csv:"+mixedSheet).is(http.StatusAccepted)
	}
	list := decode[importList](viewer.get("/api/imports?limit=1"), http.StatusOK)
	if len(list.Imports) != 1 || list.Imports[0].ID != id || list.Imports[0].Pass != 1 || list.Next != "" {
		t.Errorf("%+v", list)
	}
}

func TestTheHostFixesAndForbidsParameters(t *testing.T) {
	params := func(_ *http.Request, _ string, sent map[string]string) (map[string]string, error) {
		if _, ok := sent["discount"]; ok {
			return nil, errors.New("discount is not yours to set")
		}
		sent["shop"] = "north"
		return sent, nil
	}
	s := newSite(t, web.Options{Params: params})
	equal(t, "parameters", fmt.Sprint(s.upload(goodSheet, "param=shop=south", "param=week=12").Params),
		"map[shop:north week:12]")
	s.tryUpload(goodSheet, "param=discount=90").refused(http.StatusForbidden, "not yours")
	s.tryUpload(goodSheet, "param=discount=90", "dry_run=true").refused(http.StatusForbidden, "not yours")
	s.postParts("/upload", "importer=products", "file=@list.csv:"+goodSheet, "action=start", "param=discount=90").
		is(http.StatusOK, "not yours")
	equal(t, "imports", s.importCount(), 1)
}
