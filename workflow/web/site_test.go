package web_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"maps"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/shopspring/decimal"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/importer/spec"
	"github.com/rowstep/rowstep/workflow"
	"github.com/rowstep/rowstep/workflow/embedded"
	"github.com/rowstep/rowstep/workflow/web"
)

// Every test mounts the handler here, so every test shows that a prefix works.
const prefix = "/admin/imports"

const (
	goodSheet = "SKU,Name,Price\nA-1,Anvil,12.50\nB-2,Bolt,0.20\nC-3,Clamp,7\n"
	// mixedSheet has an invalid row 3, a rejected row 4 and a dead letter in row 5.
	mixedSheet = "SKU,Name,Price\nA-1,Anvil,12.50\nB-2,Bolt,cheap\nOLD-3,Clamp,7\nFLAKY-4,Drill,80\nE-5,Easel,31\n"
)

type product struct {
	SKU   string           `sheet:"SKU,required,key"`
	Name  string           `sheet:"Name,required"`
	Price *decimal.Decimal `sheet:"Price"`
}

// A site is a store, an importer of two steps, and a server with the handler.
type site struct {
	*testing.T
	rdb      redis.UniversalClient
	client   *workflow.Client
	products *importer.Importer
	server   *httptest.Server
	url      string      // of the mount point, without a final slash
	header   http.Header // sent with every request

	gate   *sync.RWMutex // the step publish waits while this is locked
	mended *atomic.Bool  // whether FLAKY rows can be published
}

func newSite(t *testing.T, opts web.Options) *site {
	t.Helper()
	store, err := embedded.Open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { store.Close() })
	return newSiteOn(t, store.Client(), opts)
}

func newSiteOn(t *testing.T, rdb redis.UniversalClient, opts web.Options, configure ...func(*http.Server)) *site {
	t.Helper()
	s := &site{T: t, rdb: rdb, gate: new(sync.RWMutex), mended: new(atomic.Bool), header: http.Header{}}
	s.client = workflow.NewClient(rdb, workflow.ClientOptions{Logger: slog.New(slog.DiscardHandler)})
	var err error
	s.products, err = importer.New(importer.Config[product]{Name: "products", Workflow: []importer.Step[product]{
		{Name: "build", Run: build, Undo: func(context.Context, *importer.Row[product]) error { return nil }},
		{Name: "publish", Run: s.publish, Attempts: 2, Backoff: time.Millisecond},
	}})
	s.check(err)
	s.serve(opts, configure...)
	return s
}

// newSiteFor is a site with another importer, which must be named products too.
func newSiteFor(t *testing.T, opts web.Options, products *importer.Importer) *site {
	t.Helper()
	s := newSite(t, opts)
	s.products = products
	s.serve(opts)
	return s
}

func declare[T any](t *testing.T, config importer.Config[T]) *importer.Importer {
	t.Helper()
	config.Name = "products"
	imp, err := importer.New(config)
	if err != nil {
		t.Fatal(err)
	}
	return imp
}

func declareInYAML(t *testing.T, text string) *importer.Importer {
	t.Helper()
	imp, err := spec.Parse("products.yaml", []byte("name: products\n"+text))
	if err != nil {
		t.Fatal(err)
	}
	return imp
}

// patience is how long a test waits for something that should happen at once.
const patience = time.Minute

// eventually waits for a condition to hold.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for began := time.Now(); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > patience {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

func (s *site) serve(opts web.Options, configure ...func(*http.Server)) {
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	handler, err := web.NewHandler(s.client, opts, s.products)
	s.check(err)
	mux := http.NewServeMux()
	mux.Handle(prefix+"/", http.StripPrefix(prefix, handler))
	s.server = httptest.NewUnstartedServer(mux)
	for _, change := range configure {
		change(s.server.Config)
	}
	s.server.Start()
	s.Cleanup(s.server.Close)
	s.url = s.server.URL + prefix
}

func build(_ context.Context, row *importer.Row[product]) error {
	if strings.HasPrefix(row.Value.SKU, "OLD") {
		return importer.Reject("%s is discontinued", row.Value.Name)
	}
	row.SetRecordID("id-" + row.Value.SKU)
	return nil
}

func (s *site) publish(_ context.Context, row *importer.Row[product]) error {
	s.gate.RLock()
	defer s.gate.RUnlock()
	if strings.HasPrefix(row.Value.SKU, "FLAKY") && !s.mended.Load() {
		return errors.New("the shop hung up")
	}
	return nil
}

// hold keeps rows in the step publish until the returned function is called.
func (s *site) hold() (release func()) {
	s.gate.Lock()
	release = sync.OnceFunc(s.gate.Unlock)
	s.Cleanup(release)
	return release
}

