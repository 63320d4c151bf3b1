package web_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rowstep/rowstep/workflow/web"
)

// behindProxy returns the site as it is reached through a reverse proxy, which
// gives it another host and prefix. While lose is set, the proxy drops the next
// reply that would tell of a new import, and answers 502.
func (s *site) behindProxy(start func(http.Handler) *httptest.Server) (outside *site, lose *atomic.Bool) {
	target, err := url.Parse(s.url)
	s.check(err)
	lose = new(atomic.Bool)
	proxy := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.SetXForwarded()
		},
		ModifyResponse: func(r *http.Response) error {
			if r.Header.Get("Location") != "" && lose.Swap(false) {
				return http.ErrAbortHandler
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}
	proxied := *s
	proxied.server = start(http.StripPrefix("/office", proxy))
	s.Cleanup(proxied.server.Close)
	proxied.url = proxied.server.URL + "/office"
	return &proxied, lose
}

func TestBehindATLSProxyThatLosesReplies(t *testing.T) {
	s, lose := newSite(t, web.Options{}).behindProxy(httptest.NewTLSServer)
	browser := s.with("Origin", s.server.URL).with("Sec-Fetch-Site", "same-origin")
	form := []string{"importer=products", "visit=v", "action=start", "file=@list.csv:" + goodSheet}
	lose.Store(true)
	browser.postParts("/upload", form...).is(http.StatusBadGateway)
	browser.postParts("/upload", form...).is(http.StatusOK, "Already started")
	equal(t, "imports from the page", s.importCount(), 1)

	program := s.with("Idempotency-Key", "week-12")
	lose.Store(true)
	program.tryUpload(mixedSheet).is(http.StatusBadGateway)
	id := program.upload(mixedSheet).ID
	equal(t, "imports in all", s.importCount(), 2)
	page := browser.post("/imports/"+id, "action=pause").is(http.StatusOK, "Paused")
	if strings.Contains(page.body, prefix) {
		t.Errorf("the page has a link to the inner prefix: %s", page.body)
	}
}
