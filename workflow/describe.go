package workflow

import (
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/wording"
)

// newStatus puts what the tracker knows of an import into the public form.
func newStatus(s *tracker.Snapshot, workers []tracker.Worker) *Status {
	spec, n := s.Spec, &s.Counts
	status := &Status{
		ID: spec.ID, Importer: spec.Importer, File: spec.File, State: stateOf(s), Reason: reasonOf(s),
		Undo: s.Undo, Damaged: s.Damaged, WaitsFor: s.WaitsFor, Actions: actionsOf(s), CutOff: beyondUndo(s),
		Interrupted: s.Interrupted(),

		Rows: spec.Rows, Total: spec.Rows * len(spec.Steps), Done: n.Done(), Excluded: spec.Excluded,
		Succeeded: n.Succeeded, Failed: n.Failed, Blocked: n.Blocked, Dead: n.Dead, Reverted: n.Reverted,
		Created: n.Created, Updated: n.Updated, Unchanged: n.Unchanged,
		Applied: n.Applied, Undone: n.Undone, Warned: n.Warned,

		Warnings: slices.Clone(spec.Warnings), Pass: s.Pass, Retries: n.Retries, OpenItems: s.OpenItems,
		LastError: s.LastError, NextTryAt: s.NextTryAt, RequeuePending: s.Requeues > 0, NotifyError: s.NoticeError,
		Tenant: spec.Tenant, Params: maps.Clone(spec.Params), Meta: maps.Clone(spec.Meta),
		JobVersion: spec.JobVersion, DryRun: spec.DryRun,
		CreatedAt: spec.CreatedAt, FinishedAt: s.FinishedAt, ExpiresAt: s.ExpiresAt,
	}
	for i := range spec.Steps {
		status.Steps = append(status.Steps, newStepStatus(s, i))
		if !s.Undo {
			status.Missing += n.Steps[i].Amounts[outcome.Missing]
		}
	}
	if status.Finished() {
		return status
	}
	status.AgeSeconds = secondsBetween(s.PassAt, s.Now)
	if s.OpenItems > 0 {
		status.OldestItemSeconds = secondsBetween(s.OldestItem, s.Now)
	}
	elapsed := s.Now.Sub(s.Earlier.At).Seconds()
	if s.State == tracker.Running && !s.Earlier.At.IsZero() && elapsed > 0 && status.Done > s.Earlier.Done {
		status.Rate = float64(status.Done-s.Earlier.Done) / elapsed
		status.SecondsLeft = secondsLeft(s)
	}
	for _, w := range workers {
		if w.Serves(spec, s.Owned) {
			status.Workers++
		}
	}
	if s.Elsewhere {
		status.Workers = max(status.Workers, 1)
	}
	return status
}

func secondsBetween(from, to time.Time) float64 {
	return max(0, to.Sub(from).Round(time.Millisecond).Seconds())
}

func stateOf(s *tracker.Snapshot) State {
	if s.Undo && (s.State == tracker.Queued || s.State == tracker.Running) {
		return Reverting
	}
	return State(s.State)
}

// stepAt returns the index of the step that a pass opens in that place, from 0, and also the reverse.
func stepAt(s *tracker.Snapshot, place int) int {
	if s.Undo {
		return len(s.Spec.Steps) - 1 - place
	}
	return place
}

func newStepStatus(s *tracker.Snapshot, i int) StepStatus {
	n, stored := s.Counts.Steps[i], s.Spec.Steps[i]
	step := StepStatus{
		Name: stored.Name, Done: n.Done, Total: s.Spec.Rows, Failed: n.Failed, Notes: n.Notes, Amounts: n.Amounts,
		HasUndo: stored.Undo, NotTried: stored.NotTried,
	}
	// A step that runs once counts as opened only when its call has succeeded.
	failedItself := stored.Once && s.State == tracker.Failed && strings.HasPrefix(s.Reason, "step "+stored.Name+" ")
	switch {
	case failedItself:
		step.State = StepStopped
	case stepAt(s, i) >= s.Position:
		step.State = StepPending
	case step.Done == step.Total:
		step.State = StepCompleted
	case s.FinishedAt.IsZero():
		step.State = StepRunning
	default:
		step.State = StepStopped
	}
	return step
}

// reasonOf says what holds an import up, why it has ended as it did, or what its revert has left.
func reasonOf(s *tracker.Snapshot) string {
	switch {
	case s.Damaged:
		return tracker.ErrEvicted.Error()
	case s.WaitsFor != "":
		return "waits for import " + s.WaitsFor + ", which is ahead of it"
	case s.State == tracker.Reverted:
		return leftByRevert(s)
	case s.SlowCall:
		return "a call has had no answer for over 10s; its target may hang"
	case s.Reason != "" || s.State != tracker.Running:
		return s.Reason
	case s.LastError != "" && s.Position > 0:
		step := s.Spec.Steps[stepAt(s, s.Position-1)].Name
		return "rows erred in step " + step + " and will be tried again: " + s.LastError
	}
	return ""
}

