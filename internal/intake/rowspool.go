package intake

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"slices"

	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/record/varint"
)

// A rowSpool keeps parsed rows that must wait for the end of the file. Each
// entry is its length, a number that its owner chooses, and the row. It must be closed.
type rowSpool struct {
	spool spool
	cache *blockCache
	entry []byte
}

const (
	lengthSize = 4
	headSize   = lengthSize + 8
)

// add stores a row and a link, and returns its offset.
func (s *rowSpool) add(row *record.Row, link int64) (offset int64, err error) {
	entry := binary.LittleEndian.AppendUint64(append(s.entry[:0], make([]byte, lengthSize)...), uint64(link))
	entry = varint.Append(entry, row.Number)
	for _, texts := range [][]string{row.Values, row.Cells} {
		entry = varint.Append(entry, len(texts))
		for _, text := range texts {
			entry = varint.AppendText(entry, text)
		}
	}
	if len(row.Problems) > 0 {
		problems, err := json.Marshal(row.Problems)
		if err != nil {
			return 0, err
		}
		entry = append(entry, problems...)
	}
	binary.LittleEndian.PutUint32(entry, uint32(len(entry)-headSize))
	s.entry = entry
	offset = s.spool.size()
	_, err = s.spool.Write(entry)
	return offset, err
}

// get reads the entry at an offset into row, whose slices it reuses. No row may be added afterwards.
func (s *rowSpool) get(offset int64, row *record.Row) (link int64, size int, err error) {
	if s.cache == nil {
		s.cache = &blockCache{from: &s.spool}
	}
	var head [headSize]byte
	if err := s.cache.read(head[:], offset); err != nil {
		return 0, 0, err
	}
	size = int(binary.LittleEndian.Uint32(head[:]))
	s.entry = slices.Grow(s.entry[:0], size)[:size]
	if err := s.cache.read(s.entry, offset+headSize); err != nil {
		return 0, 0, err
	}
	r := varint.Reader{Rest: string(s.entry)}
	row.Number = int(r.Uint64())
	row.Values = readTexts(&r, row.Values[:0])
	row.Cells = readTexts(&r, row.Cells[:0])
	row.Problems = nil
	if r.Rest != "" {
		err = json.Unmarshal([]byte(r.Rest), &row.Problems)
	}
	if err != nil || r.Damaged {
		return 0, 0, errors.Join(ErrTemporaryFile, err)
	}
	return int64(binary.LittleEndian.Uint64(head[lengthSize:])), size, nil
}

func readTexts(r *varint.Reader, texts []string) []string {
	for range r.Count() {
		texts = append(texts, r.Text())
	}
	return texts
}

func (s *rowSpool) close() { _ = s.spool.Close() } // nothing in it is needed any more
