package importer

import (
	"context"
	"encoding/json"
	"maps"

	"github.com/rowstep/rowstep/internal/plan"
)

// Import describes one upload of a sheet.
type Import struct {
	ID       string // "" while a sheet is only checked, and in an export
	Importer string
	File     string
	Tenant   string
	Params   map[string]string
	DryRun   bool // a step that runs must leave no trace
}

func describe(imp *plan.Import) Import {
	return Import{
		ID: imp.ID, Importer: imp.Plan.Name, File: imp.File,
		Tenant: imp.Tenant, Params: maps.Clone(imp.Params), DryRun: imp.DryRun != nil,
	}
}

// Summary is an import's rows by state after its last step.
type Summary struct {
	Import    Import
	Rows      int
	Succeeded int
	Failed    int
	Blocked   int
	Dead      int
}

func summarize(imp *plan.Import, n plan.Counts) Summary {
	return Summary{describe(imp), n.Rows, n.Succeeded, n.Failed, n.Blocked, n.Dead}
}

// An Event is a change of an import's state that someone may want to hear of.
type Event string

// The events.
const (
	Completed  Event = Event(plan.Completed)  // every row succeeded
	RowsFailed Event = Event(plan.RowsFailed) // it completed, but some rows did not succeed
	Failed     Event = Event(plan.Failed)     // it stopped, and rows may be pending
	Paused     Event = Event(plan.Paused)     // by a person or a misconfiguration
	Canceled   Event = Event(plan.Canceled)
	Reverted   Event = Event(plan.Reverted) // every undo has its outcome, which may be a failure
)

// StateChange is what Config.OnStateChange is told.
type StateChange struct {
	Event Event
	Summary
	Reason string // why the import paused, failed or was canceled
	Text   string // all of it in one line, for a person
	// IdempotencyKey is the same each time that this change is told.
	IdempotencyKey string
	// Status is the import's workflow.Status as JSON.
	Status json.RawMessage
}

// A Notifier tells another system of an import's events, as made by httpstep.Notify.
type Notifier plan.Action

func listener(hook func(context.Context, StateChange) error) plan.Listener {
	return plan.Listener{Tell: func(ctx context.Context, n *plan.Notice) error {
		return hook(ctx, StateChange{
			Event: Event(n.Event), Summary: summarize(n.Import, n.Counts),
			Reason: n.Reason, Text: n.Text, IdempotencyKey: n.Key, Status: n.Status,
		})
	}}
}
