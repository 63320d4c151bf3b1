package workflow_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/tasks"
	"github.com/rowstep/rowstep/workflow"
)

func (r *rig) deadLetters(id string) []workflow.DeadLetter {
	r.t.Helper()
	var letters []workflow.DeadLetter
	for letter, err := range r.DeadLetters(r.ctx, workflow.DeadLetterOptions{Import: id}) {
		r.check(err)
		letters = append(letters, letter)
	}
	return letters
}

// Both job versions must give the same outcomes.
func TestErrorsRetryTheRowAlone(t *testing.T) {
	for version := range 2 {
		t.Run(fmt.Sprint("version ", version), func(t *testing.T) {
			inBubble(t, func(r *rig) {
				var seen calls
				imp := r.importer(step{Name: "build", Attempts: 3, Timeout: time.Second,
					Run: seen.of(func(ctx context.Context, row *row) error {
						switch sku, first := row.Value.SKU, row.Attempt() == 1; {
						case sku == "P2" && first:
							return errors.New("hiccup")
						case sku == "P3" && first:
							panic("oops")
						case sku == "P4" && first:
							<-ctx.Done()
						case sku == "P5":
							return fmt.Errorf("broken %d", row.Attempt())
						}
						return nil
					})}, step{Name: "event", Run: pass})
				r.work(imp, workflow.WorkerOptions{})
				s := r.wait(r.submit(imp, numbered(6),
					workflow.SubmitOptions{JobVersion: &version, Meta: map[string]string{"aws_message_id": "m-1"}}))
				r.want(s, "completed 12/12 succeeded=5 dead=1")
				want := map[string]int{"build P2": 2, "build P3": 2, "build P4": 2, "build P5": 3}
				if got := repeated(seen.take()); !maps.Equal(got, want) || s.Retries != 5 {
					r.t.Errorf("repeated %v with %d retries, want %v with 5", got, s.Retries, want)
				}
				letters := r.deadLetters(s.ID)
				if len(letters) != 1 || letters[0].Row != 6 || letters[0].Attempts != 3 {
					r.t.Fatalf("the dead letters are %+v", letters)
				}
				wantList(r.t, "errors", letters[0].Errors, "broken 1", "broken 2", "broken 3")
				if got := letters[0].Meta["aws_message_id"]; got != []string{"", "m-1"}[version] {
					r.t.Errorf("the letter's metadata has %q", got)
				}
			})
		})
	}
}

func TestEnvelopeFollowsRetries(t *testing.T) {
	inBubble(t, func(r *rig) {
		imp := r.importer(step{Name: "build", Run: func(context.Context, *row) error { return errors.New("no") }})
		r.work(imp, workflow.WorkerOptions{})
		id := r.submit(imp, numbered(1), workflow.SubmitOptions{Meta: map[string]string{"k": `"v"`}})
		r.until(id, func(s *workflow.Status) bool { return s.Retries == 2 })
		items, err := r.Items(r.ctx, id)
		r.check(err)
		if len(items) != 1 || items[0].State != "waiting" || items[0].Attempt != 3 || items[0].Queue != id {
			r.t.Fatalf("the items are %+v", items)
		}
		envelope, err := tasks.Decode(tasks.JobID(items[0].EntryID), items[0].Payload)
		r.check(err)
		m := envelope.Metadata
		if gap := m.UpdatedAt.Sub(m.CreatedAt); m.Retry != 2 || gap < 750*time.Millisecond || m.Extra["k"] != `"v"` ||
			time.Since(m.CreatedAt) > time.Minute {
			r.t.Errorf("the envelope is %s", items[0].Payload)
		}
	})
}

func TestDeadLettersAreRequeuedAndDropped(t *testing.T) {
	inBubble(t, func(r *rig) {
		var mended atomic.Bool
		s := r.run(r.importer(step{Name: "build", Attempts: 1, Run: func(_ context.Context, row *row) error {
			if row.Value.SKU != "KIT" && !mended.Load() {
				return errors.New("down")
			}
			return nil
		}}, step{Name: "event", Run: pass}), "SKU,Parts\nA,\nB,\nKIT,A\n")
		r.want(s, "completed 6/6 blocked=1 dead=2")
		if _, err := r.RequeueDead(r.ctx, s.ID, 4); !errors.Is(err, workflow.ErrNotFound) {
			r.t.Errorf("requeueing a blocked row: %v", err)
		}
		mended.Store(true)
		r.ok(r.RequeueDead(r.ctx, s.ID, 2))
		r.want(r.wait(s.ID), "completed 6/6 succeeded=2 dead=1")
		r.want(r.ok(r.DropDead(r.ctx, s.ID)), "completed 6/6 succeeded=2 failed=1")
		r.wantRows(s.ID, workflow.RowsOptions{}, "2 succeeded", "3 failed build down", "4 succeeded")
	})
}

