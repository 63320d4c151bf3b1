package workflow

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/engine"
	"github.com/rowstep/rowstep/internal/engine/barrier"
	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/intake"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
)

// SubmitOptions describe one upload. All are optional.
type SubmitOptions struct {
	File string // the file's name, for messages; its content decides the format
	Read ReadOptions

	// Tenant and Params are for steps to read, and for List to filter by. They
	// are stored in Redis, so keep secrets out of them.
	Tenant string
	Params map[string]string

	// Key makes the upload idempotent for its importer and tenant: the same key,
	// file and read options give the same import, and another file is an
	// ErrConflict.
	Key string
	// MaxErrors fails the import, at the next barrier, when more rows than this
	// have not succeeded: "10", or "5%".
	MaxErrors string
	// Retention is how long the import is kept once it has finished. The default
	// is 30 days.
	Retention time.Duration

	// JobVersion is the format of the import's jobs, 0 or 1; see package tasks.
	// Nil means 1.
	JobVersion *int
	// TraceID continues a trace: a W3C traceparent, an X-Amzn-Trace-Id, or a bare
	// trace ID. Without it, the span in the context is continued.
	TraceID string
	// Meta travels with every job, and shows in logs, the status and dead letters.
	Meta map[string]string
}

const (
	defaultRetention = 30 * 24 * time.Hour
	// maxLabelBytes bounds the name, tenant, key, parameters and metadata together.
	maxLabelBytes = 16 << 10
)

func (o *SubmitOptions) validate() error {
	size := len(o.File) + len(o.Tenant) + len(o.Key) + len(o.TraceID)
	for _, labels := range []map[string]string{o.Params, o.Meta} {
		for name, value := range labels {
			size += len(name) + len(value)
		}
	}
	switch _, err := barrier.ParseThreshold(o.MaxErrors); {
	case err != nil:
		return errorf(ErrInvalidOption, "max-errors: %w", err)
	case o.JobVersion != nil && *o.JobVersion != 0 && *o.JobVersion != 1:
		return errorf(ErrInvalidOption, "job-version: %d is not 0 or 1", *o.JobVersion)
	case o.Retention < 0:
		return errorf(ErrInvalidOption, "retention: must not be negative")
	case size > maxLabelBytes:
		return errorf(ErrInvalidOption, "the file name, tenant, key, parameters and metadata take %d bytes, and the limit is %d", size, maxLabelBytes)
	}
	return nil
}

// Submit reads and validates a sheet, stores it, and starts its first step on
// whichever workers serve the importer. Invalid rows fail and the others go on;
// if the file as a whole cannot be read, nothing has been stored or run.
func (c *Client) Submit(ctx context.Context, imp *importer.Importer, file io.Reader, opts SubmitOptions) (*Status, error) {
	spec, err := c.submit(ctx, plan.Of(imp), file, opts, ownership{})
	if err != nil {
		return nil, err
	}
	return c.Status(context.WithoutCancel(ctx), spec.ID) // it has started, so the caller must learn its ID
}

// ownership is how Run's import differs from others.
type ownership struct {
	lease  time.Duration
	dryRun bool
}

