package tracker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
)

// The index finds imports. It has a hash tag of its own, so it never changes in
// the same script as an import: an import is entered before it is sealed, and
// taken out by whoever next finds it gone.
var (
	indexImports = key("index", "imports")
	indexEntries = key("index", "entries")
	indexDue     = key("index", "due")
	indexKeys    = []string{indexImports, indexEntries, indexDue, key("index", "keys")}

	registerScript = script("register")
	forgetScript   = script("forget")
	dueScript      = script("due")
)

// Entry is what the index knows of an import.
type Entry struct {
	ID       string            `json:"-"`
	Importer string            `json:"importer"`
	Tenant   string            `json:"tenant,omitempty"`
	Params   map[string]string `json:"params,omitempty"`
	Key      string            `json:"key,omitempty"` // a digest of importer, tenant and upload key
}

// Register enters a staged import and returns its ID, or returns the ID of the
// import that already has its Key.
func (t *Tracker) Register(ctx context.Context, e Entry) (string, error) {
	data, err := json.Marshal(e)
	if err != nil {
		return "", err
	}
	return registerScript.Run(ctx, t.rdb, indexKeys, e.ID, data, e.Key).Text()
}

// Forget takes an import out of the index if it is really gone, and returns its
// importer, or "" if it did nothing.
func (t *Tracker) Forget(ctx context.Context, id string) (importer string, err error) {
	if n, err := t.rdb.Exists(ctx, key(id, "import")).Result(); err != nil || n > 0 {
		return "", err
	}
	data, err := forgetScript.Run(ctx, t.rdb, indexKeys, id).Text()
	if errors.Is(err, redis.Nil) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	var e Entry
	err = json.Unmarshal([]byte(data), &e)
	return e.Importer, err
}

// WithPrefix returns up to limit IDs that start with prefix.
func (t *Tracker) WithPrefix(ctx context.Context, prefix string, limit int) ([]string, error) {
	return t.rdb.ZRangeArgs(ctx, redis.ZRangeArgs{
		Key: indexImports, ByLex: true, Start: "[" + prefix, Stop: "(" + prefix + "~", Count: int64(limit),
	}).Result()
}

// Entries returns up to limit entries, newest first, that are older than the ID
// before, or the newest of all for "".
func (t *Tracker) Entries(ctx context.Context, before string, limit int) ([]Entry, error) {
	upper := "+"
	if before != "" {
		upper = "(" + before
	}
	ids, err := t.rdb.ZRevRangeByLex(ctx, indexImports, &redis.ZRangeBy{Min: "-", Max: upper, Count: int64(limit)}).Result()
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	stored, err := t.rdb.HMGet(ctx, indexEntries, ids...).Result()
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, len(ids))
	for i, data := range texts(stored) {
		if entries[i].ID = ids[i]; data == "" { // forgotten just now
			continue
		}
		if err := json.Unmarshal([]byte(data), &entries[i]); err != nil {
			return nil, fmt.Errorf("index entry %s: %w", ids[i], err)
		}
	}
	return entries, nil
}

// TakeDue returns up to limit imports that are due for a Tick, and makes them
// due again after next.
func (t *Tracker) TakeDue(ctx context.Context, next time.Duration, limit int) ([]string, error) {
	return dueScript.Run(ctx, t.rdb, []string{indexDue}, next.Milliseconds(), "", limit).StringSlice()
}

// SetDue makes an import due for a Tick after next.
func (t *Tracker) SetDue(ctx context.Context, id string, next time.Duration) error {
	return dueScript.Run(ctx, t.rdb, []string{indexDue}, next.Milliseconds(), id).Err()
}

// Active returns the imports that are due within a few seconds, which includes
// all that have not finished.
func (t *Tracker) Active(ctx context.Context) ([]string, error) {
	now, err := t.rdb.Time(ctx).Result()
	if err != nil {
		return nil, err
	}
	return t.rdb.ZRangeArgs(ctx, redis.ZRangeArgs{
		Key: indexDue, ByScore: true, Start: "-inf", Stop: now.Add(5 * time.Second).UnixMilli(),
	}).Result()
}
