package tracker

import (
	"encoding/json"
	"maps"
	"strconv"
	"strings"

	"github.com/rowstep/rowstep/internal/outcome"
)

// Counts are an import's counters, in rows, or a change to them.
type Counts struct {
	outcome.Tally
	Retries int
	Steps   []StepCounts
}

// StepCounts are one step's counters in the current pass.
type StepCounts struct {
	Done    int
	Failed  int
	Notes   map[string]int // rows by note
	Amounts map[string]int
}

// NewCounts returns zero counts for that many steps.
func NewCounts(steps int) Counts { return Counts{Steps: make([]StepCounts, steps)} }

// Add counts a record's outcome in this step.
func (s *StepCounts) Add(o *outcome.Outcome, rows int) {
	if o.State == outcome.Erred {
		return
	}
	s.Done += rows
	if !o.State.Passed() {
		s.Failed += rows
	}
	for _, note := range o.Notes {
		addTo(&s.Notes, note, rows)
	}
	s.AddAmounts(o.Amounts)
}

// AddAmounts counts what the step did besides its records' own effects.
func (s *StepCounts) AddAmounts(amounts []outcome.Amount) {
	for _, amount := range amounts {
		addTo(&s.Amounts, amount.Name, amount.N)
	}
}

func addTo(sums *map[string]int, name string, n int) {
	if *sums == nil {
		*sums = map[string]int{}
	}
	(*sums)[name] += n
}

// Done is the sum over the steps.
func (c *Counts) Done() int {
	done := 0
	for _, step := range c.Steps {
		done += step.Done
	}
	return done
}

// counters names the fields of the counts hash, but for notes ("note:STEP:TEXT"),
// amounts ("amount:STEP:NAME") and the sum of the steps ("done").
func (c *Counts) counters() map[string]*int {
	all := map[string]*int{
		"succeeded": &c.Succeeded, "failed": &c.Failed, "blocked": &c.Blocked, "dead": &c.Dead,
		"reverted": &c.Reverted, "created": &c.Created, "updated": &c.Updated, "unchanged": &c.Unchanged,
		"warned": &c.Warned, "applied": &c.Applied, "undone": &c.Undone, "retries": &c.Retries,
	}
	for i := range c.Steps {
		all["done:"+strconv.Itoa(i)] = &c.Steps[i].Done
		all["failed:"+strconv.Itoa(i)] = &c.Steps[i].Failed
	}
	return all
}

// fields returns the counters that are not zero.
func (c *Counts) fields() map[string]int {
	fields := map[string]int{"done": c.Done()}
	for name, counter := range c.counters() {
		fields[name] = *counter
	}
	for i, step := range c.Steps {
		for note, rows := range step.Notes {
			fields["note:"+strconv.Itoa(i)+":"+note] = rows
		}
		for name, n := range step.Amounts {
			fields["amount:"+strconv.Itoa(i)+":"+name] = n
		}
	}
	maps.DeleteFunc(fields, func(_ string, rows int) bool { return rows == 0 })
	return fields
}

// MarshalJSON gives the form that scripts take.
func (c Counts) MarshalJSON() ([]byte, error) { return json.Marshal(c.fields()) }

// Minus returns the change that leads from old to c.
func (c *Counts) Minus(old *Counts) Counts {
	fields := c.fields()
	for name, rows := range old.fields() {
		fields[name] -= rows
	}
	return parseCounts(len(c.Steps), fields)
}

func parseCounts(steps int, fields map[string]int) Counts {
	c := NewCounts(steps)
	counters := c.counters()
	for name, rows := range fields {
		if counter := counters[name]; counter != nil {
			*counter = rows
			continue
		}
		kind, rest, _ := strings.Cut(name, ":")
		step, text, _ := strings.Cut(rest, ":")
		switch {
		case rows == 0 || number(step) >= steps:
		case kind == "note":
			addTo(&c.Steps[number(step)].Notes, text, rows)
		case kind == "amount":
			addTo(&c.Steps[number(step)].Amounts, text, rows)
		}
	}
	return c
}
