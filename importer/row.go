package importer

import (
	"context"
	"maps"
	"reflect"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
)

// Row is a row of the sheet as a step or hook gets it; for a grouped record,
// the first row. It is valid until that call returns, and not safe for
// concurrent use.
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

// Number returns the row number that the user sees in the spreadsheet.
func (r *Row[T]) Number() int { return r.row.Number }

// Has reports whether the file has the named column, which tells a blank cell
// from an absent column.
func (r *Row[T]) Has(column string) bool {
	imp := r.call.Item.Import
	i := imp.Plan.Column(column)
	return i >= 0 && imp.Has(i)
}

// Text returns the named column's value, or its default, as text: numbers with
// a point, true or false, dates in ISO 8601, lists with their separator.
func (r *Row[T]) Text(column string) string {
	imp := r.call.Item.Import
	if i := imp.Plan.Column(column); i >= 0 {
		return imp.Plan.Columns[i].Spell(imp.Value(r.row, i))
	}
	return ""
}

// Group returns all rows of the record in sheet order, this one included.
func (r *Row[T]) Group() []*Row[T] {
	group := make([]*Row[T], len(r.call.Record.Rows))
	for i := range group {
		group[i] = newRow[T](r.fields, r.call, i)
	}
	return group
}

// Import describes the import that the row belongs to.
func (r *Row[T]) Import() Import { return describe(r.call.Item.Import) }

// Step returns the name of the step under way, or "" during validation.
func (r *Row[T]) Step() string {
	if step := r.call.Item.Step; step != nil {
		return step.Name
	}
	return ""
}

// Attempt counts the record's attempts at this step, from 1.
func (r *Row[T]) Attempt() int { return r.call.Item.Attempt }

// IdempotencyKey names this step's work on this record to an outside system. It
// is the same on every attempt, and new when a rejected record is retried.
// During validation it is "".
func (r *Row[T]) IdempotencyKey() string {
	if r.call.Item.Step == nil {
		return ""
	}
	return r.call.IdempotencyKey(0)
}

// Save calls save inside the importer's AroundSave callback.
func (r *Row[T]) Save(ctx context.Context, save func(context.Context) error) error {
	return r.call.Save(ctx, save)
}

// SetRecordID notes what the target calls the record. Later steps and the
// results show it, if this step succeeds.
func (r *Row[T]) SetRecordID(id string) { r.call.Draft.RecordID = id }

// RecordID returns the ID that this or an earlier step set, or "".
func (r *Row[T]) RecordID() string { return r.call.RecordID() }

// SetOutput leaves a value for the record's later steps and for undo, if this
// step succeeds. A step's outputs may take 16 KiB a record.
func (r *Row[T]) SetOutput(name, value string) {
	r.call.SetOutput(outcome.Output{Name: name, Type: record.Text, Value: value})
}

// Output returns the value that this or an earlier step left under name, or "".
func (r *Row[T]) Output(name string) string {
	o, _ := r.call.Output(name)
	return o.Value
}

// Import describes one upload of a sheet.
type Import struct {
	ID       string // "" while a sheet is only checked, and in an export
	Importer string
	File     string
	Tenant   string
	Params   map[string]string
	DryRun   bool // a step that runs must leave no trace
}

func describe(imp *plan.Import) Import {
	return Import{
		ID: imp.ID, Importer: imp.Plan.Name, File: imp.File,
		Tenant: imp.Tenant, Params: maps.Clone(imp.Params), DryRun: imp.DryRun != nil,
	}
}

// Summary is an import's rows by state after its last step.
type Summary struct {
	Import    Import
	Rows      int
	Succeeded int
	Failed    int
	Blocked   int
	Dead      int
}
