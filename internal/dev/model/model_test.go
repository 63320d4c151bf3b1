package model

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/rowstep/rowstep/internal/dev/testserver/testdb"
)

var (
	firstSeed = flag.Uint64("first", 1, "the first seed")
	seeds     = flag.Uint64("seeds", 3, "how many seeds to run on each database")
)

func TestMain(m *testing.M) { testdb.Main(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRowstepDoesWhatTheModelSays(t *testing.T) {
	for stream, kind := range testdb.Kinds {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
				t.Run(fmt.Sprint(seed), func(t *testing.T) {
					t.Parallel()
					// Each database draws other scenarios, so that a short run meets more.
					newScenario(t, rand.New(rand.NewPCG(seed, uint64(stream))), testdb.New(t, kind)).play()
				})
			}
		})
	}
}
