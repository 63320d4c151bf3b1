package tracker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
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
	indexLists   = key("index", "lists")
	indexKeys    = []string{indexImports, indexEntries, indexDue, key("index", "keys"), indexLists}

	registerScript = script("register")
	forgetScript   = script("forget")
	dueScript      = script("due")
	listScript     = script("list")
)

// Index is what is known of all imports together.
type Index interface {
	// Register enters a staged import and returns its ID, or returns the ID of the
	// import that already has its Key.
	Register(ctx context.Context, e Entry) (string, error)
	// Forget takes an import out of the index and its lists if it is really gone, and
	// returns its importer, or "" if it did nothing.
	Forget(ctx context.Context, id string) (importer string, err error)
	// WithPrefix returns up to limit IDs that start with prefix.
	WithPrefix(ctx context.Context, prefix string, limit int) ([]string, error)
	// Entries returns up to limit entries, newest first, that are older than the ID
	// before and newer than the ID after. "" is no bound.
	Entries(ctx context.Context, before, after string, limit int) ([]Entry, error)
	// Join puts a member at the end of a list unless it is there, and returns those
	// ahead of it. A member starts with an import's ID.
	Join(ctx context.Context, list, member string) (ahead []string, err error)
	// Leave removes a member from a list, and returns the first that is left, or "".
	Leave(ctx context.Context, list, member string) (first string, err error)
}

// Entry is what the index knows of an import.
type Entry struct {
	ID       string            `json:"-"`
	Importer string            `json:"importer"`
	File     string            `json:"file,omitempty"` // format 1 lacks it
	Tenant   string            `json:"tenant,omitempty"`
	Params   map[string]string `json:"params,omitempty"`
	Key      string            `json:"key,omitempty"`   // a digest of importer, tenant and upload key
	Lists    []string          `json:"lists,omitempty"` // those that it may join
}

type redisIndex struct{ rdb redis.UniversalClient }

func (x redisIndex) Register(ctx context.Context, e Entry) (string, error) {
	data, err := json.Marshal(e)
	if err != nil {
		return "", err
	}
	return registerScript.Run(ctx, x.rdb, indexKeys, e.ID, data, e.Key).Text()
}

func (x redisIndex) Forget(ctx context.Context, id string) (importer string, err error) {
	if n, err := x.rdb.Exists(ctx, key(id, "import")).Result(); err != nil || n > 0 {
		return "", err
	}
	// A Redis that evicts may have taken that key and left the others.
	if err := x.rdb.Unlink(ctx, Keys(id)...).Err(); err != nil {
		return "", err
	}
	data, err := forgetScript.Run(ctx, x.rdb, indexKeys, id).Text()
	if errors.Is(err, redis.Nil) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	var e Entry
	err = json.Unmarshal([]byte(data), &e)
	return e.Importer, err
}

func (x redisIndex) WithPrefix(ctx context.Context, prefix string, limit int) ([]string, error) {
	return x.rdb.ZRangeArgs(ctx, redis.ZRangeArgs{
		Key: indexImports, ByLex: true, Start: "[" + prefix, Stop: "(" + prefix + "~", Count: int64(limit),
	}).Result()
}

func (x redisIndex) Entries(ctx context.Context, before, after string, limit int) ([]Entry, error) {
	span := &redis.ZRangeBy{Min: "-", Max: "+", Count: int64(limit)}
	if after != "" {
		span.Min = "(" + after
	}
	if before != "" {
		span.Max = "(" + before
	}
	ids, err := x.rdb.ZRevRangeByLex(ctx, indexImports, span).Result()
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	stored, err := x.rdb.HMGet(ctx, indexEntries, ids...).Result()
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, len(ids))
	for i, data := range texts(stored) {
		entries[i].ID = ids[i]
		if data == "" { // forgotten just now
			continue
		}
		if err := json.Unmarshal([]byte(data), &entries[i]); err != nil {
			return nil, fmt.Errorf("index entry %s: %w", ids[i], err)
		}
	}
	return entries, nil
}

func (x redisIndex) Join(ctx context.Context, list, member string) ([]string, error) {
	ahead, err := listScript.Run(ctx, x.rdb, []string{indexLists}, "join", list, member).Text()
	return strings.FieldsFunc(ahead, func(r rune) bool { return r == ',' }), err
}

func (x redisIndex) Leave(ctx context.Context, list, member string) (string, error) {
	return listScript.Run(ctx, x.rdb, []string{indexLists}, "leave", list, member).Text()
}

// Schedule makes an import due for a Tick now, also one that the reconciler did not know.
func (t *Tracker) Schedule(ctx context.Context, id string) error {
	return t.rdb.ZAdd(ctx, indexDue, redis.Z{Member: id}).Err()
}

// Unschedule keeps the reconciler away from an import.
func (t *Tracker) Unschedule(ctx context.Context, id string) error {
	return t.rdb.ZRem(ctx, indexDue, id).Err()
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
