package workflow_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/workflow"
)

// hearing notes the changes of state that it is told of.
type hearing struct {
	calls
	keys sync.Map
}

func (h *hearing) hear(_ context.Context, change importer.StateChange) error {
	var status workflow.Status
	if err := json.Unmarshal(change.Status, &status); err != nil {
		return err
	}
	h.keys.Store(change.IdempotencyKey, true)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.list = append(h.list, fmt.Sprintf("%s %s %d", change.Event, status.State, status.Done))
	return nil
}

func TestListenerHearsEveryChangeInOrderThoughItFails(t *testing.T) {
	inBubble(t, func(r *rig) {
		var heard hearing
		var reachable, mended atomic.Bool
		save := func(context.Context, *row) error {
			if !mended.Load() {
				return importer.Misconfigured(errors.New("no table"))
			}
			return nil
		}
		imp := r.configure(importer.Config[part]{
			Workflow: []step{{Name: "save", Run: save, Undo: pass}},
			OnStateChange: func(ctx context.Context, change importer.StateChange) error {
				if !reachable.Load() {
					return errors.New("the chat is down")
				}
				return heard.hear(ctx, change)
			},
		})
		r.work(imp, workflow.WorkerOptions{Concurrency: 1})
		id := r.submit(imp, "SKU,Price\nA,1\nB,-1\n", workflow.SubmitOptions{})
		r.until(id, isPaused)
		r.ok(r.Cancel(r.ctx, id))
		mended.Store(true)
		r.ok(r.Retry(r.ctx, id, workflow.RetryOptions{}))
		r.want(r.wait(id), "completed 2/2 succeeded=1 failed=1")
		r.ok(r.Revert(r.ctx, id, workflow.RevertOptions{}))
		if s := r.wait(id); s.NotifyError != "the chat is down" || s.Reason != "" {
			t.Errorf("the import ended as %+v", s)
		}

		reachable.Store(true)
		time.Sleep(5 * time.Second)
		wantList(t, "the changes", heard.take(),
			"paused paused 1", "canceled canceled 1", "rows_failed completed 2", "reverted reverted 2")
		if keys := maps.Collect(heard.keys.Range); len(keys) != 4 {
			t.Errorf("the keys are %v", keys)
		}
		if s := r.ok(r.Status(r.ctx, id)); s.NotifyError != "" || r.rdb.Exists(r.ctx, "rowstep:{"+id+"}:outbox").Val() > 0 {
			t.Errorf("the outbox is not empty: %s", s.NotifyError)
		}
	})
}

func TestRunTellsItsListenerBeforeItReturns(t *testing.T) {
	inBubble(t, func(r *rig) {
		var heard hearing
		var text string
		imp := r.configure(importer.Config[part]{
			Workflow: []step{{Name: "save", Run: slowly}},
			OnStateChange: func(ctx context.Context, change importer.StateChange) error {
				time.Sleep(time.Second)
				text = change.Text
				return heard.hear(ctx, change)
			},
		})
		opts := workflow.RunOptions{SubmitOptions: workflow.SubmitOptions{File: "a.csv"}}
		s := r.ok(r.Run(r.ctx, imp, strings.NewReader(numbered(2)), opts))
		if want := "Import " + s.ID + " (parts, a.csv) completed: 2 rows, 2 succeeded"; text != want {
			t.Errorf("the text is %q, want %q", text, want)
		}
		r.ok(r.Run(r.ctx, imp, strings.NewReader(numbered(2)), workflow.RunOptions{DryRun: true}))
		ctx, cancel := context.WithTimeout(r.ctx, 300*time.Millisecond)
		defer cancel()
		s, _ = r.Run(ctx, imp, strings.NewReader(numbered(2000)), workflow.RunOptions{})
		wantList(t, "the changes", heard.take(), "completed completed 2", fmt.Sprint("canceled canceled ", s.Done))
	})
}

func TestNoticeOutlivesTheWorkerThatWasTellingIt(t *testing.T) {
	inBubble(t, func(r *rig) {
		var heard hearing
		rdb, link := r.cabled()
		config := importer.Config[part]{Run: pass, OnStateChange: func(context.Context, importer.StateChange) error {
			link.cut.Store(true)
			return nil
		}}
		imp := r.configure(config)
		r.workOn(rdb, imp, workflow.WorkerOptions{})
		r.wait(r.submit(imp, numbered(1), workflow.SubmitOptions{}))
		time.Sleep(time.Second)
		config.OnStateChange = heard.hear
		r.work(r.configure(config), workflow.WorkerOptions{})
		time.Sleep(6 * time.Second)
		wantList(t, "the changes", heard.take(), "completed completed 1")
	})
}
