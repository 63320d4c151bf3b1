package sqlrun

import (
	"slices"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/scope"
)

// member is a record in a chunk.
type member struct {
	index int // in itemRun.Calls
	call  *plan.Call
	skip  bool // the step's condition does not hold
	ran   bool
	// writes counts what was sent for it that a failure would have to take back.
	writes  int
	failure *failure

	// lead is the effect of the action that leads, and rest that of the others.
	lead, rest outcome.Effect
	sqlWrote   bool
	image      []byte
	sqlRuns    []*sqlRun
	// elements has the outputs of actions with an each, for later ones with the same.
	elements map[element][]outcome.Output
}

type element struct {
	each  string
	index int
}

// place is where an action runs: a member, or one of its rows or list elements.
type place struct {
	member *member
	at     scope.At
}

func (m *member) live() bool { return !m.skip && m.failure == nil }

// places calls fn wherever the action runs for a member, until that has failed.
func (a *action) places(m *member, fn func(place) error) error {
	for at := range a.scope.Each(m.call) {
		if !m.live() {
			break
		}
		p := place{m, at}
		a.enterElement(p)
		holds, err := a.when.Holds(at)
		if err != nil {
			m.reject(err)
		}
		if !holds || err != nil {
			for _, name := range a.outputs { // so that no later action takes another element's
				a.noteElementOutput(p, outcome.Output{Name: name})
			}
			continue
		}
		if err := fn(p); err != nil {
			return err
		}
	}
	return nil
}

// enterElement sets the outputs that earlier actions had for this element.
func (a *action) enterElement(p place) {
	if p.member.elements != nil {
		for _, o := range p.member.elements[element{a.each, p.at.Index}] {
			p.member.call.SetOutput(o)
		}
	}
}

func (a *action) setOutput(p place, o outcome.Output) {
	p.member.call.SetOutput(o)
	a.noteElementOutput(p, o)
}

func (a *action) noteElementOutput(p place, o outcome.Output) {
	if a.each == "" {
		return
	}
	if p.member.elements == nil {
		p.member.elements = map[element][]outcome.Output{}
	}
	key := element{a.each, p.at.Index}
	p.member.elements[key] = append(p.member.elements[key], o)
}

func (m *member) note(note string) {
	if notes := &m.call.Draft.Notes; !slices.Contains(*notes, note) {
		*notes = append(*notes, note)
	}
}

func (m *member) report(a *action, effect outcome.Effect) {
	m.ran = true
	if a.leads {
		m.lead = m.lead.Then(effect)
	} else {
		m.rest = m.rest.Then(effect)
	}
}
