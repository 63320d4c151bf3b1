package tracker

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/record"
)

const (
	// stagedFor is how long an upload that is never sealed stays in Redis.
	stagedFor = time.Hour
	// That many goroutines store an upload's pages, about that many bytes in one call.
	stagers      = 4
	stagedAtOnce = 512 << 10
)

// Upload is an import before it is stored.
type Upload struct {
	Spec         Spec
	MaxErrors    string
	Retention    time.Duration
	AllowMissing int
	Listeners    int
	Page         func(n int) ([]byte, error) // called concurrently, like ExcludedPage
	ExcludedPage func(n int) ([]byte, error)
	Links        []record.Link
	Depths       []byte            // encoded; for an import with an ordered step
	Invalid      []outcome.Segment // at most one for each page
	Counts       Counts
}

// Stage stores an upload. Nothing runs until it is sealed.
func (t *Tracker) Stage(ctx context.Context, u *Upload) error {
	u.Spec.Format = format
	u.Spec.Links = len(u.Links)
	pages, excluded := record.Pages(u.Spec.Records), record.Pages(u.Spec.Excluded)
	group, groupCtx := errgroup.WithContext(ctx)
	for first := range min(stagers, pages+excluded) {
		group.Go(func() error { return t.stagePages(groupCtx, u, first) })
	}
	if err := group.Wait(); err != nil {
		return err
	}

	fields := map[string][]any{
		"pages":  {"links", record.EncodeLinks(u.Links), "depths", u.Depths},
		"counts": {"done", 0},
	}
	for _, segment := range u.Invalid {
		fields["outcomes"] = append(fields["outcomes"], segment.Page, 1, strconv.Itoa(segment.Page)+":1", segment.Data)
	}
	for name, rows := range u.Counts.fields() {
		fields["counts"] = append(fields["counts"], name, rows)
	}
	header, err := u.header(pages + excluded + 2 + 2*len(u.Invalid))
	if err != nil {
		return err
	}
	fields["import"] = header
	return t.stageFields(ctx, u.Spec.ID, fields)
}

// stagePages stores one stager's share of the pages, starting with that one. Several
// pages go in one call, so that a distant Redis costs few round trips.
func (t *Tracker) stagePages(ctx context.Context, u *Upload, first int) error {
	pages := record.Pages(u.Spec.Records)
	all := pages + record.Pages(u.Spec.Excluded)
	var fields []any
	size := 0
	for n := first; n < all; n += stagers {
		field, read, page := strconv.Itoa(n), u.Page, n
		if n >= pages {
			field = excludedField(n - pages)
			read = u.ExcludedPage
			page = n - pages
		}
		data, err := read(page)
		if err == nil && t.keeper != nil && n < pages {
			data, err = t.keeper.StowPage(u.Spec.ID, n, data)
		}
		if err != nil {
			return err
		}
		fields = append(fields, field, data)
		size += len(data)
		if size < stagedAtOnce && n+stagers < all {
			continue
		}
		if err := t.stageFields(ctx, u.Spec.ID, map[string][]any{"pages": fields}); err != nil {
			return err
		}
		fields = nil
		size = 0
	}
	return nil
}

// stageFields sets fields of an import's hashes, which are given by part.
func (t *Tracker) stageFields(ctx context.Context, id string, fields map[string][]any) error {
	cmds, err := t.rdb.TxPipelined(ctx, func(tx redis.Pipeliner) error {
		for part, values := range fields {
			tx.HSet(ctx, key(id, part), values...)
			tx.PExpire(ctx, key(id, part), stagedFor)
		}
		return nil
	})
	if slices.ContainsFunc(cmds, func(cmd redis.Cmder) bool { return redis.IsOOMError(cmd.Err()) }) {
		return ErrFull
	}
	return err
}

// header returns the first fields of the import's hash; lib.lua explains them.
func (u *Upload) header(parts int) ([]any, error) {
	spec, err := json.Marshal(u.Spec)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(u.Spec.Steps))
	for i, step := range u.Spec.Steps {
		names[i] = step.Name
	}
	purges := !u.Spec.DryRun && slices.ContainsFunc(u.Spec.Steps, func(s StepSpec) bool { return s.Ledger })
	return []any{
		"format", format, "id", u.Spec.ID, "state", "staged", "spec", spec, "parts", parts,
		"steps", strings.Join(names, ","), "version", u.Spec.JobVersion, "extra", extraJSON(u.Spec.Meta),
		"max_errors", u.MaxErrors, "retention", max(1, u.Retention.Milliseconds()), "purges", purges,
		"line", u.Spec.Line != "", "listeners", u.Listeners, "allow_missing", u.AllowMissing,
	}, nil
}

func extraJSON(extra map[string]string) string {
	if len(extra) == 0 {
		return "{}"
	}
	data, _ := json.Marshal(extra) // strings always encode
	return string(data)
}

// Unstage removes an upload that will not be sealed.
func (t *Tracker) Unstage(ctx context.Context, id string) error {
	if t.keeper != nil {
		t.keeper.DropStowed(id)
	}
	return t.rdb.Unlink(ctx, Keys(id)...).Err()
}

// Seal starts a staged import, and does nothing to one that has started. For
// the time own, its tasks go to its private queue.
func (t *Tracker) Seal(ctx context.Context, id string, own time.Duration) (Effects, error) {
	_, effects, err := run(ctx, t, id, Change{Op: "seal", Durable: true}, struct {
		Own millis `json:"own,omitempty"`
	}{millis(own)})
	return effects, err
}
