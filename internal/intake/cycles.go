package intake

import (
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/record"
)

// cycles knows the records that name themselves, directly or through others.
type cycles struct {
	links []record.Link
	start []int32 // by record: the index of its first link; one more ends the last
	// component is the same for all records that reach each other.
	// It is 0 for a record in no cycle.
	component []int32

	keys  *keys
	keyOf []int32 // by record: the number of its key
}

// findCycles returns nil if the links, which are by rising From, form none.
func findCycles(links []record.Link, records int, k *keys) *cycles {
	if !slices.ContainsFunc(links, func(l record.Link) bool { return l.To >= l.From }) ||
		!slices.ContainsFunc(links, func(l record.Link) bool { return l.To <= l.From }) {
		return nil
	}
	c := &cycles{links: links, start: make([]int32, records+1), component: make([]int32, records), keys: k}
	for _, l := range links {
		c.start[l.From+1]++
	}
	for i := range records {
		c.start[i+1] += c.start[i]
	}
	if c.findComponents(); slices.Max(c.component) == 0 {
		return nil
	}
	c.keyOf = make([]int32, records)
	for n, o := range k.owners {
		if o.row != 0 {
			c.keyOf[o.record] = int32(n) //nolint:gosec // a key's number
		}
	}
	return c
}

func (c *cycles) from(index int32) []record.Link { return c.links[c.start[index]:c.start[index+1]] }

// findComponents is Tarjan's algorithm, with a stack of its own because a chain
// of references can be as long as the file.
func (c *cycles) findComponents() {
	type frame struct{ record, next, low int32 }
	order := make([]int32, len(c.component)) // 0, then its height on the stack of open records, then done
	var open []int32
	var path []frame
	enter := func(index int32) {
		open = append(open, index)
		order[index] = int32(len(open)) //nolint:gosec // no more than there are records
		path = append(path, frame{index, c.start[index], order[index]})
	}
	for _, root := range c.links {
		if order[root.From] == 0 {
			enter(root.From)
		}
		for len(path) > 0 {
			f := &path[len(path)-1]
			if f.next < c.start[f.record+1] {
				to := c.links[f.next].To
				if f.next++; order[to] == 0 {
					enter(to)
				} else if order[to] != done {
					f.low = min(f.low, order[to])
				}
				continue
			}
			if path = path[:len(path)-1]; f.low < order[f.record] {
				path[len(path)-1].low = min(path[len(path)-1].low, f.low)
				continue
			}
			c.settle(open[f.low-1:], order)
			open = open[:f.low-1]
		}
	}
}

// done is the order of a record whose component is known.
const done = -1

// settle takes note of a set of records that all reach each other.
func (c *cycles) settle(members, order []int32) {
	cyclic := len(members) > 1 || slices.ContainsFunc(c.from(members[0]), func(l record.Link) bool { return l.To == l.From })
	for _, index := range members {
		if order[index] = done; cyclic {
			c.component[index] = members[0] + 1
		}
	}
}

// mark adds the problem to those records of a page that are in a cycle.
func (c *cycles) mark(page []byte, n int, layout *record.Layout) ([]byte, error) {
	if c == nil || slices.Max(c.component[n*record.PageSize:min((n+1)*record.PageSize, len(c.component))]) == 0 {
		return page, nil
	}
	records, err := record.DecodePage(page, n, layout, record.WithCells)
	if err != nil {
		return nil, err
	}
	w := record.NewPageWriter(layout)
	for _, r := range records {
		if c.component[r.Index] != 0 {
			p := c.problem(int32(r.Index)) //nolint:gosec // a record's index
			for i := range r.Rows {
				r.Rows[i].Problems = append(r.Rows[i].Problems, p)
			}
		}
		w.Add(r.Rows)
	}
	return w.Flush(nil), nil
}

func (c *cycles) problem(index int32) record.Problem {
	name := func(index int32) string { return plain(string(c.keys.index.key(c.keyOf[index]))) }
	path := c.pathFrom(index)
	names := []string{name(index)}
	for _, l := range path {
		names = append(names, name(l.To))
	}
	if path[len(path)-1].To != index {
		names = append(names, "…", names[0])
	}
	column := path[0].Column
	title := c.keys.plan.Columns[column].Title
	p := record.Problem{Cell: -1, Message: title, Cause: title + " forms a cycle"}
	if f := c.keys.parser.byColumn[column]; f != nil {
		p.Cell, p.Message = f.cell, f.label
	}
	p.Message += ": the references form a cycle: " + strings.Join(names, " → ")
	return p
}

// pathFrom returns the shortest way from a record back to itself. If that is
// long or hard to find, it returns the start of some way.
func (c *cycles) pathFrom(index int32) []record.Link {
	const longest, effort = 12, 200
	type visit struct {
		link          record.Link
		parent, depth int
	}
	visits := []visit{{link: record.Link{To: index}}}
	back := func(at int) (path []record.Link) {
		for ; at > 0; at = visits[at].parent {
			path = append(path, visits[at].link)
		}
		slices.Reverse(path)
		return path
	}
	tried := 0
	for at := 0; at < len(visits) && visits[at].depth < longest; at++ {
		for _, l := range c.from(visits[at].link.To) {
			if tried++; tried > effort && len(visits) > 1 {
				return back(len(visits) - 1)
			}
			if c.component[l.To] != c.component[index] || slices.ContainsFunc(visits[1:], func(v visit) bool { return v.link.To == l.To }) {
				continue
			}
			if visits = append(visits, visit{l, at, visits[at].depth + 1}); l.To == index {
				return back(len(visits) - 1)
			}
		}
	}
	return back(len(visits) - 1)
}
