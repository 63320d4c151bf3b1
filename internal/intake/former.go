package intake

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
)

// A former makes records of a table's rows, and judges each one by itself.
type former struct {
	plan   *plan.Plan
	parser *rowParser
	out    *relay

	record record.Record
	call   plan.Call // for the Validate hook
	groups []group   // nil without group_by
}

func newFormer(imp *plan.Import, parser *rowParser, out *relay) *former {
	return &former{plan: imp.Plan, parser: parser, out: out, call: plan.Call{Item: &plan.Item{Import: imp}}}
}

// readAll closes the relay.
func (f *former) readAll(ctx context.Context, t *table) (err error) {
	defer func() { err = cmp.Or(f.out.close(), err) }()
	if f.plan.GroupBy >= 0 && t.layout.Columns[f.plan.GroupBy].Present {
		return f.readGroups(ctx, t)
	}
	above := newFiller(f.parser)
	for row, err := range t.rows(true) {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		// Without its group column, each row is a group with nothing above it.
		if f.plan.GroupBy < 0 {
			above.fillAll(row)
		}
		if err := f.add([]sheet.Row{row}); err != nil {
			return err
		}
	}
	return nil
}

func (f *former) readGroups(ctx context.Context, t *table) error {
	g := &grouper{parser: f.parser, field: f.parser.byColumn[f.plan.GroupBy], above: newFiller(f.parser)}
	defer g.spool.Close()
	for row, err := range t.rows(true) {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if err := g.add(row); err != nil {
			return err
		}
	}
	f.groups = g.groups
	return g.each(ctx, f.add)
}

// add makes a record of the rows.
func (f *former) add(from []sheet.Row) error {
	f.record.Rows = f.out.next(len(from))
	for i := range from {
		if err := f.parser.parse(from[i], &f.record.Rows[i]); err != nil {
			return err
		}
	}
	if f.plan.Validate != nil && firstInvalid(f.record.Rows) < 0 {
		f.validate()
	}
	err := f.out.pass(f.record)
	f.record.Index++
	return err
}

func firstInvalid(rows []record.Row) int {
	return slices.IndexFunc(rows, func(row record.Row) bool { return len(row.Problems) > 0 })
}

func (f *former) validate() {
	for i := range f.record.Rows {
		f.call = plan.Call{Item: f.call.Item, Record: &f.record}
		returned := false
		err := plan.Recover(func() error {
			err := f.plan.Validate(&f.call, i)
			returned = true
			return err
		})
		row := &f.record.Rows[i]
		switch {
		case err == nil:
		case returned:
			for _, rejection := range plan.Rejections(err) {
				row.Problems = append(row.Problems, f.rejected(rejection))
			}
		default:
			const cause = "the importer's validation crashed"
			first, _, _ := strings.Cut(err.Error(), "\n")
			row.Problems = append(row.Problems, record.Problem{Cell: -1, Message: cause + ": " + first, Cause: cause})
		}
	}
}

func (f *former) rejected(rejection *plan.Rejection) record.Problem {
	p := record.Problem{Cell: -1, Message: rejection.Message, Cause: cmp.Or(rejection.Cause, rejection.Message)}
	if column := f.plan.Column(rejection.Column); column >= 0 && f.parser.byColumn[column] != nil {
		field := f.parser.byColumn[column]
		p.Cell, p.Message = field.cell, field.label+": "+p.Message
	}
	return p
}
