package record

import (
	"encoding/hex"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestLinksFormat(t *testing.T) {
	links := []Link{{0, 5, 2}, {0, 1, 3}, {70000, 4, 2}}
	if got := hex.EncodeToString(EncodeLinks(links)); got != goldenLinks {
		t.Errorf("the links are %s", got)
	}
	if got, err := DecodeLinks(unhex(t, goldenLinks)); err != nil || !slices.Equal(got, links) {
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
