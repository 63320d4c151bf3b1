package report

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/report/workbook"
	"github.com/rowstep/rowstep/internal/wording"
)

// A Failure is the rows that did not succeed for one cause.
type Failure struct {
	State    State
	Step     string
	Cause    string
	Rows     int
	Examples []workbook.Result // the first three
}

// maxCauses bounds the groups when every row has a message of its own.
const maxCauses = 100

type failureKey struct {
	state       State
	step, cause string
}

// Failures groups the failed, blocked and dead rows by cause, largest group first.
func (s *Source) Failures() ([]Failure, error) {
	groups, places := []Failure{}, map[failureKey]int{}
	for l, err := range s.Entries(Selection{States: unsuccessful}) {
		if err != nil {
			return nil, err
		}
		key := s.cause(l)
		if _, known := places[key]; !known && len(groups) >= maxCauses {
			key.cause = "other causes"
		}
		if _, known := places[key]; !known {
			places[key] = len(groups)
			groups = append(groups, Failure{State: key.state, Step: key.step, Cause: key.cause})
		}
		group := &groups[places[key]]
		if group.Rows++; group.Rows <= 3 {
			group.Examples = append(group.Examples, s.Result(l))
		}
	}
	slices.SortStableFunc(groups, func(a, b Failure) int { return cmp.Compare(b.Rows, a.Rows) })
	return groups, nil
}

// particulars are what differs between messages of one cause: quoted text, and
// words that mix in digits. A number alone may be a status code, and stays if short.
var particulars = regexp.MustCompile(`"[^"]*"|\b\pL[\pL_-]*\d[\w-]*|\b\d{4,}\b|\b\d{1,2}\b`)

func (s *Source) cause(l Entry) failureKey {
	if len(l.Row.Problems) > 0 {
		return failureKey{l.State, "", cmp.Or(l.Row.Problems[0].Cause, generalize(l.Row.Problems[0].Message))}
	}
	var stop *outcome.Event
	if l.page != nil {
		_, stop = l.page.Track(l.Record).Standing()
	}
	if stop == nil {
		return failureKey{l.State, "", "invalid"}
	}
	key := failureKey{l.State, s.Spec.Steps[stop.Step].Name, stop.Cause}
	if key.cause == "" {
		key.cause = generalize(stopMessage(stop))
	}
	return key
}

func generalize(message string) string {
	return particulars.ReplaceAllString(wording.FirstLine(message), "…")
}
