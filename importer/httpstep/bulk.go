package httpstep

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/wording"
)

// bulkSender sends the records of one item, many to a request.
type bulkSender struct {
	*sender
	item  *plan.Item
	parts map[int][]byte // each record's part of the body, by its index
}

// runInBulk is the runner of an endpoint with RecordsPerRequest. Records that are
// not to be sent get their outcome first, so that they take no request's turn.
func (e *endpoint) runInBulk(ctx context.Context, it *plan.Item) error {
	s := &bulkSender{sender: e.newSender(), item: it, parts: make(map[int][]byte, len(it.Calls))}
	var w bodyWriter
	for i := range it.Calls {
		c := &it.Calls[i]
		c.Draft = outcome.Outcome{}
		w.Reset()
		err := s.writeRecord(&w, c)
		if _, halted := errors.AsType[*plan.Halt](err); halted {
			return err
		} else if err != nil {
			it.Outcomes[i] = c.Outcome(err)
			continue
		}
		s.parts[c.Record.Index] = slices.Clone(w.Bytes())
	}
	return plan.InBulk(e.bulkSize, s.sendRecords)(ctx, it)
}

func (s *bulkSender) writeRecord(w *bodyWriter, c *plan.Call) error {
	if s.item.Undo {
		if err := progressOf(c, false).inDoubt(); err != nil {
			return err
		}
	}
	if err := progressOf(c, s.item.Undo).storedWithoutField(); err != nil {
		c.Draft.Partial = true
		return err
	}
	at := scope.Record(c)
	holds, err := s.when.Holds(at)
	if err != nil {
		return err
	}
	if !holds {
		return plan.ErrSkip
	}
	err = s.recordBody(w, at)
	if errors.Is(err, errAbsent) {
		return skip(c, err.Error())
	}
	return err
}

func (s *bulkSender) sendRecords(ctx context.Context, calls []*plan.Call) ([]error, error) {
	parts := make([][]byte, len(calls))
	key := sha256.New()
	fmt.Fprint(key, (&plan.Call{Item: s.item, Record: calls[0].Record}).IdempotencyKey(0))
	for i, c := range calls {
		earlier := progressOf(c, s.item.Undo)
		c.Draft.Partial = earlier.inDoubt() != nil
		parts[i] = s.parts[c.Record.Index]
		fmt.Fprint(key, " ", c.Record.Index, " ", earlier.refusals[0])
	}
	m, err := s.compose(s.item, scope.At{Import: s.item.Import}, hex.EncodeToString(key.Sum(nil)[:16]), parts)
	if err != nil {
		return nil, err
	}
	r, err := s.send(ctx, m)
	if err != nil {
		return nil, err
	}
	results, err := s.settleRecords(m, r, calls)
	for i, c := range calls {
		c.Draft.Partial = err != nil || factsOf(results[i]).Code == codeUnusableReply
	}
	return results, err
}

// settleRecords fails as a whole if the reply does not say which records were stored.
func (s *bulkSender) settleRecords(m *message, r *reply, calls []*plan.Call) ([]error, error) {
	a, err := s.parse(m, r)
	if err != nil {
		return nil, err
	}
	entries, err := a.entries(len(calls))
	if err != nil {
		return nil, err
	}
	results := make([]error, len(calls))
	for i, c := range calls {
		results[i] = a.settle(scope.Record(c), entries[i], entries[i].entrySaysNo())
	}
	return results, nil
}

// entries returns what the reply has for each of n records: an entry of the
// array that replies names, or else all of it.
func (a *answer) entries(n int) ([]*document, error) {
	if a.replies == "" {
		return slices.Repeat([]*document{a.body}, n), a.checkWhole(n)
	}
	array := a.body.field(a.replies)
	entries := array.children()
	switch {
	case !array.isArray():
		return nil, a.unusable("has no array at "+a.replies, a.reply.body)
	case len(entries) != n:
		return nil, a.miscounted(len(entries), n)
	case a.rejectWhen == nil && a.tellsOfErrors() && !slices.ContainsFunc(entries, (*document).entrySaysNo):
		return nil, a.unusable("tells of errors that no entry shows; say with reject how to find them", a.reply.body)
	}
	return entries, nil
}

// checkWhole is the default reading of a reply that stands for all of n records.
func (a *answer) checkWhole(n int) error {
	if a.rejectWhen != nil {
		return nil
	}
	if a.tellsOfErrors() || a.body != nil && a.body.hasRefusedEntry() {
		return a.unusable("tells of errors; name its array of entries with replies", a.reply.body)
	}
	for _, array := range []*document{a.body, a.body.child("results")} {
		if entries := len(array.children()); entries > 0 && entries != n {
			return a.miscounted(entries, n)
		}
	}
	return nil
}

func (a *answer) tellsOfErrors() bool {
	return a.reply.status == http.StatusMultiStatus || a.body.saysNo()
}

func (a *answer) miscounted(entries, records int) error {
	return a.unusable(fmt.Sprintf("has %s %s for %s", wording.Number(entries),
		wording.Plural(entries, "entry", "entries"), wording.Count(records, "record")), nil)
}
