package record

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rowstep/rowstep/internal/dev/golden"
)

func TestLinksFormat(t *testing.T) {
	links := []Link{{0, 5, 2}, {0, 1, 3}, {70000, 4, 2}}
	golden.Check(t, goldenLinks, EncodeLinks(links))
	if got, err := DecodeLinks(stored(t, goldenLinks)); err != nil || !slices.Equal(got, links) {
		t.Errorf("decoded %v, %v", got, err)
	}
}

func TestLinksRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 2))
	for _, n := range []int{0, 1, 100, 20_000} {
		links := make([]Link, n)
		for i := range links {
			links[i] = Link{int32(i / 3), random.Int32N(20_000_000), random.Int32N(300)}
		}
		if got, err := DecodeLinks(EncodeLinks(links)); err != nil || !slices.Equal(got, links) {
			t.Errorf("%d links come back as %d; error %v", n, len(got), err)
		}
	}
}
