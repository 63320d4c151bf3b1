package tracker

import (
	"fmt"

	"github.com/rowstep/rowstep/tasks"
)

// Ranges are records by rising index.
type Ranges []tasks.Range

// Add appends a record that follows all those before it.
func (r *Ranges) Add(index int) {
	if last := len(*r) - 1; last >= 0 && (*r)[last][1] == index {
		(*r)[last][1]++
	} else {
		*r = append(*r, tasks.Range{index, index + 1})
	}
}

// Len returns the number of records.
func (r Ranges) Len() int {
	n := 0
	for _, span := range r {
		n += span[1] - span[0]
	}
	return n
}

// Through returns the number of records up to and including the one with that index.
func (r Ranges) Through(index int) int {
	n := 0
	for _, span := range r {
		n += max(0, min(span[1], index+1)-span[0])
	}
	return n
}

// Split returns the first n records, and the others.
func (r Ranges) Split(n int) (head, tail Ranges) {
	for _, span := range r {
		cut := min(span[1], span[0]+n)
		if n -= cut - span[0]; cut > span[0] {
			head = append(head, tasks.Range{span[0], cut})
		}
		if cut < span[1] {
			tail = append(tail, tasks.Range{cut, span[1]})
		}
	}
	return head, tail
}

// MarshalJSON gives the form that scripts take.
func (r Ranges) MarshalJSON() ([]byte, error) {
	text := []byte{'['}
	for i, span := range r {
		if i > 0 {
			text = append(text, ',')
		}
		text = fmt.Appendf(text, `"%d,%d"`, span[0], span[1])
	}
	return append(text, ']'), nil
}
