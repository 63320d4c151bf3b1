package record

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"sync"
	"unsafe"

	"github.com/klauspost/compress/zstd"
)

// A page is stored as
//
//	page    = version section(values) section(notes) crc32c
//	section = size storedSize bytes      a zstd frame unless the sizes are equal
//	values  = records rows columns { rowCount { numberDelta { text } } }
//	notes   = { rowDelta cellCount { cell text } problemCount { cell+1 text text } }
//
// Numbers are varints and a text is its length and its bytes. Steps need only
// the values. The notes hold what results need besides: problems, and those of
// the user's cells that cannot be told from the values.
const pageVersion = 1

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
	if packed := compressor.EncodeAll(s.stored, make([]byte, 0, s.size/2)); len(packed) < s.size {
		s.stored = packed
	}
	return s
}

func (s section) appendTo(dst []byte) []byte {
	return append(appendNumber(appendNumber(dst, s.size), len(s.stored)), s.stored...)
}

// open returns a reader of the section's content, which it does not share with
// the stored bytes.
func (s section) open() *reader {
	if s.size == len(s.stored) {
		return &reader{rest: string(s.stored)}
	}
	// The spare capacity lets the decoder copy in whole words.
	plain, err := decompressor.DecodeAll(s.stored, make([]byte, 0, s.size+16))
	if err != nil || len(plain) != s.size {
		return &reader{damaged: true}
	}
	return &reader{rest: unsafe.String(unsafe.SliceData(plain), len(plain))} //nolint:gosec // plain is never written again
}

// seal appends the checksum of dst[from:].
func seal(dst []byte, from int) []byte {
	return binary.LittleEndian.AppendUint32(dst, crc32.Checksum(dst[from:], castagnoli()))
}

// unseal checks the version and the checksum, and fills in the sections.
func unseal(data []byte, version byte, sections ...*section) error {
	if len(data) > 0 && data[0] > version {
		return fmt.Errorf("format %d: %w", data[0], ErrNewerFormat)
	}
	end := len(data) - crc32.Size
	if end < 1 || data[0] != version || crc32.Checksum(data[:end], castagnoli()) != binary.LittleEndian.Uint32(data[end:]) {
		return errDamaged
	}
	rest := data[1:end]
	for _, s := range sections {
		size, n := binary.Uvarint(rest)
		stored, m := binary.Uvarint(rest[max(n, 0):])
		if n <= 0 || m <= 0 || size > maxSectionBytes || stored > uint64(len(rest[n+m:])) {
			return errDamaged
		}
		rest = rest[n+m:]
		*s, rest = section{int(size), rest[:stored]}, rest[stored:]
	}
	return nil
}

const maxSectionBytes = 2 * MaxPageBytes

// CompressPage returns a page from [PageWriter.Flush] in its smallest form. It
// is safe for concurrent use.
func CompressPage(page []byte) ([]byte, error) {
	var values, notes section
	if err := unseal(page, pageVersion, &values, &notes); err != nil {
		return nil, err
	}
	values, notes = values.compressed(), notes.compressed()
	out := make([]byte, 0, len(values.stored)+len(notes.stored)+32)
	return seal(notes.appendTo(values.appendTo(append(out, pageVersion))), 0), nil
}

func appendNumber(dst []byte, n int) []byte {
	return binary.AppendUvarint(dst, uint64(n)) //nolint:gosec // never negative
}

func appendText(dst []byte, text string) []byte {
	return append(appendNumber(dst, len(text)), text...)
}

// A reader takes a section apart. Once damaged, it returns zeros.
type reader struct {
	rest    string
	damaged bool
}

// number reads a number that must not exceed limit.
func (r *reader) number(limit int) int {
	var n uint64
	for i := range min(len(r.rest), binary.MaxVarintLen32) {
		b := r.rest[i]
		if n |= uint64(b&0x7f) << (7 * i); b < 0x80 {
			if int64(n) > int64(limit) { //nolint:gosec // at most 35 bits
				break
			}
			r.rest = r.rest[i+1:]
			return int(n) //nolint:gosec // within limit
		}
	}
	r.fail()
	return 0
}

// count reads the number of things to come, each of which takes a byte or more.
func (r *reader) count() int { return r.number(len(r.rest)) }

func (r *reader) text() string {
	n := r.count()
	if n > len(r.rest) {
		r.fail()
		return ""
	}
	text := r.rest[:n]
	r.rest = r.rest[n:]
	return text
}

func (r *reader) fail() { r.rest, r.damaged = "", true }

// Differences are stored with the sign in the lowest bit.

func appendDelta(dst []byte, delta int) []byte { return binary.AppendVarint(dst, int64(delta)) }

func (r *reader) delta() int {
	n := r.number(1<<31 - 1)
	return n>>1 ^ -(n & 1)
}
