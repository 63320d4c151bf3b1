package sheet

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
)

// The form in which the rows of an .ods file wait in scratch storage. A row is
// its length and then its number, repeat count, visibility and cells. Numbers
// are varints, and a text follows its length.

// An odsCell is a cell, or a run of equal ones.
type odsCell struct {
	column, repeats int
	kind            Kind
	style           int // an index into odsStyles.resolved
	struck          bool
	// The size of the merged range that it starts, less one.
	across, down int
	text, link   []byte
}

func (c *odsCell) appendTo(dst []byte) []byte {
	struck := 0
	if c.struck {
		struck = 1
	}
	dst = appendVarints(dst, c.column, c.repeats, int(c.kind), c.style, struck, c.across, c.down, len(c.text), len(c.link))
	dst = append(dst, c.text...)
	return append(dst, c.link...)
}

func appendVarints(dst []byte, numbers ...int) []byte {
	for _, n := range numbers {
		dst = binary.AppendUvarint(dst, uint64(n))
	}
	return dst
}

// A storedRow is what is left to decode of a row.
type storedRow []byte

func (r *storedRow) number() int {
	n, size := binary.Uvarint(*r)
	*r = (*r)[size:]
	return int(n)
}

func (r *storedRow) cell() odsCell {
	c := odsCell{
		column: r.number(), repeats: r.number(), kind: Kind(r.number()), style: r.number(), struck: r.number() == 1,
		across: r.number(), down: r.number(),
	}
	textLength, linkLength := r.number(), r.number()
	c.text = (*r)[:textLength]
	c.link = (*r)[textLength : textLength+linkLength]
	*r = (*r)[textLength+linkLength:]
	return c
}

// storeRow stores a run of equal rows. cells has what [odsCell.appendTo] made.
func (f *odsFile) storeRow(number, repeats int, v visibility, cells []byte) error {
	var room [4 * binary.MaxVarintLen64]byte
	head := appendVarints(room[:0], number, repeats, int(v))
	length := appendVarints(f.store.AvailableBuffer(), len(head)+len(cells))
	n, _ := f.store.Write(append(length, head...)) // the next Write returns its error too
	_, err := f.store.Write(cells)
	f.stored += int64(n + len(cells))
	return err
}

// replay writes the rows that were stored of one sheet.
func (f *odsFile) replay(stored io.Reader, out *rowWriter) error {
	in := bufio.NewReaderSize(stored, blockSize)
	var buf []byte
	for {
		length, err := binary.ReadUvarint(in)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		buf = slices.Grow(buf[:0], int(length))[:length]
		if _, err := io.ReadFull(in, buf); err != nil {
			return err
		}
		row := storedRow(buf)
		first, repeats, v := row.number(), row.number(), visibility(row.number())
		for number := first; number < first+repeats; number++ {
			if err := f.replayCells(row, number, out); err != nil {
				return err
			}
			if err := out.endRow(number, v); err != nil {
				return err
			}
		}
	}
}

func (f *odsFile) replayCells(row storedRow, number int, out *rowWriter) (err error) {
	for len(row) > 0 && err == nil {
		c := row.cell()
		s := f.styles.resolved[c.style]
		s.struck = s.struck || c.struck
		for column := c.column; column < c.column+c.repeats && err == nil; column++ {
			start := len(out.text)
			out.text = append(out.text, c.text...)
			err = out.add(column, start, c.kind, s)
			if err == nil && c.across+c.down > 0 {
				err = out.addArea(newArea(number, number+c.down, column, column+c.across, ""))
			}
			if err == nil && len(c.link) > 0 {
				err = out.addArea(newArea(number, number, column, column, string(c.link)))
			}
		}
	}
	return err
}

// memoryScratch serves a caller that gives no [Scratch].
type memoryScratch struct{ bytes.Buffer }

func (m *memoryScratch) ReadAt(p []byte, offset int64) (int, error) {
	return bytes.NewReader(m.Bytes()).ReadAt(p, offset)
}
