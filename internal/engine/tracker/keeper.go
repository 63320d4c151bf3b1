package tracker

import (
	"context"
	"encoding/json"
	"errors"
	"time"
)

// A Keeper is a Redis client that holds only working copies of imports, which it
// keeps elsewhere and shares with other processes. Its index replaces the one in Redis.
type Keeper interface {
	Index
	// Fetch brings an import's keys up to date before they are read. Without rows,
	// its pages and outcomes may stay away. elsewhere says that another live process
	// works on it. An unknown ID is no error.
	Fetch(ctx context.Context, id string, rows bool) (elsewhere bool, err error)
	// MayStart returns the error, if any, with which Change would refuse a change that Starts.
	MayStart(ctx context.Context, id string) error
	// Change calls script, which runs one operation, once this process owns the import.
	Change(ctx context.Context, id string, c Change, script func() error) error

	// StowPage may keep an upload's page of records by itself. It returns what to store in its place.
	StowPage(id string, number int, page []byte) ([]byte, error)
	// UnstowPage is the reverse.
	UnstowPage(id string, number int, stowed []byte) ([]byte, error)
	// DropStowed removes the pages of an upload that was never registered.
	DropStowed(id string)
}

// Change describes an operation on an import.
type Change struct {
	Op     string // the name of its file in lua/
	Action Action // of "control", like Reason
	Reason string
	// Starts means that it sets the steps going again.
	Starts bool
	// Durable means that its result must be on disk before any task is sent.
	Durable bool
}

// ErrElsewhere is a [Keeper]'s answer about an import that it cannot own.
var ErrElsewhere = errors.New("another process is working on the import")

// Interrupted is the reason of an import that is paused because its process ended.
const Interrupted = "interrupted"

// Kept reports whether imports outlive this process only through a [Keeper].
func (t *Tracker) Kept() bool { return t.keeper != nil }

func (t *Tracker) fetch(ctx context.Context, id string, rows bool) (elsewhere bool, err error) {
	if t.keeper == nil {
		return false, nil
	}
	return t.keeper.Fetch(ctx, id, rows)
}

// Interrupt puts an import to rest whose only process has ended. One that was under
// way is paused, and goes on at once when it is resumed. died says that the process
// may have done more than the import's keys show.
func (t *Tracker) Interrupt(ctx context.Context, id string, died bool) error {
	_, _, err := run(ctx, t, id, Change{Op: "interrupt", Durable: true}, struct {
		Reason string `json:"reason"`
		Died   bool   `json:"died"`
	}{Interrupted, died})
	return err
}

// MayStart returns the error, if any, with which a [Keeper] would refuse to set an import's steps going again.
func (t *Tracker) MayStart(ctx context.Context, id string) error {
	if t.keeper == nil {
		return nil
	}
	return t.keeper.MayStart(ctx, id)
}

// Standing says what is left to do for an import.
type Standing struct {
	// Idle means that it has finished or paused, with no call under way and no listener to tell.
	Idle    bool `json:"idle"`
	Staged  bool `json:"staged"`
	Deleted bool `json:"deleted"` // and its ledger is yet to be purged
	Purges  bool `json:"purges"`  // it has a ledger
	// Outdates means that it has writes in place which older imports of its line must not overwrite.
	Outdates  bool      `json:"outdates"`
	ExpiresAt time.Time `json:"-"`
}

// Standing reads an import in any state, or returns ErrGone if it has no keys.
func (t *Tracker) Standing(ctx context.Context, id string) (Standing, error) {
	if _, err := t.fetch(ctx, id, false); err != nil {
		return Standing{}, err
	}
	values, _, err := run(ctx, t, id, Change{Op: "standing"}, struct{}{})
	if err != nil {
		return Standing{}, err
	}
	var described struct {
		Standing
		ExpiresAt instant `json:"expires_at"`
	}
	err = json.Unmarshal([]byte(values[0]), &described)
	described.Standing.ExpiresAt = described.ExpiresAt.Time
	return described.Standing, err
}
