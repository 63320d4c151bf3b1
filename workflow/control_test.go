package workflow_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/workflow"
)

func slowly(context.Context, *row) error {
	time.Sleep(50 * time.Millisecond)
	return nil
}

func begun(s *workflow.Status) bool { return s.Done > 0 }

func (r *rig) wantError(err, kind error, text string) {
	r.t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		r.t.Errorf("the error is %v, want one of kind %q with %q", err, kind, text)
	}
}

func TestPauseAndResume(t *testing.T) {
	inBubble(t, func(r *rig) {
		var seen calls
		imp := r.importer(step{Name: "build", Run: seen.of(slowly)})
		r.work(imp, workflow.WorkerOptions{})
		id := r.submit(imp, numbered(300), workflow.SubmitOptions{})
		r.until(id, begun)
		r.ok(r.Pause(r.ctx, id))
		time.Sleep(5 * time.Second)
		before := seen.take()
		if s := r.ok(r.Status(r.ctx, id)); s.State != workflow.Paused || s.Done != len(before) || s.Done == 300 {
			r.t.Errorf("after %d calls the status is %+v", len(before), s)
		}
		_, err := r.Retry(r.ctx, id, workflow.RetryOptions{})
		r.wantError(err, workflow.ErrConflict, "is paused")
		r.ok(r.Resume(r.ctx, id))
		r.want(r.wait(id), "completed 300/300 succeeded=300")
		if again := repeated(append(before, seen.take()...)); len(again) > 0 {
			r.t.Errorf("repeated %v", again)
		}
		_, err = r.Pause(r.ctx, id)
		r.wantError(err, workflow.ErrConflict, "cannot pause")
	})
}

func TestRetryTakesUpACanceledImport(t *testing.T) {
	inBubble(t, func(r *rig) {
		var seen calls
		imp := r.importer(step{Name: "build", Run: seen.of(slowly)}, step{Name: "event", Run: seen.of(pass)})
		r.work(imp, workflow.WorkerOptions{})
		id := r.submit(imp, numbered(300), workflow.SubmitOptions{})
		r.until(id, begun)
		r.ok(r.Cancel(r.ctx, id))
		s := r.wait(id)
		before := seen.take()
		if s.State != workflow.Canceled || s.Done != len(before) || s.Steps[0].State != workflow.StepStopped ||
			s.Steps[1].State != workflow.StepPending {
			r.t.Errorf("after %d calls the status is %+v", len(before), s)
		}
		r.wantRows(id, workflow.RowsOptions{After: 300}, "301 pending build")
		r.ok(r.Retry(r.ctx, id, workflow.RetryOptions{}))
		r.want(r.wait(id), "completed 600/600 succeeded=300")
		if again := repeated(append(before, seen.take()...)); len(again) > 0 {
			r.t.Errorf("repeated %v", again)
		}
		_, err := r.Retry(r.ctx, id, workflow.RetryOptions{})
		r.wantError(err, workflow.ErrConflict, "nothing to retry")
	})
}

func TestRevertUndoesWhatWasDoneLastStepFirst(t *testing.T) {
	inBubble(t, func(r *rig) {
		var undone calls
		var mended atomic.Bool
		s := r.run(r.importer(
			step{Name: "build", Concurrency: 1, Run: func(_ context.Context, row *row) error {
				row.SetOutput("was", row.Value.SKU)
				return nil
			}, Undo: undone.of(func(_ context.Context, row *row) error {
				if row.Output("was") != row.Value.SKU {
					return importer.Reject("the output is lost")
				}
				return nil
			})},
			step{Name: "kits", Concurrency: 1, Run: func(_ context.Context, row *row) error {
				return map[string]error{"B": importer.Reject("no"), "C": importer.ErrSkip}[row.Value.SKU]
			}, Undo: undone.of(func(_ context.Context, row *row) error {
				if row.Value.SKU == "D" && !mended.Load() {
					return importer.Reject("in use")
				}
				return nil
			})},
			step{Name: "event", Run: pass},
		), "SKU,Price\nA,\nB,\nC,\nD,\nE,x\n")

		_, err := r.Revert(r.ctx, s.ID, workflow.RevertOptions{})
		if missing, ok := errors.AsType[*workflow.NoUndoError](err); !ok || !slices.Equal(missing.Steps, []string{"event"}) {
			r.t.Fatalf("without Force: %v", err)
		}
		r.ok(r.Revert(r.ctx, s.ID, workflow.RevertOptions{Force: true}))
		r.want(r.wait(s.ID), "reverted 15/15 failed=2 reverted=3")
		wantList(r.t, "undone", undone.take(), "kits D", "kits A", "build C", "build B", "build A")

		mended.Store(true)
		r.ok(r.Revert(r.ctx, s.ID, workflow.RevertOptions{}))
		r.want(r.wait(s.ID), "reverted 15/15 failed=1 reverted=4")
		wantList(r.t, "undone the second time", undone.take(), "kits D", "build D")
		_, err = r.Revert(r.ctx, s.ID, workflow.RevertOptions{})
		r.wantError(err, workflow.ErrConflict, "already reverted")
	})
}

