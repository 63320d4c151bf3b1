package intake

import (
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/record"
)

// cycles knows the records that name themselves through others.
type cycles struct {
	*graph
	keys  *keys
	keyOf []int32 // by record: the number of its key
}

// findCycles returns nil if the graph has none.
func findCycles(g *graph, k *keys) *cycles {
	if slices.Max(g.component) == 0 {
		return nil
	}
	c := &cycles{graph: g, keys: k, keyOf: make([]int32, len(g.component))}
	for n, o := range k.owners {
		if o.row != 0 && o.record != leftOut {
			c.keyOf[o.record] = int32(n)
		}
	}
	return c
}

// mark adds the problem to those records of a page that are in a cycle.
func (c *cycles) mark(page []byte, n int, layout *record.Layout) ([]byte, error) {
	if c == nil || slices.Max(c.component[n*record.PageSize:min((n+1)*record.PageSize, len(c.component))]) == 0 {
		return page, nil
	}
	records, err := record.DecodePageInPlace(page, n, layout, record.WithCells)
	if err != nil {
		return nil, err
	}
	w := record.NewPageWriter(layout)
	for _, r := range records {
		if c.component[r.Index] != 0 {
			p := c.problem(int32(r.Index))
			for i := range r.Rows {
				r.Rows[i].Problems = append(r.Rows[i].Problems, p)
			}
		}
		w.Add(r.Rows)
	}
	return w.Flush(nil), nil
}

func (c *cycles) problem(index int32) record.Problem {
	name := func(index int32) string { return oneLine(string(c.keys.index.key(c.keyOf[index]))) }
	path := c.pathFrom(index)
	names := []string{name(index)}
	for _, l := range path {
		names = append(names, name(l.To))
	}
	if path[len(path)-1].To != index {
		names = append(names, "…", names[0])
	}
	f, route := c.keys.fields[path[0].Column], strings.Join(names, " → ")
	return f.describe("the references form a cycle: "+route, f.Title+" forms a cycle", CodeCycle.With("path", route))
}

// A visit is a step of the search for a way back.
type visit struct {
	link          record.Link
	parent, depth int
}

// pathFrom returns the shortest way from a record back to itself. If that is
// long or hard to find, it returns the start of some way.
func (c *cycles) pathFrom(index int32) []record.Link {
	const longest, effort = 12, 200
	visits := []visit{{link: record.Link{To: index}}}
	tried := 0
	for at := 0; at < len(visits) && visits[at].depth < longest; at++ {
		for _, l := range c.linksFrom(visits[at].link.To) {
			tried++
			if tried > effort && len(visits) > 1 {
				return pathToLast(visits)
			}
			seen := slices.ContainsFunc(visits[1:], func(v visit) bool { return v.link.To == l.To })
			if seen || c.component[l.To] != c.component[index] {
				continue
			}
			visits = append(visits, visit{link: l, parent: at, depth: visits[at].depth + 1})
			if l.To == index {
				return pathToLast(visits)
			}
		}
	}
	return pathToLast(visits)
}

func pathToLast(visits []visit) (path []record.Link) {
	for at := len(visits) - 1; at > 0; at = visits[at].parent {
		path = append(path, visits[at].link)
	}
	slices.Reverse(path)
	return path
}
