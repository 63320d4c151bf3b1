package workflow_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/workflow"
)

// shelf is a target that keeps the last price written for each part.
type shelf struct {
	mu     sync.Mutex
	prices map[string]int
	// before, if set, is asked before each write.
	before func(*row) error
}

func (s *shelf) importer(r *rig) *importer.Importer {
	s.prices = map[string]int{}
	write := func(_ context.Context, row *row) error {
		if s.before != nil {
			if err := s.before(row); err != nil {
				return err
			}
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.prices[row.Value.SKU] = row.Value.Price
		return nil
	}
	return r.configure(importer.Config[part]{
		OneAtATime: new(true), Workflow: []step{{Name: "save", Run: write, Undo: pass, ItemSize: 1, Concurrency: 1}},
	})
}

func (s *shelf) want(t *testing.T, want string) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if got := fmt.Sprint(s.prices); got != "map["+want+"]" {
		t.Errorf("the prices are %s, want %s", got, want)
	}
}

const (
	olderPrices = "SKU,Price\nA,1\nB,1\nC,1\n"
	newerPrices = "SKU,Price\nB,2\n"
)

func isPaused(s *workflow.Status) bool { return s.State == workflow.Paused }

func TestImportsOfOneTenantRunInOrderOfUpload(t *testing.T) {
	inBubble(t, func(r *rig) {
		target := &shelf{before: func(row *row) error {
			time.Sleep(time.Duration(2-row.Value.Price) * time.Second)
			return nil
		}}
		imp := target.importer(r)
		r.work(imp, workflow.WorkerOptions{})
		older := r.submit(imp, olderPrices, workflow.SubmitOptions{})
		newer := r.ok(r.Submit(r.ctx, imp, strings.NewReader(newerPrices), workflow.SubmitOptions{}))
		if newer.WaitsFor != older || newer.State != workflow.Queued || !strings.Contains(newer.Reason, older) {
			t.Errorf("the newer import is %+v", newer)
		}
		elsewhere := r.wait(r.submit(imp, "SKU,Price\nZ,2\n", workflow.SubmitOptions{Tenant: "south"}))
		ended, next := r.wait(older), r.wait(newer.ID)
		if !elsewhere.FinishedAt.Before(ended.FinishedAt) {
			t.Error("another tenant had to wait")
		}
		if gap := next.FinishedAt.Sub(ended.FinishedAt); gap > 100*time.Millisecond || next.WaitsFor != "" {
			t.Errorf("the next import ended %s later, waiting for %q", gap, next.WaitsFor)
		}
		target.want(t, "A:1 B:2 C:1 Z:2")
	})
}

func TestPausedImportStepsOutAndIsSuperseded(t *testing.T) {
	inBubble(t, func(r *rig) {
		var mended atomic.Bool
		target := &shelf{before: func(row *row) error {
			if row.Value.Price == 1 && row.Value.SKU == "B" && !mended.Load() {
				return importer.Misconfigured(errors.New("no table"))
			}
			return nil
		}}
		imp := target.importer(r)
		r.work(imp, workflow.WorkerOptions{})
		older := r.submit(imp, olderPrices, workflow.SubmitOptions{})
		newer := r.submit(imp, newerPrices, workflow.SubmitOptions{File: "new.csv"})
		r.want(r.wait(newer), "completed 1/1 succeeded=1")

		mended.Store(true)
		r.ok(r.Resume(r.ctx, older))
		r.want(r.wait(older), "completed 3/3 succeeded=2 failed=1")
		failed := workflow.RowsOptions{States: []workflow.RowState{workflow.RowFailed}}
		r.wantRows(older, failed, "3 failed save superseded: the later import "+newer+" (new.csv) has written this key")
		r.ok(r.Retry(r.ctx, older, workflow.RetryOptions{}))
		r.want(r.wait(older), "completed 3/3 succeeded=2 failed=1")
		target.want(t, "A:1 B:2 C:1")

		r.ok(r.Revert(r.ctx, newer, workflow.RevertOptions{}))
		r.ok(r.Retry(r.ctx, older, workflow.RetryOptions{}))
		r.want(r.wait(older), "completed 3/3 succeeded=3")
	})
}

func TestRevertLeavesWhatALaterImportWrote(t *testing.T) {
	inBubble(t, func(r *rig) {
		imp := new(shelf).importer(r)
		older := r.run(imp, olderPrices).ID
		r.wait(r.submit(imp, newerPrices, workflow.SubmitOptions{}))
		r.ok(r.Revert(r.ctx, older, workflow.RevertOptions{}))
		s := r.wait(older)
		r.want(s, "reverted 3/3 failed=1 reverted=2")
		if s.Reason != "what was done for 1 row stays" || !s.Can(workflow.ActionRevert) {
			t.Errorf("the revert ended as %+v", s)
		}
	})
}

func TestCanceledAndDeletedImportsHoldNoLine(t *testing.T) {
	inBubble(t, func(r *rig) {
		imp := new(shelf).importer(r)
		var ids []string
		for range 3 {
			ids = append(ids, r.submit(imp, olderPrices, workflow.SubmitOptions{}))
		}
		r.ok(r.Cancel(r.ctx, ids[1]))
		r.check(r.Delete(r.ctx, ids[1]))
		r.ok(r.Cancel(r.ctx, ids[0]))
		r.work(imp, workflow.WorkerOptions{})
		r.want(r.wait(ids[2]), "completed 3/3 succeeded=3")
		if lists := r.rdb.HGetAll(r.ctx, "rowstep:{index}:lists").Val(); len(lists) > 0 {
			t.Errorf("the line still has %v", lists)
		}
	})
}

