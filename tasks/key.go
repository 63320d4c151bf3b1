package tasks

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Kind says what an item does.
type Kind string

// The kinds of item.
const (
	Open   Kind = "open"   // applies references and the error threshold, then starts a batch
	Rows   Kind = "rows"   // runs a step for some records
	Undo   Kind = "undo"   // runs a step's undo for some records
	Finish Kind = "finish" // runs the finish hook and ends the import
	Purge  Kind = "purge"  // removes a deleted or expired import from the SQL ledger
	Notify Kind = "notify" // tells one listener of a change of state; it lies in the outbox
)

// TaskType returns the asynq task type of items of this kind.
func (k Kind) TaskType() string { return "rowstep:" + string(k) }

// Queue returns the name of the asynq queue that an importer's imports share.
func Queue(importer string) string { return "rowstep:" + importer }

// Key is an item's place in the items table. Within one import no two items have
// the same CreatedAt, so keys sort in the order of insertion, also as text.
type Key struct {
	Queue     string    // the import's ID: each import is a virtual queue
	CreatedAt time.Time // to the microsecond
	Kind      Kind
	EntryID   JobID
}

// String returns the key as it is stored, and as the payload of an asynq task.
func (k Key) String() string {
	return fmt.Sprintf("%s/%016d/%s/%s", k.Queue, k.CreatedAt.UnixMicro(), k.Kind, k.EntryID)
}

// ParseKey is the reverse of [Key.String]. It accepts kinds and job versions
// that this release does not know.
func ParseKey(text string) (Key, error) {
	if parts := strings.Split(text, "/"); len(parts) == 4 {
		if micros, err := strconv.ParseInt(parts[1], 10, 64); err == nil {
			return Key{parts[0], time.UnixMicro(micros).UTC(), Kind(parts[2]), JobID(parts[3])}, nil
		}
	}
	return Key{}, fmt.Errorf("%q is not an item key", text)
}
