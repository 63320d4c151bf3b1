package tracker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/tasks"
)

// Snapshot is an import at one moment.
type Snapshot struct {
	Spec     *Spec  `json:"-"`
	State    string `json:"state"`
	Reason   string `json:"reason"`
	Pass     int    `json:"pass"`
	Undo     bool   `json:"undo"`
	Revision int    `json:"revision"`
	Position int    `json:"position"` // batches opened in this pass
	Owned    bool   `json:"owned"`

	Counts     Counts    `json:"-"`
	OpenItems  int       `json:"-"`
	OldestItem time.Time `json:"-"`
	Earlier    Sample    `json:"-"` // a dozen samples back; zero while stalled
	Now        time.Time `json:"-"` // by Redis's clock, like the other times
	FinishedAt time.Time `json:"-"`
	ExpiresAt  time.Time `json:"-"`
}

// Sample is the count at one moment.
type Sample struct {
	At   time.Time
	Done int
}

func parseSample(text string) Sample {
	at, done, _ := strings.Cut(text, ",")
	return Sample{moment(at), number(done)}
}

// Snapshot reads an import, or returns ErrGone.
func (t *Tracker) Snapshot(ctx context.Context, id string) (*Snapshot, error) {
	values, _, err := run(ctx, t, "status", id, struct{}{})
	if err != nil {
		return nil, err
	}
	s := &Snapshot{
		OpenItems: number(values[1]), Earlier: parseSample(values[3]),
		Now: moment(values[4]), FinishedAt: moment(values[5]), ExpiresAt: moment(values[6]),
	}
	if err := json.Unmarshal([]byte(values[0]), s); err != nil {
		return nil, err
	}
	if s.Spec, err = t.Spec(ctx, id); err != nil {
		return nil, err
	}
	if oldest, err := tasks.ParseKey(values[2]); err == nil {
		s.OldestItem = oldest.CreatedAt
	}
	fields := map[string]int{}
	for pair := range slices.Chunk(values[7:], 2) {
		fields[pair[0]] = number(pair[1])
	}
	s.Counts = parseCounts(len(s.Spec.Steps), fields)
	return s, nil
}

// Samples returns the count over time in the current pass.
func (t *Tracker) Samples(ctx context.Context, id string) ([]Sample, error) {
	stored, err := t.rdb.LRange(ctx, key(id, "samples"), 0, -1).Result()
	samples := make([]Sample, len(stored))
	for i, text := range stored {
		samples[i] = parseSample(text)
	}
	return samples, err
}

// Item is an entry of the items table.
type Item struct {
	Key     string
	Payload []byte
	Claim
}

// Items returns the items table in insertion order.
func (t *Tracker) Items(ctx context.Context, id string) ([]Item, error) {
	tx := t.rdb.TxPipeline()
	payloads, claims := tx.HGetAll(ctx, key(id, "items")), tx.HGetAll(ctx, key(id, "claims"))
	if _, err := tx.Exec(ctx); err != nil {
		return nil, err
	}
	var items []Item
	for _, itemKey := range slices.Sorted(maps.Keys(payloads.Val())) {
		item := Item{Key: itemKey, Payload: []byte(payloads.Val()[itemKey])}
		if err := json.Unmarshal([]byte(claims.Val()[itemKey]), &item.Claim); err != nil {
			return nil, fmt.Errorf("item %s: %w", itemKey, err)
		}
		items = append(items, item)
	}
	return items, nil
}

// Records returns one page of an import's records.
func (t *Tracker) Records(ctx context.Context, spec *Spec, page int, detail record.Detail) ([]record.Record, error) {
	data, err := t.stored(ctx, spec, strconv.Itoa(page))
	if err != nil {
		return nil, err
	}
	return record.DecodePage(data, page, spec.Layout, detail)
}

// Links returns the references between an import's records.
func (t *Tracker) Links(ctx context.Context, spec *Spec) ([]record.Link, error) {
	data, err := t.stored(ctx, spec, "links")
	if err != nil {
		return nil, err
	}
	return record.DecodeLinks(data)
}

func (t *Tracker) stored(ctx context.Context, spec *Spec, field string) ([]byte, error) {
	data, err := t.rdb.HGet(ctx, key(spec.ID, "pages"), field).Bytes()
	if errors.Is(err, redis.Nil) {
		return nil, fmt.Errorf("the rows of import %s are not in Redis (deleted, expired or evicted): %w", spec.ID, ErrGone)
	}
	return data, err
}

// Outcomes returns the outcomes of the pages from first up to, but not including, end.
func (t *Tracker) Outcomes(ctx context.Context, spec *Spec, first, end int) ([]*outcome.Page, error) {
	var fields []string
	for page := first; page < end; page++ {
		fields = append(fields, strconv.Itoa(page))
	}
	lengths, err := t.outcomeFields(ctx, spec, fields)
	if err != nil {
		return nil, err
	}
	var numbered []string
	for i, length := range lengths {
		for n := range number(length) {
			numbered = append(numbered, fields[i]+":"+strconv.Itoa(n+1))
		}
	}
	segments, err := t.outcomeFields(ctx, spec, numbered)
	if err != nil {
		return nil, err
	}
	pages := make([]*outcome.Page, len(lengths))
	for i, length := range lengths {
		if pages[i], err = outcome.Fold(first+i, len(spec.Steps), segments[:number(length)]); err != nil {
			return nil, err
		}
		segments = segments[number(length):]
	}
	return pages, nil
}

func (t *Tracker) outcomeFields(ctx context.Context, spec *Spec, fields []string) ([]string, error) {
	var values []string
	for chunk := range slices.Chunk(fields, 2048) { // keeps each call short
		reply, err := t.rdb.HMGet(ctx, key(spec.ID, "outcomes"), chunk...).Result()
		if err != nil {
			return nil, err
		}
		values = append(values, texts(reply)...)
	}
	return values, nil
}

// EachTrack calls fn for each of an import's records in order.
func (t *Tracker) EachTrack(ctx context.Context, spec *Spec, fn func(index int, track outcome.Track)) error {
	const pagesAtOnce = 32
	for first, pages := 0, record.Pages(spec.Records); first < pages; first += pagesAtOnce {
		folded, err := t.Outcomes(ctx, spec, first, min(first+pagesAtOnce, pages))
		if err != nil {
			return err
		}
		for i, page := range folded {
			start := (first + i) * record.PageSize
			for index := start; index < min(start+record.PageSize, spec.Records); index++ {
				fn(index, page.Track(index))
			}
		}
	}
	return nil
}
