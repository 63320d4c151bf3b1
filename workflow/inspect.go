package workflow

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/tasks"
)

// Item is an entry of an import's items table; package tasks describes the format.
type Item struct {
	Queue     string    `json:"queue"`
	CreatedAt time.Time `json:"created_at"`
	Kind      string    `json:"kind"`
	EntryID   string    `json:"entry_id"`
	// State is "queued", "running" or "waiting".
	State   string          `json:"state"`
	Attempt int             `json:"attempt"`
	Payload json.RawMessage `json:"payload"` // the envelope, or in job version 0 the bare body
}

// Items returns an import's open items in insertion order.
func (c *Client) Items(ctx context.Context, id string) ([]Item, error) {
	s, err := c.snapshot(ctx, id)
	if err != nil {
		return nil, err
	}
	stored, err := c.tracker.Items(ctx, s.Spec.ID)
	if err != nil {
		return nil, err
	}
	states := map[string]string{"sent": "queued", "leased": "running"}
	items := make([]Item, len(stored))
	for i, item := range stored {
		key, err := tasks.ParseKey(item.Key)
		if err != nil {
			return nil, err
		}
		if !json.Valid(item.Payload) { // a newer version need not be JSON
			item.Payload, _ = json.Marshal(item.Payload)
		}
		items[i] = Item{
			Queue: key.Queue, CreatedAt: key.CreatedAt, Kind: string(key.Kind), EntryID: string(key.EntryID),
			State: cmp.Or(states[item.Status], "waiting"), Attempt: item.Attempt, Payload: item.Payload,
		}
	}
	return items, nil
}

// WorkerInfo describes a live worker.
type WorkerInfo struct {
	ID        string   `json:"id"`
	Host      string   `json:"host"`
	PID       int      `json:"pid"`
	Importers []string `json:"importers"`
	// Import is set for a worker that [Client.Run] started for this one import.
	Import      string    `json:"import,omitempty"`
	Concurrency int       `json:"concurrency"`
	Busy        int       `json:"busy"` // items under way
	StartedAt   time.Time `json:"started_at"`
	SeenAt      time.Time `json:"seen_at"`
}

// Workers returns the workers heard from in the last five seconds, oldest first.
func (c *Client) Workers(ctx context.Context) ([]WorkerInfo, error) {
	live, err := c.tracker.Workers(ctx)
	workers := make([]WorkerInfo, len(live))
	for i, w := range live {
		workers[i] = WorkerInfo(w)
	}
	slices.SortFunc(workers, func(a, b WorkerInfo) int { return cmp.Compare(a.ID, b.ID) })
	return workers, err
}

// MissingRows returns what an import's steps that retire rows would change, as far as a
// dry run has listed it.
func (c *Client) MissingRows(ctx context.Context, id string) ([]Change, error) {
	s, err := c.snapshot(ctx, id)
	if err != nil {
		return nil, err
	}
	pages, err := c.tracker.OutcomesOf(ctx, s.Spec, s.Spec.StandIn()/record.PageSize)
	if err != nil {
		return nil, explain(s.Spec.ID, err)
	}
	var changes []Change
	for _, event := range pages[0].Track(s.Spec.StandIn()).Forward {
		for i := 0; event != nil && i < len(event.Changes); i++ {
			changes = append(changes, Change(event.Changes[i]))
		}
	}
	return changes, nil
}