func (c *Client) submit(ctx context.Context, p *plan.Plan, file io.Reader, opts SubmitOptions, own ownership) (spec *tracker.Spec, err error) {
	if err := opts.validate(); err != nil {
		return nil, err
	}
	ctx, span, meta, err := startUpload(ctx, p.Name, opts)
	if err != nil {
		return nil, err
	}
	defer func() { engine.EndSpan(span, err) }()

	hash := sha256.New()
	if opts.Key != "" {
		file = io.TeeReader(file, hash)
	}
	imp := &plan.Import{Plan: p, File: opts.File, Tenant: opts.Tenant, Params: opts.Params}
	sheet, err := read(ctx, imp, file, opts.Read)
	if err != nil {
		return nil, err
	}
	defer sheet.Close()

	upload := newUpload(p, sheet, opts)
	spec = &upload.Spec
	spec.Meta, spec.DryRun = meta, own.dryRun
	entry := tracker.Entry{ID: spec.ID, Importer: p.Name, Tenant: opts.Tenant, Params: opts.Params}
	if opts.Key != "" && !own.dryRun {
		reading, _ := json.Marshal(opts.Read) // plain data
		entry.Key = digest(p.Name, opts.Tenant, opts.Key)
		spec.FileHash = digest(string(hash.Sum(nil)), string(reading))
		spec.Identity = digest(entry.Key, spec.FileHash, fmt.Sprint(spec.Records))
	}
	if spec, err = c.register(ctx, upload, entry); err != nil {
		return nil, err
	}
	span.SetAttributes(engine.ImportAttribute(spec.ID))

	ctx = context.WithoutCancel(ctx) // past the seal there is no way back
	effects, err := c.tracker.Seal(ctx, spec.ID, own.lease)
	if errors.Is(err, tracker.ErrDeleted) {
		return nil, errorf(ErrConflict, "the key belongs to import %s, which was deleted and waits for a worker to purge its ledger; start one, or use another key", spec.ID)
	} else if err != nil {
		return nil, fmt.Errorf("starting import %s: %w", spec.ID, err)
	}
	c.store.Send(ctx, spec, effects)
	return spec, nil
}

func digest(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:16])
}

func newUpload(p *plan.Plan, sheet *intake.Sheet, opts SubmitOptions) *tracker.Upload {
	id, now := ulid.Make().String(), time.Now().UTC().Truncate(time.Millisecond)
	u := &tracker.Upload{
		Spec: tracker.Spec{
			ID: id, Identity: id, Importer: p.Name, File: opts.File, CreatedAt: now,
			Rows: sheet.Rows, Records: sheet.Records, Layout: sheet.Layout, Warnings: sheet.Warnings,
			Tenant: opts.Tenant, Params: maps.Clone(opts.Params), JobVersion: *cmp.Or(opts.JobVersion, new(1)),
		},
		MaxErrors: opts.MaxErrors, Retention: cmp.Or(opts.Retention, defaultRetention),
		Page: sheet.Page, Links: sheet.Links,
	}
	for _, step := range p.Steps {
		u.Spec.Steps = append(u.Spec.Steps, tracker.StepSpec{Name: step.Name, Undo: step.Undo != nil, Ledger: step.Purge != nil})
	}
	invalid := outcome.Writer{Origin: outcome.Origin{Pass: 1, At: now}}
	for _, r := range sheet.Invalid {
		invalid.Add(r.Record, r.Rows, &outcome.Outcome{State: outcome.Invalid})
		u.Counts.Failed += r.Rows
	}
	u.Invalid = invalid.Segments()
	return u
}

// register stages and registers an upload, and returns the spec of the import to
// seal: its own, or that of an earlier upload with the same key.
func (c *Client) register(ctx context.Context, u *tracker.Upload, entry tracker.Entry) (spec *tracker.Spec, err error) {
	defer func() {
		if spec != &u.Spec {
			_ = c.tracker.Unstage(context.WithoutCancel(ctx), entry.ID) // or else it expires
		}
	}()
	if err := c.tracker.Stage(ctx, u); err != nil {
		return nil, fmt.Errorf("storing the rows in Redis: %w", err)
	}
	for {
		id, err := c.tracker.Register(ctx, entry)
		if err != nil {
			return nil, fmt.Errorf("storing the rows in Redis: %w", err)
		} else if id == entry.ID {
			return &u.Spec, nil
		}
		// The key is taken, but its import may have expired since.
		if _, err = c.tracker.Tick(ctx, id, tracker.Look{}); gone(err) {
			if err = c.store.Forget(ctx, id); err == nil {
				continue
			}
		}
		if err != nil {
			return nil, err
		}
		earlier, err := c.tracker.Spec(ctx, id)
		if err == nil && earlier.FileHash != u.Spec.FileHash {
			return nil, errorf(ErrConflict, "the key was already used for import %s, with another file or other read options", id)
		}
		return earlier, err
	}
}
