package sqlrun

import (
	"context"
	"slices"
	"time"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// job is an item on its way through a runner.
type job struct {
	*plan.Item
	// careful means that a statement serves one record, so its failure names it.
	careful bool

	// The rest belongs to the current transaction.
	tx      *dialect.Tx
	started time.Time
	working time.Duration // in runner.work
	halt    error         // to return after the commit
	images  [][]byte      // for each call, what its undo needs
	tables  map[string]*dialect.Table
}

func (j *job) time(ctx context.Context, work func(context.Context, *job) error) error {
	defer func(since time.Time) { j.working += time.Since(since) }(time.Now())
	return work(ctx, j)
}

// todo returns the calls without an outcome, for an undo last first.
func (j *job) todo() []int {
	calls := j.inState(outcome.None)
	if j.Undo {
		slices.Reverse(calls)
	}
	return calls
}

func (j *job) inState(state outcome.State) []int {
	calls := make([]int, 0, len(j.Outcomes))
	for i := range j.Outcomes {
		if j.Outcomes[i].State == state {
			calls = append(calls, i)
		}
	}
	return calls
}

func (j *job) forget(which func(outcome.State) bool) {
	for i := range j.Outcomes {
		if which(j.Outcomes[i].State) {
			j.Outcomes[i] = outcome.Outcome{}
		}
	}
}

// overdue reports whether no further record should be started.
func (j *job) overdue() bool {
	select {
	case <-j.Stop:
		return true
	default:
		return j.Budget > 0 && time.Since(j.started) > j.Budget
	}
}

// table returns a table's definition as of this transaction, or nil.
func (j *job) table(ctx context.Context, name string) (t *dialect.Table, err error) {
	if t = j.tables[name]; t == nil && name != "" {
		defer func(since time.Time) { j.working -= time.Since(since) }(time.Now()) // every item needs it, whatever its size
		t, err = j.tx.Table(ctx, name)
		j.tables[name] = t
	}
	return t, err
}
