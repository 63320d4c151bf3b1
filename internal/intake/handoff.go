package intake

import (
	"slices"

	"github.com/rowstep/rowstep/internal/record"
)

// A handoff passes records to a goroutine of their own, a parcel at a time. Reading
// them and storing them are about equal work. It must be closed.
type handoff struct {
	parcel     *parcel // being filled
	full, free chan *parcel
	err        error // set before free is closed
}

// A parcel is some records. Its rows keep their slices from one use to the next.
type parcel struct {
	records []record.Record
	rows    []record.Row
	size    int
}

const (
	parcels     = 8
	parcelBytes = 128 << 10
)

func newHandoff(take func([]record.Record) error) *handoff {
	h := &handoff{parcel: &parcel{}, full: make(chan *parcel, parcels), free: make(chan *parcel, parcels)}
	for range parcels - 1 {
		h.free <- &parcel{}
	}
	go func() {
		defer close(h.free)
		for p := range h.full {
			h.err = take(p.records)
			if h.err != nil {
				return
			}
			if p.size > 4*parcelBytes {
				p = &parcel{} // a large record would stay in memory
			}
			*p = parcel{records: p.records[:0], rows: p.rows[:0]}
			h.free <- p
		}
	}()
	return h
}

// room returns rows to fill in for the next record. Those that are not passed on are returned again.
func (h *handoff) room(n int) []record.Row {
	p := h.parcel
	p.rows = slices.Grow(p.rows, n)
	return p.rows[len(p.rows):][:n]
}

// pass hands on a record whose rows are the first of those from room. The error is about an earlier one.
func (h *handoff) pass(rec record.Record) error {
	const stringSize = 16
	p := h.parcel
	p.records = append(p.records, rec)
	p.rows = p.rows[:len(p.rows)+len(rec.Rows)]
	for i := range rec.Rows {
		p.size += stringSize * (len(rec.Rows[i].Values) + len(rec.Rows[i].Cells))
		for _, cell := range rec.Rows[i].Cells {
			p.size += len(cell)
		}
	}
	if p.size < parcelBytes {
		return nil
	}
	h.full <- p
	h.parcel = <-h.free
	if h.parcel == nil {
		return h.err
	}
	return nil
}

// close returns once every record has been taken, or one has failed.
func (h *handoff) close() error {
	if h.parcel != nil {
		h.full <- h.parcel
	}
	close(h.full)
	for range h.free {
		continue
	}
	return h.err
}
