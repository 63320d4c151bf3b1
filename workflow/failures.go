package workflow

import (
	"cmp"
	"context"
	"regexp"
	"slices"

	"github.com/rowstep/rowstep/internal/outcome"
)

// FailureGroup is the rows that did not succeed for one cause.
type FailureGroup struct {
	State    RowState `json:"state"`
	Step     string   `json:"step,omitempty"`
	Cause    string   `json:"cause"`
	Rows     int      `json:"rows"`
	Examples []Row    `json:"examples"` // the first three
}

// maxCauses bounds the groups when every row has a message of its own.
const maxCauses = 100

// Failures groups an import's failed, blocked and dead rows by cause, largest
// group first. A row with several problems counts under its first.
func (c *Client) Failures(ctx context.Context, id string) ([]FailureGroup, error) {
	s, err := c.snapshot(ctx, id)
	if err != nil {
		return nil, err
	}
	if s.Counts.Failed+s.Counts.Blocked+s.Counts.Dead == 0 {
		return []FailureGroup{}, nil
	}
	return c.source(ctx, s.Spec).failures()
}

type failureKey struct {
	state       RowState
	step, cause string
}

func (s *source) failures() ([]FailureGroup, error) {
	groups, places := []FailureGroup{}, map[failureKey]int{}
	for l, err := range s.rows(RowsOptions{States: unsuccessful}) {
		if err != nil {
			return nil, err
		}
		key := s.cause(l)
		if _, known := places[key]; !known && len(groups) >= maxCauses {
			key.cause = "other causes"
		}
		if _, known := places[key]; !known {
			places[key] = len(groups)
			groups = append(groups, FailureGroup{State: key.state, Step: key.step, Cause: key.cause})
		}
		group := &groups[places[key]]
		if group.Rows++; group.Rows <= 3 {
			group.Examples = append(group.Examples, s.publicRow(l))
		}
	}
	slices.SortStableFunc(groups, func(a, b FailureGroup) int { return cmp.Compare(b.Rows, a.Rows) })
	return groups, nil
}

// particulars are what differs between messages of one cause: quoted text, and
// words that mix in digits. A number alone may be a status code, and stays if short.
var particulars = regexp.MustCompile(`"[^"]*"|\b\pL[\pL_-]*\d[\w-]*|\b\d{4,}\b|\b\d{1,2}\b`)

func (s *source) cause(l located) failureKey {
	if len(l.row.Problems) > 0 {
		return failureKey{l.state, "", cmp.Or(l.row.Problems[0].Cause, generalize(l.row.Problems[0].Message))}
	}
	var stop *outcome.Event
	if l.page != nil {
		_, stop = l.page.Track(l.record).Standing()
	}
	if stop == nil {
		return failureKey{l.state, "", "invalid"}
	}
	key := failureKey{l.state, s.spec.Steps[stop.Step].Name, stop.Cause}
	if key.cause == "" {
		key.cause = generalize(stopMessage(stop))
	}
	return key
}

func generalize(message string) string {
	return particulars.ReplaceAllString(firstLine(message), "…")
}
