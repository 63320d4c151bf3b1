package model

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/dev/testserver/testdb"
	"github.com/rowstep/rowstep/internal/plan"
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
	eachSeed(t, func(t *testing.T, random *rand.Rand, db *testdb.DB) { newScenario(t, random, db).play() })
}

// eachSeed runs a test for each seed on each kind of database.
func eachSeed(t *testing.T, test func(*testing.T, *rand.Rand, *testdb.DB)) {
	t.Parallel()
	for stream, kind := range testdb.Kinds {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
				t.Run(fmt.Sprint(seed), func(t *testing.T) {
					t.Parallel()
					// Each database draws other scenarios, so that a short run meets more.
					test(t, rand.New(rand.NewPCG(seed, uint64(stream))), testdb.New(t, kind))
				})
			}
		})
	}
}

// closeDatabasesOf ends an importer's connections with the test.
func closeDatabasesOf(t *testing.T, imp *importer.Importer) {
	t.Cleanup(func() {
		for _, target := range plan.Of(imp).Databases {
			_ = target.Close()
		}
	})
}
