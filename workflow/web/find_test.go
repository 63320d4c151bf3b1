package web_test

import (
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/rowstep/rowstep/workflow"
	"github.com/rowstep/rowstep/workflow/web"
)

func TestFindingImportsAndRows(t *testing.T) {
	s := newSite(t, web.Options{})
	s.work()
	mixed := s.finished(mixedSheet)
	good := decode[workflow.Status](s.postParts("/api/imports", "importer=products", "file=@Spring.csv:"+goodSheet),
		202).ID
	s.wait(good)
	for query, want := range map[string]string{
		"q=sPRING": good, "q=" + strings.ToLower(mixed): mixed, "problems=true": mixed, "q=spring&problems=true": "",
		"since=2020-01-01": good + mixed, "since=" + time.Now().AddDate(0, 0, 2).Format(time.DateOnly): "",
	} {
		var got string
		for _, status := range decode[importList](s.get("/api/imports?"+query), http.StatusOK).Imports {
			got += status.ID
		}
		equal(t, query, got, want)
	}
	s.get("/api/imports?since=monday").refused(http.StatusBadRequest, "not a date")

	rows := decode[struct{ Rows []workflow.Row }](s.get("/api/imports/"+mixed+"/rows?q=dRiL"), http.StatusOK).Rows
	if len(rows) != 1 || rows[0].Number != 5 {
		t.Errorf("%+v", rows)
	}
}

func TestARefusalHasACodeAndNamesNoFlag(t *testing.T) {
	s := newSite(t, web.Options{})
	p := s.tryUpload("SKU,Name\nA-1,M\xfcller\n").refused(http.StatusUnprocessableEntity, "encoding")
	if p.Code == "" || len(p.Values) == 0 || flagPattern.MatchString(p.Detail) {
		t.Errorf("%+v", p)
	}
}

func TestResultsNameAnOptionAsTheirReaderKnowsIt(t *testing.T) {
	s := newSite(t, web.Options{})
	results := "/api/imports/" + s.upload(goodSheet+"D-4,Drill,80,red\n").ID + "/results?format=csv"
	s.get(results).is(http.StatusOK, "the option `")
	s.with("Sec-Fetch-Dest", "document").get(results).is(http.StatusOK, "the option “")
}

func TestEveryReadOptionIsOnTheUploadPage(t *testing.T) {
	s := newSiteFor(t, web.Options{}, declareInYAML(t, "columns: [sku]\nsources: {acme: {files: acme*}}"))
	page := s.postParts("/upload", "importer=products", "file=@list.csv:sku\nA\n").is(http.StatusOK).body
	for _, field := range reflect.VisibleFields(reflect.TypeFor[workflow.ReadOptions]()) {
		if !strings.Contains(strings.ReplaceAll(page, "_", ""), `name="`+strings.ToLower(field.Name)+`"`) {
			t.Errorf("the page has no field for %s", field.Name)
		}
	}
}
