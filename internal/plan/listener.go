package plan

import (
	"context"
	"encoding/json"
	"slices"
)

// An Event is a change of an import's state that a [Listener] may hear of.
type Event string

// The events. Each change of state is one of them.
const (
	Completed  Event = "completed"   // every row succeeded
	RowsFailed Event = "rows_failed" // it completed, but some rows did not succeed
	Failed     Event = "failed"
	Paused     Event = "paused"
	Canceled   Event = "canceled"
	Reverted   Event = "reverted"
)

// Events lists them all.
var Events = []Event{Completed, RowsFailed, Failed, Paused, Canceled, Reverted}

// A Listener is told of events, at least once. Its failure never changes the import.
type Listener struct {
	On []Event // nil is all
	// Tell is tried again after an error, unless that is a [*Rejection].
	Tell func(ctx context.Context, n *Notice) error
}

// Hears reports whether the listener is to be told of the event. One that
// listens for Completed also hears RowsFailed, since that import has completed too.
func (l *Listener) Hears(event Event) bool {
	return l.On == nil || slices.Contains(l.On, event) || event == RowsFailed && slices.Contains(l.On, Completed)
}

// A Notice is one event of one import, for one listener.
type Notice struct {
	Event  Event
	Import *Import
	Counts Counts
	Reason string          // why the import paused, failed or was canceled
	Text   string          // all of it in one line, for a person
	Key    string          // the same on every attempt, and different for each event and listener
	Status json.RawMessage // the import's public status
}
