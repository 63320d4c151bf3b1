package ledger

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"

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

func (s *states) encode() string { return string(append([]byte{statesVersion}, s[:]...)) }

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
	images   [][]byte
	size     int // of the images
}

func (p *part) add(index int, o *outcome.Outcome, image []byte) {
	p.outcomes.Add(index, 1, o)
	p.images = append(p.images, image)
	p.size += len(image)
}

// A partEncoder has the buffers in which parts are put together.
type partEncoder struct{ plain, packed []byte }

var partEncoders = sync.Pool{New: func() any { return &partEncoder{} }}

func (p *part) encode() string {
	e := partEncoders.Get().(*partEncoder)
	defer partEncoders.Put(e)
	e.plain = slices.Grow(e.plain[:0], p.size+binary.MaxVarintLen32*len(p.images))
	for _, image := range p.images {
		e.plain = append(appendInt(e.plain, len(image)), image...)
	}
	e.packed = s2.Encode(e.packed[:cap(e.packed)], e.plain)
	outcomes := p.outcomes.Bytes()
	return string(appendInt([]byte{partVersion}, len(outcomes))) + string(outcomes) + string(e.packed)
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
