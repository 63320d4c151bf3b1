package tracker

import (
	"context"
	"encoding/json"
	"slices"
	"time"
)

// Worker is what a worker says of itself.
type Worker struct {
	ID          string    `json:"id"`
	Host        string    `json:"host"`
	PID         int       `json:"pid"`
	Importers   []string  `json:"importers"`
	Import      string    `json:"import,omitempty"` // set if it works this import only
	Concurrency int       `json:"concurrency"`
	Busy        int       `json:"busy"`
	StartedAt   time.Time `json:"started_at"`
	SeenAt      time.Time `json:"seen_at"`
}

// Serves reports whether the worker takes the tasks of an import, which go to
// its private queue while it is owned.
func (w *Worker) Serves(spec *Spec, owned bool) bool {
	if owned {
		return w.Import == spec.ID
	}
	return w.Import == "" && slices.Contains(w.Importers, spec.Importer)
}

var workersScript = script("workers")

// Workers returns the live workers.
func (t *Tracker) Workers(ctx context.Context) ([]Worker, error) { return t.workers(ctx) }

// Heartbeat notes that w counts as alive for a time, and returns the live workers.
func (t *Tracker) Heartbeat(ctx context.Context, w Worker, alive time.Duration) ([]Worker, error) {
	data, err := json.Marshal(w)
	if err != nil {
		return nil, err
	}
	return t.workers(ctx, w.ID, data, alive.Milliseconds())
}

func (t *Tracker) workers(ctx context.Context, argv ...any) ([]Worker, error) {
	live, err := workersScript.Run(ctx, t.rdb, []string{key("index", "workers")}, argv...).StringSlice()
	if err != nil {
		return nil, err
	}
	workers := make([]Worker, len(live))
	for i, data := range live {
		if err := json.Unmarshal([]byte(data), &workers[i]); err != nil {
			return nil, err
		}
	}
	return workers, nil
}
