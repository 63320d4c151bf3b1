//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rowstep/rowstep/internal/dev/chaos/subject"
	"github.com/rowstep/rowstep/workflow"
)

// checkProgress holds two successive statuses of a pass to the rules of the count.
func checkProgress(before, now *workflow.Status) error {
	switch {
	case now.Done < before.Done:
		return fmt.Errorf("the count fell from %d to %d", before.Done, now.Done)
	case now.Done > now.Total:
		return fmt.Errorf("the count is %d, past the total of %d", now.Done, now.Total)
	case before.Finished() && (now.State != before.State || now.Done != before.Done):
		return fmt.Errorf("a finished import changed from %s at %d to %s at %d",
			before.State, before.Done, now.State, now.Done)
	}
	for i, step := range now.Steps {
		if step.Done > step.Total {
			return fmt.Errorf("the count of step %s is %d, past its total of %d", step.Name, step.Done, step.Total)
		}
		if now.Pass == 1 && i > 0 && step.State != workflow.StepPending && now.Steps[i-1].Done < now.Steps[i-1].Total {
			return fmt.Errorf("step %s opened with the one before at %d of %d",
				step.Name, now.Steps[i-1].Done, now.Steps[i-1].Total)
		}
	}
	return nil
}

// place is a row in a step.
type place struct{ step, row int }

func (p place) String() string { return fmt.Sprintf("row %d in step %s", p.row, subject.Steps[p.step]) }

// expect returns the state that a row must end in, and how many steps it enters.
func expect(row subject.Row) (workflow.RowState, int) {
	switch row.Fate {
	case subject.Reject:
		return workflow.RowFailed, row.At + 1
	case subject.Broken, subject.Poison:
		return workflow.RowDead, row.At + 1
	}
	return workflow.RowSucceeded, len(subject.Steps)
}

// succeeds reports whether a row's work in a step is to be kept.
func succeeds(row subject.Row, step int) bool {
	_, entered := expect(row)
	return step < entered && (step != row.At || row.Fate == subject.OK || row.Fate == subject.Flaky)
}

func (r *rig) checkImport(ctx context.Context, status *workflow.Status) error {
	if err := r.checkCounts(status); err != nil {
		return err
	}
	tokens, err := r.checkOutcomes(ctx)
	if err != nil {
		return err
	}
	journal, err := subject.ReadJournal(r.config.Dir)
	if err != nil {
		return err
	}
	if err := errors.Join(r.checkCalls(journal, tokens), r.checkWrites(ctx, tokens)); err != nil {
		return err
	}
	r.tally.addImport(&r.schedule, journal)
	return nil
}

func (r *rig) checkCounts(status *workflow.Status) error {
	if err := checkEnd(status, workflow.Completed); err != nil {
		return err
	}
	rows := map[workflow.RowState]int{}
	for _, row := range r.rows {
		state, _ := expect(row)
		rows[state]++
	}
	got := []int{status.Total, status.Succeeded, status.Failed, status.Dead}
	want := []int{
		len(subject.Steps) * len(r.rows), rows[workflow.RowSucceeded], rows[workflow.RowFailed], rows[workflow.RowDead],
	}
	if !slices.Equal(got, want) {
		return fmt.Errorf("total, succeeded, failed and dead are %v, not %v", got, want)
	}
	return nil
}

func checkEnd(status *workflow.Status, want workflow.State) error {
	if status.State != want || status.Done != status.Total || status.OpenItems != 0 {
		return fmt.Errorf("the import ended %s (%s) at %d/%d with %d open items",
			status.State, status.Reason, status.Done, status.Total, status.OpenItems)
	}
	return nil
}

