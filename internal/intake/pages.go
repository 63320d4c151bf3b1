package intake

import (
	"fmt"

	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording"
)

// largePage is the size beyond which only one page at a time is in memory.
const largePage = 8 << 20

// A pageFile keeps records as pages that are not compressed. It is written
// first, and may then be read concurrently.
type pageFile struct {
	writer *record.PageWriter
	spool  spool
	ends   []int64 // of each page in the spool
}

func newPageFile(layout *record.Layout) *pageFile {
	return &pageFile{writer: record.NewPageWriter(layout)}
}

// add appends a record.
func (f *pageFile) add(rows []record.Row) error {
	f.writer.Add(rows)
	switch {
	case f.writer.Size() > record.MaxPageBytes:
		return errLargePage(rows[0].Number)
	case f.writer.Len() == record.PageSize:
		return f.flush()
	}
	return nil
}

func errLargePage(row int) error {
	limit := wording.Bytes(record.MaxPageBytes)
	return tooLarge("page", limit, "row %d: %s consecutive records may take at most %s",
		row, wording.Number(record.PageSize), limit)
}

// flush ends the page that is under way, if there is one.
func (f *pageFile) flush() error {
	if f.writer.Len() == 0 {
		return nil
	}
	err := f.writer.FlushTo(&f.spool)
	f.ends = append(f.ends, f.spool.size())
	return err
}

// size returns the bytes of a page, or 0 if there is none.
func (f *pageFile) size(n int) int64 {
	switch {
	case n < 0 || n >= len(f.ends):
		return 0
	case n == 0:
		return f.ends[0]
	}
	return f.ends[n] - f.ends[n-1]
}

func (f *pageFile) page(n int) ([]byte, error) {
	page := make([]byte, f.size(n))
	if len(page) == 0 {
		return nil, fmt.Errorf("there is no page %d", n)
	}
	_, err := f.spool.ReadAt(page, f.ends[n]-f.size(n))
	return page, err
}
