package barrier

import (
	"testing"

	"github.com/rowstep/rowstep/internal/record"
)

// What needs an import is tested through package workflow.

func TestThreshold(t *testing.T) {
	for text, allowed := range map[string]int{"0": 0, "10": 10, "2.5%": 5, "50 %": 100} {
		limit, err := ParseThreshold(text)
		if err != nil || limit.Check(allowed, 200) != "" || limit.Check(allowed+1, 200) == "" {
			t.Errorf("%q does not allow exactly %d of 200 rows: %v", text, allowed, err)
		}
	}
	for _, text := range []string{"few", "-1", "1.5", "101%", "%", "NaN", "Inf"} {
		if _, err := ParseThreshold(text); err == nil {
			t.Errorf("%q parses", text)
		}
	}
}

func TestCoarsenCoversEveryDueRecordInFewRanges(t *testing.T) {
	due := make([]bool, 100_000)
	for i := range due {
		due[i] = i%3 == 0 && i/1000%2 == 0
	}
	ranges := coarsen(due)
	for _, span := range ranges {
		clear(due[span[0]:span[1]])
	}
	if left := coarsen(due); len(left) > 0 || len(ranges) > maxRanges || ranges.Len() > 50_000 {
		t.Errorf("%d ranges of %d records leave out %v", len(ranges), ranges.Len(), left)
	}
}

func TestSpreadFollowsALongChain(t *testing.T) {
	const n = 100_000
	found := &findings{due: make([]bool, n), stopped: []int32{n - 1}}
	var links []record.Link
	for i := range int32(n - 1) {
		links, found.due[i] = append(links, record.Link{From: i, To: i + 1}), true
	}
	if blocked := spread(links, found); len(blocked) != n-1 || blocked[0].To != 1 || blocked[0].root != n-1 {
		t.Errorf("%d are blocked", len(blocked))
	}
}
