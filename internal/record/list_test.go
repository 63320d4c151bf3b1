package record

import (
	"math/rand/v2"
	"testing"
)

func TestAJoinedListSplitsIntoItsElements(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 9))
	for range 2000 {
		elements := make([]string, random.IntN(4))
		for i := range elements {
			for range random.IntN(5) {
				elements[i] += string(`a," |`[random.IntN(5)])
			}
		}
		list, separator := ListOf(elements), []string{",", ", ", "|"}[random.IntN(3)]
		if cell := JoinList(list, separator); SplitList(cell, separator) != list {
			t.Fatalf("%q is joined as %s, which splits into %q", Elements(list), cell, Elements(SplitList(cell, separator)))
		}
	}
}

func TestQuotesThatNoElementNeedsAreKept(t *testing.T) {
	if got := SplitList(`"big", 12", "open`, ","); got != ListOf([]string{`"big"`, `12"`, `"open`}) {
		t.Errorf("the elements are %q", Elements(got))
	}
}
