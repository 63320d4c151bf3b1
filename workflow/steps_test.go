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
	"github.com/rowstep/rowstep/workflow"
)

func TestNoStepOpensEarly(t *testing.T) {
	const rows = 5000
	onBothStores(t, func(r *rig) {
		var ended [3]atomic.Int32
		var steps []step
		for i := range ended {
			steps = append(steps, step{Name: fmt.Sprint("step", i), Run: func(context.Context, *row) error {
				if i > 0 && ended[i-1].Load() != rows {
					return importer.Reject("opened early")
				}
				ended[i].Add(1)
				return nil
			}})
		}
		imp := r.importer(steps...)
		r.work(imp, workflow.WorkerOptions{Concurrency: 3})
		r.want(r.run(imp, numbered(rows)), "completed 15000/15000 succeeded=5000")
		if n := ended[2].Load(); n != rows {
			r.t.Errorf("the last step was called %d times", n)
		}
	})
}

func TestHeaderOnlyCompletes(t *testing.T) {
	onBothStores(t, func(r *rig) {
		s := r.run(r.importer(step{Name: "a", Run: pass}, step{Name: "b", Run: pass}), "SKU\n")
		r.want(s, "completed 0/0")
		r.wantRows(s.ID, workflow.RowsOptions{})
	})
}

func TestFailedRowsSkipLaterStepsButCount(t *testing.T) {
	onBothStores(t, func(r *rig) {
		var seen calls
		s := r.run(r.importer(
			step{Name: "build", Run: func(_ context.Context, row *row) error {
				switch row.Value.SKU {
				case "B":
					return importer.Reject("%s is discontinued", row.Value.SKU)
				case "D":
					return importer.ErrSkip
				}
				return nil
			}},
			step{Name: "event", Run: seen.of(pass), Concurrency: 1},
		), "SKU,Price\nA,1\nB,2\n\nC,-3\nD,4\n")
		r.want(s, "completed 8/8 succeeded=2 failed=2")
		r.wantRows(s.ID, workflow.RowsOptions{}, "2 succeeded", "3 failed build B is discontinued",
			`5 failed column B (Price): "-3" is less than 0`, "6 succeeded")
		wantList(r.t, "calls", seen.take(), "event A", "event D")
	})
}

func TestStepsShareIDsOutputsAndParams(t *testing.T) {
	inBubble(t, func(r *rig) {
		var got []string
		var summary importer.Summary
		imp := r.configure(importer.Config[part]{
			Workflow: []step{
				{Name: "build", Run: func(ctx context.Context, row *row) error {
					row.SetRecordID("id-" + row.Value.SKU)
					row.SetOutput("shelf", "7")
					return row.Save(ctx, func(context.Context) error { got = append(got, "save"); return nil })
				}},
				{Name: "event", Run: func(_ context.Context, row *row) error {
					got = append(got, row.RecordID(), row.Output("shelf"), row.Import().Tenant, row.Import().Params["by"])
					return nil
				}},
			},
			AroundSave: func(ctx context.Context, row *row, save func(context.Context) error) error {
				got = append(got, "before "+row.Step())
				return save(ctx)
			},
			Finish: func(_ context.Context, s importer.Summary) error { summary = s; return nil },
		})
		r.work(imp, workflow.WorkerOptions{})
		s := r.wait(r.submit(imp, "SKU,Price\nA,1\nB,x\n",
			workflow.SubmitOptions{Tenant: "north", Params: map[string]string{"by": "ops"}}))
		wantList(r.t, "seen", got, "before build", "save", "id-A", "7", "north", "ops")
		if summary.Import.ID != s.ID || summary.Rows != 2 || summary.Succeeded != 1 || summary.Failed != 1 {
			r.t.Errorf("the finish hook got %+v", summary)
		}
		history, err := r.History(r.ctx, s.ID, 2)
		r.check(err)
		if history.RecordID != "id-A" || len(history.Events) != 2 || history.Events[0].Outputs["shelf"] != "7" {
			r.t.Errorf("the history is %+v", history)
		}
	})
}

