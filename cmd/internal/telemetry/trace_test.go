package telemetry_test

import (
	"bytes"
	"encoding/hex"
	"io"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/rowstep/rowstep/cmd"
	"github.com/rowstep/rowstep/internal/dev/testserver"
	"github.com/rowstep/rowstep/workflow"
)

// asCommand makes the test binary stand in for rowstep.
const asCommand = "ROWSTEP_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		cmd.Main()
	}
	m.Run()
}

type span struct {
	trace, id, parent, name, service string
	pid                              int64
}

// A collector is an OTLP/HTTP receiver.
type collector struct {
	*httptest.Server
	mu    sync.Mutex
	spans []span
}

func newCollector(t *testing.T) *collector {
	c := &collector{}
	c.Server = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var data otlp.TracesData // has the wire form of an export request
		body, err := io.ReadAll(r.Body)
		if err == nil {
			err = proto.Unmarshal(body, &data)
		}
		if err != nil || r.URL.Path != "/v1/traces" {
			t.Errorf("export to %s: %v", r.URL.Path, err)
		}
		for _, batch := range data.GetResourceSpans() {
			c.add(batch)
		}
	}))
	t.Cleanup(c.Close)
	return c
}

func (c *collector) add(batch *otlp.ResourceSpans) {
	var s span
	for _, attribute := range batch.GetResource().GetAttributes() {
		switch attribute.GetKey() {
		case "process.pid":
			s.pid = attribute.GetValue().GetIntValue()
		case "service.name":
			s.service = attribute.GetValue().GetStringValue()
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, scope := range batch.GetScopeSpans() {
		for _, got := range scope.GetSpans() {
			s.trace = hex.EncodeToString(got.GetTraceId())
			s.name = got.GetName()
			s.id = hex.EncodeToString(got.GetSpanId())
			s.parent = hex.EncodeToString(got.GetParentSpanId())
			c.spans = append(c.spans, s)
		}
	}
}

func (c *collector) received() []span {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.spans)
}

// A shop is the target of the HTTP step. It answers nobody until it has a call
// from each worker, and then fails the first, so that one call is a retry.
type shop struct {
	*httptest.Server
	mu           sync.Mutex
	traceparents []string
}

func newShop(t *testing.T, workers int) *shop {
	s, everyone := &shop{}, make(chan struct{})
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.traceparents = append(s.traceparents, r.Header.Get("Traceparent"))
		n := len(s.traceparents)
		s.mu.Unlock()
		if n == workers {
			close(everyone)
		}
		select {
		case <-everyone:
		case <-t.Context().Done():
		}
		if n == 1 {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

const importerFile = `name: products
columns: [{name: sku}]
workflow:
  - {name: publish, item_size: 1, backoff: 10ms, http: {method: POST, url: "${SHOP_URL}/products/{sku}"}}
`

const sheet = "sku\nA\nB\nC\nD\nE\nF\nG\nH\nI\nJ\nK\nL\n"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for began := time.Now(); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

func postSheet(t *testing.T, url, amazonHeader string) {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	check(t, form.WriteField("importer", "products"))
	file, err := form.CreateFormFile("file", "products.csv")
	check(t, err)
	_, err = io.WriteString(file, sheet)
	check(t, err)
	check(t, form.Close())
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, &body)
	check(t, err)
	request.Header.Set("Content-Type", form.FormDataContentType())
	request.Header.Set("X-Amzn-Trace-Id", amazonHeader)
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusAccepted {
		t.Fatalf("upload: %s", response.Status)
	}
}

// A cluster is serve and two workers, each running one item at a time.
type cluster struct {
	collector *collector
	shop      *shop
	client    *workflow.Client
	url       string
	command   func(args ...string) *exec.Cmd
	processes []*testserver.Process
}

func startCluster(t *testing.T) *cluster {
	redis, dir := testserver.Redis(t), t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "products.yaml"), []byte(importerFile), 0o600))
	check(t, os.WriteFile(filepath.Join(dir, "products.csv"), []byte(sheet), 0o600))
	port, err := testserver.ReservePort()
	check(t, err)
	t.Cleanup(port.Release)
	self, err := os.Executable()
	check(t, err)

	c := &cluster{
		collector: newCollector(t), shop: newShop(t, 3), url: "http://" + port.Addr(),
		client: workflow.NewClient(redis.Client(), workflow.ClientOptions{}),
	}
	c.command = func(args ...string) *exec.Cmd {
		command := exec.Command(self, args...)
		command.Dir = dir
		command.Stderr = t.Output()
		command.Env = []string{asCommand + "=1", "ROWSTEP_REDIS=" + redis.URL(), "SHOP_URL=" + c.shop.URL,
			"OTEL_EXPORTER_OTLP_ENDPOINT=" + c.collector.URL}
		return command
	}
	for _, args := range [][]string{{"serve", "--no-token", "--listen", port.Addr()}, {"worker"}, {"worker"}} {
		process, err := testserver.StartProcess(c.command(append(args, "products.yaml", "--concurrency", "1")...))
		check(t, err)
		t.Cleanup(process.Kill)
		c.processes = append(c.processes, process)
	}
	// The workers appear with their first heartbeat, and know of each other after the next.
	for range 3 {
		since := time.Now()
		eventually(t, "three heartbeats", func() bool {
			workers, _ := c.client.Workers(t.Context())
			return len(workers) == 3 &&
				!slices.ContainsFunc(workers, func(w workflow.WorkerInfo) bool { return w.SeenAt.Before(since) })
		})
	}
	return c
}

