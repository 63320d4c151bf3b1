package sqlrun

import "github.com/rowstep/rowstep/internal/plan"

// Step declares SQL actions that run in order, atomically for each record.
type Step struct {
	When    string // a condition on the whole step; optional
	Actions []Action
}

// Action is one of SQL, Upsert and Sync.
type Action struct {
	Each string // a list column or "rows"; optional
	When string // optional; with Each, it is asked of every element

	SQL    []string // each holds one statement or several
	Undo   []string // takes back SQL
	Upsert *Upsert
	Sync   *Sync
}

// Columns maps a table's columns to their sources. A source is a name of
// package scope, or a constant as SQL spells it: 'text', 12.5, true or null.
type Columns map[string]string

// Upsert creates or updates the table row that has the record's key.
type Upsert struct {
	Table     string
	Key       []string // table columns; one that Columns lacks has its own name as its source
	Columns   Columns
	Clear     []string // table columns that a blank cell sets to NULL
	Returning []string // table columns that become outputs; the first is the record ID
}

// Sync leaves a parent with exactly the listed children.
type Sync struct {
	Table   string
	Parent  Columns
	Key     []string // those of Columns that tell one child from another; optional
	Columns Columns
}

// A PlaceError is a mistake in a [Step], with what a loader needs to point at it.
type PlaceError struct {
	Action int // index into Step.Actions, or -1 for Step.When
	// Setting is the YAML key at fault: each, when, sql, undo, table, key,
	// columns, clear, returning or parent. It is "" for the action as a whole.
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

// Declare returns the binder of a declared step. Its errors are [*PlaceError].
func (db *DB) Declare(step Step) plan.Binder {
	return func(p *plan.Plan, s *plan.Step) error { return db.bind(p, s, step) }
}
