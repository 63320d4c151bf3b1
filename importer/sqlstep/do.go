package sqlstep

import (
	"fmt"
	"maps"
	"slices"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/sqlrun"
)

// Do returns a step that runs the actions in order, atomically for each record.
// It runs in dry runs. [importer.New] reports mistakes in the actions.
//
// If the importer has AroundSave, that wraps the actions of each record, which
// then cannot share statements with other records and so take longer.
func Do(db *DB, actions ...Action) importer.Action {
	return importer.Action(plan.NewAction(func(p *plan.Plan, s *plan.Step) error {
		if db == nil {
			return errNoDB
		}
		var step sqlrun.Step
		for i, a := range actions {
			if a == nil {
				return fmt.Errorf("action %d is nil", i+1)
			}
			declared, err := a.declare()
			if err != nil {
				return fmt.Errorf("action %d: %w", i+1, err)
			}
			step.Actions = append(step.Actions, declared)
		}
		return db.run.Declare(step)(p, s)
	}))
}

// An Action is a [SQL], an [Upsert], a [Sync] or a [Missing].
type Action interface {
	declare() (sqlrun.Action, error)
}

// SQL runs statements in which :name stands for a bound value.
//
// The columns of a RETURNING clause or of a SELECT become outputs. A SELECT that
// finds no row rejects the record.
type SQL struct {
	// Run is one statement, or several separated by semicolons.
	Run string
	// Undo takes Run back when the import is reverted, wherever Run wrote
	// something. It sees Run's outputs.
	Undo string
	// Each names a list column, or is "rows" for the rows of a group. The action
	// then runs once for each element, as :item and :index.
	Each string
	// When is a condition, such as "price > 0", without which the action does
	// not run. With Each it is asked of every element.
	When string
}

func (a SQL) declare() (sqlrun.Action, error) { //nolint:unparam // the other actions can be wrong
	declared := sqlrun.Action{Each: a.Each, When: a.When, SQL: []string{a.Run}}
	if a.Undo != "" {
		declared.Undo = []string{a.Undo}
	}
	return declared, nil
}

// Upsert creates the table row that has the record's key, or updates it. A
// blank cell, an absent column and a default never replace a stored value.
type Upsert struct {
	Table string // may be schema-qualified
	// Key names the table columns that find the row. One that neither Columns nor
	// Lookups has takes its own name as its source.
	Key     []string
	Columns Columns
	Lookups Lookups
	// Add is like Columns for numbers that are added to the stored ones.
	Add Columns
	// Clear names the table columns that a blank cell sets to NULL.
	Clear []string
	// Returning names table columns that become outputs, such as a generated
	// ID. The first is the record ID.
	Returning []string
	// ReturningAs gives further outputs under names of their own, as in
	// {"product_id": "id"}. Without Returning, the first by name is the record ID.
	ReturningAs map[string]string
	// NoCreate fails a record whose row is not stored. NoUpdate leaves a stored row as it is.
	NoCreate, NoUpdate bool
	Each, When         string // as for [SQL]
}

func (a Upsert) declare() (sqlrun.Action, error) {
	columns, err := sources(a.Columns, a.Lookups, a.Add)
	upsert := &sqlrun.Upsert{
		Table: a.Table, Key: a.Key, Columns: columns, Clear: a.Clear, NoCreate: a.NoCreate, NoUpdate: a.NoUpdate,
	}
	for _, column := range a.Returning {
		upsert.Returning = append(upsert.Returning, sqlrun.Returned{Output: column, Column: column})
	}
	for _, output := range slices.Sorted(maps.Keys(a.ReturningAs)) {
		upsert.Returning = append(upsert.Returning, sqlrun.Returned{Output: output, Column: a.ReturningAs[output]})
	}
	return sqlrun.Action{Each: a.Each, When: a.When, Upsert: upsert}, err
}

// Sync leaves a parent with exactly the children that the record lists: one for
// each element of Each for which When holds. A constant among Columns limits it
// to the stored children that have that value.
type Sync struct {
	Table string // may be schema-qualified
	// Parent and ParentLookups give the table columns that tie a child to its parent.
	Parent        Columns
	ParentLookups Lookups
	// Key names those of Columns and Lookups that tell one child from another, so that
	// a changed child is updated in place. Without it, it is deleted and inserted.
	Key     []string
	Columns Columns
	Lookups Lookups
	// Cascade lets a child be removed although a foreign key then deletes or changes
	// rows of another table, which no revert brings back. Otherwise the record fails.
	Cascade    bool
	Each, When string // as for [SQL]
}

func (a Sync) declare() (sqlrun.Action, error) {
	parent, err := sources(a.Parent, a.ParentLookups, nil)
	if err != nil {
		return sqlrun.Action{}, err
	}
	columns, err := sources(a.Columns, a.Lookups, nil)
	sync := &sqlrun.Sync{Table: a.Table, Parent: parent, Key: a.Key, Columns: columns, Cascade: a.Cascade}
	return sqlrun.Action{Each: a.Each, When: a.When, Sync: sync}, err
}

// Missing changes or deletes the stored rows that the file does not name. It must be
// the only action of its step, which then runs once for the import.
//
// It changes nothing, and fails the import, if the file has no rows, if a row's key
// could not be read, or if more rows than Max would go.
type Missing struct {
	Table string // may be schema-qualified
	// Key names the table columns by which the file names a row. One that neither Columns
	// nor Lookups has takes the source that an earlier [Upsert] into the table gives it,
	// or else its own name.
	Key     []string
	Columns Columns
	Lookups Lookups
	// Where is SQL that limits the stored rows, such as "shop = :import.tenant".
	Where string
	// Set has the values that a missing row gets. Give either it or Delete.
	Set     Columns
	Delete  bool
	Cascade bool // as for [Sync]
	// Max is a count, "25", or a share of the rows in Where that are not yet so set.
	// The default is "10%".
	Max string
}

func (a Missing) declare() (sqlrun.Action, error) {
	columns, err := sources(a.Columns, a.Lookups, nil)
	if err != nil {
		return sqlrun.Action{}, err
	}
	set, err := sources(a.Set, nil, nil)
	return sqlrun.Action{Missing: &sqlrun.Missing{
		Table: a.Table, Key: a.Key, Columns: columns, Where: a.Where,
		Set: set, Delete: a.Delete, Cascade: a.Cascade, Max: a.Max,
	}}, err
}
