package sqlstep

import (
	"fmt"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/sqlrun"
)

// Do returns a step that runs the actions in order, atomically for each record.
// It runs in dry runs. [importer.New] reports mistakes in the actions.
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
			step.Actions = append(step.Actions, a.declare())
		}
		return db.run.Declare(step)(p, s)
	}))
}

// An Action is a [SQL], an [Upsert] or a [Sync].
type Action interface{ declare() sqlrun.Action }

// SQL runs statements in which :name stands for a bound value.
//
// The columns of a RETURNING clause or of a SELECT become outputs. A SELECT that
// finds no row rejects the record.
type SQL struct {
	// Run is one statement, or several separated by semicolons.
	Run string
	// Undo takes Run back when the import is reverted. It sees Run's outputs.
	Undo string
	// Each names a list column, or is "rows" for the rows of a group. The action
	// then runs once for each element, as :item and :index.
	Each string
	// When is a condition, such as "price > 0", without which the action does
	// not run. With Each it is asked of every element.
	When string
}

func (a SQL) declare() sqlrun.Action {
	declared := sqlrun.Action{Each: a.Each, When: a.When, SQL: []string{a.Run}}
	if a.Undo != "" {
		declared.Undo = []string{a.Undo}
	}
	return declared
}

// Upsert creates the table row that has the record's key, or updates it. A
// blank cell, an absent column and a default never replace a stored value.
type Upsert struct {
	Table string // may be schema-qualified
	// Key names the table columns that find the row. They need a unique index.
	// One that Columns lacks has its own name as its source.
	Key     []string
	Columns Columns
	// Clear names the table columns that a blank cell sets to NULL.
	Clear []string
	// Returning names table columns that become outputs, such as a generated
	// ID. The first is the record ID.
	Returning  []string
	Each, When string // as for [SQL]
}

func (a Upsert) declare() sqlrun.Action {
	return sqlrun.Action{Each: a.Each, When: a.When, Upsert: &sqlrun.Upsert{
		Table: a.Table, Key: a.Key, Columns: sqlrun.Columns(a.Columns), Clear: a.Clear, Returning: a.Returning,
	}}
}

// Sync leaves a parent with exactly the children that the record lists: one for
// each element of Each for which When holds.
type Sync struct {
	Table string // may be schema-qualified
	// Parent gives the table columns that tie a child to its parent.
	Parent Columns
	// Key names those of Columns that tell one child from another, so that a
	// changed child is updated in place. Without it, it is deleted and inserted.
	Key        []string
	Columns    Columns
	Each, When string // as for [SQL]
}

func (a Sync) declare() sqlrun.Action {
	return sqlrun.Action{Each: a.Each, When: a.When, Sync: &sqlrun.Sync{
		Table: a.Table, Parent: sqlrun.Columns(a.Parent), Key: a.Key, Columns: sqlrun.Columns(a.Columns),
	}}
}

// Columns maps a table's columns to their sources. A source is any name that
// [SQL] can bind, without the colon, or a constant as SQL spells it: 'text',
// 12.5, true or null.
type Columns map[string]string

// Named returns Columns in which each has the source of the same name.
func Named(names ...string) Columns {
	columns := make(Columns, len(names))
	for _, name := range names {
		columns[name] = name
	}
	return columns
}