func (r *rig) importKeys() []string {
	r.t.Helper()
	keys, err := r.rdb.Keys(r.ctx, "*").Result()
	r.check(err)
	return slices.DeleteFunc(keys, func(key string) bool { // those of the workers and of the importer's queue
		return key == "rowstep:{index}:workers" ||
			strings.HasPrefix(key, "asynq:") && !strings.Contains(key, "rowstep:parts:") && !strings.Contains(key, ":t:")
	})
}

func TestDeleteAndExpiryLeaveNoKey(t *testing.T) {
	onBothStores(t, func(r *rig) {
		imp := r.importer(step{Name: "build", Run: pass})
		const sheet = "SKU,Price,Parts\nA,x,\nB,1,A\n"
		run := r.ok(r.Run(r.ctx, imp, strings.NewReader(sheet), workflow.RunOptions{}))
		r.check(r.Delete(r.ctx, run.ID))
		_, err := r.Status(r.ctx, run.ID)
		r.wantError(err, workflow.ErrNotFound, "no import")
		wantList(r.t, "keys after a delete", r.importKeys())

		r.work(imp, workflow.WorkerOptions{Lease: 400 * time.Millisecond})
		r.submit(imp, sheet, workflow.SubmitOptions{Key: "week-1", Retention: 200 * time.Millisecond})
		for keys := r.importKeys(); len(keys) > 0; keys = r.importKeys() {
			time.Sleep(20 * time.Millisecond)
		}
	})
}

func TestRunStopsCleanlyAndGoesOnByKey(t *testing.T) {
	inBubble(t, func(r *rig) {
		var seen calls
		imp := r.importer(step{Name: "build", Run: seen.of(slowly)})
		other := r.submit(imp, "SKU\nOTHER\n", workflow.SubmitOptions{})
		opts := workflow.RunOptions{SubmitOptions: workflow.SubmitOptions{Key: "k"}}

		ctx, cancel := context.WithTimeout(r.ctx, 500*time.Millisecond)
		defer cancel()
		first, err := r.Run(ctx, imp, strings.NewReader(numbered(300)), opts)
		if !errors.Is(err, context.DeadlineExceeded) || first.State != workflow.Canceled || !first.Finished() ||
			first.Done == 0 {
			r.t.Fatalf("%v, with the status %+v", err, first)
		}
		second := r.ok(r.Run(r.ctx, imp, strings.NewReader(numbered(300)), opts))
		r.want(second, "completed 300/300 succeeded=300")
		if all := seen.take(); second.ID != first.ID || len(all) != 300 {
			r.t.Errorf("%s then %s made %d calls", first.ID, second.ID, len(all))
		}
		r.want(r.ok(r.Status(r.ctx, other)), "queued 0/1")
	})
}

func TestDryRunSkipsStepsThatCannot(t *testing.T) {
	inBubble(t, func(r *rig) {
		var seen calls
		imp := r.importer(step{Name: "build", DryRun: true, Run: seen.of(func(_ context.Context, row *row) error {
			if !row.Import().DryRun {
				return importer.Reject("for real")
			}
			return nil
		})}, step{Name: "event", Run: seen.of(pass)})
		s := r.ok(r.Run(r.ctx, imp, strings.NewReader(numbered(1)), workflow.RunOptions{DryRun: true}))
		r.want(s, "completed 2/2 succeeded=1")
		wantList(r.t, "calls", seen.take(), "build P1")
		if s.Steps[1].Notes["not run in a dry run"] != 1 {
			r.t.Errorf("the steps are %+v", s.Steps)
		}
	})
}

func TestRevertGoesLastRowFirst(t *testing.T) {
	onBothStores(t, func(r *rig) {
		var done, undone calls
		s := r.run(r.importer(step{Name: "build", Concurrency: 1, Undo: undone.of(pass),
			Run: func(ctx context.Context, row *row) error {
				if row.Number()%1300 == 0 {
					return importer.Reject("a gap")
				}
				return done.of(pass)(ctx, row)
			}}), numbered(6000))
		r.ok(r.Revert(r.ctx, s.ID, workflow.RevertOptions{}))
		r.want(r.wait(s.ID), "reverted 6000/6000 failed=4 reverted=5996")
		want := done.take()
		slices.Reverse(want)
		if !slices.Equal(undone.take(), want) {
			r.t.Error("the undo did not go last row first")
		}
	})
}
