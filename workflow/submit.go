package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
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
	"github.com/rowstep/rowstep/internal/record"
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
	// ErrConflict. So is the key of an import that has been reverted.
	Key string
	// MaxErrors fails the import, at the next barrier, when more rows than this
	// have not succeeded: "10", or "5%".
	MaxErrors string
	// AllowMissing lets a step that retires the stored rows which the file does not name
	// retire up to this many, whatever its own limit.
	AllowMissing int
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
	switch {
	case o.JobVersion != nil && *o.JobVersion != 0 && *o.JobVersion != 1:
		return errorf(ErrInvalidOption, "job-version: %d is not 0 or 1", *o.JobVersion)
	case o.Retention < 0:
		return errorf(ErrInvalidOption, "retention: must not be negative")
	case size > maxLabelBytes:
		return errorf(ErrInvalidOption,
			"the file name, tenant, key, parameters and metadata take %d bytes, and the limit is %d", size, maxLabelBytes)
	}
	return checkLimits(o.MaxErrors, o.AllowMissing)
}

func checkLimits(maxErrors string, allowMissing int) error {
	if _, err := barrier.ParseThreshold(maxErrors); err != nil {
		return errorf(ErrInvalidOption, "max-errors: %w", err)
	}
	if allowMissing < 0 {
		return errorf(ErrInvalidOption, "allow-missing: must not be negative")
	}
	return nil
}

// Submit reads and validates a sheet, stores it, and starts its first step on
// whichever workers serve the importer. Invalid rows fail and the others go on;
// if the file as a whole cannot be read, nothing has been stored or run.
//
// An importer that would apply a file twice, because it has no key or adds to what is
// stored, refuses one that it has imported before with an [*AlreadyImportedError].
func (c *Client) Submit(
	ctx context.Context, imp *importer.Importer, file io.Reader, opts SubmitOptions,
) (*Status, error) {
	spec, _, err := c.submit(ctx, plan.Of(imp), file, opts, ownership{})
	if err != nil {
		return nil, err
	}
	return c.Status(context.WithoutCancel(ctx), spec.ID) // it has started, so the caller must learn its ID
}

// SubmitRows is [Client.Submit] for rows that come from a query or an API. Each row has
// its values by column name, and gets the checks of a file's row. An error of the
// iterator refuses them all.
func (c *Client) SubmitRows(
	ctx context.Context, imp *importer.Importer, rows iter.Seq2[map[string]any, error], opts SubmitOptions,
) (*Status, error) {
	file := rowsAsFile(plan.Of(imp), rows, &opts.Read)
	defer file.Close()
	return c.Submit(ctx, imp, file, opts)
}

// ownership is how Run's import differs from others.
type ownership struct {
	lease  time.Duration
	dryRun bool
}

// submit starts an import, and returns its spec or that of an earlier upload with the same key.
func (c *Client) submit(
	ctx context.Context, p *plan.Plan, file io.Reader, opts SubmitOptions, owner ownership,
) (spec *tracker.Spec, isNew bool, err error) {
	if err := opts.validate(); err != nil {
		return nil, false, err
	}
	ctx, span, meta, err := startUpload(ctx, p.Name, opts)
	if err != nil {
		return nil, false, err
	}
	defer func() { engine.EndSpan(span, err) }()

	id, err := c.newID(ctx)
	if err != nil {
		return nil, false, fmt.Errorf("storing the rows: %w", err)
	}
	fileHash := func() string { return "" }
	if !owner.dryRun && (opts.Key != "" || p.AppliesTwice()) {
		file, fileHash = hashing(file)
	}
	imp := &plan.Import{Plan: p, ID: id, File: opts.File, Tenant: opts.Tenant, Params: opts.Params}
	sheet, err := read(ctx, imp, file, opts.Read)
	if err != nil {
		return nil, false, err
	}
	defer sheet.Close()

	u := newUpload(imp, sheet, opts, owner.dryRun)
	u.Spec.Meta = meta
	if c.tracker.Kept() {
		u.Spec.Targets = p.Targets()
	}
	u.identify(p, fileHash(), opts)
	spec, err = c.register(ctx, u)
	if err != nil {
		return nil, false, err
	}
	span.SetAttributes(engine.ImportAttribute(spec.ID))
	return spec, spec.ID == id, c.seal(context.WithoutCancel(ctx), spec, owner.lease) // from here there is no way back
}

