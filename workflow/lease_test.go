package workflow_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/workflow"
)

func TestWorkResumesWithinFiveSecondsOfACrash(t *testing.T) {
	inBubble(t, func(r *rig) {
		died := make(chan time.Time, 1)
		imp, _ := r.workCabled(func(_ context.Context, _ *row, link *cable) error {
			time.Sleep(1010 * time.Millisecond) // just after a renewal
			link.cut.Store(true)
			died <- time.Now()
			return nil
		})
		id := r.submit(imp, numbered(1), workflow.SubmitOptions{})
		since := <-died
		r.work(r.importer(step{Name: "build", Run: pass}), workflow.WorkerOptions{})
		if took := r.wait(id).FinishedAt.Sub(since); took > 4500*time.Millisecond {
			t.Errorf("work resumed after %s", took)
		}
	})
}

func TestWorkersThatFreezeMakeNoDeadLetter(t *testing.T) {
	inBubble(t, func(r *rig) {
		var freezes atomic.Int32
		var imp *importer.Importer
		for range 3 {
			imp, _ = r.workCabled(func(_ context.Context, _ *row, link *cable) error {
				if freezes.Add(1) <= 6 {
					link.cut.Store(true)
					time.AfterFunc(9*time.Second, func() { link.cut.Store(false) })
					time.Sleep(9 * time.Second)
				}
				return nil
			})
		}
		r.want(r.wait(r.submit(imp, numbered(1), workflow.SubmitOptions{})), "completed 1/1 succeeded=1")
	})
}

func TestRevertGoesLastRowFirstAtARateAndPastAPoisonRowAndNeverExpires(t *testing.T) {
	inBubble(t, func(r *rig) {
		var made calls
		died := make(chan struct{}, 10)
		start := func() *importer.Importer {
			rdb, link := r.cabled()
			undo := func(ctx context.Context, row *row) error {
				if link.cut.Load() {
					return errCut
				}
				if row.Value.SKU == "P3" {
					link.cut.Store(true)
					died <- struct{}{}
				}
				return made.of(pass)(ctx, row)
			}
			imp := r.configure(importer.Config[part]{
				Expiry: time.Second, Workflow: []step{{Name: "a", Run: pass, Undo: undo, Rate: "100/s", ItemSize: 5}},
			})
			r.workOn(rdb, imp, workflow.WorkerOptions{Lease: 400 * time.Millisecond})
			return imp
		}
		id := r.wait(r.submit(start(), numbered(5), workflow.SubmitOptions{})).ID
		r.ok(r.Revert(r.ctx, id, workflow.RevertOptions{}))
		for range 4 {
			<-died
			start()
		}
		r.want(r.wait(id), "reverted 5/5 dead=1 reverted=4")
		order := strings.ReplaceAll(strings.Join(made.take(), ""), "a P", "")
		if order != "543"+"543"+"543"+"3"+"21" {
			t.Errorf("the rows were undone in the order %s", order)
		}
	})
}

func TestWorkerThatLacksAnUploadedColumnPausesTheImport(t *testing.T) {
	type bare struct {
		SKU string `sheet:"SKU,required,key"`
	}
	inBubble(t, func(r *rig) {
		old, err := importer.New(importer.Config[bare]{
			Name: "parts", Run: func(context.Context, *importer.Row[bare]) error { return nil },
		})
		r.check(err)
		r.work(old, workflow.WorkerOptions{})
		imp := r.importer(step{Name: "build", Run: pass})
		r.want(r.wait(r.submit(imp, numbered(1), workflow.SubmitOptions{})), "completed 1/1 succeeded=1")
		s := r.until(r.submit(imp, "SKU,Price\nA,1\n", workflow.SubmitOptions{}), isPaused)
		if !strings.Contains(s.Reason, `"price"`) || s.Done > 0 {
			t.Errorf("the import is %+v", s)
		}
	})
}

func TestImporterBesideOneThatHangsKeepsItsRate(t *testing.T) {
	inBubble(t, func(r *rig) {
		hanging, err := importer.New(importer.Config[part]{Name: "hanging", Run: func(ctx context.Context, _ *row) error {
			<-ctx.Done()
			return ctx.Err()
		}})
		r.check(err)
		healthy := r.importer(step{Name: "build", Run: slowly})
		r.workOn(r.rdb, healthy, workflow.WorkerOptions{ShutdownTimeout: time.Millisecond}, hanging)
		took := func() time.Duration {
			s := r.wait(r.submit(healthy, numbered(200), workflow.SubmitOptions{}))
			return s.FinishedAt.Sub(s.CreatedAt)
		}
		alone := took()
		r.submit(hanging, numbered(1000), workflow.SubmitOptions{})
		time.Sleep(2 * time.Second)
		if beside := took(); beside > alone*5/4 { // by the bubble's clock, which no load can change
			t.Errorf("the import took %s alone, and %s beside the other", alone, beside)
		}
	})
}

func TestItemsGrowWithTheirOverheadAndShrinkWithTheirBytes(t *testing.T) {
	largest := func(r *rig, sheet string, overhead, perRecord time.Duration) int {
		imp := r.importer(step{Name: "save", Run: pass})
		most := 0
		save := plan.Of(imp).Steps[0]
		save.Purge = func(context.Context, *plan.Import) error { return nil }
		save.Run = func(_ context.Context, item *plan.Item) error {
			most = max(most, len(item.Calls))
			item.Overhead = overhead
			time.Sleep(overhead + time.Duration(len(item.Calls))*perRecord)
			for i := range item.Outcomes {
				item.Outcomes[i].State = outcome.Succeeded
			}
			return nil
		}
		opts := workflow.RunOptions{Worker: workflow.WorkerOptions{Concurrency: 1}}
		r.ok(r.Run(r.ctx, imp, strings.NewReader(sheet), opts))
		return most
	}
	inBubble(t, func(r *rig) {
		near := largest(r, numbered(1500), 0, time.Millisecond)
		far := largest(r, numbered(1500), 150*time.Millisecond, time.Millisecond)
		wide := largest(r, strings.ReplaceAll(numbered(400), "P", strings.Repeat("P", 30_000)), 0, 0)
		if near != 100 || far != 600 || wide*30_000 > 6<<20 {
			t.Errorf("the largest items have %d, %d and %d records", near, far, wide)
		}
	})
}
