package httpstep

import (
	"errors"
	"maps"
	"strconv"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/wording"
)

// The values of a row error that later attempts go by.
const (
	indexFact = "index" // the element of `each` at which it happened
	fieldFact = "field" // the field that the reply lacked
)

// progress is how far a record got in earlier attempts and passes of a step, or of its undo.
type progress struct {
	// stoppedAt is the index of the element that failed last. Those before it were accepted.
	stoppedAt int
	// refusals counts, by element, how often the server said no.
	refusals map[int]int
	// unclear counts the rejections that release 1 stored, which do not say why.
	unclear int
	// last is the latest outcome, or nil.
	last *outcome.Outcome
}

func progressOf(c *plan.Call, undo bool) progress {
	it := c.Item
	if it.History == nil || it.Pass <= 1 && it.Attempt <= 1 {
		return progress{unclear: c.Rejections}
	}
	p := progress{refusals: map[int]int{}}
	for _, e := range it.History(c) {
		if e.Undo != undo || e.State == outcome.Cleared {
			continue
		}
		p.last = e.Outcome
		index, _ := strconv.Atoi(e.Facts.Values[indexFact])
		p.stoppedAt = max(p.stoppedAt, index)
		switch {
		case e.State == outcome.Rejected && e.Facts.Code == codeRefused:
			p.refusals[index]++
		case e.State == outcome.Rejected && e.Facts.Code == "":
			p.unclear++
		}
	}
	return p
}

// key returns an element's idempotency key. It is new only after the server has
// refused that element, since a server may store its refusal under the key.
func (p progress) key(c *plan.Call, index int) string {
	counted := plan.Call{Item: c.Item, Record: c.Record, Rejections: p.unclear + p.refusals[index]}
	return counted.IdempotencyKey(index)
}

// failedPartly reports whether the last outcome was a failure after which the server kept something.
func (p progress) failedPartly() bool { return p.last != nil && p.last.Partial }

// inDoubt returns the undo's error if nobody knows what the server did with the record's last request.
func (p progress) inDoubt() error {
	if !p.failedPartly() || p.last.Facts.Code != codeUnusableReply {
		return nil
	}
	const cause = "the server's reply did not say whether it stored this record; look there, and remove it by hand"
	return &plan.Rejection{Message: cause, Cause: cause, Facts: codeUnusableReply.With()}
}

// storedWithoutField returns the last error again if the record's entry in a bulk
// reply lacked a field. Without the rest of its request the record would go out
// under a new key, and be stored twice.
func (p progress) storedWithoutField() error {
	if p.last == nil || p.last.Facts.Values[fieldFact] == "" {
		return nil
	}
	return &plan.Rejection{Message: p.last.Message, Cause: p.last.Cause, Facts: p.last.Facts}
}

func factsOf(err error) wording.Facts {
	if r, ok := errors.AsType[*plan.Rejection](err); ok && r.Facts.Code != "" {
		return r.Facts
	}
	return wording.FactsOf(err)
}

// withIndex notes in an error at which element it happened.
func withIndex(err error, index int) error {
	facts := factsOf(err)
	values := map[string]string{indexFact: strconv.Itoa(index)}
	maps.Copy(values, facts.Values)
	facts.Values = values
	if r, ok := errors.AsType[*plan.Rejection](err); ok {
		err = &plan.Rejection{Message: err.Error(), Cause: r.Cause, Column: r.Column}
	}
	return facts.Errorf("%w", err)
}
