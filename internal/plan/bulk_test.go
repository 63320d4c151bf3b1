package plan_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
)

func bulkItem(size int, indexes ...int) *plan.Item {
	it := &plan.Item{Step: &plan.Step{BulkSize: size, Timeout: time.Minute}, Pass: 1, Attempt: 1}
	for _, index := range indexes {
		it.Calls = append(it.Calls, plan.Call{Item: it, Record: &record.Record{Index: index}})
	}
	it.Outcomes = make([]outcome.Outcome, len(indexes))
	return it
}

// runInBulk returns the calls that were made and the first letter of each outcome.
func runInBulk(t *testing.T, it *plan.Item, size int, fn func(indexes []int) ([]error, error)) (string, error) {
	calls := make(chan string, 100)
	err := plan.InBulk(size, func(_ context.Context, records []*plan.Call) ([]error, error) {
		var indexes []int
		for _, c := range records {
			indexes = append(indexes, c.Record.Index)
		}
		calls <- fmt.Sprint(indexes)
		return fn(indexes)
	})(t.Context(), it)
	var story strings.Builder
	for len(calls) > 0 {
		story.WriteString(<-calls)
	}
	story.WriteString(" ")
	for _, o := range it.Outcomes {
		story.WriteString(o.State.String()[:1])
	}
	return story.String(), err
}

func TestBulkCalls(t *testing.T) {
	down := &plan.Halt{Kind: plan.Misconfigured}
	eight := []int{0, 1, 2, 3, 4, 5, 6, 7}
	for name, tc := range map[string]struct {
		item *plan.Item
		size int
		fn   func(indexes []int) ([]error, error)
		want string
		halt error
	}{
		"blocks follow the indexes": {bulkItem(4, 1, 3, 4, 9), 4,
			func([]int) ([]error, error) { return nil, nil }, "[1 3][4][9] ssss", nil},
		"a smaller size stays within the step's blocks": {bulkItem(4, eight...), 3,
			func([]int) ([]error, error) { return nil, nil }, "[0 1 2][3][4 5 6][7] ssssssss", nil},
		"each record has its result": {bulkItem(4, 0, 1, 2, 3, 4), 4,
			func([]int) ([]error, error) { return []error{nil, &plan.Rejection{}, errors.New("x"), down}, nil },
			"[0 1 2 3] srenn", down},
		"too few results are no success": {bulkItem(2, 0, 1), 2,
			func([]int) ([]error, error) { return []error{nil}, nil }, "[0 1] ee", nil},
		"a halt settles nothing": {bulkItem(2, 0, 1, 2), 2,
			func([]int) ([]error, error) { return nil, down }, "[0 1] nnn", down},
		"a panic is narrowed down": {bulkItem(4, 0, 1, 2, 3), 4,
			func(indexes []int) ([]error, error) {
				if slices.Contains(indexes, 2) {
					panic("two")
				}
				return nil, nil
			}, "[0 1 2 3][0 1][2 3][2][3] sses", nil},
		"a half that errs is the only one of its block": {bulkItem(4, eight...), 4,
			func(indexes []int) ([]error, error) {
				if len(indexes) > 2 {
					return nil, plan.ErrTooMany
				}
				return nil, errors.New("x")
			}, "[0 1 2 3][0 1][4 5 6 7][4 5] eenneenn", nil},
		"halves do not depend on the other records": {bulkItem(8, 2, 3, 4, 5, 6, 7), 8,
			func(indexes []int) ([]error, error) {
				if len(indexes) > 2 {
					return nil, plan.ErrTooMany
				}
				return nil, nil
			}, "[2 3 4 5 6 7][2 3][4 5 6 7][4 5][6 7] ssssss", nil},
	} {
		got, err := runInBulk(t, tc.item, tc.size, tc.fn)
		if got != tc.want || !errors.Is(err, tc.halt) {
			t.Errorf("%s: got %s, %v; want %s", name, got, err, tc.want)
		}
	}
}

func TestBulkUndoIsPacedAndRunsLastBlockFirst(t *testing.T) {
	it := bulkItem(2, 0, 1, 2, 3, 4)
	it.Undo = true
	it.Step.Rate = plan.Rate{Count: 1, Per: time.Second}
	paced := 0
	it.Pace = func(context.Context, bool) error {
		paced++
		return nil
	}
	got, _ := runInBulk(t, it, 2, func([]int) ([]error, error) { return nil, nil })
	if got != "[4][2 3][0 1] sssss" || paced != 3 {
		t.Errorf("got %s after %d waits for the rate", got, paced)
	}
}

func TestABulkCallThatHangsIsLeftBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		it := bulkItem(2, 0, 1, 2)
		got, err := runInBulk(t, it, 2, func([]int) ([]error, error) {
			<-release
			return nil, nil
		})
		if got != "[0 1] een" || err != nil || it.Outcomes[0].Message != "timed out after 1m0s" {
			t.Errorf("got %s, %v, %+v", got, err, it.Outcomes[0])
		}
	})
}
