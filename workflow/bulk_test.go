package workflow_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/workflow"
)

func TestBlocksOfABulkStepAreNeverCut(t *testing.T) {
	const rows, perCall = 2500, 70 // blocks straddle the pages
	inBubble(t, func(r *rig) {
		var mu sync.Mutex
		tries := map[string]int{}
		send := func(_ context.Context, block []*row) ([]error, error) {
			first, last := block[0].Number()-2, block[len(block)-1].Number()-2
			if first%perCall != 0 || last != min(first+perCall, rows)-1 || len(block) != last-first+1 {
				t.Errorf("a call has %d records, from %d to %d", len(block), first, last)
			}
			time.Sleep(time.Duration(first%3) * 60 * time.Millisecond)
			mu.Lock()
			defer mu.Unlock()
			key := block[0].IdempotencyKey()
			tries[key]++
			switch {
			case tries[key] == 1 && first/perCall%2 == 0:
				return nil, errors.New("try again")
			case tries[key] == 2 && first/perCall%12 == 0:
				return nil, importer.Unavailable(errors.New("down"), 0)
			}
			return nil, nil
		}
		s := r.run(r.importer(step{Name: "send", RunRows: send, UndoRows: send, RowsPerCall: perCall}), numbered(rows))
		r.want(s, "completed 2500/2500 succeeded=2500")
		r.ok(r.Revert(r.ctx, s.ID, workflow.RevertOptions{}))
		r.want(r.wait(s.ID), "reverted 2500/2500 reverted=2500")
	})
}

func TestRateCountsBulkCalls(t *testing.T) {
	inBubble(t, func(r *rig) {
		send := func(context.Context, []*row) ([]error, error) { return nil, nil }
		s := r.run(r.importer(step{Name: "send", RunRows: send, RowsPerCall: 100, Rate: "2/s"}), numbered(500))
		if took := s.FinishedAt.Sub(s.CreatedAt); took < 2*time.Second || took > 3*time.Second {
			t.Errorf("five calls took %s", took)
		}
	})
}

func TestPoisonRowIsFoundInABlock(t *testing.T) {
	inBubble(t, func(r *rig) {
		died := make(chan int, 10)
		start := func() *importer.Importer {
			rdb, link := r.cabled()
			send := func(_ context.Context, block []*row) ([]error, error) {
				if slices.ContainsFunc(block, func(row *row) bool { return row.Value.SKU == "P6" }) && !link.cut.Swap(true) {
					died <- len(block)
				}
				return nil, nil
			}
			imp := r.importer(step{Name: "send", RunRows: send, RowsPerCall: 4})
			r.workOn(rdb, imp, workflow.WorkerOptions{Concurrency: 1, Lease: 400 * time.Millisecond})
			return imp
		}
		id := r.submit(start(), numbered(12), workflow.SubmitOptions{})
		for _, want := range []int{4, 4, 4, 4, 1, 1} {
			if size := <-died; size != want {
				t.Errorf("the fatal call had %d records, want %d", size, want)
			}
			start()
		}
		r.want(r.wait(id), "completed 12/12 succeeded=11 dead=1")
	})
}