func leftByRevert(s *tracker.Snapshot) string {
	var facts []string
	// Format 1 has these counts only if this release has made a pass over it.
	if s.Counts.Undone == 0 && (s.Spec.Format > 1 || s.Counts.Applied > 0) && !hasAmounts(s) {
		facts = append(facts, "nothing was undone")
	}
	if s.Counts.Applied > 0 {
		facts = append(facts, "what was done for "+wording.Count(s.Counts.Applied, "row")+" stays")
	}
	if step := beyondUndo(s); step != "" {
		facts = append(facts, "what step "+step+" did just before it was cut off may stay")
	}
	if s.SetupChanged {
		facts = append(facts, "what setup did stays")
	}
	return strings.Join(facts, "; ")
}

func hasAmounts(s *tracker.Snapshot) bool {
	return slices.ContainsFunc(s.Counts.Steps, func(step tracker.StepCounts) bool { return len(step.Amounts) > 0 })
}

// secondsLeft estimates from the rows that are yet to be run, leaving out those that later
// steps will pass over. A new step starts at the speed of the ones before it, and its own
// speed takes over in its first seconds, so the estimate does not jump at a barrier.
func secondsLeft(s *tracker.Snapshot) float64 {
	const takeOverMillis = 2000
	if s.Position == 0 || s.StepRows+s.EarlierRows == 0 {
		return 0
	}
	own, earlier := s.StepMillis/max(s.StepRows, 1), s.EarlierMillis/max(s.EarlierRows, 1)
	weight := 1.0
	if s.EarlierRows > 0 {
		weight = 1 - math.Exp(-s.StepMillis/takeOverMillis)
	}
	millisPerRow := weight*own + (1-weight)*earlier

	goOn := s.Spec.Rows - s.Errors() - s.Counts.Succeeded
	if s.Undo {
		goOn = s.Spec.Rows - s.Errors() - s.Counts.Reverted
	}
	rows := s.Spec.Rows - s.Counts.Steps[stepAt(s, s.Position-1)].Done
	for place := s.Position; place < len(s.Spec.Steps); place++ {
		if !s.Spec.Steps[stepAt(s, place)].Once {
			rows += goOn
		}
	}
	return float64(rows) * millisPerRow / 1000
}

func underWay(s *tracker.Snapshot) bool { return s.FinishedAt.IsZero() && s.State != tracker.Canceled }

// stoppedInSteps reports whether a step of this pass, or its undo, has rejected a row or given one up.
func stoppedInSteps(s *tracker.Snapshot) bool {
	return slices.ContainsFunc(s.Counts.Steps, func(step tracker.StepCounts) bool { return step.Failed > 0 })
}

// canRevert reports whether a finished import may have anything for a revert to take back.
func canRevert(s *tracker.Snapshot) bool {
	if s.Undo {
		return s.State != tracker.Reverted || stoppedInSteps(s)
	}
	someStepRan := s.Position > 0 || s.Pass > 1 || s.CutOff > 0
	wholeImport := slices.ContainsFunc(s.Spec.Steps, func(step tracker.StepSpec) bool { return step.Once && step.Undo })
	if s.State != tracker.Completed || wholeImport || s.Spec.Format == 1 {
		return someStepRan
	}
	return s.Counts.Applied+s.Counts.Succeeded+s.Counts.Dead > 0
}

func actionsOf(s *tracker.Snapshot) []Action {
	actions := []Action{}
	offer := func(action Action, possible bool) {
		if possible {
			actions = append(actions, action)
		}
	}
	finished, paused := !s.FinishedAt.IsZero(), s.State == tracker.Paused
	ranOut := s.State == tracker.Completed || s.State == tracker.Reverted
	mayRun := !s.Damaged && !s.Spec.DryRun
	offer(ActionPause, underWay(s) && !paused && !s.Damaged)
	offer(ActionResume, underWay(s) && (paused || s.Holding) && !s.Damaged)
	offer(ActionCancel, underWay(s))
	offer(ActionRetry, mayRun && finished && !s.Undo && (!ranOut || stoppedInSteps(s)))
	offer(ActionRevert, mayRun && (finished || s.Interrupted()) && canRevert(s))
	offer(ActionRequeue, mayRun && s.Counts.Dead > 0 && (underWay(s) || ranOut) && (!s.Undo || stoppedInSteps(s)))
	offer(ActionDrop, mayRun && s.Counts.Dead > 0 && finished)
	offer(ActionDelete, finished)
	return actions
}
