package plan

import (
	"fmt"
	"slices"
	"sync"

	"github.com/rowstep/rowstep/internal/record"
)

// Import is one import as its importer's code sees it.
type Import struct {
	Plan *Plan
	ID   string
	// Identity names the import outside Redis, in the ledger and in idempotency
	// keys. It is the ID, or for an upload with a key a digest of importer,
	// tenant, key and file, which is the same when the file is run again.
	Identity string
	File     string
	Tenant   string
	Params   map[string]string
	// DryRun is nil unless this is a dry run.
	DryRun *DryRun
	// AllowMissing is how many stored rows a step that Retires may change, whatever its own limit.
	AllowMissing int
	// SetupChangedRows is for Plan.Setup to set: it did something that a revert cannot take back.
	SetupChangedRows bool
	// Layout is that of the stored rows, once Bind has been called.
	Layout *record.Layout

	stored []int // for each of Plan.Columns, its index in Row.Values, or -1 if absent
}

// Bind matches the plan's columns to those of the stored rows by name. It fails
// if the importer has changed so much that it would misread them.
func (imp *Import) Bind(layout *record.Layout) error {
	for _, uploaded := range layout.Columns {
		if uploaded.Present && imp.Plan.Column(uploaded.Name) < 0 {
			return fmt.Errorf("the upload has the column %q, which the importer lacks here", uploaded.Name)
		}
	}
	imp.Layout = layout
	imp.stored = make([]int, len(imp.Plan.Columns))
	for i := range imp.Plan.Columns {
		want := &imp.Plan.Columns[i]
		at := slices.IndexFunc(layout.Columns, func(c record.Column) bool { return c.Name == want.Name })
		switch {
		case at < 0 && want.Required && want.Default == "":
			return fmt.Errorf("column %q is required here, but the upload did not know it", want.Name)
		case at < 0 || !layout.Columns[at].Present:
			at = -1
		case layout.Columns[at].Type != want.Type:
			return fmt.Errorf("column %q was uploaded as %s, but is %s here", want.Name, layout.Columns[at].Type, want.Type)
		}
		imp.stored[i] = at
	}
	return nil
}

// Idle returns the absent columns for lack of which no step has anything to do,
// or nil if one has. Such a file is refused.
func (imp *Import) Idle() (absent []string) {
	for _, step := range imp.Plan.Steps {
		if step.Idle == nil {
			return nil
		}
		column := step.Idle(imp)
		if column == "" {
			return nil
		}
		if !slices.Contains(absent, column) {
			absent = append(absent, column)
		}
	}
	return absent
}

// StandIn returns the record that stands for the whole import in a step that runs once. Its cells are blank.
func (imp *Import) StandIn() *record.Record {
	return &record.Record{Rows: []record.Row{{Values: make([]string, len(imp.Layout.Columns))}}}
}

// Has reports whether the file has the column, an index into Plan.Columns.
func (imp *Import) Has(column int) bool { return imp.stored[column] >= 0 }

// Given returns what the row holds in the column: "" if blank or absent.
func (imp *Import) Given(row *record.Row, column int) string {
	if at := imp.stored[column]; at >= 0 {
		return row.Values[at]
	}
	return ""
}

// Value is Given, or else the column's default.
func (imp *Import) Value(row *record.Row, column int) string {
	if value := imp.Given(row, column); value != "" {
		return value
	}
	return imp.Plan.Columns[column].Default
}

// DryRun is the lifetime of one dry run. All of it happens in one process, one
// item at a time, so an action can hold a transaction open across steps.
type DryRun struct {
	mu       sync.Mutex
	deferred []func()
}

// Defer has fn called when the dry run ends, however it ends.
func (d *DryRun) Defer(fn func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.deferred = append(d.deferred, fn)
}

// End calls the deferred functions, last first.
func (d *DryRun) End() {
	d.mu.Lock()
	deferred := d.deferred
	d.deferred = nil
	d.mu.Unlock()
	for _, fn := range slices.Backward(deferred) {
		fn()
	}
}
