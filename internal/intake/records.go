package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording"
)

// A recordReader makes records of a table's lines, and judges each one by itself.
type recordReader struct {
	imp      *plan.Import
	table    *table
	parser   *parser
	checker  *checker
	numberer *numberer // nil unless repeats are numbered
	readOnce []*field  // the columns in which the rows of a group must agree

	out      *handoff
	excluded exclusions
	count    int // of the records so far

	record record.Record // for the Validate hook, as is call
	call   plan.Call

	repeatedHeaders, filtered, hidden rowList
}

// newRecordReader returns a reader that must be closed.
func newRecordReader(ctx context.Context, imp *plan.Import, t *table) (*recordReader, error) {
	r := &recordReader{imp: imp, table: t, parser: newParser(ctx, t), call: plan.Call{Item: &plan.Item{Import: imp}}}
	for column, f := range r.parser.byColumn {
		if f.Occurrence {
			r.numberer = newNumberer(ctx, r, f)
		}
		if f.ReadOnce && column != imp.Plan.GroupBy {
			r.readOnce = append(r.readOnce, f)
		}
	}
	var err error
	r.checker, err = newChecker(imp, r.parser)
	return r, err
}

func (r *recordReader) close() {
	r.parser.close()
	r.excluded.rows.close()
}

// readAll hands every record to store, on another goroutine.
func (r *recordReader) readAll(ctx context.Context, store func([]record.Record) error) (err error) {
	r.out = newHandoff(store)
	if groupBy := r.imp.Plan.GroupBy; groupBy >= 0 && r.table.layout.Columns[groupBy].Present {
		err = r.readGroups(ctx)
	} else {
		err = r.readRows(ctx)
	}
	if err := cmp.Or(r.out.close(), err); err != nil {
		return err
	}
	return r.parser.finish()
}

// eachLine calls fn for the table's lines, and counts those that the user may not have seen.
func (r *recordReader) eachLine(ctx context.Context, fn func(*line) error) error {
	var current line
	for next, err := range r.table.lines(&r.repeatedHeaders) {
		if err == nil {
			err = ctx.Err()
		}
		if err != nil {
			return err
		}
		if next.Filtered && next.problem == nil {
			r.filtered.add(next.Number)
		} else if next.Hidden && next.problem == nil {
			r.hidden.add(next.Number)
		}
		current = next
		if err := fn(&current); err != nil {
			return err
		}
	}
	return nil
}

func (r *recordReader) readRows(ctx context.Context) error {
	// Without its group column, each row is a group with nothing above it.
	above := newFiller(r.parser, func(int) bool { return r.imp.Plan.GroupBy < 0 })
	return r.eachLine(ctx, func(from *line) error {
		rows := r.out.room(1)
		if err := r.parser.parse(from, &rows[0]); err != nil {
			return err
		}
		above.fill(&rows[0])
		return r.add(rows, false)
	})
}

func (r *recordReader) readGroups(ctx context.Context) error {
	groupBy := r.imp.Plan.GroupBy
	g := &grouper{checker: r.checker, field: r.parser.byColumn[groupBy]}
	defer g.rows.close()
	above := newFiller(r.parser, func(column int) bool { return column == groupBy })
	var row record.Row
	err := r.eachLine(ctx, func(from *line) error {
		if err := r.parser.parse(from, &row); err != nil {
			return err
		}
		if isExcluded(&row) && isUnparsed(&row) {
			return r.excluded.add(&row)
		}
		above.fill(&row)
		return g.add(from, &row)
	})
	if err != nil {
		return err
	}
	within := newFiller(r.parser, func(column int) bool { return column != groupBy })
	return g.each(ctx, r.out.room, func(rows []record.Row, nameless bool) error {
		within.reset()
		for i := range rows {
			within.fill(&rows[i])
		}
		return r.add(rows, nameless && (g.field.Required || r.imp.Plan.ReadsEachRow))
	})
}