func TestReferencesBlockAtAnyDepthAndRetryUnblocks(t *testing.T) {
	inBubble(t, func(r *rig) {
		var mended atomic.Bool
		var seen calls
		s := r.run(r.importer(
			step{Name: "build", Concurrency: 1, Run: seen.of(func(_ context.Context, row *row) error {
				if row.Value.SKU == "BOLT" && !mended.Load() {
					return importer.Reject("no supplier")
				}
				return nil
			})},
			step{Name: "kits", Concurrency: 1, Run: seen.of(pass)},
			step{Name: "event", Concurrency: 1, Run: seen.of(pass)},
		), "SKU,Parts\nCRATE,KIT\nKIT,BOLT\nBOLT,\nNUT,ELSEWHERE\n")
		r.want(s, "completed 12/12 succeeded=1 failed=1 blocked=2")
		r.wantRows(s.ID, workflow.RowsOptions{},
			"2 blocked kits needs KIT (row 3), which depends on BOLT (row 4), which failed",
			"3 blocked kits needs BOLT (row 4), which failed", "4 failed build no supplier", "5 succeeded")

		seen.take()
		mended.Store(true)
		r.ok(r.Retry(r.ctx, s.ID, workflow.RetryOptions{}))
		r.want(r.wait(s.ID), "completed 12/12 succeeded=4")
		wantList(r.t, "calls of the retry", seen.take(),
			"build BOLT", "kits CRATE", "kits KIT", "kits BOLT", "event CRATE", "event KIT", "event BOLT")
	})
}

func TestGroupsAreCalledOnceAndCountedByRow(t *testing.T) {
	type line struct {
		Order string `sheet:"Order,required,group_by"`
		Qty   int    `sheet:"Qty"`
	}
	inBubble(t, func(r *rig) {
		var got []string
		imp, err := importer.New(importer.Config[line]{Name: "orders", Workflow: []importer.Step[line]{
			{Name: "build", Concurrency: 1, Run: func(_ context.Context, row *importer.Row[line]) error {
				got = append(got, fmt.Sprint(row.Value.Order, len(row.Group())))
				if row.Value.Order == "C" {
					return importer.Reject("closed")
				}
				return nil
			}},
			{Name: "event", Run: func(context.Context, *importer.Row[line]) error { return nil }},
		}})
		r.check(err)
		s := r.run(imp, "Order,Qty\nA,1\nB,1\nC,1\nA,2\nB,x\nC,2\nA,3\n")
		r.want(s, "completed 14/14 succeeded=3 failed=4")
		wantList(r.t, "calls", got, "A3", "C2")
		r.wantRows(s.ID, workflow.RowsOptions{After: 4, States: []workflow.RowState{workflow.RowSucceeded}},
			"5 succeeded", "8 succeeded")
	})
}

func TestConcurrencyAndRateHoldAcrossWorkers(t *testing.T) {
	inBubble(t, func(r *rig) {
		var running, most atomic.Int32
		times := make(chan time.Time, 40)
		imp := r.importer(
			step{Name: "limited", Concurrency: 3, Run: func(context.Context, *row) error {
				most.Store(max(most.Load(), running.Add(1)))
				defer running.Add(-1)
				time.Sleep(300 * time.Millisecond)
				return nil
			}},
			step{Name: "paced", Rate: "4/s", Run: func(context.Context, *row) error { times <- time.Now(); return nil }},
		)
		r.work(imp, workflow.WorkerOptions{})
		r.want(r.run(imp, numbered(40)), "completed 80/80 succeeded=40")
		if most.Load() != 3 {
			r.t.Errorf("at most %d calls ran at once, want 3", most.Load())
		}
		close(times)
		first := <-times
		last := first
		for at := range times {
			if at.Sub(last) < 249*time.Millisecond {
				r.t.Errorf("two calls were %s apart", at.Sub(last))
			}
			last = at
		}
		if took := last.Sub(first); took > 11*time.Second {
			r.t.Errorf("40 calls at 4/s took %s", took)
		}
	})
}

