package report

import (
	"cmp"
	"maps"
	"strings"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/report/workbook"
	"github.com/rowstep/rowstep/internal/wording"
)

// codeUnknown is for what release 1 stored, which has no codes.
const codeUnknown wording.Code = "unknown"

// Result tells what became of a row.
func (s *Source) Result(e Entry) workbook.Result {
	r := workbook.Result{Row: e.Row, State: string(e.State), Receipt: e.receipt, Problems: s.problemsInFile(e.Row)}
	if e.outcomes != nil {
		s.addOutcomes(&r, e.outcomes.Track(e.Record))
	}
	r.Message = joinMessages(r.Problems)
	return r
}

func (s *Source) addOutcomes(r *workbook.Result, track outcome.Track) {
	state, stop := s.state(track)
	if earlier := track.Earlier(len(track.Forward)); earlier != nil {
		r.RecordID = earlier.RecordID
	}
	for i, step := range s.Spec.Steps {
		if track.Applied(i) {
			r.Applied = append(r.Applied, step.Name)
			r.Changes = append(r.Changes, track.Forward[i].Changes...)
		}
		if state == Pending && track.Due(i) {
			r.Step = step.Name
		}
	}
	r.Warnings = warnings(track)
	if state == Succeeded {
		r.Effect = track.Effect().String()
	}
	if stop != nil && stop.State != outcome.Invalid {
		r.Step = s.Spec.Steps[stop.Step].Name
		r.Problems = []workbook.Problem{newProblem(stopMessage(stop), stop.Column, stop.Facts)}
	}
}

// warnings returns those of the steps that have not been undone.
func warnings(track outcome.Track) (all []string) {
	for step, e := range track.Forward {
		if e != nil && len(e.Warnings) > 0 && track.Applied(step) {
			all = append(all, e.Warnings...)
		}
	}
	return all
}

// stands reports whether a record has passed every step, and none has been undone.
func stands(track outcome.Track) bool {
	if standing, _ := track.Standing(); standing == outcome.IsReverted {
		return false
	}
	for step, e := range track.Forward {
		if e == nil || !e.State.Passed() || e.State == outcome.Succeeded && !track.Applied(step) {
			return false
		}
	}
	return true
}

// problemsInFile returns why a row is invalid or excluded.
func (s *Source) problemsInFile(row *record.Row) (problems []workbook.Problem) {
	for _, p := range row.Problems {
		problems = append(problems, newProblem(p.Message, s.columnAt(p.Cell), p.Facts))
	}
	return problems
}

// columnAt returns the name of the column that takes a cell, or "".
func (s *Source) columnAt(cell int) string {
	s.indexColumns.Do(func() {
		s.columnByCell = map[int]string{}
		for _, c := range s.Spec.Layout.Columns {
			if c.Cell >= 0 {
				s.columnByCell[c.Cell] = c.Name
			}
		}
	})
	return s.columnByCell[cell]
}

func newProblem(message, column string, facts wording.Facts) workbook.Problem {
	return workbook.Problem{
		Code: string(codeOf(facts)), Column: column, Message: message, Values: maps.Clone(facts.Values),
	}
}

func codeOf(facts wording.Facts) wording.Code { return cmp.Or(facts.Code, codeUnknown) }

func joinMessages(problems []workbook.Problem) string {
	messages := make([]string, len(problems))
	for i, problem := range problems {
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
func (e Entry) History() []*outcome.Event {
	if e.outcomes == nil {
		return nil
	}
	return e.outcomes.History(e.Record)
}

// Stop returns the outcome that stopped the row's record, or nil.
func (e Entry) Stop() *outcome.Event {
	if e.outcomes == nil {
		return nil
	}
	_, stop := e.outcomes.Track(e.Record).Standing()
	return stop
}
