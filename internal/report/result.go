package report

import (
	"strings"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/report/workbook"
	"github.com/rowstep/rowstep/internal/wording"
)

// State is what became of a row, under the name that users see.
type State string

// The states.
const (
	Pending   State = "pending"
	Succeeded State = "succeeded"
	Failed    State = "failed"
	Blocked   State = "blocked"
	Dead      State = "dead"
	Reverted  State = "reverted"
	Valid     State = "valid"
)

// States lists every state.
var States = []State{Pending, Succeeded, Reverted, Valid, Failed, Blocked, Dead}

// unsuccessful are the states of rows that have stopped for good.
var unsuccessful = []State{Failed, Blocked, Dead}

// Result tells a row's story from its outcomes.
func (s *Source) Result(l Entry) workbook.Result {
	r := workbook.Result{Row: l.Row, State: string(l.State), Message: l.Problems()}
	if l.page == nil {
		return r
	}
	track := l.page.Track(l.Record)
	if earlier := track.Earlier(len(track.Forward)); earlier != nil {
		r.RecordID = earlier.RecordID
	}
	for i, step := range s.Spec.Steps {
		if track.Applied(i) {
			r.Applied = append(r.Applied, step.Name)
			r.Changes = append(r.Changes, track.Forward[i].Changes...)
		}
		if l.State == Pending && track.Due(i) {
			r.Step = step.Name
		}
	}
	if l.State == Succeeded {
		r.Effect = track.Effect().String()
	}
	if _, stop := track.Standing(); stop != nil && stop.State != outcome.Invalid {
		r.Step, r.Message, r.Column = s.Spec.Steps[stop.Step].Name, stopMessage(stop), stop.Column
	}
	return r
}

// Problems says why the row is invalid.
func (l Entry) Problems() string {
	messages := make([]string, len(l.Row.Problems))
	for i, problem := range l.Row.Problems {
		messages[i] = problem.Message
	}
	return strings.Join(messages, "; ")
}

func stopMessage(stop *outcome.Event) string {
	message := stop.Message
	if stop.State == outcome.Dead || stop.State == outcome.Dropped {
		message = wording.FirstLine(message) // the dead letter has the stack
	}
	if stop.Undo {
		return "not reverted: " + message
	}
	return message
}

// History returns every outcome of the row's record, oldest first.
func (l Entry) History() []*outcome.Event { return l.page.History(l.Record) }

// Stop returns the outcome that stopped the row's record, or nil.
func (l Entry) Stop() *outcome.Event {
	_, stop := l.page.Track(l.Record).Standing()
	return stop
}
