// Package varint writes and reads the numbers and texts of which the stored
// formats are made. A number is a varint of encoding/binary, and a text is its
// length followed by its bytes.
package varint

import "encoding/binary"

// Integer is a type whose values can be stored.
type Integer interface {
	~int | ~int32 | ~int64 | ~uint8
}

// Append appends a number that is not negative.
func Append[N Integer](dst []byte, n N) []byte { return binary.AppendUvarint(dst, uint64(n)) }

// AppendSigned appends a number with its sign in the lowest bit.
func AppendSigned[N Integer](dst []byte, n N) []byte { return binary.AppendVarint(dst, int64(n)) }

// AppendText appends a text.
func AppendText(dst []byte, text string) []byte { return append(Append(dst, len(text)), text...) }

// A Reader takes stored data apart. After the first fault it returns zeros, so
// a caller checks for damage once, at the end.
type Reader struct {
	Rest    string // what has not been read; texts share its memory
	Damaged bool
}

// Uint64 reads a number of any size.
func (r *Reader) Uint64() uint64 {
	var n uint64
	for i := range min(len(r.Rest), binary.MaxVarintLen64) {
		b := r.Rest[i]
		n |= uint64(b&0x7f) << (7 * i)
		if b < 0x80 {
			r.Rest = r.Rest[i+1:]
			return n
		}
	}
	r.Fail()
	return 0
}

// Number reads a number that must not exceed limit.
func (r *Reader) Number(limit int) int {
	n := r.Uint64()
	if limit < 0 || n > uint64(limit) {
		r.Fail()
		return 0
	}
	return int(n)
}

// Count reads the number of things to come, each of which takes a byte or more.
func (r *Reader) Count() int { return r.Number(len(r.Rest)) }

// Int64 reads what [AppendSigned] wrote.
func (r *Reader) Int64() int64 {
	n := r.Uint64()
	return int64(n>>1) ^ -int64(n&1)
}

// Signed is [Reader.Int64] for a number that fits an int.
func (r *Reader) Signed() int { return int(r.Int64()) }

// Text reads what [AppendText] wrote.
func (r *Reader) Text() string { return r.Take(r.Count()) }

// Take reads the next n bytes.
func (r *Reader) Take(n int) string {
	if n > len(r.Rest) {
		r.Fail()
		return ""
	}
	text := r.Rest[:n]
	r.Rest = r.Rest[n:]
	return text
}

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if b := r.Take(1); b != "" {
		return b[0]
	}
	return 0
}

// Fail marks the data as damaged.
func (r *Reader) Fail() { *r = Reader{Damaged: true} }

// Done reports whether all the data has been read, and was sound.
func (r *Reader) Done() bool { return !r.Damaged && r.Rest == "" }
