package tracker

import (
	"fmt"
	"iter"
	"slices"

	"github.com/rowstep/rowstep/internal/record"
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
		n -= cut - span[0]
		if cut > span[0] {
			head = append(head, tasks.Range{span[0], cut})
		}
		if cut < span[1] {
			tail = append(tail, tasks.Range{cut, span[1]})
		}
	}
	return head, tail
}

// SplitBlocks is Split, but gives the head more if that keeps records whose index /
// block agree together. A block of 0 is none.
func (r Ranges) SplitBlocks(n, block int) (head, tail Ranges) {
	head, tail = r.Split(n)
	if block == 0 || len(head) == 0 {
		return head, tail
	}
	last := head[len(head)-1][1] - 1
	return r.Split(r.Through(last - last%block + block - 1))
}

// Join returns the records of both, which have none in common.
func (r Ranges) Join(other Ranges) Ranges {
	all := slices.Concat(r, other)
	slices.SortFunc(all, func(a, b tasks.Range) int { return a[0] - b[0] })
	return all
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

// Indexes yields the records' indexes, rising or else falling.
func (r Ranges) Indexes(rising bool) iter.Seq[int] {
	return func(yield func(int) bool) {
		for n := range r {
			span := r[n]
			index, end, step := span[0], span[1], 1
			if !rising {
				span = r[len(r)-1-n]
				index, end, step = span[1]-1, span[0]-1, -1
			}
			for ; index != end; index += step {
				if !yield(index) {
					return
				}
			}
		}
	}
}

// Beyond returns the records that come after that one, when going in that direction.
func (r Ranges) Beyond(index int, rising bool) Ranges {
	if rising {
		_, after := r.Split(r.Through(index))
		return after
	}
	before, _ := r.Split(r.Through(index - 1))
	return before
}

// Pages returns the numbers of the pages that hold the records, rising.
func (r Ranges) Pages() []int {
	var pages []int
	for _, span := range r {
		for page := span[0] / record.PageSize; page*record.PageSize < span[1]; page++ {
			pages = append(pages, page)
		}
	}
	return slices.Compact(pages)
}
