package sqlrun

import (
	"errors"
	"fmt"

	"github.com/rowstep/rowstep/internal/plan"
)

// Step declares SQL actions that run in order, atomically for each record.
type Step struct {
	When    string // a condition on the whole step; optional
	Actions []Action
}

// Action is one of SQL, Upsert, Sync and Missing.
type Action struct {
	Each string // a list column or "rows"; optional
	When string // optional; with Each, it is asked of every element

	SQL     []string // each holds one statement or several
	Undo    []string // takes back SQL
	Upsert  *Upsert
	Sync    *Sync
	Missing *Missing
}

// Columns says where the value of each of a table's columns comes from.
type Columns map[string]Source

// A Source has either Name or Lookup.
type Source struct {
	// Name is a name of package scope, or a constant as SQL spells it: 'text', 12.5, true or null.
	Name   string
	Add    bool // the value is added to the stored one
	Lookup *Lookup
}

// A Lookup gives a column of the one row, in some table, that has the values of By.
type Lookup struct {
	By Columns
	// Table and Gives may be left to the foreign key of the column that gets the value.
	Table, Gives string
	IgnoreCase   bool // and spacing
	Create       bool // a row that is not there
	Line         int  // in a YAML file, for mistakes that only the database shows; optional
}

// Upsert creates or updates the table row that has the record's key.
type Upsert struct {
	Table     string
	Key       []string // table columns; one that Columns lacks has its own name as its source
	Columns   Columns
	Clear     []string   // table columns that a blank cell sets to NULL
	Returning []Returned // the first is the record ID
	NoCreate  bool       // a row that is not stored fails its record
	NoUpdate  bool       // a stored row is left as it is
}

// Returned is a table's column that becomes an output.
type Returned struct{ Output, Column string }

// Sync leaves a parent with exactly the listed children.
type Sync struct {
	Table   string
	Parent  Columns
	Key     []string // those of Columns that tell one child from another; optional
	Columns Columns
	Cascade bool // a child may be removed although other tables' rows go or change with it
}

// Missing changes or deletes the stored rows that the file does not name.
type Missing struct {
	Table string
	// Key has table columns. One that Columns lacks has the source that an earlier
	// upsert into the table gives it, or else its own name.
	Key     []string
	Columns Columns
	Where   string // SQL that limits the stored rows; optional
	Set     Columns
	Delete  bool
	Cascade bool   // as for a Sync
	Max     string // "25" or "10%", which is the default
}

// A PlaceError is a mistake in a [Step], with what a loader needs to point at it.
type PlaceError struct {
	Action int // index into Step.Actions, or -1 for Step.When
	// Setting is the YAML key at fault, such as each, sql or columns. It is "" for
	// the action as a whole.
	Setting string
	Index   int    // which entry, if the setting is a list
	Column  string // which entry, if the setting is a Columns
	Offset  int    // in bytes, within an entry of sql or undo
	Err     error
}

func (e *PlaceError) Error() string {
	if e.Setting == "" {
		return e.Err.Error()
	}
	return e.Setting + ": " + e.Err.Error()
}

func (e *PlaceError) Unwrap() error { return e.Err }

func wrongSetting(setting, format string, args ...any) *PlaceError {
	return &PlaceError{Setting: setting, Err: fmt.Errorf(format, args...)}
}

func wrongEntry(setting string, index int, format string, args ...any) *PlaceError {
	return &PlaceError{Setting: setting, Index: index, Err: fmt.Errorf(format, args...)}
}

func wrongColumn(setting, column, format string, args ...any) *PlaceError {
	return &PlaceError{Setting: setting, Column: column, Err: fmt.Errorf(format, args...)}
}

func missingSetting(setting, advice string) *PlaceError {
	return wrongSetting(setting, "it is missing; %s", advice)
}

// inAction returns any mistake as a [*PlaceError] of the action with that index.
func inAction(index int, err error) *PlaceError {
	placed, ok := errors.AsType[*PlaceError](err)
	if !ok {
		placed = &PlaceError{Err: err}
		if declared, ok := errors.AsType[*plan.DeclarationError](err); ok {
			placed = &PlaceError{Setting: declared.Setting, Err: declared.Err}
		}
	}
	placed.Action = index
	return placed
}

// Declare returns the binder of a declared step. Its errors are [*PlaceError].
func (db *DB) Declare(step Step) plan.Binder {
	return func(p *plan.Plan, s *plan.Step) error { return db.bind(p, s, step) }
}
