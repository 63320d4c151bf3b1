package intake

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
)

// A recorder judges records against each other, and writes them to pages.
type recorder struct {
	plan  *plan.Plan
	sheet *Sheet
	keys  *keys // nil if the importer has no key

	writer *record.PageWriter
	page   []byte
}

func newRecorder(p *plan.Plan, parser *rowParser) *recorder {
	layout := parser.table.layout
	return &recorder{plan: p, keys: newKeys(p, parser), sheet: &Sheet{Layout: layout, pages: &spool{}}, writer: record.NewPageWriter(layout)}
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
	if at := firstInvalid(rec.Rows); at >= 0 {
		r.failWhole(rec.Index, rec.Rows, at)
	}
	r.sheet.Records++
	r.sheet.Rows += len(rec.Rows)
	switch r.writer.Add(rec.Rows); {
	case r.writer.Size() > record.MaxPageBytes:
		return errLargePage(rec.Rows[0].Number)
	case r.writer.Len() == record.PageSize:
		return r.flush()
	}
	return nil
}

func errLargePage(row int) error {
	return fmt.Errorf("%w: row %d: %d consecutive records may take at most %d MiB", sheet.ErrTooLarge, row, record.PageSize, record.MaxPageBytes>>20)
}

// finish is called after the last record, with the groups if there are any.
func (r *recorder) finish(groups []group) error {
	if err := r.flush(); err != nil || r.keys == nil {
		return err
	}
	r.sheet.Links, r.sheet.OutsideReferences = r.keys.resolve()
	if r.sheet.cycles = findCycles(r.sheet.Links, r.sheet.Records, r.keys); r.sheet.cycles != nil {
		r.failCycles(groups)
	}
	return nil
}

func (r *recorder) failWhole(index int, rows []record.Row, culprit int) {
	r.sheet.Invalid = append(r.sheet.Invalid, Invalid{index, len(rows)})
	for i := range rows {
		if len(rows[i].Problems) == 0 {
			title := r.plan.Columns[r.plan.GroupBy].Title
			rows[i].Problems = append(rows[i].Problems, record.Problem{
				Cell:    -1,
				Message: fmt.Sprintf("row %d, which has the same %s, is invalid", rows[culprit].Number, title),
				Cause:   "another row with the same " + title + " is invalid",
			})
		}
	}
}

func (r *recorder) flush() error {
	if r.writer.Len() == 0 {
		return nil
	}
	r.page = r.writer.Flush(r.page[:0])
	_, err := r.sheet.pages.Write(r.page)
	r.sheet.ends = append(r.sheet.ends, r.sheet.pages.size())
	return err
}

// failCycles adds the records of cycles to the invalid ones. Their pages are
// written by now, and get the problem when they are fetched.
func (r *recorder) failCycles(groups []group) {
	invalid := r.sheet.Invalid
	for index, component := range r.sheet.cycles.component {
		if component == 0 {
			continue
		}
		rows := 1
		if groups != nil {
			rows = int(groups[index].rows)
		}
		invalid = append(invalid, Invalid{index, rows})
	}
	slices.SortFunc(invalid, func(a, b Invalid) int { return cmp.Compare(a.Record, b.Record) })
	r.sheet.Invalid = slices.Compact(invalid)
}
