package workflow_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/dev/testserver"
	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/workflow"
)

// leastACL reads the rules that the manual gives a Redis user.
func leastACL(t *testing.T) []any {
	manual, err := os.ReadFile("../docs/operations.md")
	if err != nil {
		t.Fatal(err)
	}
	_, rules, _ := strings.Cut(string(manual), "ACL SETUSER rowstep on >PASSWORD ")
	rules, _, _ = strings.Cut(rules, "\n")
	command := []any{"ACL", "SETUSER", "rowstep", "on", ">secret"}
	for rule := range strings.FieldsSeq(rules) {
		command = append(command, rule)
	}
	return command
}

func TestLeastACLIsEnoughAndLessIsNamed(t *testing.T) {
	server := testserver.Redis(t)
	admin := server.Client()
	rdb := redis.NewClient(&redis.Options{Addr: server.Addr(), Username: "rowstep", Password: "secret"})
	t.Cleanup(func() { _ = rdb.Close() })
	r := newRig(t, rdb, time.Minute)
	r.check(admin.Do(r.ctx, leastACL(t)...).Err())

	imp := r.configure(importer.Config[part]{
		Workflow: []step{{Name: "save", Run: pass, Undo: pass, Rate: "1000/s"}}, OneAtATime: new(true),
	})
	s := r.ok(r.Run(r.ctx, imp, strings.NewReader(numbered(3)), workflow.RunOptions{}))
	r.ok(r.Revert(r.ctx, s.ID, workflow.RevertOptions{}))
	_, err := r.Items(r.ctx, s.ID)
	r.check(err)
	r.want(r.ok(r.Work(r.ctx, imp, s.ID, workflow.WorkOptions{})), "reverted 3/3 reverted=3")
	r.check(r.Delete(r.ctx, s.ID))
	for _, refusal := range admin.ACLLog(r.ctx, 100).Val() {
		if !strings.HasPrefix(refusal.Object, "info") { // only asked in order to warn
			t.Errorf("Redis refused %s", refusal.Object)
		}
	}

	kept := r.ok(r.Run(r.ctx, imp, strings.NewReader(numbered(1)), workflow.RunOptions{})).ID
	for lacking, rules := range map[string][]any{"LSET": {"-lset"}, "asynq:": {"resetkeys", "~rowstep:*"}} {
		r.check(admin.Do(r.ctx, append(leastACL(t), rules...)...).Err())
		client := workflow.NewClient(rdb, workflow.ClientOptions{})
		_, submitErr := client.Submit(r.ctx, imp, strings.NewReader(numbered(1)), workflow.SubmitOptions{})
		worker, err := workflow.NewWorker(rdb, workflow.WorkerOptions{}, imp)
		r.check(err)
		_, revertErr := client.Revert(r.ctx, kept, workflow.RevertOptions{})
		for _, err := range []error{submitErr, worker.Run(r.ctx), revertErr, client.Delete(r.ctx, kept)} {
			if err == nil || !strings.Contains(err.Error(), "lacks a right") || !strings.Contains(err.Error(), lacking) {
				t.Errorf("without %s: %v", lacking, err)
			}
		}
	}
}

func TestCommitThatRedisRefusesPausesTheImport(t *testing.T) {
	r := newRig(t, testserver.Redis(t).Client(), time.Minute)
	var refused atomic.Bool
	imp := r.importer(step{Name: "save", Run: func(ctx context.Context, _ *row) error {
		if refused.Swap(true) {
			return nil
		}
		return r.rdb.Do(ctx, "ACL", "SETUSER", "default", "-hdel").Err()
	}})
	s := r.ok(r.Run(r.ctx, imp, strings.NewReader(numbered(1)), workflow.RunOptions{}))
	if s.State != workflow.Paused || !strings.Contains(s.Reason, "the store refused to record the work") {
		t.Fatalf("the import is %+v", s)
	}
	r.check(r.rdb.Do(r.ctx, "ACL", "SETUSER", "default", "+hdel").Err())
	r.ok(r.Resume(r.ctx, s.ID))
	r.want(r.ok(r.Work(r.ctx, imp, s.ID, workflow.WorkOptions{})), "completed 1/1 succeeded=1")
}

func TestFullRedisCanBeFreed(t *testing.T) {
	r := newRig(t, testserver.Redis(t).Client(), time.Minute)
	imp := r.importer(step{Name: "save", Run: pass})
	// A ledger keeps Redis from expiring the keys by itself.
	plan.Of(imp).Steps[0].Purge = func(context.Context, *plan.Import) error { return nil }
	stop := r.work(imp, workflow.WorkerOptions{})
	deleted := r.wait(r.submit(imp, numbered(3), workflow.SubmitOptions{})).ID
	expired := r.wait(r.submit(imp, numbered(3), workflow.SubmitOptions{})).ID
	stop()
	r.check(r.rdb.HSet(r.ctx, "rowstep:{"+expired+"}:import", "expires_at", 1).Err())
	r.check(tracker.New(r.rdb).SetDue(r.ctx, expired, 0))

	r.check(r.rdb.ConfigSet(r.ctx, "maxmemory", "1").Err())
	if _, err := r.Revert(r.ctx, deleted, workflow.RevertOptions{Force: true}); !errors.Is(err, tracker.ErrFull) {
		t.Errorf("a revert gives %v", err)
	}
	r.check(r.Delete(r.ctx, deleted))
	r.work(imp, workflow.WorkerOptions{Lease: 200 * time.Millisecond})
	for r.rdb.Exists(r.ctx, "rowstep:{"+deleted+"}:pages", "rowstep:{"+expired+"}:pages").Val() > 0 {
		time.Sleep(10 * time.Millisecond)
	}
	r.check(r.ctx.Err())
}

func TestImportThatLostAKeyIsNamedAsDamaged(t *testing.T) {
	inBubble(t, func(r *rig) {
		imp := r.importer(step{Name: "save", Run: pass, Undo: pass})
		stop := r.work(imp, workflow.WorkerOptions{})
		for _, parts := range [][]string{{"pages"}, {"outcomes"}, {"counts"}, {"counts", "outcomes"}, {"import"}} {
			id := r.wait(r.submit(imp, numbered(3), workflow.SubmitOptions{})).ID
			for _, part := range parts {
				r.check(r.rdb.Del(r.ctx, "rowstep:{"+id+"}:"+part).Err())
			}
			list, err := r.List(r.ctx, workflow.ListOptions{})
			r.check(err)
			if parts[0] != "import" {
				_, err := r.Revert(r.ctx, id, workflow.RevertOptions{})
				r.wantError(err, workflow.ErrConflict, "damaged")
				if !list[0].Damaged || !strings.Contains(list[0].Reason, "damaged") {
					t.Errorf("without %s the import is %+v", parts, list[0])
				}
				r.check(r.Delete(r.ctx, id))
			}
			wantList(t, "the keys left", r.importKeys())
		}

		stop()
		id := r.submit(imp, numbered(3), workflow.SubmitOptions{})
		r.check(r.rdb.Del(r.ctx, "rowstep:{"+id+"}:pages").Err())
		r.work(imp, workflow.WorkerOptions{})
		wantActions(t, r.until(id, isPaused), "cancel")
	})
}
