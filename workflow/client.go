package workflow

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"log/slog"
	"regexp"
	"strings"

	"github.com/oklog/ulid/v2"
	"github.com/redis/go-redis/v9"

	"github.com/rowstep/rowstep/internal/engine"
	"github.com/rowstep/rowstep/internal/engine/tracker"
)

// Client submits, watches and controls imports. It is safe for concurrent use,
// and holds nothing that needs closing.
type Client struct {
	tracker *tracker.Tracker
	store   *engine.Store
	// entropy keeps this client's IDs of one millisecond in order, whatever others make meanwhile.
	entropy io.Reader
}

// ClientOptions configures a [Client].
type ClientOptions struct {
	Logger *slog.Logger // by default slog.Default()
}

// NewClient returns a client on the caller's Redis client, which it never closes.
func NewClient(rdb redis.UniversalClient, opts ClientOptions) *Client {
	entropy := &ulid.LockedMonotonicReader{MonotonicReader: ulid.Monotonic(rand.Reader, 0)}
	store := engine.NewStore(rdb, cmp.Or(opts.Logger, slog.Default()))
	return &Client{entropy: entropy, tracker: store.Tracker, store: store}
}

// Ping reports whether Redis answers.
func (c *Client) Ping(ctx context.Context) error { return c.store.Redis.Ping(ctx).Err() }

// mayChange refuses a Redis user who lacks a right, since a script that is stopped half-way
// would leave an import half changed.
func (c *Client) mayChange(ctx context.Context) error {
	if err := c.store.CheckAccess(ctx); errors.Is(err, tracker.ErrNoAccess) {
		return err
	}
	return nil // any other trouble is for the change itself to report
}

var idPattern = regexp.MustCompile(`^[0-9A-Z]{1,26}$`)

// resolve returns the ID that a prefix stands for.
func (c *Client) resolve(ctx context.Context, prefix string) (string, error) {
	id := strings.ToUpper(strings.TrimSpace(prefix))
	if !idPattern.MatchString(id) {
		return "", errorf(ErrNotFound, "%q is not an import ID", prefix)
	}
	if len(id) == ulid.EncodedSize {
		return id, nil
	}
	ids, err := c.tracker.WithPrefix(ctx, id, 2)
	switch {
	case err != nil:
		return "", err
	case len(ids) == 0:
		return "", explain(id, tracker.ErrGone)
	case len(ids) > 1:
		return "", errorf(ErrNotFound, "several imports start with %s; give more of the ID", id)
	}
	return ids[0], nil
}

// snapshot reads the import that an ID or a prefix names, if it is whole.
func (c *Client) snapshot(ctx context.Context, prefix string) (*tracker.Snapshot, error) {
	s, err := c.snapshotAsItIs(ctx, prefix)
	if err == nil && s.Damaged {
		return nil, errorf(ErrConflict, "import %s: %w; it can only be deleted", s.Spec.ID, tracker.ErrEvicted)
	}
	return s, err
}

func (c *Client) snapshotAsItIs(ctx context.Context, prefix string) (*tracker.Snapshot, error) {
	id, err := c.resolve(ctx, prefix)
	if err != nil {
		return nil, err
	}
	s, err := c.tracker.Snapshot(ctx, id)
	if err == nil && s.State == tracker.Canceled && s.FinishedAt.IsZero() {
		// It waits for leases, whose holder may have been the last worker.
		var found tracker.Finding
		found, err = c.tracker.Tick(ctx, id, tracker.Look{})
		if err == nil {
			c.store.Apply(ctx, s.Spec, found.Effects)
			s, err = c.tracker.Snapshot(ctx, id)
		}
	}
	return s, explain(id, err)
}

func gone(err error) bool { return errors.Is(err, tracker.ErrGone) }
