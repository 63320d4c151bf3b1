package tracker

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/rowstep/rowstep/internal/outcome"
)

// Action is what a person can do to an import in one step. control.lua has the
// states in which each is legal.
type Action string

// The actions.
const (
	ActionPause  Action = "pause"
	ActionResume Action = "resume"
	ActionCancel Action = "cancel"
	ActionDelete Action = "delete"
)

// Control applies an action, or returns a *ConflictError. After a delete that
// leaves nothing to purge it returns ErrGone.
func (t *Tracker) Control(ctx context.Context, id string, action Action, reason string) (Effects, error) {
	change := Change{Op: "control", Action: action, Reason: reason, Starts: action == ActionResume, Durable: true}
	_, effects, err := run(ctx, t, id, change, struct {
		Action Action `json:"action"`
		Reason string `json:"reason"`
	}{action, reason})
	return effects, err
}

// Amendment changes the outcomes of a finished import.
type Amendment struct {
	Revision int // of the Snapshot that it was worked out from
	Segments []outcome.Segment
	Counts   Counts

	// Restart begins a new pass, with the settings below.
	Restart      bool
	Undo         bool
	Cascade      bool
	MaxErrors    string // "" keeps it
	AllowMissing int    // 0 keeps it
	Own          time.Duration
}

// Amend applies a, or returns a *ConflictError if the import has changed since.
func (t *Tracker) Amend(ctx context.Context, id string, a *Amendment) (Effects, error) {
	_, effects, err := run(ctx, t, id, Change{Op: "amend", Starts: a.Restart, Durable: true}, struct {
		Token        string `json:"token"`
		Revision     int    `json:"revision"`
		Counts       Counts `json:"counts"`
		Restart      bool   `json:"restart"`
		Undo         bool   `json:"undo"`
		Cascade      bool   `json:"cascade"`
		MaxErrors    string `json:"max_errors,omitempty"`
		AllowMissing int    `json:"allow_missing,omitempty"`
		Own          millis `json:"own"`
	}{
		rand.Text(), a.Revision, a.Counts, a.Restart, a.Undo, a.Cascade, a.MaxErrors, a.AllowMissing, millis(a.Own),
	}, a.Segments...)
	return effects, err
}

// Look is the input of a Tick.
type Look struct {
	// Own, unless nil, is how long from now tasks go to the private queue.
	Own *time.Duration
	// Missing are tasks from an earlier Finding that asynq does not have pending.
	Missing []Task
	// Window, unless 0, is the concurrency of the workers that serve the import.
	Window int
	// Resend makes a new task for every item that waits for one, as after a change of queue.
	Resend bool
}

// Finding is the result of a Tick.
type Finding struct {
	Effects
	Recovered int    // leases that had run out
	Overdue   []Task // sent long ago and not claimed
	// ExpiresIn is not zero if the import has finished, and its listeners know.
	ExpiresIn time.Duration
}

// Tick does all that time alone makes due in an import.
func (t *Tracker) Tick(ctx context.Context, id string, look Look) (Finding, error) {
	missing := map[string]int{}
	for _, task := range look.Missing {
		missing[task.Key] = task.Delivery
	}
	values, effects, err := run(ctx, t, id, Change{Op: "tick"}, struct {
		Own     *millis        `json:"own,omitempty"`
		Missing map[string]int `json:"missing,omitempty"`
		Window  int            `json:"window"`
		Resend  bool           `json:"resend"`
	}{(*millis)(look.Own), missing, look.Window, look.Resend})
	if errors.Is(err, ErrElsewhere) {
		return Finding{}, nil
	}
	if err != nil {
		return Finding{}, err
	}
	return Finding{
		Effects: effects, ExpiresIn: time.Duration(number(values[0])) * time.Millisecond,
		Recovered: number(values[1]), Overdue: parseTasks(values[2:]),
	}, nil
}
