package sqlrun

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/scope"
)

// program is a compiled [Step].
type program struct {
	when    *scope.Condition
	actions []*action
	// inSets means that each action may serve many records before the next begins.
	// Otherwise a record goes through all actions before the next record does.
	inSets   bool
	undoable bool
}

type kind int

const (
	stating kind = iota // the user's own statements
	upserting
	syncing
)

// action is a compiled [Action].
type action struct {
	kind    kind
	number  int // in its step
	scope   *scope.Scope
	when    *scope.Condition
	outputs []string
	waits   bool  // it may read outputs that are still on their way
	needs   []int // the columns without which it is skipped
	// unrehearsed is an output that it binds and that a dry run does not have, if any.
	unrehearsed string
	subject     string // what it writes to, for a person

	run, undo []*statement

	table     string
	by        []*mapping // an upsert's key, or a sync's parent
	columns   []*mapping // the others
	returning []string
	// own means that no two records of a file have the same values for by.
	own bool
	// leads means that it decides whether the record is new, and gives its ID.
	leads bool
	// streak counts the latest keys of an upsert, in any item, that were not stored yet.
	streak atomic.Int64
}

// compiler resolves the names in one action.
type compiler struct {
	plan    *plan.Plan
	step    *plan.Step
	scope   *scope.Scope
	earlier []*action // of the importer
	current *action   // the one that gets the outputs, if any
	returns bool      // something before this point of the step has outputs
}

func (db *DB) declared(p *plan.Plan) []*action {
	db.mu.Lock()
	defer db.mu.Unlock()
	return slices.Clip(db.actions[p])
}

func (db *DB) bind(p *plan.Plan, s *plan.Step, step Step) error {
	if len(step.Actions) == 0 {
		return &PlaceError{Action: -1, Err: errors.New("there is no action")}
	}
	c := &compiler{plan: p, step: s, earlier: db.declared(p)}
	whole, err := c.begin(Action{When: step.When})
	if err != nil {
		return place(err, -1)
	}
	prog := &program{when: whole.when}
	for i, declared := range step.Actions {
		a, err := c.action(declared)
		if err != nil {
			return place(err, i)
		}
		a.number, c.earlier, prog.actions = i, append(c.earlier, a), append(prog.actions, a)
	}
	turn := prog.relate()
	db.mu.Lock()
	db.actions[p] = c.earlier
	db.mu.Unlock()

	s.Run, s.Purge, s.DryRun = (&runner{db: db, work: prog.work, turn: turn}).run, db.purge, true
	s.Serial = db.serial
	// Where records can write the same rows, the file's last must have the last word.
	if s.Concurrency == 0 && slices.ContainsFunc(prog.actions, func(a *action) bool { return a.kind != stating && !a.own }) {
		s.Concurrency = 1
	}
	if prog.undoable {
		s.Undo = s.Run
	}
	return nil
}

func place(err error, action int) error {
	placed, ok := errors.AsType[*PlaceError](err)
	if !ok {
		placed = &PlaceError{Err: err}
		if declared, ok := errors.AsType[*plan.DeclarationError](err); ok {
			placed.Setting, placed.Err = declared.Setting, declared.Err
		}
	}
	placed.Action = action
	return placed
}

func (c *compiler) begin(declared Action) (a *action, err error) {
	if c.scope, err = scope.New(c.plan, c.step, declared.Each); err != nil {
		return nil, err
	}
	built := declared.Upsert != nil || declared.Sync != nil // a statement waits for itself
	a = &action{scope: c.scope, waits: c.returns && (built || declared.When != "")}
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
	}
	return a, c.sql(a, declared)
}

// declare makes outputs known to what follows. nil means that they may be any.
func (c *compiler) declare(outputs []string) {
	a := c.current
	if c.returns = true; a == nil {
		return
	}
	c.step.AnyOutputs = c.step.AnyOutputs || outputs == nil
	for _, name := range outputs {
		if name != "" {
			a.outputs, c.step.Outputs = append(a.outputs, name), append(c.step.Outputs, name)
		}
	}
}

// relate works out what follows from the actions together. It returns the table,
// if any, on which transactions must take turns: no row lock keeps two of them
// from giving one parent its children, or from creating one key.
func (p *program) relate() (turn string) {
	p.inSets, p.undoable = true, true
	var lead *action
	for i, a := range p.actions {
		if a.kind == syncing || a.kind == upserting && !a.own {
			turn = cmp.Or(turn, "table "+strings.ToLower(a.table))
		}
		if a.kind == upserting && !a.scope.Repeats() && (lead == nil || a.own && !lead.own) {
			lead = a
		}
		for _, st := range a.run {
			p.undoable = p.undoable && (st.LooksUp || a.undo != nil)
			p.inSets = p.inSets && st.LooksUp && !slices.ContainsFunc(p.actions, func(other *action) bool { return st.Mentions(other.table) })
			a.needs = append(a.needs, refillNeeds(st, p.actions[i+1:])...)
		}
	}
	if lead != nil {
		lead.leads = true
	}
	return turn
}

// refillNeeds returns, for a DELETE, the columns without which later actions would
// not put back what it removes.
func refillNeeds(st *statement, later []*action) (needs []int) {
	for _, a := range later {
		refills := func(other *statement) bool { return other.Verb == "INSERT" && strings.EqualFold(other.Table, st.Table) }
		if st.Verb == "DELETE" && slices.ContainsFunc(a.run, refills) {
			needs = append(needs, a.needs...)
		}
	}
	return needs
}