// checkOutcomes sees that each row has one outcome in each step that it enters,
// and returns the tokens of the calls whose success was stored.
func (r *rig) checkOutcomes(ctx context.Context) (map[place]string, error) {
	tokens := map[place]string{}
	for i, row := range r.rows {
		history, err := r.client.History(ctx, r.id, firstRow+i)
		if err != nil {
			return nil, err
		}
		state, entered := expect(row)
		if history.State != state {
			return nil, fmt.Errorf("row %d (%s) is %s, not %s: %s",
				history.Number, row.Fate, history.State, state, history.Message)
		}
		var steps []string
		for _, event := range history.Events {
			if event.Outcome == "erred" {
				continue
			}
			if step := len(steps); step < entered && succeeds(row, step) {
				tokens[place{step, history.Number}] = event.Outputs[subject.TokenOutput(step)]
			}
			steps = append(steps, event.Step)
		}
		if !slices.Equal(steps, subject.Steps[:entered]) {
			return nil, fmt.Errorf("row %d (%s) has outcomes in %v, not in %v",
				history.Number, row.Fate, steps, subject.Steps[:entered])
		}
	}
	return tokens, nil
}

// checkCalls reads the barrier from the journal: before a step's first call
// began, every row had settled in the steps before, and in a row that succeeded
// it was by the very call whose outcome is stored.
func (r *rig) checkCalls(journal []subject.Entry, tokens map[place]string) error {
	settled := map[place]bool{}
	opened := 0
	for _, entry := range journal {
		at := place{entry.Step, entry.Row}
		if _, entered := expect(r.rows[entry.Row-firstRow]); entry.Step >= entered {
			return fmt.Errorf("%s was called after it had failed", at)
		}
		if token, stored := tokens[at]; entry.Event == subject.Settled && (!stored || token == entry.Token) {
			settled[at] = true
		}
		for ; opened < entry.Step; opened++ {
			if missing, ok := r.unsettled(opened, settled); ok {
				return fmt.Errorf("%s was called before %s had settled", at, missing)
			}
		}
	}
	if missing, ok := r.unsettled(len(subject.Steps)-1, settled); ok {
		return fmt.Errorf("%s has an outcome that no call gave", missing)
	}
	return nil
}

func (r *rig) unsettled(step int, settled map[place]bool) (place, bool) {
	for i, row := range r.rows {
		_, entered := expect(row)
		journaled := r.target == noDatabase || step != subject.DeclaredStep
		if at := (place{step, firstRow + i}); journaled && step < entered && !settled[at] {
			return at, true
		}
	}
	return place{}, false
}

// checkWrites sees that the database holds exactly the writes whose success the
// tracker stored, and that they were made step by step.
func (r *rig) checkWrites(ctx context.Context, tokens map[place]string) error {
	if r.db == nil {
		return nil
	}
	writes, err := subject.ReadWrites(ctx, r.db.DB)
	if err != nil {
		return err
	}
	written := map[place]bool{}
	for i, write := range writes {
		at := place{write.Step, write.Row}
		switch {
		case written[at]:
			return fmt.Errorf("%s was written twice", at)
		case tokens[at] != write.ID:
			return fmt.Errorf("%s made write %s, but its outcome names %q", at, write.ID, tokens[at])
		case i > 0 && write.Step < writes[i-1].Step:
			return fmt.Errorf("%s was written after a later step had begun", at)
		}
		written[at] = true
	}
	for at := range tokens {
		if !written[at] {
			return fmt.Errorf("the write of %s is lost", at)
		}
	}
	r.tally.add(insertsIn(r.target), len(writes))
	return nil
}

func (r *rig) checkRevert(ctx context.Context, status *workflow.Status) error {
	if err := checkEnd(status, workflow.Reverted); err != nil {
		return err
	}
	writes, err := subject.ReadWrites(ctx, r.db.DB)
	if err != nil {
		return err
	}
	for _, write := range writes {
		if write.Undone != 1 {
			return fmt.Errorf("%s was undone %d times", place{write.Step, write.Row}, write.Undone)
		}
	}
	r.tally.add(reverts, 1)
	return nil
}
