package workflow_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/workflow"
)

func wantActions(t *testing.T, s *workflow.Status, want string) {
	t.Helper()
	if got := fmt.Sprint(s.Actions); got != "["+want+"]" {
		t.Errorf("an import that is %s offers %s, want %s", s.State, got, want)
	}
}

func TestCountsSayWhatIsInPlace(t *testing.T) {
	inBubble(t, func(r *rig) {
		check := func(_ context.Context, row *row) error {
			if row.Value.SKU == "P1" {
				return importer.Reject("no")
			}
			row.Warn("odd")
			return nil
		}
		imp := r.importer(step{Name: "save", Run: pass}, step{Name: "check", Run: check})
		plan.Of(imp).Steps[0].Run = plan.PerRecord(func(_ context.Context, c *plan.Call) error {
			c.Draft.Effect = outcome.Created
			c.Draft.Count("children added", 2)
			return nil
		})
		s := r.run(imp, numbered(3))
		if s.Created != 3 || s.Applied != 3 || s.Warned != 2 || s.Steps[0].Amounts["children added"] != 6 {
			t.Errorf("the import ended as %+v", s)
		}
		wantActions(t, s, "retry revert delete")

		s = r.ok(r.Revert(r.ctx, s.ID, workflow.RevertOptions{Force: true}))
		s = r.wait(s.ID)
		if s.Created != 3 || s.Reason != "nothing was undone; what was done for 3 rows stays" {
			t.Errorf("the revert ended as %+v", s)
		}
		wantActions(t, s, "delete")
		wantActions(t, r.wait(r.submit(imp, "SKU,Price\nA,-1\n", workflow.SubmitOptions{})), "delete")
	})
}

func TestPausedAndCanceledRevertsAreReverts(t *testing.T) {
	inBubble(t, func(r *rig) {
		id := r.run(r.importer(step{Name: "save", Run: pass, Undo: slowly, Concurrency: 1}), numbered(200)).ID
		r.ok(r.Revert(r.ctx, id, workflow.RevertOptions{}))
		r.until(id, begun)
		paused := r.ok(r.Pause(r.ctx, id))
		wantActions(t, paused, "resume cancel")
		r.ok(r.Cancel(r.ctx, id))
		s := r.wait(id)
		wantActions(t, s, "revert delete")
		if !paused.Undo || paused.AgeSeconds == 0 || !s.Undo || s.Undone != s.Reverted || s.Applied != 200-s.Undone {
			t.Errorf("the revert was %+v, then %+v", paused, s)
		}
	})
}

func TestStatusExplainsErrorsWaitsAndHangs(t *testing.T) {
	inBubble(t, func(r *rig) {
		var calls atomic.Int32
		imp := r.importer(step{Name: "send", Backoff: 4 * time.Second, Run: func(context.Context, *row) error {
			switch calls.Add(1) {
			case 1:
				return errors.New("502 Bad Gateway")
			case 2:
				return importer.Unavailable(errors.New("429"), 8*time.Second)
			}
			time.Sleep(12 * time.Second)
			return nil
		}})
		r.work(imp, workflow.WorkerOptions{})
		id := r.submit(imp, numbered(1), workflow.SubmitOptions{})
		says := func(text string) *workflow.Status {
			return r.until(id, func(s *workflow.Status) bool { return strings.Contains(s.Reason, text) })
		}
		if s := says("rows erred in step send and will be tried again: 502"); time.Until(s.NextTryAt) < 2*time.Second {
			t.Errorf("the next try is at %s", s.NextTryAt)
		}
		if s := says("429"); time.Until(s.NextTryAt) < 7*time.Second || !s.Can(workflow.ActionResume) {
			t.Errorf("the next try is at %s", s.NextTryAt)
		}
		says("may hang")
		if s := r.wait(id); s.Reason+s.LastError != "" || !s.NextTryAt.IsZero() {
			t.Errorf("the import ended as %+v", s)
		}
	})
}

