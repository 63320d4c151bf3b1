package record

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"sync"
	"unsafe"

	"github.com/klauspost/compress/zstd"

	"github.com/rowstep/rowstep/internal/record/varint"
)

// A page is stored as
//
//	page    = version section(values) section(notes) crc32c
//	section = size storedSize bytes      a zstd frame unless the sizes are equal
//	values  = records rows columns { rowCount { numberDelta { text } } }
//	notes   = { rowDelta cellCount { cell text } problemCount { problem } }
//	problem = cell+1 message cause code ofForm valueCount { name value }
//
// Numbers are varints. A short text is its length and its bytes. A long one is
// longFrom + 2*length and its bytes or, if it repeats the section's nth long
// text, only longFrom + 2*n + 1. Steps need only the values. The notes hold what
// results need besides: problems, and the cells that cannot be told from the values.
//
// In version 1 every text is written as a short one, and a problem ends after its cause.
const pageVersion = 2

// longFrom is the length from which a text is stored only once in its section.
const longFrom = 512

// MaxPageBytes bounds a page before compression.
const MaxPageBytes = 256 << 20

// ErrNewerFormat means that stored data was written by a later release.
var ErrNewerFormat = errors.New("written by a newer version of rowstep")

var errDamaged = errors.New("the stored data is damaged")

// Below this size a section is not worth starting a compressor for.
const compressFrom = 4 << 10

var (
	castagnoli = sync.OnceValue(func() *crc32.Table { return crc32.MakeTable(crc32.Castagnoli) })

	// These are made at start-up because they hold channels: one that was made inside
	// a user's testing/synctest bubble would end the process when the next used it.
	// The constructors fail only on a bad option.
	compressor = func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false),
			zstd.WithAllLitEntropyCompression(true), zstd.WithWindowSize(1<<20), zstd.WithEncoderConcurrency(4))
		e.EncodeAll(nil, nil) // its channel is made on first use
		return e
	}()
	decompressor, _ = zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true))
)

type section struct {
	size   int
	stored []byte
}

func (s section) compressed() section {
	if s.size < compressFrom || s.size != len(s.stored) {
		return s
	}
	if packed := compressor.EncodeAll(s.stored, make([]byte, 0, min(s.size/2, chunkSize))); len(packed) < s.size {
		s.stored = packed
	}
	return s
}

func (s section) appendTo(dst []byte) []byte {
	dst = varint.Append(dst, s.size)
	dst = varint.Append(dst, len(s.stored))
	return append(dst, s.stored...)
}

// open returns a reader of the section's content, which it does not share with
// the stored bytes.
func (s section) open() varint.Reader {
	if s.size == len(s.stored) {
		return varint.Reader{Rest: string(s.stored)}
	}
	return s.openInPlace()
}

// openInPlace is open for stored bytes that are never written again.
func (s section) openInPlace() varint.Reader {
	plain := s.stored
	if s.size != len(s.stored) {
		var err error
		// The spare capacity lets the decoder copy in whole words.
		plain, err = decompressor.DecodeAll(s.stored, make([]byte, 0, s.size+16))
		if err != nil || len(plain) != s.size {
			return varint.Reader{Damaged: true}
		}
	}
	return varint.Reader{Rest: unsafe.String(unsafe.SliceData(plain), len(plain))}
}

// seal appends the checksum.
func seal(data []byte) []byte {
	return binary.LittleEndian.AppendUint32(data, crc32.Checksum(data, castagnoli()))
}

// unseal checks the version and the checksum, and fills in the sections.
func unseal(data []byte, newest byte, sections ...*section) (version byte, err error) {
	if len(data) > 0 && data[0] > newest {
		return 0, fmt.Errorf("format %d: %w", data[0], ErrNewerFormat)
	}
	end := len(data) - crc32.Size
	if end < 1 || data[0] == 0 || crc32.Checksum(data[:end], castagnoli()) != binary.LittleEndian.Uint32(data[end:]) {
		return 0, errDamaged
	}
	rest := data[1:end]
	for _, s := range sections {
		size, n := binary.Uvarint(rest)
		stored, m := binary.Uvarint(rest[max(n, 0):])
		if n <= 0 || m <= 0 || size > maxSectionBytes || stored > uint64(len(rest[n+m:])) {
			return 0, errDamaged
		}
		rest = rest[n+m:]
		*s = section{size: int(size), stored: rest[:stored]}
		rest = rest[stored:]
	}
	return data[0], nil
}

const maxSectionBytes = 2 * MaxPageBytes

// CompressPage returns a page from [PageWriter.Flush] in its smallest form. It
// is safe for concurrent use.
func CompressPage(page []byte) ([]byte, error) {
	var values, notes section
	version, err := unseal(page, pageVersion, &values, &notes)
	if err != nil {
		return nil, err
	}
	values = values.compressed()
	notes = notes.compressed()
	out := append(make([]byte, 0, len(values.stored)+len(notes.stored)+32), version)
	return seal(notes.appendTo(values.appendTo(out))), nil
}
