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
	"github.com/rowstep/rowstep/tasks"
)

// failuresReported is how many of an item's failed rows get a span and a log
// line. The results have them all.
const failuresReported = 20

// commit gathers the outcomes of a job's records for the tracker.
type commit struct {
	tracker.Commit
	job        *job
	writer     outcome.Writer
	rows       [outcome.Dead + 1]int // by state
	deadReason string
	failures   int
}

func (j *job) newCommit() *commit {
	c := &commit{job: j, deadReason: "attempts"}
	c.Counts = tracker.NewCounts(len(j.spec.Steps))
	c.Backoff = backoff(j.step.Backoff, j.lease.Attempt)
	c.writer.Origin = outcome.Origin{Pass: j.envelope.Body.Pass, Step: j.index, Undo: j.key.Kind == tasks.Undo, Attempt: j.lease.Attempt}
	return c
}

// add takes in the records of k, and returns how many of them have an outcome.
func (c *commit) add(ctx context.Context, k work) (settled int) {
	j := c.job
	var scratch outcome.Track
	event := &outcome.Event{Origin: &c.writer.Origin}
	for i := range k.calls {
		r, o := k.calls[i].Record, &k.outcomes[i]
		if o.State == outcome.None {
			c.Rest.Add(r.Index)
			continue
		}
		if o.State == outcome.Erred && j.lease.Attempt >= j.step.Attempts {
			o.State = outcome.Dead
		}
		if !o.State.Passed() {
			o.Message, o.Cause = clip(o.Message), clip(o.Cause)
			c.report(ctx, r.Rows[0].Number, o)
		}
		rows := len(r.Rows)
		settled++
		c.rows[o.State] += rows
		c.writer.Add(r.Index, rows, o)
		if o.State == outcome.Erred {
			c.Erred.Add(r.Index)
			c.Counts.Retries += rows
			continue
		}
		c.Counts.Steps[j.index].Add(o, rows)
		event.Outcome = o
		c.Counts.Add(k.tracks[i], -rows)
		c.Counts.Add(k.tracks[i].With(event, &scratch), rows)
	}
	return settled
}

// report gives a row that did not succeed its span and its log line.
func (c *commit) report(ctx context.Context, row int, o *outcome.Outcome) {
	if c.failures++; c.failures > failuresReported {
		return
	}
	_, span := engine.Tracer().Start(ctx, "row "+o.State.String(), trace.WithAttributes(engine.ImportAttribute(c.job.spec.ID),
		attribute.String("rowstep.step", c.job.step.Name), attribute.Int("rowstep.row", row)))
	engine.EndSpan(span, errors.New(o.Message))

	level, message := slog.LevelDebug, "row rejected"
	switch o.State {
	case outcome.Erred:
		level, message = slog.LevelInfo, "row erred and will be tried again"
	case outcome.Dead:
		level, message = slog.LevelWarn, "row is a dead letter"
	default:
	}
	c.job.log(ctx, level, message, "row", row, "attempt", c.job.lease.Attempt, "error", o.Message)
}

// store commits, and reports whether the lease was still held.
func (c *commit) store() bool {
	j := c.job
	if c.writer.Origin.At = time.Now(); c.rows[outcome.Dead] > 0 {
		c.writer.Origin.Meta = j.envelope.Metadata.Extra
	}
	c.Segments = c.writer.Segments()
	if !j.end(func(ctx context.Context) (tracker.Effects, error) { return j.lease.Commit(ctx, &c.Commit) }) {
		return false
	}
	j.w.metrics.committed(c)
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
