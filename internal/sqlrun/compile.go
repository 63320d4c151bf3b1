package sqlrun

import (
	"errors"
	"slices"
	"sync/atomic"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/scope"
)

// program is a compiled [Step].
type program struct {
	when    *scope.Condition
	actions []*action
	// entangled means that one action may meet what another did for a different
	// record, so a record must go through all actions before the next one does.
	entangled bool
	undoable  bool

	// scans means that a chunk has had to read a whole table, or to wait for its turn at one.
	scans atomic.Bool
}

type actionKind int

const (
	sqlAction actionKind = iota
	upsertAction
	syncAction
	missingAction
)

// action is a compiled [Action].
type action struct {
	kind    actionKind
	step    *plan.Step
	number  int // in its step
	each    string
	scope   *scope.Scope
	when    *scope.Condition
	outputs []string
	waits   bool  // it may read outputs that are still on their way
	needs   []int // the columns without which it is skipped
	// unrehearsed is an output that it binds and that a dry run does not have, if any.
	unrehearsed string
	subject     string // what it writes to, for a person

	run, undo []*statement

	tableName string
	by        []*mapping // the key of an upsert or a missing, or a sync's parent
	columns   []*mapping // the others
	// distinct means that no two records of a file have the same values for by.
	distinct bool
	// leads means that it decides whether the record is new, and gives its ID.
	leads   bool
	cascade bool
	upsert  Upsert // as declared
	missing missingRule

	// The rest is learned as items run, and shared between them.

	// newKeys counts the latest keys of an upsert that were not stored yet.
	newKeys atomic.Int64
	// mostlyUnchanged means that an upsert's latest chunk had few rows to write.
	mostlyUnchanged atomic.Bool
	// chunksToSift is how many further chunks have their rows checked before they are written.
	chunksToSift atomic.Int64
	// passed means that the database has taken a write of the action.
	passed  importFlag
	repeats repeatCache
}

// compiler resolves the names in one step, setup or export.
type compiler struct {
	db         *DB
	plan       *plan.Plan
	step       *plan.Step
	scope      *scope.Scope
	earlier    []*action // of the importer
	current    *action   // the one that gets the outputs, if any
	hasOutputs bool      // something before this point of the step has outputs
}

func (db *DB) bind(p *plan.Plan, s *plan.Step, step Step) error {
	if len(step.Actions) == 0 {
		return &PlaceError{Action: -1, Err: errors.New("there is no action")}
	}
	if i := slices.IndexFunc(step.Actions, func(a Action) bool { return a.Missing != nil }); i >= 0 {
		if len(step.Actions) > 1 {
			return inAction(i, errors.New("missing runs once for the whole import, so it needs a step of its own"))
		}
		s.Once, s.Retires = true, true
	}
	declared := db.declared(p)
	c := &compiler{db: db, plan: p, step: s, earlier: slices.Clip(declared.actions)}
	whole, err := c.begin(Action{When: step.When})
	if err != nil {
		return inAction(-1, err)
	}
	prog := &program{when: whole.when}
	for i, one := range step.Actions {
		a, err := c.action(one)
		if err != nil {
			return inAction(i, err)
		}
		a.number = i
		c.earlier = append(c.earlier, a)
		prog.actions = append(prog.actions, a)
	}
	declared.actions = c.earlier
	prog.relate()
	db.attach(p, s)
	prog.describe(s)
	s.Run = (&runner{db: db, work: prog.work, trips: 2 * len(prog.actions)}).run
	if prog.undoable {
		s.Undo = s.Run
	}
	if slices.ContainsFunc(prog.actions, (*action).createsByLookup) {
		s.AfterRevert = (&lookupCleaner{db: db, step: s.Name}).run
	}
	return nil
}

func (c *compiler) begin(declared Action) (a *action, err error) {
	if c.scope, err = scope.New(c.plan, c.step, declared.Each); err != nil {
		return nil, err
	}
	a = &action{step: c.step, each: declared.Each, scope: c.scope}
	// A statement waits for the outputs that it binds by itself.
	a.waits = c.hasOutputs && (declared.SQL == nil || declared.When != "" || declared.Each != "")
	c.current = a
	if list := c.scope.List(); list >= 0 && c.plan.Columns[list].Default == "" {
		a.needs = []int{list}
	}
	a.when, err = c.scope.When(declared.When)
	return a, err
}

func (c *compiler) action(declared Action) (*action, error) {
	a, err := c.begin(declared)
	switch {
	case err != nil:
		return nil, err
	case declared.Upsert != nil:
		return a, c.upsert(a, declared.Upsert)
	case declared.Sync != nil:
		return a, c.sync(a, declared.Sync)
	case declared.Missing != nil && (declared.Each != "" || declared.When != ""):
		return nil, errors.New("missing takes neither each nor when; limit the stored rows with where")
	case declared.Missing != nil:
		return a, c.missing(a, declared.Missing)
	}
	return a, c.sql(a, declared)
}

// declareOutputs makes outputs known to what follows. nil means that they may be any.
func (c *compiler) declareOutputs(outputs []string) {
	c.hasOutputs = true
	if c.current == nil {
		return
	}
	c.step.AnyOutputs = c.step.AnyOutputs || outputs == nil
	for _, name := range outputs {
		if name != "" {
			c.current.outputs = append(c.current.outputs, name)
			c.step.Outputs = append(c.step.Outputs, name)
		}
	}
}
