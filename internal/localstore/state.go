package localstore

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/record/varint"
)

// Origin is what a later command needs to go on with an import. It holds no secret.
type Origin struct {
	Path   string   `json:"path,omitempty"`   // of the YAML file, absolute; "" for an importer in Go
	Dir    string   `json:"dir,omitempty"`    // where the importer's relative paths start
	Steps  []string `json:"steps,omitempty"`  // a digest of what each step does
	Served bool     `json:"served,omitempty"` // a server was working on it
}

// state is one checkpoint of an import.
//
// Its file has a line with the format and a checksum of the rest, a line of JSON,
// and then Keys as texts.
type state struct {
	Entry  tracker.Entry `json:"entry"`
	Origin Origin        `json:"origin"`

	Staged    bool      `json:"staged,omitempty"`   // its upload has not ended
	Idle      bool      `json:"idle,omitempty"`     // nothing happens to it until a person acts
	Purges    bool      `json:"purges,omitempty"`   // it has entries in a ledger
	Outdates  bool      `json:"outdates,omitempty"` // see [tracker.Standing]
	ExpiresAt time.Time `json:"expires_at,omitzero"`

	Pages    extent `json:"pages"`
	Outcomes extent `json:"outcomes"`

	// Keys has the import's keys but for those in the logs; see [dumpKeys].
	Keys []byte `json:"-"`
}

// extent is the part of a log that a checkpoint includes. What follows it in the
// file was written for a checkpoint that was never completed.
type extent struct {
	Size     int64  `json:"size"`
	Checksum uint32 `json:"checksum"`
}

func (e extent) plus(data []byte) extent {
	return extent{Size: e.Size + int64(len(data)), Checksum: crc32.Update(e.Checksum, crc32.IEEETable, data)}
}

// expired is also true of an import that was deleted.
func (s *state) expired() bool { return !s.ExpiresAt.IsZero() && !s.ExpiresAt.After(time.Now()) }

// sweepAt is when a sweep should next look at the import: at its expiry, or always while it has work left.
func (s *state) sweepAt() time.Time {
	if !s.Idle {
		return time.Time{}
	}
	return s.ExpiresAt
}

const stateLine = "rowstep import %d %08x\n"

func (s *state) encode() []byte {
	body, _ := json.Marshal(s) // plain data
	body = append(append(body, '\n'), s.Keys...)
	return append(fmt.Appendf(nil, stateLine, format, crc32.ChecksumIEEE(body)), body...)
}

var errChecksum = errors.New("it does not match its checksum")

func decodeState(data []byte) (*state, error) {
	var version int
	var checksum uint32
	first, body, _ := bytes.Cut(data, []byte("\n"))
	_, err := fmt.Sscanf(string(first)+"\n", stateLine, &version, &checksum)
	if version > format {
		return nil, record.ErrNewerFormat
	}
	if err != nil || checksum != crc32.ChecksumIEEE(body) {
		return nil, errChecksum
	}
	header, keys, _ := bytes.Cut(body, []byte("\n"))
	s := &state{Keys: keys}
	return s, json.Unmarshal(header, s)
}

// appendTexts appends each text after its length.
func appendTexts(data []byte, texts ...string) []byte {
	for _, text := range texts {
		data = varint.AppendText(data, text)
	}
	return data
}

var errCutOff = errors.New("it is cut off")

// splitTexts is the reverse of [appendTexts]. The texts share the memory of data.
func splitTexts(data string) ([]string, error) {
	var texts []string
	r := varint.Reader{Rest: data}
	for r.Rest != "" {
		texts = append(texts, r.Text())
	}
	if r.Damaged {
		return nil, errCutOff
	}
	return texts, nil
}
