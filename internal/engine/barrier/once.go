package barrier

import (
	"cmp"
	"context"

	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/record"
)

// SettleAll gives every due record the outcome of a step that ran once for the whole
// import, and leaves the batch nothing to do.
func (o *Opening) SettleAll(
	ctx context.Context, t *tracker.Tracker, origin outcome.Origin, whole *outcome.Outcome,
) error {
	spec, counts := o.snapshot.Spec, &o.Batch.Counts
	// What the call changed is counted once, and is no row's effect.
	counts.Steps[o.step].AddAmounts(whole.Amounts)
	shared := &outcome.Outcome{
		State: whole.State, RecordID: whole.RecordID, Outputs: whole.Outputs, Notes: whole.Notes, Warnings: whole.Warnings,
	}
	skipped := &outcome.Outcome{State: outcome.Skipped}

	writer := outcome.Writer{Origin: origin}
	sizes := recordSizes{grouped: spec.Rows != spec.Records, pages: pagesOf(ctx, t, spec)}
	event := &outcome.Event{Origin: &origin}
	var scratch outcome.Track
	err := t.EachTrack(ctx, spec, func(index int, track outcome.Track) {
		if !o.isDue(index) {
			return
		}
		event.Outcome = shared
		if origin.Undo && !track.Applied(o.step) {
			event.Outcome = skipped
		}
		rows := sizes.of(index, track)
		writer.Add(index, rows, event.Outcome)
		counts.Steps[o.step].Add(event.Outcome, rows)
		counts.Add(track, -rows)
		counts.Add(track.With(event, &scratch), rows)
	})
	o.Batch.Segments = append(o.Batch.Segments, writer.Segments()...)
	return cmp.Or(err, sizes.err)
}

// recordSizes tells how many rows a record has, when asked in order.
type recordSizes struct {
	grouped bool
	pages   PageReader
	page    []record.Record
	err     error
}

func (s *recordSizes) of(index int, track outcome.Track) int {
	if !s.grouped || track.Rows() > 0 || s.err != nil {
		return max(1, track.Rows())
	}
	if len(s.page) == 0 || index > s.page[len(s.page)-1].Index {
		s.page, s.err = s.pages(index / record.PageSize)
	}
	if s.err != nil {
		return 1
	}
	return len(s.page[index%record.PageSize].Rows)
}
