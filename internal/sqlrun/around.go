package sqlrun

import (
	"context"
	"errors"
	"slices"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// saveOne is a [Func] that runs the program for one record, inside the importer's AroundSave.
func (c *chunk) saveOne(ctx context.Context, _ *dialect.Tx, call *plan.Call) error {
	index, _ := slices.BinarySearchFunc(c.Calls, call.Record.Index, func(c plan.Call, index int) int {
		return c.Record.Index - index
	})
	c.lookFirst, c.rowByRow = true, true // so that nothing is guessed, and each error has its row
	saved := false
	err := call.Save(ctx, func(ctx context.Context) error {
		err := c.runAlone(ctx, index)
		saved = err == nil
		return err
	})
	switch {
	case err != nil:
		return err
	case !saved || !c.members[0].ran:
		return plan.ErrSkip
	}
	c.images[index] = c.members[0].image
	c.createdByLookups = append(c.createdByLookups, c.created...)
	return nil
}

// runAlone returns the record's failure. Its writes are then taken back, as the
// callback may go on in spite of it.
func (c *chunk) runAlone(ctx context.Context, index int) error {
	before := c.Calls[index].Draft
	for try := 1; ; try++ {
		c.isSuspect = try > 1
		err := c.run(ctx, []int{index})
		m := &c.members[0]
		m.call.Draft.Warnings = before.Warnings
		if err == nil && m.failure == nil {
			c.conclude(m)
		}
		if err == nil && m.failure == nil {
			return nil
		}
		e := dialect.Classify(err)
		if err != nil && (e.Class == dialect.Doubtful || !c.mayBeRecords(ctx, e, err)) {
			return err
		}
		lost := c.tx.Rewind(ctx)
		if lost != nil && !errors.Is(lost, dialect.ErrLost) {
			return lost
		}
		if err != nil {
			from := c.originOf(e)
			m.fail(c.verdict(ctx, e, &from, lost == nil), c.certaintyOf(e, &from))
		}
		if m.failure.certainty != racy || lost != nil {
			return m.failure.err
		}
	}
}
