package tracker

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/record"
)

// stagedFor is how long an upload that is never sealed stays in Redis.
const stagedFor = time.Hour

// Upload is an import before it is stored.
type Upload struct {
	Spec      Spec
	MaxErrors string
	Retention time.Duration
	Page      func(n int) ([]byte, error) // called concurrently
	Links     []record.Link
	Invalid   []outcome.Segment // at most one for each page
	Counts    Counts
}

// Stage stores an upload. Nothing runs until it is sealed.
func (t *Tracker) Stage(ctx context.Context, u *Upload) error {
	u.Spec.Format, u.Spec.Links = format, len(u.Links)
	id, pages := u.Spec.ID, record.Pages(u.Spec.Records)
	write := func(ctx context.Context, part string, fields ...any) error {
		cmds, err := t.rdb.TxPipelined(ctx, func(tx redis.Pipeliner) error {
			tx.HSet(ctx, key(id, part), fields...)
			tx.PExpire(ctx, key(id, part), stagedFor)
			return nil
		})
		if slices.ContainsFunc(cmds, func(cmd redis.Cmder) bool { return redis.IsOOMError(cmd.Err()) }) {
			return errors.New("it is at its maxmemory; raise that, or delete finished imports")
		}
		return err
	}
	header, err := u.header(pages + 1 + 2*len(u.Invalid))
	if err != nil {
		return err
	}

	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	put := func(part string, fields ...any) { group.Go(func() error { return write(groupCtx, part, fields...) }) }
	for n := 0; n < pages && groupCtx.Err() == nil; n++ {
		group.Go(func() error {
			page, err := u.Page(n)
			if err != nil {
				return err
			}
			return write(groupCtx, "pages", n, page)
		})
	}
	put("pages", "links", record.EncodeLinks(u.Links))
	for _, segment := range u.Invalid {
		put("outcomes", segment.Page, 1, strconv.Itoa(segment.Page)+":1", segment.Data)
	}
	for name, rows := range u.Counts.fields() {
		put("counts", name, rows)
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return write(ctx, "import", header...)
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
	return t.rdb.Unlink(ctx, keys(id)...).Err()
}

// Seal starts a staged import, and does nothing to one that has started. For
// the time own, its tasks go to its private queue.
func (t *Tracker) Seal(ctx context.Context, id string, own time.Duration) (Effects, error) {
	_, effects, err := run(ctx, t, "seal", id, struct {
		Own millis `json:"own,omitempty"`
	}{millis(own)})
	return effects, err
}
