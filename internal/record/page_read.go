package record

import (
	"fmt"
	"math"
	"unsafe"

	"github.com/rowstep/rowstep/internal/record/varint"
	"github.com/rowstep/rowstep/internal/wording"
)

// Detail says how much of a page to decode.
type Detail int

// The levels of detail.
const (
	ValuesOnly Detail = iota // what steps need
	WithCells                // also Row.Cells and Row.Problems
)

// DecodePage returns the records of the page with that number. They share
// memory with each other, but not with data. It is safe for concurrent use.
func DecodePage(data []byte, page int, layout *Layout, detail Detail) ([]Record, error) {
	return decodePage(data, page, layout, detail, section.open)
}

// DecodePageInPlace is [DecodePage] for data that nothing will write to again.
// The records may share its memory.
func DecodePageInPlace(data []byte, page int, layout *Layout, detail Detail) ([]Record, error) {
	return decodePage(data, page, layout, detail, section.openInPlace)
}

func decodePage(
	data []byte, page int, layout *Layout, detail Detail, open func(section) varint.Reader,
) ([]Record, error) {
	var values, notes section
	version, err := unseal(data, pageVersion, &values, &notes)
	if err != nil {
		return nil, fmt.Errorf("page %d: %w", page, err)
	}
	r := sectionReader{Reader: open(values), version: version}
	records, rows, ok := r.readValues(page*PageSize, len(layout.Columns))
	if ok && detail == WithCells {
		r = sectionReader{Reader: open(notes), version: version}
		ok = assumeCells(rows, layout) && r.readNotes(rows)
	}
	if !ok {
		return nil, fmt.Errorf("page %d: %w", page, errDamaged)
	}
	return records, nil
}

// A sectionReader reads one section of a page.
type sectionReader struct {
	varint.Reader
	version byte
	long    []string // the long texts so far
}

func (r *sectionReader) text() string {
	n := r.Number(math.MaxInt32)
	if n < longFrom || r.version == 1 {
		return r.Take(n)
	}
	n -= longFrom
	switch {
	case n%2 == 0:
		r.long = append(r.long, r.Take(n/2))
		return r.long[len(r.long)-1]
	case n/2 < len(r.long):
		return r.long[n/2]
	}
	r.Fail()
	return ""
}

func (r *sectionReader) readValues(firstIndex, columns int) (records []Record, rows []Row, ok bool) {
	recordCount := r.Number(PageSize)
	rowCount := r.Count()
	if r.Number(columns) != columns || rowCount > len(r.Rest)/(columns+1) {
		return nil, nil, false
	}
	records = make([]Record, recordCount)
	rows = make([]Row, rowCount)
	values := make([]string, rowCount*columns)
	unread, number := rows, 0
	for i := range records {
		n := r.Number(len(unread))
		if n == 0 {
			return nil, nil, false
		}
		records[i] = Record{Index: firstIndex + i, Rows: unread[:n:n]}
		unread = unread[n:]
		for j := range n {
			number += r.Signed()
			records[i].Rows[j] = Row{Number: number, Values: values[:columns:columns]}
			r.readTexts(values[:columns])
			values = values[columns:]
		}
	}
	return records, rows, r.Done() && len(unread) == 0
}

func (r *sectionReader) readTexts(texts []string) {
	for i := range texts {
		// Nearly every length is one byte.
		if rest := r.Rest; rest != "" && rest[0] < 0x80 && int(rest[0]) < len(rest) {
			end := 1 + int(rest[0])
			texts[i] = rest[1:end]
			r.Rest = rest[end:]
		} else {
			texts[i] = r.text()
		}
	}
}

// assumeCells gives each row the cells that its values would be typed as.
func assumeCells(rows []Row, layout *Layout) (ok bool) {
	width := len(layout.Headers)
	cells := make([]string, len(rows)*width)
	for i := range rows {
		rows[i].Cells = cells[i*width:][:width:width]
	}
	for j := range layout.Columns {
		c := &layout.Columns[j]
		if c.Cell >= width {
			return false
		}
		if c.Cell >= 0 {
			c.assumeCells(rows, j)
		}
	}
	return true
}

func (c *Column) assumeCells(rows []Row, column int) {
	var longLists map[*byte]string // by address: a list that is stored once is spelled once
	for i := range rows {
		value := rows[i].Values[column]
		if c.Type != List || len(value) < longFrom {
			rows[i].Cells[c.Cell] = c.spell(value)
			continue
		}
		if longLists == nil {
			longLists = map[*byte]string{}
		}
		address := unsafe.StringData(value)
		if longLists[address] == "" {
			longLists[address] = c.spell(value)
		}
		rows[i].Cells[c.Cell] = longLists[address]
	}
}

func (r *sectionReader) readNotes(rows []Row) (ok bool) {
	for at := 0; r.Rest != ""; {
		at += r.Number(len(rows) - 1 - at)
		if r.Damaged {
			return false
		}
		row := &rows[at]
		for range r.Count() {
			cell := r.Number(len(row.Cells) - 1)
			text := r.text()
			if r.Damaged {
				return false
			}
			row.Cells[cell] = text
		}
		for n := r.Count(); n > 0 && !r.Damaged; n-- {
			row.Problems = append(row.Problems, r.readProblem(len(row.Cells)))
		}
	}
	return !r.Damaged
}

func (r *sectionReader) readProblem(cells int) Problem {
	p := Problem{Cell: r.Number(cells) - 1, Message: r.text(), Cause: r.text()}
	if r.version == 1 {
		return p
	}
	p.Facts.Code = wording.Code(r.text())
	p.OfForm = r.Number(1) == 1
	for n := r.Count(); n > 0 && !r.Damaged; n-- {
		if p.Facts.Values == nil {
			p.Facts.Values = map[string]string{}
		}
		name := r.text()
		p.Facts.Values[name] = r.text()
	}
	return p
}

// EmptyFootprint returns about how many bytes of memory a decoded record holds besides its texts.
func EmptyFootprint(layout *Layout) int {
	return int(unsafe.Sizeof(Record{})+unsafe.Sizeof(Row{})) + len(layout.Columns)*int(unsafe.Sizeof(""))
}

// Footprint returns about how many bytes of memory a decoded page holds, and how many more
// it would if no rows shared a text, as when each is written somewhere.
func Footprint(records []Record) (size, shared int) {
	const problemSize = 512 // with its map of values
	size = len(records) * int(unsafe.Sizeof(Record{}))
	counted := map[*byte]bool{} // the long texts, which rows may share
	count := func(texts []string) {
		size += len(texts) * int(unsafe.Sizeof(""))
		for _, text := range texts {
			if len(text) < longFrom {
				size += len(text)
			} else if address := unsafe.StringData(text); !counted[address] {
				counted[address] = true
				size += len(text)
			} else {
				shared += len(text)
			}
		}
	}
	for _, r := range records {
		for i := range r.Rows {
			size += int(unsafe.Sizeof(Row{})) + problemSize*len(r.Rows[i].Problems)
			count(r.Rows[i].Values)
			count(r.Rows[i].Cells)
		}
	}
	return size, shared
}