// add makes a record of those of the rows that are not excluded. They come from the handoff's room.
func (r *recordReader) add(rows []record.Row, lacksGroup bool) error {
	kept := 0
	for i := range rows {
		if err := r.checker.check(&rows[i]); err != nil {
			return err
		}
		if !isExcluded(&rows[i]) {
			rows[kept], rows[i] = rows[i], rows[kept]
			kept++
		} else if err := r.excluded.add(&rows[i]); err != nil {
			return err
		}
	}
	rows = rows[:kept]
	switch {
	case kept == 0:
		return nil
	case lacksGroup:
		return refuseNameless(r.parser.byColumn[r.imp.Plan.GroupBy], &rows[0])
	}
	results := r.table.results
	for i := range rows {
		results.failUncorrected(r.table.layout, &rows[i])
	}
	if r.numberer != nil {
		if err := r.numberer.number(&rows[0]); err != nil {
			return err
		}
	}
	if (results.receipt >= 0 || results.state >= 0) && !r.table.mapping.opts.Again &&
		results.succeededBefore(r.imp, r.table.layout, rows) {
		return r.leaveOut(rows)
	}
	return r.accept(rows)
}

// leftOut is the index of a record that is not imported again. Its key is still taken.
const leftOut = -1

func (r *recordReader) leaveOut(rows []record.Row) error {
	const cause = "succeeded before"
	for i := range rows {
		rows[i].Problems = append(rows[i].Problems[:0],
			rowProblem(CodeSucceededBefore.With(), cause, "the row has "+cause+", and has not been edited"))
		if err := r.excluded.add(&rows[i]); err != nil {
			return err
		}
	}
	return r.out.pass(record.Record{Index: leftOut, Rows: rows})
}

func (r *recordReader) accept(rows []record.Row) error {
	p := r.imp.Plan
	if len(rows) > 1 {
		for _, f := range r.readOnce {
			checkAgreement(f, p.Columns[p.GroupBy].Title, rows)
		}
	}
	r.record = record.Record{Index: r.count, Rows: rows}
	r.count++
	if p.Validate != nil && firstInvalid(rows) < 0 {
		for i := range rows {
			if err := r.validate(i); err != nil {
				return err
			}
		}
	}
	return r.out.pass(r.record)
}

func firstInvalid(rows []record.Row) int {
	for i := range rows {
		if len(rows[i].Problems) > 0 {
			return i
		}
	}
	return -1
}

// validate calls the importer's hook for a row of the current record. It fails if the hook cannot judge for now.
func (r *recordReader) validate(i int) error {
	r.call = plan.Call{Item: r.call.Item, Record: &r.record}
	returned := false
	err := plan.Recover(func() error {
		err := r.imp.Plan.Validate(&r.call, i)
		returned = true
		return err
	})
	row := &r.record.Rows[i]
	switch _, halted := errors.AsType[*plan.Halt](err); {
	case err == nil:
	case halted:
		return fmt.Errorf("row %d could not be validated: %w", row.Number, err)
	case returned:
		for _, rejection := range plan.Rejections(err) {
			row.Problems = append(row.Problems, r.rejected(rejection))
		}
	default:
		const cause = "the importer's validation crashed"
		reason := wording.FirstLine(err.Error())
		row.Problems = append(row.Problems, rowProblem(CodeValidationCrashed.With("reason", reason), cause,
			cause+": "+reason))
	}
	return nil
}

func (r *recordReader) rejected(rejection *plan.Rejection) record.Problem {
	facts, cause := rejection.Facts, cmp.Or(rejection.Cause, rejection.Message)
	if facts.Code == "" {
		facts = CodeRejected.With("reason", rejection.Message)
	}
	if column := r.imp.Plan.Column(rejection.Column); column >= 0 && r.parser.byColumn[column].cell >= 0 {
		return r.parser.byColumn[column].describe(rejection.Message, cause, facts)
	}
	return rowProblem(facts, cause, rejection.Message)
}

// warnings must be called after the rows have been read.
func (r *recordReader) warnings() []string {
	warnings := slices.Concat(r.table.warnings(), r.parser.warnings())
	if r.repeatedHeaders.count > 0 {
		warnings = append(warnings, fmt.Sprintf("skipped the repeated header in %s", &r.repeatedHeaders))
	}
	if r.table.mapping.opts.HiddenRows == includeRows {
		return warnings
	}
	advice := wording.Option("hidden_rows", excludeRows) + " leaves such rows out"
	if r.filtered.count > 0 {
		warnings = append(warnings, fmt.Sprintf("read %s, which a filter hides; %s", &r.filtered, advice))
	}
	if n := r.hidden.count; n > 0 {
		warnings = append(warnings, fmt.Sprintf("read %s, which %s hidden; %s", &r.hidden, wording.Plural(n, "is", "are"),
			advice))
	}
	return warnings
}
