package web_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/contrib/propagators/autoprop"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/workflow"
	"github.com/rowstep/rowstep/workflow/web"
)

func (s *site) importCount() int {
	s.Helper()
	return len(decode[importList](s.get("/api/imports"), http.StatusOK).Imports)
}

func TestUploadAnswersWithTheStatusAndItsLocation(t *testing.T) {
	s := newSite(t, web.Options{})
	r := s.tryUpload(goodSheet, "tenant=acme", "param=season=a=b", "meta=aws_message_id=m-1")
	status := decode[workflow.Status](r, http.StatusAccepted)
	equal(t, "status", fmt.Sprintln(status.File, status.State, status.Rows, status.Total, status.Tenant, status.Params,
		status.Meta["aws_message_id"]),
		"products.csv queued 3 6 acme map[season:a=b] m-1\n")

	base, err := url.Parse(s.url + "/api/imports")
	s.check(err)
	location, err := base.Parse(r.header.Get("Location"))
	s.check(err)
	equal(t, "location", location.String(), s.url+"/api/imports/"+status.ID)
}

func TestUploadTakesItsPartsInAnyOrder(t *testing.T) {
	s := newSite(t, web.Options{})
	parts := []string{
		"file=@list.txt:Code;a=b;Price\nA-1;Anvil;1.234\n", "importer=products", "map=Code=sku", "map=a=b=name",
		"decimal=comma",
	}
	for range parts {
		parts = append(parts[1:], parts[0])
		status := decode[workflow.Status](s.postParts("/api/imports", parts...), http.StatusAccepted)
		s.get("/api/imports/"+status.ID+"/rows").is(http.StatusOK, `"sku":"A-1"`, `"name":"Anvil"`, `"price":"1234"`)
	}
}

func TestRefusedUploadsLeaveNothing(t *testing.T) {
	spool := t.TempDir()
	t.Setenv("TMPDIR", spool)
	s := newSite(t, web.Options{MaxUploadBytes: 1 << 10})
	file := "file=@products.csv:" + goodSheet
	for _, c := range []struct {
		parts  []string
		status int
		detail string
	}{
		{[]string{file}, 400, `"importer" is missing; choose from products`},
		{[]string{file, "importer=product"}, 400, `did you mean "products"?`},
		{[]string{"importer=products"}, 400, `"file" is missing`},
		{[]string{"importer=products", "file=products.csv"}, 400, "file=@PATH"},
		{[]string{"importer=products", file, file}, 400, "one file"},
		{[]string{"importer=products", file, "header-row=2"}, 400, `did you mean "header_row"?`},
		{[]string{"importer=products", file, "header_row=two"}, 400, "not a whole number"},
		{[]string{"importer=products", file, "no_header=maybe"}, 400, "not true or false"},
		{[]string{"importer=products", file, "meta=bare"}, 400, "NAME=VALUE"},
		{[]string{"importer=products", file, "set=name=a", "set=name=b"}, 400, "given twice"},
		{[]string{"importer=products", file, "date_order=dd"}, 400, "dmy"},
		{[]string{"importer=products", file, "max_errors=few"}, 400, "few"},
		{[]string{"importer=products", "file=@empty.csv:"}, 422, "empty.csv"},
		{[]string{"importer=products", "file=@open.csv:SKU,Name\nA-1,\"Anvil\nB-2,Bolt\n"}, 422, "quote"},
		{[]string{"importer=products", file + strings.Repeat("\n", 1<<10)}, 413, "limit of 1 KiB"},
	} {
		s.postParts("/api/imports", c.parts...).refused(c.status, c.detail)
	}
	s.send(http.MethodPost, "/api/imports", "text/csv", strings.NewReader(goodSheet)).refused(415, "multipart/form-data")

	contentType, body := encodeForm("importer=products", file)
	s.send(http.MethodPost, "/api/imports", contentType, io.LimitReader(body, int64(body.Len()-75))).refused(400,
		"cut off")

	p := s.tryUpload("SKU,Title\nA-1,Anvil\n").refused(422, "Name")
	equal(t, "headers", fmt.Sprint(p.Headers), "[SKU Title]")

	equal(t, "imports", s.importCount(), 0)
	s.upload(goodSheet + strings.Repeat("\n", 1<<10-len(goodSheet))) // exactly the limit
	s.server.Close()
	left, err := os.ReadDir(spool)
	s.check(err)
	equal(t, "temporary files", len(left), 0)
}

