package workflow

import (
	"context"
	"time"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/report"
)

// RowHistory is a row and all that happened to it.
type RowHistory struct {
	Row
	Events []Event `json:"events"` // oldest first
}

// Event is one thing that happened to a row.
type Event struct {
	At      time.Time `json:"at"`
	Pass    int       `json:"pass"`
	Step    string    `json:"step,omitempty"` // "" while the file was read
	Undo    bool      `json:"undo,omitempty"`
	Attempt int       `json:"attempt,omitempty"`
	// Outcome is "invalid", "excluded", "succeeded", "skipped", "rejected", "erred" (to be
	// tried again), "dead", "blocked", "cleared" (taken up by a new pass) or
	// "dropped" (a dead letter given up).
	Outcome  string            `json:"outcome"`
	Message  string            `json:"message,omitempty"`
	Warnings []string          `json:"warnings,omitempty"`
	Outputs  map[string]string `json:"outputs,omitempty"`
}

// History returns what happened to the row with that number in the spreadsheet.
func (c *Client) History(ctx context.Context, id string, row int) (*RowHistory, error) {
	s, err := c.snapshot(ctx, id)
	if err != nil {
		return nil, err
	}
	results := c.rowsOf(ctx, s)
	entry, err := results.Row(row)
	if err != nil {
		return nil, explain(s.Spec.ID, err)
	}
	history := &RowHistory{Row: newRow(results, results.Result(entry)), Events: []Event{}}
	if entry.State == report.Excluded {
		excluded := Event{At: s.Spec.CreatedAt, Pass: 1, Outcome: string(RowExcluded), Message: history.Message}
		history.Events = append(history.Events, excluded)
	}
	for _, e := range entry.History() {
		event := Event{
			At: e.At, Pass: e.Pass, Step: s.Spec.Steps[e.Step].Name, Undo: e.Undo, Attempt: e.Attempt,
			Outcome: e.State.String(), Message: e.Message, Warnings: e.Warnings,
		}
		if e.State == outcome.Invalid {
			event.Step = ""
			event.Message = history.Message
		}
		if len(e.Outputs) > 0 {
			event.Outputs = map[string]string{}
		}
		for _, o := range e.Outputs {
			event.Outputs[o.Name] = o.Value
		}
		history.Events = append(history.Events, event)
	}
	return history, nil
}
