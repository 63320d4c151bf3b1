package worker

import (
	"cmp"
	"context"
	"fmt"
	"iter"

	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
)

// validRecords is plan.Item.File.
func (li *leasedItem) validRecords(ctx context.Context) iter.Seq2[*record.Record, error] {
	isValid := func(track outcome.Track) bool {
		return track.Forward[0] == nil || track.Forward[0].State != outcome.Invalid
	}
	return recordsWhere(ctx, li.tracker(), li.spec, isValid)
}

// recordsWhere yields an import's records whose outcomes pass a test, in order.
func recordsWhere(
	ctx context.Context, t *tracker.Tracker, spec *tracker.Spec, wanted func(outcome.Track) bool,
) iter.Seq2[*record.Record, error] {
	return func(yield func(*record.Record, error) bool) {
		for page := range record.Pages(spec.Records) {
			outcomes, outcomesErr := t.OutcomesOf(ctx, spec, page)
			records, recordsErr := t.Records(ctx, spec, page, record.ValuesOnly)
			if err := cmp.Or(outcomesErr, recordsErr); err != nil {
				yield(nil, err)
				return
			}
			for i := range records {
				if wanted(outcomes[0].Track(records[i].Index)) && !yield(&records[i], nil) {
					return
				}
			}
		}
	}
}

// namedRecords is plan.Item.Named.
func (li *leasedItem) namedRecords(ctx context.Context, item *plan.Item) iter.Seq2[*plan.Call, error] {
	return func(yield func(*plan.Call, error) bool) {
		files, err := li.namingFiles(ctx, item)
		if err != nil {
			yield(nil, err)
			return
		}
		for _, file := range files {
			for call, err := range file {
				if !yield(call, err) || err != nil {
					return
				}
			}
		}
	}
}

// namingFiles returns the rows of this import, and of each later one that has not been taken back.
func (li *leasedItem) namingFiles(ctx context.Context, item *plan.Item) ([]iter.Seq2[*plan.Call, error], error) {
	later, err := li.worker.store.Later(ctx, li.spec)
	if err != nil {
		return nil, err
	}
	files := []iter.Seq2[*plan.Call, error]{li.allRows(ctx, item, li.spec)}
	for _, other := range later {
		if other.State == tracker.Reverted && other.Counts.Applied == 0 {
			continue
		}
		otherItem := *item
		otherItem.Import = li.importOf(other.Spec)
		if err := otherItem.Import.Bind(other.Spec.Layout); err != nil {
			return nil, fmt.Errorf("the later import %s: %w", other.Spec.ID, err)
		}
		files = append(files, li.allRows(ctx, &otherItem, other.Spec))
	}
	return files, nil
}

// allRows yields a call for each of an import's records and excluded rows.
func (li *leasedItem) allRows(ctx context.Context, item *plan.Item, spec *tracker.Spec) iter.Seq2[*plan.Call, error] {
	return func(yield func(*plan.Call, error) bool) {
		call := &plan.Call{Item: item}
		pages := record.Pages(spec.Records)
		for n := range pages + record.Pages(spec.Excluded) {
			call.Excluded = n >= pages
			read, page := li.tracker().Records, n
			if call.Excluded {
				read, page = li.tracker().Excluded, n-pages
			}
			records, err := read(ctx, spec, page, record.WithCells)
			if err != nil {
				yield(nil, err)
				return
			}
			for i := range records {
				call.Record = &records[i]
				if !yield(call, nil) {
					return
				}
			}
		}
	}
}
