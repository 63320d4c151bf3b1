package intake

import "github.com/rowstep/rowstep/internal/record"

// A graph is the references between the records of a file.
type graph struct {
	links []record.Link // by rising From; none leads from a record to itself
	start []int32       // by record: the index of its first link; one more ends the last

	// component is the same for all records that reach each other, and 0 for a record in no cycle.
	component []int32
	// depths has for each record the length of the longest chain of links from it, not counting those within a cycle.
	depths []int32
}

func newGraph(links []record.Link, records int) *graph {
	g := &graph{
		links: links, start: make([]int32, records+1), component: make([]int32, records), depths: make([]int32, records),
	}
	for _, l := range links {
		g.start[l.From+1]++
	}
	for i := range records {
		g.start[i+1] += g.start[i]
	}
	search := &componentSearch{graph: g, order: make([]int32, records)}
	for _, root := range links {
		if search.order[root.From] == unvisited {
			search.from(root.From)
		}
	}
	return g
}

func (g *graph) linksFrom(index int32) []record.Link { return g.links[g.start[index]:g.start[index+1]] }

// A componentSearch is Tarjan's algorithm, with a stack of its own because a
// chain of references can be as long as the file.
type componentSearch struct {
	*graph
	order []int32 // by record: unvisited, then its height in open, then settled
	open  []int32 // the records whose component is not known yet
	path  []searchFrame
}

const (
	unvisited = 0
	settled   = -1
)

type searchFrame struct {
	record   int32
	nextLink int32
	lowest   int32 // the least height in open that the record reaches
}

func (s *componentSearch) enter(index int32) {
	s.open = append(s.open, index)
	s.order[index] = int32(len(s.open))
	s.path = append(s.path, searchFrame{record: index, nextLink: s.start[index], lowest: s.order[index]})
}

func (s *componentSearch) from(root int32) {
	for s.enter(root); len(s.path) > 0; {
		frame := &s.path[len(s.path)-1]
		if frame.nextLink == s.start[frame.record+1] {
			s.leave(*frame)
			continue
		}
		to := s.links[frame.nextLink].To
		frame.nextLink++
		if s.order[to] == unvisited {
			s.enter(to)
		} else if s.order[to] != settled {
			frame.lowest = min(frame.lowest, s.order[to])
		}
	}
}

func (s *componentSearch) leave(frame searchFrame) {
	s.path = s.path[:len(s.path)-1]
	if frame.lowest < s.order[frame.record] {
		parent := &s.path[len(s.path)-1]
		parent.lowest = min(parent.lowest, frame.lowest)
		return
	}
	s.settle(s.open[frame.lowest-1:])
	s.open = s.open[:frame.lowest-1]
}

// settle takes a set of records that all reach each other. All others that they reach are settled already.
func (s *componentSearch) settle(members []int32) {
	var depth int32
	for _, index := range members {
		for _, l := range s.linksFrom(index) {
			if s.order[l.To] == settled {
				depth = max(depth, s.depths[l.To]+1)
			}
		}
	}
	for _, index := range members {
		s.order[index] = settled
		s.depths[index] = depth
		if len(members) > 1 {
			s.component[index] = members[0] + 1
		}
	}
}
