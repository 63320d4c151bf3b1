package record

import (
	"encoding/binary"
	"hash/crc32"
	"hash/maphash"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/record/varint"
)

// A PageWriter packs records into pages, one page after another.
type PageWriter struct {
	layout  *Layout
	columns []int // for each header, its index in layout.Columns, or -1

	records, rows int
	lastNumber    int // of the last row
	lastNoted     int // the index of the last row that has notes
	values, notes sectionWriter
	differing     []int
}

// NewPageWriter returns a writer for rows of that layout. Headers that belong
// to no column may still be appended to the layout afterwards.
func NewPageWriter(layout *Layout) *PageWriter {
	w := &PageWriter{layout: layout, columns: slices.Repeat([]int{-1}, len(layout.Headers))}
	for i, c := range layout.Columns {
		if c.Cell >= 0 {
			w.columns[c.Cell] = i
		}
	}
	return w
}

// Len returns the number of records added since the last Flush.
func (w *PageWriter) Len() int { return w.records }

// Size returns about how many bytes those records take.
func (w *PageWriter) Size() int { return w.values.size() + w.notes.size() }

// Add appends a record. A row has a value for each column, and a cell at least
// up to the last header that belongs to a column. The rows may be reused afterwards.
func (w *PageWriter) Add(rows []Row) {
	w.records++
	w.values.addNumber(len(rows))
	for i := range rows {
		row := &rows[i]
		w.values.tail = varint.AppendSigned(w.values.tail, row.Number-w.lastNumber)
		w.values.addTexts(row.Values...)
		w.addNotes(row)
		w.lastNumber = row.Number
		w.rows++
	}
}

func (w *PageWriter) addNotes(row *Row) {
	w.differing = w.differing[:0]
	for i, cell := range row.Cells {
		var same bool
		switch {
		case i >= len(w.columns) || w.columns[i] < 0:
			same = cell == ""
		case w.layout.Columns[w.columns[i]].Type == List:
			same = w.layout.Columns[w.columns[i]].spellsList(row.Values[w.columns[i]], cell)
		default:
			same = cell == row.Values[w.columns[i]]
		}
		if !same {
			w.differing = append(w.differing, i)
		}
	}
	if len(w.differing)+len(row.Problems) == 0 {
		return
	}
	w.notes.addNumber(w.rows - w.lastNoted)
	w.lastNoted = w.rows
	w.notes.addNumber(len(w.differing))
	for _, i := range w.differing {
		w.notes.addNumber(i)
		w.notes.addTexts(row.Cells[i])
	}
	w.notes.addNumber(len(row.Problems))
	for _, p := range row.Problems {
		w.addProblem(p)
	}
}

func (w *PageWriter) addProblem(p Problem) {
	w.notes.addNumber(p.Cell + 1)
	w.notes.addTexts(p.Message, p.Cause, string(p.Facts.Code))
	ofForm := 0
	if p.OfForm {
		ofForm = 1
	}
	w.notes.addNumber(ofForm)
	w.notes.addNumber(len(p.Facts.Values))
	for _, name := range slices.Sorted(maps.Keys(p.Facts.Values)) {
		w.notes.addTexts(name, p.Facts.Values[name])
	}
}

// Flush appends the page to dst and starts the next one. The page can be
// decoded as it is; [CompressPage] makes it smaller.
func (w *PageWriter) Flush(dst []byte) []byte {
	page := appender(slices.Grow(dst, w.Size()+64))
	_ = w.FlushTo(&page) // an appender does not fail
	return page
}

type appender []byte

func (a *appender) Write(p []byte) (int, error) {
	*a = append(*a, p...)
	return len(p), nil
}

// FlushTo is [PageWriter.Flush] without a copy of the page in memory.
func (w *PageWriter) FlushTo(out io.Writer) error {
	var counts []byte
	for _, n := range []int{w.records, w.rows, len(w.layout.Columns)} {
		counts = varint.Append(counts, n)
	}
	valuesHead := appendSizes([]byte{pageVersion}, len(counts)+w.values.size())
	notesHead := appendSizes(nil, w.notes.size())
	parts := slices.Concat([][]byte{valuesHead, counts}, w.values.parts(), [][]byte{notesHead}, w.notes.parts())
	var sum uint32
	for _, part := range parts {
		sum = crc32.Update(sum, castagnoli(), part)
		if _, err := out.Write(part); err != nil {
			return err
		}
	}
	w.records, w.rows, w.lastNumber, w.lastNoted = 0, 0, 0, 0
	w.values.reset()
	w.notes.reset()
	_, err := out.Write(binary.LittleEndian.AppendUint32(nil, sum))
	return err
}

// appendSizes appends the head of a section that is not compressed.
func appendSizes(dst []byte, size int) []byte { return varint.Append(varint.Append(dst, size), size) }

// A sectionWriter collects a section in chunks, so that a large one is not copied as it grows.
type sectionWriter struct {
	chunks     [][]byte
	chunkBytes int
	tail       []byte

	seed      maphash.Seed
	long      map[uint64]longText // by hash
	longCount int
}

// A longText is one that later texts of its section can refer to.
type longText struct {
	number int
	bytes  []byte
}

const chunkSize = 1 << 20

func (s *sectionWriter) size() int { return s.chunkBytes + len(s.tail) }

func (s *sectionWriter) parts() [][]byte { return append(s.chunks, s.tail) }

func (s *sectionWriter) reset() { *s = sectionWriter{tail: s.tail[:0]} }

func (s *sectionWriter) addNumber(n int) { s.tail = varint.Append(s.tail, n) }

func (s *sectionWriter) addTexts(texts ...string) {
	tail := s.tail
	for _, text := range texts {
		if len(text) < longFrom {
			tail = varint.AppendText(tail, text)
			continue
		}
		s.tail = tail
		s.addLong(text)
		tail = s.tail
	}
	s.tail = tail
	if len(tail) >= chunkSize {
		s.startChunk()
	}
}

func (s *sectionWriter) startChunk() {
	s.chunks = append(s.chunks, s.tail)
	s.chunkBytes += len(s.tail)
	s.tail = make([]byte, 0, chunkSize+chunkSize/8)
}

func (s *sectionWriter) addLong(text string) {
	if s.long == nil {
		s.seed = maphash.MakeSeed()
		s.long = map[uint64]longText{}
	}
	hash := maphash.String(s.seed, text)
	if earlier, ok := s.long[hash]; ok && string(earlier.bytes) == text {
		s.addNumber(longFrom + 2*earlier.number + 1)
		return
	}
	s.addNumber(longFrom + 2*len(text))
	s.tail = append(s.tail, text...)
	s.long[hash] = longText{number: s.longCount, bytes: s.tail[len(s.tail)-len(text):]}
	s.longCount++
}

// spell returns the cell that a page assumes for a value.
func (c *Column) spell(value string) string {
	if c.Type == List {
		return strings.ReplaceAll(value, ElementSeparator, c.Separator)
	}
	return value
}

// spellsList reports whether cell == c.spell(value), without allocating.
func (c *Column) spellsList(value, cell string) bool {
	for {
		element, rest, more := strings.Cut(value, ElementSeparator)
		if !more {
			break
		}
		if !strings.HasPrefix(cell, element) || !strings.HasPrefix(cell[len(element):], c.Separator) {
			return false
		}
		value = rest
		cell = cell[len(element)+len(c.Separator):]
	}
	return value == cell
}
