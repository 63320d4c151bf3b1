package sqlrun

import (
	"context"
	"slices"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
)

// runOnce runs a step that has one call in each pass. The ledger has the call of each pass as
// a record of its own, so an undo takes back those of all earlier passes.
func (r *runner) runOnce(ctx context.Context, it *plan.Item) error {
	standIn := it.Calls[0]
	first, last := it.Pass, it.Pass
	if it.Undo {
		first = 1
	}
	passes := *it
	passes.Calls = nil
	for pass := first; pass <= last; pass++ {
		call := standIn
		call.Item, call.Applied = &passes, false
		call.Record = &record.Record{Index: pass - 1, Rows: standIn.Record.Rows}
		passes.Calls = append(passes.Calls, call)
	}
	passes.Outcomes = make([]outcome.Outcome, len(passes.Calls))
	err := r.runRecords(ctx, &passes)
	it.Outcomes[0] = combine(passes.Outcomes)
	if it.Undo && standIn.Applied && it.Outcomes[0].State == outcome.Skipped {
		it.Outcomes[0] = standIn.Outcome(notInLedger())
	}
	return err
}

// combine returns the first outcome that did not pass, or else the sum of those that succeeded.
func combine(outcomes []outcome.Outcome) outcome.Outcome {
	if at := slices.IndexFunc(outcomes, func(o outcome.Outcome) bool { return !o.State.Passed() }); at >= 0 {
		return outcomes[at]
	}
	sum := outcomes[0]
	for _, o := range outcomes[1:] {
		if o.State == outcome.Succeeded {
			sum.State = outcome.Succeeded
		}
		for _, amount := range o.Amounts {
			sum.Count(amount.Name, amount.N)
		}
	}
	return sum
}
