package intake

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
)

// A recorder judges records against each other, and writes them to pages.
type recorder struct {
	plan  *plan.Plan
	sheet *Sheet
	keys  *keys // nil if the importer has no key

	blank []int   // the columns that have had no value so far
	sizes []int32 // by record: its rows, if groups may form a cycle
}

func newRecorder(p *plan.Plan, fields []*field, s *Sheet) *recorder {
	r := &recorder{plan: p, keys: newKeys(p, fields, s.Layout), sheet: s}
	for i, c := range s.Layout.Columns {
		if c.Present {
			r.blank = append(r.blank, i)
		}
	}
	return r
}

func (r *recorder) addAll(records []record.Record) error {
	if r.keys != nil {
		if err := r.keys.addAll(records); err != nil {
			return err
		}
	}
	for i := range records {
		if err := r.add(&records[i]); err != nil {
			return err
		}
	}
	return nil
}

func (r *recorder) add(rec *record.Record) error {
	for i := 0; i < len(rec.Rows) && len(r.blank) > 0; i++ {
		values := rec.Rows[i].Values
		r.blank = slices.DeleteFunc(r.blank, func(column int) bool { return values[column] != "" })
	}
	if rec.Index == leftOut {
		return nil
	}
	if at := firstInvalid(rec.Rows); at >= 0 {
		r.failWhole(rec, at)
	}
	r.sheet.Records++
	r.sheet.Rows += len(rec.Rows)
	if r.plan.GroupBy >= 0 && r.keys != nil && len(r.keys.referring) > 0 {
		r.sizes = append(roomFor(r.sizes, 1), int32(len(rec.Rows)))
	}
	return r.sheet.records.add(rec.Rows)
}

// finish is called after the last record.
func (r *recorder) finish() error {
	s := r.sheet
	for _, column := range r.blank {
		s.Layout.Columns[column].Blank = true
	}
	if r.keys != nil {
		s.Links, s.OutsideReferences = r.keys.resolve()
	}
	if len(s.Links) > 0 {
		g := newGraph(s.Links, s.Records)
		s.Depths = g.depths
		s.cycles = findCycles(g, r.keys)
	}
	if s.cycles != nil {
		r.failCycles()
	}
	return s.records.flush()
}

func (r *recorder) failWhole(rec *record.Record, culprit int) {
	r.sheet.Invalid = append(r.sheet.Invalid, Invalid{rec.Index, len(rec.Rows)})
	for i := range rec.Rows {
		if row := &rec.Rows[i]; len(row.Problems) == 0 {
			title, other := r.plan.Columns[r.plan.GroupBy].Title, rec.Rows[culprit].Number
			row.Problems = append(row.Problems, rowProblem(CodeGroupInvalid.With("other_row", strconv.Itoa(other)),
				"another row with the same "+title+" is invalid",
				fmt.Sprintf("row %d, which has the same %s, is invalid", other, title)))
		}
	}
}

// failCycles adds the records of cycles to the invalid ones. Their pages are
// written by now, and get the problem when they are fetched.
func (r *recorder) failCycles() {
	invalid := r.sheet.Invalid
	for index, component := range r.sheet.cycles.component {
		if component == 0 {
			continue
		}
		rows := 1
		if r.sizes != nil {
			rows = int(r.sizes[index])
		}
		invalid = append(invalid, Invalid{index, rows})
	}
	slices.SortFunc(invalid, func(a, b Invalid) int { return cmp.Compare(a.Record, b.Record) })
	r.sheet.Invalid = slices.Compact(invalid)
}
