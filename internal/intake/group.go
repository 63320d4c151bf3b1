package intake

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/intake/spelling"
	"github.com/rowstep/rowstep/internal/record"
)

// maxGroupRows bounds a record, which a step gets in one piece.
const maxGroupRows = 100_000

// A grouper holds back a table's rows and then gives them group by group, in
// order of first appearance. The rows wait in a spool, each pointing to the one
// before it in its group, so memory grows with the number of groups only.
type grouper struct {
	parser *rowParser
	field  *field // of the group column; nil if --set gives it
	above  *filler

	names  keyIndex
	groups []group
	spool  spool
	entry  []byte
}

type group struct {
	last int64 // the offset of its last row
	rows int32
}

// An entry in the spool is a head of these sizes, then the cells.
const (
	previousSize, lengthSize, numberSize = 8, 4, 4
	headSize                             = previousSize + lengthSize + 2*numberSize // the row's, and that of its fields
	cellHeadSize                         = 1 + lengthSize + numberSize
)

func (g *grouper) add(row sheet.Row) error {
	n, err := g.groupOf(row)
	if err != nil {
		return err
	}
	if int(n) == len(g.groups) {
		g.groups = append(roomFor(g.groups, 1), group{})
	}
	to := &g.groups[n]
	if to.rows++; to.rows > maxGroupRows {
		return fmt.Errorf("%w: row %d: the group %s has more than %d rows", sheet.ErrTooLarge, row.Number, quote(string(g.names.key(n))), maxGroupRows)
	}
	g.entry = g.appendEntry(g.entry[:0], row, to.last)
	to.last = g.spool.size()
	_, err = g.spool.Write(g.entry)
	return err
}

// groupOf fills down the group column and returns the number of the row's
// group. A row that names none is a group of its own.
func (g *grouper) groupOf(row sheet.Row) (n int32, err error) {
	p := g.parser.table.mapping.plan
	name := g.parser.preset[p.GroupBy]
	if f := g.field; f != nil {
		g.above.fill(row, f.cell)
		c := row.Cells[f.cell]
		var fault spelling.Fault
		if name, fault = Value(c, row.Number, f.Type, f.spelling); fault == spelling.Ambiguous || fault == spelling.Contrary {
			if name, fault, err = g.parser.scout.settle(f, c, row.Number); err != nil {
				return 0, err
			}
		}
		if fault != "" {
			name = spelling.Trim(c.Text)
		} else if f.Allowed != nil && name != "" {
			if respelled, violation := f.Check(name); violation == nil {
				name = respelled
			}
		}
	}
	if name = identity(&p.Columns[p.GroupBy], name); name == "" {
		return g.names.skip(), nil
	}
	n, _, err = g.names.number(name)
	return n, err
}

// appendEntry stores a row. A blank cell of a worksheet is stored with the value
// above it and that value's row, in case the two turn out to be merged.
//
//nolint:gosec // the reader's limits keep every number small
func (g *grouper) appendEntry(dst []byte, row sheet.Row, previous int64) []byte {
	le := binary.LittleEndian
	dst = le.AppendUint32(le.AppendUint32(le.AppendUint64(dst, uint64(previous)), 0), uint32(row.Number))
	dst = le.AppendUint32(dst, uint32(row.Fields))
	for i, c := range row.Cells {
		from := 0
		if g.parser.table.sheet.Delimiter == 0 {
			c, from = g.above.pass(row, i)
		}
		dst = append(le.AppendUint32(le.AppendUint32(append(dst, byte(c.Kind)), uint32(len(c.Text))), uint32(from)), c.Text...)
	}
	le.PutUint32(dst[previousSize:], uint32(len(dst)-headSize))
	return dst
}

// each calls fn with the rows of every group, filled down within it.
func (g *grouper) each(ctx context.Context, fn func([]sheet.Row) error) error {
	g.names = keyIndex{}
	cache, within, merged := &blockCache{from: &g.spool}, newFiller(g.parser), mergedDown(g.parser.table.sheet)
	var rows []sheet.Row
	for _, group := range g.groups {
		if err := ctx.Err(); err != nil {
			return err
		}
		rows = slices.Grow(rows[:0], int(group.rows))[:group.rows]
		at, size := group.last, 0
		for i := range slices.Backward(rows) {
			var err error
			if at, err = g.readEntry(cache, at, &rows[i], merged); err != nil {
				return err
			}
			if size += len(g.entry); size > record.MaxPageBytes {
				return errLargePage(rows[i].Number)
			}
		}
		within.reset()
		for _, row := range rows {
			within.fillAll(row)
		}
		if err := fn(rows); err != nil {
			return err
		}
	}
	return nil
}

//nolint:gosec // the numbers are those of appendEntry
func (g *grouper) readEntry(cache *blockCache, at int64, row *sheet.Row, merged map[position]int) (previous int64, err error) {
	le := binary.LittleEndian
	var head [headSize]byte
	if err := cache.read(head[:], at); err != nil {
		return 0, err
	}
	size := int(le.Uint32(head[previousSize:]))
	g.entry = slices.Grow(g.entry[:0], size)[:size]
	if err := cache.read(g.entry, at+headSize); err != nil {
		return 0, err
	}
	row.Number, row.Cells = int(le.Uint32(head[previousSize+lengthSize:])), row.Cells[:0]
	row.Fields = int(le.Uint32(head[headSize-numberSize:]))
	for text, i := string(g.entry), 0; i < size; {
		length, from := int(le.Uint32(g.entry[i+1:])), int(le.Uint32(g.entry[i+1+lengthSize:]))
		c := sheet.Cell{Kind: sheet.Kind(text[i]), Text: text[i+cellHeadSize:][:length]}
		if from > 0 && merged[position{from, len(row.Cells)}] < row.Number {
			c = sheet.Cell{}
		}
		row.Cells, i = append(row.Cells, c), i+cellHeadSize+length
	}
	return int64(le.Uint64(head[:])), nil
}
