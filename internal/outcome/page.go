package outcome

import "github.com/rowstep/rowstep/internal/record"

// An Event is an outcome in a log. Records with the same outcome share one.
type Event struct {
	*Origin
	*Outcome
	Rows int // in each of its records

	first, count int
}

// Page is what a page's log adds up to. It does not change.
type Page struct {
	steps      int
	events     []*Event
	forward    []*Event // by record, then step
	undo       []*Event // the same; nil until something is undone
	rejections map[slot]int
	partial    map[slot]*Event // attempts that failed after the target had kept something
}

type slot struct {
	record, step int
	undo         bool
}

// Fold reads the segments of one page's log, oldest first, for an import with
// that many steps.
func Fold(page, steps int, segments []string) (*Page, error) {
	p := &Page{steps: steps, forward: make([]*Event, record.PageSize*steps)}
	for _, segment := range segments {
		origin, runs, err := decodeSegment(segment)
		if err != nil {
			return nil, err
		}
		events := make([]Event, len(runs))
		for i := range runs {
			r := &runs[i]
			if origin.Step >= steps || r.Record < page*record.PageSize || r.Record+r.count > (page+1)*record.PageSize {
				return nil, errDamaged
			}
			events[i] = Event{origin, &r.Outcome, r.Rows, r.Record, r.count}
			p.apply(&events[i])
		}
	}
	return p, nil
}

func (p *Page) apply(e *Event) {
	p.events = append(p.events, e)
	for index := e.first; e.Partial && index < e.first+e.count; index++ {
		if p.partial == nil {
			p.partial = map[slot]*Event{}
		}
		p.partial[slot{index, e.Step, e.Undo}] = e
	}
	if e.State == Erred {
		return
	}
	table, standing := p.forward, e
	if e.Undo {
		if p.undo == nil {
			p.undo = make([]*Event, len(p.forward))
		}
		table = p.undo
	}
	if e.State == Cleared {
		standing = nil
	}
	for index := e.first; index < e.first+e.count; index++ {
		table[index%record.PageSize*p.steps+e.Step] = standing
		if e.State == Rejected {
			if p.rejections == nil {
				p.rejections = map[slot]int{}
			}
			p.rejections[slot{index, e.Step, e.Undo}]++
		}
	}
}

// Track returns the standing outcomes of a record of this page.
func (p *Page) Track(index int) Track {
	at := index % record.PageSize * p.steps
	t := Track{Forward: p.forward[at : at+p.steps], index: index, partial: p.partial}
	if p.undo != nil {
		t.Undo = p.undo[at : at+p.steps]
	}
	return t
}

// Rejections counts how often the step, or its undo, has rejected the record.
func (p *Page) Rejections(index, step int, undo bool) int {
	if p.rejections == nil {
		return 0
	}
	return p.rejections[slot{index, step, undo}]
}

// History returns every event of the record, oldest first.
func (p *Page) History(index int) []*Event {
	var history []*Event
	for _, e := range p.events {
		if e.first <= index && index < e.first+e.count {
			history = append(history, e)
		}
	}
	return history
}

// Footprint returns about how many bytes the page holds.
func (p *Page) Footprint() int {
	const pointer, event = 8, 400
	return pointer*(len(p.forward)+len(p.undo)) + event*len(p.events)
}