func TestOutageSpendsNoAttempts(t *testing.T) {
	inBubble(t, func(r *rig) {
		var seen calls
		back := time.Now().Add(40 * time.Second)
		imp := r.importer(step{Name: "build", Attempts: 1, Run: seen.of(func(_ context.Context, row *row) error {
			if row.Number() > 50 && time.Now().Before(back) {
				return importer.Unavailable(errors.New("the shop is down"), 0)
			}
			return nil
		})})
		r.work(imp, workflow.WorkerOptions{})
		id := r.submit(imp, numbered(200), workflow.SubmitOptions{})
		r.until(id, func(s *workflow.Status) bool { return s.State == workflow.Running && s.Reason == "the shop is down" })
		time.Sleep(10 * time.Second)
		if s := r.ok(r.Status(r.ctx, id)); s.Done == 0 || s.Rate != 0 || s.SecondsLeft != 0 {
			r.t.Errorf("during the outage the status is %+v", s)
		}
		s := r.wait(id)
		r.want(s, "completed 200/200 succeeded=200")
		if n := len(seen.take()); n > 230 || s.Reason != "" || s.Retries != 0 || s.FinishedAt.Sub(back) > 11*time.Second {
			r.t.Errorf("after %d calls the status is %+v", n, s)
		}
	})
}

func TestMisconfigurationPausesOnce(t *testing.T) {
	inBubble(t, func(r *rig) {
		var mended atomic.Bool
		imp := r.importer(step{Name: "build", Attempts: 1, Run: func(context.Context, *row) error {
			if !mended.Load() {
				return importer.Misconfigured(errors.New("no table parts"))
			}
			return nil
		}})
		r.work(imp, workflow.WorkerOptions{})
		id := r.submit(imp, numbered(100), workflow.SubmitOptions{})
		s := r.until(id, func(s *workflow.Status) bool { return s.State == workflow.Paused })
		r.want(s, "paused 0/100")
		if s.Reason != "no table parts" {
			r.t.Errorf("the reason is %q", s.Reason)
		}
		time.Sleep(time.Second)
		if n := strings.Count(r.log.String(), "import paused"); n != 1 {
			r.t.Errorf("the pause was logged %d times", n)
		}
		mended.Store(true)
		r.ok(r.Resume(r.ctx, id))
		r.want(r.wait(id), "completed 100/100 succeeded=100")
	})
}

func TestOldWorkExpires(t *testing.T) {
	inBubble(t, func(r *rig) {
		imp := r.configure(importer.Config[part]{Run: pass, Expiry: time.Minute})
		id := r.submit(imp, numbered(2), workflow.SubmitOptions{})
		time.Sleep(2 * time.Minute)
		r.work(imp, workflow.WorkerOptions{})
		r.want(r.wait(id), "completed 2/2 dead=2")
		wantList(r.t, "errors", r.deadLetters(id)[0].Errors, "expired: not done within 1m0s")
		r.ok(r.RequeueDead(r.ctx, id))
		r.want(r.wait(id), "completed 2/2 succeeded=2")
	})
}

func TestFinishHookIsRetriedThenFailsTheImport(t *testing.T) {
	inBubble(t, func(r *rig) {
		var tries atomic.Int32
		s := r.run(r.configure(importer.Config[part]{Run: pass, Finish: func(context.Context, importer.Summary) error {
			if tries.Add(1) <= 5 {
				return errors.New("no mail")
			}
			return nil
		}}), numbered(1))
		r.want(s, "failed 1/1 succeeded=1")
		if s.Reason != "the finish hook failed 5 times: no mail" {
			r.t.Errorf("the reason is %q", s.Reason)
		}
		r.ok(r.Retry(r.ctx, s.ID, workflow.RetryOptions{}))
		r.want(r.wait(s.ID), "completed 1/1 succeeded=1")
	})
}

// An item of several pages reaches its step a page at a time, and may stop in any.
func TestLargeItemStopsAndGoesOnInAnyPage(t *testing.T) {
	inBubble(t, func(r *rig) {
		var seen calls
		var down atomic.Bool
		s := r.run(r.importer(step{Name: "build", ItemSize: 5000, Timeout: time.Second,
			Run: seen.of(func(ctx context.Context, row *row) error {
				switch sku, first := row.Value.SKU, row.Attempt() == 1; {
				case sku == "P1024" && first: // the last of its page
					<-ctx.Done()
					row.SetRecordID("late")
				case sku == "P2500" && !down.Swap(true):
					return importer.Unavailable(errors.New("down"), 0)
				case sku == "P4000":
					return importer.Reject("no")
				}
				return nil
			})}), numbered(5000))
		r.want(s, "completed 5000/5000 succeeded=4999 failed=1")
		if got := repeated(seen.take()); !maps.Equal(got, map[string]int{"build P1024": 2, "build P2500": 2}) {
			r.t.Errorf("repeated %v", got)
		}
	})
}
