package web_test

import (
	"context"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/rowstep/rowstep/workflow/web"
)

var (
	linkPattern = regexp.MustCompile(`(?:href|src)="([^"#]+)"`)
	flagPattern = regexp.MustCompile(`--[a-z][a-z-]+`)
)

// Following every link shows that each page renders, stays under the prefix,
// loads nothing from elsewhere, and shows users' text as text.
func TestEveryLinkLeadsToAPageOfText(t *testing.T) {
	const markup = `<i id='x'>`
	s := newSite(t, web.Options{})
	s.work()
	sheet := "SKU,Name,Price," + markup + "\nA-1," + markup + ",1,\nOLD-2," + markup +
		",1,\nFLAKY-3,Drill,1,\nD-4,Easel," + markup + ",\n"
	fields := []string{
		"importer=products", "file=@" + markup + ".csv:" + sheet, "tenant=" + markup, "param=p=" + markup, "meta=m=" + markup,
	}
	bodies := []string{s.postParts("/upload", fields...).is(http.StatusOK, html.EscapeString(markup)).body}
	s.wait(decode[struct{ ID string }](s.postParts("/api/imports", fields...), http.StatusAccepted).ID)

	seen := map[string]bool{"/": true}
	for queue := []string{"/"}; len(queue) > 0; queue = queue[1:] {
		r := s.get(queue[0]).is(http.StatusOK)
		if !strings.HasPrefix(r.header.Get("Content-Security-Policy"), "default-src 'none'") {
			t.Errorf("%s has no policy", queue[0])
		}
		if !strings.HasPrefix(r.header.Get("Content-Type"), "text/html") {
			continue
		}
		bodies = append(bodies, r.body)
		base, err := url.Parse(s.url + queue[0])
		s.check(err)
		for _, match := range linkPattern.FindAllStringSubmatch(r.body, -1) {
			target, err := base.Parse(html.UnescapeString(match[1]))
			s.check(err)
			if path, ok := strings.CutPrefix(target.String(), s.url); !ok {
				t.Errorf("%s links to %s", queue[0], target)
			} else if !seen[path] {
				seen[path] = true
				queue = append(queue, path)
			}
		}
	}
	if len(seen) < 20 {
		t.Errorf("the links lead only to %v", seen)
	}
	for _, body := range bodies {
		if strings.Contains(body, "<i ") {
			t.Errorf("markup got through: %s", body)
		}
		if flag := flagPattern.FindString(body); flag != "" {
			t.Errorf("a page names the flag %s", flag)
		}
	}
}

func TestMountPoint(t *testing.T) {
	s := newSite(t, web.Options{})
	handler, err := web.NewHandler(s.client, web.Options{}, s.products)
	s.check(err)
	for _, c := range []struct {
		strip, path string
		status      int
		location    string
	}{
		{"", "/", 200, ""},
		{"/a/b", "/a/b", 307, "./b/"},
		{"/a/b", "/a/b/", 200, ""},
		{"/a/b/", "/a/b/", 200, ""},
		{"/a/b/", "/a/b/api/imports", 200, ""},
		{"/a/b", "/a/b//workers", 404, ""},
	} {
		w := httptest.NewRecorder()
		http.StripPrefix(c.strip, handler).ServeHTTP(w, httptest.NewRequest(http.MethodGet, c.path, nil))
		if w.Code != c.status || w.Header().Get("Location") != c.location {
			t.Errorf("%s less %q: status %d, location %q", c.path, c.strip, w.Code, w.Header().Get("Location"))
		}
	}
}

func TestButtonsReturnToTheirPage(t *testing.T) {
	s := newSite(t, web.Options{})
	id := s.upload(mixedSheet).ID
	at := "/imports/" + id
	s.get(at).is(http.StatusOK, "Waiting:", "no worker")
	s.post(at, "action=pause").is(http.StatusOK, `value="resume"`)
	s.post(at, "action=retry").is(http.StatusConflict, "Not done:", `value="resume"`)
	s.post(at, "action=resume").is(http.StatusOK, `value="pause"`)
	s.work()
	s.wait(id)
	s.get(at+"/rows?row=5").is(http.StatusOK, "Row 5", "the shop hung up")
	s.post("/dead-letters?import="+id, "action=drop&row=5&id="+id).is(http.StatusOK, "No dead letters")
	s.wait(id)
	s.post(at, "action=delete").is(http.StatusOK, "No imports yet")
	s.get(at).is(http.StatusNotFound, "<h1>Not Found</h1>")
}

func TestPreviewOffersAMappingWhereverOneCouldHelp(t *testing.T) {
	s := newSite(t, web.Options{})
	check := func(sheet string, fields ...string) reply {
		return s.postParts("/upload", append(fields, "importer=products", "action=check", "file=@list.csv:"+sheet)...)
	}
	const ready = "1 of 1 row ready"
	check("Code,Title\nA-1,Anvil\n").is(http.StatusOK, "no header matches SKU, Name", `value="Code=sku"`)
	check("Code,Title\nA-1,Anvil\n", "map=Code=sku", "map=Title=name").is(http.StatusOK, ready,
		`value="Code=sku" selected`)
	check("Code\nA-1\n", "map=Code=sku", "set=name=Anvil\r\nprice=3").is(http.StatusOK, ready)

	// Headers that are repeated or blank go by their letters.
	check("SKU,Name,Name\nA-1,Anvil,Amboss\n").is(http.StatusOK, "both match", `value="C=-"`)
	check("SKU,Name,Name\nA-1,Anvil,Amboss\n", "map=B=-").is(http.StatusOK, ready, "Amboss", `value="B=-" selected`)
	check("SKU,,Price\nA-1,Anvil,3\n").is(http.StatusOK, `value="B=name"`)
	check("SKU,,Price\nA-1,Anvil,3\n", "map=B=name").is(http.StatusOK, ready, `value="B=name" selected`)

	r := check("SKU,Name,Import state\nA-1,Anvil,failed\n").is(http.StatusOK, ready)
	if strings.Contains(r.body, "Not matched") {
		t.Error("a results file's own column is offered for mapping")
	}

	// A refusal of another kind opens the options, and keeps the corrections.
	check("Code,Name\nA-1,Anvil\n", "map=Code=sku", "timezone=Nowhere").
		is(http.StatusOK, "the option “Time zone”", `id="options" open`, `type="hidden" name="map" value="Code=sku"`)
	equal(t, "imports", s.importCount(), 0)
}

// commandCounter counts what a Redis client sends.
type commandCounter struct{ atomic.Int32 }

func (*commandCounter) DialHook(next redis.DialHook) redis.DialHook { return next }

func (c *commandCounter) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, command redis.Cmder) error {
		c.Add(1)
		return next(ctx, command)
	}
}

func (c *commandCounter) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, commands []redis.Cmder) error {
		c.Add(int32(len(commands)))
		return next(ctx, commands)
	}
}

func TestFailedRowsAreReadOnceForAllLoadsOfTheirPage(t *testing.T) {
	s := newSite(t, web.Options{})
	var commands commandCounter
	s.rdb.AddHook(&commands)
	cost := func(id string) int32 {
		commands.Store(0)
		s.get("/imports/" + id).is(http.StatusOK)
		return commands.Load()
	}
	clean, faulty := s.upload(goodSheet).ID, s.upload(mixedSheet).ID
	cost(clean) // this loads the scripts
	if first, second, least := cost(faulty), cost(faulty), cost(clean); first <= second || second != least {
		t.Errorf("the loads cost %d and %d commands, and that of a clean import %d", first, second, least)
	}
}
