package outcome

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/record/varint"
	"github.com/rowstep/rowstep/internal/wording"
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
	// Version 2 adds facts, warnings, amounts and the partial mark at the end of each run.
	formatVersion = 2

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

// Add appends the outcome of a record that follows all those before it. It reports
// whether it is the same as the one before.
func (p *Packer) Add(index, rows int, o *Outcome) (repeats bool) {
	last := &p.last
	follows := last.count > 0 && last.count < record.PageSize && index == last.Record+last.count
	if follows && rows == last.Rows && last.equal(o) {
		last.count++
		return true
	}
	p.flush()
	p.last = run{Entry{index, rows, *o}, 1}
	return false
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
	b = appendStringMap(appendStrings(b, string(r.Facts.Code)), r.Facts.Values)
	b = appendStrings(appendInts(b, len(r.Warnings)), r.Warnings...)
	b = appendInts(b, len(r.Amounts))
	for _, t := range r.Amounts {
		b = appendInts(appendStrings(b, t.Name), t.N)
	}
	p.body = appendInts(b, bit(r.Partial))
	p.end = r.Record + r.count
	r.count = 0
}

func (o *Outcome) equal(other *Outcome) bool {
	return o.State == other.State && o.Effect == other.Effect && o.Partial == other.Partial &&
		o.RecordID == other.RecordID &&
		o.Message == other.Message && o.Cause == other.Cause && o.Column == other.Column &&
		slices.Equal(o.Outputs, other.Outputs) && slices.Equal(o.Notes, other.Notes) &&
		slices.Equal(o.Changes, other.Changes) && slices.Equal(o.Warnings, other.Warnings) &&
		slices.Equal(o.Amounts, other.Amounts) &&
		o.Facts.Code == other.Facts.Code && (o.Facts.Code == "" || maps.Equal(o.Facts.Values, other.Facts.Values))
}

func decodeRuns(data []byte) ([]run, error) {
	if len(data) < 2 {
		return nil, errDamaged
	}
	version, packing, body := data[0], data[1], data[2:]
	if version > formatVersion {
		return nil, fmt.Errorf("outcomes of version %d: %w", version, record.ErrNewerFormat)
	}
	if packing == compressed {
		var err error
		body, err = s2.Decode(nil, body)
		if err != nil {
			return nil, errDamaged
		}
	}
	var runs []run
	in := newReader(string(body))
	for end := 0; in.Rest != ""; {
		var r run
		r.Record = end + in.int()
		r.count = in.int()
		r.Rows = in.int()
		r.read(in, version)
		if in.Damaged || r.count > record.PageSize {
			return nil, errDamaged
		}
		runs = append(runs, r)
		end = r.Record + r.count
	}
	return runs, nil
}

func (o *Outcome) read(in *reader, version byte) {
	o.State = State(in.int())
	o.Effect = Effect(in.int())
	o.Message = in.Text()
	o.Cause = in.Text()
	o.Column = in.Text()
	o.RecordID = in.Text()
	for range in.Count() {
		o.Outputs = append(o.Outputs, Output{in.Text(), record.Type(in.Text()), in.Text()})
	}
	for range in.Count() {
		o.Notes = append(o.Notes, in.Text())
	}
	for range in.Count() {
		o.Changes = append(o.Changes, Change{in.Text(), in.Text(), in.Text()})
	}
	if version == 1 {
		return
	}
	o.Facts = wording.Facts{Code: wording.Code(in.Text()), Values: in.stringMap()}
	for range in.Count() {
		o.Warnings = append(o.Warnings, in.Text())
	}
	for range in.Count() {
		o.Amounts = append(o.Amounts, Amount{in.Text(), in.int()})
	}
	o.Partial = in.int() == 1
}

func bit(set bool) int {
	if set {
		return 1
	}
	return 0
}

func appendInts(b []byte, values ...int) []byte {
	for _, v := range values {
		b = varint.Append(b, v)
	}
	return b
}

func appendStrings(b []byte, values ...string) []byte {
	for _, v := range values {
		b = varint.AppendText(b, v)
	}
	return b
}

// largest bounds every stored number, so that damage cannot overflow a sum.
const largest = 1 << 48

// reader takes back what appendInts, appendStrings and appendStringMap wrote.
type reader struct{ varint.Reader }

func newReader(data string) *reader { return &reader{varint.Reader{Rest: data}} }

func (r *reader) int() int { return r.Number(largest) }

func (r *reader) stringMap() map[string]string {
	n := r.Count()
	if n == 0 {
		return nil
	}
	values := make(map[string]string, n)
	for range n {
		name := r.Text()
		values[name] = r.Text()
	}
	return values
}

func appendStringMap(b []byte, values map[string]string) []byte {
	b = appendInts(b, len(values))
	if len(values) == 0 {
		return b
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		b = appendStrings(b, name, values[name])
	}
	return b
}
