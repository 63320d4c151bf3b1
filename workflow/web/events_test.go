package web_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/rowstep/rowstep/workflow"
	"github.com/rowstep/rowstep/workflow/web"
)

// events yields each event's ID and status.
func (s *site) events(id string) iter.Seq2[string, workflow.Status] {
	return func(yield func(string, workflow.Status) bool) {
		response := s.open(http.MethodGet, "/api/imports/"+id+"/events", "", nil)
		defer response.Body.Close()
		equal(s.T, "type", response.Header.Get("Content-Type"), "text/event-stream")
		lines, eventID := bufio.NewScanner(response.Body), ""
		for lines.Scan() {
			switch field, value, _ := strings.Cut(lines.Text(), ": "); field {
			case "id":
				eventID = value
			case "data":
				var status workflow.Status
				if s.check(json.Unmarshal([]byte(value), &status)); !yield(eventID, status) {
					return
				}
			}
		}
		s.check(lines.Err())
	}
}

func TestEventsFollowAnImportToItsEnd(t *testing.T) {
	s := newSite(t, web.Options{})
	s.work()
	release := s.hold()
	id := s.upload(goodSheet).ID
	var last workflow.Status
	var lastID string
	for eventID, status := range s.events(id) {
		if status.Done < last.Done {
			t.Errorf("the count fell from %d to %d", last.Done, status.Done)
		}
		if status.Done == 3 { // the import goes on only once this event has come through
			release()
		}
		lastID, last = eventID, status
	}
	equal(t, "done", last.Done, 6)
	equal(t, "finished", last.Finished(), true)
	s.with("Last-Event-ID", lastID).get("/api/imports/" + id + "/events").is(http.StatusNoContent)
}

func TestShutdownEndsEventStreams(t *testing.T) {
	s := newSite(t, web.Options{})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	stopped := make(chan error, 1)
	first := true
	for range s.events(s.upload(goodSheet).ID) {
		if first {
			go func() { stopped <- s.server.Config.Shutdown(ctx) }()
		}
		first = false
		s.check(ctx.Err())
	}
	s.check(<-stopped)
}

func TestTransfersOutlastTheServersTimeouts(t *testing.T) {
	t.Parallel()
	const timeout = 500 * time.Millisecond
	s := newSiteOn(t, newSite(t, web.Options{}).rdb, web.Options{}, func(server *http.Server) {
		server.ReadTimeout, server.WriteTimeout = timeout, timeout
		server.ReadHeaderTimeout, server.IdleTimeout = time.Minute, time.Minute
	})
	contentType, form := encodeForm("importer=products", "file=@products.csv:"+goodSheet)
	slow, w := io.Pipe()
	go func() {
		_, _ = w.Write(form.Next(form.Len() - 80))
		time.Sleep(2 * timeout)
		_, _ = form.WriteTo(w)
		w.Close()
	}()
	id := decode[workflow.Status](s.send(http.MethodPost, "/api/imports", contentType, slow), http.StatusAccepted).ID

	began := time.Now()
	for range s.events(id) {
		if time.Since(began) > 3*timeout {
			return
		}
	}
	t.Error("the stream ended")
}

// leavingWriter is a caller who leaves once the first bytes have come.
type leavingWriter struct {
	*httptest.ResponseRecorder
	leave func()
}

func (w leavingWriter) Write(p []byte) (int, error) {
	w.leave()
	return w.ResponseRecorder.Write(p)
}

func TestACallerWhoLeavesStopsADownload(t *testing.T) {
	s := newSite(t, web.Options{})
	var sheet strings.Builder
	sheet.WriteString("SKU,Name\n")
	for i := range 10_000 {
		fmt.Fprintf(&sheet, "S-%d,Bolt\n", i)
	}
	path := "/api/imports/" + s.upload(sheet.String()).ID + "/results?format="
	handler, err := web.NewHandler(s.client, web.Options{}, s.products)
	s.check(err)
	for _, format := range []string{"csv", "xlsx"} {
		ctx, leave := context.WithCancel(t.Context())
		w := leavingWriter{httptest.NewRecorder(), leave}
		func() {
			defer func() { equal[any](t, "the end of the "+format, recover(), http.ErrAbortHandler) }()
			handler.ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodGet, path+format, nil))
		}()
		leave()
	}
}
