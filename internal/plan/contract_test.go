package plan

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
	"github.com/rowstep/rowstep/internal/record"
)

func itemOf(records int) *Item {
	it := &Item{
		Import:   &Import{Identity: "import"},
		Step:     &Step{Name: "build", Timeout: time.Minute},
		Outcomes: make([]outcome.Outcome, records),
	}
	for i := range records {
		it.Calls = append(it.Calls, Call{Item: it, Record: &record.Record{Index: i}})
	}
	return it
}

func statesOf(it *Item) string {
	var states []string
	for _, o := range it.Outcomes {
		states = append(states, strings.TrimSuffix(o.State.String()+":"+string(o.Facts.Code), ":"))
	}
	return strings.Join(states, " ")
}

func TestEachResultOfAStepHasItsOutcome(t *testing.T) {
	halt := &Halt{Kind: Unavailable}
	results := []func(*Call) error{
		func(*Call) error { return nil },
		func(*Call) error { return fmt.Errorf("wrapped: %w", ErrSkip) },
		func(*Call) error { return &Rejection{Message: "no"} },
		func(*Call) error { return errors.New("try again") },
		func(*Call) error { panic("this record only") },
		func(c *Call) error {
			c.Draft.RecordID = strings.Repeat("x", MaxOutputBytes+1)
			return nil
		},
		func(*Call) error { return halt },
		func(*Call) error { return nil }, // not reached
	}
	it := itemOf(len(results))
	err := PerRecord(func(_ context.Context, c *Call) error { return results[c.Record.Index](c) })(t.Context(), it)
	const want = "succeeded skipped rejected:rejected erred:step_error erred:step_error " +
		"rejected:outputs_too_large none none"
	if got := statesOf(it); !errors.Is(err, halt) || got != want {
		t.Errorf("got  %s, %v\nwant %s", got, err, want)
	}
}

func TestAnUndoGoesLastFirstAndPassesOverWhatIsSettled(t *testing.T) {
	it := itemOf(4)
	it.Undo = true
	it.Outcomes[2].State = outcome.Skipped
	var order []int
	err := it.Each(t.Context(), func(_ context.Context, c *Call) error {
		order = append(order, c.Record.Index)
		return nil
	})
	if err != nil || !slices.Equal(order, []int{3, 1, 0}) {
		t.Errorf("the order is %v, %v", order, err)
	}
}

func TestWhatEndsAnItemEarlyCostsTheOtherRecordsNothing(t *testing.T) {
	for name, tc := range map[string]struct {
		second func(ctx context.Context, stop chan struct{}, cancel func()) error
		want   string
	}{
		"a timeout": {func(ctx context.Context, _ chan struct{}, _ func()) error {
			<-ctx.Done()
			return nil // too late to count
		}, "succeeded erred:timed_out none"},
		"a stop": {func(_ context.Context, stop chan struct{}, _ func()) error {
			close(stop)
			return nil
		}, "succeeded succeeded none"},
		"the budget": {func(context.Context, chan struct{}, func()) error {
			time.Sleep(30 * time.Second)
			return nil
		}, "succeeded succeeded none"},
		"a lost lease": {func(ctx context.Context, _ chan struct{}, cancel func()) error {
			cancel()
			return ctx.Err()
		}, "succeeded none none"},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			it, stop := itemOf(3), make(chan struct{})
			it.Stop, it.Budget = stop, 10*time.Second
			err := PerRecord(func(ctx context.Context, c *Call) error {
				if c.Record.Index == 1 {
					return tc.second(ctx, stop, cancel)
				}
				return nil
			})(ctx, it)
			synctest.Wait()
			if got := statesOf(it); err != nil || got != tc.want {
				t.Errorf("after %s: %s, %v; want %s", name, got, err, tc.want)
			}
		})
	}
}

func TestAnIdempotencyKeyChangesOnlyWithTheWork(t *testing.T) {
	key := func(change func(*Call)) string {
		c := &itemOf(1).Calls[0]
		change(c)
		return c.IdempotencyKey(0)
	}
	first := key(func(*Call) {})
	if again := key(func(c *Call) { c.Item.Attempt, c.Item.Pass = 3, 2 }); again != first {
		t.Error("another attempt has another key")
	}
	for name, change := range map[string]func(*Call){
		"import":    func(c *Call) { c.Item.Import.Identity = "other" },
		"step":      func(c *Call) { c.Item.Step.Name = "other" },
		"record":    func(c *Call) { c.Record.Index++ },
		"direction": func(c *Call) { c.Item.Undo = true },
		"rejection": func(c *Call) { c.Rejections++ },
	} {
		if key(change) == first {
			t.Errorf("another %s has the same key", name)
		}
	}
}

func TestAWorkerRefusesRowsThatItWouldMisread(t *testing.T) {
	sku, price := Column{Name: "sku", Type: record.Text}, Column{Name: "price", Type: record.Decimal}
	uploaded := (&Plan{GroupBy: -1, Columns: []Column{sku, price}}).Layout()
	for want, columns := range map[string][]Column{
		"":                        {price, {Name: "note"}, sku},
		`the column "price"`:      {sku},
		"was uploaded as decimal": {sku, {Name: "price", Type: record.Integer}},
		`"note" is required`:      {sku, price, {Name: "note", Required: true}},
	} {
		imp := &Import{Plan: &Plan{Columns: columns}}
		err := imp.Bind(uploaded)
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		row := &record.Row{Values: []string{"A-1", "9.5"}}
		if err == nil && (imp.Value(row, 0) != "9.5" || imp.Has(1) || imp.Value(row, 2) != "A-1") {
			t.Error("columns are not found by name")
		}
	}
}

func TestAListenerForCompletedAlsoHearsOfFailedRows(t *testing.T) {
	for want, on := range map[string][]Event{
		"[completed rows_failed failed paused canceled reverted]": nil,
		"[completed rows_failed]":                                 {Completed},
		"[rows_failed failed]":                                    {Failed, RowsFailed},
	} {
		listener := Listener{On: on}
		heard := slices.DeleteFunc(slices.Clone(Events), func(e Event) bool { return !listener.Hears(e) })
		if fmt.Sprint(heard) != want {
			t.Errorf("on %v it hears %v", on, heard)
		}
	}
}

func TestParseRate(t *testing.T) {
	for text, want := range map[string]Rate{
		"20/s": {20, time.Second}, "5 / 10s": {5, 10 * time.Second}, "0/s": {}, "5/0s": {}, "fast": {},
	} {
		if got, err := ParseRate(text); got != want || (err != nil) != (want == Rate{}) {
			t.Errorf("%q gives %v, %v", text, got, err)
		}
	}
}
