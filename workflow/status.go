package workflow

import (
	"maps"
	"slices"
	"time"

	"github.com/rowstep/rowstep/internal/engine/tracker"
)

// State is where an import stands.
type State string

// The states of an import.
const (
	Queued    State = "queued"    // stored; no worker has taken it up yet
	Running   State = "running"   // steps are under way, or waiting for their target
	Paused    State = "paused"    // by a person or a misconfiguration; Resume goes on
	Completed State = "completed" // every row has its outcome, which may be a failure
	Failed    State = "failed"    // stopped by MaxErrors or a hook; rows may be pending
	Canceled  State = "canceled"  // stopped by a person; rows may be pending
	Reverting State = "reverting" // the steps' undo is under way
	Reverted  State = "reverted"  // every undo has its outcome
)

// Status is an import at one moment. Its JSON is what the commands and the HTTP
// API give.
type Status struct {
	ID       string `json:"id"`
	Importer string `json:"importer"`
	File     string `json:"file"`
	State    State  `json:"state"`
	// Reason says why the import is waiting, paused, failed or canceled.
	Reason string `json:"reason,omitempty"`

	// Total is steps x rows. Done counts outcomes, a failed row's later steps
	// included. It never falls within a pass.
	Rows  int `json:"rows"`
	Total int `json:"total"`
	Done  int `json:"done"`

	// Rows by state. The rest are pending.
	Succeeded int `json:"succeeded"`
	Failed    int `json:"failed"`
	Blocked   int `json:"blocked"`
	Dead      int `json:"dead"`
	Reverted  int `json:"reverted"`

	// The succeeded rows by effect, where the steps report one.
	Created   int `json:"created"`
	Updated   int `json:"updated"`
	Unchanged int `json:"unchanged"`

	Steps []StepStatus `json:"steps"`
	// Warnings are about the file, such as its unknown columns.
	Warnings []string `json:"warnings,omitempty"`

	// Pass is 1 for the upload, and rises with each retry, requeue and revert.
	Pass int `json:"pass"`
	// Retries counts the attempts that erred and were followed by another.
	Retries int `json:"retries"`
	// OpenItems is the number of items that are queued, running or waiting.
	OpenItems         int     `json:"open_items"`
	OldestItemSeconds float64 `json:"oldest_item_seconds"`
	// Rate is the recent rise of Done per second, and SecondsLeft follows from
	// it. Both are zero when unknown.
	Rate        float64 `json:"rate"`
	SecondsLeft float64 `json:"seconds_left"`
	// Workers is the number of live workers that serve the import. Once the
	// import has finished it is zero.
	Workers int `json:"workers"`

	Tenant     string            `json:"tenant,omitempty"`
	Params     map[string]string `json:"params,omitempty"`
	Meta       map[string]string `json:"meta,omitempty"` // the envelope's extra
	JobVersion int               `json:"job_version"`
	DryRun     bool              `json:"dry_run,omitempty"`

	CreatedAt  time.Time `json:"created_at"`
	FinishedAt time.Time `json:"finished_at,omitzero"`
	ExpiresAt  time.Time `json:"expires_at,omitzero"`
}

// Finished reports whether the import has ended and its last outcome is stored.
// A canceled import finishes once the calls under way have returned.
func (s *Status) Finished() bool { return !s.FinishedAt.IsZero() }

// StepState is where one step of an import stands.
type StepState string

// The states of a step.
const (
	StepPending   StepState = "pending"   // the barrier before it is closed
	StepRunning   StepState = "running"   // its batch is open
	StepStopped   StepState = "stopped"   // the import ended while its batch was open
	StepCompleted StepState = "completed" // every row has its outcome
)

// StepStatus is one step's progress in the current pass. During a revert it is
// the progress of the step's undo.
type StepStatus struct {
	Name  string    `json:"name"`
	State StepState `json:"state"`
	Done  int       `json:"done"`
	Total int       `json:"total"`
	// Failed counts the rows that were rejected or became dead letters here.
	Failed int `json:"failed"`
	// Notes counts rows by what the step had to say of them, such as a blank
	// cell that kept the stored value.
	Notes map[string]int `json:"notes,omitempty"`
}

// Sample is an import's count at one moment.
type Sample struct {
	At   time.Time `json:"at"`
	Done int       `json:"done"`
}

func newStatus(s *tracker.Snapshot, workers []tracker.Worker) *Status {
	spec, n := s.Spec, &s.Counts
	status := &Status{
		ID: spec.ID, Importer: spec.Importer, File: spec.File, State: State(s.State), Reason: s.Reason,
		Rows: spec.Rows, Total: spec.Rows * len(spec.Steps), Done: n.Done(),
		Succeeded: n.Succeeded, Failed: n.Failed, Blocked: n.Blocked, Dead: n.Dead, Reverted: n.Reverted,
		Created: n.Created, Updated: n.Updated, Unchanged: n.Unchanged,
		Warnings: slices.Clone(spec.Warnings), Pass: s.Pass, Retries: n.Retries, OpenItems: s.OpenItems,
		Tenant: spec.Tenant, Params: maps.Clone(spec.Params), Meta: maps.Clone(spec.Meta),
		JobVersion: spec.JobVersion, DryRun: spec.DryRun,
		CreatedAt: spec.CreatedAt, FinishedAt: s.FinishedAt, ExpiresAt: s.ExpiresAt,
	}
	for i := range spec.Steps {
		status.Steps = append(status.Steps, newStepStatus(s, i))
	}
	if status.Finished() {
		return status
	}
	if s.OpenItems > 0 {
		status.OldestItemSeconds = max(0, s.Now.Sub(s.OldestItem).Round(time.Millisecond).Seconds())
	}
	if elapsed := s.Now.Sub(s.Earlier.At).Seconds(); status.State == Running && !s.Earlier.At.IsZero() && elapsed > 0 && status.Done > s.Earlier.Done {
		status.Rate = float64(status.Done-s.Earlier.Done) / elapsed
		status.SecondsLeft = float64(status.Total-status.Done) / status.Rate
	}
	if s.Undo && (status.State == Queued || status.State == Running) {
		status.State = Reverting
	}
	for _, w := range workers {
		if w.Serves(spec, s.Owned) {
			status.Workers++
		}
	}
	return status
}

func newStepStatus(s *tracker.Snapshot, i int) StepStatus {
	n := s.Counts.Steps[i]
	step := StepStatus{Name: s.Spec.Steps[i].Name, Done: n.Done, Total: s.Spec.Rows, Failed: n.Failed, Notes: n.Notes}
	if s.Undo {
		i = len(s.Spec.Steps) - 1 - i
	}
	switch {
	case i >= s.Position:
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