// finish waits for the one import, and stops the processes so that they send their spans.
func (c *cluster) finish(t *testing.T) (status *workflow.Status) {
	eventually(t, "the import", func() bool {
		imports, _ := c.client.List(t.Context(), workflow.ListOptions{})
		if len(imports) == 1 {
			status = imports[0]
		}
		return status != nil && status.Finished()
	})
	for _, process := range c.processes {
		process.Signal(os.Interrupt)
	}
	for _, process := range c.processes {
		check(t, process.Wait())
	}
	return status
}

func TestOneTraceRunsFromTheCallerThroughEveryWorkerToTheShop(t *testing.T) {
	const root, trace = "1-6759e2c1-0a1b2c3d4e5f60718293a4b5", "6759e2c10a1b2c3d4e5f60718293a4b5"
	for name, upload := range map[string]func(*testing.T, *cluster){
		"over HTTP, as from a load balancer": func(t *testing.T, c *cluster) {
			postSheet(t, c.url+"/api/imports", "Root="+root)
		},
		"by upload": func(t *testing.T, c *cluster) {
			check(t, c.command("upload", "products.yaml", "products.csv",
				"--trace-id", "Root="+root+";Parent=53995c3f42cd8ad8;Sampled=1").Run())
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := startCluster(t)
			upload(t, c)
			status := c.finish(t)
			if status.Succeeded != 12 || status.Retries != 1 || !strings.Contains(status.Meta["aws_trace_id"], root) {
				t.Errorf("the status is %+v", status)
			}
			c.checkTrace(t, trace)
		})
	}
}

func (c *cluster) checkTrace(t *testing.T, trace string) {
	spans := c.collector.received()
	exported := func(id string) bool { return slices.ContainsFunc(spans, func(s span) bool { return s.id == id }) }
	var tops, rows []string
	for _, s := range spans {
		if s.trace != trace || s.service != "rowstep" {
			t.Errorf("a stray span: %+v", s)
		}
		if strings.HasPrefix(s.name, "row ") {
			rows = append(rows, s.name)
		}
		if !exported(s.parent) {
			tops = append(tops, s.name)
		}
	}
	if !slices.Equal(rows, []string{"row erred"}) {
		t.Errorf("the rows' spans are %q, want that of the one failed call", rows)
	}
	if len(tops) != 1 {
		t.Errorf("the spans without a parent are %q, want the upload's alone", tops)
	}
	for _, process := range c.processes {
		if !slices.ContainsFunc(spans, func(s span) bool { return s.pid == int64(process.PID()) }) {
			t.Errorf("process %d sent no span", process.PID())
		}
	}
	c.shop.Close()
	if len(c.shop.traceparents) != 13 {
		t.Errorf("the shop had %d calls, want 13", len(c.shop.traceparents))
	}
	for _, traceparent := range c.shop.traceparents {
		if parts := strings.Split(traceparent, "-"); len(parts) != 4 || parts[1] != trace || !exported(parts[2]) {
			t.Errorf("the shop was called with the traceparent %q", traceparent)
		}
	}
}
