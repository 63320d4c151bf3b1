package plan

import (
	"slices"

	"github.com/rowstep/rowstep/internal/outcome"
)

// A block is the calls of an item that go out together: those in a fixed range of
// record indexes.
type block struct {
	from, to int   // the range of record indexes; to is not in it
	places   []int // indexes into Item.Calls
}

// blocks divides the calls that have no outcome yet. For an undo the last block
// comes first.
func (it *Item) blocks(size int) []block {
	uncut := max(it.Step.BulkSize, size) // the range that the engine keeps in one item
	var blocks []block
	for place := range it.Calls {
		if it.Outcomes[place].State != outcome.None {
			continue
		}
		index := it.Calls[place].Record.Index
		if len(blocks) == 0 || index >= blocks[len(blocks)-1].to {
			from := index - index%uncut%size
			blocks = append(blocks, block{from: from, to: min(from+size, index-index%uncut+uncut)})
		}
		last := &blocks[len(blocks)-1]
		last.places = append(last.places, place)
	}
	if it.Pass > 1 && it.History != nil {
		blocks = it.asSentBefore(blocks)
	}
	if it.Undo {
		slices.Reverse(blocks)
	}
	return blocks
}

// asSentBefore keeps the records of a call that got no clear answer in an earlier
// pass apart from the others of their block, so that the target gets that very call again.
func (it *Item) asSentBefore(blocks []block) []block {
	var parts []block
	for _, whole := range blocks {
		partOf := map[int64]int{}
		for _, place := range whole.places {
			at := it.unansweredAt(&it.Calls[place])
			if _, known := partOf[at]; !known {
				partOf[at] = len(parts)
				parts = append(parts, block{from: whole.from, to: whole.to})
			}
			parts[partOf[at]].places = append(parts[partOf[at]].places, place)
		}
	}
	return parts
}

// unansweredAt returns when an earlier pass left the record without a clear answer, or 0.
func (it *Item) unansweredAt(c *Call) int64 {
	for _, e := range slices.Backward(it.History(c)) {
		switch {
		case e.Pass >= it.Pass, e.Undo != it.Undo, e.State == outcome.Cleared, e.State == outcome.Dropped:
		case e.State == outcome.Erred, e.State == outcome.Dead, e.Partial:
			return e.At.UnixNano()
		default:
			return 0
		}
	}
	return 0
}

// halves divides a block of several records in the middle of its range. It goes
// by the range and not by the count, so that a half is the same whichever other
// records are still to do.
func (b block) halves(it *Item) []block {
	for {
		middle := (b.from + b.to) / 2
		cut, _ := slices.BinarySearchFunc(b.places, middle, func(place, index int) int {
			return it.Calls[place].Record.Index - index
		})
		switch cut {
		case 0:
			b.from = middle
		case len(b.places):
			b.to = middle
		default:
			halves := []block{{b.from, middle, b.places[:cut]}, {middle, b.to, b.places[cut:]}}
			if it.Undo {
				slices.Reverse(halves)
			}
			return halves
		}
	}
}
