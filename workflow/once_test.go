package workflow_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/workflow"
)

func TestOnceStepCountsForAllRowsInEachPass(t *testing.T) {
	inBubble(t, func(r *rig) {
		var made calls
		var mended atomic.Bool
		var keys []string
		save := func(_ context.Context, row *row) error {
			if row.Value.SKU == "P2" && !mended.Load() {
				return importer.Reject("no")
			}
			return nil
		}
		refresh := func(_ context.Context, row *row) error {
			keys = append(keys, row.IdempotencyKey())
			row.SetOutput("token", "t1")
			return nil
		}
		publish := func(_ context.Context, row *row) error {
			if row.Output("token") != "t1" {
				return importer.Reject("no token")
			}
			return nil
		}
		s := r.run(r.importer(
			step{Name: "save", Run: save, Undo: pass},
			step{Name: "refresh", Once: true, Run: refresh, Undo: made.of(pass)},
			step{Name: "publish", Run: publish, Undo: pass},
		), numbered(3))
		r.want(s, "completed 9/9 succeeded=2 failed=1")

		mended.Store(true)
		r.ok(r.Retry(r.ctx, s.ID, workflow.RetryOptions{}))
		r.want(r.wait(s.ID), "completed 9/9 succeeded=3")
		if len(keys) != 2 || keys[0] == keys[1] {
			t.Errorf("two passes made calls with the keys %q", keys)
		}
		r.ok(r.Revert(r.ctx, s.ID, workflow.RevertOptions{}))
		r.want(r.wait(s.ID), "reverted 9/9 reverted=3")
		wantList(t, "the undo's calls", made.take(), "refresh ")
	})
}

func TestOnceStepThatFailsFailsTheImportUntilItIsRetried(t *testing.T) {
	inBubble(t, func(r *rig) {
		answers := []error{errors.New("busy"), errors.New("busy"), importer.Reject("locked"), nil}
		refresh := func(context.Context, *row) error {
			answer := answers[0]
			answers = answers[1:]
			return answer
		}
		s := r.run(r.importer(step{Name: "refresh", Once: true, Run: refresh, Attempts: 2}), numbered(2))
		for _, reason := range []string{"step refresh failed 2 times: busy", "step refresh failed: locked"} {
			r.want(s, "failed 0/2")
			if s.Reason != reason || s.Damaged {
				t.Errorf("the reason is %q, want %q", s.Reason, reason)
			}
			s = r.wait(r.ok(r.Retry(r.ctx, s.ID, workflow.RetryOptions{})).ID)
		}
		r.want(s, "completed 2/2 succeeded=2")
	})
}

func TestSetupAndOnceNeedAValidRowAndSetupNeverRunsInARevert(t *testing.T) {
	inBubble(t, func(r *rig) {
		var made calls
		imp := r.importer(step{Name: "clear", Once: true, Run: made.of(pass), Undo: pass})
		var setups atomic.Int32
		plan.Of(imp).Setup = func(_ context.Context, imp *plan.Import) error {
			setups.Add(1)
			imp.SetupChangedRows = true
			return nil
		}
		unstarted := r.submit(imp, numbered(1), workflow.SubmitOptions{})
		r.ok(r.Cancel(r.ctx, unstarted))
		r.ok(r.Revert(r.ctx, unstarted, workflow.RevertOptions{}))
		r.want(r.run(imp, "SKU,Price\nA,-1\n"), "completed 1/1 failed=1")
		r.want(r.wait(r.submit(imp, "SKU\n", workflow.SubmitOptions{})), "completed 0/0")
		if s := r.wait(unstarted); s.Reason != "nothing was undone" || setups.Load() != 0 || len(made.take()) > 0 {
			t.Errorf("setup ran %d times, and the revert says %q", setups.Load(), s.Reason)
		}

		id := r.wait(r.submit(imp, numbered(1), workflow.SubmitOptions{})).ID
		_, err := r.Revert(r.ctx, id, workflow.RevertOptions{})
		r.wantError(err, workflow.ErrConflict, "would stay: setup")
		r.ok(r.Revert(r.ctx, id, workflow.RevertOptions{Force: true}))
		if s := r.wait(id); s.Reason != "what setup did stays" || setups.Load() != 1 {
			t.Errorf("setup ran %d times, and the revert says %q", setups.Load(), s.Reason)
		}
	})
}

func TestRetiringStepIsToldOfEveryRowAlsoOfLaterImports(t *testing.T) {
	inBubble(t, func(r *rig) {
		imp := r.configure(importer.Config[part]{
			Exclude: []string{`sku == "draft"`}, Workflow: []step{{Name: "retire", Once: true, Run: pass}},
		})
		var named []string
		retire := plan.Of(imp).Steps[0]
		retire.Retires = true
		retire.Run = plan.PerRecord(func(_ context.Context, c *plan.Call) error {
			named = nil
			for other, err := range c.Item.Named {
				r.check(err)
				named = append(named, fmt.Sprint(other.Record.Rows[0].Values[0], " ", other.Excluded))
			}
			if c.Item.Import.AllowMissing < 7 {
				return importer.Reject("7 rows would go")
			}
			c.Draft.Count(outcome.Missing, 7)
			c.Draft.Changes = []outcome.Change{{Field: "Z", Old: "active", New: "retired"}}
			return nil
		})
		older := r.run(imp, "SKU,Price\nA,1\nB,-1\ndraft,1\n")
		r.want(older, "failed 0/2 failed=1")
		if older.Excluded != 1 {
			t.Errorf("%d rows are excluded", older.Excluded)
		}
		r.wait(r.submit(imp, "SKU\nC\n", workflow.SubmitOptions{AllowMissing: 7}))
		r.ok(r.Retry(r.ctx, older.ID, workflow.RetryOptions{AllowMissing: 7}))
		s := r.wait(older.ID)
		wantList(t, "the rows named", named, "A false", "B false", "draft true", "C false")
		changes, err := r.MissingRows(r.ctx, s.ID)
		if s.Missing != 7 || len(changes) != 1 || err != nil {
			t.Errorf("%d are missing: %v, %v", s.Missing, changes, err)
		}
	})
}
