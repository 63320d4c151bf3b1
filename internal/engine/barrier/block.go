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
	"github.com/rowstep/rowstep/internal/wording"
)

// A blockage is a record's link towards the record at fault, its root.
type blockage struct {
	record.Link
	root int32
}

// CodeBlocked is the code of a row that names one which did not succeed.
const CodeBlocked wording.Code = "blocked"

// A PageReader returns one page of records.
type PageReader func(page int) ([]record.Record, error)

func pagesOf(ctx context.Context, t *tracker.Tracker, spec *tracker.Spec) PageReader {
	return func(page int) ([]record.Record, error) { return t.Records(ctx, spec, page, record.ValuesOnly) }
}

// Blocked returns, in order, the outcomes of those of that many records that name a
// stopped one, however indirectly, and have not stopped themselves.
func Blocked(
	links []record.Link, records int, stopped []int32, layout *record.Layout, pages PageReader,
) ([]outcome.Entry, error) {
	blockages := spread(byTarget(slices.Clone(links)), stopped, func(index int32) bool { return int(index) < records })
	return explain(blockages, layout, pages)
}

// block takes the records that name a stopped one, however indirectly, out of
// found.due, and adds their outcomes to the batch.
func block(
	ctx context.Context, t *tracker.Tracker, s *tracker.Snapshot, step int, found *findings, batch *tracker.Batch,
) error {
	if s.Spec.Links == 0 || len(found.stopped) == 0 {
		return nil
	}
	links, err := t.Links(ctx, s.Spec)
	if err != nil {
		return err
	}
	blockages := spread(byTarget(links), found.stopped, func(int32) bool { return true })
	blockages = slices.DeleteFunc(blockages, func(b blockage) bool { return !found.due[b.From] })
	blocked, err := explain(blockages, s.Spec.Layout, pagesOf(ctx, t, s.Spec))
	for _, entry := range blocked {
		found.due[entry.Record] = false
	}
	addBlocked(batch, s, step, blocked)
	return err
}

func addBlocked(batch *tracker.Batch, s *tracker.Snapshot, step int, blocked []outcome.Entry) {
	writer := outcome.Writer{Origin: outcome.Origin{Pass: s.Pass, Step: step, At: s.Now}}
	for i := range blocked {
		writer.Add(blocked[i].Record, blocked[i].Rows, &blocked[i].Outcome)
		batch.Counts.Blocked += blocked[i].Rows
	}
	batch.Segments = writer.Segments()
}

// explain gives each blocked record an outcome that names the record at fault.
func explain(blockages []blockage, layout *record.Layout, pages PageReader) ([]outcome.Entry, error) {
	labels, err := label(blockages, layout, pages)
	if err != nil {
		return nil, err
	}
	entries := make([]outcome.Entry, len(blockages))
	for i, b := range blockages {
		column := layout.Columns[b.Column]
		needed, failed := labels[b.To].name, labels[b.root].name
		message := "needs " + needed
		if b.root != b.To {
			message += ", which depends on " + failed
		}
		entries[i] = outcome.Entry{Record: int(b.From), Rows: labels[b.From].rows, Outcome: outcome.Outcome{
			State: outcome.Blocked, Message: message + ", which failed",
			Cause: "a row named in " + column.Title + " failed", Column: column.Name,
			Facts: CodeBlocked.With("column", column.Name, "needs", needed, "failed", failed),
		}}
	}
	return entries, nil
}

// byTarget sorts links by the record that they name.
func byTarget(links []record.Link) []record.Link {
	slices.SortStableFunc(links, func(a, b record.Link) int { return cmp.Compare(a.To, b.To) })
	return links
}

// spread walks links that are sorted by target backwards from the stopped records,
// nearest first, through the records that it may enter. It returns those, in order.
func spread(links []record.Link, stopped []int32, enter func(index int32) bool) []blockage {
	reached := map[int32]bool{}
	var queue []blockage
	for _, index := range stopped {
		reached[index] = true
		queue = append(queue, blockage{record.Link{From: index}, index})
	}
	for next := 0; next < len(queue); next++ {
		target, root := queue[next].From, queue[next].root
		i, _ := slices.BinarySearchFunc(links, target, func(l record.Link, to int32) int { return cmp.Compare(l.To, to) })
		for ; i < len(links) && links[i].To == target; i++ {
			if from := links[i].From; !reached[from] && enter(from) {
				reached[from] = true
				queue = append(queue, blockage{links[i], root})
			}
		}
	}
	blockages := queue[len(stopped):]
	slices.SortFunc(blockages, func(a, b blockage) int { return cmp.Compare(a.From, b.From) })
	return blockages
}

type recordLabel struct {
	name string // BOLT-8 (row 14)
	rows int
}

// label reads the records that the blockages mention, each page once.
func label(blockages []blockage, layout *record.Layout, pages PageReader) (map[int32]recordLabel, error) {
	labels := map[int32]recordLabel{}
	for _, b := range blockages {
		labels[b.From] = recordLabel{}
		labels[b.To] = recordLabel{}
		labels[b.root] = recordLabel{}
	}
	var page []record.Record
	for _, index := range slices.Sorted(maps.Keys(labels)) {
		if len(page) == 0 || int(index) > page[len(page)-1].Index {
			var err error
			page, err = pages(int(index) / record.PageSize)
			if err != nil {
				return nil, err
			}
		}
		rows := page[index%record.PageSize].Rows
		name := fmt.Sprintf("row %d", rows[0].Number)
		if key := rows[0].Values[layout.Key[0]]; key != "" {
			name = fmt.Sprintf("%s (%s)", key, name)
		}
		labels[index] = recordLabel{name, len(rows)}
	}
	return labels, nil
}
