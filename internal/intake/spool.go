package intake

import (
	"bytes"
	"errors"
	"io"
	"os"

	"github.com/rowstep/rowstep/internal/wording"
)

// ErrTemporaryFile is wrapped by errors that are no fault of the file being read.
var ErrTemporaryFile = errors.New("cannot use a temporary file (TMPDIR says where they go)")

type temporaryError struct{ err error }

func (e *temporaryError) Error() string   { return ErrTemporaryFile.Error() + ": " + e.err.Error() }
func (e *temporaryError) Unwrap() []error { return []error{ErrTemporaryFile, e.err} }

const (
	spoolMemory   = 1 << 20
	maxSpoolBytes = 16 << 30
)

// A spool holds bytes in memory while they are few, and else in a temporary
// file. It is written first, and may then be read concurrently.
type spool struct {
	file    *os.File
	written int64  // to the file
	tail    []byte // what follows that
}

func (s *spool) size() int64 { return s.written + int64(len(s.tail)) }

func (s *spool) Write(p []byte) (int, error) {
	if s.size()+int64(len(p)) > maxSpoolBytes {
		limit := wording.Bytes(maxSpoolBytes)
		return 0, tooLarge("cells", limit, "the cells take more than %s; split the file", limit)
	}
	if len(s.tail)+len(p) <= spoolMemory && (s.file == nil || len(p) < spoolMemory/32) {
		s.tail = append(s.tail, p...)
		return len(p), nil
	}
	if err := s.spill(p); err != nil {
		return 0, &temporaryError{err}
	}
	return len(p), nil
}

func (s *spool) spill(p []byte) (err error) {
	if s.file == nil {
		s.file, err = createTemporary()
		if err != nil {
			return err
		}
	}
	for _, part := range [][]byte{s.tail, p} {
		if len(part) == 0 {
			continue
		}
		if _, err := s.file.Write(part); err != nil {
			return err
		}
		s.written += int64(len(part))
	}
	s.tail = s.tail[:0]
	return nil
}

func (s *spool) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < s.written {
		n, err = s.file.ReadAt(p[:min(int64(len(p)), s.written-offset)], offset)
		if err != nil {
			return n, &temporaryError{err}
		}
	}
	if n == len(p) {
		return n, nil
	}
	more, err := bytes.NewReader(s.tail).ReadAt(p[n:], offset+int64(n)-s.written)
	return n + more, err
}

// Close may be called more than once.
func (s *spool) Close() error {
	if s.file == nil {
		return nil
	}
	err := s.file.Close()
	if errors.Is(err, os.ErrClosed) {
		return nil
	}
	return err
}

// A blockCache makes many small reads of a spool cheap where they are near each other.
type blockCache struct {
	from   *spool
	blocks [1024]*block
}

const blockSize = 4 << 10

type block struct {
	number int64
	bytes  [blockSize]byte
}

// read fills p, which must lie within the spool.
func (c *blockCache) read(p []byte, offset int64) error {
	for len(p) > 0 {
		number := offset / blockSize
		slot := &c.blocks[number%int64(len(c.blocks))]
		if *slot == nil {
			*slot = &block{number: -1}
		}
		b := *slot
		if b.number != number {
			if _, err := c.from.ReadAt(b.bytes[:], number*blockSize); err != nil && !errors.Is(err, io.EOF) {
				return err
			}
			b.number = number
		}
		n := copy(p, b.bytes[offset%blockSize:])
		p = p[n:]
		offset += int64(n)
	}
	return nil
}