func TestRunDoesNotWaitBehindAnImportThatNoWorkerServes(t *testing.T) {
	inBubble(t, func(r *rig) {
		target := &shelf{}
		imp := target.importer(r)
		older := r.submit(imp, olderPrices, workflow.SubmitOptions{})
		r.want(r.ok(r.Run(r.ctx, imp, strings.NewReader(newerPrices), workflow.RunOptions{})), "completed 1/1 succeeded=1")
		r.want(r.ok(r.Work(r.ctx, imp, older, workflow.WorkOptions{})), "completed 3/3 succeeded=2 failed=1")
		target.want(t, "A:1 B:2 C:1")
	})
}

func TestRetryBringsBackNothingThatALaterImportRetired(t *testing.T) {
	inBubble(t, func(r *rig) {
		imp := r.configure(importer.Config[part]{OneAtATime: new(true), Workflow: []step{
			{Name: "save", Run: pass, Undo: pass}, {Name: "retire", Once: true, Run: pass, Undo: pass},
		}})
		plan.Of(imp).Steps[1].Retires = true
		older := r.submit(imp, olderPrices, workflow.SubmitOptions{})
		r.ok(r.Cancel(r.ctx, older))
		newer := r.run(imp, "SKU,Price\nB,2\nC,-1\n").ID

		r.ok(r.Retry(r.ctx, older, workflow.RetryOptions{}))
		r.wait(older)
		r.wantRows(older, workflow.RowsOptions{},
			"2 failed save superseded: the later import "+newer+" retires this key, which its file lacks",
			"3 failed save superseded: the later import "+newer+" has written this key",
			"4 succeeded")

		r.ok(r.Revert(r.ctx, newer, workflow.RevertOptions{}))
		r.ok(r.Retry(r.ctx, older, workflow.RetryOptions{}))
		r.want(r.wait(older), "completed 6/6 succeeded=3")
	})
}

func TestOnlyTheParametersOfMissingTellWhatALaterImportRetired(t *testing.T) {
	inBubble(t, func(r *rig) {
		imp := r.configure(importer.Config[part]{OneAtATime: new(true), Workflow: []step{
			{Name: "save", Run: pass}, {Name: "retire", Once: true, Run: pass},
		}})
		retire := plan.Of(imp).Steps[1]
		retire.Retires, retire.RetiresWithin = true, []string{"shop"}
		with := func(shop, day string) workflow.SubmitOptions {
			return workflow.SubmitOptions{Params: map[string]string{"shop": shop, "day": day}}
		}
		succeeding := map[string]int{"north": 0, "south": 1}
		older := map[string]string{}
		for shop := range succeeding {
			older[shop] = r.submit(imp, "SKU,Price\n"+shop+",1\n", with(shop, "monday"))
			r.ok(r.Cancel(r.ctx, older[shop]))
		}
		r.work(imp, workflow.WorkerOptions{})
		r.wait(r.submit(imp, "SKU,Price\nZ,2\n", with("north", "tuesday")))
		for shop, want := range succeeding {
			r.ok(r.Retry(r.ctx, older[shop], workflow.RetryOptions{}))
			if got := r.wait(older[shop]).Succeeded; got != want {
				t.Errorf("%d rows of %s succeeded, want %d", got, shop, want)
			}
		}
	})
}

func TestDeletingALaterImportLetsNoOlderOneOverwriteIt(t *testing.T) {
	for want, revertFirst := range map[string]bool{"B:2": false, "A:1 B:1 C:1": true} {
		t.Run(want, func(t *testing.T) {
			inBubble(t, func(r *rig) {
				target := &shelf{}
				imp := target.importer(r)
				older := r.submit(imp, olderPrices, workflow.SubmitOptions{})
				r.ok(r.Pause(r.ctx, older))
				newer := r.run(imp, newerPrices).ID
				if revertFirst {
					r.ok(r.Revert(r.ctx, newer, workflow.RevertOptions{}))
					r.wait(newer)
				}
				r.check(r.Delete(r.ctx, newer))
				r.ok(r.Resume(r.ctx, older))
				r.wait(older)
				target.want(t, want)
			})
		})
	}
}

func TestALaterImportThatHasExpiredIsNotOverwritten(t *testing.T) {
	inBubble(t, func(r *rig) {
		target := &shelf{}
		imp := target.importer(r)
		plan.Of(imp).Steps[0].Purge = func(context.Context, *plan.Import) error { return nil }
		older := r.submit(imp, olderPrices, workflow.SubmitOptions{})
		r.ok(r.Pause(r.ctx, older))
		r.work(imp, workflow.WorkerOptions{})
		r.wait(r.submit(imp, newerPrices, workflow.SubmitOptions{Retention: time.Second}))
		time.Sleep(4 * time.Second)
		r.ok(r.Resume(r.ctx, older))
		r.want(r.wait(older), "completed 3/3 failed=3")
		target.want(t, "B:2")
	})
}
