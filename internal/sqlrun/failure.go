package sqlrun

import (
	"context"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// certainty says how far a failure is known to be its record's own.
type certainty int

const (
	// proven: no other record of the chunk can have caused it.
	proven certainty = iota
	// contingent: it may be due to what another record wrote, which may yet be taken back.
	contingent
	// racy: it may be due to another transaction, so the record gets a second try by itself.
	racy
)

// failure is why a member did not succeed.
type failure struct {
	err       error
	certainty certainty
}

// reject fails a member for what its own values are.
func (m *member) reject(err error) { m.fail(err, proven) }

// fail keeps a member's first failure.
func (m *member) fail(err error, how certainty) {
	if m.failure == nil {
		m.failure = &failure{err, how}
	}
}

// mayBeRecords reports whether an error could be one record's fault.
func (c *chunk) mayBeRecords(ctx context.Context, e *dialect.Error, cause error) bool {
	switch {
	case isHalt(cause), ctx.Err() != nil, isTransient(e.Class):
		return false
	case e.Class == dialect.Misconfigured:
		return c.ownVerdict(e.Err) != nil
	default:
		return true
	}
}

// namesAValue reports whether the database has said which value its type refused.
func namesAValue(v *dialect.Violation) bool {
	return v.Rule == dialect.Unfit && (v.Columns != nil || v.Param != dialect.Unplaced)
}

// certaintyOf says how far an error of the database is the fault of the record that met it.
func (c *chunk) certaintyOf(e *dialect.Error, from *origin) certainty {
	switch {
	case e.Class == dialect.TimedOut:
		return proven
	case e.Violation == nil:
		return contingent
	default:
		return c.certaintyOfRule(e.Violation, from)
	}
}

func (c *chunk) certaintyOfRule(v *dialect.Violation, from *origin) certainty {
	switch {
	case v.Rule == dialect.Unique && from.write != nil && from.write.mayRace(v) && !c.isSuspect:
		return racy
	case v.Rule == dialect.Unfit, c.Undo: // a rejected undo is tried again in any case
		return proven
	case v.Rule == dialect.Unique, v.Rule == dialect.Raised, v.Rule == dialect.Referenced:
		return contingent
	case from.write != nil && (from.action.distinct || from.action.kind == sqlAction):
		return proven
	default:
		return contingent
	}
}

// verdict words an error of the database as a record's failure. canAsk says whether
// the transaction can still be used.
func (c *chunk) verdict(ctx context.Context, e *dialect.Error, from *origin, canAsk bool) error {
	if own := c.ownVerdict(e.Err); own != nil {
		return own
	}
	switch e.Class {
	case dialect.Violated, dialect.Doubtful:
		if canAsk {
			c.pinpoint(ctx, e.Violation, from)
		}
		return explain(e.Violation, from.table, from)
	case dialect.TimedOut:
		timedOut := c.Step.TimedOut()
		return timedOut.Facts.Errorf("%s", timedOut.Message)
	default:
		return e.Err
	}
}

// certaintyOfStored is the certainty of a failure that comes from what is stored.
func (c *chunk) certaintyOfStored() certainty {
	if c.Undo { // a rejected undo is tried again in any case
		return proven
	}
	return contingent
}
