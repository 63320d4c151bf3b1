package httpstep

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/environ"
	"github.com/rowstep/rowstep/internal/plan/scope"
)

// A record that has begun its elements waits for a busy server in place, up to
// these limits. Handed back, it would start again from its first element, and
// might never reach its last.
const (
	maxWaitInPlace  = 10 * time.Second
	maxTriesInPlace = 4
)

// sender is an endpoint at work on one item.
type sender struct {
	*endpoint
	redactor func() func(string) string
}

func (e *endpoint) run(ctx context.Context, it *plan.Item) error {
	s := &sender{e, sync.OnceValue(func() func(string) string { return environ.Redactor(e.variables) })}
	// The timeout is for each request and not for the record, which may have
	// many and spends time waiting for the rate limit.
	item, step := *it, *it.Step
	item.Step, step.Timeout = &step, math.MaxInt64
	return plan.PerRecord(s.record)(ctx, &item)
}

func (s *sender) record(ctx context.Context, c *plan.Call) error {
	if column := s.missingColumn(c.Item.Import); column >= 0 {
		c.Draft.Notes = append(c.Draft.Notes, "no request was sent: the file has no column "+c.Item.Import.Plan.Columns[column].Title)
		return plan.ErrSkip
	}
	// Every request is made before the first is sent, so that a bad element
	// does not leave the record half done.
	var messages []*message
	for at := range s.scope.Each(c) {
		holds, err := s.when.Holds(at)
		if holds {
			var m *message
			m, err = s.compose(at)
			messages = append(messages, m)
		}
		if err != nil {
			return s.locate(at, err)
		}
	}
	if len(messages) == 0 {
		return plan.ErrSkip
	}
	for i, m := range messages {
		if err := s.deliver(ctx, m, i == 0); err != nil {
			return s.locate(m.at, err)
		}
	}
	return nil
}

// missingColumn returns a column that the file lacks and no request can do without, or -1.
func (s *sender) missingColumn(imp *plan.Import) int {
	if s.scope.Lacks(imp) {
		return s.scope.List()
	}
	for _, ref := range s.url.pathRefs() {
		if lacking(imp, ref) {
			return ref.Column
		}
	}
	return -1
}

// locate says which element or row of the record an error is about.
func (s *sender) locate(at scope.At, err error) error {
	switch _, halt := errors.AsType[*plan.Halt](err); {
	case halt || at.Index == 0:
		return err
	case at.Item != "":
		return fmt.Errorf("for %q: %w", at.Item, err)
	}
	return fmt.Errorf("for row %d: %w", at.Row.Number, err)
}

func (s *sender) deliver(ctx context.Context, m *message, first bool) error {
	for try := 1; ; try++ {
		err := s.attempt(ctx, m, first)
		halt, ok := errors.AsType[*plan.Halt](err)
		if first || !ok || halt.Kind == plan.Misconfigured || halt.After > maxWaitInPlace || try == maxTriesInPlace {
			return err
		}
		select {
		case <-time.After(max(halt.After, time.Second)):
		case <-m.at.Call.Item.Stop:
			return err
		case <-ctx.Done():
			return err
		}
	}
}

func (s *sender) attempt(ctx context.Context, m *message, first bool) error {
	it := m.at.Call.Item
	if it.Step.Rate.Count > 0 {
		if err := it.Pace(ctx, first); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, it.Step.Timeout)
	defer cancel()
	return m.at.Call.Save(ctx, func(ctx context.Context) error { return s.send(ctx, m) })
}
