package workflow_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/workflow"
)

const tree = `SKU,Parts
leaf,branch
root,root
twig,"branch,root"
branch,trunk
other,root
trunk,root
`

// wantBefore checks that the calls of each list come in that order.
func wantBefore(t *testing.T, made []string, orders ...[]string) {
	t.Helper()
	for _, order := range orders {
		got := slices.DeleteFunc(slices.Clone(made), func(call string) bool { return !slices.Contains(order, call) })
		wantList(t, "the calls", got, order...)
	}
}

func TestOrderedStepRunsParentsFirstAndRevertsThemLast(t *testing.T) {
	inBubble(t, func(r *rig) {
		var made calls
		imp := r.importer(
			step{Name: "a", Order: importer.ByReferences, Run: made.of(slowly), Undo: made.of(slowly), ItemSize: 1},
			step{Name: "b", Run: made.of(pass), Undo: pass},
		)
		s := r.run(imp, tree)
		r.want(s, "completed 12/12 succeeded=6")
		wantBefore(t, made.take(),
			[]string{"a root", "a trunk", "a branch", "a leaf", "b root"}, []string{"a branch", "a twig"})
		r.ok(r.Revert(r.ctx, s.ID, workflow.RevertOptions{}))
		r.want(r.wait(s.ID), "reverted 12/12 reverted=6")
		wantBefore(t, made.take(), []string{"a leaf", "a branch", "a trunk", "a root"}, []string{"a other", "a root"})
	})
}

func TestFailureBlocksItsDependantsWithinAnOrderedStep(t *testing.T) {
	inBubble(t, func(r *rig) {
		var made calls
		var broken atomic.Value
		broken.Store("trunk,other")
		save := made.of(func(_ context.Context, row *row) error {
			if strings.Contains(broken.Load().(string), row.Value.SKU) {
				return errors.New("no")
			}
			return nil
		})
		s := r.run(r.importer(step{Name: "a", Order: importer.ByReferences, Run: save, Attempts: 1}), tree)
		r.want(s, "completed 6/6 succeeded=1 blocked=3 dead=2")
		r.wantRows(s.ID, workflow.RowsOptions{States: []workflow.RowState{workflow.RowBlocked}},
			"2 blocked a needs branch (row 5), which depends on trunk (row 7), which failed",
			"4 blocked a needs branch (row 5), which depends on trunk (row 7), which failed",
			"5 blocked a needs trunk (row 7), which failed")

		broken.Store("")
		made.take()
		r.ok(r.RequeueDead(r.ctx, s.ID, 6))
		r.want(r.wait(s.ID), "completed 6/6 succeeded=2 blocked=3 dead=1")
		r.ok(r.Retry(r.ctx, s.ID, workflow.RetryOptions{}))
		r.want(r.wait(s.ID), "completed 6/6 succeeded=6")
		wantList(t, "the later calls", made.take(), "a other", "a trunk", "a branch", "a leaf", "a twig")
	})
}

func TestOrderedStepFindsItsRoundsAllOverASheet(t *testing.T) {
	const rows, depth, failing = 3000, 5, 1501
	var sheet strings.Builder
	sheet.WriteString("SKU,Parts\n")
	for i := range rows {
		parent := ""
		if i%depth != depth-1 {
			parent = fmt.Sprint("P", i+1)
		}
		fmt.Fprintf(&sheet, "P%d,%s\n", i, parent)
	}
	inBubble(t, func(r *rig) {
		var saved sync.Map
		save := func(_ context.Context, row *row) error {
			for _, parent := range row.Value.Parts {
				if _, ok := saved.Load(parent); !ok {
					t.Errorf("%s ran before %s", row.Value.SKU, parent)
				}
			}
			if row.Value.SKU == fmt.Sprint("P", failing) {
				return importer.Reject("no")
			}
			if _, twice := saved.Swap(row.Value.SKU, true); twice {
				t.Errorf("%s ran twice", row.Value.SKU)
			}
			return nil
		}
		s := r.run(r.importer(step{Name: "a", Order: importer.ByReferences, Run: save}), sheet.String())
		r.want(s, "completed 3000/3000 succeeded=2998 failed=1 blocked=1")
	})
}
