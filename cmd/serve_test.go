//go:build unix

package cmd

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/rowstep/rowstep/internal/dev/testserver"
	"github.com/rowstep/rowstep/workflow"
)

// A served site has a running `depot serve`.
type served struct {
	*site
	process *testserver.Process
	addr    string
}

func (s *site) startServe(args ...string) *served {
	s.Helper()
	addr := reservePort(s.T).Addr()
	process, err := testserver.StartProcess(s.command(append([]string{"serve", "--listen", addr}, args...)...))
	if err != nil {
		s.Fatal(err)
	}
	s.Cleanup(process.Kill)
	s.await("the server", func() bool {
		reply, err := http.Get("http://" + addr + "/healthz")
		return err == nil && reply.Body.Close() == nil
	})
	return &served{s, process, addr}
}

// open takes headers as "Name: value", and posts the sheet if there is one.
func (s *served) open(path, sheet string, headers ...string) *http.Response {
	s.Helper()
	method, body := http.MethodGet, ""
	if sheet != "" {
		const part = "--b\r\nContent-Disposition: form-data; name="
		method = http.MethodPost
		headers = append(headers, "Content-Type: multipart/form-data; boundary=b")
		body = part + "importer\r\n\r\nparts\r\n" + part + "file; filename=parts.csv\r\n\r\n" + sheet + "\r\n--b--\r\n"
	}
	request, err := http.NewRequestWithContext(s.Context(), method, "http://"+s.addr+path, strings.NewReader(body))
	if err != nil {
		s.Fatal(err)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	request.Host = request.Header.Get("Host")
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		s.Fatal(err)
	}
	return reply
}

func (s *served) want(status int, text, path, sheet string, headers ...string) (http.Header, string) {
	s.Helper()
	reply := s.open(path, sheet, headers...)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode != status || !strings.Contains(string(body), text) {
		s.Fatalf("%s %q: want status %d with %q, got %d, %v: %s", path, headers, status, text, reply.StatusCode, err, body)
	}
	return reply.Header, string(body)
}

func (s *served) post(sheet string, headers ...string) (status workflow.Status) {
	s.Helper()
	_, body := s.want(http.StatusAccepted, "", "/api/imports", sheet, headers...)
	if err := json.Unmarshal([]byte(body), &status); err != nil {
		s.Fatal(err)
	}
	return status
}

func TestServeImportsWithoutRedis(t *testing.T) {
	t.Parallel()
	s := newSite(t, "").startServe("--no-token", "--max-upload", "1KiB")
	id := s.post("SKU\nP-1\nP-2\n").ID
	s.want(http.StatusOK, `"rows":2,"total":6,"done":6,"succeeded":2`, "/api/imports/"+id+"/events", "")
	s.want(http.StatusOK, "parts.csv", "/", "")
	s.want(http.StatusOK, `rowstep_row_outcomes_total{importer="parts",outcome="succeeded",step="build"} 2`,
		"/metrics", "")
	s.want(http.StatusRequestEntityTooLarge, "1 KiB", "/api/imports", "SKU\n"+strings.Repeat("P-1\n", 300))

	for _, host := range []string{"localhost:8080", "LOCALHOST", "127.0.0.1", "[::1]:8080"} {
		s.want(http.StatusOK, id, "/api/imports", "", "Host: "+host)
	}
	for _, path := range []string{"/", "/api/imports", "/metrics"} {
		s.want(http.StatusForbidden, "start it with a token", path, "", "Host: localhost.shop.example")
		s.want(http.StatusForbidden, "no forwarded request", path, "", "X-Forwarded-For: 192.0.2.1")
	}
}

