package tasks

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/oklog/ulid/v2"
)

// ErrUnknownVersion is wrapped by [Decode] for a payload of a newer release.
var ErrUnknownVersion = errors.New("unknown job version")

// JobID is a ULID, with a version digit before it unless the version is 0.
type JobID string

// Version returns the version of the job's payload.
func (id JobID) Version() (int, error) {
	version, bare := 0, string(id)
	if len(id) == ulid.EncodedSize+1 && '1' <= id[0] && id[0] <= '9' {
		version = int(id[0] - '0')
		bare = bare[1:]
	}
	if _, err := ulid.ParseStrict(bare); err != nil {
		return 0, fmt.Errorf("%q is not a job ID: %w", id, err)
	}
	return version, nil
}

// Envelope is a payload of version 1.
type Envelope struct {
	Version  int      `json:"version"`
	Metadata Metadata `json:"metadata"`
	Body     Body     `json:"body"`
}

// Metadata travels with an item, and on to the item that retries its records.
type Metadata struct {
	CreatedAt time.Time `json:"created_at"` // of the first attempt
	UpdatedAt time.Time `json:"updated_at"`
	Retry     int       `json:"retry"` // attempts so far
	// Extra holds traceparent, aws_trace_id and whatever the uploader added,
	// such as aws_message_id.
	Extra map[string]string `json:"extra"`
}

// Body is what an item is to do.
type Body struct {
	Pass int    `json:"pass"`
	Step string `json:"step,omitempty"`
	// Round counts, from 0, the depths that a step in the order of references has passed.
	// Of the Ranges, the item has work only on the records at its depth.
	Round  int     `json:"round,omitempty"`
	Ranges []Range `json:"ranges,omitempty"` // rising; for the kinds Rows and Undo
}

// Range is the records from index [0] up to, but not including, index [1].
type Range [2]int

// Decode reads the payload stored for a job. Version 0 gives an envelope without metadata.
func Decode(id JobID, payload []byte) (Envelope, error) {
	var envelope Envelope
	version, err := id.Version()
	switch {
	case err != nil:
		return envelope, err
	case version == 0:
		err = json.Unmarshal(payload, &envelope.Body)
	case version == 1:
		err = json.Unmarshal(payload, &envelope)
	default:
		return envelope, fmt.Errorf("%w %d", ErrUnknownVersion, version)
	}
	if err != nil {
		return Envelope{}, fmt.Errorf("job %s: %w", id, err)
	}
	return envelope, nil
}
