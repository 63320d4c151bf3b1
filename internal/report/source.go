// Package report joins the rows of an import, or of a checked sheet, with their
// outcomes, and tells what became of each.
package report

import (
	"context"
	"sync"

	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/record"
)

// State is what became of a row, under the name that users see.
type State string

// The states.
const (
	Pending   = State(outcome.IsPending)
	Succeeded = State(outcome.IsSucceeded)
	Failed    = State(outcome.IsFailed)
	Blocked   = State(outcome.IsBlocked)
	Dead      = State(outcome.IsDead)
	Reverted  = State(outcome.IsReverted)

	Valid    State = "valid" // pending, in a sheet that is only checked
	Excluded State = "excluded"
)

// States lists every state, in the order in which a summary shows them.
var States = []State{Succeeded, Valid, Failed, Blocked, Dead, Reverted, Pending, Excluded}

// Source is rows with their outcomes.
type Source struct {
	Spec *tracker.Spec
	// Counts has the number of rows in each state, when the source was made.
	Counts map[State]int

	checked  bool // the rows have not been submitted
	records  pageReader
	excluded pageReader // one row to a record, which has no outcomes
	outcomes func(page int) (*outcome.Page, error)

	indexColumns sync.Once
	columnByCell map[int]string
}

type pageReader func(page int, detail record.Detail) ([]record.Record, error)

// OfImport returns the rows of a stored import. Reading them fails once ctx has ended.
func OfImport(ctx context.Context, t *tracker.Tracker, snapshot *tracker.Snapshot) *Source {
	spec, n := snapshot.Spec, &snapshot.Counts
	return &Source{
		Spec: spec,
		Counts: map[State]int{
			Succeeded: n.Succeeded, Failed: n.Failed, Blocked: n.Blocked, Dead: n.Dead, Reverted: n.Reverted,
			Pending:  spec.Rows - n.Succeeded - n.Failed - n.Blocked - n.Dead - n.Reverted,
			Excluded: spec.Excluded,
		},
		records: func(page int, detail record.Detail) ([]record.Record, error) {
			return t.Records(ctx, spec, page, detail)
		},
		excluded: func(page int, detail record.Detail) ([]record.Record, error) {
			return t.Excluded(ctx, spec, page, detail)
		},
		outcomes: func(page int) (*outcome.Page, error) {
			pages, err := t.Outcomes(ctx, spec, page, page+1)
			if err != nil {
				return nil, err
			}
			return pages[0], nil
		},
	}
}

// state returns the state of a record, and the outcome that stopped it, if one did.
func (s *Source) state(track outcome.Track) (State, *outcome.Event) {
	standing, stop := track.Standing()
	if standing == outcome.IsPending && s.checked {
		return Valid, nil
	}
	return State(standing), stop
}

// indexes returns the first record of a page, and the one after its last.
func (s *Source) indexes(page int) (first, end int) {
	return page * record.PageSize, min((page+1)*record.PageSize, s.Spec.Records)
}
