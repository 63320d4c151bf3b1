package intake

import (
	"slices"

	"github.com/rowstep/rowstep/internal/record"
)

// A relay hands records to a goroutine of their own, a parcel at a time. Reading
// them and storing them are about equal work. It must be closed.
type relay struct {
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

func newRelay(take func([]record.Record) error) *relay {
	r := &relay{parcel: &parcel{}, full: make(chan *parcel, parcels), free: make(chan *parcel, parcels)}
	for range parcels - 1 {
		r.free <- &parcel{}
	}
	go func() {
		defer close(r.free)
		for p := range r.full {
			if r.err = take(p.records); r.err != nil {
				return
			}
			if p.size > 4*parcelBytes {
				p = &parcel{} // a large record would stay in memory
			}
			*p = parcel{records: p.records[:0], rows: p.rows[:0]}
			r.free <- p
		}
	}()
	return r
}

// next returns the rows to fill in for the next record.
func (r *relay) next(n int) []record.Row {
	p, from := r.parcel, len(r.parcel.rows)
	p.rows = slices.Grow(p.rows, n)[:from+n]
	return p.rows[from:]
}

// pass hands on a record whose rows came from next. The error is about an earlier one.
func (r *relay) pass(rec record.Record) error {
	const stringSize = 16
	p := r.parcel
	p.records = append(p.records, rec)
	for i := range rec.Rows {
		p.size += stringSize * (len(rec.Rows[i].Values) + len(rec.Rows[i].Cells))
		for _, cell := range rec.Rows[i].Cells {
			p.size += len(cell)
		}
	}
	if p.size < parcelBytes {
		return nil
	}
	r.full <- p
	if r.parcel = <-r.free; r.parcel == nil {
		return r.err
	}
	return nil
}

// close returns once every record has been taken, or one has failed.
func (r *relay) close() error {
	if r.parcel != nil {
		r.full <- r.parcel
	}
	close(r.full)
	for range r.free {
		continue
	}
	return r.err
}
