package tracker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oklog/ulid/v2"
	"github.com/redis/go-redis/v9"

	"github.com/rowstep/rowstep/internal/dev/golden"
	"github.com/rowstep/rowstep/internal/dev/testserver"
	"github.com/rowstep/rowstep/internal/localstore/memory"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/tasks"
)

var ctx = context.Background()

func openEmbedded(t *testing.T) redis.UniversalClient {
	store, err := memory.Open()
	check(t, err)
	t.Cleanup(func() { _ = store.Close() })
	return store.Client
}

func onBothStores(t *testing.T, test func(*testing.T, *Tracker)) {
	t.Run("embedded", func(t *testing.T) { t.Parallel(); test(t, New(openEmbedded(t))) })
	t.Run("redis", func(t *testing.T) { t.Parallel(); test(t, New(testserver.Redis(t).Client())) })
}

// failer is a *testing.T or a *rapid.T.
type failer interface {
	Helper()
	Fatal(args ...any)
	Fatalf(format string, args ...any)
}

func check(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newUpload(id string, records, steps, version int) *Upload {
	u := &Upload{
		Spec: Spec{ID: id, Identity: id, Importer: "parts", Rows: records, Records: records, JobVersion: version,
			Layout: &record.Layout{}},
		Retention: time.Hour, Page: func(int) ([]byte, error) { return []byte("page"), nil },
	}
	for i := range steps {
		u.Spec.Steps = append(u.Spec.Steps, StepSpec{Name: fmt.Sprint("step", i)})
	}
	return u
}

// start stages and seals an upload, and returns the task of its first open item.
func start(t failer, tr *Tracker, u *Upload) Task {
	t.Helper()
	check(t, tr.Stage(ctx, u))
	effects, err := tr.Seal(ctx, u.Spec.ID, 0)
	check(t, err)
	return effects.Tasks[0]
}

// openFirst opens the first step with items of one size, and returns their tasks.
func openFirst(t failer, tr *Tracker, u *Upload, size, window int) []Task {
	t.Helper()
	lease, _, err := tr.Claim(ctx, u.Spec.ID, start(t, tr, u).Key, time.Minute, window)
	check(t, err)
	effects, err := lease.Open(ctx, &Batch{Todo: Ranges{{0, u.Spec.Records}}, Size: size, Fixed: true, Extra: u.Spec.Meta})
	check(t, err)
	return effects.Tasks
}

func TestNothingRunsBeforeTheSeal(t *testing.T) {
	onBothStores(t, func(t *testing.T, tr *Tracker) {
		u := newUpload(ulid.Make().String(), 3000, 1, 1)
		id := u.Spec.ID
		check(t, tr.Stage(ctx, u))
		found, err := tr.Tick(ctx, id, Look{})
		if _, statusErr := tr.Snapshot(ctx, id); err != nil || len(found.Tasks) > 0 || !errors.Is(statusErr, ErrGone) {
			t.Errorf("a staged import gave %+v, %v and %v", found, err, statusErr)
		}
		for _, part := range []string{"import", "pages"} {
			if ttl := tr.rdb.TTL(ctx, key(id, part)).Val(); ttl <= 0 {
				t.Errorf("an abandoned upload's %s would stay", part)
			}
		}
		check(t, tr.rdb.HDel(ctx, key(id, "pages"), "1").Err())
		if _, err := tr.Seal(ctx, id, 0); !errors.Is(err, ErrIncomplete) {
			t.Errorf("sealing without a page: %v", err)
		}
	})
}

func TestOnlyAWindowOfItemsIsOutInInsertionOrder(t *testing.T) {
	onBothStores(t, func(t *testing.T, tr *Tracker) {
		for version := range 2 {
			u := newUpload(ulid.Make().String(), 100, 1, version)
			sent := openFirst(t, tr, u, 10, 4)
			items, err := tr.Items(ctx, u.Spec.ID)
			check(t, err)
			if len(sent) != 4 || len(items) != 4 {
				t.Fatalf("%d tasks for %d items, want 4", len(sent), len(items))
			}
			for i, item := range items {
				k, err := tasks.ParseKey(item.Key)
				check(t, err)
				envelope, err := tasks.Decode(k.EntryID, item.Payload)
				check(t, err)
				if envelope.Version != version || k.String() != sent[i].Key ||
					envelope.Body.Ranges[0] != (tasks.Range{10 * i, 10*i + 10}) {
					t.Errorf("item %d is %s: %s", i, item.Key, item.Payload)
				}
			}
		}
	})
}

func TestEnvelopeTimesAreTheStoresClock(t *testing.T) {
	for _, date := range []string{"2000-01-01T00:00:00Z", "2028-02-29T23:59:59.999Z", "2028-03-01T00:00:00Z",
		"2100-03-01T12:30:05.07Z"} {
		synctest.Test(t, func(t *testing.T) {
			want, err := time.Parse(time.RFC3339, date)
			check(t, err)
			time.Sleep(time.Until(want))
			tr, u := New(openEmbedded(t)), newUpload(ulid.Make().String(), 1, 1, 1)
			start(t, tr, u)
			items, err := tr.Items(ctx, u.Spec.ID)
			check(t, err)
			k, _ := tasks.ParseKey(items[0].Key)
			envelope, err := tasks.Decode(k.EntryID, items[0].Payload)
			check(t, err)
			if !envelope.Metadata.CreatedAt.Equal(want) || !ulid.MustParse(string(k.EntryID[1:])).Timestamp().Equal(want) {
				t.Errorf("at %s the item is %s: %s", date, k, items[0].Payload)
			}
		})
	}
}

func TestNewerFormatIsLeftAlone(t *testing.T) {
	onBothStores(t, func(t *testing.T, tr *Tracker) {
		u := newUpload(ulid.Make().String(), 1, 1, 1)
		task := start(t, tr, u)
		check(t, tr.rdb.HSet(ctx, key(u.Spec.ID, "import"), "format", format+1).Err())
		if _, _, err := tr.Claim(ctx, u.Spec.ID, task.Key, time.Minute, 1); !errors.Is(err, record.ErrNewerFormat) {
			t.Errorf("claiming: %v", err)
		}
	})
}

func TestStoredKeys(t *testing.T) {
	for version := range 2 {
		synctest.Test(t, func(t *testing.T) { // for a fixed clock
			tr, u := New(openEmbedded(t)), newUpload("01K0000000ABCDEFGHJKMNPQRS", 30, 2, version)
			u.Spec.Meta = map[string]string{"aws_message_id": "m-1"}
			_, err := tr.Register(ctx, Entry{ID: u.Spec.ID, Importer: "parts", Tenant: "north", Key: "digest"})
			check(t, err)
			lease, _, err := tr.Claim(ctx, u.Spec.ID, openFirst(t, tr, u, 2, 2)[0].Key, time.Minute, 2)
			check(t, err)
			time.Sleep(time.Second)
			w := outcome.Writer{Origin: outcome.Origin{Pass: 1, Attempt: 1, At: time.Now()}}
			w.Add(0, 1, &outcome.Outcome{State: outcome.Succeeded})
			w.Add(1, 1, &outcome.Outcome{State: outcome.Erred, Message: "no"})
			_, err = lease.Commit(ctx, &Commit{
				Segments: w.Segments(), Erred: Ranges{{1, 2}}, Backoff: time.Second,
				Counts: Counts{Retries: 1, Steps: []StepCounts{{Done: 1, Notes: map[string]int{"a note": 1}}}},
			})
			check(t, err)
			golden.Check(t, fmt.Sprintf("keys-format2-job%d.txt", version), []byte(describe(tr.rdb)))
		})
	}
}

func describe(rdb redis.UniversalClient) string {
	var text strings.Builder
	for _, name := range slices.Sorted(slices.Values(rdb.Keys(ctx, "*").Val())) {
		kind := rdb.Type(ctx, name).Val()
		fmt.Fprintf(&text, "%s (%s)\n", name, kind)
		switch kind {
		case "hash":
			fields := rdb.HGetAll(ctx, name).Val()
			for _, field := range slices.Sorted(maps.Keys(fields)) {
				fmt.Fprintf(&text, "\t%s %#q\n", field, fields[field])
			}
		case "zset":
			for _, z := range rdb.ZRangeWithScores(ctx, name, 0, -1).Val() {
				fmt.Fprintf(&text, "\t%s %.0f\n", z.Member, z.Score)
			}
		default:
			fmt.Fprintf(&text, "\t%q\n", rdb.LRange(ctx, name, 0, -1).Val())
		}
	}
	return regexp.MustCompile(`"token":"\w+"`).ReplaceAllString(text.String(), `"token":"…"`)
}

func TestRecordsHandedBackAreCutInRisingOrder(t *testing.T) {
	onBothStores(t, func(t *testing.T, tr *Tracker) {
		u := newUpload(ulid.Make().String(), 8, 1, 0)
		var leases []*Lease
		for _, task := range openFirst(t, tr, u, 4, 2) {
			lease, _, err := tr.Claim(ctx, u.Spec.ID, task.Key, time.Minute, 2)
			check(t, err)
			leases = append(leases, lease)
		}
		for i, lease := range leases {
			_, err := lease.Commit(ctx, &Commit{Rest: Ranges{{4*i + 2, 4*i + 4}}, Halt: &Halt{Kind: Pause}})
			check(t, err)
		}
		_, err := tr.Control(ctx, u.Spec.ID, ActionResume, "")
		check(t, err)
		items, err := tr.Items(ctx, u.Spec.ID)
		check(t, err)
		if len(items) != 2 || !strings.Contains(string(items[1].Payload), "[[2,4]]") {
			t.Errorf("the items are %+v", items)
		}
	})
}

func TestItemsShrinkTowardsTheEndButNotBelowTheLeast(t *testing.T) {
	onBothStores(t, func(t *testing.T, tr *Tracker) {
		for least, want := range map[int]string{0: "[25 19 14 11]", 20: "[25 20 20 20]", 40: "[40 40 20]"} {
			u := newUpload(ulid.Make().String(), 100, 1, 1)
			lease, _, err := tr.Claim(ctx, u.Spec.ID, start(t, tr, u).Key, time.Minute, 4)
			check(t, err)
			_, err = lease.Open(ctx, &Batch{Todo: Ranges{{0, 100}}, Size: 40, Least: least})
			check(t, err)
			items, err := tr.Items(ctx, u.Spec.ID)
			check(t, err)
			var sizes []int
			for _, item := range items {
				k, err := tasks.ParseKey(item.Key)
				check(t, err)
				envelope, err := tasks.Decode(k.EntryID, item.Payload)
				check(t, err)
				sizes = append(sizes, Ranges(envelope.Body.Ranges).Len())
			}
			if fmt.Sprint(sizes) != want {
				t.Errorf("with at least %d, the items have %v records, want %s", least, sizes, want)
			}
		}
	})
}
