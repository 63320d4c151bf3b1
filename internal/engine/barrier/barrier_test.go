package barrier

import (
	"testing"

	"github.com/rowstep/rowstep/internal/engine/tracker"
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
	rangesOf := func() (ranges tracker.Ranges) {
		for index, isDue := range due {
			if isDue {
				ranges.Add(index)
			}
		}
		return ranges
	}
	ranges := coarsen(rangesOf(), maxRanges)
	for _, span := range ranges {
		clear(due[span[0]:span[1]])
	}
	if left := rangesOf(); len(left) > 0 || len(ranges) > maxRanges || ranges.Len() > 50_000 {
		t.Errorf("%d ranges of %d records leave out %v", len(ranges), ranges.Len(), left)
	}
}

func TestSpreadFollowsALongChain(t *testing.T) {
	const n = 100_000
	var links []record.Link
	for i := range int32(n - 1) {
		links = append(links, record.Link{From: i, To: i + 1})
	}
	blocked := spread(links, []int32{n - 1}, func(int32) bool { return true })
	if len(blocked) != n-1 || blocked[0].To != 1 || blocked[0].root != n-1 {
		t.Errorf("%d are blocked", len(blocked))
	}
}
