package barrier

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/record"
)

// A blockage is a record's link towards the record at fault, its root.
type blockage struct {
	record.Link
	root int32
}

// block takes the records that name a stopped one, however indirectly, out of
// found.due, and adds their outcomes to the batch.
func block(ctx context.Context, t *tracker.Tracker, s *tracker.Snapshot, step int, found *findings, batch *tracker.Batch) error {
	if s.Spec.Links == 0 || len(found.stopped) == 0 {
		return nil
	}
	links, err := t.Links(ctx, s.Spec)
	if err != nil {
		return err
	}
	blockages := spread(links, found)
	labels, err := label(ctx, t, s.Spec, blockages)
	if err != nil {
		return err
	}
	w := outcome.Writer{Origin: outcome.Origin{Pass: s.Pass, Step: step, At: s.Now}}
	for _, b := range blockages {
		column := s.Spec.Layout.Columns[b.Column]
		message := "needs " + labels[b.To].name
		if b.root != b.To {
			message += ", which depends on " + labels[b.root].name
		}
		w.Add(int(b.From), labels[b.From].rows, &outcome.Outcome{
			State: outcome.Blocked, Message: message + ", which failed",
			Cause: "a row named in " + column.Title + " failed", Column: column.Name,
		})
		found.due[b.From] = false
		batch.Counts.Blocked += labels[b.From].rows
	}
	batch.Segments = w.Segments()
	return nil
}

// spread walks the links backwards from the stopped records, nearest first, and
// returns the due records that it reaches, in order.
func spread(links []record.Link, found *findings) []blockage {
	slices.SortStableFunc(links, func(a, b record.Link) int { return cmp.Compare(a.To, b.To) })
	reached := make([]bool, len(found.due))
	var queue, blockages []blockage
	for _, index := range found.stopped {
		reached[index] = true
		queue = append(queue, blockage{record.Link{From: index}, index})
	}
	for ; len(queue) > 0; queue = queue[1:] {
		target := queue[0].From
		i, _ := slices.BinarySearchFunc(links, target, func(l record.Link, to int32) int { return cmp.Compare(l.To, to) })
		for ; i < len(links) && links[i].To == target; i++ {
			if b := (blockage{links[i], queue[0].root}); !reached[b.From] {
				reached[b.From] = true
				if queue = append(queue, b); found.due[b.From] {
					blockages = append(blockages, b)
				}
			}
		}
	}
	slices.SortFunc(blockages, func(a, b blockage) int { return cmp.Compare(a.From, b.From) })
	return blockages
}

type recordLabel struct {
	name string // BOLT-8 (row 14)
	rows int
}

// label reads the records that the blockages mention, each page once.
func label(ctx context.Context, t *tracker.Tracker, spec *tracker.Spec, blockages []blockage) (map[int32]recordLabel, error) {
	labels := map[int32]recordLabel{}
	for _, b := range blockages {
		labels[b.From], labels[b.To], labels[b.root] = recordLabel{}, recordLabel{}, recordLabel{}
	}
	var page []record.Record
	for _, index := range slices.Sorted(maps.Keys(labels)) {
		if len(page) == 0 || int(index) > page[len(page)-1].Index {
			var err error
			if page, err = t.Records(ctx, spec, int(index)/record.PageSize, record.ValuesOnly); err != nil {
				return nil, err
			}
		}
		rows := page[index%record.PageSize].Rows
		name := fmt.Sprintf("row %d", rows[0].Number)
		if key := rows[0].Values[spec.Layout.Key[0]]; key != "" {
			name = fmt.Sprintf("%s (%s)", key, name)
		}
		labels[index] = recordLabel{name, len(rows)}
	}
	return labels, nil
}