func TestSmallImportOvertakesLargeOne(t *testing.T) {
	inBubble(t, func(r *rig) {
		slow := func(context.Context, *row) error { time.Sleep(5 * time.Millisecond); return nil }
		imp := r.importer(step{Name: "a", Run: slow}, step{Name: "b", Run: slow}, step{Name: "c", Run: slow})
		r.work(imp, workflow.WorkerOptions{})
		large := r.submit(imp, numbered(50_000), workflow.SubmitOptions{})
		r.until(large, func(s *workflow.Status) bool { return s.Done > 1000 })
		small := r.wait(r.submit(imp, numbered(20), workflow.SubmitOptions{}))
		if took := small.FinishedAt.Sub(small.CreatedAt); took > time.Second { // by the bubble's clock
			r.t.Errorf("the small import took %s", took)
		}
		if s := r.ok(r.Cancel(r.ctx, large)); s.Done > s.Rows {
			r.t.Errorf("the large import was already at %d", s.Done)
		}
	})
}

func TestMaxErrorsFailsBeforeTheNextStep(t *testing.T) {
	inBubble(t, func(r *rig) {
		var seen calls
		imp := r.importer(
			step{Name: "build", Run: func(_ context.Context, row *row) error {
				if row.Number() < 5 {
					return importer.Reject("no")
				}
				return nil
			}},
			step{Name: "event", Run: seen.of(pass)},
		)
		r.work(imp, workflow.WorkerOptions{})
		s := r.wait(r.submit(imp, numbered(10), workflow.SubmitOptions{MaxErrors: "20%"}))
		r.want(s, "failed 10/20 failed=3")
		if len(seen.take()) > 0 || !strings.Contains(s.Reason, "3 of 10 rows") {
			r.t.Errorf("event ran, or the reason %q is wrong", s.Reason)
		}
		r.ok(r.Retry(r.ctx, s.ID, workflow.RetryOptions{MaxErrors: "3"}))
		r.want(r.wait(s.ID), "completed 20/20 succeeded=7 failed=3")
	})
}

func TestFailuresAreGroupedByCause(t *testing.T) {
	inBubble(t, func(r *rig) {
		s := r.run(r.importer(step{Name: "build", Attempts: 1, Run: func(_ context.Context, row *row) error {
			if row.Number() == 2 {
				return errors.New("disk on fire")
			}
			return importer.Reject("%s has no supplier", row.Value.SKU)
		}}), numbered(6))
		groups, err := r.Failures(r.ctx, s.ID)
		r.check(err)
		var got []string
		for g := range slices.Values(groups) {
			got = append(got, fmt.Sprintf("%d %s: %s, %d shown", g.Rows, g.State, g.Cause, len(g.Examples)))
		}
		wantList(r.t, "groups", got, "5 failed: … has no supplier, 3 shown", "1 dead: disk on fire, 1 shown")
	})
}

func TestNewWorkerWidensTheWindow(t *testing.T) {
	inBubble(t, func(r *rig) {
		var running atomic.Int32
		imp := r.importer(step{Name: "build", ItemSize: 1, Run: func(context.Context, *row) error {
			running.Add(1)
			time.Sleep(8 * time.Second)
			return nil
		}})
		r.work(imp, workflow.WorkerOptions{Concurrency: 1})
		id := r.submit(imp, numbered(2), workflow.SubmitOptions{})
		time.Sleep(time.Second)
		r.work(imp, workflow.WorkerOptions{Concurrency: 1})
		time.Sleep(4 * time.Second)
		if running.Load() != 2 {
			r.t.Error("the new worker is idle")
		}
		r.want(r.wait(id), "completed 2/2 succeeded=2")
	})
}
