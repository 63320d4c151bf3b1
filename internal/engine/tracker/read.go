package tracker

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rowstep/rowstep/tasks"
)

// Snapshot is an import at one moment; describe.lua and lib.lua explain its fields.
type Snapshot struct {
	Spec         *Spec  `json:"-"`
	State        State  `json:"state"`
	Reason       string `json:"reason"`
	Pass         int    `json:"pass"`
	Undo         bool   `json:"undo"`
	Cascade      bool   `json:"cascade"`
	Revision     int    `json:"revision"`
	Position     int    `json:"position"` // steps opened in this pass
	CutOff       int    `json:"cut_off"`
	Outdated     bool   `json:"outdated"`
	Owned        bool   `json:"owned"`
	OpenItems    int    `json:"open_items"`
	SetupChanged bool   `json:"setup_changed"`
	Requeues     int    `json:"requeues"`
	Holding      bool   `json:"holding"` // it waits out an outage or a rate limit
	InLine       bool   `json:"in_line"`
	Ticket       int    `json:"ticket"`
	WaitsFor     string `json:"waits_for"`
	LastError    string `json:"last_error"`
	SlowCall     bool   `json:"slow_call"`
	Listeners    int    `json:"listeners"`
	Notifying    int    `json:"notifying"`
	NoticeError  string `json:"notice_error"`
	Damaged      bool   `json:"damaged"`
	Speed

	// Elsewhere means that a Keeper has read it from another process that works on it.
	Elsewhere  bool      `json:"-"`
	Counts     Counts    `json:"-"`
	OldestItem time.Time `json:"-"`
	Earlier    Sample    `json:"-"` // a dozen samples back; zero while stalled
	Now        time.Time `json:"-"` // by Redis's clock, like the other times
	PassAt     time.Time `json:"-"`
	NextTryAt  time.Time `json:"-"`
	FinishedAt time.Time `json:"-"`
	ExpiresAt  time.Time `json:"-"`
}

// State is where an import stands. control.lua has the changes that a person can make.
type State string

// The states that a snapshot can have. A revert is a pass like others, with Undo set.
const (
	Queued    State = "queued"
	Running   State = "running"
	Paused    State = "paused"
	Completed State = "completed"
	Failed    State = "failed"
	Canceled  State = "canceled"
	Reverted  State = "reverted"
)

// Speed is the time spent on rows in this pass, without pauses and outages.
type Speed struct {
	StepMillis    float64 `json:"step_ms"`
	StepRows      float64 `json:"step_rows"`
	EarlierMillis float64 `json:"earlier_ms"`
	EarlierRows   float64 `json:"earlier_rows"`
}

// Errors returns the number of rows that are failed, blocked or dead.
func (s *Snapshot) Errors() int { return s.Counts.Failed + s.Counts.Blocked + s.Counts.Dead }

// Interrupted reports whether the import is paused because its process ended.
func (s *Snapshot) Interrupted() bool { return s.State == Paused && s.Reason == Interrupted }

// CutOffStep returns the step that may have made calls whose outcomes were lost in a crash, or nil.
func (s *Snapshot) CutOffStep() *StepSpec {
	if s.CutOff == 0 {
		return nil
	}
	return &s.Spec.Steps[s.CutOff-1]
}

// Sample is the count at one moment.
type Sample struct {
	At   time.Time
	Done int
}

func parseSample(text string) Sample {
	at, done, _ := strings.Cut(text, ",")
	return Sample{moment(at), number(done)}
}

// Snapshot reads an import, or returns ErrGone.
func (t *Tracker) Snapshot(ctx context.Context, id string) (*Snapshot, error) {
	elsewhere, err := t.fetch(ctx, id, false)
	if err != nil {
		return nil, err
	}
	values, _, err := run(ctx, t, id, Change{Op: "status"}, struct {
		CheckParts bool `json:"check_parts"`
	}{t.keeper == nil}) // a keeper may leave the rows away
	if err != nil {
		return nil, err
	}
	s, err := t.parseSnapshot(ctx, id, values)
	if err != nil {
		return nil, err
	}
	s.Elsewhere = elsewhere
	// A script cannot tell an import that has lost both its counts and its outcomes from an empty one.
	s.Damaged = s.Damaged || s.State == Completed && s.Spec.Rows > 0 && s.Counts.Done() == 0
	return s, nil
}

// parseSnapshot reads the values of describe() in describe.lua.
func (t *Tracker) parseSnapshot(ctx context.Context, id string, values []string) (*Snapshot, error) {
	spec, err := t.Spec(ctx, id)
	if err != nil {
		return nil, err
	}
	s := &Snapshot{Spec: spec, Earlier: parseSample(values[2])}
	described := struct {
		*Snapshot
		Now        instant `json:"now"`
		PassAt     instant `json:"pass_at"`
		NextTryAt  instant `json:"next_try_at"`
		FinishedAt instant `json:"finished_at"`
		ExpiresAt  instant `json:"expires_at"`
	}{Snapshot: s}
	if err := json.Unmarshal([]byte(values[0]), &described); err != nil {
		return nil, err
	}
	s.Now = described.Now.Time
	s.PassAt = described.PassAt.Time
	s.NextTryAt = described.NextTryAt.Time
	s.FinishedAt = described.FinishedAt.Time
	s.ExpiresAt = described.ExpiresAt.Time
	if oldest, err := tasks.ParseKey(values[1]); err == nil {
		s.OldestItem = oldest.CreatedAt
	}
	fields := map[string]int{}
	for pair := range slices.Chunk(values[3:], 2) {
		fields[pair[0]] = number(pair[1])
	}
	s.Counts = parseCounts(len(spec.Steps), fields)
	return s, nil
}

// Samples returns the count over time in the current pass.
func (t *Tracker) Samples(ctx context.Context, id string) ([]Sample, error) {
	if _, err := t.fetch(ctx, id, false); err != nil {
		return nil, err
	}
	stored, err := t.rdb.LRange(ctx, key(id, "samples"), 0, -1).Result()
	samples := make([]Sample, len(stored))
	for i, text := range stored {
		samples[i] = parseSample(text)
	}
	return samples, err
}

// Item is an entry of the items table.
type Item struct {
	Key     string
	Payload []byte
	Claim
}

// Items returns the items table in insertion order.
func (t *Tracker) Items(ctx context.Context, id string) ([]Item, error) {
	if _, err := t.fetch(ctx, id, false); err != nil {
		return nil, err
	}
	tx := t.rdb.TxPipeline()
	payloads, claims := tx.HGetAll(ctx, key(id, "items")), tx.HGetAll(ctx, key(id, "claims"))
	if _, err := tx.Exec(ctx); err != nil {
		return nil, err
	}
	var items []Item
	for _, itemKey := range slices.Sorted(maps.Keys(payloads.Val())) {
		item := Item{Key: itemKey, Payload: []byte(payloads.Val()[itemKey])}
		if err := json.Unmarshal([]byte(claims.Val()[itemKey]), &item.Claim); err != nil {
			return nil, fmt.Errorf("item %s: %w", itemKey, err)
		}
		items = append(items, item)
	}
	return items, nil
}
