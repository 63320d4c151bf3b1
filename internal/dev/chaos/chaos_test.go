//go:build unix

package main

import (
	"strings"
	"testing"
	"time"

	"github.com/rowstep/rowstep/internal/dev/testserver"
)

// These six seeds cover each database, each kind of import and each store.
func TestShortRun(t *testing.T) {
	if testing.Short() {
		t.Skip("builds a worker and starts servers")
	}
	testserver.NeedRedis(t)
	testserver.NeedPostgres(t)
	testserver.NeedMySQL(t)
	var out strings.Builder
	err := run(t.Context(), &out, options{seed: 1, schedules: 6, lanes: 6, patience: 2 * time.Minute})
	if err != nil || !strings.Contains(out.String(), "6 of 6 schedules passed") {
		t.Fatalf("%v\n%s", err, &out)
	}
}

func TestSabotagesStillFitTheSource(t *testing.T) {
	for name, s := range sabotages {
		if _, _, err := s.apply(); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestASeedGivesTheSameSchedule(t *testing.T) {
	spell := func(s schedule) string {
		text := s.String() + s.sheet().String()
		for _, strike := range append(s.strikes, s.revertStrikes...) {
			text += strike.name + strike.duration.String()
		}
		return text
	}
	first, again, other := spell(newSchedule(7)), spell(newSchedule(7)), spell(newSchedule(8))
	if first != again || first == other {
		t.Errorf("seed 7 twice and seed 8 give\n%s\n%s\n%s", first, again, other)
	}
}
