package sheet

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"unicode/utf16"
	"unicode/utf8"
)

// The types of the BIFF8 records that are read, named as in Microsoft's [MS-XLS].
const (
	recordFormula    = 0x0006
	recordEOF        = 0x000a
	recordDate1904   = 0x0022
	recordFilePass   = 0x002f
	recordFont       = 0x0031
	recordContinue   = 0x003c
	recordBoundSheet = 0x0085
	recordFilterMode = 0x009b
	recordMulRK      = 0x00bd
	recordRString    = 0x00d6
	recordXF         = 0x00e0
	recordMergeCells = 0x00e5
	recordSST        = 0x00fc
	recordLabelSST   = 0x00fd
	recordHLink      = 0x01b8
	recordNumber     = 0x0203
	recordLabel      = 0x0204
	recordBoolErr    = 0x0205
	recordString     = 0x0207
	recordRow        = 0x0208
	recordRK         = 0x027e
	recordFormat     = 0x041e
	recordBOF        = 0x0809
)

var errShortRecord = errors.New("a record is shorter than its content")

// A biffReader reads the records of an .xls file, and the fields of each. After
// its first error it finds no more records, and every field is zero.
type biffReader struct {
	in  *bufio.Reader // nil for one that reads only the fields in data
	err error

	kind   uint16
	data   []byte // what is left of the record
	record []byte
	units  []uint16
}

func newBIFFReader(r io.Reader) *biffReader {
	return &biffReader{in: bufio.NewReaderSize(r, 32<<10), record: make([]byte, 1<<16)}
}

func (r *biffReader) fail(err error) {
	if err == io.EOF || err == io.ErrUnexpectedEOF { //nolint:errorlint // a wrapped one is a failure of the source
		err = errCutShort
	}
	if r.err == nil {
		r.err = err
	}
}

// next moves to the next record. The end of the stream is an error, since a record marks every end.
func (r *biffReader) next() bool {
	r.data = nil
	if r.err != nil {
		return false
	}
	header := r.record[:4]
	if _, err := io.ReadFull(r.in, header); err != nil {
		r.fail(err)
		return false
	}
	r.kind = binary.LittleEndian.Uint16(header)
	r.data = r.record[:binary.LittleEndian.Uint16(header[2:])]
	_, err := io.ReadFull(r.in, r.data)
	r.fail(err)
	return r.err == nil
}

// hasMore reports whether the record has more data, in itself or in a Continue record, to which it then moves.
func (r *biffReader) hasMore() bool {
	for len(r.data) == 0 && r.err == nil && r.in != nil {
		kind, err := r.in.Peek(2)
		r.fail(err)
		if err != nil || binary.LittleEndian.Uint16(kind) != recordContinue {
			return false
		}
		r.next()
	}
	return len(r.data) > 0 && r.err == nil
}

// take returns the next n bytes, which lie in one record.
func (r *biffReader) take(n int) []byte {
	if len(r.data) < n && (!r.hasMore() || len(r.data) < n) {
		r.fail(errShortRecord)
		return make([]byte, n)
	}
	field := r.data[:n]
	r.data = r.data[n:]
	return field
}

func (r *biffReader) uint8() int     { return int(r.take(1)[0]) }
func (r *biffReader) uint16() int    { return int(binary.LittleEndian.Uint16(r.take(2))) }
func (r *biffReader) uint32() uint32 { return binary.LittleEndian.Uint32(r.take(4)) }
func (r *biffReader) uint64() uint64 { return binary.LittleEndian.Uint64(r.take(8)) }

func (r *biffReader) skip(n int64) {
	for n > 0 {
		if !r.hasMore() {
			r.fail(errShortRecord)
			return
		}
		here := min(n, int64(len(r.data)))
		r.data = r.data[here:]
		n -= here
	}
}

// The flags of a string.
const (
	stringIsWide      = 0x01
	stringHasPhonetic = 0x04
	stringHasRuns     = 0x08
)

// appendString reads a string's flags and its count characters.
func (r *biffReader) appendString(dst []byte, count int) []byte {
	if count == 0 && len(r.data) == 0 { // some programs leave out the flags of an empty one
		return dst
	}
	return r.appendCharacters(dst, count, r.uint8()&stringIsWide != 0)
}

// appendCharacters appends count characters as UTF-8. They are stored as UTF-16
// if wide, and else as its low bytes. Each Continue record says anew which.
func (r *biffReader) appendCharacters(dst []byte, count int, wide bool) []byte {
	r.units = r.units[:0]
	for len(r.units) < count && r.err == nil {
		switch {
		case len(r.data) == 0:
			wide = r.uint8()&stringIsWide != 0
		case wide:
			r.units = append(r.units, uint16(r.uint16()))
		default:
			for _, c := range r.take(min(len(r.data), count-len(r.units))) {
				r.units = append(r.units, uint16(c))
			}
		}
	}
	for i := 0; i < len(r.units); i++ {
		c := rune(r.units[i])
		if utf16.IsSurrogate(c) {
			i++
			c = utf16.DecodeRune(c, rune(elementOrZero(r.units, i)))
			if c == utf8.RuneError {
				r.fail(errors.New("it holds text that is not UTF-16"))
			}
		}
		dst = utf8.AppendRune(dst, c)
	}
	return dst
}
