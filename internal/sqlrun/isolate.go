package sqlrun

import (
	"context"
	"errors"
	"fmt"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// isolate takes back a chunk that failed, and returns the call at fault, or -1 if
// that is not known. The call has an outcome if its fault is proven.
func (c *chunk) isolate(ctx context.Context, failure error, suspect int) (culprit int, err error) {
	e, from := c.trace(failure)
	if e.Class != dialect.Violated && e.Class != dialect.Refused && e.Class != dialect.TimedOut && e.Class != dialect.Unknown {
		return -1, failure
	}
	if _, halted := errors.AsType[*plan.Halt](failure); halted || ctx.Err() != nil {
		return -1, failure
	}
	proven := c.proves(e, from, suspect)
	if e.Class == dialect.Violated && e.Violation.Rule == dialect.Unique {
		c.lookFirst = true
	}
	if proven && e.Class == dialect.Violated {
		c.pinpoint(ctx, e.Violation, &from)
	}
	wasCareful := c.careful
	c.careful = true
	if lost := c.tx.Rewind(ctx); lost != nil { // SQLite's ON CONFLICT ROLLBACK, or an interrupted write
		if proven, err = from.task != nil, errStartOver; c.tx.Dialect != dialect.SQLite || !proven && wasCareful {
			return -1, lost
		}
	}
	if from.task == nil {
		return -1, err
	}
	if proven {
		c.Outcomes[from.task.index] = from.task.call.Outcome(c.verdict(ctx, e, &from))
	}
	return from.task.index, err
}

// proves reports whether the record would also have failed if it had run alone,
// after those before it.
func (c *chunk) proves(e *dialect.Error, from origin, suspect int) bool {
	switch {
	case from.task == nil:
		return false
	case e.Class == dialect.TimedOut:
		return true
	case e.Class != dialect.Violated:
		return len(c.tasks) == 1
	case e.Violation.Rule == dialect.Unique: // an upsert may not have seen the key yet
		return len(c.tasks) == 1 && from.task.index == suspect
	default:
		return len(c.tasks) == 1 || !c.program.inSets || len(c.program.actions) == 1
	}
}

// trace finds what a failure is, and for which record as far as that is known.
func (c *chunk) trace(failure error) (e *dialect.Error, from origin) {
	if r, ok := errors.AsType[*refusal](failure); ok {
		return &dialect.Error{Class: dialect.Refused, Err: r.err}, origin{task: r.task}
	}
	if e = dialect.Classify(failure); e.Owner != dialect.NoOwner {
		from = c.origins[e.Owner]
	} else if len(c.tasks) == 1 && c.careful {
		from.task = &c.tasks[0]
	}
	return e, from
}

func (c *chunk) verdict(ctx context.Context, e *dialect.Error, from *origin) error {
	switch e.Class {
	case dialect.Violated:
		table, _ := c.table(ctx, from.table()) // only makes the message better
		return explain(e.Violation, table, from)
	case dialect.TimedOut:
		return fmt.Errorf("timed out after %s", c.Step.Timeout)
	default:
		return e.Err
	}
}
