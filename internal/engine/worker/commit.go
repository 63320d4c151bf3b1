package worker

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/rowstep/rowstep/internal/engine"
	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/wording"
)

// failuresReported is how many of an item's failed rows get a span and a log
// line. The results have them all.
const failuresReported = 20

// commit gathers the outcomes of an item's records for the tracker.
type commit struct {
	tracker.Commit
	item       *leasedItem
	writer     outcome.Writer
	settled    int                   // records that have an outcome
	rows       [outcome.Dead + 1]int // by state
	deadReason string
	failures   int

	event   outcome.Event // reused, as is scratch
	scratch outcome.Track
}

func (li *leasedItem) newCommit() *commit {
	c := &commit{item: li, deadReason: "attempts"}
	c.Counts = tracker.NewCounts(len(li.spec.Steps))
	c.Backoff = backoff(li.step.Backoff, li.lease.Attempt)
	c.Block = li.step.BulkSize
	c.writer.Origin = outcome.Origin{
		Pass: li.envelope.Body.Pass, Step: li.stepIndex, Undo: li.undo(), Attempt: li.lease.Attempt,
	}
	return c
}

// add takes in the records of a portion. Those that have no outcome will run again.
func (c *commit) add(ctx context.Context, p portion) {
	li := c.item
	first, alike := 0, 0 // a record, and the rows from it on that move the counts in the same way
	for i := range p.calls {
		r, o := p.calls[i].Record, &p.outcomes[i]
		if o.State == outcome.None {
			c.Rest.Add(r.Index)
			continue
		}
		if o.State == outcome.Erred && li.lease.Attempt >= li.step.Attempts {
			o.State = outcome.Dead
		}
		if !o.State.Passed() {
			o.Message = clip(o.Message)
			o.Cause = clip(o.Cause)
			c.report(ctx, r.Rows[0].Number, o)
		}
		rows := len(r.Rows)
		c.settled++
		c.rows[o.State] += rows
		repeats := c.writer.Add(r.Index, rows, o)
		if o.State == outcome.Erred {
			c.Erred.Add(r.Index)
			c.Error = wording.FirstLine(o.Message)
			c.Counts.Retries += rows
			continue
		}
		c.Counts.Steps[li.stepIndex].Add(o, rows)
		if alike > 0 && (!repeats || !p.tracks[i].SameEvents(&p.tracks[first])) {
			c.move(p.tracks[first], &p.outcomes[first], alike)
			alike = 0
		}
		if alike == 0 {
			first = i
		}
		alike += rows
	}
	if alike > 0 {
		c.move(p.tracks[first], &p.outcomes[first], alike)
	}
}

// move counts rows where an outcome puts them, and no longer where they stood.
func (c *commit) move(from outcome.Track, o *outcome.Outcome, rows int) {
	c.event = outcome.Event{Origin: &c.writer.Origin, Outcome: o}
	c.Counts.Add(from, -rows)
	c.Counts.Add(from.With(&c.event, &c.scratch), rows)
}

// report gives a row that did not succeed its span and its log line.
func (c *commit) report(ctx context.Context, row int, o *outcome.Outcome) {
	c.failures++
	if c.failures > failuresReported {
		return
	}
	_, span := engine.Tracer().Start(ctx, "row "+o.State.String(), trace.WithAttributes(
		engine.ImportAttribute(c.item.spec.ID),
		attribute.String("rowstep.step", c.item.step.Name),
		attribute.Int("rowstep.row", row),
	))
	engine.EndSpan(span, errors.New(o.Message))

	level, message := slog.LevelDebug, "row rejected"
	switch o.State {
	case outcome.Erred:
		level, message = slog.LevelInfo, "row erred and will be tried again"
	case outcome.Dead:
		level, message = slog.LevelWarn, "row is a dead letter"
	default:
	}
	c.item.log(ctx, level, message, "row", row, "attempt", c.item.lease.Attempt, "error", o.Message)
}

// store commits, and reports whether the lease was still held.
func (c *commit) store() bool {
	li := c.item
	c.writer.Origin.At = time.Now()
	if c.rows[outcome.Dead] > 0 {
		c.writer.Origin.Meta = li.envelope.Metadata.Extra
	}
	c.Segments = c.writer.Segments()
	if !li.persist(func(ctx context.Context) (tracker.Effects, error) { return li.lease.Commit(ctx, &c.Commit) }) {
		return false
	}
	li.worker.metrics.committed(c)
	return true
}

// clip makes a step's message fit to be stored for every row.
func clip(message string) string {
	const limit = 2000
	if len(message) > limit {
		message = strings.ToValidUTF8(message[:limit], "") + "…"
	}
	return strings.ToValidUTF8(message, "\uFFFD")
}
