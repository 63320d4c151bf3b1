package outcome

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/rowstep/rowstep/internal/record"
)

// An Entry is the outcome of one record.
type Entry struct {
	Record int // the record's index
	Rows   int // how many sheet rows it has
	Outcome
}

// A run is the same outcome for count records in a row, from Entry.Record on.
type run struct {
	Entry
	count int
}

const (
	formatVersion = 1

	plain      = 0
	compressed = 1
	// compressFrom is the size below which compression gains nothing.
	compressFrom = 200
)

var errDamaged = errors.New("stored outcomes are damaged")

// Decode reads what a [Packer] wrote.
func Decode(data []byte) ([]Entry, error) {
	runs, err := decodeRuns(data)
	var entries []Entry
	for _, r := range runs {
		for range r.count {
			entries = append(entries, r.Entry)
			r.Record++
		}
	}
	return entries, err
}

// A Packer encodes entries one at a time. Neighbours with the same outcome take no
// room, so a clean page is a dozen bytes. The zero value is ready.
type Packer struct {
	body []byte
	end  int // the record after the last run in body
	last run // not yet in body
}

// Add appends the outcome of a record that follows all those before it.
func (p *Packer) Add(index, rows int, o *Outcome) {
	if l := &p.last; l.count > 0 && l.count < record.PageSize && index == l.Record+l.count && rows == l.Rows && l.equal(o) {
		l.count++
		return
	}
	p.flush()
	p.last = run{Entry{index, rows, *o}, 1}
}

// Bytes returns the packed entries: a version, whether the rest is compressed,
// then the runs.
func (p *Packer) Bytes() []byte {
	p.flush()
	if len(p.body) < compressFrom {
		return append([]byte{formatVersion, plain}, p.body...)
	}
	return append([]byte{formatVersion, compressed}, s2.Encode(nil, p.body)...)
}

func (p *Packer) flush() {
	r := &p.last
	if r.count == 0 {
		return
	}
	b := appendInts(p.body, r.Record-p.end, r.count, r.Rows, int(r.State), int(r.Effect))
	b = appendStrings(b, r.Message, r.Cause, r.Column, r.RecordID)
	b = appendInts(b, len(r.Outputs))
	for _, o := range r.Outputs {
		b = appendStrings(b, o.Name, string(o.Type), o.Value)
	}
	b = appendStrings(appendInts(b, len(r.Notes)), r.Notes...)
	b = appendInts(b, len(r.Changes))
	for _, c := range r.Changes {
		b = appendStrings(b, c.Field, c.Old, c.New)
	}
	p.body, p.end, r.count = b, r.Record+r.count, 0
}

func (o *Outcome) equal(other *Outcome) bool {
	return o.State == other.State && o.Effect == other.Effect && o.RecordID == other.RecordID &&
		o.Message == other.Message && o.Cause == other.Cause && o.Column == other.Column &&
		slices.Equal(o.Outputs, other.Outputs) && slices.Equal(o.Notes, other.Notes) && slices.Equal(o.Changes, other.Changes)
}

func decodeRuns(data []byte) ([]run, error) {
	if len(data) < 2 {
		return nil, errDamaged
	}
	if data[0] != formatVersion {
		return nil, fmt.Errorf("outcomes of version %d: %w", data[0], record.ErrNewerFormat)
	}
	body := data[2:]
	if data[1] == compressed {
		var err error
		if body, err = s2.Decode(nil, body); err != nil {
			return nil, errDamaged
		}
	}
	var runs []run
	for in, end := (&reader{rest: string(body)}), 0; in.rest != ""; {
		var r run
		r.Record, r.count, r.Rows = end+in.int(), in.int(), in.int()
		r.State, r.Effect = State(in.int()), Effect(in.int())
		r.Message, r.Cause, r.Column, r.RecordID = in.string(), in.string(), in.string(), in.string()
		for range in.length() {
			r.Outputs = append(r.Outputs, Output{in.string(), record.Type(in.string()), in.string()})
		}
		for range in.length() {
			r.Notes = append(r.Notes, in.string())
		}
		for range in.length() {
			r.Changes = append(r.Changes, Change{in.string(), in.string(), in.string()})
		}
		if in.damaged || r.count > record.PageSize {
			return nil, errDamaged
		}
		runs, end = append(runs, r), r.Record+r.count
	}
	return runs, nil
}

func appendInts(b []byte, values ...int) []byte {
	for _, v := range values {
		b = binary.AppendUvarint(b, uint64(v))
	}
	return b
}

func appendStrings(b []byte, values ...string) []byte {
	for _, v := range values {
		b = append(appendInts(b, len(v)), v...)
	}
	return b
}

// reader takes back what appendInts and appendStrings wrote. Past a fault it
// gives zero values.
type reader struct {
	rest    string
	damaged bool
}

func (r *reader) int() int {
	v, n := binary.Uvarint([]byte(r.rest[:min(len(r.rest), binary.MaxVarintLen64)]))
	if n <= 0 || v > 1<<48 {
		r.rest, r.damaged = "", true
		return 0
	}
	r.rest = r.rest[n:]
	return int(v)
}

// length reads a count of things that take at least a byte each.
func (r *reader) length() int {
	n := r.int()
	if n > len(r.rest) {
		r.rest, r.damaged = "", true
		return 0
	}
	return n
}

func (r *reader) string() string {
	n := r.length()
	s := r.rest[:n]
	r.rest = r.rest[n:]
	return s
}
