package intake

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/sheet"
)

// A recorder judges whole records and writes them to pages.
type recorder struct {
	plan   *plan.Plan
	parser *rowParser
	sheet  *Sheet
	keys   *keys // nil if the importer has no key

	writer *record.PageWriter
	page   []byte
	record record.Record
	call   plan.Call // for the Validate hook
	groups []group   // nil without group_by
}

func newRecorder(imp *plan.Import, parser *rowParser) *recorder {
	layout := parser.table.layout
	return &recorder{
		plan: imp.Plan, parser: parser, keys: newKeys(imp.Plan, parser),
		sheet:  &Sheet{Layout: layout, pages: &spool{}},
		writer: record.NewPageWriter(layout),
		call:   plan.Call{Item: &plan.Item{Import: imp}},
	}
}

func (r *recorder) readAll(ctx context.Context, t *table) error {
	read := r.readRows
	if r.plan.GroupBy >= 0 && t.layout.Columns[r.plan.GroupBy].Present {
		read = r.readGroups
	}
	if err := read(ctx, t); err != nil {
		return err
	}
	if err := r.flush(); err != nil || r.keys == nil {
		return err
	}
	r.sheet.Links, r.sheet.OutsideReferences = r.keys.resolve()
	if r.sheet.cycles = findCycles(r.sheet.Links, r.sheet.Records, r.keys); r.sheet.cycles != nil {
		r.failCycles()
	}
	return ctx.Err()
}

func (r *recorder) readRows(ctx context.Context, t *table) error {
	above := newFiller(r.parser)
	for row, err := range t.rows(true) {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		// Without its group column, each row is a group with nothing above it.
		if r.plan.GroupBy < 0 {
			above.fillAll(row)
		}
		if err := r.add([]sheet.Row{row}); err != nil {
			return err
		}
	}
	return nil
}

func (r *recorder) readGroups(ctx context.Context, t *table) error {
	g := &grouper{parser: r.parser, field: r.parser.byColumn[r.plan.GroupBy], above: newFiller(r.parser)}
	defer g.spool.Close()
	for row, err := range t.rows(true) {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if err := g.add(row); err != nil {
			return err
		}
	}
	r.groups = g.groups
	return g.each(ctx, r.add)
}

// add makes a record of the rows.
func (r *recorder) add(from []sheet.Row) error {
	rows := slices.Grow(r.record.Rows[:0], len(from))[:len(from)]
	r.record = record.Record{Index: r.sheet.Records, Rows: rows}
	for i := range from {
		if err := r.parser.parse(from[i], &rows[i]); err != nil {
			return err
		}
	}
	if r.plan.Validate != nil && firstInvalid(rows) < 0 {
		r.validate()
	}
	if r.keys != nil {
		if err := r.keys.add(&r.record); err != nil {
			return err
		}
	}
	if at := firstInvalid(rows); at >= 0 {
		r.failWhole(rows, at)
	}
	r.sheet.Records++
	r.sheet.Rows += len(rows)
	switch r.writer.Add(rows); {
	case r.writer.Size() > record.MaxPageBytes:
		return errLargePage(rows[0].Number)
	case r.writer.Len() == record.PageSize:
		return r.flush()
	}
	return nil
}

func errLargePage(row int) error {
	return fmt.Errorf("%w: row %d: %d records in a row may take at most %d MiB", sheet.ErrTooLarge, row, record.PageSize, record.MaxPageBytes>>20)
}

func firstInvalid(rows []record.Row) int {
	for i := range rows {
		if len(rows[i].Problems) > 0 {
			return i
		}
	}
	return -1
}

func (r *recorder) failWhole(rows []record.Row, culprit int) {
	r.sheet.Invalid = append(r.sheet.Invalid, Invalid{r.record.Index, len(rows)})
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

func (r *recorder) validate() {
	for i := range r.record.Rows {
		r.call = plan.Call{Item: r.call.Item, Record: &r.record}
		returned := false
		err := plan.Recover(func() error {
			err := r.plan.Validate(&r.call, i)
			returned = true
			return err
		})
		row := &r.record.Rows[i]
		switch {
		case err == nil:
		case returned:
			for _, rejection := range plan.Rejections(err) {
				row.Problems = append(row.Problems, r.rejected(rejection))
			}
		default:
			const cause = "the importer's validation crashed"
			first, _, _ := strings.Cut(err.Error(), "\n")
			row.Problems = append(row.Problems, record.Problem{Cell: -1, Message: cause + ": " + first, Cause: cause})
		}
	}
}

func (r *recorder) rejected(rejection *plan.Rejection) record.Problem {
	p := record.Problem{Cell: -1, Message: rejection.Message, Cause: cmp.Or(rejection.Cause, rejection.Message)}
	if column := r.plan.Column(rejection.Column); column >= 0 && r.parser.byColumn[column] != nil {
		f := r.parser.byColumn[column]
		p.Cell, p.Message = f.cell, f.label+": "+p.Message
	}
	return p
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
func (r *recorder) failCycles() {
	invalid := r.sheet.Invalid
	for index, component := range r.sheet.cycles.component {
		if component == 0 {
			continue
		}
		rows := 1
		if r.groups != nil {
			rows = int(r.groups[index].rows)
		}
		invalid = append(invalid, Invalid{index, rows})
	}
	slices.SortFunc(invalid, func(a, b Invalid) int { return cmp.Compare(a.Record, b.Record) })
	r.sheet.Invalid = slices.Compact(invalid)
}