// newID returns the ID of an upload that begins now. IDs say which of two files is the
// older, so all follow the store's clock.
func (c *Client) newID(ctx context.Context) (string, error) {
	if err := c.store.CheckAccess(ctx); err != nil {
		return "", err
	}
	now, err := c.store.Redis.Time(ctx).Result()
	if err != nil {
		return "", err
	}
	id, err := ulid.New(ulid.Timestamp(now), c.entropy)
	return id.String(), err
}

func (c *Client) seal(ctx context.Context, spec *tracker.Spec, own time.Duration) error {
	effects, err := c.tracker.Seal(ctx, spec.ID, own)
	switch {
	case errors.Is(err, tracker.ErrElsewhere): // the key's import, which runs there
	case errors.Is(err, tracker.ErrDeleted):
		return errorf(ErrConflict,
			"the key belongs to import %s, which was deleted and waits for a worker to purge its ledger; start one", spec.ID)
	case err != nil:
		return fmt.Errorf("starting import %s: %w", spec.ID, err)
	}
	c.store.Apply(ctx, spec, effects)
	return nil
}

// upload is an import on its way into the store.
type upload struct {
	tracker.Upload
	entry tracker.Entry
	// sameFile names the list of the imports of this file, if it would apply twice.
	sameFile string
	again    bool
}

func newUpload(imp *plan.Import, sheet *intake.Sheet, opts SubmitOptions, dryRun bool) *upload {
	p, now := imp.Plan, uploadTime(imp.ID)
	u := &upload{again: opts.Read.Again}
	u.entry = tracker.Entry{ID: imp.ID, Importer: p.Name, File: imp.File, Tenant: imp.Tenant, Params: imp.Params}
	u.Upload = tracker.Upload{
		Spec: tracker.Spec{
			ID: imp.ID, Identity: imp.ID, Importer: p.Name, File: imp.File, CreatedAt: now, DryRun: dryRun,
			Rows: sheet.Rows, Records: sheet.Records, Excluded: sheet.Excluded, Bytes: sheet.Bytes(),
			Layout: sheet.Layout, Warnings: sheet.Warnings, Tenant: imp.Tenant, Params: maps.Clone(imp.Params),
			JobVersion: *cmp.Or(opts.JobVersion, new(1)),
		},
		MaxErrors: opts.MaxErrors, AllowMissing: opts.AllowMissing, Retention: cmp.Or(opts.Retention, defaultRetention),
		Page: sheet.Page, ExcludedPage: sheet.ExcludedPage, Links: sheet.Links,
	}
	for _, step := range p.Steps {
		u.Spec.Steps = append(u.Spec.Steps, tracker.StepSpec{
			Name: step.Name, Undo: step.Undo != nil, Ledger: step.Purge != nil,
			Once: step.Once, Ordered: step.Ordered, NotTried: dryRun && !step.DryRun,
		})
		if step.Ordered && u.Depths == nil {
			u.Depths = record.EncodeDepths(sheet.Depths)
		}
	}
	if !dryRun {
		u.Listeners = len(p.Listeners)
	}
	invalid := outcome.Writer{Origin: outcome.Origin{Pass: 1, At: now}}
	for _, r := range sheet.Invalid {
		invalid.Add(r.Record, r.Rows, &outcome.Outcome{State: outcome.Invalid})
		u.Spec.Invalid += r.Rows
	}
	u.Counts.Failed = u.Spec.Invalid
	u.Invalid = invalid.Segments()
	return u
}

// register stages an upload and enters it in the index. It returns the spec of the
// import to seal: its own, or that of an earlier upload with the same key.
func (c *Client) register(ctx context.Context, u *upload) (spec *tracker.Spec, err error) {
	defer func() {
		if spec != &u.Spec {
			detached := context.WithoutCancel(ctx)
			_ = c.tracker.Unstage(detached, u.Spec.ID) // or else it expires
			_ = c.store.Forget(detached, u.Spec.ID)
		}
	}()
	if err := c.tracker.Stage(ctx, &u.Upload); err != nil {
		return nil, fmt.Errorf("storing the rows: %w", err)
	}
	for {
		id, err := c.tracker.Register(ctx, u.entry)
		if err != nil {
			return nil, fmt.Errorf("storing the rows: %w", err)
		}
		if id == u.Spec.ID {
			break
		}
		earlier, err := c.holderOfKey(ctx, id, u)
		if earlier != nil || err != nil {
			return earlier, err
		}
	}
	if err := c.refuseRepeat(ctx, u); err != nil {
		return nil, err
	}
	return &u.Spec, nil
}
