package sqlrun

import (
	"context"
	"errors"
	"slices"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/ledger"
)

// errTakeBack says that a record failed after something was written for it.
var errTakeBack = errors.New("a failed record's writes must be taken back")

// chunk runs a program for some of a transaction's records at a time, under one savepoint.
// A record that fails before anything is written for it just drops out.
type chunk struct {
	*itemRun
	program    *program
	targets    []*target // by action; nil for sql and for an action that is skipped
	statements map[*statement]*boundStatement
	// inSets means that each action serves all members before the next action begins.
	// Otherwise a member goes through all actions before the next member does.
	inSets     bool
	keepImages bool

	// The rest is of the current try.
	scratch *scratch
	members []member
	sent    []sentWork // by the owner of a statement, less one
	awaited []sentWork // writes whose results are still to be read
	created []ledger.Change
	turns   []string // those taken
	// awaitsTurn means that the next flush waits for other transactions.
	awaitsTurn bool
	// isSuspect means that the one member is having its second try.
	isSuspect bool
	// guessed means that an upsert took its keys to be new without a look.
	guessed bool

	args       []dialect.Value // reused
	imageBlock []byte          // holds the members' first images
}

// try runs the calls, and gives them their outcomes unless it returns an error.
func (c *chunk) try(ctx context.Context, calls []int) error {
	c.tx.Mark(ctx)
	if err := c.run(ctx, calls); err != nil {
		return err
	}
	return c.settle()
}

func (c *chunk) run(ctx context.Context, calls []int) error {
	c.scratch.reset()
	c.members = c.scratch.members.take(len(calls))
	c.sent, c.awaited = c.sent[:0], c.awaited[:0]
	c.created, c.turns, c.guessed = nil, nil, false
	for n, i := range calls {
		c.Calls[i].Draft = outcome.Outcome{}
		c.members[n].index = i
		c.members[n].call = &c.Calls[i]
	}
	runActions, size := c.forward, 1
	if c.Undo {
		runActions = c.undo
	}
	if c.inSets {
		size = len(c.members)
	}
	for members := range slices.Chunk(c.members, size) {
		if c.tx.Failed() {
			break
		}
		if err := runActions(ctx, members); err != nil {
			return err
		}
	}
	c.tx.CheckDeferred(ctx)
	return c.await(ctx)
}

func (c *chunk) forward(ctx context.Context, members []member) error {
	for i := range members {
		holds, err := c.program.when.Holds(scope.Record(members[i].call))
		members[i].skip = !holds
		if err != nil {
			members[i].reject(err)
		}
	}
	for _, a := range c.program.actions {
		if a.waits {
			if err := c.await(ctx); err != nil {
				return err
			}
		}
		if err := c.runAction(ctx, a, members); err != nil {
			return err
		}
	}
	return nil
}

func (c *chunk) runAction(ctx context.Context, a *action, members []member) error {
	if why := a.whySkipped(c.Import); why != "" {
		what := "a look-up"
		if a.subject != "" {
			what = "a write to " + a.subject
		}
		note := what + " was skipped: " + why
		for i := range members {
			if members[i].live() {
				members[i].note(note)
			}
		}
		return nil
	}
	switch target := c.targets[a.number]; a.kind {
	case upsertAction:
		return c.upsert(ctx, target, members)
	case syncAction:
		return c.sync(ctx, target, members)
	case missingAction:
		return c.retire(ctx, target, &members[0])
	default:
		return c.runSQL(ctx, a, members)
	}
}

// whySkipped says why the action cannot run in the import, or is "".
func (a *action) whySkipped(imp *plan.Import) string {
	if column := a.lackedColumn(imp); column >= 0 && a.kind != missingAction {
		return "the file has no column " + imp.Plan.Columns[column].Title
	}
	if a.unrehearsed != "" && imp.DryRun != nil {
		return "a dry run has no output " + a.unrehearsed
	}
	return ""
}

// settle gives the members their outcomes, unless a failed one has written something.
func (c *chunk) settle() error {
	takeBack := false
	for i := range c.members {
		m := &c.members[i]
		if m.failure == nil {
			c.conclude(m)
		}
		takeBack = takeBack || m.failure != nil && (m.writes > 0 || m.failure.certainty == racy)
	}
	if takeBack {
		return errTakeBack
	}
	for i := range c.members {
		m := &c.members[i]
		switch {
		case m.failure != nil:
			c.Outcomes[m.index] = m.call.Outcome(m.failure.err)
		case !m.ran && !c.Undo:
			c.Outcomes[m.index] = m.call.Outcome(plan.ErrSkip)
		default:
			c.Outcomes[m.index] = m.call.Outcome(nil)
			if !c.Undo {
				c.images[m.index] = m.image
			}
		}
	}
	c.createdByLookups = append(c.createdByLookups, c.created...)
	c.notePasses()
	return nil
}

// notePasses has the actions learn from a chunk that the database has taken.
func (c *chunk) notePasses() {
	if slices.ContainsFunc(c.members, func(m member) bool { return m.ran }) {
		c.passed.note(c.Import)
	}
	for i := range c.sent {
		c.sent[i].action.passed.note(c.Import)
	}
	for _, a := range c.program.actions {
		if c.sifts(a) {
			a.chunksToSift.Add(-1)
		}
	}
}

// conclude completes the draft and the image of a member that has been through all actions.
func (c *chunk) conclude(m *member) {
	for _, run := range m.sqlRuns {
		c.concludeSQL(m, run)
	}
	draft := &m.call.Draft
	draft.Effect = m.lead.Then(m.rest)
	if draft.Effect == outcome.Unchanged && m.sqlWrote {
		draft.Effect = outcome.Updated
	}
	if draft.Outputs == nil {
		return
	}
	if o := m.call.Outcome(nil); !o.State.Passed() {
		m.reject(&plan.Rejection{Message: o.Message, Facts: o.Facts})
	}
}

// keep adds a change to what the member's undo needs.
func (c *chunk) keep(m *member, change ledger.Change) {
	if !c.keepImages {
		return
	}
	changes := []ledger.Change{change}
	if m.image != nil || len(c.members) == 1 {
		m.image = ledger.AppendImage(m.image, changes)
		return
	}
	const blockBytes = 64 << 10
	if cap(c.imageBlock) < blockBytes/64 {
		c.imageBlock = make([]byte, 0, blockBytes)
	}
	image := ledger.AppendImage(c.imageBlock, changes)
	m.image = slices.Clip(image)
	c.imageBlock = image[len(image):]
}

// takeTurn queues the wait for other transactions that must see all of a table's rows to write it.
func (c *chunk) takeTurn(ctx context.Context, table *dialect.Table) {
	if !c.hasTurn(table) {
		c.turns = append(c.turns, table.FullName)
		c.tx.TakeTurn(ctx, "table "+table.FullName)
		c.awaitsTurn = true
	}
}

func (c *chunk) hasTurn(table *dialect.Table) bool {
	return c.tx.Traits().OneWriter || slices.Contains(c.turns, table.FullName)
}
