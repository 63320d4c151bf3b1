package ledger

import (
	"encoding/binary"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// A Change is one thing that an action did for a record. An image is a record's
// changes in order.
type Change struct {
	Action int // its place in the step, from 0

	// A run of the user's own statements has no Table.
	Element int              // of the action's each, from 1; otherwise 0
	Outputs []outcome.Output // of that element
	Idle    []int            // those of the action's statements that wrote nothing

	Table   string
	Key     []dialect.Value // the values of the first columns, which find the rows
	Columns []string
	Watched int   // how many of Columns must be as in After for an undo to go ahead
	Added   []int // those of Columns to which the action added
	// Before and After are all rows with the key. Values beyond Columns are not stored.
	Before, After [][]dialect.Value
}

// withNumbers is a number that no action has.
const withNumbers = 1<<14 - 1

// AppendImage appends the stored form of changes. Numbers are uvarints, a text
// follows its length, a list its count, and a value is its kind and its text.
// A change with Idle or Added begins with withNumbers and those two lists.
func AppendImage(b []byte, changes []Change) []byte {
	for i := range changes {
		c := &changes[i]
		if len(c.Idle)+len(c.Added) > 0 {
			b = appendInts(appendInts(appendInt(b, withNumbers), c.Idle), c.Added)
		}
		b = appendText(appendInt(b, c.Action), c.Table)
		if c.Table == "" {
			b = appendInt(appendInt(b, c.Element), len(c.Outputs))
			for _, o := range c.Outputs {
				b = appendText(appendText(appendText(b, o.Name), string(o.Type)), o.Value)
			}
			continue
		}
		b = appendInt(appendValues(appendInt(b, len(c.Key)), c.Key), len(c.Columns))
		for _, name := range c.Columns {
			b = appendText(b, name)
		}
		b = appendInt(b, c.Watched)
		for _, rows := range [][][]dialect.Value{c.Before, c.After} {
			b = appendInt(b, len(rows))
			for _, row := range rows {
				b = appendValues(b, row[:len(c.Columns)])
			}
		}
	}
	return b
}

func appendInt(b []byte, n int) []byte { return binary.AppendUvarint(b, uint64(n)) }

func appendInts(b []byte, numbers []int) []byte {
	b = appendInt(b, len(numbers))
	for _, n := range numbers {
		b = appendInt(b, n)
	}
	return b
}

func appendText(b []byte, text string) []byte { return append(appendInt(b, len(text)), text...) }

func appendValues(b []byte, values []dialect.Value) []byte {
	for _, v := range values {
		b = appendText(append(b, byte(v.Kind)), v.Text)
	}
	return b
}

// ReadImage is the reverse of [AppendImage].
func ReadImage(image []byte) ([]Change, error) {
	var changes []Change
	for in := (&reader{rest: image}); len(in.rest) > 0; {
		c := Change{Action: in.int()}
		if c.Action == withNumbers {
			c.Idle = in.ints()
			c.Added = in.ints()
			c.Action = in.int()
		}
		c.Table = in.text()
		if c.Table == "" {
			c.Element = in.int()
			for range in.count() {
				output := outcome.Output{Name: in.text(), Type: record.Type(in.text()), Value: in.text()}
				c.Outputs = append(c.Outputs, output)
			}
		} else {
			c.Key = in.values(in.count())
			for range in.count() {
				c.Columns = append(c.Columns, in.text())
			}
			c.Watched = in.int()
			c.Before = in.rows(len(c.Columns))
			c.After = in.rows(len(c.Columns))
		}
		if in.damaged || max(c.Watched, len(c.Key)) > len(c.Columns) {
			return nil, ErrDamaged
		}
		changes = append(changes, c)
	}
	return changes, nil
}

// reader gives zero values past a fault.
type reader struct {
	rest    []byte
	damaged bool
}

func (r *reader) int() int {
	v, n := binary.Uvarint(r.rest)
	if n <= 0 || v > 1<<31-1 {
		r.rest, r.damaged = nil, true
		return 0
	}
	r.rest = r.rest[n:]
	return int(v)
}

// count reads the number of things that take at least a byte each.
func (r *reader) count() int {
	n := r.int()
	if n > len(r.rest) {
		r.rest, r.damaged = nil, true
		return 0
	}
	return n
}

func (r *reader) ints() (numbers []int) {
	for range r.count() {
		numbers = append(numbers, r.int())
	}
	return numbers
}

func (r *reader) bytes() []byte {
	n := r.count()
	data := r.rest[:n]
	r.rest = r.rest[n:]
	return data
}

func (r *reader) text() string { return string(r.bytes()) }

func (r *reader) values(n int) []dialect.Value {
	values := make([]dialect.Value, n)
	for i := range values {
		values[i] = dialect.Value{Kind: dialect.Kind(r.int()), Text: r.text()}
	}
	return values
}

func (r *reader) rows(width int) (rows [][]dialect.Value) {
	for n := r.count(); len(rows) < n && !r.damaged; {
		rows = append(rows, r.values(width))
	}
	return rows
}