// work starts a worker, which runs until the test ends or stop is called.
func (s *site) work() (stop func()) {
	s.Helper()
	worker, err := workflow.NewWorker(s.rdb, workflow.WorkerOptions{Logger: slog.New(slog.DiscardHandler)}, s.products)
	s.check(err)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- worker.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			s.Errorf("worker: %v", err)
		}
	})
	s.Cleanup(stop)
	return stop
}

func (s *site) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// with returns the site as seen by a caller who sends one more header.
func (s *site) with(name, value string) *site {
	other := *s
	other.header = s.header.Clone()
	other.header.Set(name, value)
	return &other
}

type reply struct {
	*testing.T
	status int
	header http.Header
	body   string
}

func (s *site) open(method, path, contentType string, body io.Reader) *http.Response {
	s.Helper()
	request, err := http.NewRequestWithContext(s.Context(), method, s.url+path, body)
	s.check(err)
	maps.Copy(request.Header, s.header)
	if contentType != "" {
		request.Header.Set("Content-Type", contentType)
	}
	response, err := s.server.Client().Do(request)
	s.check(err)
	return response
}

func (s *site) send(method, path, contentType string, body io.Reader) reply {
	s.Helper()
	response := s.open(method, path, contentType, body)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	s.check(err)
	return reply{s.T, response.StatusCode, response.Header, string(data)}
}

func (s *site) get(path string) reply {
	s.Helper()
	return s.send(http.MethodGet, path, "", nil)
}

func (s *site) post(path, form string) reply {
	s.Helper()
	return s.send(http.MethodPost, path, "application/x-www-form-urlencoded", strings.NewReader(form))
}

// encodeForm takes parts as NAME=VALUE, and a file as file=@NAME:CONTENT.
func encodeForm(parts ...string) (contentType string, body *bytes.Buffer) {
	body = new(bytes.Buffer)
	form := multipart.NewWriter(body)
	for _, part := range parts {
		name, value, _ := strings.Cut(part, "=")
		if file, ok := strings.CutPrefix(value, "@"); ok {
			fileName, content, _ := strings.Cut(file, ":")
			w, _ := form.CreateFormFile(name, fileName)
			_, _ = io.WriteString(w, content)
		} else {
			_ = form.WriteField(name, value)
		}
	}
	form.Close()
	return form.FormDataContentType(), body
}

func (s *site) postParts(path string, parts ...string) reply {
	s.Helper()
	contentType, body := encodeForm(parts...)
	return s.send(http.MethodPost, path, contentType, body)
}

func (s *site) tryUpload(sheet string, fields ...string) reply {
	s.Helper()
	return s.postParts("/api/imports", append([]string{"importer=products", "file=@products.csv:" + sheet}, fields...)...)
}

func (s *site) upload(sheet string, fields ...string) *workflow.Status {
	s.Helper()
	return decode[*workflow.Status](s.tryUpload(sheet, fields...), http.StatusAccepted)
}

func (s *site) wait(id string) *workflow.Status {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), time.Minute)
	defer cancel()
	status, err := s.client.Wait(ctx, id)
	s.check(err)
	return status
}

// finished uploads a sheet and returns the ID once a worker has been through it.
func (s *site) finished(sheet string, fields ...string) string {
	s.Helper()
	return s.wait(s.upload(sheet, fields...).ID).ID
}

// is fails the test unless the reply has the status, and each of the texts.
func (r reply) is(status int, texts ...string) reply {
	r.Helper()
	if r.status != status {
		r.Fatalf("status %d, want %d: %s", r.status, status, r.body)
	}
	for _, text := range texts {
		if !strings.Contains(r.body, text) {
			r.Errorf("%q is not in: %s", text, r.body)
		}
	}
	return r
}

func decode[T any](r reply, status int) (body T) {
	r.Helper()
	if err := json.Unmarshal([]byte(r.is(status).body), &body); err != nil {
		r.Fatalf("%v: %s", err, r.body)
	}
	return body
}

type problem struct {
	Type, Title, Detail string
	Code                string
	Values              map[string]string
	Status              int
	Headers, Steps      []string
}

// refused fails the test unless the reply is a problem document whose detail has the text.
func (r reply) refused(status int, text string) problem {
	r.Helper()
	p := decode[problem](r, status)
	if r.header.Get("Content-Type") != "application/problem+json" || p.Type == "" || p.Title == "" || p.Status != status {
		r.Errorf("not a problem document: %s: %s", r.header.Get("Content-Type"), r.body)
	}
	if !strings.Contains(p.Detail, text) {
		r.Errorf("%q is not in the detail: %s", text, p.Detail)
	}
	return p
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}