func TestTheManualNamesTheMetrics(t *testing.T) {
	t.Parallel()
	s := newSite(t, "").startServe("--no-token")
	s.want(http.StatusOK, "finished_at", "/api/imports/"+s.post("SKU\nP-1\n").ID+"/events", "")
	_, metrics := s.want(http.StatusOK, "", "/metrics", "")
	manual, err := os.ReadFile("../docs/observability.md")
	if err != nil {
		t.Fatal(err)
	}
	names := func(pattern, text string) (names []string) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			names = append(names, match[1])
		}
		return slices.Compact(slices.Sorted(slices.Values(names)))
	}
	got, want := names(`(rowstep_\w+)`, string(manual)), names(`# TYPE (rowstep_\w+)`, metrics)
	if !slices.Equal(got, want) {
		t.Errorf("the manual has %v, and the server %v", got, want)
	}
}

func TestServeAsksForItsToken(t *testing.T) {
	t.Parallel()
	s := newSite(t, "", tokenVariable+"=sesame").startServe()
	s.want(http.StatusOK, "ok", "/healthz", "")
	for _, path := range []string{"/", "/api/imports", "/metrics"} {
		const asUserName = "Basic c2VzYW1lOg=="
		for _, wrong := range []string{"", "Bearer", "Bearer sesam", "sesame", asUserName} {
			header, _ := s.want(http.StatusUnauthorized, "token", path, "", "Authorization: "+wrong)
			if !strings.HasPrefix(header.Get("WWW-Authenticate"), "Basic ") ||
				header.Get("Content-Type") != "application/problem+json" {
				t.Errorf("the refusal has the headers %v", header)
			}
		}
		s.want(http.StatusOK, "", path, "", "Authorization: Bearer sesame", "Host: shop.example")
		s.want(http.StatusOK, "", path, "", "Authorization: Basic bWU6c2VzYW1l") // me:sesame
	}
	s.want(http.StatusUnauthorized, "token", "/api/imports", "SKU\nP-1\n")
}

func TestServeStopsInGoodOrder(t *testing.T) {
	t.Parallel()
	site := newSite(t, testserver.Redis(t).URL())
	s := site.startServe("--no-token", "--job-version", "0", "--shutdown-timeout", "10ms")
	bare, versioned := s.post("SKU,Does\nP-1,hang\n"), s.post("SKU\nP-2\n", "Enable-Job-Version: Yes")
	if bare.JobVersion != 0 || versioned.JobVersion != 1 {
		t.Errorf("the job versions are %d and %d, want 0 and 1", bare.JobVersion, versioned.JobVersion)
	}
	events := s.open("/api/imports/"+bare.ID+"/events", "")
	defer events.Body.Close()

	s.process.Signal(syscall.SIGTERM)
	_, err := io.ReadAll(events.Body) // a stream that is cut off gives an error
	if err := errors.Join(err, s.process.Wait()); err != nil {
		t.Fatal(err)
	}
	s.write("mended", "")
	s.startWorker()
	s.wantComplete(s.status("watch", bare.ID), 1)
}

func TestParseSize(t *testing.T) {
	for text, want := range map[string]int64{
		"900": 900, "2KiB": 2 << 10, "50 MB": 50 << 20, "1g": 1 << 30, "0": 0, "-1": 0, "1.5G": 0, "9999999999G": 0, "MiB": 0,
	} {
		if got, err := parseSize(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q gives %d, %v; want %d", text, got, err, want)
		}
	}
}

func TestASecondSignalLeavesNoTemporaryFile(t *testing.T) {
	t.Parallel()
	temporary := t.TempDir()
	s := newSite(t, "", "TMPDIR="+temporary).startServe("--no-token", "--shutdown-timeout", "1h")
	s.post("SKU,Does\nP-1,hang\n")
	s.await("the call that hangs", func() bool { return s.exists("hanging") })
	if during, _ := os.ReadDir(temporary); len(during) != 1 {
		t.Fatalf("the server's temporary files are not in one folder: %v", during)
	}
	s.process.Signal(syscall.SIGTERM)
	s.process.Signal(syscall.SIGINT)
	err := s.process.Wait()
	if left, _ := os.ReadDir(temporary); err == nil || len(left) > 0 {
		t.Errorf("the server ended with %v, and left %v", err, left)
	}
}
