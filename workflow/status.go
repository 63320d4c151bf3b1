package workflow

import (
	"slices"
	"time"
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

// Unreadable is what [Client.List] gives as the state of an import that needs a newer
// release of rowstep, or is too damaged to be read. Its status has little but a Reason.
const Unreadable State = "unreadable"

// Action is something that a person can do to an import.
type Action string

// The actions, each named after its method of [Client].
const (
	ActionPause   Action = "pause"
	ActionResume  Action = "resume"
	ActionCancel  Action = "cancel"
	ActionRetry   Action = "retry"
	ActionRevert  Action = "revert"
	ActionRequeue Action = "requeue"
	ActionDrop    Action = "drop"
	ActionDelete  Action = "delete"
)

// Status is an import at one moment. Its JSON is what the commands and the HTTP
// API give.
type Status struct {
	ID       string `json:"id"`
	Importer string `json:"importer"`
	File     string `json:"file"`
	State    State  `json:"state"`
	// Reason says why the import is waiting, paused, failed or canceled, and
	// what a revert has left in place.
	Reason string `json:"reason,omitempty"`
	// Undo means that the current pass is a revert, also if it is paused, canceled or failed.
	Undo bool `json:"undo,omitempty"`
	// Interrupted means that the import is paused because the process that ran it has ended.
	Interrupted bool `json:"interrupted,omitempty"`
	// CutOff names a step that may have made calls whose outcomes a crash has lost, and which a
	// revert would therefore miss. It is "" again once that step has run to its end.
	CutOff string `json:"cut_off,omitempty"`
	// Damaged means that the store has lost a part of the import. It can only be canceled and deleted.
	Damaged bool `json:"damaged,omitempty"`
	// WaitsFor is the ID of the import ahead, for an importer that runs one at a time.
	WaitsFor string `json:"waits_for,omitempty"`
	// Actions are those that would do something now.
	Actions []Action `json:"actions"`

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

	// Excluded counts the file's rows that are not imported. They are outside Rows and Total.
	Excluded int `json:"excluded"`

	// Rows by effect, where the steps report one. Created and Updated include rows that
	// failed in a later step, since their change is in place all the same.
	Created   int `json:"created"`
	Updated   int `json:"updated"`
	Unchanged int `json:"unchanged"`
	// Applied counts the rows for which some step's work is in place. After a revert,
	// these are the rows that it could not take back, and Undone those that it changed.
	Applied int `json:"applied"`
	Undone  int `json:"undone"`
	// Warned counts the rows that a step has warned of.
	Warned int `json:"warned"`
	// Missing counts the stored rows that were retired because the file does not name them.
	Missing int `json:"missing"`

	Steps []StepStatus `json:"steps"`
	// Warnings are about the file, such as its unknown columns.
	Warnings []string `json:"warnings,omitempty"`

	// Pass is 1 for the upload, and rises with each retry, requeue and revert.
	Pass int `json:"pass"`
	// Retries counts the attempts that erred and were followed by another.
	Retries int `json:"retries"`
	// LastError is the latest error of the rows that are to be tried again, and NextTryAt
	// the end of their wait, or of a wait for the target.
	LastError string    `json:"last_error,omitempty"`
	NextTryAt time.Time `json:"next_try_at,omitzero"`
	// RequeuePending means that dead letters will run again when this pass ends.
	RequeuePending bool `json:"requeue_pending,omitempty"`
	// NotifyError says why a listener has not been told of a change of state.
	NotifyError string `json:"notify_error,omitempty"`
	// AgeSeconds is how long the current pass has been under way. It is zero once that has finished.
	AgeSeconds float64 `json:"age_seconds"`
	// OpenItems is the number of items that are queued, running or waiting.
	OpenItems         int     `json:"open_items"`
	OldestItemSeconds float64 `json:"oldest_item_seconds"`
	// Rate is the recent rise of Done per second, and SecondsLeft an estimate from the
	// speed of the steps so far. Both are zero when unknown.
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

// Can reports whether an action would do something now.
func (s *Status) Can(action Action) bool { return slices.Contains(s.Actions, action) }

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
	// Amounts counts what the step did besides its rows' own effects, such as children added.
	Amounts map[string]int `json:"amounts,omitempty"`
	HasUndo bool           `json:"has_undo"`
	// NotTried means that this is a dry run, which cannot tell what the step would do.
	NotTried bool `json:"not_tried,omitempty"`
}

// Sample is an import's count at one moment.
type Sample struct {
	At   time.Time `json:"at"`
	Done int       `json:"done"`
}
