package ledger

import (
	"errors"
	"fmt"

	"github.com/klauspost/compress/s2"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/record"
)

const (
	statesVersion = 1
	// partVersion 2 may have changes with numbers; see [AppendImage].
	partVersion = 2
	// partBytes is the size of images at which another part begins, as servers limit a statement's size.
	partBytes = 1 << 20
)

// ErrDamaged is wrapped by the errors for entries that cannot be read.
var ErrDamaged = errors.New("the ledger is damaged")

// State is where a step stands for a record. The numbers are stored.
type State uint8

// The states.
const (
	Absent  State = 0
	Applied State = 1
	Undone  State = 2
)

// states has two bits for each record of a page, lowest first. It is stored
// after a version byte; a page just made has no bytes at all.
type states [record.PageSize / 4]byte

func (s *states) get(index int) State {
	i := index % record.PageSize
	return State(s[i/4] >> (i % 4 * 2) & 3)
}

func (s *states) set(index int, state State) {
	i := index % record.PageSize
	s[i/4] = s[i/4]&^(3<<(i%4*2)) | byte(state)<<(i%4*2)
}

func (s *states) bytes() []byte { return append([]byte{statesVersion}, s[:]...) }

func (s *states) read(data string) error {
	switch {
	case data == "":
		clear(s[:])
	case data[0] != statesVersion:
		return newer(data[0])
	case len(data) != 1+len(s):
		return ErrDamaged
	default:
		copy(s[:], data[1:])
	}
	return nil
}

func newer(version byte) error {
	return fmt.Errorf("a ledger entry of version %d: %w", version, record.ErrNewerFormat)
}

// Entry is what the ledger keeps of a success.
type Entry struct {
	Outcome outcome.Outcome
	Image   []byte // what the step needs to undo itself
}

// A part is the entries that one transaction added to one page. It is stored as
// a version byte, the length of the packed outcomes, those, and then in s2 each
// entry's image after its length.
type part struct {
	outcomes outcome.Packer
	images   []byte
}

func (p *part) add(index int, o *outcome.Outcome, image []byte) {
	if p.images == nil {
		p.images = make([]byte, 0, min(record.PageSize*(len(image)+4), partBytes))
	}
	p.outcomes.Add(index, 1, o)
	p.images = append(appendInt(p.images, len(image)), image...)
}

func (p *part) bytes() []byte {
	outcomes := p.outcomes.Bytes()
	data := appendInt([]byte{partVersion}, len(outcomes))
	return append(append(data, outcomes...), s2.Encode(nil, p.images)...)
}

func readPart(data []byte, each func(index int, e Entry)) error {
	if len(data) == 0 || data[0] == 0 {
		return ErrDamaged
	}
	if data[0] > partVersion {
		return newer(data[0])
	}
	in := reader{rest: data[1:]}
	outcomes, err := outcome.Decode(in.bytes())
	if err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	in.rest, err = s2.Decode(nil, in.rest)
	if err != nil {
		return ErrDamaged
	}
	for i := range outcomes {
		e := Entry{Outcome: outcomes[i].Outcome, Image: in.bytes()}
		if in.damaged {
			return ErrDamaged
		}
		each(outcomes[i].Record, e)
	}
	return nil
}