func TestUploadOfAStatedExcessiveSizeIsRefusedBeforeItIsSent(t *testing.T) {
	s := newSite(t, web.Options{MaxUploadBytes: 1 << 20})
	never, unsent := io.Pipe()
	defer unsent.Close()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.url+"/api/imports", never)
	s.check(err)
	request.ContentLength = 1 << 30
	request.Header.Set("Content-Type", "multipart/form-data; boundary=b")
	response, err := s.server.Client().Do(request)
	s.check(err)
	defer response.Body.Close()
	equal(t, "status", response.StatusCode, http.StatusRequestEntityTooLarge)
}

func TestIdempotencyKey(t *testing.T) {
	s := newSite(t, web.Options{}).with("Idempotency-Key", "week-12")
	equal(t, "the second ID", s.upload(goodSheet).ID, s.upload(goodSheet).ID)
	s.tryUpload(mixedSheet).refused(http.StatusConflict, "another file")
	equal(t, "imports", s.importCount(), 1)
}

func TestUploadJoinsTheCallersTrace(t *testing.T) {
	const (
		w3c  = "4bf92f3577b34da6a3ce929d0e0e4736"
		xray = "1-6759e2c1-0a1b2c3d4e5f60718293a4b5"
	)
	s := newSite(t, web.Options{})
	parent := "00-" + w3c + "-00f067aa0ba902b7-01"
	for _, c := range []struct{ name, traceparent, amazon, wantTrace, wantAmazon string }{
		{"W3C", parent, "", w3c, ""},
		{"X-Ray", "", "Root=" + xray + ";Sampled=1", "6759e2c10a1b2c3d4e5f60718293a4b5", xray},
		{"X-Ray that leaves the decision open", "", "Root=" + xray, "4e5f60718293a4b5-00", xray},
		{"both, as behind a load balancer", parent, "Root=" + xray, w3c, xray},
		{"neither can be read", "00-broken", "Root=broken", "", ""},
	} {
		meta := s.with("Traceparent", c.traceparent).with("X-Amzn-Trace-Id", c.amazon).upload(goodSheet).Meta
		if !strings.Contains(meta["traceparent"], c.wantTrace) || !strings.Contains(meta["aws_trace_id"], c.wantAmazon) {
			t.Errorf("%s: the metadata is %v", c.name, meta)
		}
	}
}

func TestUploadJoinsATraceOfTheProgramsPropagator(t *testing.T) {
	const traceID = "4bf92f3577b34da6a3ce929d0e0e4736"
	b3, err := autoprop.TextMapPropagator("b3")
	s := newSite(t, web.Options{})
	s.check(err)
	otel.SetTextMapPropagator(b3)
	defer otel.SetTextMapPropagator(propagation.NewCompositeTextMapPropagator())
	meta := s.with("B3", traceID+"-00f067aa0ba902b7-1").upload(goodSheet).Meta
	equal(t, "the parent", meta["traceparent"], "00-"+traceID+"-00f067aa0ba902b7-01")
}

func TestAnOutageOfValidateIsSomethingToTryAgain(t *testing.T) {
	s := newSiteFor(t, web.Options{}, declare(t, importer.Config[product]{
		Run: build,
		Validate: func(*importer.Row[product]) error {
			return importer.Unavailable(errors.New("the catalog is down"), 90*time.Second)
		},
	}))
	r := s.tryUpload(goodSheet)
	r.refused(http.StatusServiceUnavailable, "try again")
	equal(t, "Retry-After", r.header.Get("Retry-After"), "90")
	equal(t, "imports", s.importCount(), 0)
}
