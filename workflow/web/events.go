package web

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/rowstep/rowstep/workflow"
)

// streamEvents sends the status as server-sent events until the import has finished.
func streamEvents(req *request) error {
	if req.status.Finished() && req.r.Header.Get("Last-Event-ID") == eventID(req.status) {
		req.w.WriteHeader(http.StatusNoContent) // tells an EventSource to stop reconnecting
		return nil
	}
	req.w.Header().Set("Content-Type", "text/event-stream")
	req.w.Header().Set("X-Accel-Buffering", "no") // or nginx holds the events back
	if req.r.Method == http.MethodHead {
		return nil
	}
	ctx, cancel := context.WithCancel(req.ctx)
	defer cancel()
	defer context.AfterFunc(req.serverLifetime(), cancel)()
	t := req.beginTransfer()
	defer t.end()

	for status, err := range req.client.Watch(ctx, req.status.ID) {
		var data []byte
		if err == nil {
			data, err = json.Marshal(status)
		}
		if err != nil {
			if ctx.Err() == nil {
				_, _ = fmt.Fprintf(t, "event: problem\ndata: %s\n\n", req.explain(err).JSON())
			}
			break
		}
		if _, err := fmt.Fprintf(t, "id: %s\ndata: %s\n\n", eventID(status), data); err != nil {
			break
		}
	}
	return nil
}

func eventID(status *workflow.Status) string {
	if status.Finished() {
		return fmt.Sprintf("%d-finished", status.Pass)
	}
	return fmt.Sprintf("%d-%d", status.Pass, status.Done)
}

// serverLifetime returns a context that ends when the request's server begins
// to shut down. [http.Server.Shutdown] would wait for a stream for ever.
func (req *request) serverLifetime() context.Context {
	server, ok := req.ctx.Value(http.ServerContextKey).(*http.Server)
	if !ok {
		return req.ctx
	}
	req.mu.Lock()
	defer req.mu.Unlock()
	if req.lifetimes[server] == nil {
		ctx, cancel := context.WithCancel(context.Background())
		server.RegisterOnShutdown(cancel)
		req.lifetimes[server] = ctx
	}
	return req.lifetimes[server]
}
