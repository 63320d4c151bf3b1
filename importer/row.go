package importer

import (
	"context"
	"fmt"
	"reflect"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
)

// Row is a row of the sheet as a step or hook gets it; for a grouped record,
// the first row. It is valid until that call returns, and not safe for
// concurrent use.
//
// A test may write Row[T]{Value: v}. That is row 2 of a file that has T's columns, outside any step.
type Row[T any] struct {
	// Value holds the cells. A blank or absent cell gives the column's default,
	// or else the zero value. Changes to it do not reach later steps.
	Value T

	fields fields
	call   *plan.Call
	row    *record.Row
}

func newRow[T any](fields fields, c *plan.Call, row int) *Row[T] {
	r := &Row[T]{fields: fields, call: c, row: &c.Record.Rows[row]}
	fields.fill(reflect.ValueOf(&r.Value).Elem(), c.Item.Import, r.row)
	return r
}

// current returns the call that the row is part of. A literal gets one of its own.
func (r *Row[T]) current() *plan.Call {
	if r.call == nil {
		r.call = literalCall(r.Value)
		r.row = &r.call.Record.Rows[0]
	}
	return r.call
}

func (r *Row[T]) cells() *record.Row {
	r.current()
	return r.row
}

// literalCall returns a call whose record holds value. If T's tags are wrong, which
// [New] reports, it has no columns.
func literalCall[T any](value T) *plan.Call {
	p, values := &plan.Plan{GroupBy: -1}, []string(nil)
	if declared, err := readTags(reflect.TypeFor[T]()); err == nil {
		_ = compileColumns(p, declared.columns, declared.key, declared.groupBy)
		if len(p.Columns) >= len(declared.fields) && declared.fields.attach(p) == nil {
			values, _ = declared.fields.values(p, reflect.ValueOf(value))
		}
	}
	imp := &plan.Import{Plan: p}
	_ = imp.Bind(p.Layout()) // a plan fits its own layout
	only := imp.StandIn()
	only.Rows[0].Number = 2
	copy(only.Rows[0].Values, values)
	return &plan.Call{Item: &plan.Item{Import: imp, Attempt: 1}, Record: only}
}

// Number returns the row number that the user sees in the spreadsheet.
func (r *Row[T]) Number() int { return r.cells().Number }

// Has reports whether the file has the named column, which tells a blank cell
// from an absent column.
func (r *Row[T]) Has(column string) bool {
	imp := r.current().Item.Import
	i := imp.Plan.Column(column)
	return i >= 0 && imp.Has(i)
}

// Text returns the named column's value, or its default, as text: numbers with
// a point, true or false, dates in ISO 8601, lists with their separator.
func (r *Row[T]) Text(column string) string {
	imp := r.current().Item.Import
	if i := imp.Plan.Column(column); i >= 0 {
		return imp.Plan.Columns[i].Spell(imp.Value(r.cells(), i))
	}
	return ""
}

// Group returns all rows of the record in sheet order, this one included.
func (r *Row[T]) Group() []*Row[T] {
	if r.current().Item.Import.Plan.RowMaker == nil {
		return []*Row[T]{r}
	}
	group := make([]*Row[T], len(r.current().Record.Rows))
	for i := range group {
		group[i] = newRow[T](r.fields, r.current(), i)
	}
	return group
}

// Import describes the import that the row belongs to.
func (r *Row[T]) Import() Import { return describe(r.current().Item.Import) }

// Step returns the name of the step under way, or "" during validation.
func (r *Row[T]) Step() string {
	if step := r.current().Item.Step; step != nil {
		return step.Name
	}
	return ""
}

// Attempt counts the record's attempts at this step, from 1.
func (r *Row[T]) Attempt() int { return r.current().Item.Attempt }

// IdempotencyKey names this step's work on this record to an outside system. It
// is the same on every attempt, and new when a rejected record is retried.
// During validation it is "".
func (r *Row[T]) IdempotencyKey() string {
	if r.current().Item.Step == nil {
		return ""
	}
	return r.current().IdempotencyKey(0)
}

// Save calls save inside the importer's AroundSave callback.
func (r *Row[T]) Save(ctx context.Context, save func(context.Context) error) error {
	return r.current().Save(ctx, save)
}

// maxWarnings bounds what one step may say of one record.
const maxWarnings = 10

// Warn leaves a message for the sheet's author, if this step succeeds: the row is
// imported, and the results show the message beside it. A step's first ten are kept.
func (r *Row[T]) Warn(format string, args ...any) {
	if draft := &r.current().Draft; len(draft.Warnings) < maxWarnings {
		draft.Warnings = append(draft.Warnings, fmt.Sprintf(format, args...))
	}
}

// SetRecordID notes what the target calls the record. Later steps and the
// results show it, if this step succeeds.
func (r *Row[T]) SetRecordID(id string) { r.current().Draft.RecordID = id }

// RecordID returns the ID that this or an earlier step set, or "".
func (r *Row[T]) RecordID() string { return r.current().RecordID() }

// SetOutput leaves a value for the record's later steps and for undo, if this
// step succeeds. A step's outputs may take 16 KiB a record.
func (r *Row[T]) SetOutput(name, value string) {
	r.current().SetOutput(outcome.Output{Name: name, Type: record.Text, Value: value})
}

// Output returns the value that this or an earlier step left under name, or "".
func (r *Row[T]) Output(name string) string {
	o, _ := r.current().Output(name)
	return o.Value
}
