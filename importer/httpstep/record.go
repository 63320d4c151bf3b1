package httpstep

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/scope"
)

// runPerRecord is the runner of an endpoint whose requests have one record each.
func (e *endpoint) runPerRecord(ctx context.Context, it *plan.Item) error {
	// The timeout is for each request and not for the record, which may have
	// many and spends time waiting for the rate limit.
	untimedStep, untimed := *it.Step, *it
	untimedStep.Timeout = math.MaxInt64
	untimed.Step = &untimedStep
	return plan.PerRecord(e.newSender().sendRecord)(ctx, &untimed)
}

func (s *sender) sendRecord(ctx context.Context, c *plan.Call) error {
	if column := s.missingColumn(c.Item.Import); column != "" {
		return skip(c, "the file has no column "+column)
	}
	earlier := progressOf(c, c.Item.Undo)
	var forward progress
	if c.Item.Undo {
		forward = progressOf(c, false)
	}
	// Every request is made before the first is sent, so that a bad element
	// does not leave the record half done.
	messages, err := s.composeAll(c, earlier)
	if errors.Is(err, errAbsent) {
		return skip(c, err.Error())
	} else if err != nil {
		return err
	}
	if forward.failedPartly() {
		messages = slices.DeleteFunc(messages, func(m *message) bool { return m.at.Index >= forward.stoppedAt })
	}
	if len(messages) == 0 && forward.inDoubt() == nil {
		return plan.ErrSkip
	}
	begun := false
	for i, m := range messages {
		if m.at.Index < earlier.stoppedAt {
			continue
		}
		if err := s.deliver(ctx, m, begun); err != nil {
			c.Draft.Partial = i > 0 || factsOf(err).Code == codeUnusableReply || earlier.inDoubt() != nil
			return locate(m.at, err, true)
		}
		begun = true
	}
	return forward.inDoubt()
}

func skip(c *plan.Call, reason string) error {
	c.Draft.Notes = append(c.Draft.Notes, "no request was sent: "+reason)
	return plan.ErrSkip
}

// composeAll returns the record's requests: one, or one for each element.
func (s *sender) composeAll(c *plan.Call, earlier progress) ([]*message, error) {
	var messages []*message
	for at := range s.scope.Each(c) {
		holds, err := s.when.Holds(at)
		if err != nil {
			return nil, locate(at, err, false)
		}
		if !holds {
			continue
		}
		m, err := s.compose(c.Item, at, earlier.key(c, at.Index), nil)
		if errors.Is(err, errAbsent) {
			return nil, err
		} else if err != nil {
			return nil, locate(at, err, false)
		}
		messages = append(messages, m)
	}
	return messages, nil
}

// missingColumn returns the title of a column that the file lacks and no request can do without, or "".
func (e *endpoint) missingColumn(imp *plan.Import) string {
	columns := imp.Plan.Columns
	if e.lacks(imp, e.scope.List()) {
		return columns[e.scope.List()].Title
	}
	for _, ref := range e.url.pathRefs() {
		if ref.Absent(imp) && columns[ref.Column].Default == "" {
			return columns[ref.Column].Title
		}
	}
	return ""
}

// locate says which element or row of the record an error is about. sent says
// that the requests for those before it have been accepted.
func locate(at scope.At, err error, sent bool) error {
	if _, halted := errors.AsType[*plan.Halt](err); halted || at.Index == 0 {
		return err
	}
	if sent {
		err = withIndex(err, at.Index)
	}
	if at.Item != "" {
		return fmt.Errorf("for %q: %w", at.Item, err)
	}
	return fmt.Errorf("for row %d: %w", at.Row.Number, err)
}

func (s *sender) deliver(ctx context.Context, m *message, begun bool) error {
	c := m.at.Call
	request := func(ctx context.Context) error {
		err := s.receive(ctx, m)
		if !errors.Is(err, errAlreadyGone) {
			return err
		}
		if !slices.Contains(c.Draft.Notes, err.Error()) {
			c.Draft.Notes = append(c.Draft.Notes, err.Error())
		}
		return nil
	}
	return c.Item.Request(ctx, begun, func(ctx context.Context) error {
		if c.Item.Step.Once { // there is no row to save
			return request(ctx)
		}
		return c.Save(ctx, request)
	})
}