func TestTimeLeftDoesNotJumpAtABarrier(t *testing.T) {
	inBubble(t, func(r *rig) {
		wait := func(context.Context, *row) error {
			time.Sleep(50 * time.Millisecond)
			return nil
		}
		imp := r.importer(step{Name: "a", Run: wait, ItemSize: 5}, step{Name: "b", Run: wait, ItemSize: 5})
		r.work(imp, workflow.WorkerOptions{Concurrency: 1})
		// Each barrier counts the invalid half at once.
		sheet := "SKU,Price\n"
		for i := range 120 {
			sheet += fmt.Sprintf("P%d,%d\n", i, i%2-1)
		}
		var ends []time.Time
		s := r.until(r.submit(imp, sheet, workflow.SubmitOptions{}), func(s *workflow.Status) bool {
			if s.SecondsLeft > 0 {
				ends = append(ends, time.Now().Add(time.Duration(s.SecondsLeft*float64(time.Second))))
			}
			return s.Finished()
		})
		isOff := func(end time.Time) bool { return end.Sub(s.FinishedAt).Abs() > 500*time.Millisecond }
		if len(ends) < 10 || slices.ContainsFunc(ends, isOff) {
			t.Errorf("the import ended at %s, and was expected to at %s", s.FinishedAt, ends)
		}
	})
}

func TestDeadLetterIsRequeuedWhileTheImportRuns(t *testing.T) {
	inBubble(t, func(r *rig) {
		var made calls
		var mended atomic.Bool
		save := func(_ context.Context, row *row) error {
			if row.Value.SKU != "P3" && !mended.Load() {
				return errors.New("no")
			}
			return nil
		}
		publish := func(context.Context, *row) error {
			time.Sleep(time.Second)
			return nil
		}
		imp := r.importer(step{Name: "a", Run: made.of(save), Attempts: 1}, step{Name: "b", Run: made.of(publish)})
		r.work(imp, workflow.WorkerOptions{Concurrency: 1})
		id := r.submit(imp, numbered(3), workflow.SubmitOptions{})
		r.until(id, func(s *workflow.Status) bool { return s.Dead == 2 })
		mended.Store(true)
		if s := r.ok(r.RequeueDead(r.ctx, id, 2)); !s.RequeuePending {
			t.Errorf("after the requeue the import is %+v", s)
		}
		s := r.wait(id)
		r.want(s, "completed 6/6 succeeded=2 dead=1")
		wantList(t, "the calls", made.take(), "a P1", "a P2", "a P3", "b P3", "a P1", "b P1")
		if s.Pass != 2 || s.RequeuePending {
			t.Errorf("the import ended as %+v", s)
		}
	})
}

func TestListFindsByTextDateAndProblems(t *testing.T) {
	inBubble(t, func(r *rig) {
		imp := r.importer(step{Name: "save", Run: pass})
		r.work(imp, workflow.WorkerOptions{})
		upload := func(file, sheet string) string {
			time.Sleep(time.Second)
			return r.wait(r.submit(imp, sheet, workflow.SubmitOptions{File: file})).ID
		}
		march := upload("Prices March.csv", "SKU,Price\nA,-1\n")
		since := time.Now().Add(time.Millisecond)
		april, newer := upload("prices april.csv", numbered(1)), upload("stock.csv", numbered(1))
		r.check(r.rdb.HSet(r.ctx, "rowstep:{"+newer+"}:import", "format", 99).Err())

		for want, opts := range map[string]workflow.ListOptions{
			april + march: {Query: "PRICES"}, april: {Query: strings.ToLower(april[8:])},
			march: {Problems: true}, newer + april: {Since: since}, newer: {State: workflow.Unreadable},
		} {
			list, err := r.List(r.ctx, opts)
			r.check(err)
			got := ""
			for _, s := range list {
				got += s.ID
				if s.ID == newer && (s.Reason != "needs a newer rowstep" || s.File != "stock.csv") {
					t.Errorf("the newer import is listed as %+v", s)
				}
			}
			if got != want {
				t.Errorf("%+v gives %s, want %s", opts, got, want)
			}
		}
	})
}
